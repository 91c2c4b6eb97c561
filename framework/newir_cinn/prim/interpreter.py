"""Runs a program of primitives on their NumPy references. It is the compiler's oracle, and it folds constants."""

from collections.abc import Mapping, Sequence

import numpy as np

from newir_cinn.prim.boundary import ASSUME, INPUT, OUTPUT
from newir_cinn.prim.primitive import Array
from newir_cinn.prim.references import elements_touched, is_long, run_long, run_reference
from newir_core.ir import PARAMETER, Expr, Operation, Program, Value
from newir_core.ir.attributes import substitute_in
from newir_core.runtime.copying import copy_into
from newir_core.utils.errors import ArgumentError, Error, ShapeError, enforce
from newir_core.utils.progress import tracked


def parameter_value(op: Operation, parameters: Mapping[str, Array]) -> Array:
    name, type = op.attr("name"), op.result().type
    enforce(
        name in parameters,
        ArgumentError,
        "the parameter {!r} has no value; feed it, or assign it one",
        name,
    )
    array = parameters[name]
    enforce(
        array.shape == type.dims and array.dtype == type.dtype.dtype,
        ShapeError,
        "the parameter {!r} should be a {}, but its value is {}{}",
        *(name, type, array.dtype, list(array.shape)),
    )
    return array


def interpret(
    program: Program,
    inputs: Sequence[Array],
    parameters: Mapping[str, Array],
    homes: Mapping[Value, Array] | None = None,
) -> list[Array]:
    """A value that has a home is copied there."""
    arrays: dict[Value, Array] = {}
    sizes: dict[Expr, int] = {}
    unread, outputs = iter(inputs), []
    last_user = {operand: op for op in program.ops for operand in op.operands}
    for op in tracked(program.ops, "compute with NumPy", len(program.body)):
        operands = [arrays[operand] for operand in op.operands]
        results: Sequence[Array] = ()
        try:
            if op.name == OUTPUT:
                outputs += operands
            elif op.name == PARAMETER:
                results = [parameter_value(op, parameters)]
            elif op.name == INPUT:
                results = [next(unread)]
            elif op.name != ASSUME:
                results = _compute(op, operands, sizes)
            for value, result in zip(op.results, results, strict=True):
                with np.errstate(all="ignore"):
                    arrays[value] = np.asarray(result, value.dtype.dtype)
                _bind_sizes(value, arrays[value].shape, sizes)
                if homes and value in homes:
                    copy_into(homes[value], arrays[value])
                    arrays[value] = homes[value]
        except Error as error:
            error.origin = op.origin
            raise
        for operand in op.operands:
            if last_user[operand] is op:
                arrays.pop(operand, None)
    return outputs


def _compute(op: Operation, operands: list[Array], sizes: dict[Expr, int]) -> Sequence[Array]:
    attrs = {name: substitute_in(setting, sizes) for name, setting in op.attrs.items()}
    if is_long(op.name, substitute_in(elements_touched(op), sizes)):
        return run_long(op.name, operands, attrs, [value.dtype.name for value in op.results], "K")
    return run_reference(op.name, operands, attrs)


def _bind_sizes(value: Value, shape: tuple[int, ...], sizes: dict[Expr, int]) -> None:
    for dim, size in zip(value.dims, shape, strict=False):
        if isinstance(dim, Expr) and dim.kind == "symbol":
            sizes.setdefault(dim, size)
    enforce(value.type.substitute(sizes).dims == shape, ShapeError, "a {} has shape {}", value.type, list(shape))

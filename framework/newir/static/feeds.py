"""Finds the values that feeds and fetches name, and checks what is fed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from newir.ops.io import DATA, FETCH
from newir.translator.arrays import is_array
from newir.translator.known_values import known_numbers
from newir_cinn.prim import Array
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.trace import trace_of
from newir_core.ir import PARAMETER, STORE, DType, Program, TensorType, Value
from newir_core.ir.operand import Operand
from newir_core.ir.origin import LegacyOrigin
from newir_core.ir.types import bfloat16
from newir_core.runtime.copying import copied
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def _value_named(program: Program, name: str) -> Value | None:
    found = [(value, str(op.origin)) for op in program.ops for value in op.results if value.name == name]
    enforce(len(found) <= 1, ArgumentError, "{!r} names several values: {}", name, "; ".join(at for _, at in found))
    return found[0][0] if found else None


def latest(program: Program, wanted: Operand | str) -> Value | str:
    """What a value or a captured tensor has become by the program's end, through writes in place."""
    trace = program._trace
    if isinstance(wanted, str):
        return wanted
    if isinstance(wanted, Value):
        value = owner.latest(wanted) if (owner := wanted.program and wanted.program._trace) else wanted
        return trace.copies.get(value, value) if trace else value
    enforce(isinstance(wanted, Tensor), DTypeError, "a fetch is a value, a tensor or a name, not {!r}", wanted)
    return trace_of(program).handle(wanted)._value


def find_fetches(program: Program, fetch_list: Sequence[Value | str]) -> list[Value]:
    """Without a list, the program's own outputs."""
    outputs = [(op.attr("name"), op.operand(0)) for op in program.ops if op.name == FETCH]
    by_name = {op.attr("name"): op.result() for op in program.ops if op.name == PARAMETER}
    by_name |= {op.attr("name"): op.operand(0) for op in program.ops if op.name == STORE}

    def find(wanted: Value | str) -> Value:
        value = wanted if isinstance(wanted, Value) else dict(outputs).get(wanted)
        if value is None and (named := _value_named(program, str(wanted))) is not None:
            value = program._trace.latest(named) if program._trace else named
        value = by_name.get(wanted) if value is None else value
        if value is None or value.program is not program:
            raise ArgumentError(f"cannot fetch {wanted!r}: the program computes no such variable")
        return value

    return list(map(find, fetch_list)) or [value for _, value in outputs]


def find_feeds(program: Program, names: Iterable[str]) -> dict[Value, str]:
    """A name that the program later overwrites stands for its first value."""
    sources = [op for op in program.ops if op.name in (DATA, PARAMETER)]
    inputs = [op.attr("name") for op in sources if op.name == DATA]
    feeds: dict[Value, str] = {}
    for name in names:
        found = [op.result() for op in sources if op.attr("name") == name]
        if not found and (value := _value_named(program, name)) is not None:
            enforce(not is_array(value), ArgumentError, "cannot feed {!r}: it is a tensor array", name)
            is_legacy = value.defining_op and isinstance(value.defining_op.origin, LegacyOrigin)
            is_folded = is_legacy and known_numbers(value) is not None
            enforce(not is_folded, ArgumentError, "cannot feed {!r}: translation has built its value in", name)
            found = [value]
        enforce(found, ArgumentError, "cannot feed {!r}: the inputs are {}", name, listed(inputs))
        feeds |= dict.fromkeys(found, name)
    return feeds


def converted_array(name: str, given: Any, wanted: DType) -> Array:
    """The elements of a tensor on a GPU stay there."""
    dtype = wanted.dtype
    try:
        is_usable = isinstance(given, Tensor) and not given._storage.trace and given.dtype is wanted
        array: Any = given._elements() if is_usable else np.asarray(given)
    except ValueError as error:
        raise ShapeError(f"the feed {name!r} is not a rectangular array: {error}") from None
    if wanted is bfloat16 and array.dtype == np.uint16:  # as `numpy()` gives bfloat16
        array = array.view(dtype)
    if array.dtype != dtype:
        # Python's numbers have no width of their own. An array does, and converting it could hide a mistake.
        is_python = isinstance(given, list | tuple | int | float) and (array.dtype.kind in "bi" or dtype.kind == "f")
        if not (array.dtype.name == dtype.name or (is_python and array.dtype.kind in "bif") or not array.size):
            raise DTypeError(f"the feed {name!r} must be {dtype}, not {array.dtype}; use .astype({dtype.name!r})")
        array, original = copied(array, dtype), array
        enforce(
            dtype.kind == "f" or (array == original).all(), DTypeError, "the feed {!r} does not fit {}", name, dtype
        )
    return array


def checked_array(name: str, given: Any, type: TensorType) -> Array:
    array = converted_array(name, given, type.dtype)
    if len(array.shape) != type.ndim or any(
        dim != size and dim != -1 for dim, size in zip(type.shape, array.shape, strict=True)
    ):
        raise ShapeError(f"the feed {name!r} must have shape {type.shape}, not {list(array.shape)}")
    return array

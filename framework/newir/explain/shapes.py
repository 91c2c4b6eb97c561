"""Types a program again for other input shapes, without changing it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from newir.ops.io import DATA, declared_type
from newir.static.feeds import listed
from newir_core.ir import Operation, Program, TensorType, Value
from newir_core.ir.clone import Cloner
from newir_core.ir.shapes import collect_guards
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, Error, enforce


class Retyping(NamedTuple):
    """`conflict` is the first op that the shapes do not suit. What depends on such an op has no entry in `types`."""

    types: dict[Value, TensorType]
    conflict: Operation | None = None
    reason: str = ""


def retype(program: Program, shapes: Mapping[str, Sequence[int | None]]) -> Retyping:
    """`shapes` are by input name. A size of None or -1 is unknown."""
    inputs = {op.attr("name"): op.result() for op in program.ops if op.name == DATA}
    unknown = shapes.keys() - inputs.keys()
    enforce(not unknown, ArgumentError, "there is no input {}; there are {}", listed(unknown), listed(inputs))
    given = {inputs[name]: declared_type(shape, inputs[name].dtype) for name, shape in shapes.items()}
    copy = Program()
    cloner = Cloner(copy.body, match_symbols([x.type for x in given], given.values(), set()), infer=True)
    conflict, reason = None, ""
    with collect_guards():
        for op in program.ops:
            if op.name == DATA and op.result() in given:
                cloner.values[op.result()] = copy.body.add_argument(given[op.result()])
            elif all(operand in cloner.values for operand in op.operands):
                try:
                    cloner.copy(op)
                except Error as error:
                    if conflict is None:
                        conflict, reason = op, str(error).partition("\n  at ")[0]
    return Retyping({value: new.type for value, new in cloner.values.items()}, conflict, reason)

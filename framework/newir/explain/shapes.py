"""Types a program again for other input shapes, without changing it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from newir.ops.io import DATA, declared_type
from newir.ops.record import remembering_types
from newir.ops.regions import IF, REGION_COUNTS, WHILE, blocks_of, yielded
from newir.static.feeds import listed
from newir_core.ir import Operation, Program, TensorType, Value
from newir_core.ir.clone import Cloner
from newir_core.ir.dims import substitute
from newir_core.ir.shapes import collect_guards
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, Error, enforce
from newir_core.utils.progress import tracked


class Retyping(NamedTuple):
    """`conflict` is the first op that the shapes do not suit. What depends on such an op has no entry in `types`."""

    types: dict[Value, TensorType]
    conflict: Operation | None = None
    reason: str = ""


class _Retyper:
    """Copies every op into one block, those of regions too."""

    def __init__(self, given: Mapping[Value, TensorType]) -> None:
        self._copy = Program()
        self.cloner = Cloner(self._copy.body, match_symbols([x.type for x in given], given.values(), set()), infer=True)
        self.conflict: Operation | None = None
        self.reason = ""
        for value, type in given.items():
            self._state(value, type)

    def _state(self, value: Value, type: TensorType) -> None:
        self.cloner.values[value] = self.cloner.block.add_argument(type)

    def add(self, ops: Iterable[Operation]) -> None:
        known = self.cloner.values
        for op in ops:
            if (op.name == DATA and op.result() in known) or not all(operand in known for operand in op.operands):
                continue
            try:
                self._add_regions(op) if op.name in REGION_COUNTS else self.cloner.copy(op)
            except Error as error:
                if self.conflict is None:
                    self.conflict, self.reason = op, str(error).partition("\n  at ")[0]

    def _add_regions(self, op: Operation) -> None:
        for block in blocks_of(op):
            for argument, operand in zip(block.arguments, op.operands[1:], strict=False):
                self._follow(argument, [operand])
            self.add(block.ops[:-1])
        last = blocks_of(op)[-1]
        origins = list(map(yielded, blocks_of(op))) if op.name == IF else [yielded(last)[op.name == WHILE :]]
        for result, *values in zip(op.results, *origins, strict=False):
            self._follow(result, values)

    def _follow(self, value: Value, origins: Sequence[Value]) -> None:
        """A size that it had in common with all that it may come from, it has in common with them still."""
        if all(x in self.cloner.values for x in origins):
            old, new = value.type, [self.cloner.values[x].type for x in origins]
            if all(x.type is old for x in origins) and len(set(new)) == 1:
                return self._state(value, new[0])
            dims = [substitute(dim, self.cloner.sizes) for dim in old.dims]
            for axis in range(old.ndim) if {x.ndim for x in origins} | {x.ndim for x in new} == {old.ndim} else ():
                if all(x.dims[axis] == old.dims[axis] for x in origins) and len({x.dims[axis] for x in new}) == 1:
                    dims[axis] = new[0].dims[axis]
            self._state(value, old.with_dims(dims))


def retype(program: Program, shapes: Mapping[str, Sequence[int | None]]) -> Retyping:
    """`shapes` are by input name. A size of None or -1 is unknown."""
    inputs = {op.attr("name"): op.result() for op in program.ops if op.name == DATA}
    unknown = shapes.keys() - inputs.keys()
    enforce(not unknown, ArgumentError, "there is no input {}; there are {}", listed(unknown), listed(inputs))
    given = {inputs[name]: declared_type(shape, inputs[name].dtype) for name, shape in shapes.items()}
    retyper = _Retyper(given)
    with collect_guards(), remembering_types():
        retyper.add(tracked(program.ops, "infer types", len(program.body)))
    types = {value: new.type for value, new in retyper.cloner.values.items()}
    return Retyping(types, retyper.conflict, retyper.reason)

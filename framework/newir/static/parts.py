"""Runs a program in parts, so that a size which only the run reveals is an input's size to the ops after it.

Such a size may turn out to be a 1 that broadcasts, and a program is typed again only for the sizes of its inputs.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeAlias

from newir.ops.io import DATA, FETCH
from newir.passes.regions import PartTracer
from newir_cinn.prim import Array
from newir_core.ir import PARAMETER, Dim, Expr, Operation, Program, TensorType, Value, tensor_type
from newir_core.ir.clone import readable_type
from newir_core.ir.dims import symbols_of
from newir_core.ir.shapes import Guard

# Runs a part on arrays of the given types. Those are the same whenever the key is.
RunPart: TypeAlias = Callable[[Hashable, PartTracer, Sequence[TensorType], list[Array]], list[Array]]


def _cut(ops: Sequence[Operation], guards: Iterable[Guard]) -> list[list[Operation]]:
    """A part ends with each op that reveals a size of which something is assumed."""
    guarded = set().union(*(symbols_of(guard.left) | symbols_of(guard.right) for guard in guards))
    parts: list[list[Operation]] = [[]]
    for op in ops:
        parts[-1].append(op)
        if op is not ops[-1] and not guarded.isdisjoint(op.symbols_bound):
            parts.append([])
    return parts


class Parts:
    """`guards` are what the program's type rules assumed."""

    def __init__(self, program: Program, guards: Iterable[Guard]) -> None:
        self._program = program  # its ops live as long as it does
        self._inputs = [op.result() for op in program.ops if op.name == DATA]
        values = [x for op in program.ops for x in op.results]
        binders = {dim: x for x in reversed(values) for dim in x.dims if isinstance(dim, Expr)}
        weights = {op.result(): op for op in program.ops if op.name == PARAMETER}
        wanted = [op.operand(0) for op in program.ops if op.name == FETCH]
        needed: set[Value] = set()
        self._tracers: list[PartTracer] = []
        for ops in reversed(_cut([op for op in program.ops if op.name not in (DATA, FETCH, PARAMETER)], guards)):
            made = [x for op in ops for x in op.results]
            outputs = [x for x in made if x in needed] if self._tracers else wanted
            read = {*outputs, *(x for op in ops for x in op.operands)}
            read |= {binders[size] for op in ops for size in op.symbols_read}
            read = (read | {binders[size] for x in read for size in x.type.symbols}).difference(made)
            given = [x for x in values if x in read and x not in weights]
            own_weights = [op for x, op in weights.items() if x in read]
            self._tracers.insert(0, PartTracer([*own_weights, *ops], given, outputs))
            needed.update(given)

    def __len__(self) -> int:
        return len(self._tracers)

    def run(self, inputs: Sequence[Array], run_part: RunPart) -> list[Array]:
        arrays = dict(zip(self._inputs, inputs, strict=True))
        for tracer in self._tracers:
            given = [arrays[x] for x in tracer.inputs]
            surprises = _surprises(tracer.inputs, given)
            types = [surprise or readable_type(x.type) for x, surprise in zip(tracer.inputs, surprises, strict=True)]
            results = run_part((tracer, *surprises), tracer, types, given)
            arrays.update(zip(tracer.outputs, results, strict=True))
        return results


def _surprises(values: Sequence[Value], arrays: Sequence[Array]) -> list[TensorType | None]:
    """The type of each array that does not have its value's, as when a 1 has let an earlier part squeeze an axis."""
    sizes: dict[Expr, Dim] = {}
    found: list[TensorType | None] = []
    for value, array in zip(values, arrays, strict=True):
        for dim, size in zip(value.dims, array.shape, strict=False):
            if isinstance(dim, Expr) and dim.kind == "symbol":
                sizes.setdefault(dim, size)
        fits = value.type.substitute(sizes).dims == array.shape
        found.append(None if fits else tensor_type(array.shape, value.dtype))
    return found

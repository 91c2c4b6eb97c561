"""A region while it is translated: a program of its own, whose inputs stand for values from outside."""

from collections.abc import Mapping, Sequence
from typing import Any

from newir import _C_ops as ops
from newir.formats.legacy import BlockDesc
from newir.ops.io import DATA
from newir.translator import arrays, sparse
from newir.translator.block_translator import BlockTranslator, NestedGapsError
from newir.translator.forms import Form, blank_like, is_blank
from newir.translator.importer import Importer
from newir.translator.known_values import known_numbers
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of
from newir_core.ir import YIELD, Block, Builder, Expr, Operation, Scope, TensorType, Value, current_builder
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.ir.dims import symbols_of


class RegionDraft:
    """`captured` has the input for each outer value that it was given. Ops that are called in `scope()` go into it."""

    def __init__(self, op: LegacyOp) -> None:
        self._outer, self._outer_builder = op._translator, current_builder()
        self._importer = Importer(self._outer.legacy, {}, is_nested=True)
        self._builder = Builder(self._importer.program.body, origin=self._outer_builder.origin)
        self._translator = BlockTranslator(
            self._outer.legacy, self._importer, self._numbers_in, self.first_key, self._outer.flowing_in(op._described)
        )
        self.captured: dict[Value, Value] = {}
        self._originals: dict[Value, Value] = {}
        self._own_inputs: list[Value] = []
        self._varying: set[Expr] = set()

    def scope(self) -> Scope:
        return Scope(self._builder)

    def _input(self, type: TensorType) -> Value:
        attrs = {"name": str(len(self._builder.block)), "lod_level": 0}  # its offsets are inputs of their own
        return self._builder.create(DATA, (), attrs, [type]).result()

    def carry(self, form: Form) -> list[Value]:
        """Inputs for a variable that a loop changes."""
        inputs = list(map(self._input, form.new_types()))
        fixed = {size for dim in form.dims if dim is not None for size in symbols_of(dim)}
        self._varying |= {size for x in inputs for size in x.type.symbols} - fixed
        self._own_inputs += inputs
        return inputs

    def capture(self, x: Value) -> Value:
        """What stands for x inside. Constant integers are made again, so that they can still be axes and sizes."""
        with self.scope():
            if is_blank(x):
                return blank_like(x)
            if arrays.is_array(x):
                if isinstance(array := arrays.contents(x), arrays.Packed):
                    return arrays.as_handle(array._replace(data=self._take(array.data), table=self._take(array.table)))
                return arrays.as_handle(list(map(self._take, array)))
            if sparse.is_sparse(x):
                parts = sparse.contents(x)
                return sparse.as_handle(sparse.Sparse(self._take(parts.indices), self._take(parts.values), *parts[2:]))
            if x.dtype.kind == "i" and (numbers := known_numbers(x)):
                pieces = [ops.full([1] * x.ndim, number, x.dtype) for number in numbers]
                return pieces[0] if len(pieces) == 1 else ops.concat(pieces)
        return self._with_lod_of(x, self._take(x))

    def carry_like(self, x: Value) -> tuple[Value, Value]:
        """An input of x's type, and that input with x's LoD."""
        self._own_inputs.append(own := self._input(x.type))
        return own, self._with_lod_of(x, own)

    def _with_lod_of(self, x: Value, inner: Value) -> Value:
        with Scope(self._outer_builder):  # it may add the op that reads an input's offsets
            levels = lod_of(x)
        with self.scope():
            return ops.with_lod(inner, list(map(self._take, levels))) if levels else inner

    def _take(self, x: Value) -> Value:
        if x not in self.captured:
            self.captured[x] = self._input(x.type)
            self._originals[self.captured[x]] = x
        return self.captured[x]

    def _numbers_in(self, op: Operation) -> list[Any] | None:
        original = self._originals.get(op.result())
        return None if original is None else known_numbers(original, self._outer.sources)

    def first_key(self) -> Value:
        with Scope(self._outer_builder):
            return self._take(self._outer.current_key())

    @property
    def last_key(self) -> Value | None:
        """None if it draws nothing."""
        return self._translator.key

    def translate(self, block: BlockDesc, variables: Mapping[str, Value]) -> dict[str, Value | None]:
        """The variables after the block. One that is None was not computed."""
        self._importer.latest |= variables
        self._importer.run(block.ops)
        self._translator.run()
        if self._translator.gaps:
            raise NestedGapsError(self._translator.gaps)
        return {**variables, **self._translator.final}

    @property
    def inner_sizes(self) -> set[Expr]:
        """Those that a turn or a branch decides."""
        ops = self._importer.program.ops
        return self._varying.union(*(op.symbols_bound for op in ops if op.name != DATA))

    def _ops_for(self, results: Sequence[Value]) -> list[Operation]:
        """An input that only reveals a size is left out, since the region is given its sizes."""
        return [op for op in ops_needed_for(self._importer.program, results) if op.name != DATA]

    def needed(self, results: Sequence[Value]) -> list[Value]:
        """The outer values that the results depend on."""
        used = {*results, *(operand for op in self._ops_for(results) for operand in op.operands)}
        return [x for x, inner in self.captured.items() if inner in used]

    def block(self, carried: Sequence[Value], outer: Sequence[Value], results: Sequence[Value]) -> Block:
        """Its arguments stand for the `carried` inputs, and then for the `outer` values."""
        inputs, program = [*carried, *map(self._take, outer)], self._importer.program
        cloner = Cloner(Block())
        cloner.values = {value: cloner.block.add_argument(value.type) for value in inputs}
        copies = {op.id: cloner.copy(op).id for op in self._ops_for(results)}
        Builder(cloner.block, origin=self._builder.origin).create(YIELD, [cloner.values[x] for x in results])
        journal = self._outer.importer.program.journal.stages[-1].entries
        for entry in (entry for stage in program.journal.stages for entry in stage.entries):
            journal.append(entry._replace(added=tuple(x._replace(id=copies.get(x.id, x.id)) for x in entry.added)))
        return cloner.block

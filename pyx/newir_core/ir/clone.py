"""Copies ops, optionally with some of their unknown sizes filled in."""

from collections.abc import Iterable, Mapping, Sequence

from newir_core.ir.attributes import substitute_in
from newir_core.ir.builder import Builder
from newir_core.ir.dialect import definition_of
from newir_core.ir.dims import Expr, symbol
from newir_core.ir.graph import Block, Operation, Program, Region, Value
from newir_core.ir.shapes import Dim
from newir_core.ir.types import TensorType
from newir_core.ir.verifier import match_symbols


class Cloner:
    """Copies ops into a block. `values` maps the originals to their copies.

    The symbols in `sizes` are replaced. With `infer` the type rules run again, so they may raise.
    """

    def __init__(self, block: Block, sizes: Mapping[Expr, Dim] | None = None, infer: bool = False) -> None:
        self.block = block
        self.values: dict[Value, Value] = {}
        self.sizes, self._infer = dict(sizes or {}), infer

    def copy(self, op: Operation) -> Operation:
        attrs, types = op.attrs, [result.type for result in op.results]
        if self.sizes:
            attrs = {name: substitute_in(value, self.sizes) for name, value in attrs.items()}
        infer = self._infer and definition_of(op.name).type_rule is not None
        operands = [self.values[operand] for operand in op.operands]
        regions = [Region(*map(self.copy_block, region.blocks)) for region in op.regions]
        if self._infer and regions and definition_of(op.name).runs_one_region:
            self.sizes |= _empty_in_all(op, regions)
        stated = None if infer else [type.substitute(self.sizes) for type in types]
        copy = Builder(self.block, origin=op.origin).create(op.name, operands, attrs, stated, regions)
        if infer and op.symbols_bound:
            self.sizes |= match_symbols(types, [result.type for result in copy.results], op.symbols_read)
        self.values.update(zip(op.results, copy.results, strict=True))
        return copy

    def copy_block(self, block: Block) -> Block:
        """Its type rules do not run, since a branch that is not taken need not fit the sizes."""
        outer, self.block, infer, self._infer = self.block, Block(), self._infer, False
        for argument in block.arguments:
            self.values[argument] = self.block.add_argument(argument.type.substitute(self.sizes))
        for op in block.ops:
            self.copy(op)
        copy, self.block, self._infer = self.block, outer, infer
        return copy


def _empty_in_all(op: Operation, regions: Sequence[Region]) -> dict[Expr, Dim]:
    """The sizes of its results that are 0 whichever region runs. Any other size might yet grow by a broadcast."""
    types = [result.type for result in op.results]
    yields = (block.ops[-1] for region in regions for block in region.blocks if len(block))
    found = [match_symbols(types, [x.type for x in last.operands], op.symbols_read) for last in yields]
    return {size: 0 for size in op.symbols_bound if all(sizes.get(size) == 0 for sizes in found)}


def copy_part(
    block: Block, ops: Iterable[Operation], given: Sequence[Value], operands: Sequence[Value], wanted: Iterable[Value]
) -> list[Value]:
    """Append the ops, typed anew for `operands` in the places of `given`, and return the copies of `wanted`."""
    types = [x.type for x in given[::-1]], [x.type for x in operands[::-1]]  # so that a symbol's first place counts
    cloner, fed = Cloner(block, match_symbols(*types, set()), infer=True), dict(zip(given, operands, strict=True))
    cloner.values |= fed
    for op in ops:
        cloner.copy(op)
        cloner.values |= {result: fed[result] for result in op.results if result in fed}
    return [cloner.values[value] for value in wanted]


def readable_type(type: TensorType) -> TensorType:
    """An input's sizes are read off its array, so none can be an expression of others."""
    return type.with_dims(symbol() if isinstance(dim, Expr) and dim.kind != "symbol" else dim for dim in type.dims)


def ops_needed_for(program: Program, values: Iterable[Value], given: Sequence[Value] = ()) -> list[Operation]:
    """The ops, in order, that compute `values` from those `given`, or that reveal a size in their attributes."""
    available = set(given)
    known = {dim for value in given for dim in value.dims}
    binders: dict[Expr, Operation] = {}
    for op in program.ops:
        for size in op.symbols_bound - known:
            if any(size in result.dims for result in op.results):  # a region's input may hold an outer size in a sum
                binders.setdefault(size, op)
    needed: set[Operation] = set()
    pending = [value.defining_op for value in values if value not in available]
    while pending:
        producer = pending.pop()
        if producer is not None and producer not in needed:
            needed.add(producer)
            pending += [operand.defining_op for operand in producer.operands if operand not in available]
            pending += [binders.get(size) for setting in producer.attributes.values() for size in setting.symbols]
    return [op for op in program.ops if op in needed]

"""Walks a program. An op becomes what its converter makes, or else what its body does, down to the primitives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

from newir.onnx.arrays import reshape
from newir.onnx.graph import (
    BOOL,
    INT64,
    Gap,
    Inexpressible,
    Node,
    Wire,
    constant,
    current,
    need,
    node,
    nodes,
    scalar,
    subgraph,
)
from newir.ops.record import Record, record_of
from newir.ops.regions import IF, WHILE, blocks_of, yielded
from newir_core.ir import YIELD, Block, Builder, Expr, Operation, Scope, Value
from newir_core.ir.dialect import definition_of
from newir_core.ir.dims import symbols_of
from newir_core.ir.shapes import Guard, collect_guards

Converter = TypeVar("Converter", bound=Callable[..., Any])

_CONVERTERS: dict[str, Callable[..., Any]] = {}


def converts(*names: str) -> Callable[[Converter], Converter]:
    """The function gets an op's or a primitive's arguments, with wires for values. Its results are cast as need be."""

    def register(converter: Converter) -> Converter:
        _CONVERTERS.update(dict.fromkeys(names, converter))
        return converter

    return register


def standing_for(value: Value, wire: Wire, maker: tuple[str, dict[str, Any]] | None = None) -> Wire:
    typed = Wire(wire.to(value.dtype.dtype).name, value.dtype.dtype, value.dims, maker or wire.maker)
    for axis, dim in enumerate(value.dims):
        if isinstance(dim, Expr):
            current().sizes.setdefault(dim, (typed, axis))
    return typed


def convert_ops(ops: Sequence[Operation], wires: dict[Value, Wire], written: Operation | None = None) -> None:
    """Add the ops' results to `wires`. `written` is the user's op whose body they are."""
    for op in ops:
        operands = [wires[x] for x in op.operands]
        try:
            wires.update(zip(op.results, _convert(op, operands, written or op), strict=True))
        except Inexpressible as error:
            graph, blamed = current(), written or op
            results = [graph.wire("gap", x.dtype.dtype) for x in op.results]
            gap = Gap(blamed.name.partition(".")[2], str(error), blamed.origin)
            graph.nodes.append(Node("", [x.name for x in operands], [x.name for x in results], {}, gap))
            wires.update(zip(op.results, map(standing_for, op.results, results), strict=True))


def _convert(op: Operation, operands: list[Wire], written: Operation) -> list[Wire]:
    need(all(x.dtype.kind != "c" for x in (*op.operands, *op.results)), "ONNX has no complex arithmetic")
    maker = None
    if op.name in (IF, WHILE):
        results: Any = (_branch if op.name == IF else _loop)(op, reshape(operands[0].to(BOOL), ()), operands[1:])
    elif record := record_of(op.name):
        maker = op.name, record.arguments_of(operands, op.attrs)
        try:
            need(op.name in _CONVERTERS)
            results = _CONVERTERS[op.name](**maker[1])
        except Inexpressible:
            results = _decompose(record, op.operands, op.attrs, operands, written)
    else:
        need(op.name in _CONVERTERS, f"ONNX has nothing like {op.name}")
        results = _CONVERTERS[op.name](*operands, **op.attrs)
    listed = [results] if isinstance(results, Wire) else results
    return [standing_for(value, wire, maker) for value, wire in zip(op.results, listed, strict=True)]


def _decompose(
    record: Record, values: Sequence[Value], attrs: Mapping[str, Any], operands: list[Wire], written: Operation
) -> list[Wire]:
    """One level only, since the body may call ops that have converters."""
    block = Block()
    arguments = [block.add_argument(x.type) for x in values]
    with Scope(Builder(block, origin=written.origin)), collect_guards() as guards:
        results = record.call_body(arguments, attrs)
    wires = dict(zip(arguments, operands, strict=True))
    convert_ops(block.ops, wires, written)
    bounds = _own_bounds(guards, block)
    return [_checked(wires[x], bounds, record.name) for x in results]


def _own_bounds(guards: Iterable[Guard], body: Block) -> list[Guard]:
    """A body may choose its way by a size, as `squeeze` does. For other sizes newir compiles again, but ONNX cannot.

    Equalities are left to the runtime, which broadcasts or fails by itself.
    """
    if not (bounds := [guard for guard in guards if guard.relation == ">="]):
        return []
    with collect_guards() as inner:
        for op in body.ops:
            if type_rule := definition_of(op.name).type_rule:
                type_rule([x.type for x in op.operands], op.attrs)
    return [
        x for x in bounds if x not in inner and all(size in current().sizes for size in symbols_of(x.left - x.right))
    ]


def _checked(x: Wire, bounds: Sequence[Guard], op_name: str) -> Wire:
    """x, through a node that fails, and whose name says why, unless the bounds hold."""
    if not bounds:
        return x
    is_broken = reduce(Wire.__or__, (scalar(bound.left) < bound.right for bound in bounds))
    graph = current()
    zero = graph.wire(f"{op_name}_was_exported_for_larger_sizes", INT64)
    graph.nodes.append(Node("Gather", [constant([0]).name, is_broken.to(INT64).name], [zero.name], {}))
    return node("Expand", x, node("Shape", x) + zero)


def _convert_block(block: Block, arguments: Sequence[Wire]) -> list[Wire]:
    wires = {value: standing_for(value, wire) for value, wire in zip(block.arguments, arguments, strict=True)}
    convert_ops([op for op in block.ops if op.name != YIELD], wires)
    return [wires[x] for x in yielded(block)]


def _branch(op: Operation, condition: Wire, operands: list[Wire]) -> list[Wire]:
    first, second = blocks_of(op)
    then = subgraph((), lambda: _convert_block(first, operands))
    otherwise = subgraph((), lambda: _convert_block(second, operands))
    return nodes("If", condition, dtypes=[x.dtype for x in then.outputs], then_branch=then, else_branch=otherwise)


def _loop(op: Operation, condition: Wire, operands: list[Wire]) -> list[Wire]:
    state, fixed = operands[: len(op.results)], operands[len(op.results) :]

    def turn(_number: Wire, _goes_on: Wire, *carried: Wire) -> list[Wire]:
        goes_on, *results = _convert_block(blocks_of(op)[0], [*carried, *fixed])
        return [reshape(goes_on.to(BOOL), ()), *results]

    dtypes = [x.dtype for x in state]
    return nodes("Loop", None, condition, *state, dtypes=dtypes, body=subgraph([INT64, BOOL, *dtypes], turn))

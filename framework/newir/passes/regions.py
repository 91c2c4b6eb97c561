"""Turns each branch and loop into a step on the host, which holds its regions as programs of their own."""

from collections.abc import Sequence
from typing import Any

from newir.ops.io import DATA, FETCH
from newir.ops.regions import IF, REGION_COUNTS, WHILE, WHILE_GRAD, blocks_of, yielded
from newir_cinn.prim.primitive import Kind, primitive
from newir_core.ir import (
    Block,
    Builder,
    Dim,
    DType,
    Expr,
    Operation,
    Outcome,
    Program,
    Rewriter,
    TensorType,
    Value,
    apply_rules,
    rewrites,
    symbol,
    tensor_type,
)
from newir_core.ir.clone import Cloner, copy_part, readable_type
from newir_core.ir.dims import symbols_of
from newir_core.ir.types import bool_
from newir_core.utils.errors import IRError, enforce

OUTLINING = "branches and loops"


def _stated(shapes: Sequence[Sequence[Dim | None]], dtypes: Sequence[DType], **_: Any) -> list[TensorType]:
    return [
        tensor_type([symbol() if dim is None else dim for dim in shape], dtype)
        for shape, dtype in zip(shapes, dtypes, strict=True)
    ]


@primitive(Kind.HOST)
def branch(*operands: TensorType, **attrs: Any) -> list[TensorType]:
    """`pd_op.if`, with its regions as text."""
    return _stated(**attrs)


@primitive(Kind.HOST)
def loop(*operands: TensorType, **attrs: Any) -> list[TensorType]:
    """`pd_op.while`, with its region as text."""
    return _stated(**attrs)


@primitive(Kind.HOST)
def loop_backward(*operands: TensorType, **attrs: Any) -> list[TensorType]:
    """`pd_op.while_grad`, with its regions as text."""
    return _stated(**attrs)


def outer_sizes(op: Operation) -> list[Expr]:
    return sorted(op.symbols_read, key=lambda size: size.order)


def as_program(block: Block, sizes: Sequence[Expr], wanted: Sequence[Value]) -> Program:
    """A program whose first inputs have no elements, and only bring the sizes."""
    program = Program()
    builder, cloner = Builder(program.body), Cloner(program.body)
    for number, size in enumerate(sizes):
        builder.create(DATA, (), {"name": f"size_{number}"}, [tensor_type((0, size), bool_)])
    for number, argument in enumerate(block.arguments):
        cloner.values[argument] = builder.create(DATA, (), {"name": str(number)}, [argument.type]).result()
    for op in block.ops:
        is_closed = all(operand in cloner.values for operand in op.operands)
        enforce(is_closed, IRError, "{} uses a value from outside its region; pass that as an operand", op.name)
        cloner.copy(op)
    program.ops[-1].erase()
    for number, value in enumerate(wanted):
        builder.create(FETCH, [cloner.values[value]], {"name": str(number)})
    return program


class PartTracer:
    """Makes a program of the ops that lead from `inputs` to `outputs`, typed for other inputs."""

    def __init__(self, ops: Sequence[Operation], inputs: Sequence[Value], outputs: Sequence[Value]) -> None:
        self._ops, self.inputs, self.outputs = ops, inputs, outputs

    def __call__(self, types: Sequence[TensorType]) -> Program:
        program = Program()
        builder = Builder(program.body)
        operands = [builder.create(DATA, (), {"name": str(n)}, [type]).result() for n, type in enumerate(types)]
        for number, result in enumerate(copy_part(program.body, self._ops, self.inputs, operands, self.outputs)):
            builder.create(FETCH, [result], {"name": str(number)})
        return program


class RegionTracer(PartTracer):
    """For what `as_program` gave. `text` is what it was read from."""

    def __init__(self, region: Program, text: str = "") -> None:
        super().__init__(
            [op for op in region.ops if op.name not in (DATA, FETCH)],
            [op.result() for op in region.ops if op.name == DATA],
            [op.operand(0) for op in region.ops if op.name == FETCH],
        )
        self.text, self.types = text, [readable_type(x.type) for x in self.inputs]


@rewrites(*REGION_COUNTS)
def regions_to_host_step(op: Operation, rewriter: Rewriter) -> Outcome:
    known, sizes = op.symbols_read, outer_sizes(op)
    results = {IF: branch, WHILE: loop, WHILE_GRAD: loop_backward}[op.name].results(
        *op.operands,
        programs=[str(as_program(block, sizes, yielded(block))) for block in blocks_of(op)],
        sizes=sizes,
        shapes=[[dim if symbols_of(dim) <= known else None for dim in x.dims] for x in op.results],
        dtypes=[x.dtype for x in op.results],
    )
    return rewriter.replace(*results)


def outline_regions(program: Program) -> None:
    if any(op.regions for op in program.ops):
        apply_rules(program, OUTLINING, [regions_to_host_step], repeat=False)

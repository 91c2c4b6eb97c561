"""Replaces each pd_op by its body, so that only primitives are left."""

from collections.abc import Iterable

from newir.ops.io import DATA, FETCH
from newir.ops.record import record_of
from newir_cinn import prim
from newir_core.ir import Builder, Operation, Outcome, Program, Rewriter, apply_rules, rewrites
from newir_core.ir.dims import symbols_of
from newir_core.ir.shapes import Guard


@rewrites()
def inline_body(op: Operation, rewriter: Rewriter) -> Outcome:
    record = record_of(op.name)
    if record is None:
        return rewriter.decline()
    with rewriter.inlining():
        results = record.call_body(op.operands, op.attrs)
    return rewriter.replace(*results)


@rewrites(DATA)
def data_to_input(op: Operation, rewriter: Rewriter) -> Outcome:
    return rewriter.replace(rewriter.builder.create(prim.INPUT, (), op.attrs, [op.result().type]).result())


@rewrites(FETCH)
def fetch_to_output(op: Operation, rewriter: Rewriter) -> Outcome:
    rewriter.builder.create(prim.OUTPUT, op.operands)
    return rewriter.erase()


def decompose(program: Program, guards: Iterable[Guard] = ()) -> None:
    """`guards` are what the pd_ops assumed. Some of it no primitive needs, so it is written down."""
    apply_rules(program, "decompose", [inline_body, data_to_input, fetch_to_output], repeat=False, sweep=True)
    # A type rule may also have met a size that depends on data, inside a body. The inlined body guards its own.
    known = set().union(*(op.symbols_bound for op in program.ops)) if guards else set()
    for guard in guards:
        if symbols_of(guard.left) | symbols_of(guard.right) <= known:
            Builder(program.body).create(prim.ASSUME, (), guard._asdict())

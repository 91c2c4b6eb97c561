"""Passes that hold for every dialect: common subexpressions and dead code."""

from collections.abc import Hashable

from newir_core.ir.dialect import definition_of
from newir_core.ir.graph import Operation, Program
from newir_core.ir.rewrite import Outcome, Rewriter, apply_rules, is_dead, rewrites


def eliminate_common_subexpressions(program: Program) -> None:
    seen: dict[Hashable, Operation] = {}

    @rewrites()
    def reuse_equal_op(op: Operation, rewriter: Rewriter) -> Outcome:
        if op.regions or op.symbols_bound or not definition_of(op.name).pure:
            return rewriter.decline()
        types = tuple(result.type for result in op.results)
        first = seen.setdefault((op.block, op.name, op.operands, frozenset(op.attributes.items()), types), op)
        return rewriter.decline() if first is op else rewriter.replace(*first.results)

    apply_rules(program, "common subexpressions", [reuse_equal_op], repeat=False)


@rewrites()
def erase_unused_op(op: Operation, rewriter: Rewriter) -> Outcome:
    return rewriter.erase() if is_dead(op) else rewriter.decline()


def eliminate_dead_code(program: Program) -> None:
    apply_rules(program, "dead code", [erase_unused_op], backward=True, repeat=False)

"""Brings reductions of one shape together, so that fusion can give them one pass over what they both read."""

from collections.abc import Hashable

from newir_cinn.fusion.consumers import family_of
from newir_cinn.prim import Kind, compiled_kind
from newir_core.ir import Builder, Operation, Outcome, Program, Rewriter, apply_rules, rewrites

_BARRIERS = (Kind.CONTRACTION, Kind.WINDOW, Kind.SCATTER, Kind.HOST)


def gather_siblings(program: Program) -> None:
    order = {op: position for position, op in enumerate(program.ops)}
    ahead: dict[
        Hashable, Operation
    ] = {}  # the nearest of each family, as far as the next kernel that would empty the cache

    @rewrites()
    def wait_for_sibling(op: Operation, rewriter: Rewriter) -> Outcome:
        if compiled_kind(op) in _BARRIERS:
            ahead.clear()
        if compiled_kind(op) is not Kind.REDUCTION:
            return rewriter.decline()
        sibling = ahead.get(family := family_of(op))
        if sibling is None or any(order[user] <= order[sibling] for user in op.result().users):
            ahead[family] = op
            return rewriter.decline()
        moved = Builder(op.block, sibling, op.origin).create(op.name, op.operands, op.attrs)
        order[moved] = order[sibling]
        ahead[family] = moved
        return rewriter.replace(moved.result())

    apply_rules(program, "gather sibling reductions", [wait_for_sibling], backward=True, repeat=False)

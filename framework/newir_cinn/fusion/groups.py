"""The rules that wrap primitives in `cinn.group` ops."""

from newir_cinn import prim
from newir_cinn.fusion.consumers import find_chains
from newir_cinn.fusion.producers import Members, gather_producers
from newir_cinn.prim import Kind, compiled_kind
from newir_core.ir import (
    YIELD,
    Block,
    Builder,
    Dialect,
    OpDefinition,
    Operation,
    Outcome,
    Program,
    Region,
    Rewriter,
    apply_rules,
    rewrites,
)
from newir_core.ir.clone import Cloner

GROUP = Dialect("cinn").define("group", OpDefinition("Primitives that run as one kernel."))


def replace_with_group(members: Members, rewriter: Rewriter) -> Outcome:
    made_inside = {op.result() for op in members.ops}
    inputs = list(dict.fromkeys(x for op in members.ops for x in op.operands if x not in made_inside))
    cloner = Cloner(Block())
    cloner.values = {value: cloner.block.add_argument(value.type) for value in inputs}
    *_, root = [cloner.copy(op) for op in members.ops]
    stored = [*(cloner.values[value] for value in members.also_stored), root.result()]
    Builder(cloner.block, origin=root.origin).create(YIELD, stored)
    group = rewriter.builder.create(GROUP, inputs, {}, [value.type for value in stored], [Region(cloner.block)])
    for old, new in zip(members.also_stored, group.results, strict=False):
        for user, position in old.uses:
            if user not in members.ops:
                user.set_operand(position, new)
    return rewriter.replace(group.results[-1])


def fuse(program: Program) -> None:
    """Afterwards every compiled primitive is in a group, but for reshapes and allocations, which cost nothing."""
    order = {op: position for position, op in enumerate(program.ops)}
    chains = {chain.ops[-1]: chain for chain in find_chains(order)}
    claimed = {op for chain in chains.values() for op in chain.ops}

    @rewrites()
    def fuse_around_anchor(op: Operation, rewriter: Rewriter) -> Outcome:
        if op not in chains:
            return rewriter.decline()
        if obstacle := chains[op].obstacle:
            rewriter.explain(op, obstacle)
        return replace_with_group(gather_producers(chains[op].ops, order, claimed, rewriter.explain), rewriter)

    @rewrites()
    def fuse_elementwise(op: Operation, rewriter: Rewriter) -> Outcome:
        if compiled_kind(op) in (None, Kind.HOST) or op.name in (prim.reshape.ir_name, prim.allocate.ir_name):
            return rewriter.decline()
        if op not in order:  # it is inside a library call
            return rewriter.decline()
        return replace_with_group(gather_producers([op], order, claimed, rewriter.explain), rewriter)

    # Backwards, so that an op which its consumers have all absorbed is gone before its turn.
    apply_rules(program, "fusion", [fuse_around_anchor, fuse_elementwise], backward=True, repeat=False, sweep=True)

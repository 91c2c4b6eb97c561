"""In Paddle 3, the gradient of an `if` is another `if`, so a gradient op and its forward op are in different blocks.

Paddle can save it only if no gradient op reads a value from inside the first. So each arm gets copies of the forward
ops, which show what to differentiate and whose results go unused.
"""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from newir.formats.legacy import BlockDesc, OpDesc, VarDesc, names_in, walk
from newir.translator.growth import Growth
from newir.translator.json_pairing import JsonPairing, is_json_gradient


class _Copier:
    def __init__(self, variables: Mapping[str, VarDesc], growth: Growth) -> None:
        self._pairing, self._growth = JsonPairing(variables), growth
        # The variables of the blocks that have ended, each with the op that can make it again, if there is one.
        self._ended: dict[str, OpDesc | None] = {}

    def with_copies(self, op: OpDesc) -> OpDesc:
        """It is shown all ops in order."""
        if not is_json_gradient(op):
            self._pairing.paired(op)
        return replace(op, blocks=list(map(self._block, op.blocks))) if op.blocks else op

    def _forward_of(self, op: OpDesc) -> OpDesc | None:
        """None if the op reads its results, which a copy might draw differently."""
        forward = self._pairing.forward_ops.get(self._pairing.paired(op)) if is_json_gradient(op) else None
        return forward if forward and set(names_in(forward.outputs)).isdisjoint(names_in(op.inputs)) else None

    def _block(self, block: BlockDesc) -> BlockDesc:
        ops: dict[OpDesc, None] = {}
        for op in block.ops:
            if (forward := self._forward_of(op)) and forward not in ops:
                ops |= dict.fromkeys(self._needed_for(forward, ops))
            ops[self.with_copies(op)] = None
        own = set(block.ops)
        local = block.local | {name for op in ops if op not in own for name in names_in(op.outputs)}
        writes = Counter(name for op in block.ops for name in names_in(op.outputs))
        self._ended |= dict.fromkeys(block.local)
        self._ended |= {x: op for op in block.ops for x in names_in(op.outputs) if x in block.local and writes[x] == 1}
        return BlockDesc(list(ops), local)

    def _needed_for(self, forward: OpDesc, present: Container[OpDesc]) -> Sequence[OpDesc]:
        """The op, after those that make its operands in its own block. None of them, if one cannot be repeated."""
        needed, pending = set(), [forward]
        while pending:
            if (op := pending.pop()) not in needed and op not in present:
                needed.add(op)
                self._growth.add(1)
                inputs = names_in(op.inputs)
                makers = [self._ended[name] for name in inputs if name in self._ended]
                if None in makers or not set(names_in(op.outputs)).isdisjoint(inputs):
                    return ()
                pending += filter(None, makers)
        return sorted(needed, key=lambda op: op.position)


def with_forward_ops_in_arms(ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> Sequence[OpDesc]:
    if not any(is_json_gradient(nested) for op in ops if op.blocks for nested in walk([op])):
        return ops
    copier = _Copier(variables, Growth(ops, "repeating forward ops in the gradients of its branches"))
    return [copier.with_copies(op) for op in ops]

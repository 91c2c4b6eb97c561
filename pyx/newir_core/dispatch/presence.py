"""Gradients that only some runs of a program have, since they come out of a branch or a loop.

Where eager code has None, a program has zeros and a flag that is false.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import reduce
from typing import Any

from newir_core.dispatch.tape import Leaf, Node
from newir_core.dispatch.tensor import Tensor, copy_of
from newir_core.dispatch.tracer import is_grad_enabled
from newir_core.ir.operand import METHODS, Operand

Gradients = list[Tensor | None]
Edge = tuple[Node, int]


class FlaggingNode(Node):
    """Its `gradients` come with their flags. Any other node has all of its gradients if it is given any."""


class _Gate(FlaggingNode):
    """Nothing is computed from an absent gradient, so no second derivative comes back through one."""

    def __init__(self, presence: "Presence", flag: Tensor) -> None:
        self._presence, self._flag = presence, flag

    def gradients(self, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
        presence, (grad,) = self._presence, grads
        return [presence.only_if(presence.both(self._flag, presence.flags.get(grad)), grad)]


class Presence:
    """`flags` has a 0-d bool for each such gradient of a trace, and for each leaf that has had no other gradient.

    Python cannot tell the zeros from None. So where it has looked, `complaints` has what to call if the flag is false.

    `doubts` has the edges that only some runs would make eagerly, each with what decides that. Regions share them.
    """

    def __init__(self, handle: Callable[[Operand], Tensor], doubts: dict[Edge, Any]) -> None:
        self._handle, self.doubts = handle, doubts
        # In a region, the edges that Python has taken for certain, each with its trace and what to call if it is not.
        self.assumed: list[tuple[Any, Edge, Callable[[], None]]] = []
        self.flags: dict[Tensor | Leaf | None, Tensor] = {}
        self.complaints: dict[Hashable, tuple[Tensor, Callable[[], None]]] = {}

    def either(self, holders: Iterable[Tensor | Leaf]) -> Tensor | None:
        """The flag that says whether any of them is there. None if one always is."""
        holders = list(holders)
        if not all(holder in self.flags for holder in holders):
            return None
        return self._handle(reduce(METHODS["logical_or"], dict.fromkeys(self.flags[holder] for holder in holders)))

    def both(self, flag: Tensor, other: Tensor | None) -> Tensor:
        return flag if other is None or other is flag else self._handle(METHODS["logical_and"](flag, other))

    def mark(self, holder: Tensor | Leaf, flag: Tensor | None) -> None:
        if flag is None:
            self.flags.pop(holder, None)
        else:
            self.flags[holder] = flag

    def only_if(self, flag: Tensor | None, grad: Tensor | None) -> Tensor | None:
        """What a rule makes of zeros need not be zeros: it may multiply them by an infinity."""
        if flag is None or grad is None:
            return grad
        masked = self._handle(METHODS["where"](flag, grad, METHODS["_zeros_like"](grad)))
        gated = copy_of(masked)
        if is_grad_enabled() and masked._gradient_edge:
            _Gate(self, flag).connect([masked], [gated])
        self.flags[gated] = flag
        return gated

    def pass_through(self, node: Node, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
        found = node.gradients(grads, needs)
        if isinstance(node, FlaggingNode):
            return found
        flag = self.either(grad for grad in grads if grad is not None)
        return [self.only_if(flag, grad) if need else None for grad, need in zip(found, needs, strict=True)]

    def note_arrival(self, leaf: Leaf, grad: Tensor) -> None:
        is_empty = leaf.grad is None and not leaf.is_zero
        self.mark(leaf, self.either([grad] if is_empty else [leaf, grad]))

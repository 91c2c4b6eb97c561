"""Where a variable is overwritten, Paddle may save less than its gradient needs. Each such place becomes a gap."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from newir.formats.legacy import GRAD, NO_VARIABLE, OpDesc, names_in, walk
from newir.ops.effects import is_effect_state
from newir.translator.backward_passes import BackwardPasses, gradients_in, owners_in, takes_given_gradient
from newir.translator.flow import upstream_of
from newir.translator.pairing import forward_types
from newir.translator.variables import access_of_op

WHY_LOST = "why lost"  # the attribute of an op that stands for what the file lacks
_UNTYPED_GRADIENTS = {"sum": "scale", "split": "concat"}  # the others have their forward op's type
_MAX_PASSES = 16  # later ones count as one, which can only report more, so that time stays in proportion
_LEFT_OUT = "Paddle left the gradient of {!r} out, as it may after an overwrite"


def _gap(forward: OpDesc, reason: str, name: str) -> OpDesc:
    attrs = {key: x for key, x in forward.attrs.items() if key == "op_callstack"} | {WHY_LOST: reason.format(name)}
    return OpDesc(f"{forward.type}_grad", {}, {}, attrs, position=forward.position)


def _given_targets(forward: OpDesc, backward: OpDesc) -> Iterator[str]:
    """The results for which the op reads a tensor of the user's, in place of a gradient that it names itself."""
    for slot, grads in backward.inputs.items():
        if slot.endswith(GRAD):
            results = backward.attrs.get("original_output_grad") or forward.outputs.get(slot.removesuffix(GRAD), ())
            given = (x for x, grad in zip(results, grads, strict=False) if GRAD not in grad and grad != NO_VARIABLE)
            yield from (str(name).removesuffix(GRAD) for name in given if not is_effect_state(str(name)))


class LostGradients:
    def __init__(self, passes: BackwardPasses) -> None:
        self._passes, self._ops = passes, passes.ops
        self._since: dict[int, dict[str, float]] = {}

    def _carrying_since(self, number: int) -> dict[str, float]:
        """The place from which a variable is computed from another that has a gradient in this pass."""
        passes, users = self._passes, defaultdict[str, list[str]](list)
        own = (op for op, x in zip(self._ops, passes.numbers, strict=True) if min(x, _MAX_PASSES) == number)
        origins = {name for op in own for name in owners_in(op.outputs)}
        origins -= set(passes.overwritten).difference(passes.given)
        since: dict[str, float] = {x: -1 for x in origins if passes.variable(x).stops_gradient is False}
        for place, op in enumerate(self._ops):
            waiting: list[str] = []
            for plain in (x for x in walk([op]) if not x.blocks):
                results = names_in(plain.outputs)
                for name in names_in(plain.inputs):
                    (waiting if name in since else users[name]).extend(results)
            while waiting:
                if (name := waiting.pop()) not in since and passes.variable(name).stops_gradient is False:
                    since[name] = place
                    waiting += users.pop(name, ())
        return since

    def _carries(self, name: str, number: int, place: int) -> bool:
        if (number := min(number, _MAX_PASSES)) not in self._since:
            self._since[number] = self._carrying_since(number)
        return self._since[number].get(name, math.inf) <= place

    def of_skipped_blocks(self, name: str, number: int, unread: Set[int | None], is_mixed: bool) -> Iterator[OpDesc]:
        """`unread` has the writers whose result has a gradient that no op of this pass takes back through them.

        That does no harm if the pass has no gradient for anything that they depend on, as when it trains only a head.
        """
        for place in sorted(x for x in unread if x is not None and x >= 0):
            is_block = self._ops[place].type in ("while", "conditional_block")
            if is_block and (is_mixed or self._carries(name, number, place)):
                yield _gap(self._ops[place], _LEFT_OUT, name)

    def of_overlooked_loops(self) -> Iterator[OpDesc]:
        """A block reads a variable on the way through an inner loop to a result with a gradient, and gives it none."""
        for place, forward_place in self._passes.pairs.items():
            forward, backward = self._ops[forward_place], self._ops[place]
            inner, (read, written) = list(walk([forward]))[1:], access_of_op(forward)
            if any(op.type == "while" for op in inner):
                reached = upstream_of(owners_in(backward.inputs), inner, self._passes.variables)
                reached -= {*owners_in(backward.outputs), *written}
                number = self._passes.numbers[place]
                lost = (name for name in read if name in reached and self._carries(name, number, forward_place - 1))
                yield from (_gap(forward, _LEFT_OUT, name) for name in lost)

    def _is_overwritten(self, name: str, after: int, before: int) -> bool:
        writers = self._passes.writers.get(name, [])
        return bisect_left(writers, before) > bisect_left(writers, after + 1)

    def _possible_targets(self) -> Iterator[tuple[int, str, int]]:
        """Each result that a given gradient may be for, between its op and the op that takes the gradient.

        Where that op names only its inputs' gradients, any op on those inputs fits that the pass has no other use for.
        """
        passes, readers = self._passes, defaultdict[str, list[tuple[int, str]]](list)
        known = {(passes.numbers[place], forward) for place, forward in passes.forwards.items()}
        for place, op in enumerate(self._ops):
            if (forward := passes.pairs.get(place)) is not None:
                yield from ((forward, name, place) for name in _given_targets(self._ops[forward], op))
            if takes_given_gradient(op) and not op.blocks:
                for other, name in (x for source in owners_in(op.outputs) for x in readers[source]):
                    type = self._ops[other].type
                    is_alike = type in forward_types(op.type) or _UNTYPED_GRADIENTS.get(type, type) == op.type
                    if is_alike and (passes.numbers[place], other) not in known:
                        yield other, name, place
            for name in () if op.blocks or gradients_in(op.outputs) else names_in(op.outputs):
                if self._is_overwritten(name, place, len(self._ops)) and not passes.variable(name).stops_gradient:
                    for source in names_in(op.inputs):
                        readers[source].append((place, name))

    def of_given_targets(self) -> Iterator[OpDesc]:
        """Paddle hands a target's given gradient to each of its values, and may leave the last one's ops out."""
        reason = "Paddle gave it the gradient of the target {!r}, which a later op overwrites"
        found = (x[:2] for x in self._possible_targets() if self._is_overwritten(x[1], x[0], x[2]))
        return (_gap(self._ops[forward], reason, name) for forward, name in dict.fromkeys(found))

    def _is_tangled(self, name: str, readers: Mapping[str, list[int]]) -> bool:
        """Whether its values are more than a chain of ops in place, for which one name does."""
        *earlier, last = writers = self._passes.writers[name]
        reading = {place for place in readers.get(name, ()) if place <= last}
        in_place = {place for place in writers if place in reading and not self._ops[place].blocks}
        dropped = (place for place, following in zip(earlier, writers[1:], strict=True) if following not in in_place)
        return reading != in_place or any(
            self._ops[x].blocks or self._has_gradient(self._ops[x].inputs) for x in dropped
        )

    def _has_gradient(self, slots: dict[str, list[str]]) -> bool:
        return any(name in self._passes.mentions for name in names_in(slots))

    def of_second_gradients(self) -> Iterator[OpDesc]:
        """Their ops find forward values by name, and the shares of a gradient cannot be told apart."""
        names = [name for name in self._passes.overwritten if name in self._passes.twice_differentiated]
        readers: defaultdict[str, list[int]] = defaultdict(list)
        for place, op in enumerate(self._ops if names else ()):
            for name in access_of_op(op).read if self._has_gradient(op.outputs) else ():
                readers[name].append(place)
        for name in names:
            if self._is_tangled(name, readers):
                reason = "in a program with second gradients, Paddle mixes up the values of {!r}, which this overwrites"
                yield _gap(self._ops[self._passes.writers[name][-1]], reason, name)

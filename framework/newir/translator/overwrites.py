"""Paddle names a gradient after its variable, and so mixes up those of the values that one variable holds in turn.

Here each gradient op gets the shares of just the value that its forward op wrote. A right program stays as it is.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias

from newir.formats.legacy import GRAD, OpDesc, VarDesc
from newir.translator.backward_passes import SUMS, BackwardPasses, gradients_in, is_seed, owners_in
from newir.translator.lost_gradients import LostGradients
from newir.translator.pairing import without_grad

_GIVEN = -1  # in place of the writer of a feed or a weight
_KEPT = "Kept"
_Edit: TypeAlias = tuple[list[OpDesc], OpDesc, list[OpDesc]]  # an op, between those that are added around it


@dataclass(eq=False)
class _Share:
    """One op's part of a gradient. `writer` is the place of the op whose result that belongs to, once it is known."""

    name: str
    writer: int | None


class _Router:
    """Follows one variable in one pass. `edits` has the ops that mend each place, and matters only if `is_mixed`.

    `unread` has the writers whose result has a gradient that no op takes back through them.
    """

    def __init__(self, name: str, writers: Sequence[int]) -> None:
        self._name, self._writers = name, writers
        self._shares: defaultdict[int | None, list[_Share]] = defaultdict(list)  # by writer
        self._held: dict[str, list[_Share]] = {}
        self._count = 0
        self._last = ""  # the name that was written last
        self.edits: dict[int, _Edit] = {}
        self.is_mixed = False
        self.unread: set[int | None] = set()

    def _own(self, slots: dict[str, list[str]]) -> list[str]:
        return [name for name in gradients_in(slots) if without_grad(name) == self._name]

    def _new_name(self) -> str:
        self._count += 1
        return f"{self._name}{GRAD}@SHARE@{self._count}"

    def _writer_before(self, place: int) -> int:
        count = bisect_left(self._writers, place)
        return self._writers[count - 1] if count else _GIVEN

    def _new_share(self, writer: int | None) -> _Share:
        self._shares[writer].append(share := _Share(self._new_name(), writer))
        self.unread.add(writer)
        return share

    def _holds(self, name: str, shares: Iterable[_Share]) -> bool:
        return Counter(self._held.get(name, ())) == Counter(shares)

    def _given(self, place: int, name: str, shares: Sequence[_Share]) -> None:
        """Have the op read the sum of these shares in place of `name`."""
        if not self._holds(name, shares):
            before, op, after = self.edits[place]
            total = _total(shares, name, self._new_name(), op)
            inputs = {slot: [total.outputs["Out"][0] if x == name else x for x in xs] for slot, xs in op.inputs.items()}
            self.edits[place], self.is_mixed = ([*before, total], replace(op, inputs=inputs), after), True

    def _made(self, place: int, name: str, writer: int | None) -> None:
        """The share is copied, since its name may be used again."""
        _, op, after = self.edits[place]
        share = self._new_share(writer)
        after.append(OpDesc("assign", {"X": [name]}, {"Out": [share.name]}, {}, position=op.position))
        self._held[name] = [share]

    def _hand_through(self, place: int, writer: int) -> None:
        """A block that does not run leaves the variable as it was. Paddle forgets that unless the block reads it."""
        before, op, after = self.edits[place]
        if op.type in ("while_grad", "conditional_block_grad") and not self._own(op.outputs):
            share = self._new_share(writer)
            inputs = op.inputs | {_KEPT: [*op.inputs.get(_KEPT, ()), self._name]}
            outputs = op.outputs | {_KEPT + GRAD: [*op.outputs.get(_KEPT + GRAD, ()), share.name]}
            op = replace(op, inputs=inputs, outputs=outputs)
            self.edits[place] = before, op, after

    def follow(self, place: int, op: OpDesc, forward: int | None) -> None:
        read, written = self._own(op.inputs), self._own(op.outputs)
        held = [share for name in read for share in self._held.get(name, ())]
        self.edits[place] = [], op, []
        self._last = written[-1] if written else self._last
        if forward is not None:
            if read and forward in self._writers:
                self.unread.discard(forward)
                for share in (x for x in held if x.writer is None):
                    share.writer = forward
                    self._shares[forward].append(share)
                for name in read:
                    self._given(place, name, self._shares[forward])
                if self._shares[forward]:
                    self._hand_through(place, self._writer_before(forward))
            for name in written:
                self._made(place, name, self._writer_before(forward))
        elif op.type in SUMS:
            # One share of a later value shows a mix as well as all do, and a long chain of sums stays cheap.
            spent = [x for x in held if x.writer is not None and x.writer not in self.unread]
            held = [x for x in held if x.writer is None or x.writer in self.unread] + spent[:1]
            self._held |= dict.fromkeys(written, held)
        elif written:  # a seed, or an op that changes a gradient, such as a clip
            seeded = self._writer_before(place) if is_seed(op) else None
            writer = min((share.writer for share in held if share.writer is not None), default=seeded)
            kept = [share for share in held if share.writer in (writer, None)]
            if len(read) == 1:
                self._given(place, read[0], kept)
            self._shares[writer] = [share for share in self._shares[writer] if share not in kept]
            for name in written:
                self._made(place, name, writer)

    def finish(self) -> None:
        """The gradient of a feed or a weight is that of the value that it came with."""
        if self._last and (shares := self._shares[_GIVEN]) and not self._holds(self._last, shares):
            _, op, after = next(edit for edit in reversed(self.edits.values()) if self._own(edit[1].outputs))
            after.append(_total(shares, self._last, self._last, op))
            self.is_mixed = True


def _total(shares: Sequence[_Share], like: str, result: str, beside: OpDesc) -> OpDesc:
    type, inputs = ("sum", [share.name for share in shares]) if shares else ("fill_zeros_like", [like])
    return OpDesc(type, {"X": inputs}, {"Out": [result]}, {}, position=beside.position)


def _without_stale_gradients(passes: BackwardPasses) -> Iterator[OpDesc]:
    """A block's gradient op lists a gradient for each result. One that this pass lacks may be an earlier pass's."""
    made_in: dict[str, int] = {}
    seeded = {number for op, number in zip(passes.ops, passes.numbers, strict=True) if is_seed(op)}
    for op, number in zip(passes.ops, passes.numbers, strict=True):
        stale = {x for x in gradients_in(op.inputs) if made_in.get(x, number) < number and number in seeded}
        inputs = {slot: [x + "@STALE" * (x in stale) for x in names] for slot, names in op.inputs.items()}
        yield replace(op, inputs=inputs) if op.blocks and op.type.endswith("_grad") and stale else op
        made_in |= dict.fromkeys(gradients_in(op.outputs), number)


def with_gradients_kept_apart(ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> Sequence[OpDesc]:
    """For the outermost block. Those inside have their forward ops differentiated."""
    passes = BackwardPasses(ops, variables)
    if not passes.mentions:
        return ops
    lost = LostGradients(passes)
    gaps = [*lost.of_given_targets(), *lost.of_second_gradients()]
    if not (passes.overwritten or any(op.blocks for op in ops)):
        return [*ops, *gaps]
    groups: list[_Edit] = [([], op, []) for op in _without_stale_gradients(passes)]
    # Paddle also overwrites the seed of a target that another target is computed from.
    targets = [name for op in filter(is_seed, ops) for name in owners_in(op.outputs) if name in passes.writers]
    for name in dict.fromkeys(x for x in [*passes.overwritten, *targets] if x not in passes.twice_differentiated):
        for number, places in groupby(passes.mentions[name], passes.numbers.__getitem__):
            router = _Router(name, passes.writers[name])
            for place in places:
                router.follow(place, groups[place][1], passes.forwards.get(place))
            if name in passes.given:
                router.finish()
            for place, (before, op, after) in router.edits.items() if router.is_mixed else ():
                groups[place] = groups[place][0] + before, op, groups[place][2] + after
            gaps += lost.of_skipped_blocks(name, number, router.unread, router.is_mixed)
    return [*(x for before, op, after in groups for x in (*before, op, *after)), *gaps, *lost.of_overlooked_loops()]

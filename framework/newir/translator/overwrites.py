"""Paddle names a gradient after its variable, and so mixes up those of the values that one variable holds in turn.

Here each gradient op gets the shares of just the value that its forward op wrote. A right program stays as it is.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from newir.formats.legacy import GRAD, OpDesc, VarDesc, names_in, walk
from newir.translator.flow import upstream_of
from newir.translator.pairing import find_forward_ops, is_higher_gradient, without_grad
from newir.translator.variables import access_of_op, is_idle

MISSING = "missing gradient"  # the attribute that names its variable, on an op that stands for what the file lacks
_GIVEN = -1  # in place of the writer of a feed or a weight
_SUMS = ("sum", "grad_add")
_SEEDS = ("fill_constant", "fill_any_like")
_KEPT = "Kept"
_Edit: TypeAlias = tuple[list[OpDesc], OpDesc, list[OpDesc]]  # an op, between those that are added around it


def _gradients(slots: dict[str, list[str]]) -> list[str]:
    return [name for name in names_in(slots) if GRAD in name]


def _owners(slots: dict[str, list[str]]) -> frozenset[str]:
    return frozenset(map(without_grad, _gradients(slots)))


def _forward_places(ops: Sequence[OpDesc], writers: Mapping[str, list[int]]) -> dict[int, int]:
    """By the place of each gradient op. Some have no type of their own: the gradient of a `scale` is a `scale`."""
    places, pairs = {op: place for place, op in enumerate(ops)}, find_forward_ops(ops)
    paired, found = set(pairs.values()), dict[int, int]()
    taken: set[tuple[int, frozenset[str]]] = set()
    reached = len(ops)
    for place, op in enumerate(ops):
        results, sources = _owners(op.inputs), _owners(op.outputs)
        if op in pairs:
            reached = found[place] = places[pairs[op]]
        elif sources and not results and op.type in _SEEDS:  # another backward pass starts
            reached, taken = len(ops), set()
        elif sources and not (results == sources and op.type in (*_SUMS, "clip")):
            earlier = (x for name in results for x in writers.get(name, ()) if x < place and (x, sources) not in taken)
            plain = (x for x in earlier if not ops[x].blocks and ops[x] not in paired)
            if fitting := [x for x in plain if sources <= set(names_in(ops[x].inputs))]:
                reached = found[place] = max(fitting, key=lambda x: (x <= reached, x))
                taken.add((reached, sources))
    return found


@dataclass(eq=False)
class _Share:
    """One op's part of a gradient. `writer` is the place of the op whose result that belongs to, once it is known."""

    name: str
    writer: int | None


class _Router:
    """Follows one variable's gradients. `edits` has the ops that mend each place, and matters only if `is_mixed`.

    `unread` has the writers whose result has a gradient that no op takes back through them.
    """

    def __init__(self, name: str, writers: Sequence[int]) -> None:
        self._name, self._writers = name, writers
        self._shares: list[_Share] = []
        self._held: dict[str, list[_Share]] = {}
        self._count, self._reached = 0, math.inf
        self._last = ""  # the name that was written last
        self.edits: dict[int, _Edit] = {}
        self.is_mixed = False
        self.unread: set[int | None] = set()

    def _own(self, slots: dict[str, list[str]]) -> list[str]:
        return [name for name in _gradients(slots) if without_grad(name) == self._name]

    def _new_name(self) -> str:
        self._count += 1
        return f"{self._name}{GRAD}@SHARE@{self._count}"

    def _writer_before(self, place: int) -> int:
        count = bisect_left(self._writers, place)
        return self._writers[count - 1] if count else _GIVEN

    def _shares_of(self, writer: int) -> list[_Share]:
        return [share for share in self._shares if share.writer == writer]

    def _holds(self, name: str, shares: Iterable[_Share]) -> bool:
        return sorted(x.name for x in self._held.get(name, ())) == sorted(x.name for x in shares)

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
        self._shares.append(share := _Share(self._new_name(), writer))
        after.append(OpDesc("assign", {"X": [name]}, {"Out": [share.name]}, {}, position=op.position))
        self._held[name] = [share]
        self.unread.add(writer)

    def _hand_through(self, place: int, writer: int) -> None:
        """A block that does not run leaves the variable as it was. Paddle forgets that unless the block reads it."""
        before, op, after = self.edits[place]
        if op.type in ("while_grad", "conditional_block_grad") and not self._own(op.outputs):
            self._shares.append(share := _Share(self._new_name(), writer))
            self.unread.add(writer)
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
            if forward > self._reached:  # another backward pass
                self._shares = [share for share in self._shares if share.writer is None]
            self._reached = forward
            if read and forward in self._writers:
                self.unread.discard(forward)
                for share in held:
                    share.writer = forward if share.writer is None else share.writer
                for name in read:
                    self._given(place, name, self._shares_of(forward))
                if self._shares_of(forward):
                    self._hand_through(place, self._writer_before(forward))
            for name in written:
                self._made(place, name, self._writer_before(forward))
        elif op.type in _SUMS:
            self._held |= dict.fromkeys(written, held)
        elif written:  # a seed, or an op that changes a gradient, such as a clip
            seeded = self._writers[-1] if op.type in _SEEDS and not self._count else None
            writer = min((share.writer for share in held if share.writer is not None), default=seeded)
            kept = [share for share in held if share.writer in (writer, None)]
            if len(read) == 1:
                self._given(place, read[0], kept)
            self._shares = [share for share in self._shares if share not in kept]
            for name in written:
                self._made(place, name, writer)

    def finish(self) -> None:
        """The gradient of a feed or a weight is that of the value that it came with."""
        if self._last and (shares := self._shares_of(_GIVEN)) and not self._holds(self._last, shares):
            _, op, after = next(edit for edit in reversed(self.edits.values()) if self._own(edit[1].outputs))
            after.append(_total(shares, self._last, self._last, op))
            self.is_mixed = True


def _total(shares: Sequence[_Share], like: str, result: str, beside: OpDesc) -> OpDesc:
    type, inputs = ("sum", [share.name for share in shares]) if shares else ("fill_zeros_like", [like])
    return OpDesc(type, {"X": inputs}, {"Out": [result]}, {}, position=beside.position)


def _missing(forward: OpDesc, name: str) -> OpDesc:
    return OpDesc(f"{forward.type}_grad", {}, {}, {MISSING: name}, position=forward.position)


def _lost_sources(forward: OpDesc, backward: OpDesc, variables: Mapping[str, VarDesc]) -> Iterator[str]:
    """What a block reads on the way to a result with a gradient, and yet gives none.

    That happens where Paddle overlooks a result of a loop inside it.
    """
    inner, (read, written) = list(walk([forward]))[1:], access_of_op(forward)
    if any(op.type == "while" for op in inner):
        reached = upstream_of(_owners(backward.inputs), inner, variables) - _owners(backward.outputs)
        yield from (name for name in read if name in reached and name not in written)


def with_gradients_kept_apart(ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> Sequence[OpDesc]:
    """For the outermost block. Those inside have their forward ops differentiated."""
    mentions: defaultdict[str, list[int]] = defaultdict(list)
    for place, op in enumerate(ops):
        for name in _owners(op.inputs) | _owners(op.outputs):
            mentions[name].append(place)
    if not mentions or any(is_higher_gradient(op.type) for op in ops):
        return ops
    writers: defaultdict[str, list[int]] = defaultdict(list)
    given: set[str] = set()
    for place, op in enumerate(ops):
        if op.type != "feed" and not is_idle(op):
            read, written = access_of_op(op)
            given.update(name for name in read if name not in writers)
            for name in dict.fromkeys(written):
                if name in mentions and place < mentions[name][0]:
                    writers[name].append(place)
    overwritten = [
        name
        for name, places in writers.items()
        if len(places) + (name in given) > 1 and not variables.get(name, VarDesc(name)).is_array
    ]
    if not (overwritten or any(op.blocks for op in ops)):
        return ops
    forwards = _forward_places(ops, writers)
    groups: list[_Edit] = [([], op, []) for op in ops]
    missing = []
    # Paddle puts a target's given gradient in place of those of all its values.
    fed = {x for op in ops if not (_gradients(op.inputs) or op.type.startswith("fill_")) for x in _owners(op.outputs)}
    for name in overwritten:
        router = _Router(name, writers[name])
        for place in mentions[name]:
            router.follow(place, groups[place][1], forwards.get(place))
        if name in given:
            router.finish()
        for place, (before, op, after) in router.edits.items() if router.is_mixed else ():
            groups[place] = groups[place][0] + before, op, groups[place][2] + after
        for place in writers[name]:
            op = ops[place]
            if place in router.unread and not fed.isdisjoint(names_in(op.inputs)):
                missing.append(_missing(op, name))
            elif place in router.unread and op.type in ("while", "conditional_block"):
                sources = upstream_of([name], walk(ops[: place + 1]), variables) - {name}
                if router.is_mixed or not sources.isdisjoint(mentions):
                    missing.append(_missing(op, name))
    for place, forward in forwards.items():
        for name in _lost_sources(ops[forward], ops[place], variables):
            if not upstream_of([name], walk(ops[:forward]), variables).isdisjoint(mentions):
                missing.append(_missing(ops[forward], name))
    return [x for before, op, after in groups for x in (*before, op, *after)] + missing

"""How the gradient ops of a legacy program's outermost block line up with the ops before them, by their places."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from newir.formats.legacy import GRAD, OpDesc, VarDesc, names_in
from newir.translator.pairing import find_forward_ops, is_higher_gradient, without_grad
from newir.translator.variables import access_of_op, is_idle

SUMS = ("sum", "grad_add")


def gradients_in(slots: dict[str, list[str]]) -> list[str]:
    return [name for name in names_in(slots) if GRAD in name]


def owners_in(slots: dict[str, list[str]]) -> frozenset[str]:
    return frozenset(map(without_grad, gradients_in(slots)))


def is_seed(op: OpDesc) -> bool:
    """Zeros only stand in for a gradient that nothing makes."""
    is_filled = op.type in ("fill_constant", "fill_any_like") and op.attrs.get("value") != 0
    return is_filled and bool(gradients_in(op.outputs))


def takes_given_gradient(op: OpDesc) -> bool:
    """Whether it starts from a tensor of the user's alone, as `target_gradients` has it do."""
    return bool(gradients_in(op.outputs)) and not (gradients_in(op.inputs) or op.type.startswith("fill_"))


def is_second_gradient(op: OpDesc) -> bool:
    names = gradients_in(op.inputs) + gradients_in(op.outputs)
    return is_higher_gradient(op.type) or any(name.count(GRAD) > 1 for name in names)


class BackwardPasses:
    def __init__(self, ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> None:
        self.ops, self.variables = ops, variables
        self.mentions: dict[str, list[int]] = {}  # the ops that read or write each variable's gradient
        for place, op in enumerate(ops):
            for name in owners_in(op.inputs) | owners_in(op.outputs):
                self.mentions.setdefault(name, []).append(place)
        self.writers: defaultdict[str, list[int]] = defaultdict(list)  # short of its last gradient, or a weight's first
        self.given: set[str] = set()  # feeds and weights
        for place, op in enumerate(ops if self.mentions else ()):
            if op.type != "feed" and not is_idle(op):
                read, written = access_of_op(op)
                self.given.update(name for name in read if name not in self.writers)
                for name in dict.fromkeys(written):
                    if (
                        name not in self.mentions
                        or place < self.mentions[name][0 if self.variable(name).is_weight else -1]
                    ):
                        self.writers[name].append(place)
        self.forwards: dict[int, int] = {}  # the forward op of each gradient op
        self.numbers: list[int] = []  # which pass each op is in
        if self.mentions:
            self._follow()

    def variable(self, name: str) -> VarDesc:
        return self.variables.get(name) or VarDesc(name)

    @cached_property
    def overwritten(self) -> list[str]:
        """The tensors that have a gradient and several values."""
        several = (name for name, places in self.writers.items() if len(places) + (name in self.given) > 1)
        return [name for name in several if name in self.mentions and not self.variable(name).is_array]

    @cached_property
    def twice_differentiated(self) -> set[str]:
        """The variables whose values or gradients the ops of a second gradient use or make."""
        second = filter(is_second_gradient, self.ops)
        return {without_grad(name) for op in second for name in names_in(op.inputs) + names_in(op.outputs)}

    @cached_property
    def pairs(self) -> dict[int, int]:
        """The forward op of each op that has a gradient op's type."""
        places = {op: place for place, op in enumerate(self.ops)}
        return {places[op]: places[forward] for op, forward in find_forward_ops(self.ops).items()}

    @cached_property
    def _untyped_writers(self) -> dict[tuple[str, str], list[int]]:
        """By a result and an input."""
        paired, found = set(self.pairs.values()), dict[tuple[str, str], list[int]]()
        for result, places in self.writers.items():
            for place in (x for x in places if not (self.ops[x].blocks or x in paired)):
                for source in set(names_in(self.ops[place].inputs)):
                    found.setdefault((result, source), []).append(place)
        return found

    def _untyped_forward(self, place: int, reached: int, taken: set[tuple[int, frozenset[str]]]) -> int | None:
        """The next that fits on the way back. Some gradients have no type of their own: a `scale`'s is a `scale`."""
        op = self.ops[place]
        results, sources = owners_in(op.inputs), owners_in(op.outputs)
        if not sources or is_second_gradient(op) or (results == sources and op.type in (*SUMS, "clip")):
            return None
        nearest = []
        for places in (self._untyped_writers.get((name, min(sources)), []) for name in results):
            for end, count in (bisect_right(places, min(reached, place)), 2), (bisect_right(places, place), 1):
                nearest += places[max(end - count, 0) : end]
        fitting = (x for x in nearest if sources <= set(names_in(self.ops[x].inputs)))
        return max(fitting, key=lambda x: ((x, sources) not in taken, x <= reached, x), default=None)

    def _follow(self) -> None:
        """The next pass starts at its seeds, or where gradient ops stop going backward."""
        taken: set[tuple[int, frozenset[str]]] = set()
        number, reached = 0, len(self.ops)
        for place, op in enumerate(self.ops):
            forward = self.pairs[place] if place in self.pairs else self._untyped_forward(place, reached, taken)
            if taken and (is_seed(op) or (forward is not None and forward > reached)):
                number, reached, taken, first = number + 1, len(self.ops), set(), place
                while takes_given_gradient(self.ops[first - 1]) and first - 1 not in self.forwards:
                    self.numbers[first := first - 1] = number
            if forward is not None:
                reached = self.forwards[place] = forward
                taken.add((forward, owners_in(op.outputs)))
            self.numbers.append(number)

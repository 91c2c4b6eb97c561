"""Writes the random program of a seed."""

from contextlib import suppress
from math import prod
from random import Random
from typing import NamedTuple

import newir
from fuzz.language import Run
from fuzz.steps import DTYPES, FLOATS, LARGE, MEDIUM, SMALL, STEPS, convolve, image_layer

MAX_ELEMENTS = 300_000


class Unsuitable(Exception):
    """The step does not suit its operand."""


class Variable(NamedTuple):
    name: str
    dtype: str
    kind: str
    shape: tuple[int, ...]
    is_input: bool

    @property
    def ndim(self):
        return len(self.shape)

    def __str__(self):
        return self.name


class Draft:
    """A program so far. Each line is run into a static program, which tells its type."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.pick, self.number = self.random.choice, self.random.randint
        self.lines, self.variables, self.leaves, self._run = [], [], [], Run(newir.static.Program())
        self.has_gradients, self._has_zeros = self.chance(0.25), self.chance(0.08)
        self._fills = ["normal"] * 4 + self.pick([[], [], ["whole", "positive"], ["whole"] * 20, ["odd"] * 3])
        self._unknown = self.pick([0, 0, 0.4, 1])
        self._unknown_sizes = {}

    def chance(self, probability):
        return self.random.random() < probability

    def size(self, most):
        if self._has_zeros and self.chance(0.25):
            return 0
        return self.pick([size for size in self.pick([SMALL, SMALL + MEDIUM, MEDIUM + LARGE]) if size <= most] or [1])

    def axis(self, x):
        return self.random.randrange(x.ndim)

    def axes(self, x):
        count = self.number(1, x.ndim)
        return tuple(self.pick([range(count), range(x.ndim - count, x.ndim), self.random.sample(range(x.ndim), count)]))

    @property
    def last(self):
        return self.variables[-1]

    def revisit(self, x):
        self.variables.append(x)

    def statement(self, line):
        """Any error but newir's own is a fault, so its line stays for the check to meet."""
        self.lines.append(line)
        try:
            self._run.lines(line)
        except newir.Error:
            self.lines.pop()
            raise Unsuitable from None

    def add(self, expression, is_input=False):
        name = f"v{len(self._run.variables)}"
        self.statement(f"{name} = {expression}")
        x = self._run.variables[name]
        if x.ndim > 6 or not all(isinstance(size, int) for size in x.dims) or prod(x.dims) > MAX_ELEMENTS:
            self.lines.pop()
            raise Unsuitable
        self.variables.append(Variable(name, x.dtype.name, x.dtype.kind, tuple(x.dims), is_input))
        return self.last

    def input(self, dtype, shape, fill=None, constant=0.4, known=False):
        """A weight is a constant to the compiler, and a feed is not."""
        if prod(shape) > MAX_ELEMENTS:
            raise Unsuitable
        fill, is_weight = self.pick(self._fills) if fill is None else fill, self.chance(constant)
        arguments = [repr(dtype), str(list(shape))] + [repr(fill)] * (fill != "normal")
        unknown = [n for n, size in enumerate(shape) if self._is_unknown(size)]
        arguments += [f"unknown={unknown}"] * bool(unknown and not is_weight and not known)
        is_leaf = self.has_gradients and "float" in dtype and (not self.lines or self.chance(0.6))
        source = "weight" if is_weight else "feed"
        x = self.add(f"{source}({', '.join(arguments + ['leaf=True'] * is_leaf)})", is_input=True)
        self.leaves += [x] * is_leaf
        self.variables.insert(0, self.variables.pop())  # the next step is for the latest result
        return x

    def _is_unknown(self, size):
        if size not in self._unknown_sizes:
            self._unknown_sizes[size] = self.chance(self._unknown * (0.3 if size == 1 else 1))
        return self._unknown_sizes[size]

    def twin(self, x):
        """A value of x's type, perhaps x itself."""
        return self.pick([y for y in self.variables if (y.dtype, y.shape) == (x.dtype, x.shape)])

    def partner(self, x, dtype=None):
        """A value that broadcasts to x."""
        dtype = dtype or x.dtype
        fitting = [y for y in self.variables if y.dtype == dtype and _broadcasts(y.shape, x.shape)]
        if fitting and self.chance(0.5):
            return self.pick(fitting)
        return self.input(dtype, [] if self.chance(0.1) else [self.pick([1, size, size]) for size in x.shape])

    def start(self):
        dtype = self.pick(FLOATS if self.has_gradients else DTYPES)
        room = self.pick([300, 3000, 3000, 3000, 30_000, 30_000, MAX_ELEMENTS])
        if self.chance(0.1):  # an image, as networks have them
            pixels, channels = [self.size(33), self.size(33)], self.pick([3, 8, 16, 16, 24, 32, 33, 48, 64, 96])
            layer, image = self.pick([(convolve, [*pixels, channels]), (image_layer, [channels, *pixels])])
            x = self.input(self.pick(FLOATS), [self.number(1, 2), *image], constant=0)
            with suppress(Unsuitable):
                layer(self, x)
            return x
        shape = []
        for _ in range(self.pick([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5])):
            shape.append(self.size(room // max(prod(shape), 1)))
        self.random.shuffle(shape)
        return self.input(dtype, shape, constant=0.03)

    def grow(self):
        x = self.last if self.chance(0.8) else self.pick(self.variables)
        function = self.pick([function for function, kinds, ranks in STEPS if x.kind in kinds and x.ndim in ranks])
        with suppress(Unsuitable):
            function(self, x)

    def differentiate(self):
        y, found = next((y for y in reversed(self.variables) if y.kind == "f"), None), []
        with suppress(Unsuitable):
            weights = self.input(y.dtype, y.shape, "normal", constant=0)
            leaves = [x for x in self.leaves if x is not weights]
            for x in self.random.sample(leaves, min(len(leaves), 2)):
                found.append(self.add(f"gradient({y}, {x}, {weights})"))
        return found


def _broadcasts(shape, to):
    return not shape or (
        len(shape) == len(to) and all(size in (1, other) for size, other in zip(shape, to, strict=True))
    )


def generate(seed):
    draft, results = Draft(seed), []
    try:
        draft.start()
        for _ in range(draft.pick([1, 2, 2, 3, 3, 4, 5, 7]) // (1 + draft.has_gradients) or 1):
            draft.grow()
        for _ in range(draft.has_gradients + (draft.has_gradients and draft.chance(0.15))):
            results += [draft.last] * draft.chance(0.3) + draft.differentiate()
    except Exception:
        if draft.variables and _runs(draft.lines):
            raise  # the generator's own mistake
    results += [draft.last, *(x for x in draft.variables if not x.is_input and draft.chance(0.12))]
    return [*draft.lines, f"results = [{', '.join(dict.fromkeys(map(str, results)))}]"]


def _runs(lines):
    try:
        Run(newir.static.Program()).lines(*lines)
    except Exception:
        return False
    return True

"""Random graphs of primitives whose weights are inputs, with their gradients, against the reference kernels.

NEWIR_TEST_SEEDS=5000 runs many more than the usual few.
"""

import os
from functools import partial
from math import prod
from random import Random

import numpy as np
import pytest

from newir_cinn import prim
from primitives import backward, check, reference
from support import TARGETS, random

SIZES = [1, 2, 3, 5, 8, 9, 15, 16, 17, 31, 33, 64, 70, 130, 300, 600]
CHANNELS = [1, 3, 8, 10, 16, 17, 40, 65]
MAX_ELEMENTS = 150_000


class Graph:
    """Each method makes a step that suits the shapes so far: a function of the values, and its weights' shapes."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice

    def unary(self, shapes):
        return lambda values: prim.divide(values[-1], prim.sqrt(prim.add(prim.absolute(values[-1]), 1))), []

    def skip(self, shapes):
        function = self.pick([prim.add, prim.multiply])
        other = self.pick([n for n, shape in enumerate(shapes) if shape == shapes[-1]])
        return lambda values: function(values[-1], values[other]), []

    def weigh(self, shapes):
        function, first = self.pick([prim.add, prim.multiply]), self.random.randrange(len(shapes[-1]))
        shape = [size if axis >= first and self.random.random() < 0.8 else 1 for axis, size in enumerate(shapes[-1])]
        return lambda values, weight: function(values[-1], weight), [shape]

    def normalize(self, shapes):
        rank = len(shapes[-1])
        axes = self.pick([range(max(rank - 1, 1)), [rank - 1], self.random.sample(range(rank), (rank + 1) // 2)])
        total, count = partial(prim.reduce, combine="add", axes=tuple(axes)), prod(shapes[-1][n] for n in axes)

        def standardize(values):
            centred = prim.subtract(values[-1], prim.divide(total(values[-1]), count + 1))
            spread = prim.divide(total(prim.multiply(centred, centred)), count)
            return prim.divide(centred, prim.sqrt(prim.add(spread, 0.5)))

        def softmax(values):
            powers = prim.exp(prim.tanh(values[-1]))
            return prim.multiply(prim.divide(powers, total(powers)), count)

        return self.pick([standardize, standardize, softmax]), []

    def transpose(self, shapes):
        perm = tuple(self.random.sample(range(len(shapes[-1])), len(shapes[-1])))
        return lambda values: prim.transpose(values[-1], perm=perm), []

    def take(self, shapes):
        axis = self.random.randrange(len(shapes[-1]))
        count, size = self.pick(SIZES[:10]), shapes[-1][axis]

        def step(values):
            return prim.take(values[-1], prim.fmod(prim.multiply(prim.iota(size=count), 7), size + 1), axis=axis)

        return step, []

    def matmul(self, shapes):
        *batch, _, depth = shapes[-1]
        batch, columns, swap = [self.pick([1, size]) for size in batch], self.pick(CHANNELS), self.pick([False, True])
        perm = (*range(len(batch)), len(batch) + swap, len(batch) + (not swap))

        def step(values, weight):
            return prim.multiply(prim.matmul(values[-1], prim.transpose(weight, perm=perm)), depth**-0.5)

        return step, [[*batch, columns, depth] if swap else [*batch, depth, columns]]

    def window(self, shapes):
        if len(shapes[-1]) != 4:
            return self.matmul(shapes)
        _, *image, channels = shapes[-1]
        window = tuple(min(self.pick([1, 2, 3, 3]), size) for size in image)
        strides, low, high = (tuple(self.pick(x) for _ in image) for x in ([1, 1, 2], [0, 1], [0, 1]))
        geometry = {"strides": strides, "dilations": (1, 1), "low": low, "high": high}
        if self.random.random() < 0.35:
            sizes = tuple((size - k) // stride + 1 for size, k, stride in zip(image, window, strides, strict=True))
            settings = geometry | {"low": (0, 0), "combine": self.pick(["add", "maximum"])}
            return lambda values: prim.pool(values[-1], window=window, sizes=sizes, **settings), []
        groups = self.pick([1, 1, channels, 2 - channels % 2])
        shape = (*window, channels // groups, groups * (1 if groups == channels else self.pick(CHANNELS)))

        def step(values, weight):
            result = prim.conv(values[-1], prim.broadcast(weight, shape=shape), groups=groups, **geometry)
            return prim.multiply(result, prod(shape[:3]) ** -0.5)

        return step, [shape]


STEPS = "unary skip weigh weigh normalize normalize transpose take matmul window window".split()


def run_steps(steps, x, *weights):
    values, unused = [x], iter(weights)
    for step, shapes in steps:
        values.append(step(values, *(next(unused) for _ in shapes)))
    return values


def random_case(seed):
    graph = Graph(seed)
    shape = [graph.pick(SIZES) for _ in range(graph.pick([2, 3, 4, 4]))]
    while prod(shape) > MAX_ELEMENTS:
        shape[graph.random.randrange(len(shape))] = graph.pick(SIZES[:8])
    dtype = graph.pick(["float32", "float32", "float64"])
    arrays, steps, shapes = [random(*shape, dtype=dtype, seed=seed)], [], [tuple(shape)]
    for _ in range(graph.random.randint(1, 4)):
        step = getattr(graph, graph.pick(STEPS))(shapes)
        weights = [random(*shape, dtype=dtype, seed=len(steps) + 1) for shape in step[1]]
        *_, result = reference(partial(run_steps, [*steps, step]), *arrays, *weights)
        if result.size <= MAX_ELEMENTS:
            arrays, steps, shapes = [*arrays, *weights], [*steps, step], [*shapes, result.shape]
    kept = [n for n in range(1, len(shapes)) if graph.random.random() < 0.4]

    def function(seed, *inputs):
        values = []

        def forward(*inputs):
            values.extend(run_steps(steps, *inputs))
            return prim.multiply(values[-1], 2)

        return [*backward(forward)(seed, *inputs), *(values[n] for n in kept)]

    unknown = graph.pick([[], [0], [0, 1, 2, 3], [0, 1, 2, 3]])
    return function, [random(*shapes[-1], dtype=dtype), *arrays], unknown


@pytest.mark.parametrize("seed", range(int(os.environ.get("NEWIR_TEST_SEEDS", 30))))
def test_compiled_gradients_match_the_reference(seed):
    function, arrays, unknown = random_case(seed)
    results = check(function, *arrays, unknown=unknown, target=TARGETS[seed % len(TARGETS)], tolerance=2e-4)
    assert all(np.isfinite(result).all() for result in results)

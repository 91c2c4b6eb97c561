"""Random chains of ops, compiled for each target, against the reference kernels.

NEWIR_TEST_SEEDS=5000 runs many more than the usual few.
"""

import os
from math import prod
from random import Random

import pytest

import newir
from newir import _C_ops as ops
from support import TARGETS, check, constant, random

SIZES = [1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 24, 31, 33]
CHANNELS = [1, 2, 3, 7, 8, 15, 16, 17, 32, 40, 65, 100]
MAX_ELEMENTS = 200_000


class Chain:
    """Each method makes a step that suits x: a function from the values so far to the next one."""

    def __init__(self, seed):
        self.random = Random(seed)

    def axis(self, x):
        return self.random.randrange(x.ndim)

    def unary(self, x, earlier):
        name = self.random.choice(["relu", "tanh", "sigmoid", "hardswish", "gelu", "neg", "abs", "swish", "erf"])
        return lambda values: getattr(ops, name)(values[-1])

    def binary(self, x, earlier):
        function = getattr(ops, self.random.choice(["add", "multiply", "subtract", "maximum"]))
        same = [n for n, other in enumerate(earlier) if other.shape == x.shape]
        if self.random.random() < 0.5:
            other = self.random.choice(same)
            return lambda values: function(values[-1], values[other])
        weight = constant(*[self.random.choice([1, size]) for size in x.shape[self.axis(x) :]])
        return lambda values: function(weight, values[-1])

    def reduce(self, x, earlier):
        function = getattr(ops, self.random.choice(["mean", "max", "min"]))
        axes, keep = self.random.sample(range(x.ndim), self.random.randint(1, x.ndim)), self.random.random()
        if keep < 0.5:
            return lambda values: values[-1] - function(values[-1], axes, keepdim=True)
        return lambda values: function(values[-1], axes, keepdim=keep < 0.8 or len(axes) == x.ndim)

    def softmax(self, x, earlier):
        axis = self.axis(x)
        return lambda values: ops.softmax(values[-1], axis)

    def layer_norm(self, x, earlier):
        axis = self.axis(x)
        return lambda values: ops.layer_norm(values[-1], None, None, 0.5, axis)

    def transpose(self, x, earlier):
        perm = self.random.sample(range(x.ndim), x.ndim)
        return lambda values: ops.transpose(values[-1], perm)

    def reshape(self, x, earlier):
        axis = self.axis(x)
        if self.random.random() < 0.4 and axis + 1 < x.ndim:
            return lambda values: ops.flatten(values[-1], axis, axis + 1)
        factor = self.random.choice([n for n in range(1, 33) if x.shape[axis] % n == 0])
        return lambda values: ops.reshape(
            values[-1], [*values[-1].dims[:axis], -1, factor, *values[-1].dims[axis + 1 :]]
        )

    def slice(self, x, earlier):
        axis = self.axis(x)
        start = self.random.randrange(x.shape[axis])
        end = self.random.randint(start + 1, x.shape[axis] + 2)
        return lambda values: ops.slice(values[-1], [axis], [start], [end])

    def concat(self, x, earlier):
        axis, other = self.axis(x), self.random.choice([n for n, y in enumerate(earlier) if y.shape == x.shape])
        join = self.random.choice([ops.concat, ops.stack])
        return lambda values: join([values[-1], values[other]], axis)

    def matmul(self, x, earlier):
        if x.ndim > 1 and self.random.random() < 0.4:
            flags = self.random.choice([(False, True), (True, False)])
            return lambda values: ops.matmul(values[-1], values[-1], *flags) * (1 / max(x.shape[-2:]))
        weight = constant(x.shape[-1], self.random.choice(CHANNELS)) * x.shape[-1] ** -0.5
        return lambda values: values[-1] @ weight

    def window(self, x, earlier):
        if x.ndim != 4:
            return lambda values: ops.flatten(ops.unsqueeze(values[-1], [0] * (4 - x.ndim)), 3)
        pick, layout = self.random.choice, self.random.choice(["NCHW", "NCHW", "NHWC"])
        channels, image = (x.shape[1], x.shape[2:]) if layout == "NCHW" else (x.shape[3], x.shape[1:3])
        window, strides = [pick([1, 1, 2, 3, 3, 5, 11]) for _ in image], [pick([1, 1, 2, 3]) for _ in image]
        dilations, kind = (
            [pick([1, 1, 1, 2]) for _ in image],
            pick(["conv", "conv", "depthwise", "pool", "up", "resize"]),
        )
        short = [max((k - 1) * d + 1 - size, 0) for k, d, size in zip(window, dilations, image, strict=True)]
        paddings = [side for n in (0, 1) for side in (short[n] + pick([0, 1, 2]), pick([0, 0, 1, 2]))]
        padding = pick(["EXPLICIT", "EXPLICIT", "EXPLICIT", "SAME"])
        if kind == "resize":
            scale, corners = [pick([1.0, 2.0, 3.0]), pick([1.5, 2.0])], pick([False, True])
            return lambda values: ops.nearest_interp(values[-1], [], scale, corners, layout)
        if kind == "pool":
            window = [min(k, size) for k, size in zip(window, image, strict=True)]
            strides = list(map(min, strides, window))
            settings = (
                window,
                strides,
                [k // 3 for k in window],
                pick([False, True]) and max(window) < 3,
                pick([False, True]),
            )
            options = layout, pick(["max", "avg"]), False, pick([False, False, True]), padding
            return lambda values: ops.pool2d(values[-1], *settings, *options)
        groups = channels if kind == "depthwise" else pick([1, 1, *(n for n in (2, 4) if channels % n == 0)])
        outputs = pick([1, 1, 1, 2]) if kind == "depthwise" else pick(CHANNELS)
        scale = (channels // groups * window[0] * window[1]) ** -0.5
        if kind == "up":
            weight, crop = constant(channels, min(outputs, 17), *window) * scale, [(k - 1) // 2 for k in window]
            return lambda values: ops.conv2d_transpose(
                values[-1], weight, strides, crop, [], [], "EXPLICIT", groups, dilations, layout
            )
        weight = constant(groups * outputs, channels // groups, *window) * scale
        return lambda values: ops.conv2d(values[-1], weight, strides, paddings, padding, dilations, groups, layout)


STEPS = "unary " * 2 + "binary window " * 3 + "reduce softmax layer_norm transpose reshape slice concat matmul"


def random_case(seed):
    chain = Chain(seed)
    shape = [chain.random.choice(SIZES) for _ in range(chain.random.choice([1, 2, 3, 4, 4, 4]))]
    shape[0] = min(shape[0], 3) if len(shape) == 4 else shape[0]
    array, steps = random(*shape, seed=seed), []
    with newir.static.program_guard(newir.static.Program()):
        values = [newir.static.data("x", shape)]
    for _ in range(chain.random.randint(2, 9)):
        step = getattr(chain, chain.random.choice(STEPS.split()))(values[-1], values)
        with newir.static.program_guard(values[0].program):
            result = step(values)
        if result.ndim <= 5 and 0 < prod(result.shape) <= MAX_ELEMENTS:
            values.append(result)
            steps.append(step)
    also_fetched = chain.random.randrange(len(values))

    def function(x):
        values = [x]
        for step in steps:
            values.append(step(values))
        return values[-1], values[also_fetched if seed % 3 == 0 else -1]

    return function, array, [axis for axis in range(4) if chain.random.random() < 0.4]


@pytest.mark.parametrize("seed", range(int(os.environ.get("NEWIR_TEST_SEEDS", 120))))
def test_compiled_code_matches_the_reference(seed):
    function, array, unknown = random_case(seed)
    check(function, array, unknown=unknown, target=TARGETS[seed % len(TARGETS)], tolerance=1e-4)

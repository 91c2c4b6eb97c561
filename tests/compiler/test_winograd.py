"""Winograd's convolution and its filter gradient, at the edges of their tiles."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import newir
from newir import _C_ops as ops
from newir_cinn import prim
from newir_cinn.loops.machine import Choice, Machine
from newir_cinn.prim.winograd import POINTS, transforms
from primitives import check as check_primitives
from support import TARGETS, assert_close, check, constant, groups, lowered, random, target_named

each_target = pytest.mark.parametrize("target", TARGETS)
each_side = pytest.mark.parametrize("side", POINTS)


@dataclass(frozen=True)
class Overruled(Machine):
    """The cost model would keep small images direct."""

    side: int = 4

    def choice_for(self, op):
        return Choice(2, self.side)


def with_side(side, name=None):
    target = target_named(name)
    return replace(target, machine=Overruled(**vars(target.machine), side=side))


@each_side
def test_the_transforms_correlate(side):
    image, filter, result = transforms(side)
    x, taps = random(side + 2, dtype="float64"), random(3, dtype="float64")
    np.testing.assert_allclose(result.T @ (image @ x * (filter @ taps)), np.correlate(x, taps), rtol=1e-12)


@each_target
@each_side
def test_convolution_at_every_size(target, side):
    weight, bias, target = constant(43, 19, 3, 3), constant(43, 1, 1), with_side(side, target)

    def function(x):
        return ops.relu(ops.conv2d(x, weight, paddings=[1, 1]) + bias)

    assert any("winograd_conv" in group for group in groups(lowered(function, random(2, 19, 5, 5), target=target)))
    for shape in [(0, 19, 3, 4), (2, 19, 3, 4), (3, 19, 5, 2), (2, 19, 9, 43), (2, 19, 37, 31)]:
        check(function, random(*shape), unknown=[0, 2, 3], target=target)


@each_side
@pytest.mark.parametrize(("low", "high"), [((0, 0), (0, 0)), ((2, 0), (1, 5))])
def test_filters_that_change_and_their_gradient(side, low, high):
    geometry = {"groups": 1, "strides": (1, 1), "dilations": (1, 1), "low": low, "high": high}

    def function(x, weights):
        y = prim.conv(x, weights, **geometry)
        return y, prim.conv_filter(x, y, window=(3, 3), **geometry)

    check_primitives(function, random(3, 7, 10, 17), random(3, 3, 17, 24), target=with_side(side))


def test_its_epilogue_can_add_a_residual_and_write_into_a_concatenation():
    weight = constant(32, 32, 3, 3)

    def function(x):
        return ops.concat([ops.conv2d(x, weight, paddings=[1, 1], data_format="NHWC") + x, x], 3)

    x = random(1, 22, 23, 32)
    assert any({"winograd_conv", "add", "update"} <= {*group} for group in groups(lowered(function, x)))
    check(function, x)


def test_the_flag_keeps_an_infinity_in_its_window():
    layer, x = newir.nn.Conv2D(32, 32, 3, padding=1), newir.to_tensor(random(1, 32, 24, 24))
    x[0, 0, 9, 9] = np.inf
    compiled, eager = newir.jit.to_static(lambda x: layer(x)), layer(x).numpy()
    assert np.isinf(eager).sum() == 32 * 9 and not np.isnan(eager).any()
    assert 0 < np.isnan(compiled(x).numpy()).any((0, 1)).sum() <= 64
    newir.set_flags({"FLAGS_use_winograd": False})
    try:
        assert_close(compiled(x).numpy(), eager)
    finally:
        newir.set_flags({"FLAGS_use_winograd": True})

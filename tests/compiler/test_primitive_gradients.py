"""Every gradient rule, and the gradient of that, against finite differences."""

from functools import partial

import numpy as np
import pytest

import newir
from newir_cinn import prim
from newir_core.ir.types import complex128, float64, int64
from primitives import backward, build, check, reference
from support import random


def real(*shape, seed=0):
    return random(*shape, dtype="float64", seed=seed)


def imaginary(*shape):
    return real(*shape, seed=2) + 1j * real(*shape, seed=3)


def fraction(*shape):
    return np.abs(np.tanh(real(*shape))) * 0.8 + 0.1


def geometry(stride=1, dilation=1, low=(1, 1), high=(1, 1)):
    return {"strides": (stride, stride), "dilations": (dilation, dilation), "low": low, "high": high}


def conv(channels, inputs, outputs, window=(3, 3), **settings):
    function = partial(prim.conv, groups=channels // inputs, **geometry(**settings))
    return function, real(2, 6, 7, channels), real(*window, inputs, outputs)


def pool(combine, size, sizes, **settings):
    function = partial(prim.pool, combine=combine, window=(size, size), sizes=sizes, **geometry(**settings))
    return function, real(2, 6, 7, 3)


def indices():
    return prim.literal(shape=(4,), values=(2, 0, 2, 9), dtype=int64)


def sliced(starts, sizes, steps):
    return partial(prim.slice, starts=starts, sizes=sizes, steps=steps), real(5, 7)


STEPS = 1e-6, -1e-6
ANALYTIC = "exp expm1 log log1p sqrt tanh sin cos tan asin acos atan negate absolute real imag conj".split()
ARITHMETIC = "add subtract multiply divide pow".split()
CASES = {
    **{x: (getattr(prim, x), fraction(5)) for x in [*ANALYTIC, "erf", "floor", "round", "round_even"]},
    **{f"complex {x}": (getattr(prim, x), imaginary(5)) for x in ANALYTIC},
    **{
        x: (getattr(prim, x), fraction(3, 1), real(1, 4))
        for x in [*ARITHMETIC, "fmod", "atan2", "copy_sign", "maximum", "minimum", "make_complex"]
    },
    **{f"complex {x}": (getattr(prim, x), imaginary(3, 1), imaginary(1, 4)) for x in ARITHMETIC},
    "scalar": (prim.multiply, real(), real(3, 4)),
    "select": (lambda x, y: prim.select(prim.less(x, y), x, y), real(3, 1), real(3, 4)),
    "cast up": (partial(prim.cast, dtype=complex128), real(3)),
    "cast down": (partial(prim.cast, dtype=float64), imaginary(3)),
    "reshape": (partial(prim.reshape, shape=(4, 3)), real(2, 6)),
    "transpose": (partial(prim.transpose, perm=(1, 2, 0)), real(2, 3, 4)),
    "broadcast": (lambda x: prim.broadcast(x, shape=(x.dims[0], 3)), real(2, 1)),
    "slice": sliced((1, 2), (3, 5), (1, 1)),
    "stepped slice": sliced((1, 0), (2, 3), (2, 3)),
    "reversed slice": sliced((4, 5), (5, 3), (-1, -2)),
    "empty slice": sliced((5, 0), (0, 0), (2, -1)),
    "pad": (partial(prim.pad, low=(1, 0), high=(2, 1)), real(2, 3)),
    "concat": (partial(prim.concat, axis=1), real(2, 3), real(2, 4)),
    "take": (lambda x: prim.take(x, indices(), axis=1), real(2, 5, 3)),
    "scatter_add": (lambda x: prim.scatter_add(x, indices(), axis=1, size=5), real(2, 4, 3)),
    **{
        f"reduce {x}": (partial(prim.reduce, combine=x, axes=(0, 2)), real(2, 3, 4))
        for x in ("add", "multiply", "maximum", "minimum")
    },
    "product with zeros": (partial(prim.reduce, combine="multiply", axes=(1,)), np.array([[0.0, 2, 3], [0, 0, 3]])),
    "matmul": (prim.matmul, real(2, 1, 3, 4), real(1, 5, 4, 6)),
    "matmul by one matrix": (prim.matmul, real(2, 3, 4), real(1, 4, 5)),
    "complex matmul": (prim.matmul, imaginary(3, 4), imaginary(4, 5)),
    "conv": conv(3, 3, 4),
    "pointwise conv": conv(9, 9, 20, (1, 1), low=(0, 0), high=(0, 0)),
    "dilated conv": conv(4, 2, 6, (2, 3), dilation=2, low=(0, 3), high=(2, 1)),
    "overpadded conv": conv(3, 3, 4, (1, 2), low=(2, 3)),
    "strided conv": conv(4, 2, 6, stride=2, high=(0, 0)),
    "sparse conv": conv(3, 3, 4, (2, 1), stride=3, low=(0, 1)),
    "strided dilated conv": conv(3, 3, 4, stride=2, dilation=2),
    "depthwise conv": conv(5, 1, 5),
    "strided depthwise conv": conv(5, 1, 5, stride=2),
    "multiplying depthwise conv": conv(3, 1, 6, stride=2),
    "windows": (partial(prim.windows, window=(2, 3), fill=1.5, **geometry(2)), real(2, 6, 7, 3)),
    "add_windows": (
        partial(prim.add_windows, size=(4, 9), strides=(2, 1), dilations=(1, 2), low=(1, 0)),
        real(2, 3, 4, 3, 2, 5),
    ),
    "average pool": pool("add", 3, (3, 3), stride=2),
    "max pool": pool("maximum", 2, (3, 3), stride=2, low=(0, 0), high=(0, 0)),
    "overlapping min pool": pool("minimum", 3, (3, 4), stride=2),
}


def like(x, seed):
    values = np.random.default_rng(seed).standard_normal((2, *x.shape))
    return np.asarray(values[0] + 1j * values[1] if x.dtype.kind == "c" else values[0])


def assert_gradients_are_slopes(function, arrays):
    seed = like(reference(function, *arrays)[0], 0)
    for position, grad in enumerate(reference(backward(function), seed, *arrays)):
        direction = like(grad, position + 1)
        moved = ([*arrays[:position], arrays[position] + step * direction, *arrays[position + 1 :]] for step in STEPS)
        ahead, behind = (reference(function, *map(np.asarray, inputs))[0] for inputs in moved)
        slope = np.vdot(seed, ahead - behind).real / (STEPS[0] - STEPS[1])
        assert np.vdot(grad, direction).real == pytest.approx(slope, rel=1e-6, abs=1e-6)
    return seed


@pytest.mark.parametrize("name", CASES)
def test_first_and_second_gradients(name):
    function, *arrays = CASES[name]
    seed = assert_gradients_are_slopes(function, arrays)
    for position in range(len(arrays)):
        assert_gradients_are_slopes(lambda *inputs, at=position: backward(function)(*inputs)[at], [seed, *arrays])


@pytest.mark.parametrize("name", [name for name in CASES if "complex" not in name])
def test_gradients_compile(name):
    function, *arrays = CASES[name]
    seed = like(reference(function, *arrays)[0], 0)
    check(backward(function), seed, *arrays)
    if "conv" in name:
        filters = partial(prim.broadcast, shape=arrays[1].shape)
        check(backward(lambda x, y: function(x, filters(y))), seed, *arrays, unknown=[0, 1, 2])
    else:
        check(backward(function), seed, *arrays, unknown=[0, 1, 2])


def test_ties():
    ones = np.ones((1, 2, 2, 1))
    assert [x.item() for x in reference(backward(prim.maximum), *[np.ones(1)] * 3)] == [0.5, 0.5]
    greatest = partial(prim.reduce, combine="maximum", axes=(1, 2))
    assert check(backward(greatest), ones[:, :1, :1], ones)[0].ravel().tolist() == [1, 1, 1, 1]
    pooled, _ = pool("maximum", 2, (1, 1), low=(0, 0), high=(0, 0))
    assert check(backward(pooled), ones[:, :1, :1], ones)[0].ravel().tolist() == [1, 0, 0, 0]


def test_powers_of_zero():
    x, y = reference(backward(prim.pow), np.ones(3), np.zeros(3), np.array([0.0, 1, 2]))
    assert (x.tolist(), y.tolist()) == ([0, 1, 0], [0, 0, 0])


def test_a_stopped_gradient_is_zero():
    (grad,) = check(backward(lambda x: prim.multiply(x, prim.stop_gradient(x))), np.ones(3), real(3))
    np.testing.assert_array_equal(grad, real(3))


def test_a_primitive_without_a_rule_says_so():
    with pytest.raises(newir.UnsupportedError, match="check_indices has no gradient"):
        build(backward(partial(prim.check_indices, size=3)), [real(3), real(3)])

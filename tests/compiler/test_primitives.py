"""Compiled primitives against their references, at awkward values."""

from functools import partial

import ml_dtypes
import numpy as np
import pytest

from newir_cinn import prim
from newir_core.ir.types import float32, int32
from primitives import check, reference
from support import TARGETS, random

each_target = pytest.mark.parametrize("target", TARGETS)
AWKWARD = np.array([0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -3, 1e-9, 0.3, 7, 40, np.inf, -np.inf, np.nan, -2.5])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", "sin cos tan asin acos atan log1p expm1 exp log tanh erf round_even".split())
def test_functions_of_one_number(name, dtype):
    x = AWKWARD.astype(dtype)
    (got,) = check(getattr(prim, name), x, unknown=[0])
    np.testing.assert_allclose(got, reference(getattr(prim, name), x)[0], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["atan2", "pow", "fmod", "copy_sign"])
def test_functions_of_two_numbers(name, dtype):
    x, y = AWKWARD.astype(dtype)[:, None], AWKWARD.astype(dtype)[None]
    (got,) = check(getattr(prim, name), x, y)
    np.testing.assert_allclose(got, reference(getattr(prim, name), x, y)[0], rtol=1e-6)


@each_target
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64"])
def test_integers_wrap_and_shift_by_any_count(target, dtype):
    limits = np.iinfo(dtype)
    x = np.array([0, 1, -1, 3, 7, 8, -8, 31, 32, 63, 64, 100, limits.min, limits.max]).astype(dtype)
    names = "add multiply fmod bitwise_and bitwise_or bitwise_xor shift_left shift_right".split()
    check(lambda x, y: [getattr(prim, name)(x, y) for name in names], x[:, None], x[None], target=target)


def test_integer_powers():
    (got,) = check(prim.pow, np.array([2, 2, -1, -1, 1, 0]), np.array([10, -1, -3, -2, -5, 0]))
    assert got.tolist() == [1024, 0, -1, 1, 1, 1]


def test_bits_of_bools_and_floats():
    x, y = np.array([[False], [True]]), np.array([[False, True]])
    check(lambda x, y: [prim.bitwise_and(x, y), prim.bitwise_or(x, y), prim.bitwise_xor(x, y)], x, y)
    (got,) = check(lambda x: prim.bitcast(prim.add(prim.bitcast(x, dtype=int32), 1), dtype=float32), np.float32([1]))
    assert got == np.nextafter(np.float32(1), np.float32(2))


def test_halves_are_summed_in_float32():
    (total,) = check(partial(prim.reduce, combine="add", axes=(0,)), np.ones(1024, ml_dtypes.bfloat16))
    assert total.astype(float).tolist() == [1024]


@each_target
@pytest.mark.parametrize(("shape", "axis"), [((50,), 0), ((50, 70), 0), ((3, 50, 5), 1), ((4, 50), 1), ((0, 3), 0)])
def test_scatter_add(target, shape, axis):
    def function(x, indices):
        return prim.scatter_add(prim.add(x, 1), indices, axis=axis, size=7)

    check(function, random(*shape), random(shape[axis], dtype="int64"), unknown=[0, 1], target=target)

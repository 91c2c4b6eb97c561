"""What the samples of ops do not show: sizes, caching, operators and errors."""

from itertools import product
from operator import eq, ge, gt, le, lt, ne

import numpy as np
import pytest

import newir
from newir import _ir_ops
from support import assert_close, check, compile_events, random

X, Y, ROW = random(3, 5), random(3, 5, seed=1), random(5)
INTEGERS = np.int32([7, -7, 6, -1])


@pytest.mark.parametrize(
    ("scale", "size", "scaled"), [(float(np.float32(2.1)), 30, 62), (float(np.float32(0.7)), 90, 63), (0.7, 90, 62)]
)
def test_a_scale_rounds_in_its_own_precision_at_any_size(scale, size, scaled):
    for unknown in ([], [2, 3]):
        (result,) = check(
            lambda x: _ir_ops.nearest_interp(x, [], [scale, 2.0]) + 1, random(1, 2, size, 3), unknown=unknown
        )
        assert result.shape == (1, 2, scaled, 6)


@pytest.mark.parametrize(("start", "end"), list(product([-9, -2, 0, 2, 9], [-9, -1, 0, 3, 9, 2**31 - 1])))
def test_slices_clamp_as_pythons_do(start, end):
    for size in (0, 2, 5):
        assert (
            newir._C_ops.slice(newir.to_tensor(ROW[:size]), [0], [start], [end]).tolist()
            == ROW[:size][start:end].tolist()
        )


def test_sizes_stay_short_along_a_chain():
    def function(x):
        for _ in range(24):
            x = _ir_ops.slice(_ir_ops.pool2d(x, [2, 1], [1, 1]), [3], [1], [-1])
        assert len(str(x.program)) < 100_000
        return x

    assert check(function, random(1, 1, 30, 50), unknown=[2, 3])[0].shape == (1, 1, 6, 2)


def test_an_eager_op_is_compiled_once_for_all_sizes_and_numbers():
    newir.ones([2, 3]) * 2.0
    x = newir.to_tensor(random(7, 11))
    with newir.profile() as profile:
        assert_close(x * 0.25, random(7, 11) * np.float32(0.25))
    assert compile_events(profile) == []


def test_operators_and_methods_are_the_same_in_both_modes():
    def function(x, y):
        return (abs(-x) / 2 + 1 - 3 * y).transpose([1, 0]) @ (1 / (2 - y)).astype("float32").mean(1, keepdim=True)

    expected = (abs(-X) / 2 + 1 - 3 * Y).T @ (1 / (2 - Y)).mean(1, keepdims=True)
    assert_close(function(newir.to_tensor(X), newir.to_tensor(Y)), expected)
    assert_close(check(function, X, Y)[0], expected)


@pytest.mark.parametrize("compare", [eq, ne, lt, le, gt, ge])
def test_comparison_operators_compare_elements(compare):
    assert bool(compare(newir.to_tensor(6.0), 6)) == compare(6, 6)
    assert_close(compare(INTEGERS[::-1], newir.to_tensor(INTEGERS)), compare(INTEGERS[::-1], INTEGERS))
    assert_close(check(lambda x: compare(x, 6), INTEGERS)[0], compare(INTEGERS, 6))


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1.0, "float32"),
        ([1], "int64"),
        ([True], "bool"),
        (np.float64(1), "float64"),
        ([newir.to_tensor(np.ones(1))], "float64"),
    ],
)
def test_to_tensor_picks_paddles_dtype(data, dtype):
    assert newir.to_tensor(data).dtype == dtype


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x + x.astype("int32"), TypeError, "no common dtype"),
        (lambda x: x + X.tolist(), TypeError, "see newir.to_tensor"),
        (lambda x: x.reshape([4, -1]), ValueError, r"tensor<3x5xf32> cannot be reshaped to \[4, -1\]"),
        (lambda x: x.reshape([1] * 70 + [15]), ValueError, "at most 64 dimensions"),
        (lambda x: x.reshape((cycle := [], cycle.append(cycle))[0]), TypeError, "nest at most 64 deep"),
        (lambda x: newir._C_ops.assign_value([1], "int8", [300]), TypeError, "not all int8"),
        (lambda x: newir._C_ops.slice(x, [0], [1.0], [2]), ValueError, "whole start"),
        (lambda x: x.mean(2), ValueError, "axis 2 is out of range"),
        (lambda x: x.astype("float8"), TypeError, "the dtype must be one of"),
        (lambda x: x.astype("int8") + 300, IndexError, "300 does not fit in int8"),
        (
            lambda x: newir._C_ops.embedding(newir.to_tensor([3]), x),
            IndexError,
            "index 3 is out of range for a size of 3",
        ),
        (lambda x: newir._C_ops.mean(x, axes=[0]), TypeError, "'axes' is unknown"),
        (lambda x: newir.to_tensor(X, place="xpu"), NotImplementedError, "a device is"),
    ],
)
def test_mistakes_get_a_clear_error(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call(newir.to_tensor(X))
    assert isinstance(caught.value, newir.Error)

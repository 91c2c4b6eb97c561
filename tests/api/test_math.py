"""Promotion, operators, keywords and in-place forms. The values of each op are checked with its samples."""

import operator

import numpy as np
import pytest

import newir as paddle
from newir.static import InputSpec
from support import assert_close, random

T = paddle.to_tensor
NAN, INF = float("nan"), float("inf")


def gradients(function, *data):
    inputs = [T(x, stop_gradient=False) for x in data]
    return [grad.tolist() for grad in paddle.grad(function(*inputs).sum(), inputs)]


def declared(text):
    """A static value: "int32" is a vector, and "int32 0d" has no dimensions."""
    dtype, _, is_scalar = text.partition(" ")
    return paddle.static.data(f"x{len(paddle.static.default_main_program().ops)}", [] if is_scalar else [2], dtype)


@pytest.mark.parametrize(
    ("left", "right", "want"),
    [
        ("float16", "bfloat16", "float32"),
        ("float32", "float64", "float64"),
        ("int64", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
        ("float32", "float64 0d", "float32"),
        ("int8", "int64 0d", "int8"),
        ("int32", "float64 0d", "float64"),
        ("bool", "uint8 0d", "uint8"),
        ("complex64", "complex128 0d", "complex64"),
        ("complex64", "float64 0d", "complex128"),
        ("uint8 0d", "int8 0d", "int16"),
        ("float32 0d", "float64 0d", "float64"),
        ("bool", 2, "int64"),
        ("uint8", 2, "uint8"),
        ("int64", 2.0, "float32"),
        ("float16", 2.5, "float16"),
        ("float64", 1j, "complex128"),
    ],
)
def test_dtypes_are_promoted_as_in_paddle(left, right, want):
    with paddle.static.program_guard(paddle.static.Program()):
        x, y = declared(left), declared(right) if isinstance(right, str) else right
        assert (x + y).dtype == (y * x).dtype == want


@pytest.mark.parametrize("other", ["int64", "float32", "bool"])
def test_other_mixes_are_refused(other):
    with pytest.raises(paddle.DTypeError, match="no common dtype"):
        paddle.ones([2], "int32") + paddle.ones([2], other)


@pytest.mark.parametrize("name", "add sub mul floordiv mod pow and_ or_ xor lshift rshift lt ge ne".split())
def test_operators_agree_with_pythons_on_both_sides(name):
    function, numbers = getattr(operator, name), [1, 2, 5]
    assert function(T(numbers), 3).tolist() == [function(x, 3) for x in numbers]
    assert function(-7, T(numbers)).tolist() == [function(-7, x) for x in numbers]


def test_powers():
    assert_close(T([4, 9]) ** 0.5, np.float32([2, 3]))
    assert_close(T([4, 9]) ** 2.0, np.float32([16, 81]))
    assert (T([2, 1, -1]) ** -3).tolist() == [0, 1, -1]
    assert gradients(lambda x: x**0 + x**1 + x**2, [0.0, -3.0]) == [[1, -5]]


def test_exact_results():
    assert paddle.log2(T(2.0 ** np.arange(-60, 60))).tolist() == list(range(-60, 60))
    assert (T([1.0, -1.0, 5.0]) // T([0.1, INF, 0.0])).tolist() == [9, -1, INF]
    assert paddle.round(T([0.5, 1.5, 2.5])).tolist() == [0, 2, 2]
    assert paddle.ldexp(T([2.0**-100]), T([200])).tolist() == [2.0**100]
    assert paddle.logsumexp(T([[-INF, -INF], [INF, 0]]), 1).tolist() == [-INF, INF]


def test_keywords():
    x, y = T([7, -7]), T([2, 2])
    assert paddle.add(input=x, other=y, alpha=3).tolist() == [13, -1]
    assert [x.div(y, rounding_mode=mode).tolist() for mode in (None, "trunc", "floor")] == [
        [3.5, -3.5],
        [3, -3],
        [3, -4],
    ]
    assert paddle.scale(T([1.0, -3.0]), T(2.0), 1, bias_after_scale=False, act="relu").tolist() == [4, 0]
    assert_close(x.clip(max=0.5), np.float32([0.5, -7]))
    assert x.sum(0, True).shape == [1]


def test_halves_are_rounded_once():
    assert paddle.ones([4096], "bfloat16").sum().item() == 4096
    assert paddle.ones([4096], "float16").cumsum()[-1].item() == 4096
    assert paddle.hypot(T([300], "float16"), T([400], "float16")).tolist() == [500]
    assert paddle.scale(T([2.0**-10], "float16"), 2.0**20).tolist() == [1024]


def test_gradients_at_ties_and_edges():
    assert gradients(paddle.max, [1.0, 1.0, 0.0]) == [[0.5, 0.5, 0]]
    assert gradients(lambda x: x.clip(0, 1), [0.0, 0.5, 1.0, 2.0]) == [[1, 1, 1, 0]]
    assert gradients(paddle.fmax, [1.0, NAN, 1.0], [1.0, 1.0, NAN]) == [[1, 0, 1], [0, 1, 0]]
    assert gradients(paddle.cumprod, [2.0, 0.0, 3.0, 0.0]) == [[1, 8, 0, 0]]
    assert gradients(paddle.logcumsumexp, [-INF, 0.0]) == [[0, 1]]
    assert np.isnan(gradients(paddle.logcumsumexp, [1.0, NAN])).all()
    assert gradients(paddle.asinh, 0.0) == [1]


def test_in_place_forms():
    x = T([[1.0, 4.0], [9.0, 16.0]])
    row = x[1]
    assert row.sqrt_().add_(1, alpha=2).clip_(max=5.5) is row
    assert x.tolist() == [[1, 4], [5, 5.5]]
    assert x.less_than_(5).tolist() == [[True, True], [False, False]]
    assert T([1, 2], "int32").cumsum_().dtype == "int32"
    assert T([200, 200], "uint8").cumsum().tolist() == [200, 400]
    assert T([True, True]).cumsum().tolist() == [1, 2]
    assert paddle.increment(T([1]), 2).tolist() == [3]
    assert gradients(lambda x: (x * 2).square_().multiply_(x), [3.0]) == [[108]]


def test_statistics():
    data = random(3, 4, dtype="float64")
    x = T(data)
    assert_close(x.var(1, correction=2), data.var(1, ddof=2))
    assert_close(x.std(unbiased=False), data.std())
    assert_close(x.median(1), np.median(data, 1))
    assert_close(x.median(dim=1)[0], np.sort(data)[:, 1])
    for method in ("linear", "lower", "higher", "nearest", "midpoint"):
        assert_close(
            x.quantile([0.2, 0.7], 1, True, method), np.quantile(data, [0.2, 0.7], 1, keepdims=True, method=method)
        )
    holed = T([[1, NAN, 3], [NAN, NAN, NAN]])
    assert holed.quantile(0.5, 1).isnan().all() and holed.median(1).isnan().all()
    assert holed.nanmedian(1, mode="min")[1].tolist() == [0, -1]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_sorts_are_stable_and_nan_is_largest(dtype):
    x = T([0.0, -NAN, -INF, -0.0, NAN, -2, INF, -2], dtype)
    assert x.argsort().tolist() == [2, 5, 7, 0, 3, 6, 1, 4]
    assert x.argsort(descending=True).tolist() == [1, 4, 6, 0, 3, 5, 7, 2]
    assert x.topk(3, largest=False).indices.tolist() == [2, 5, 7]


def test_scalars_and_empty_tensors():
    one, none = T(2.0), paddle.zeros([0, 3])
    assert [y.shape for y in (one.sum(0), one.sort(), one.cumprod(0), one.cumsum(), *one.topk(1))] == [
        [],
        [],
        [],
        [1],
        [],
        [],
    ]
    assert (none.sum().item(), none.prod().item(), none.all().item(), none.any().item()) == (0, 1, True, False)
    assert none.mean().isnan() and none.median().isnan() and none.is_empty()
    assert [y.shape for y in (none.cumsum(1), none.topk(2)[0], none.diff(axis=0))] == [[0, 3], [0, 2], [0, 3]]


def test_sizes_may_be_unknown():
    def summary(x):
        half = paddle.shape(x)[1] // 2
        return [x.topk(half)[0].cumsum(1), x.var(0), x.median(1), x.numel(), x.equal_all(x[1:]), x.mode(0)[0]]

    compiled = paddle.jit.to_static(summary, input_spec=[InputSpec([None, None])])
    for x in (T(random(3, 4)), T(random(5, 7))):
        for got, want in zip(compiled(x), summary(x), strict=True):
            assert_close(got, want)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.clip(2, 1), "cannot exceed"),
        (lambda x: x.divide(x, rounding_mode="up"), "rounds by"),
        (lambda x: x.topk(4), "k must be from 1 to 3"),
        (lambda x: x.quantile(1.5), r"q must be in \[0, 1\], but it got 1.5"),
        (lambda x: x.gammainc(-x), "cannot be negative"),
        (lambda x: x.gcd(x), "needs integers"),
        (lambda x: x & x, "integer or bool"),
        (lambda x: x.cumsum(1), "out of range"),
        (lambda x: x.argmax(dtype="float32"), "int32 or int64"),
        (lambda x: x.var(unbiased=True, correction=2), "not both"),
        (lambda x: paddle.where(x, x, x), "must be bool"),
        (lambda x: x[:1].add_(x), "cannot write"),
        (lambda x: x[:0].max(), "empty axis"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(paddle.Error, match=message):
        call(T([1.0, 2.0, 3.0]))


@pytest.mark.parametrize("name", ["max", "min", "sort"])
def test_dim_is_refused_where_pytorch_means_something_else(name):
    with pytest.raises(TypeError, match="dim"):
        getattr(T([1.0]), name)(dim=0)

import numpy as np
import pytest

import newir as paddle
from support import assert_close, check, random

X = random(3, 4)


def f32(values):
    return np.asarray(values, "float32")


CASES = {
    "full has the default dtype": (lambda: paddle.full([2], 3), f32([3, 3])),
    "full of a bool": (lambda: paddle.full([], True), np.True_),
    "full keeps a large integer": (lambda: paddle.full([1], 2**53 + 1, "int64"), [2**53 + 1]),
    "full from tensors": (lambda: paddle.full([paddle.to_tensor(2)], paddle.to_tensor([1.5])), f32([1.5, 1.5])),
    "zeros with sizes spelled out": (lambda: paddle.zeros(2, 0), np.zeros((2, 0), "float32")),
    "ones with a dtype second": (lambda: paddle.ones([2], paddle.double), np.ones(2)),
    "full_like converts": (lambda: paddle.full_like(paddle.arange(2), 2.5), [2, 2]),
    "eye": (lambda: paddle.eye(2, 3, "int32"), np.eye(2, 3, dtype="int32")),
    "arange down": (lambda: paddle.arange(5, 0, -2), [5, 3, 1]),
    "arange of nothing": (lambda: paddle.arange(5, 1), np.arange(0)),
    "arange counts in float32": (lambda: paddle.arange(1, 1.3, 0.1), f32([1, 1.1, 1.2])),
    "arange converts its bounds": (lambda: paddle.arange(0.5, 3, 1.5, "int64"), [0, 1, 2]),
    "range includes its end": (lambda: paddle.range(1, 3), f32([1, 2, 3])),
    "linspace": (lambda: paddle.linspace(0, 1, 5), f32(np.linspace(0, 1, 5))),
    "linspace converts its bounds": (lambda: paddle.linspace(0.7, 10.7, 4, "int64"), [0, 3, 6, 10]),
    "logspace": (lambda: paddle.logspace(0, 2, 3, 2), f32([1, 2, 4])),
    "meshgrid": (lambda: paddle.meshgrid(paddle.arange(2), paddle.arange(3), indexing="xy")[0], [[0, 1]] * 3),
    "assign keeps NumPy's dtype": (lambda: paddle.assign([1.5]), np.array([1.5])),
    "triu_indices": (lambda: paddle.triu_indices(3, 4, 1), np.triu_indices(3, 1, 4)),
    "diag pads": (lambda: paddle.diag(paddle.ones([1]), 1, 7), f32([[7, 1], [7, 7]])),
    "a typed constructor": (lambda: paddle.IntTensor([1.5]), np.array([1], "int32")),
    "tensor is a function too": (lambda: paddle.tensor([1.0], dtype="float64"), np.ones(1)),
}


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    make, want = CASES[name]
    assert_close(make(), want)


def test_a_program_makes_tensors_from_unknown_sizes():
    def made(x):
        rows = paddle.shape(x)[0]
        return paddle.arange(rows), paddle.full([rows * 2, 1], 2.5), paddle.eye(rows), x.reshape([rows, 2, -1])

    wanted = np.arange(3), np.full((6, 1), 2.5, "float32"), f32(np.eye(3)), X.reshape(3, 2, 2)
    for got, want in zip(check(made, X, unknown=[0]), wanted, strict=True):
        assert_close(got, want)


def test_a_range_in_a_program_may_end_at_data():
    assert_close(check(lambda lengths: paddle.arange(lengths.max()), np.array([2, 4]))[0], np.arange(4))
    with pytest.raises(paddle.ArgumentError, match="cannot be 0"):
        check(lambda step: paddle.arange(0, 4, step), np.array(0))


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: paddle.arange(0, 5, 0), paddle.ArgumentError),
        (lambda: paddle.arange(float("inf")), paddle.ArgumentError),
        (lambda: paddle.zeros([-1]), paddle.ShapeError),
        (lambda: paddle.zeros([1], device="xpu"), paddle.UnsupportedError),
        (lambda: paddle.finfo("int32"), paddle.DTypeError),
    ],
)
def test_bad_arguments(make, error):
    with pytest.raises(error):
        make()


def test_limits():
    assert (paddle.iinfo("uint8").max, paddle.finfo("bfloat16").eps, paddle.finfo("complex64").bits) == (255, 2**-7, 32)


def test_dlpack_shares_memory():
    x = paddle.to_tensor(X)
    for number, source in enumerate([x, paddle.to_dlpack(x)]):
        paddle.from_dlpack(source)[0, 0] = number
        assert x[0, 0].item() == number


def test_batch():
    assert list(paddle.batch(lambda: range(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(paddle.batch(lambda: range(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]

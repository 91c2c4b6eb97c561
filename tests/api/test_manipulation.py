"""Each case is a function of a tensor, beside the same function of an array."""

import numpy as np
import pytest

import newir as paddle
from support import assert_close, random

X = random(3, 4)
ROWS, GRID, MASK = np.array([2, 0, 2]), np.array([[2, 0], [1, 1]]), X > 0


def t(data):
    return paddle.to_tensor(data)


def written(x, index, value, combine=None):
    x = x.copy()
    combine.at(x, index, value) if combine else x.__setitem__(index, value)
    return x


VIEWS = {
    "reshape": (lambda x: x.reshape([0, -1, 2]), lambda x: x.reshape(3, 2, 2)),
    "unflatten": (lambda x: x.unflatten(1, [-1, 2]), lambda x: x.reshape(3, 2, 2)),
    "squeeze": (lambda x: x.unsqueeze([0, -1]).squeeze([0, 2]), lambda x: x[..., None]),
    "transpose of two axes": (lambda x: x.transpose(0, -1), np.transpose),
    "moveaxis": (lambda x: x.unsqueeze(0).moveaxis(0, -1), lambda x: x[..., None]),
    "slice": (lambda x: x.slice([1], [-3], [99]), lambda x: x[:, -3:]),
    "strided_slice": (lambda x: x.strided_slice([1], [-1], [-9], [-2]), lambda x: x[:, ::-2]),
    "narrow": (lambda x: x.narrow(1, -3, 2), lambda x: x[:, 1:3]),
    "unbind": (lambda x: x.unbind(1)[2], lambda x: x[:, 2]),
    "tensor_split at indices": (lambda x: x.tensor_split([1, 9], 1)[1], lambda x: x[:, 1:]),
    "diagonal": (lambda x: x.diagonal(-1, 1, 0), lambda x: x.ravel()[1::5]),
}
COPIES = {
    "expand": (lambda x: x.expand([2, -1, -1]), lambda x: np.stack([x, x])),
    "tile": (lambda x: x.tile([2]), lambda x: np.tile(x, 2)),
    "rot90": (lambda x: x.rot90(-1), lambda x: np.rot90(x, -1)),
    "crop": (lambda x: paddle.crop(x, [2, -1], [1, 1]), lambda x: x[1:, 1:]),
    "split": (lambda x: x.split([1, -1], 1)[1], lambda x: x[:, 1:]),
    "tensor_split": (lambda x: x.tensor_split(3, 1)[1], lambda x: np.array_split(x, 3, 1)[1]),
    "column_stack": (lambda x: paddle.column_stack([x[:, 0], x]), lambda x: np.column_stack([x[:, 0], x])),
    "as_strided": (lambda x: x.as_strided([2, 2], [1, 4], 4), lambda x: x[:2, 1:3].T),
    "gather": (lambda x: x.gather(t(ROWS), 1), lambda x: x[:, ROWS]),
    "gather along an axis": (lambda x: x.gather(1, t(GRID)), lambda x: np.take_along_axis(x[:2], GRID, 1)),
    "gather_nd": (lambda x: x.gather_nd(t(GRID)), lambda x: x[tuple(GRID.T)]),
    "take": (lambda x: x.take(t([-1, 13]), "wrap"), lambda x: x.take([-1, 13], mode="wrap")),
    "masked_select": (lambda x: x.masked_select(x > 0), lambda x: x[x > 0]),
    "where": (lambda x: paddle.where(x > 0, x, 0.0), lambda x: np.maximum(x, 0)),
    "masked_scatter": (lambda x: x.masked_scatter(t(MASK), x), lambda x: written(x, MASK, x.flat[: MASK.sum()])),
    "scatter": (lambda x: x.scatter(t(ROWS), x), lambda x: written(x, ROWS, x)),
    "index_add": (lambda x: x.index_add(t(ROWS), 0, x), lambda x: written(x, ROWS, x, np.add)),
    "index_fill": (lambda x: x.index_fill(t(ROWS), 1, 5), lambda x: written(x, np.s_[:, ROWS], 5)),
    "index_put at a mask": (lambda x: x.index_put([t(MASK)], t(1.0)), lambda x: written(x, MASK, 1)),
    "slice_scatter": (
        lambda x: x.slice_scatter(x[:, :2], [1], [1], [4], [2]),
        lambda x: written(x, np.s_[:, 1::2], x[:, :2]),
    ),
    "fill_diagonal_": (lambda x: x.clone().fill_diagonal_(2, 1), lambda x: written(x, ([0, 1, 2], [1, 2, 3]), 2)),
    "unique": (lambda x: (x > 0).astype("int64").unique(), lambda x: np.arange(2)),
    "histogram": (lambda x: x.histogram(3), lambda x: np.histogram(x, 3)[0]),
    "histogramdd": (lambda x: x[:, :2].histogramdd(2)[0], lambda x: np.histogramdd(x[:, :2], 2)[0].astype("float32")),
}
CASES = VIEWS | COPIES


@pytest.mark.parametrize("name", CASES)
def test_values_and_sharing(name):
    function, reference = CASES[name]
    x, want = t(X), X.copy()
    result = function(x)
    assert_close(result, reference(X))
    result.zero_()
    if name in VIEWS:
        reference(want)[...] = 0
    assert_close(x, want)


def test_one_program_with_an_unknown_size_gives_the_same():
    @paddle.jit.to_static(input_spec=[paddle.static.InputSpec([None, 4])])
    def everything(x):
        return [function(x) for function, _ in CASES.values()]

    for got, (_, reference) in zip(everything(t(X)), CASES.values(), strict=True):
        assert_close(got, reference(X))


def test_long_lists_are_joined_and_split():
    whole = random(300, 2)
    x = paddle.to_tensor(whole, stop_gradient=False)
    stacked = paddle.stack(x.unstack()[::-1], 1)
    assert_close(stacked, whole[::-1].T)
    stacked.backward(t(whole.T))
    assert_close(x.grad, whole[::-1])
    with pytest.raises(paddle.ShapeError):
        x.split(13)


def test_in_place_forms_return_their_tensor():
    x = t(X)
    assert x.triu_().t_().reshape_([2, 6]).masked_fill_(t(True), x * 2) is x
    assert_close(x, 2 * np.triu(X).T.reshape(2, 6))


def test_empty_tensors():
    x = paddle.zeros([0, 3], requires_grad=True)
    assert x.reshape([0, -1]).shape == x.reshape([-1, 3]).shape == [0, 3]
    paddle.einsum("ji,jk", x.flip(0), x).sum().backward()
    assert x.grad.shape == [0, 3]


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: x.reshape([5, -1]), paddle.ShapeError),
        (lambda x: x.narrow(0, 2, 2), paddle.ShapeError),
        (lambda x: x.split_with_sizes([5, -2]), paddle.ShapeError),
        (lambda x: x.gather(t([4, 0, 0]), 1), paddle.OutOfRangeError),
        (lambda x: x.as_strided([2, 2], [9, 4]), paddle.OutOfRangeError),
        (lambda x: x.gather(x[0]), paddle.DTypeError),
        (lambda x: (x / 0).histogram(3), paddle.ArgumentError),
        (lambda x: paddle.concat([]), paddle.ArgumentError),
    ],
)
def test_bad_arguments(function, error):
    with pytest.raises(error):
        function(t(X))

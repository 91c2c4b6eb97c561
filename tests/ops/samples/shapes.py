import numpy as np

from op_samples import same, sample
from support import random

X, CUBE, ROW = random(4, 3), random(2, 3, 4), random(3)
INDEX, GRID, ROWS = np.array([2, -1, 0, 2]), np.array([[2, 0, 1], [2, 3, -3]]), random(4, 3, seed=1)
ORDERED = np.array([2, 3, 0, 2])


def written(x, index, value, combine=None):
    x = x.copy()
    combine.at(x, index, value) if combine else x.__setitem__(index, value)
    return x


def along(reduce, combine, include_self=True, start=None):
    place, values = (GRID, np.arange(3)), ROWS[:2]
    want = written(X if include_self else written(X, place, start), place, values, combine)
    return sample(X, GRID, values, 0, reduce, include_self, want=want)


def number(value):
    return np.array(value, "float64")


SAMPLES = {
    "full_with_tensor": [sample(number(2.5), [2, 3], "float64", want=np.full((2, 3), 2.5))],
    "eye": [sample(2, 3, "int32", want=np.eye(2, 3, dtype="int32"))],
    "progression": [sample(number(1), number(-0.5), 4, "float64", want=np.arange(1, -1, -0.5))],
    "arange": [sample(number(1), number(3.2), number(0.5), "float64", want=np.arange(1, 3.2, 0.5), constant=[0, 1, 2])],
    "linspace": [sample(number(1), number(2), 4, "float64", want=np.linspace(1, 2, 4))],
    "shape64": [sample(CUBE, want=np.array([2, 3, 4]), constant=[0])],
    "strided_slice": [sample(CUBE, [1, 2], [0, -1], [9, -9], [2, -3], want=CUBE[:, ::2, ::-3])],
    "set_value_with_tensor": [
        sample(CUBE, ROW[:2], [1, 2], [1, -1], [2, 0], [1, -2], [1], want=written(CUBE, np.s_[:, 1, :0:-2], ROW[:2]))
    ],
    "flip": [same(np.flip, CUBE, [0, -1])],
    "roll": [same(np.roll, CUBE, [1, -5], [1, 2]), sample(X, [4], want=np.roll(X, 4))],
    "tile": [same(np.tile, X, [2, 1, 3])],
    "repeat_interleave": [same(np.repeat, X, 2, 1)],
    "repeat_interleave_with_tensor_index": [same(np.repeat, X, np.array([2, 0, 1]), 1)],
    "tensor_unfold": [sample(X, 0, 2, 2, want=np.lib.stride_tricks.sliding_window_view(X, 2, 0)[::2])],
    "tril": [same(np.tril, CUBE, 1)],
    "triu": [same(np.triu, CUBE, -1)],
    "diagonal": [same(np.diagonal, CUBE, -1, 2, 1)],
    "diag_embed": [sample(ROW, -1, want=np.diag(ROW, -1)), sample(ROW, 1, 1, 0, want=np.diag(ROW, -1))],
    "view_dtype": [sample(X, "int16", want=X.view("int16"), constant=[0])],
    "index_get": [sample(CUBE, [np.array([[1], [-2]]), INDEX], want=CUBE[[[1], [-2]], INDEX])],
    "index_put": [
        sample(X, [INDEX], ROWS, want=written(X, INDEX, ROWS)),
        sample(X, [INDEX], ROW, True, want=written(X, INDEX, ROW, np.add)),
    ],
    "put_rows": [
        sample(X, ORDERED, ROWS * (ROWS > 0), "multiply", want=written(X, ORDERED, ROWS * (ROWS > 0), np.multiply))
    ],
    "nonzero": [same(np.argwhere, X > 0)],
    "gather": [same(np.take, X, INDEX, 1), sample(X, np.array(1), want=X[1])],
    "scatter": [sample(X, INDEX, ROWS, False, want=written(written(X, INDEX, 0), INDEX, ROWS, np.add))],
    "take_along_axis": [same(np.take_along_axis, X, GRID, 0)],
    "put_along_axis": [along("assign", None), along("amax", np.maximum, False, -np.inf)],
    "masked_fill": [sample(X, ROW > 0, np.float32(2), want=np.where(ROW > 0, 2, X))],
    "checked_indices": [sample(ORDERED, 4, want=ORDERED)],
    "distinct": [sample(INDEX, 0, True, want=np.unique(INDEX, True, True, True))],
    "bincount": [same(np.bincount, ORDERED, random(4, dtype="float64"), 5)],
    "histogram": [sample(X, None, number([-1, 1]), 3, want=np.histogram(X, 3, (-1, 1))[0], constant=[0, 2])],
}

"""Samples for the ops that loaded models use."""

from itertools import product
from operator import eq, ge, gt, le, lt, ne

import numpy as np
from scipy import ndimage, special

from op_samples import sample
from support import random

X, Y, ROW = random(3, 5), random(3, 5, seed=1), random(5)
IMAGE, POSITIVE = random(2, 4, 7, 6), np.abs(random(4)) + 0.1
INTEGERS = np.int32([7, -7, 6, -1])


def conv2d(x, w, strides, paddings, _, dilations, groups):
    x = np.pad(x, [(0, 0), (0, 0), paddings[:2], paddings[2:]])
    reach = [(k - 1) * d + 1 for k, d in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, (2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate([np.einsum("ncyxij,ocij->noyx", a, b) for a, b in pairs], 1)


def conv2d_transpose(x, w, strides, paddings, extra, _, __, groups, dilations):
    sizes = [(x.shape[2 + n] - 1) * strides[n] + (w.shape[2 + n] - 1) * dilations[n] + 1 + extra[n] for n in (0, 1)]
    result, outputs = np.zeros((len(x), groups * w.shape[1], *sizes), x.dtype), w.shape[1]
    for channel, y, across, i, j in product(*map(range, (*x.shape[1:], *w.shape[2:]))):
        first = channel // (len(w) // groups) * outputs
        place = y * strides[0] + i * dilations[0], across * strides[1] + j * dilations[1]
        result[:, first : first + outputs, *place] += x[:, channel, y, across, None] * w[channel, :, i, j]
    return result[:, :, paddings[0] : sizes[0] - paddings[0], paddings[1] : sizes[1] - paddings[1]]


def pooled(function, rows, columns):
    windows = [[function(IMAGE[:, :, a:b, c:d], (2, 3)) for c, d in columns] for a, b in rows]
    return np.transpose(windows, (2, 3, 0, 1))


def quantized(x, limit):
    return (np.round(np.clip(x, -limit, limit) / limit * 7) * limit / 7).astype("float32")


def same(function, *arguments):
    return arguments, function(*arguments)


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


BOXES = np.float32([[[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 6, 6]]])
SCORES = np.float32([[[0.9, 0.9, 0.9], [0.6, 0.8, 0.5], [0.7, 0.05, 0.2]]])
COMPARISONS = dict(
    zip(
        "equal not_equal less_than less_equal greater_than greater_equal".split(), [eq, ne, lt, le, gt, ge], strict=True
    )
)
CHANNEL = POSITIVE[:, None, None]

# The op's arguments, and what it must give.
CASES = {
    "abs": [same(np.abs, X)],
    "add": [same(np.add, X, ROW), same(np.add, X, Y.astype("float64")), ((INTEGERS, 0.5), np.float32(INTEGERS + 0.5))],
    "argmax": [
        same(np.argmax, IMAGE.round(), 1),
        ((np.float32([[1, np.nan], [np.nan, 9]]), 0, True, True, "int32"), np.int32([[1]])),
    ],
    "assign": [((X,), X)],
    "assign_value": [(([2], "int64", [2**60 + 1, 2]), np.int64([2**60 + 1, 2]))],
    "batch_norm_infer": [
        ((IMAGE, POSITIVE, POSITIVE, None, POSITIVE, 0.5), (IMAGE - CHANNEL) / np.sqrt(CHANNEL + 0.5) + CHANNEL)
    ],
    "bilinear_interp": [
        ((IMAGE, [13, 11], [], True), ndimage.zoom(IMAGE, [1, 1, 13 / 7, 11 / 6], order=1)),
        ((IMAGE, [], [2.0, 1.5]), ndimage.zoom(IMAGE, [1, 1, 2, 1.5], order=1, mode="nearest", grid_mode=True)),
    ],
    "cast": [same(np.ndarray.astype, X * 3, "int32"), same(np.ndarray.astype, INTEGERS, "bool")],
    "clip": [same(np.clip, X, -0.5, 0.25)],
    "concat": [same(np.concatenate, [X, Y[:, :2]], -1)],
    "conv2d": [same(conv2d, IMAGE, random(6, 2, 3, 2), [2, 1], [1, 0, 2, 1], "EXPLICIT", [1, 2], 2)],
    "conv2d_transpose": [
        same(conv2d_transpose, IMAGE, random(4, 3, 3, 2), [2, 3], [1, 0], [1, 2], [], "EXPLICIT", 2, [1, 2])
    ],
    "divide": [same(np.divide, X, Y), ((INTEGERS, 2), np.float32(INTEGERS / 2))],
    "embedding": [((np.int64([[2, 0], [1, 2]]), X, 1), np.float32([[X[2], X[0]], [0 * X[1], X[2]]]))],
    **{
        name: [
            same(function, np.float32([1, 2, 3, np.nan]), np.float32([[2], [np.nan]])),
            same(function, INTEGERS, 6.5),
        ]
        for name, function in COMPARISONS.items()
    },
    "erf": [same(special.erf, X), same(special.erf, X.astype("float64"))],
    "exp": [same(np.exp, X)],
    "expand": [((X[:, :1], [2, -1, 4]), np.broadcast_to(X[:, :1], (2, 3, 4)))],
    "fake_channel_wise_quantize_dequantize_abs_max": [((X, 4, 1), [quantized(X, np.abs(X).max(0)), np.abs(X).max(0)])],
    "fake_quantize_dequantize": [
        ((X, np.float32([1.2]), 4), quantized(X, 1.2)),
        ((np.float32([0.5, -2.5]), np.float32([7]), 4), np.float32([1, -3])),
    ],
    "flatten": [((IMAGE, 1, -2), IMAGE.reshape(2, 28, 6))],
    "full": [(([2, 0], 1.5), np.zeros((2, 0), "float32")), (([], 3, "int8"), np.int8(3))],
    "gelu": [((X,), X * special.ndtr(X)), ((X, True), X / 2 * (1 + np.tanh(0.7978846 * (X + 0.044715 * X**3))))],
    "hardsigmoid": [((X * 3,), np.clip(X * 0.6 + 0.5, 0, 1))],
    "hardswish": [((X * 3,), X * 3 * np.clip(X * 3 + 3, 0, 6) / 6)],
    "layer_norm": [((X, ROW, ROW), standardized(X, 1) * ROW + ROW), ((IMAGE,), standardized(IMAGE, (1, 2, 3)))],
    "leaky_relu": [((X, 0.1), np.maximum(X, X * 0.1))],
    "log": [same(np.log, POSITIVE)],
    "matmul": [same(np.matmul, ROW, ROW), same(np.matmul, IMAGE, random(6)), ((X, Y, True), X.T @ Y)],
    "max": [((IMAGE, [0, -1], True), IMAGE.max((0, 3), keepdims=True))],
    "maximum": [same(np.maximum, X, ROW)],
    "mean": [((IMAGE, [1, 2]), IMAGE.mean((1, 2))), ((X,), X.mean()), ((INTEGERS,), np.int32(1))],
    "min": [((INTEGERS,), np.int32(-7))],
    "minimum": [same(np.minimum, X, ROW)],
    "multiclass_nms3": [
        (
            (BOXES, SCORES, None, 0.1, -1, 3, 0.5),
            [
                np.float32([[1, 0.8, 0, 0, 4, 3], [1, 0.5, 5, 5, 6, 6], [2, 0.7, 0, 0, 4, 4]]),
                np.int32([[1], [2], [0]]),
                np.int32([3]),
            ],
        ),
        ((BOXES, SCORES, None, 0.95, -1, -1), [np.empty((0, 6), "float32"), np.empty((0, 1), "int32"), np.int32([0])]),
    ],
    "multiply": [same(np.multiply, X[:, :1], ROW), ((X, np.array(2.0)), X * 2)],
    "nearest_interp": [
        ((IMAGE, [], [1.1, 1.1]), IMAGE),
        ((IMAGE, [], [2.0, 3.0]), IMAGE.repeat(2, 2).repeat(3, 3)),
        ((IMAGE, [3, 4], [], True), IMAGE[:, :, [0, 3, 6]][..., [0, 2, 3, 5]]),
    ],
    "neg": [same(np.negative, X)],
    "pool2d": [
        ((IMAGE, [2, 3], [2, 3], [0, 0], True), pooled(np.max, [(0, 2), (2, 4), (4, 6), (6, 7)], [(0, 3), (3, 6)])),
        (
            (IMAGE, [5, 3], [4, 4], [1, 1], False, True, "NCHW", "avg"),
            pooled(np.mean, [(0, 4), (3, 7)], [(0, 2), (3, 6)]),
        ),
        (
            (IMAGE, [2, 3], [1, 1], [0, 0], False, True, "NCHW", "avg", False, True),
            pooled(np.mean, [(0, 4), (3, 7)], [(0, 2), (2, 4), (4, 6)]),
        ),
        ((IMAGE[:1, :1, :2, :1], [1, 1], [2, 1], [0, 0], True), np.float32([[[[IMAGE[0, 0, 0, 0]], [-3.4028235e38]]]])),
        ((IMAGE, [8, 6], [2, 2]), pooled(np.max, [(0, 7)], [(0, 6)])),
    ],
    "prelu": [((IMAGE, POSITIVE, "NCHW", "channel"), np.where(IMAGE > 0, IMAGE, IMAGE * CHANNEL))],
    "prior_box": [
        (
            (random(1, 1, 1, 2), random(1, 3, 10, 20), [4.0], [], [4.0], [1.0, 2.0, 3.0, 4.0], False, False),
            [
                np.float32([[[[3, 3, 7, 7], [1, 4, 9, 6]], [[13, 3, 17, 7], [11, 4, 19, 6]]]])
                / np.float32([20, 10] * 2),
                np.broadcast_to(np.float32([1, 2, 3, 4]), (1, 2, 2, 4)),
            ],
        )
    ],
    "relu": [((X,), np.maximum(X, 0))],
    "reshape": [((IMAGE, [0, -1, 3]), IMAGE.reshape(2, 56, 3)), ((X[:0], [5, 0]), X[:0].T)],
    "rsqrt": [((POSITIVE,), POSITIVE**-0.5)],
    "scale": [((X, 2.0, 1.0, False), (X + 1) * 2), ((INTEGERS, 2.0, 1.0), INTEGERS * 2 + 1)],
    "shape": [((IMAGE,), np.int32(IMAGE.shape))],
    "sigmoid": [same(special.expit, X * 60)],
    "slice": [((IMAGE, [1, 2, 3], [-1, -3, 2], [4, 2**31 - 1, -1], [], [1]), IMAGE[:, -1, -3:, 2:-1])],
    "softmax": [same(special.softmax, IMAGE * 50, 1)],
    "split": [((X, [1, -1, 2], 1), np.split(X, [1, 3], 1))],
    "split_with_num": [same(np.split, IMAGE, 3, -1)],
    "sqrt": [same(np.sqrt, POSITIVE)],
    "squeeze": [((X[:1, None],), X[0]), ((X[:, None], [0, 1]), X)],
    "stack": [same(np.stack, [X, Y], -1)],
    "subtract": [same(np.subtract, 1, X)],
    "sum": [((INTEGERS,), np.int64(5)), ((IMAGE, [2], "float64"), IMAGE.sum(2, "float64")), ((X[:0], [0]), 0 * ROW)],
    "swish": [((X,), X * special.expit(X))],
    "tanh": [same(np.tanh, X)],
    "transpose": [same(np.transpose, IMAGE, [3, 0, 2, 1])],
    "trunc_divide": [((INTEGERS, 2), np.int32([3, -3, 3, 0]))],
    "unsqueeze": [((X, [0, -1]), X[None, :, :, None])],
}
CASES["sum_grad"] = [((X, ROW, [0]), np.broadcast_to(ROW, X.shape))]
CASES["mean_grad"] = [((X, ROW, [0]), np.broadcast_to(ROW / 3, X.shape))]
# Ops that only inference uses, and whose results jump.
NO_GRADIENT = {"multiclass_nms3", "prior_box"}
NO_GRADIENT |= {"fake_channel_wise_quantize_dequantize_abs_max", "fake_quantize_dequantize"}
SAMPLES = {
    name: [sample(*given, want=want, constant=range(len(given) * (name in NO_GRADIENT))) for given, want in cases]
    for name, cases in CASES.items()
}

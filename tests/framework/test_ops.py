"""Every op, in both modes, against an answer worked out another way."""

from itertools import product
from operator import eq, ge, gt, le, lt, ne

import numpy as np
import pytest
from scipy import ndimage, special

import newir
from newir import _ir_ops
from newir_core.dispatch.op import OPS
from support import assert_close, check, compile_events, random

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


def gru_by_hand(gates, offsets, weight):
    states, flat = [], weight.ravel()
    for row, given in enumerate(gates):
        state = np.zeros(2, "float32") if row in offsets else states[-1]
        update, reset = np.split(special.expit(given[:4] + state @ flat[:8].reshape(2, 4)), 2)
        states.append(state + update * (np.tanh(given[4:] + (reset * state) @ flat[8:].reshape(2, 2)) - state))
    return np.array(states)


def best_paths(emission, offsets, moves):
    def best(rows):
        def score(path):
            return (
                moves[0, path[0]]
                + moves[1, path[-1]]
                + moves[2:][path[:-1], path[1:]].sum()
                + rows[range(len(rows)), path].sum()
            )

        return max(map(list, product(range(3), repeat=len(rows))), key=score)

    return np.concatenate([best(rows) for rows in np.split(emission, offsets[1:-1])])[:, None]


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
    "crf_decoding": [same(best_paths, random(7, 3), np.int64([0, 4, 5, 7]), random(5, 3))],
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
    "gru": [same(gru_by_hand, random(7, 6), np.int64([0, 3, 3, 7]), random(2, 6))],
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
            (BOXES, SCORES, 0.1, -1, 3, 0.5),
            [
                np.float32([[1, 0.8, 0, 0, 4, 3], [1, 0.5, 5, 5, 6, 6], [2, 0.7, 0, 0, 4, 4]]),
                np.int32([[1], [2], [0]]),
                np.int32([3]),
            ],
        ),
        ((BOXES, SCORES, 0.95, -1, -1), [np.empty((0, 6), "float32"), np.empty((0, 1), "int32"), np.int32([0])]),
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
# For each gradient rule, arguments of its forward op.
GRADIENT_CASES = {
    "add_grad": [(X, ROW), (X[:, :1], ROW[:1].reshape(()))],
    "assign_grad": [(X,)],
    "matmul_grad": [(IMAGE, random(3, 6), False, True), (ROW, X.T), (X, X[:, 0], True), (ROW, ROW)],
    "mean_grad": [(IMAGE, [1, -1]), (X, [], True)],
    "multiply_grad": [(X[:, :1], ROW)],
    "reshape_grad": [(X, [5, 3])],
    "subtract_grad": [(ROW, X)],
    "sum_grad": [(IMAGE, [2])],
}


def replace_arrays(arguments, convert):
    def visit(argument):
        if isinstance(argument, list):
            return list(map(visit, argument))
        return convert(argument) if isinstance(argument, np.ndarray) else argument

    return list(map(visit, arguments))


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def run_static(function, arguments, unknown=()):
    arrays = []
    replace_arrays(arguments, arrays.append)

    def build(*values):
        remaining = iter(values)
        return function(*replace_arrays(arguments, lambda _: next(remaining)))

    return check(build, *arrays, unknown=unknown)


def test_every_op_has_cases():
    assert {name for name, op in OPS.items() if op.body.__module__.startswith("newir.")} == {*CASES, *GRADIENT_CASES}


@pytest.mark.parametrize(("name", "number"), [(name, n) for name, cases in CASES.items() for n in range(len(cases))])
def test_both_modes_give_the_right_answer(name, number):
    (arguments, expected), op = CASES[name][number], getattr(newir._C_ops, name)
    eager = op(*replace_arrays(arguments, newir.to_tensor))
    for results in (listed(eager), run_static(op, arguments)):
        for got, want in zip(results, listed(expected), strict=True):
            assert_close(got, want)


@pytest.mark.parametrize("name", GRADIENT_CASES)
def test_gradient_rules_match_differences(name):
    forward, rule = getattr(_ir_ops, name.removesuffix("_grad")), getattr(_ir_ops, name)
    for case in GRADIENT_CASES[name]:
        arguments = replace_arrays(case, lambda array: array.astype("float64"))

        def evaluate(arguments):
            return forward(*replace_arrays(arguments, newir.to_tensor)).numpy()

        def apply_rule(upstream, *arguments):
            available = dict(zip([x for x, _ in forward.parameters], arguments, strict=False), out_grad=upstream)
            return rule(**{x: available[x] for x, _ in rule.parameters if x in available})

        upstream = random(*evaluate(arguments).shape, dtype="float64", seed=2)
        for position, gradient in enumerate(run_static(apply_rule, [upstream, *arguments], unknown=[0])):
            step = random(*gradient.shape, dtype="float64", seed=3)
            moved = [*arguments[:position], np.asarray(arguments[position] + step), *arguments[position + 1 :]]
            # Each op is linear in each operand, so a difference of any size is exact.
            assert np.vdot(gradient, step) == pytest.approx(np.vdot(upstream, evaluate(moved) - evaluate(arguments)))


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


@pytest.mark.parametrize("compare", COMPARISONS.values())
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
        (lambda x: newir.to_tensor(X, place="gpu"), NotImplementedError, "only on the CPU"),
    ],
)
def test_mistakes_get_a_clear_error(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call(newir.to_tensor(X))
    assert isinstance(caught.value, newir.Error)

"""Activations, dropouts, embeddings and losses, as functions and as layers."""

import inspect

import numpy as np
import pytest
from scipy import special

import newir as paddle
from newir import nn
from newir.nn import functional as F
from newir.nn.layer.function import FunctionLayer
from support import assert_close, check, random

X, Y, Z = (random(4, 6, seed=seed) for seed in range(3))
IDS, LOGS = np.int64([3, 0, 5, 3]), special.log_softmax(X, 1)
LOSSES = -LOGS[range(4), IDS]
T = paddle.to_tensor
FUNCTION_LAYERS = [
    layer
    for layer in (getattr(nn, name) for name in (*nn.layer.activation.__all__, *nn.layer.loss.__all__))
    if issubclass(layer, FunctionLayer)
]


@pytest.mark.parametrize("layer", FUNCTION_LAYERS)
def test_a_layer_has_its_functions_defaults(layer):
    taken = inspect.signature(layer._function).parameters
    for name, parameter in inspect.signature(layer).parameters.items():
        assert parameter.default == taken[name].default


def test_gradients_at_kinks_are_paddles():
    for function, slopes in [(F.relu, [0, 0, 1]), (F.relu6, [0, 0, 0]), (F.hardswish, [0, 0.5, 1])]:
        x = T([-3.0, 0, 6], stop_gradient=False)
        assert paddle.grad(function(x).sum(), x)[0].tolist() == slopes


@pytest.mark.parametrize("function", [F.elu, F.sigmoid, F.silu, F.softplus, F.log_sigmoid, F.mish, F.log_softmax])
def test_large_inputs_overflow_nothing(function):
    x = T([-1e4, -100, 100, 1e4], stop_gradient=False)
    y = function(x)
    assert np.isfinite([y.numpy(), paddle.grad(y.sum(), x)[0].numpy()]).all()


def test_in_place_activations_pass_gradients():
    x = T(X, stop_gradient=False)
    y = x * 1
    assert F.relu_(y) is y
    assert_close(paddle.grad(y.sum(), x)[0], np.float32(X > 0))


def test_dropout_keeps_the_mean_and_its_gradient_has_the_same_mask():
    paddle.seed(0)
    x, layer = T(np.ones((100, 100), "float32"), stop_gradient=False), nn.Dropout(0.2)
    y = layer(x)
    assert np.unique(y).tolist() == [0, 1.25]
    assert y.numpy().mean() == pytest.approx(1, abs=0.02)
    assert_close(paddle.grad(y.sum(), x)[0], y)
    assert not np.array_equal(layer(x), y)
    assert_close(layer.eval()(x), x)
    assert_close(F.dropout(x, 0.25, training=False, mode="downscale_in_infer"), x * 0.75)


def test_dropout_draws_the_same_in_a_program():
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        result = F.dropout(paddle.static.data("x", [None, 6]))
    paddle.seed(3)
    runs = [paddle.static.Executor().run(program, {"x": X}, [result])[0] for _ in range(2)]
    paddle.seed(3)
    assert_close(runs, [F.dropout(T(X)).numpy() for _ in range(2)])


def test_channels_are_dropped_whole():
    paddle.seed(0)
    y = F.dropout2d(T(np.ones((3, 4, 5, 9), "float32")), data_format="NHWC").numpy()
    assert (y == y[:, :1, :1]).all()
    assert 0 < y.mean() < 2


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    paddle.seed(0)
    y = F.alpha_dropout(T(random(200, 200)), 0.3).numpy()
    assert (y.mean(), y.var()) == pytest.approx((0, 1), abs=0.03)


def test_hard_gumbel_softmax_draws_from_the_softmax():
    paddle.seed(0)
    y = F.gumbel_softmax(T(np.tile(X[0], (9000, 1))), hard=True).numpy()
    assert set(np.unique(y)) == {0, 1}
    assert y.mean(0) == pytest.approx(special.softmax(X[0]), abs=0.02)


def test_the_padding_row_is_zeros_and_is_not_trained():
    table = nn.Embedding(6, 2, padding_idx=-1)
    table(T(IDS)).sum().backward()
    assert not table.weight.numpy()[5].any()
    assert table.weight.grad.numpy()[:, 0].tolist() == [1, 0, 0, 2, 0, 0]


def test_max_norm_changes_the_rows_that_are_read():
    weight = T(X)
    F.embedding(T([1]), weight, max_norm=0.5)
    assert_close(weight, np.stack([X[0], X[1] * 0.5 / np.linalg.norm(X[1]), *X[2:]]))


def test_class_center_sample_keeps_the_labels():
    places, classes = F.class_center_sample(T(IDS), 20, 6)
    assert len(set(classes.tolist())) == 6
    assert_close(classes.numpy()[places.numpy()], IDS)


def test_ignored_samples_count_in_the_mean_as_in_paddle():
    label = T(np.where(IDS == 3, -100, IDS))
    assert_close(F.cross_entropy(T(X), label), LOSSES[1:3].sum() / 4)
    assert_close(F.cross_entropy(T(np.exp(LOGS)), label, use_softmax=False), LOSSES[1:3].sum() / 4)
    assert_close(F.cross_entropy(T(X), label, T(np.ones(6, "float32"))), LOSSES[1:3].mean())
    assert_close(F.cross_entropy(T(X), T(IDS), ignore_index=3), LOSSES[1:3].mean())


def test_cross_entropy_at_an_unknown_size_and_twice_differentiated():
    assert_close(check(nn.CrossEntropyLoss(), X, IDS[:, None], unknown=[0])[0], LOSSES.mean())
    x, shares = T(X, stop_gradient=False), np.exp(LOGS)
    (slopes,) = paddle.grad(F.cross_entropy(x, T(IDS), reduction="sum"), x, create_graph=True)
    assert_close(paddle.grad((slopes * T(Y)).sum(), x)[0], shares * (Y - (shares * Y).sum(1, keepdims=True)))


def test_a_margin_of_nothing_is_the_plain_cross_entropy():
    assert_close(F.margin_cross_entropy(T(X), T(IDS), margin2=0.0, scale=1.0, reduction=None), LOSSES[:, None])


def test_the_adaptive_softmax_sums_to_one():
    layer = nn.AdaptiveLogSoftmaxWithLoss(6, 7, [2, 4], div_value=2.0)
    logs, (chosen, loss) = layer.log_prob(T(X)).numpy(), layer(T(X), T(IDS))
    assert_close(np.exp(logs).sum(1), np.ones(4, "float32"))
    assert_close(chosen, logs[range(4), IDS])
    assert_close(loss, -chosen.numpy().mean())


def test_triplets():
    near, far, swapped = (np.linalg.norm(a - b + 1e-6, axis=1) for a, b in [(X, Y), (X, Z), (Y, Z)])
    want = np.maximum(near - np.minimum(far, swapped) + 1, 0).mean()
    assert_close(nn.TripletMarginLoss(swap=True)(T(X), T(Y), T(Z)), want)


def test_labels_that_cannot_be_aligned():
    assert F.ctc_loss(T(X[:2, None]), T([[1, 1]]), T([2]), T([2])).item() == 0
    logits = T(np.where(np.arange(6) == 1, -np.inf, X[:2, None]), stop_gradient=False)
    labels = T([[1, 2]]), T([2]), T([2])
    assert F.ctc_loss(logits, *labels).item() == np.inf
    loss = nn.CTCLoss(zero_infinity=True)(logits, *labels)
    assert loss.item() == 0
    assert not paddle.grad(loss, logits)[0].numpy().any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: F.cross_entropy(T(X), T(IDS + 1)), IndexError, "6"),
        (lambda: F.cross_entropy(T(X), T(IDS[:3])), ValueError, "shape"),
        (lambda: F.cross_entropy(T(X), T(Y)), ValueError, "soft_label"),
        (lambda: F.mse_loss(T(X), T(Y), "avg"), ValueError, "avg"),
        (lambda: F.embedding(T(IDS), T(X)), IndexError, "5"),
        (lambda: F.gaussian_nll_loss(T(X), T(Y), T(Z)), ValueError, "variance"),
        (lambda: F.binary_cross_entropy(T(X), T(Y)), ValueError, r"\[0, 1\]"),
        (lambda: F.dropout(T(X), 1.5), ValueError, "1.5"),
        (lambda: nn.Linear(5, 2)(T(X)), ValueError, "inner"),
        (lambda: nn.Linear(6, 2)(T(X, "float64")), TypeError, "cast"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()

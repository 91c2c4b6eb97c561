"""Normalisation of activations and of weights."""

from copy import deepcopy

import numpy as np
import pytest

import newir as paddle
from newir import nn
from newir.nn import functional as F
from newir.static import InputSpec
from support import assert_close, check, random

T = paddle.to_tensor
X = random(3, 4, 5) * 2 + 1


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.mark.parametrize("mode", ["eager", "to_static", "static"])
def test_running_statistics_move_only_in_training(mode):
    norm = nn.BatchNorm1D(4, momentum=0.5)
    function = paddle.jit.to_static(lambda x: norm(x), [InputSpec([None, 4, None])]) if mode == "to_static" else norm

    def run():
        if mode != "static":
            return function(T(X))
        with paddle.static.program_guard(program := paddle.static.Program()):
            y = norm(paddle.static.data("x", [None, 4, 5]))
        return paddle.static.Executor().run(program, {"x": X}, [y])[0]

    for _ in range(2):
        assert_close(run(), standardized(X, (0, 2)))
    norm.eval()
    mean, variance = 0.75 * X.mean((0, 2)), 0.25 + 0.75 * X.var((0, 2))
    assert_close(run(), (X - mean[:, None]) / np.sqrt(variance[:, None] + 1e-5))
    assert_close(norm._mean, mean)
    assert_close(norm._variance, variance)


def test_which_statistics_a_batch_norm_uses():
    for norm, uses_batch in [
        (nn.BatchNorm1D(4, use_global_stats=True), False),
        (nn.BatchNorm1D(4, use_global_stats=False).eval(), True),
        (nn.BatchNorm(4, is_test=True), False),
        (nn.BatchNorm(4, is_test=True, trainable_statistics=True), True),
    ]:
        assert_close(norm(T(X)), standardized(X, (0, 2)) if uses_batch else X)
    assert_close(nn.BatchNorm(4, "relu")(T(X)), np.maximum(standardized(X, (0, 2)), 0))


def test_a_batch_norm_can_run_twice_before_backward():
    norm, x = nn.BatchNorm1D(4), T(X, stop_gradient=False)
    norm(norm(x)).sum().backward()
    assert_close(norm.bias.grad, np.full(4, 15, "float32"))
    assert norm._mean.stop_gradient


def test_a_batch_norm_folds_into_a_convolution_with_a_bias():
    network = nn.Sequential(nn.Conv1D(4, 4, 2, bias_attr=nn.initializer.Normal()), nn.BatchNorm1D(4))
    network(T(X))
    assert_close(check(network.eval(), X)[0], network(T(X)))


def test_converting_batch_norms_keeps_their_parameters():
    network = nn.Sequential(nn.Sequential(nn.BatchNorm1D(4, bias_attr=False)))
    weight = network[0][0].weight
    norm = nn.SyncBatchNorm.convert_sync_batchnorm(network)[0][0]
    assert isinstance(norm, nn.SyncBatchNorm)
    assert norm.weight is weight
    assert_close(norm(T(X)), standardized(X, (0, 2)))


@pytest.mark.parametrize(
    ("layer", "shapes", "want"),
    [
        (nn.BatchNorm1D(4), {"weight": [4], "bias": [4], "_mean": [4], "_variance": [4]}, standardized(X, (0, 2))),
        (nn.LayerNorm([4, 5], eps=1e-5), {"weight": [20], "bias": [20]}, standardized(X, (1, 2))),
        (nn.InstanceNorm1D(5, data_format="NLC"), {"scale": [5], "bias": [5]}, standardized(X, 1)),
        (nn.GroupNorm(2, 4, bias_attr=False), {"weight": [4]}, standardized(X.reshape(3, 2, 10), 2).reshape(X.shape)),
    ],
    ids=["batch", "layer", "instance", "group"],
)
def test_norms_have_paddles_state(layer, shapes, want):
    assert {key: value.shape for key, value in layer.state_dict().items()} == shapes
    assert_close(layer(T(X)), want)


def test_group_norm_takes_both_orders_of_arguments():
    x, weight, bias = T(X), T(random(4)), T(random(4, seed=1))
    assert_close(F.group_norm(x, 2, weight, bias, eps=0.1), F.group_norm(x, 2, 0.1, weight, bias))


def test_half_precision_is_normalised_without_overflow():
    large = (X * 300).astype("float16")
    assert_close(F.layer_norm(T(large), 5), standardized(large.astype("float32"), 2).astype("float16"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nn.BatchNorm2D(4)(x), "needs 4 dimensions"),
        (lambda x: nn.BatchNorm1D(5)(x), "one element for each channel"),
        (lambda x: nn.LayerNorm(4)(x), r"must end in \[4\]"),
        (lambda x: F.layer_norm(x.astype("int32"), 5), "floating-point"),
        (lambda x: F.group_norm(x, 3), "do not make 3 groups"),
        (lambda x: F.instance_norm(x, use_input_stats=False), "use batch_norm"),
        (lambda x: nn.utils.weight_norm(nn.utils.weight_norm(nn.Linear(2, 2))), "normalised already"),
        (lambda x: nn.utils.remove_weight_norm(nn.Linear(2, 2)), "no weight norm"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(paddle.Error, match=message):
        call(T(X))


def test_weight_norm_comes_and_goes_without_changing_the_layer():
    layer = nn.Linear(5, 2)
    want = layer(T(X)).numpy()
    nn.utils.weight_norm(layer, dim=1)
    assert list(layer.state_dict()) == ["bias", "weight_v", "weight_g"]
    assert_close(layer(T(X)), want)
    layer.weight_g.set_value(layer.weight_g * 2)
    assert_close(paddle.jit.to_static(lambda x: layer(x))(T(X)), want * 2)
    assert_close(deepcopy(layer)(T(X)), want * 2)
    nn.utils.remove_weight_norm(layer)
    assert list(layer.state_dict()) == ["bias", "weight"]
    assert_close(layer(T(X)), want * 2)


def test_spectral_norm_learns_the_largest_singular_value_in_training():
    paddle.seed(0)
    layer = nn.Linear(5, 2, nn.initializer.Assign(np.float32(np.eye(5, 2) * [4, 1])))
    nn.utils.spectral_norm(layer, n_power_iterations=2)
    compiled = paddle.jit.to_static(lambda x: layer(x))
    sum(call(T(X)).sum() for call in (layer, compiled, compiled, layer)).backward()
    assert_close(layer.weight, np.float32(np.eye(5, 2) * [1, 0.25]))
    assert layer.weight_orig.grad is not None
    layer.eval().weight_u.set_value(np.float32([0.6, 0.8]))
    layer(T(X))
    assert_close(layer.weight_u, np.float32([0.6, 0.8]))
    assert_close(nn.SpectralNorm([5, 2], power_iters=6)(layer.weight_orig), np.float32(np.eye(5, 2) * [1, 0.25]))


def test_parameters_go_to_a_vector_and_back():
    source, target = nn.Linear(3, 2), nn.Linear(3, 2)
    vector = nn.utils.parameters_to_vector(source.parameters())
    nn.utils.vector_to_parameters(vector, target.parameters())
    assert_close(target.weight, source.weight)
    with pytest.raises(ValueError, match="8 elements"):
        nn.utils.vector_to_parameters(vector[1:] * 0, target.parameters())
    assert_close(target.weight, source.weight)
    nn.utils.parameters_to_vector([target.weight]).set_value(np.zeros(6, "float32"))
    assert_close(target.weight, vector.numpy()[:6].reshape(3, 2))

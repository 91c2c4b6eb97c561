"""The ops of quantised models, and the fused ones that Paddle's optimiser saves."""

import numpy as np
import pytest
from scipy import special

import newir
from legacy_programs import run_op
from support import assert_close, random

X, WEIGHT, BIAS = random(2, 3, 4), random(4, 5), random(5)
ONE, HALVES = np.float32([1]), np.float32([-200, -2.5, 0.5, 1.5, 200])


@pytest.mark.parametrize(("round_type", "want"), [(0, [-128, -2, 0, 2, 127]), (1, [-127, -3, 1, 2, 127])])
def test_the_round_type_decides_ties_and_the_lowest_level(round_type, want):
    inputs = {"X": HALVES, "Scale": ONE * 127, "ZeroPoint": ONE * 0}
    assert run_op("quantize_linear", inputs, "Y", quant_axis=-1, round_type=round_type).tolist() == want


def test_integer_weights_are_dequantised_by_channel():
    levels, scales = np.int8([[127, -64], [1, 0], [-127, 5]]), np.float32([2, 3])
    got = run_op("dequantize_linear", {"X": levels, "Scale": scales, "ZeroPoint": scales * 0}, "Y", quant_axis=1)
    assert_close(got, levels * scales / 127)


def test_each_channel_is_quantised_by_its_own_largest():
    type = "fake_channel_wise_quantize_dequantize_abs_max"
    got, scales = run_op(type, {"X": WEIGHT}, "Out OutScale", bit_length=4, quant_axis=1)
    assert_close(scales, np.abs(WEIGHT).max(0))
    assert_close(got, np.round(WEIGHT / scales * 7) * scales / 7)


@pytest.mark.parametrize(("is_test", "scale"), [(True, 1), (False, (0.5 * 3 + 200) / (0.5 * 2 + 1))])
def test_a_scale_moves_only_in_training(is_test, scale):
    inputs = {"X": HALVES, "InScale": ONE, "InAccum": ONE * 3, "InState": ONE * 2}
    type = "fake_quantize_dequantize_moving_average_abs_max"
    got, new = run_op(type, inputs, "Out OutScale", moving_rate=0.5, is_test=is_test)
    assert_close(new, ONE * scale)
    assert_close(got, np.round(HALVES.clip(-scale, scale) / scale * 127) * scale / 127)


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "want"),
    [
        (
            "fc",
            {"Input": X, "W": np.pad(WEIGHT, (0, 4), constant_values=9), "Bias": BIAS},
            {"in_num_col_dims": 2, "activation_type": "relu", "padding_weights": True},
            (X @ WEIGHT + BIAS).clip(0),
        ),
        (
            "fused_matmul",
            {"X": X, "Y": WEIGHT.T, "ResidualData": BIAS},
            {"trans_y": True, "matmul_alpha": 2.0, "fuse_activation": "sigmoid"},
            special.expit(2 * X @ WEIGHT + BIAS),
        ),
        (
            "fused_conv2d",
            {"Input": X[0, ..., None, None], "Filter": WEIGHT.T[..., None, None], "Bias": BIAS},
            {"fuse_activation": "leaky_relu", "fuse_alpha": 0.25},
            np.maximum(*np.multiply.outer(np.float32([1, 0.25]), X[0] @ WEIGHT + BIAS))[..., None, None],
        ),
        (
            "fused_elemwise_activation",
            {"X": WEIGHT, "Y": BIAS},
            {"functor_list": ["elementwise_add", "relu"]},
            WEIGHT + BIAS.clip(0),
        ),
        (
            "fused_elemwise_activation",
            {"X": WEIGHT, "Y": BIAS},
            {"functor_list": ["relu", "elementwise_add"]},
            (WEIGHT + BIAS).clip(0),
        ),
        (
            "skip_layernorm",
            {"X": X, "Y": X[::-1], "Scale": WEIGHT[:, 0], "Bias": WEIGHT[:, 1]},
            {"epsilon": 1e-5, "begin_norm_axis": 2},
            layer_norm(X + X[::-1]) * WEIGHT[:, 0] + WEIGHT[:, 1],
        ),
    ],
)
def test_a_fused_op_is_its_steps(type, inputs, attrs, want):
    assert_close(run_op(type, inputs, **attrs), want)


@pytest.mark.parametrize(
    ("attrs", "reason"), [({"Scale_x": 2.0}, "Scale_x"), ({"fuse_activation": "wiggle"}, "wiggle")]
)
def test_a_fused_step_that_is_not_understood_is_reported(attrs, reason):
    with pytest.raises(newir.UnsupportedError, match=reason):
        run_op("fused_matmul", {"X": X, "Y": WEIGHT}, **attrs)


def test_a_dequantizer_that_only_observes_keeps_its_levels():
    inputs = {"X": np.int8([[1, -100]]), "Scale": np.float32([2]), "ZeroPoint": np.float32([0])}
    got = run_op("dequantize_linear", inputs, "Y", only_observer=True, quant_axis=-1)
    assert (got.dtype, got.tolist()) == ("int8", [[1, -100]])

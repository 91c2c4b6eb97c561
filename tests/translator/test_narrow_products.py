"""Products of int8 and float8 matrices, against NumPy. Paddle has kernels for them only on GPUs."""

from math import erf

import ml_dtypes
import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from serving_cases import in_place
from support import assert_close, random

f16, f32, f8 = np.float16, np.float32, np.dtype(ml_dtypes.float8_e4m3fn)
X, Y, BIAS = random(3, 16).astype(f8), random(2, 5, 16).astype(f8), f16(random(2, 5))
PRODUCTS = np.float64(X) @ np.float64(Y).swapaxes(1, 2)


def gelu_by_tanh(x):
    return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def assert_same_float8(got, want):
    assert got.dtype == f8
    np.testing.assert_array_equal(f32(got), f32(np.clip(want, -448, 448).astype(f8)))


@pytest.mark.parametrize(("round_type", "want"), [(0, [0, 2, -2, 100]), (1, [1, 2, -3, 100])])
def test_levels(round_type, want):
    x, attrs = f32([[0.5, 1.5, -2.5, 900]]), {"scale": 1 / 64, "max_bound": 64.0, "min_bound": -64.0}
    want, attrs = np.int8([np.minimum(want, 64)]), attrs | {"round_type": round_type}
    assert_close(run_op("quant_int8", {"intput": x}, "output", **attrs), want)
    inputs = {"intput": x / 2 - 1, "shift@OPTIONAL": np.ones(4, f32), "smooth@OPTIONAL": np.full(4, 2, f32)}
    assert_close(run_op("quant_int8", inputs, "output", **attrs), want)


def test_an_int8_layer_sums_exactly_in_either_form(tmp_path):
    levels = np.random.default_rng(0).integers(100, 128, (5, 4096), "int8")
    writer, scales = JsonWriter(), f32([1, 2, 4])
    x, y = writer.data("x", -1, 4096), writer.parameter("y", levels[2:], "i8")
    x = writer.op("3.quant_int8", x, 0, 0, scale=1 / 127, round_type=0, max_bound=127.0, min_bound=-127.0)
    sums, factors = writer.op("matmul", x, y, transpose_x=False, transpose_y=True), writer.parameter("s", scales)
    apart = writer.op("3.dequant_int8", sums, factors, dtype="float32")
    model = writer.load(tmp_path, apart, writer.op("3.gemm_dequant", x, y, factors, out_dtype="float32"))
    np.testing.assert_equal(model(f32(levels[:2])), [f32(np.int64(levels[:2]) @ np.int64(levels[2:]).T) * scales] * 2)


@pytest.mark.parametrize(
    ("type", "attrs", "activation"),
    [
        ("cutlass_fp8_fp8_half_gemm_fused", {"act": "identity"}, lambda x: x),
        ("cutlass_fp8_fp8_half_gemm_fused", {"act": "gelu"}, np.vectorize(lambda x: x / 2 * (1 + erf(x / 2**0.5)))),
        ("fp8_fp8_half_gemm_fused", {"activation_type": "relu"}, lambda x: np.maximum(x, 0)),
        ("fp8_fp8_half_gemm_fused", {"activation_type": "gelu"}, gelu_by_tanh),
    ],
)
def test_a_float8_product(type, attrs, activation):
    inputs = {"x": X.T.copy(), "y": Y[0], "bias@OPTIONAL" if "act" in attrs else "bias": BIAS[0]}
    got = run_op(type, inputs, "out", transpose_x=True, transpose_y=True, scale=0.5, output_dtype="float16", **attrs)
    assert_close(got, f16(activation(PRODUCTS[0] / 2 + BIAS[0])))
    with pytest.raises(newir.UnsupportedError, match="must be float8"):
        run_op(type, inputs | {"x": f32(X)}, "out", transpose_y=True)


def test_scales_that_are_tensors():
    inputs = {"x": X, "y": Y[0], "x_scale@OPTIONAL": f32([2]), "y_scale@OPTIONAL": f32([3])}
    got = run_op("cutlass_fp8_fp8_half_gemm_ptr_scale_fused", inputs, "out", transpose_y=True, output_dtype="float16")
    assert_close(got, f16(PRODUCTS[0] * 6))


@pytest.mark.parametrize(("act", "gate"), [("swiglu", lambda x: x / (1 + np.exp(-x))), ("geglu", gelu_by_tanh)])
def test_a_gated_pair_of_products(act, gate):
    inputs = {"x": X, "y0": Y[0], "y1": Y[1], "bias0@OPTIONAL": BIAS[0], "bias1@OPTIONAL": BIAS[1]}
    attrs = {"transpose_y": True, "scale0": 0.5, "scale1": 2.0, "scale_out": 64.0, "act": act}
    want = gate(PRODUCTS[0] / 2 + BIAS[0]) * (PRODUCTS[1] * 2 + BIAS[1]) * 64
    assert np.abs(want).max() > 448
    assert_same_float8(run_op("cutlass_fp8_fp8_fp8_dual_gemm_fused", inputs, "out", **attrs), want)


def test_a_layer_with_scales_by_blocks_and_float8_weights(tmp_path):
    writer, x, weight, scales = JsonWriter(), random(3, 256), random(130, 256).astype(f8), np.abs(random(2, 2))
    attrs = {"group_size": 128, "transpose_scale": True, "quant_max_bound": 448.0, "quant_min_bound": -448.0}
    levels, ranges = writer.op("3.group_quant", writer.data("x", -1, 256), results=[tensor()] * 2, **attrs)
    operands = levels, writer.parameter("w", weight, "f8e4m3fn"), ranges, writer.parameter("s", scales), 0
    attrs = {"transpose_x": False, "transpose_y": True, "output_dtype": "float16", "act": "identity"}
    y = writer.op("3.cutlass_fp8_fp8_half_block_gemm_fused", *operands, **attrs)
    x[0, :128] = 0
    got, levels, ranges = writer.load(tmp_path, y, levels, ranges)(x)
    assert_close(ranges * 448, np.maximum(np.abs(x).reshape(3, 2, 128).max(2).T, f32(1e-6)))
    assert_same_float8(levels, x / ranges.T.repeat(128, 1))
    weight = f32(weight) * np.kron(scales, np.ones((128, 128)))[:130]
    assert_close(got, f16(f32(levels) * ranges.T.repeat(128, 1) @ weight.T))


def test_casts_and_fused_steps_give_float8():
    x = random(4, 8) * 300
    assert_same_float8(run_op("cast", {"X": x}, in_dtype=5, out_dtype=32), x)
    attrs = {"act_method": "relu", "quant_scale": 1 / 256, "quant_max_bound": 448.0, "quant_min_bound": -448.0}
    assert_same_float8(run_op("fused_bias_act", {"x": x}, "out", **attrs), np.maximum(x, 0) * 1.75)


def test_an_int8_cache_gets_a_scale_for_each_head(tmp_path):
    given, old = np.float16(random(2, 2, 3, 4, 16)), np.ones((2, 3, 3, 5, 16), "uint8")
    slots = ["k_quant_scales", "v_quant_scales", "q_dequant_scales", "v_dequant_scales"]
    inputs = {"input_k": given[0], "input_v": given[1], "cache_kv": old} | dict.fromkeys(slots, np.ones((3, 3), f32))
    got, want = in_place(tmp_path, "write_int8_cache_kv", inputs)(inputs), old.copy()
    scales = 127 / f32(np.abs(given).max((3, 4)))
    scaled = np.float64(f32(given) * scales[..., None, None])
    keys, values = np.trunc(scaled + np.copysign(0.5, scaled)) + 128
    want[0].reshape(3, 3, 2, 5, 8)[:2, :, :, :4] = keys.reshape(2, 3, 4, 2, 8).swapaxes(2, 3)
    want[1, :2, :, :4] = values
    assert_close(got["cache_kv"], want)
    for slot, x in zip(slots, [*scales, *(1 / scales)], strict=True):
        assert_close(got[slot], np.vstack([x, np.ones(3, f32)]))
    with pytest.raises(newir.OutOfRangeError):
        run_op("write_int8_cache_kv", inputs | {"cache_kv": old[:, :, :, :3]}, "cache_kv_out")


@pytest.mark.parametrize("is_transposed", [False, True])
def test_tritons_groups_have_their_own_least_range(tmp_path, is_transposed):
    writer, x, type = JsonWriter(), random(3, 256), f"3.per_token_group_quant_fp8_api_fp32_128_{is_transposed}"
    attrs = {"group_size": 128, "transpose_scale": is_transposed, "eps": 0.5}
    results = writer.op(type, writer.data("x", -1, 256), results=[tensor()] * 2, **attrs)
    x[0, :128] /= 100
    levels, scales = writer.load(tmp_path, *results)(x)
    scales = scales.T if is_transposed else scales
    assert_close(scales * 448, np.maximum(np.abs(x).reshape(3, 2, 128).max(2), f32(0.5)))
    assert_same_float8(levels, x / scales.repeat(128, 1))


def test_weights_are_rounded_to_float16_for_a_cpu():
    x, weight = random(2, 3, 8), random(8, 5)
    for trans, stored in (False, weight), (True, weight.T.reshape(8, 5)):
        got = run_op("avx_weight_only", {"x": x, "weight": stored}, "out", alog="fp16", trans=trans)
        np.testing.assert_allclose(got, x @ f32(f16(weight)), atol=2e-6)
    with pytest.raises(newir.UnsupportedError, match="int8"):
        run_op("avx_weight_only", {"x": x, "weight": weight}, "out", alog="int8", trans=False)

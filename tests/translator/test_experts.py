"""Mixtures of experts and the choice of the next token, against NumPy for one token at a time."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import declare, run_op, translated
from legacy_writer import LegacyWriter
from newir.formats.custom_ops import plain_type
from support import assert_close, random

f32 = np.float32
X, GATE = random(7, 8), random(8, 5)
LAYERS = {"ffn1_weight": random(5, 8, 12), "ffn1_bias": random(5, 1, 12)}
LAYERS |= {"ffn2_weight": random(5, 6, 8), "ffn2_bias": random(5, 1, 8)}


def expert(x, first, first_bias, second, second_bias):
    gate, signal = np.split(np.float64(x) @ first + np.ravel(first_bias), 2)
    return (gate / (1 + np.exp(-gate)) * signal) @ second + np.ravel(second_bias)


def mixture(tokens, scores, is_normalized):
    rows = []
    for x, shares in zip(tokens, scores, strict=True):
        chosen = np.argsort(-shares)[:2]
        total = sum(shares[n] * expert(x, *(y[n] for y in LAYERS.values())) for n in chosen)
        rows.append(total / shares[chosen].sum() if is_normalized else total)
    return f32(rows)


@pytest.mark.parametrize("is_normalized", [True, False])
def test_a_whole_mixture(is_normalized):
    inputs, powers = LAYERS | {"x": X[None], "gate_weight": GATE}, np.exp(X @ GATE)
    got = run_op("fused_moe", inputs, "out", quant_method="None", moe_topk=2, norm_topk_prob=is_normalized)
    assert_close(got, mixture(X, powers / powers.sum(1, keepdims=True), is_normalized)[None])


def routes(scores, **attrs):
    slots = "expert_scales_float top_k_indices"
    return run_op("moe_dispatch", {"X": X, "gating_output": scores}, slots, group_moe=True, **attrs)


@pytest.mark.parametrize(("experts", "count"), [(6, 2), (6, 6), (12, 3), (512, 4)])
def test_by_groups_each_choice_is_the_best_of_its_run(experts, count):
    scores = random(7, experts)
    (shares, chosen), powers = routes(scores, moe_topk=count), np.exp(scores).reshape(7, count, -1)
    assert_close(shares, powers.max(2) / powers.sum(2))
    np.testing.assert_equal(chosen, powers.argmax(2) + np.arange(0, experts, experts // count))


def test_a_whole_mixture_by_groups():
    layers, gate = {slot: np.concatenate([x, x[:1] / 2]) for slot, x in LAYERS.items()}, random(8, 6)
    got = run_op("fused_moe", layers | {"x": X, "gate_weight": gate}, "out", group_moe=True, norm_topk_prob=False)
    want = np.zeros_like(X)
    for row, x in zip(want, X, strict=True):
        for start, powers in zip((0, 3), np.split(np.exp(x @ gate), 2), strict=True):
            row += powers.max() / powers.sum() * expert(x, *(y[start + powers.argmax()] for y in layers.values()))
    assert_close(got, want)


def test_where_the_kernel_has_no_groups():
    scores = random(7, 8)
    shares, chosen = routes(scores, moe_topk=2)
    np.testing.assert_equal(chosen, np.argsort(-scores)[:, :2])
    assert_close(shares, np.exp(-np.sort(-scores)[:, :2]) / np.exp(scores).sum(1, keepdims=True))
    assert_close(routes(scores[:, :6], moe_topk=2, topk_only_mode=True)[0], -np.sort(-scores[:, :6])[:, :2])
    with pytest.raises(newir.UnsupportedError, match="5 experts do not make 2 equal groups"):
        routes(scores[:, :5], moe_topk=2)


def test_a_whole_mixture_in_json(tmp_path):
    writer, powers = JsonWriter(), np.exp(X @ GATE)
    first, first_bias, second, second_bias = (writer.parameter(*pair) for pair in LAYERS.items())
    operands = writer.data("x", -1, 8), writer.parameter("gate", GATE), first, 0, first_bias, second, 0, second_bias
    (got,) = writer.load(tmp_path, writer.op("fused_moe", *operands, moe_topk=2, norm_topk_prob=True))(X)
    assert_close(got, mixture(X, powers, True))


@pytest.mark.parametrize("prefix", ["moe_", "3.moe_expert_"])
def test_the_three_steps_for_any_number_of_tokens(tmp_path, prefix):
    writer = JsonWriter()
    first, first_bias, second, second_bias = (writer.parameter(*pair) for pair in LAYERS.items())
    given, attrs = (writer.data("x", -1, 8), writer.data("s", -1, 5)), {"moe_topk": 2, "topk_only_mode": True}
    rows, ends, places, shares, experts = writer.op(f"{prefix}dispatch", *given, results=[tensor()] * 5, **attrs)
    y = writer.op(f"{prefix}ffn", rows, ends, first, second, first_bias, 0, 0, quant_method="None")
    y = writer.op(f"{prefix}reduce", y, shares, places, experts, second_bias, routed_scaling_factor=2.0)
    model = writer.load(tmp_path, y, rows, ends, places)
    for x in X, X[:1]:
        got, rows, ends, places = model(x, x @ GATE)
        assert_close(got, mixture(x, x @ GATE, False) * 2)
        assert_close(ends, np.bincount(np.argsort(-x @ GATE)[:, :2].ravel(), minlength=5).cumsum())
        assert_close(rows[places], np.stack([x, x]))


def test_places_and_counts_are_checked():
    inputs = {"ffn_out": X, "expert_scales_float": f32([[1]]), "top_k_indices": np.int32([[0]])}
    with pytest.raises(newir.OutOfRangeError):
        run_op("moe_reduce", inputs | {"permute_indices_per_token": np.int32([[7]])}, "output")
    inputs = {slot: LAYERS[slot] for slot in ("ffn1_weight", "ffn2_weight")} | {"permute_input": X}
    with pytest.raises(newir.Error, match="offsets"):
        run_op("moe_ffn", inputs | {"token_nums_per_expert": np.int64([1, 2, 3, 4, 9])}, "ffn_out")


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_experts_whose_weights_paddle_has_packed(kind):
    """One packed matrix of 128 by 64 serves, at other scales, as both experts and as each half of a first layer."""
    recorded = np.load(Path(__file__).parents[1] / "recorded" / "packed_weights.npz")
    packed, scales = recorded[f"{kind} 80 -1"], f32(recorded[f"{kind} 80 -1 scales"])
    inputs = {"x": packed, "scale": scales}
    weight = run_op("weight_dequantize", inputs, "out", algo=f"weight_only_{kind}")
    factors, x = np.abs(random(2, 5, 1)), random(3, 128) / 8
    inputs = {"ffn1_weight": np.tile(packed, (2, 4, 1)), "ffn1_scale": (factors[:, :4] * scales).reshape(2, 256)}
    inputs |= {"ffn2_weight": np.tile(packed, (2, 1, 1)), "ffn2_scale": factors[:, 4] * scales}
    inputs |= {"permute_input": x, "token_nums_per_expert": np.int64([1, 3])}
    got = run_op("moe_ffn", inputs, "ffn_out", quant_method=f"weight_only_{kind}")
    layers = [(np.hstack([weight * y for y in each[:4]]), 0, weight * each[4], 0) for each in factors]
    assert_close(got, f32([expert(row, *layers[n]) for row, n in zip(x, [0, 1, 1], strict=True)]))


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_experts_with_scales_for_groups_of_rows(kind):
    recorded = np.load(Path(__file__).parents[1] / "recorded" / "packed_weights.npz")
    packed, scales = recorded[f"{kind} 80 64"], f32(recorded[f"{kind} 80 64 scales"])
    weight = run_op(
        "weight_dequantize", {"x": packed, "scale": scales}, "out", algo=f"weight_only_{kind}", group_size=64
    )
    factors, x = np.abs(random(2, 5, 2, 1)), random(3, 128) / 8  # by expert, matrix and group
    first = np.concatenate([factors[:, n] * scales for n in range(4)], -1)
    inputs = {"ffn1_weight": np.tile(packed, (2, 4, 1)), "ffn1_scale": first}
    inputs |= {"ffn2_weight": np.tile(packed, (2, 1, 1)), "ffn2_scale": factors[:, 4] * scales}
    inputs |= {"permute_input": x, "tokens_expert_prefix_sum": np.int64([1, 3])}
    got = run_op(
        "moe_expert_ffn", inputs, "output_tensor", quant_method=f"weight_only_{kind}", weightonly_group_size=64
    )
    layers = [(np.hstack(list(each[:4])), 0, each[4], 0) for each in weight * factors.repeat(64, 2)]
    assert_close(got, f32([expert(row, *layers[n]) for row, n in zip(x, [0, 1, 1], strict=True)]))
    with pytest.raises(newir.UnsupportedError, match="weightonly_group_size is -1"):
        run_op("moe_expert_ffn", inputs, "output_tensor", quant_method=f"weight_only_{kind}")


def test_each_experts_choices_fill_whole_blocks():
    slots, attrs = "sorted_ids expert_ids num_tokens_post_pad", {"num_experts": 4, "block_size": 2}
    got = run_op("preprocess_for_moe", {"topk_ids": np.int64([[3, 0], [0, 2], [3, 0]])}, slots, **attrs)
    assert [x.tolist() for x in got] == [[1, 2, 5, 6, 3, 6, 0, 4, 6, 6], [0, 0, 2, 3, 4], [8]]
    for expert in -1, 4:
        with pytest.raises(newir.OutOfRangeError):
            run_op("preprocess_for_moe", {"topk_ids": np.int64([[expert]])}, slots, **attrs)


@pytest.mark.parametrize(("top_k", "is_weighted"), [(2, False), (1, True)])
def test_float8_experts_write_a_row_for_each_choice(tmp_path, top_k, is_weighted):
    """The numbers are whole and the scales are powers of 2, so that the sums are exact."""
    writer, f8, chosen = JsonWriter(), ml_dtypes.float8_e4m3fn, np.int64([[3, 0], [0, 2], [3, 0]])
    x, weights = np.round(random(6 // top_k, 256)), np.round(random(4, 130, 256))
    x_scales, scales, shares = (2 ** np.round(random(*shape)) for shape in [(len(x), 2), (4, 2, 2), (3, 2)])
    operands = [writer.parameter(name, y.astype(f8), "f8e4m3fn") for name, y in [("a", x), ("b", weights)]]
    operands += [out := writer.full(7, shape=[3, 2, 130])]
    operands += [writer.parameter(f"s{n}", y) for n, y in enumerate([x_scales, scales, shares])]
    operands += [ids := writer.data("ids", -1, 2, dtype="i64")]
    operands += writer.op("3.preprocess_for_moe", ids, results=[tensor()] * 3, num_experts=4, block_size=64)
    attrs = {"use_fp8_w8a8": True, "use_int8_w8a16": False, "even_Ks": True, "mul_routed_weight": is_weighted}
    writer.op("3.fused_moe_paddle_float8_e4m3fn4130256BLOCK_SIZE_M_64", *operands, top_k=top_k, **attrs)
    x, weights = x * x_scales.repeat(128, 1), weights * np.kron(scales, np.ones((128, 128)))[:, :130]
    want = np.einsum("tk,tnk->tn", x.repeat(top_k, 0), weights[chosen.ravel()]).reshape(3, 2, 130)
    want = want * shares[..., None] if is_weighted else want
    np.testing.assert_equal(writer.load(tmp_path, out)(chosen)[0], f32(want.astype(ml_dtypes.bfloat16)))


def triton_product(x, weights, chosen, shares, scales, kind):
    inputs = {"A": x, "B": weights, "C": np.zeros((3, 2, 130), f32), "topk_weights": shares, "topk_ids": chosen}
    flags = {"use_fp8_w8a8": kind == "float8", "use_int8_w8a16": kind == "int8", "mul_routed_weight": True}
    writer = LegacyWriter()
    declare(writer, feed := inputs | scales)
    writer.op("fused_moe_paddle_bf164130256", {slot: slot for slot in feed}, {"useless": "useless"}, top_k=2, **flags)
    return newir.static.Executor().run(translated(writer), feed, ["C"])[0]


@pytest.mark.parametrize(
    ("kind", "shape"), [("plain", (4, 1)), ("int8", (4, 130)), ("float8", (4,)), ("float8", (4, 1, 1))]
)
def test_experts_in_triton_without_blocks(kind, shape):
    bf16, f8 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
    x_dtype, dtype = {"plain": (bf16, bf16), "int8": (bf16, np.int8), "float8": (f8, f8)}[kind]
    x, weights, chosen = np.round(random(3, 256)), np.round(random(4, 130, 256)), np.int64([[3, 0], [0, 2], [3, 1]])
    shares, scales = 2 ** np.round(random(3, 2)), f32(2.0 ** (np.arange(np.prod(shape)) % 7).reshape(shape))
    given = {"plain": {}, "int8": {"B_scale": scales}, "float8": {"A_scale": f32([0.25]), "B_scale": scales}}[kind]
    got = triton_product(x.astype(x_dtype), weights.astype(dtype), chosen, shares, given, kind)
    want = np.einsum("tk,tcnk->tcn", x, weights[chosen]) * shares[..., None] * given.get("A_scale", 1)
    want = want * scales.reshape(4, -1)[chosen] if given else want
    np.testing.assert_equal(got, f32(want.astype(bf16)))
    if kind == "float8":
        with pytest.raises(newir.UnsupportedError, match="neither by blocks nor one"):
            triton_product(x.astype(f8), weights.astype(f8), chosen, shares, given | {"B_scale": random(4, 2, 1)}, kind)


def test_a_generated_name_loses_its_sizes_and_tuning():
    assert plain_type("custom_op.fused_moe_paddle_float8_e4m3fn4130256BLOCK_SIZE_M_64") == "custom_op.fused_moe_paddle"
    assert plain_type("my_fused_moe_paddle_2") == "my_fused_moe_paddle_2"


def test_groups_of_experts_are_chosen_by_their_best_two():
    scores, biased = f32([[1, 2, 3, 4, 5, 6, 7, 8, 9]]), f32([[9, 0, 0, 6, 1, 5, 4, 3, 7]])
    inputs, attrs = {"scores": scores, "scores_with_bias": biased}, {"n_group": 3, "topk_group": 2, "topk": 3}
    got = run_op("noaux_tc", inputs, "output_tensor", routed_scaling_factor=1.9, **attrs)
    assert_close(got, f32([[0, 0, 0, 0.4, 0, 0.6, 0, 0, 0.9]]))


def test_the_token_that_crosses_the_share_is_cut_or_kept_whole():
    newir.seed(0)
    shares, reach = np.tile(f32([0.1, 0.5, 0.4]), (4000, 1)), np.full((4000, 1), 0.6, f32)
    whole = run_op("top_p_sampling_reject", {"probs": shares, "top_p": reach}, "samples", seed=0)
    cut = run_op("top_p_sampling", {"x": shares, "top_ps": reach}, "topp_ids", random_seed=-1)
    for got, want in (whole, [0, 5 / 9, 4 / 9]), (cut, [0, 5 / 6, 1 / 6]):
        np.testing.assert_allclose(np.bincount(got[:, 0]) / 4000, want, atol=0.03)
    assert (run_op("top_p_sampling_reject", {"probs": shares, "top_p": reach * 0}, "samples", seed=3) == 1).all()


def test_a_greedy_search_takes_the_first_of_the_likeliest_tokens():
    got = run_op("xft_greedy_search", {"probs": f32([[0.2, 0.4, 0.4], [0.5, 0.1, 0.4]])}, "next_tokens_ids")
    assert (got.dtype, got.tolist()) == (np.int64, [[1], [0]])

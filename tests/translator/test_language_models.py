"""The fused ops of large language models, against their unfused forms."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

import newir
import unfused
from json_writer import JsonWriter, tensor
from legacy_programs import declare, run_op, translated
from legacy_writer import LegacyWriter
from newir.translator.registry import TRANSCRIBERS
from support import assert_close, random

X, SCALE, BIAS = random(2, 3, 8), random(8, seed=1), random(8, seed=2)
PACKED = Path(__file__).parents[1] / "recorded" / "packed_weights.npz"


@pytest.mark.parametrize("is_neox", [True, False])
@pytest.mark.parametrize("has_tables", [True, False])
def test_rotary_embedding(is_neox, has_tables):
    inputs = {"q": random(2, 3, 4, 8), "k": random(2, 3, 2, 8, seed=1)}
    angles = np.float32(np.arange(5)[:, None, None] / 10000 ** (np.arange(8) // 2 / 4))
    places = np.int64([[4, 0, 2], [1, 1, 3]] if has_tables else [[0, 1, 2]])
    if has_tables:
        inputs |= {"sin": np.sin(angles)[None], "cos": np.cos(angles)[None], "position_ids": places}
    results = run_op("fused_rotary_position_embedding", inputs, "out_q out_k", use_neox_rotary_style=is_neox)
    waves = np.cos(angles[places]), np.sin(angles[places])
    for got, slot in zip(results, "qk", strict=True):
        assert_close(got, unfused.run(newir, "rotated", inputs[slot], *waves, by_halves=not is_neox))


@pytest.mark.parametrize("method", ["gelu", "relu", "geglu", "swiglu"])
def test_bias_and_activation(method):
    got = run_op("fused_bias_act", {"x": X, "bias": BIAS}, "out", act_method=method, quant_scale=-1.0)
    assert_close(got, unfused.run(newir, "activated", X + BIAS, method=method))


@pytest.mark.parametrize(("rounding", "want"), [(0, [0, 2, 100, -4]), (1, [1, 3, 100, -5])])
def test_an_activation_between_integers(rounding, want):
    inputs = {"x": np.int32([[1, 5, 900, -7]]), "dequant_scales": np.full(4, 0.5, "float32")}
    inputs |= {"shift": np.float32([0, 0, 0, -1]), "smooth": np.float32([1, 1, 1, 4.5])}
    levels = {"quant_scale": 0.01, "quant_max_bound": 100.0, "quant_min_bound": -100.0, "quant_round_type": rounding}
    got = run_op("fused_bias_act", inputs, "out", act_method="relu", compute_dtype="fp32", **levels)
    assert (got.dtype, got.tolist()) == ("int8", [want])


@pytest.mark.parametrize(
    ("type", "attrs"), [("rms_norm", {}), ("fused_bias_residual_layernorm", {"residual_alpha": 2.0})]
)
def test_norms_with_a_residual(type, attrs):
    inputs = {"x": X, "bias": SCALE, "residual": X[::-1], "norm_weight": SCALE, "norm_bias": BIAS}
    got, total = run_op(type, inputs, "out residual_out", epsilon=1e-5, begin_norm_axis=2, quant_scale=0.0, **attrs)
    assert_close(total, X + SCALE + X[::-1] * attrs.get("residual_alpha", 1))
    assert_close(got, unfused.run(newir, "normalized", total, SCALE, BIAS, is_rms=type == "rms_norm"))


def test_rms_norm_as_paddle_3_0_saved_it(tmp_path):
    writer = JsonWriter()
    operands = writer.data("x", -1, 3, 8), 0, 0, writer.parameter("w", SCALE), 0
    y, *_ = writer.op("rms_norm", *operands, results=[tensor()] * 3, epsilon=1e-5, begin_norm_axis=2, quant_scale=0.0)
    assert_close(writer.load(tmp_path, y)(X)[0], unfused.run(newir, "normalized", X, SCALE, 0 * BIAS, is_rms=True))


@pytest.mark.parametrize("name", ["int8 80 -1", "int4 80 -1", "int8 70 -1", "int4 70 -1", "int8 80 64", "int4 80 64"])
def test_weights_that_paddle_has_packed(name):
    """The file has a weight, and what Paddle's `weight_quantize` made of it for each dtype, GPU and group size."""
    (kind, arch, group), recorded = name.split(), np.load(PACKED)
    weight, packed, scales = recorded["weight"], recorded[name], recorded[f"{name} scales"]
    inputs = {"x": np.eye(128, dtype="float32"), "weight": packed, "weight_scale": scales, "bias": random(64)}
    got = run_op("weight_only_linear", inputs, "out", weight_dtype=kind, arch=int(arch), group_size=int(group))
    steps = np.float32(scales if group == "-1" else scales.repeat(64, 0))
    assert (abs(got - random(64) - weight) <= steps * 0.501).all()
    if arch == "80":
        attrs = {"algo": f"weight_only_{kind}", "out_dtype": 5, "group_size": int(group)}
        assert_close(run_op("weight_dequantize", {"x": packed, "scale": scales}, "out", **attrs), got - random(64))


def test_memory_efficient_attention():
    inputs = {"query": random(2, 3, 2, 4), "key": random(2, 5, 2, 4, seed=1), "value": random(2, 5, 2, 6, seed=2)}
    bias, attrs = random(2, 2, 3, 5), {"causal": True, "scale": -1.0, "dropout_p": 0.5, "is_test": True}
    got = run_op("memory_efficient_attention", inputs | {"bias": bias}, "output", **attrs)
    mask = bias + np.triu(np.full((3, 5), -1e4, "float32"), 1)
    assert_close(got, unfused.run(newir, "attention", *(x.swapaxes(1, 2).copy() for x in inputs.values()), mask))


def test_top_p_sampling():
    shares = np.float32([0.1, 0.5, 0.15, 0.25])
    inputs = {"x": np.tile(shares, (4000, 1)), "ps": np.full((4000, 1), 0.8, "float32")}
    chosen, ids = run_op("top_p_sampling", inputs, "out ids", seed=3)
    assert_close(chosen, shares[ids])
    assert np.bincount(ids[:, 0]) / 4000 == pytest.approx([0, 0.5 / 0.8, 0.05 / 0.8, 0.25 / 0.8], abs=0.02)


def decoder_weights(act_method="gelu", gqa_group_size=0, **_):
    heads, hidden = (2 + 2 * gqa_group_size,) if gqa_group_size else (3, 2), 12 if "glu" in act_method else 6
    shapes = {"QKVW": (*heads, 8, 16), "QKVBias": (*heads, 8), "OutLinearW": (16, 16), "FFN2Weight": (6, 16)}
    shapes |= {"FFN1Weight": (16, hidden), "FFN1Bias": (hidden,)}
    shapes |= dict.fromkeys("LnScale LnBias FFNLnScale FFNLnBias OutLinearBias FFN2Bias".split(), (16,))
    return {slot: [random(*x, seed=2 * n + m) / 3 for m in (0, 1)] for n, (slot, x) in enumerate(shapes.items())}


def run_decoder(inputs, caches, type="fused_multi_transformer", **attrs):
    writer, lists = LegacyWriter(), {slot: x if isinstance(x, list) else [x] for slot, x in inputs.items()}
    slots = {slot: [f"{slot}{n}" for n in range(len(x))] for slot, x in (lists | {"CacheKV": caches}).items()}
    feed = {f"{slot}{n}": x for slot, values in (lists | {"CacheKV": caches}).items() for n, x in enumerate(values)}
    declare(writer, feed)
    writer.op(type, slots, {"Out": "y", "CacheKVOut": ["new0", "new1"]}, **attrs)
    return newir.static.Executor().run(translated(writer), feed, ["y", "new0", "new1"])


PROMPT, ANGLES, CAUSAL = random(2, 4, 16), random(2, 2, 1, 4, 8), np.triu(np.full((2, 1, 4, 4), -1e4, "float32"), 1)
LLAMA = {"act_method": "swiglu", "norm_type": "rmsnorm", "gqa_group_size": 1, "residual_alpha": 0.5}


@pytest.mark.parametrize(
    "attrs",
    [{"pre_layer_norm": False, "rotary_emb_dims": 2}, LLAMA | {"rotary_emb_dims": 1, "use_neox_rotary_style": False}],
)
def test_a_prompt_and_then_a_token_give_what_all_tokens_give(attrs):
    weights, heads = decoder_weights(**attrs), attrs.get("gqa_group_size", 2)
    want = unfused.run(newir, "decoder", PROMPT, weights, ANGLES, **attrs)
    prompt = {"X": PROMPT[:, :3], "SrcMask": CAUSAL[..., :3, :3], "RotaryPosEmb": ANGLES[..., :3, :]}
    first, *caches = run_decoder(weights | prompt, [np.full((2, 2, heads, 6, 8), np.nan, "float32")] * 2, **attrs)
    token = {"X": PROMPT[:, 3:], "SrcMask": CAUSAL[..., 3:, :], "RotaryPosEmb": ANGLES[..., 3:, :]}
    last, *_ = run_decoder(weights | token | {"TimeStep": np.int32([3])}, caches, **attrs)
    assert_close(np.concatenate([first, last], 1), want)


def test_prompts_of_different_lengths():
    weights, lengths = decoder_weights(), np.int32([3, 1])
    want, weights = unfused.run(newir, "decoder", PROMPT, weights, ANGLES), weights | {"SeqLengths": lengths}
    first, *caches = run_decoder(weights | {"X": PROMPT, "SrcMask": CAUSAL}, [np.zeros((2, 2, 2, 4, 8), "float32")] * 2)
    assert_close(first, want * (np.arange(4) < lengths[:, None])[..., None])
    token = weights | {"X": PROMPT[[0, 1], lengths, None], "TimeStep": np.int32([3])}
    assert_close(run_decoder(token, caches)[0], want[[0, 1], lengths, None])
    with pytest.raises(newir.OutOfRangeError):
        run_decoder(token | {"SeqLengths": lengths + 1}, caches)


def test_a_decoder_in_json_writes_its_caches_in_place(tmp_path):
    writer, weights = JsonWriter(), decoder_weights()

    def together(values):
        return writer.op("0.combine", *values)

    given = {
        slot: together(writer.parameter(f"{slot}{n}", x) for n, x in enumerate(xs)) for slot, xs in weights.items()
    }
    given["CacheKV"] = together(writer.data(name, 2, -1, 2, -1, 8) for name in ("cache0", "cache1"))
    results, attrs = [{"#": "0.t_vec", "D": [tensor()] * 2}, tensor()], {"is_test": True, "dropout_rate": 0.5}
    prompt = {"X": writer.data("prompt", -1, -1, 16), "SrcMask": writer.data("mask", -1, 1, -1, -1)}
    token = {"X": writer.data("token", -1, 1, 16), "TimeStep": writer.data("step", 1, dtype="i32")}
    slots = TRANSCRIBERS["pd_op.fused_multi_transformer"].inputs.split()
    for inputs in given | prompt, given | token:
        _, y = writer.op("fused_multi_transformer_", *(inputs.get(slot, 0) for slot in slots), results=results, **attrs)
    empty = np.zeros((2, 2, 2, 6, 8), "float32")
    (got,) = writer.load(tmp_path, y)(empty, empty, PROMPT[:, :3], CAUSAL[..., :3, :3], PROMPT[:, 3:], [3])
    assert_close(got, unfused.run(newir, "decoder", PROMPT, weights, ANGLES)[:, 3:])


def test_a_prefix_stands_for_the_tokens_that_made_it():
    weights, empty = decoder_weights(), [np.zeros((2, 2, 2, 4, 8), "float32")] * 2
    _, *caches = run_decoder(weights | {"X": PROMPT[:, :1]}, empty)
    keys = [x[0].reshape(2, 2, 2, 4, 4)[:, :, :, 0].reshape(2, 2, 1, 8) for x in caches]
    given = weights | {"PreCaches": [np.stack([key, x[1, :, :, :1]]) for key, x in zip(keys, caches, strict=True)]}
    want = unfused.run(newir, "decoder", PROMPT, weights, ANGLES)
    middle, *caches = run_decoder(given | {"X": PROMPT[:, 1:3], "SrcMask": CAUSAL[..., 1:3, :3]}, empty)
    last, *_ = run_decoder(given | {"X": PROMPT[:, 3:], "TimeStep": np.int32([3])}, caches)
    assert_close(np.concatenate([middle, last], 1), want[:, 1:])


@pytest.mark.parametrize(("causal", "is_padded"), [(False, False), (True, False), (True, True)])
def test_memory_efficient_attention_over_packed_sequences(causal, is_padded):
    query, key, value = random(1, 5, 2, 4), random(1, 8, 2, 4, seed=1), random(1, 8, 2, 6, seed=2)
    inputs = {"query": query, "key": key, "value": value}
    inputs |= {"cu_seqlens_q": np.int32([0, 2, 2, 5]), "cu_seqlens_k": np.int32([0, 3, 4, 8])}
    inputs |= {"seqlen_k": np.int32([2, 1, 3]), "causal_diagonal": np.int32([1, 0, 1])} if is_padded else {}
    got = run_op("memory_efficient_attention", inputs, "output", causal=causal, max_seqlen_q=3, max_seqlen_k=4)
    for rows, keys in (slice(2), slice(3 - is_padded)), (slice(2, 5), slice(4, 8 - is_padded)):
        powers = np.exp(np.einsum("qhd,khd->hqk", query[0, rows], key[0, keys]) / 2)
        powers = np.tril(powers, int(is_padded)) if causal else powers
        assert_close(got[0, rows], np.einsum("hqk,khd->qhd", powers / powers.sum(2, keepdims=True), value[0, keys]))


def test_each_packed_sequence_reads_a_bias_from_its_corner():
    query, key, value, bias = random(1, 5, 2, 4), random(1, 8, 2, 4, seed=1), random(1, 8, 2, 6, seed=2), random(5, 8)
    inputs = {"query": query, "key": key, "value": value}
    inputs |= {"cu_seqlens_q": np.int32([0, 2, 5]), "cu_seqlens_k": np.int32([0, 3, 8])}
    got = run_op("memory_efficient_attention", inputs | {"bias": bias[None, None]}, "output")
    for rows, keys, corner in (slice(2), slice(3), bias[:2, :3]), (slice(2, 5), slice(3, 8), bias[:3, :5]):
        powers = np.exp(np.einsum("qhd,khd->hqk", query[0, rows], key[0, keys]) / 2 + corner)
        assert_close(got[0, rows], np.einsum("hqk,khd->qhd", powers / powers.sum(2, keepdims=True), value[0, keys]))
    with pytest.raises(newir.UnsupportedError, match="a bias for each head"):
        run_op("memory_efficient_attention", inputs | {"bias": random(1, 2, 5, 8)}, "output")


def test_llm_int8_linear():
    x, weight, scales = X.copy(), np.int8(random(5, 8) * 30), abs(random(5)) / 30
    x[0, 1, 2], x[1, 0] = -9, 0
    got = run_op("llm_int8_linear", {"x": x, "weight": weight, "weight_scale": scales, "bias": BIAS[:5]}, "out")
    steps = np.maximum(np.where(abs(x) > 6, 0, abs(x)).max(2, keepdims=True), 1e-9) / 127
    ordinary = np.delete(np.rint(x / steps), 2, 2) @ np.delete(weight, 2, 1).T * steps
    assert_close(got, (ordinary + x[..., 2:3] * weight[:, 2]) * scales + BIAS[:5])


IN_SCALES = {
    "QKV": "qkv_in_scale",
    "OutLinear": "out_linear_in_scale",
    "FFN1": "ffn1_in_scale",
    "FFN2": "ffn2_in_scale",
}


def int8_decoder(x, weights, attrs):
    def linear(x, name, slot):
        levels = np.clip(np.rint(x * 127 * attrs[IN_SCALES[name]][layer]), -127, 127)
        sums = levels @ w[slot].reshape(-1, x.shape[-1]).T
        return sums * w[f"{name}OutScale"] + w[f"{name}Bias"].ravel()

    def attend(x):
        query, key, value = np.moveaxis(linear(x, "QKV", "QKVW").reshape(2, 4, 3, 2, 8), 2, 0)
        powers = np.tril(np.exp(np.einsum("bqhd,bkhd->bhqk", query, key) / 8**0.5))
        blended = np.einsum("bhqk,bkhd->bqhd", powers / powers.sum(3, keepdims=True), value)
        return linear(blended.reshape(x.shape), "OutLinear", "OutLinearW")

    def feed(x):
        hidden = linear(x, "FFN1", "FFN1Weight")
        return linear(hidden * ndtr(hidden), "FFN2", "FFN2Weight")

    def norm(x, name):
        centred = x - x.mean(2, keepdims=True)
        return centred / np.sqrt(x.var(2, keepdims=True) + 1e-5) * w[f"{name}Scale"] + w[f"{name}Bias"]

    for layer in 0, 1:
        w = {slot: values[layer] for slot, values in weights.items()}
        for step, name in (attend, "Ln"), (feed, "FFNLn"):
            x = x + step(norm(x, name)) if attrs["pre_layer_norm"] else norm(x + step(x), name)
    return np.float32(x)


@pytest.mark.parametrize(
    ("pre_layer_norm", "variant"), [(True, ""), (False, ""), (True, "relu"), (True, "untransposed"), (True, "ranges")]
)
def test_a_decoder_in_int8(pre_layer_norm, variant):
    weights, attrs = decoder_weights(), {"pre_layer_norm": pre_layer_norm, "quant_round_type": 1}
    attrs |= {"quant_max_bound": 127.0, "quant_min_bound": -127.0}
    for n, (name, slot) in enumerate(zip(IN_SCALES, ["QKVW", "OutLinearW", "FFN1Weight", "FFN2Weight"], strict=True)):
        weights[slot] = [np.int8(80 * (x if name == "QKV" else x.T)).copy() for x in weights[slot]]
        weights[f"{name}OutScale"] = [
            abs(random(x.size, seed=n + m)) / 9000 for m, x in enumerate(weights[f"{name}Bias"])
        ]
        attrs[IN_SCALES[name]] = [0.5 + n / 8, 1.0 + n / 4]
    want, type = int8_decoder(PROMPT, weights, attrs), "fused_multi_transformer_int8"
    if variant == "relu":
        attrs["act_method"] = variant
    elif variant == "untransposed":
        attrs["trans_qkvw"], weights["QKVW"] = False, [x.reshape(-1, 3, 2, 8) for x in weights["QKVW"]]
    elif variant == "ranges":
        for name, setting in IN_SCALES.items():
            attrs[setting] = [1 / factor for factor in attrs[setting]]
            weights[f"{name}OutScale"] = [np.float32(attrs[setting])[:, None] / weights[f"{name}OutScale"]]
    prompt = {"X": PROMPT[:, :3], "SrcMask": CAUSAL[..., :3, :3]}
    first, *caches = run_decoder(weights | prompt, [np.zeros((2, 2, 2, 6, 8), "float32")] * 2, type, **attrs)
    last, *_ = run_decoder(weights | {"X": PROMPT[:, 3:], "TimeStep": np.int32([3])}, caches, type, **attrs)
    assert_close(np.concatenate([first, last], 1), want)

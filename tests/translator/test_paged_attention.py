"""Attention over pools of blocks, against NumPy for one whole sequence at a time."""

import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from newir.translator.registry import TRANSCRIBERS
from serving_cases import ANGLES, heads_of
from support import assert_close, random

TOKENS, BIAS = random(3, 5, 64), random(64, seed=1)
TABLES, EMPTY = np.int32([[4, 0, 2], [5, -1, -1], [1, 3, -1]]), np.full((6, 2, 2, 8), np.nan, "float32")
CAUSAL = np.triu(np.full((5, 5), -np.inf), 1)
RESULTS = "fmha_out qkv_out key_cache_out value_cache_out"


def attention(heads, mask=CAUSAL):
    query, key, value = heads[:, :4], heads[:, 4:6].repeat(2, 1), heads[:, 6:].repeat(2, 1)
    powers = np.exp(np.einsum("qhd,khd->hqk", query, key) / 8**0.5 + mask[..., : len(heads), : len(heads)])
    return np.float32(np.einsum("hqk,khd->qhd", powers / powers.sum(2, keepdims=True), value).reshape(-1, 32))


def batch(cached, counts, pools=(EMPTY, EMPTY)):
    cached, counts = np.int32(cached)[:, None], np.int32(counts)[:, None]
    inputs = {"qkv": np.concatenate([x[n : n + m] for x, (n,), (m,) in zip(TOKENS, cached, counts, strict=True)])}
    inputs |= {"seq_lens_encoder": counts * (cached == 0), "seq_lens_decoder": cached, "block_tables": TABLES}
    return inputs | {"cu_seqlens_q": np.int32([0, *counts.cumsum()]), "key_cache": pools[0], "value_cache": pools[1]}


def run(inputs, **attrs):
    return run_op("block_multihead_attention", inputs, RESULTS, block_size=2, **attrs)


@pytest.mark.parametrize("by_halves", [True, False])
def test_prompts_and_then_a_mixed_batch(by_halves):
    angles = np.tile(ANGLES, 1 + by_halves)
    extra = {"rope_emb": np.float32([np.cos(angles), np.sin(angles)])[:, None, :, None], "qkv_bias": BIAS}
    attrs, heads = {"use_neox_style": by_halves, "rope_theta": 50.0}, [heads_of(x + BIAS, by_halves) for x in TOKENS]
    want = list(map(attention, heads))
    got, turned, *pools = run(batch([0, 0, 0], [4, 1, 0]) | extra, **attrs)
    assert_close(got, np.concatenate([want[0][:4], want[1][:1]]))
    assert_close(turned[:4], np.float32(heads[0][:4]).reshape(4, 64))
    got, _, keys, values = run(batch([4, 0, 0], [1, 0, 3], pools) | extra, **attrs)
    assert_close(got, np.concatenate([want[0][4:], want[2][:3]]))
    assert_close(keys[2, :, 0], np.float32(heads[0][4, 4:6]))
    assert_close(values[3, :, 0], np.float32(heads[2][2, 6:]))
    assert np.isnan(keys[[2, 3, 5], :, 1]).all()


def test_masks_and_an_idle_sequence():
    mask, later = random(3, 1, 4, 4), random(3, 4, 1, 9, seed=1)
    inputs = batch([0, 0, 0], [3, 1, 0]) | {"seq_lens_encoder": np.int32([[3], [0], [0]]), "mask": mask}
    got, _, *pools = run(inputs)
    assert_close(got, np.concatenate([attention(heads_of(TOKENS[0, :3]), mask[0]), np.zeros((1, 32), "float32")]))
    assert np.isnan(pools[0][5]).all()
    got, *_ = run(batch([3, 0, 0], [1, 0, 0], pools) | {"mask": mask, "tgt_mask": later})
    assert_close(got, attention(heads_of(TOKENS[0, :4]), later[0])[3:])


def test_the_inputs_may_have_room_for_more_sequences():
    mask, later, prefix = random(3, 1, 4, 4), random(3, 4, 1, 9, seed=1), random(3, 2, 1, 8)
    inputs = batch([0, 0, 0], [3, 1, 0]) | {"mask": mask, "tgt_mask": later}
    inputs |= {"pre_key_cache": prefix, "pre_value_cache": -prefix}
    roomy = inputs | {"cu_seqlens_q": inputs["cu_seqlens_q"][:3], "seq_lens_encoder": np.int32([3, 1, 2])}
    for got, want in zip(run(roomy), run(inputs), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-6)
    with pytest.raises(newir.OutOfRangeError):
        run(inputs | {"seq_lens_decoder": np.int32([0, 0])})


def test_between_integers():
    x, ones = np.arange(64, dtype="int32")[None], np.ones(32, "float32")
    inputs = {"qkv": x, "qkv_out_scale": np.full(64, 0.5, "float32"), "out_shift": ones, "out_smooth": 2 * ones}
    levels = {"out_scale": 1 / 64, "quant_max_bound": 64.0, "quant_min_bound": -64.0, "quant_round_type": 1}
    got, same, *_ = run(batch([0, 0, 0], [0, 1, 0]) | inputs, **levels)
    want = np.minimum(x.reshape(8, 8)[6:].repeat(2, 0).reshape(1, 32) + 2, 64)
    assert (got.dtype, got.tolist(), same.tolist()) == ("int8", want.tolist(), x.tolist())


@pytest.mark.parametrize("tables", [TABLES, TABLES[:, :1]])
def test_a_token_needs_a_block(tables):
    with pytest.raises(newir.OutOfRangeError):
        run(batch([0, 2, 0], [0, 1, 0]) | {"block_tables": tables})


@pytest.mark.parametrize("has_mask", [True, False])
def test_a_prefix_comes_before_each_prompt(has_mask):
    """It is the keys and values of each sequence's first token, so the rest attends as if that had been given."""
    heads, mask = list(map(heads_of, TOKENS)), random(3, 1, 4, 4)
    prefix = {"pre_key_cache": np.float32(heads)[:, 0, 4:6, None], "pre_value_cache": np.float32(heads)[:, 0, 6:, None]}
    inputs = batch([0, 0, 0], [3, 0, 1]) | prefix | {"qkv": np.concatenate([TOKENS[0, 1:4], TOKENS[2, 1:2]])}
    got, _, *pools = run(inputs | ({"mask": mask[:, :, 1:]} if has_mask else {}))
    want = [attention(heads[n][:end], mask[n] * has_mask)[1:] for n, end in ((0, 4), (2, 2))]
    assert_close(got, np.concatenate(want))
    assert np.isnan(pools[0][5]).all()
    got, *_ = run(batch([3, 0, 0], [1, 0, 0], pools) | prefix | {"qkv": TOKENS[0, 4:]})
    assert_close(got, attention(heads[0])[4:])


SCALES = {"k": np.float32([20, 90]), "v": np.float32([30, 10])}
QUANTISED = {f"cache_{x}_quant_scales": y for x, y in SCALES.items()}
QUANTISED |= {f"cache_{x}_dequant_scales": 1 / y for x, y in SCALES.items()}


def test_quantised_caches_round_only_what_earlier_calls_brought():
    heads, scales = heads_of(TOKENS[0]), np.concatenate(list(SCALES.values()))[:, None]
    levels = np.clip(np.rint(heads[:, 4:] * scales), -127, 127)
    got, _, *pools = run(batch([0, 0, 0], [4, 0, 0], [np.zeros(EMPTY.shape, "uint8")] * 2) | QUANTISED)
    assert_close(got, attention(heads)[:4])
    got, _, keys, values = run(batch([4, 0, 0], [1, 0, 0], pools) | QUANTISED)
    heads[:4, 4:] = levels[:4] / scales
    assert_close(got, attention(heads)[4:])
    assert (keys[4, :, 1] == levels[1, :2] + 128).all()
    assert (values[2, :, 0] == levels[4, 2:] + 128).all()


def test_scales_that_the_op_finds_itself_are_a_gap():
    with pytest.raises(newir.UnsupportedError, match="writes scales into its own inputs"):
        run(batch([0, 0, 0], [1, 0, 0], [np.zeros(EMPTY.shape, "uint8")] * 2) | QUANTISED, dynamic_cachekv_quant=True)


def test_json_with_unknown_sizes_writes_the_caches_in_place(tmp_path):
    writer, slots = JsonWriter(), TRANSCRIBERS["pd_op.block_multihead_attention"].inputs.split()
    given, feed = {slot: writer.data(slot, -1, 2, 2, 8) for slot in ("key_cache", "value_cache")}, [EMPTY, EMPTY]
    shapes = {"qkv": (-1, 64), "seq_lens_encoder": (-1, 1), "seq_lens_decoder": (-1, 1), "cu_seqlens_q": (-1,)}
    for step, inputs in enumerate([batch([0, 0, 0], [2, 1, 0]), batch([2, 1, 0], [1, 1, 0])]):
        for slot, shape in (shapes | {"block_tables": (-1, -1)}).items():
            given[slot] = writer.data(f"{slot}{step}", *shape, dtype="f32" if slot == "qkv" else "i32")
            feed.append(inputs[slot])
        y, *_ = writer.op("block_multihead_attention_", *(given.get(x, 0) for x in slots), results=[tensor()] * 4)
    (got,) = writer.load(tmp_path, y)(*feed)
    assert_close(got, np.stack([attention(heads_of(TOKENS[0]))[2], attention(heads_of(TOKENS[1]))[1]]))

"""Attention over padded prompts and over a cache, against the unfused form for one sequence at a time."""

import numpy as np
import pytest

import newir
import unfused
from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from support import assert_close, random

QUERY, KEY, VALUE = random(2, 4, 3, 8), random(2, 2, 5, 8, seed=1), random(2, 2, 5, 8, seed=2)
EMPTY = np.full((2, 2, 2, 4, 8), np.nan, "float32")


def attention(query, key, value, mask):
    """For [heads, length, width], with two heads of the query for each of the others."""
    operands = query[None], key[None].repeat(2, 1), value[None].repeat(2, 1), np.float32(mask)
    return unfused.run(newir, "attention", *operands)[0].swapaxes(0, 1)


def token(step):
    return np.concatenate([x[:, :, step] for x in (QUERY, KEY, VALUE)], 1).reshape(2, -1)


def token_attention(inputs, **attrs):
    return run_op("masked_multihead_attention", inputs, "out cache_kv_out", **attrs)


@pytest.mark.parametrize(("causal", "prefix", "has_mask"), [(True, 0, False), (False, 1, True)])
def test_padded_prompts(causal, prefix, has_mask):
    lengths, mask, value = np.int32([[3], [2]]), random(2, 1, 7, 7) * has_mask, VALUE.copy()
    value[:, :, 4] = np.nan
    inputs = {"query": QUERY, "key": KEY, "value": value, "seq_lens": lengths, "kv_seq_lens": lengths}
    attrs = {"scale": 8**-0.5, "causal": causal, "pre_cache_length": prefix}
    inputs |= {"mask": mask} if has_mask else {}
    got = run_op("variable_length_memory_efficient_attention", inputs, "out", **attrs)
    for n, (count,) in enumerate(lengths):
        seen = (mask[n] + causal * np.triu(np.full((7, 7), -1e4), 1))[:, :count, : count + prefix]
        want = attention(QUERY[n, :, :count], KEY[n, :, : count + prefix], VALUE[n, :, : count + prefix], seen)
        assert_close(got[n, :, :count], want)
        assert not got[n, :, count:].any()


@pytest.mark.parametrize("by_halves", [True, False])
def test_tokens_one_by_one_give_what_all_give(by_halves):
    cache, bias, angles, mask = EMPTY, random(8, 8), random(2, 2, 1, 3, 8), random(2, 1, 1, 3)
    query, key = (unfused.run(newir, "rotated", x, *angles, by_halves=by_halves) for x in (QUERY, KEY[:, :, :3]))
    for step in range(3):
        inputs = {"x": token(step) - bias.ravel(), "bias": bias, "cache_kv": cache, "src_mask": mask[..., : step + 1]}
        inputs["rotary_tensor"] = angles[:, :, :, step, None]
        got, cache = token_attention(inputs, seq_len=1, rotary_emb_dims=1, use_neox_rotary_style=by_halves)
    for n in range(2):
        assert_close(got[n], attention(query[n, :, 2:], key[n], VALUE[n, :, :3], mask[n]).ravel())
    assert_close(cache[0].reshape(2, 2, 2, 4, 4)[:, :, :, 1].reshape(2, 2, 8), key[:, :, 1])


def test_lengths_place_a_token_or_skip_it():
    inputs = {"x": token(0), "cache_kv": EMPTY, "src_mask": random(2, 1, 1, 9)}
    got, cache = token_attention(inputs | {"sequence_lengths": np.int32([[0], [-1]])})
    assert_close(got, np.stack([VALUE[0, :, 0].repeat(2, 0).ravel(), np.zeros(32, "float32")]))
    assert np.isnan(cache[:, 1]).all()
    with pytest.raises(newir.OutOfRangeError):
        token_attention(inputs | {"sequence_lengths": np.int32([[0], [4]])})


def test_a_token_between_integers():
    x, ones = np.int32(np.arange(128).reshape(2, 64)), np.ones(32, "float32")
    inputs = {"x": x, "qkv_out_scale": np.full((8, 8), 0.5, "float32"), "out_shift": ones, "out_smooth": 2 * ones}
    inputs |= {"cache_kv": EMPTY, "sequence_lengths": np.int32([0, 0])}
    levels = {"out_scale": 0.01, "quant_max_bound": 100.0, "quant_min_bound": -100.0, "quant_round_type": 1}
    got, _ = token_attention(inputs, compute_dtype="fp32", **levels)
    want = np.minimum(x.reshape(2, 8, 8)[:, 6:].repeat(2, 1).reshape(2, 32) + 2, 100)
    assert (got.dtype, got.tolist()) == ("int8", want.tolist())
    with pytest.raises(newir.UnsupportedError, match="writes only int8"):
        token_attention(inputs, compute_dtype="fp32", **levels | {"quant_max_bound": 448.0})


def test_json_with_unknown_sizes_writes_the_cache_in_place(tmp_path):
    writer = JsonWriter()
    cache, table = writer.data("cache", 2, -1, 2, -1, 8), writer.data("table", 2, -1, 1, 1, 8)
    for step in range(2):
        operands = writer.data(f"x{step}", -1, 64), cache, 0, writer.data(f"mask{step}", -1, 1, 1, -1), 0, 0, table
        y, *_ = writer.op(
            "masked_multihead_attention_", *operands, 0, 0, 0, 0, results=[tensor()] * 3, rotary_emb_dims=1
        )
    mask, still = random(2, 1, 1, 2), np.stack([np.ones((2, 1, 1, 8), "float32"), np.zeros((2, 1, 1, 8), "float32")])
    (got,) = writer.load(tmp_path, y)(EMPTY, still, token(0), mask[..., :1], token(1), mask)
    assert_close(got[1], attention(QUERY[1, :, 1:2], KEY[1, :, :2], VALUE[1, :, :2], mask[1]).ravel())


def test_prompts_in_json_with_unknown_sizes(tmp_path):
    writer, mask = JsonWriter(), random(2, 1, 6, 6)
    operands = [writer.data(name, -1, heads, -1, 8) for name, heads in (("q", 4), ("k", 2), ("v", 2))]
    operands += [writer.data("lengths", -1, 1, dtype="i32")] * 2 + [writer.data("mask", -1, 1, -1, -1)]
    y = writer.op("variable_length_memory_efficient_attention", *operands, scale=8**-0.5, causal=False)
    (got,) = writer.load(tmp_path, y)(QUERY, KEY, VALUE, np.int32([[1], [3]]), mask)
    assert_close(got[1], attention(QUERY[1], KEY[1, :, :3], VALUE[1, :, :3], mask[1, :, :3, :3]))


def test_beams_borrow_earlier_tokens():
    cache, x = random(2, 4, 1, 3, 4), random(4, 12, seed=1)  # a key of four floats is one strip
    table = np.int32([[[1, 0, 1], [0, 1, 9]], [[0, 1, 9], [1, 0, 9]]])
    inputs = {"x": x, "cache_kv": cache, "sequence_lengths": np.int32([2] * 4), "beam_cache_offset": table}
    got, written = token_attention(inputs)
    for n, rows in enumerate([[1, 0], [1, 1], [2, 3], [3, 3]]):
        keys, values = (np.vstack([cache[half, rows, 0, [0, 1]], x.reshape(4, 3, 4)[n, half + 1]]) for half in (0, 1))
        powers = np.exp(keys @ x[n, :4] / 2)
        assert_close(got[n], powers @ values / powers.sum())
    assert_close(written[..., :2, :], cache[..., :2, :])

"""Attention of tokens that follow cached ones, against NumPy for one whole sequence at a time."""

import ml_dtypes
import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from support import assert_close, random

f32, i32 = np.float32, np.int32
TOKENS, TABLES = random(3, 6, 64), i32([[4, 0, 2], [5, -1, -1], [1, 3, -1], [-1] * 3])
EMPTY, ANGLES = np.full((6, 2, 2, 8), np.nan, f32), np.arange(6)[:, None] * 50.0 ** (-np.arange(4) / 4)
ATTRS = {"compute_type": "fp16", "cache_quant_type": "none", "use_neox_rotary_style": False, "causal": True}


def heads_of(tokens, by_halves=None):
    """Four of queries, two of keys and two of values. A pair of features turns as a complex number."""
    x = np.float64(tokens).reshape(len(tokens), 8, -1)
    if by_halves is not None:
        real, imaginary = (slice(4), slice(4, 8)) if by_halves else (slice(0, 8, 2), slice(1, 8, 2))
        turned = (x[:, :6, real] + 1j * x[:, :6, imaginary]) * np.exp(1j * ANGLES[: len(x), None])
        x[:, :6, real], x[:, :6, imaginary] = turned.real, turned.imag
    return x


def blend(query, key, value, scale, causal=True):
    key, value = (x.repeat(query.shape[1] // x.shape[1], 1) for x in (key, value))
    powers = np.exp(np.einsum("qhd,khd->hqk", np.float64(query), key) * scale)
    powers = np.tril(powers, len(key) - len(query)) if causal else powers
    return f32(np.einsum("hqk,khd->qhd", powers / powers.sum(2, keepdims=True), value).reshape(len(query), -1))


def attention(heads, scale=None, causal=True):
    return blend(heads[:, :4], heads[:, 4:6], heads[:, 6:], scale or heads.shape[2] ** -0.5, causal)


def batch(cached, counts, prompts, pools=(EMPTY, EMPTY), tokens=TOKENS):
    """The lengths have room for one more sequence than the step has."""
    inputs = {"qkv": np.concatenate([x[n : n + m] for x, n, m in zip(tokens, cached, counts, strict=True)])}
    inputs |= {"seq_lens_encoder": i32([*prompts, 0])[:, None], "seq_lens_decoder": i32([*cached, 0])[:, None]}
    inputs |= {"seq_lens_this_time": i32(counts)[:, None], "block_tables": TABLES}
    return inputs | {"key_cache": pools[0], "value_cache": pools[1]}


def run(inputs, optional=None, **attrs):
    inputs = inputs | {f"{slot}@OPTIONAL": x for slot, x in (optional or {}).items()}
    return run_op("append_attention", inputs, "fmha_out qkv_out key_cache_out value_cache_out", **ATTRS | attrs)


@pytest.mark.parametrize("by_halves", [True, False])
def test_prompts_and_then_a_token_a_prompts_second_part_and_drafts(by_halves):
    angles, heads = np.tile(ANGLES, 1 + by_halves), [heads_of(x, by_halves) for x in TOKENS]
    table, want = {"rotary_embs": f32([np.cos(angles), np.sin(angles)])[:, None, :, None]}, list(map(attention, heads))
    got, turned, *pools = run(batch([0, 0, 0], [3, 1, 2], [3, 1, 2]), table, use_neox_rotary_style=by_halves)
    assert_close(got, np.concatenate([want[0][:3], want[1][:1], want[2][:2]]))
    assert_close(turned[:3], f32(heads[0][:3]).reshape(3, 64))
    inputs = batch([3, 1, 2], [3, 1, 2], [3, 0, 0], pools)
    got, _, keys, values = run(inputs, table, use_neox_rotary_style=by_halves, speculate_decoder=True)
    assert_close(got, np.concatenate([want[0][3:], want[1][1:2], want[2][2:4]]))
    assert_close(keys[2].swapaxes(0, 1), f32(heads[0][4:, 4:6]))
    assert_close(values[5].swapaxes(0, 1), f32(heads[1][:2, 6:]))


def test_a_scale_of_its_own_no_causal_mask_and_an_idle_sequence():
    got, _, keys, _ = run(batch([0, 0, 0], [3, 1, 0], [3, 0, 0]), softmax_scale=0.7, causal=False)
    assert_close(got, np.concatenate([attention(heads_of(TOKENS[0, :3]), 0.7, False), np.zeros((1, 32), f32)]))
    assert np.isnan(keys[5]).all()


def test_values_may_be_narrower_than_keys():
    heads = heads_of(TOKENS[0, :3])
    inputs = batch([0, 0, 0], [3, 0, 0], [3, 0, 0], (EMPTY, EMPTY[..., :4]))
    got, *_ = run(inputs | {"qkv": TOKENS[0, :3, :56]})
    assert_close(got, blend(heads[:, :4], heads[:, 4:6], heads[:, 6].reshape(3, 2, 4), 8**-0.5))


def test_between_narrow_types():
    x, inputs = np.arange(64, dtype=i32)[None], batch([0, 0, 0], [0, 1, 0], [0, 1, 0], [np.float16(EMPTY)] * 2)
    given = {"qkv_out_scales": np.full(64, 0.5, f32), "qkv_bias": np.ones(64, "float16")}
    given |= {"out_linear_shifts": np.ones(32, "float16"), "out_linear_smooths": np.full(32, 4, "float16")}
    value = x.reshape(8, 8)[6:].repeat(2, 0).reshape(1, 32) / 2 + 1
    got, qkv, *_ = run(inputs | {"qkv": x}, given)
    assert_close(got, np.float16(value))
    assert_close(qkv, np.float16(x / 2 + 1))
    got, *_ = run(
        inputs | {"qkv": x}, given, out_linear_in_scale=1 / 127, quant_max_bound=127.0, quant_min_bound=-127.0
    )
    assert_close(got, np.int8(np.minimum((value + 1) * 4, 127)))
    got, *_ = run(inputs | {"qkv": x}, given, out_linear_in_scale=1 / 32, quant_max_bound=448.0, quant_min_bound=-448.0)
    assert got.tobytes() == np.minimum(value * 14, 448).astype(ml_dtypes.float8_e4m3fn).tobytes()


def place_in_block(row, column, width):
    """Where the kernel that adds one token puts an element."""
    line = row // 16 * 16 + row % 8 + column // 16 % 2 * 8
    return (
        line * width + column // 32 * 32 + row % 16 // 8 * 16 + column % 8 // 2 * 4 + column % 16 // 8 * 2 + column % 2
    )


def test_int8_caches_are_shuffled_and_serve_the_new_tokens_too():
    tokens, scales = random(3, 70, 8 * 32), f32([20, 90, 30, 10])
    given = {"cache_k_quant_scales": scales[:2], "cache_v_quant_scales": scales[2:]}
    given |= {"cache_k_dequant_scales": 1 / scales[:2], "cache_v_dequant_scales": 1 / scales[2:]}
    heads, pools = heads_of(tokens[0]), [np.zeros((6, 2, 64, 32), "uint8")] * 2
    levels = np.clip(np.rint(f32(heads[:, 4:]) * scales[:, None]), -127, 127)
    heads[:, 4:] = levels / scales[:, None]
    for cached, count in (0, 69), (69, 1):
        inputs = batch([cached, 0, 0], [count, 0, 0], [69 - cached, 0, 0], pools, tokens)
        got, _, *pools = run(inputs, given, cache_quant_type="cache_int8")
        assert_close(got, attention(heads)[cached : cached + count])
    token, feature = np.ogrid[:64, :32]
    keys, values = (x[4].reshape(2, -1) for x in pools)
    assert (keys[:, place_in_block(token, feature, 32)] == levels[:64, :2].swapaxes(0, 1) + 128).all()
    assert (values[:, place_in_block(feature, token, 64)] == levels[:64, 2:].swapaxes(0, 1) + 128).all()


@pytest.mark.parametrize("tables", [TABLES, TABLES[:, :1], TABLES[:1], TABLES + 9])
def test_a_token_needs_a_block(tables):
    with pytest.raises(newir.OutOfRangeError):
        run(batch([0, 2, 0], [0, 1, 0], [0, 0, 0]) | {"block_tables": tables})


def test_what_is_not_understood_is_a_gap():
    inputs = batch([0, 0, 0], [1, 0, 0], [1, 0, 0])
    with pytest.raises(newir.UnsupportedError, match="attn_mask"):
        run(inputs, {"attn_mask": random(1, 1)})
    with pytest.raises(newir.UnsupportedError, match="cache_int4_zp"):
        run(inputs, cache_quant_type="cache_int4_zp")


@pytest.mark.parametrize("count", [10, 11, 12])
def test_the_plan_of_tiles_in_each_release(tmp_path, count):
    writer = JsonWriter()
    prompt, cached, brought = (writer.data(name, -1, 1, dtype="i32") for name in "abc")
    longest = writer.op("blha_get_max_len", prompt, cached, brought, results=[tensor()] * 2)
    attrs = {"group_size": 8, "block_size": 4, "decoder_step_token_num": 3, "results": [tensor()] * count}
    plan = writer.op("3.get_block_shape_and_split_kv_block", prompt, cached, *longest, brought, brought, **attrs)
    model = writer.load(tmp_path, *longest, *plan[:9], plan[-1])
    got = [x.tolist() for x in model(i32([[9], [0], [1], [50]]), i32([[0], [7], [4], [50]]), i32([[9], [3], [1]]))]
    assert got[:5] == [[9], [7], [0, 0, 2], [0, 1, 0], [3]]
    assert got[5:] == [[0, 0, 0, 2], [0, 1, 2, 0], [4], [1, 1], [0, 1], [2], [10]]
    assert [x.tolist() for x in model(i32([[0]]), i32([[3]]), i32([[1]]))][2:5] == [[], [], [0]]


@pytest.mark.parametrize("causal", [True, False])
def test_flash_attention_over_packed_sequences(tmp_path, causal):
    writer, query, key, value = JsonWriter(), random(5, 4, 8), random(7, 2, 8), random(7, 2, 6)
    operands = [writer.data(name, -1, *x.shape[1:]) for name, x in zip("qkv", (query, key, value), strict=True)]
    operands += [writer.data(name, -1, dtype="i32") for name in "ab"] + [0, 0, writer.full(3), writer.full(4)]
    y, *_ = writer.op("flash_attn_unpadded", *operands, results=[tensor()] * 4, scale=0.3, dropout=0.0, causal=causal)
    model = writer.load(tmp_path, y)
    want = [blend(query[a:b], key[c:d], value[c:d], 0.3, causal) for a, b, c, d in [(0, 2, 0, 4), (2, 5, 4, 7)]]
    assert_close(
        model(query, key, value, i32([0, 2, 2, 5]), i32([0, 4, 4, 7]))[0], np.concatenate(want).reshape(5, 4, 6)
    )
    with pytest.raises(newir.Error, match="offsets"):
        model(query, key, value, i32([0, 2, 2, 5]), i32([0, 4, 4, 9]))

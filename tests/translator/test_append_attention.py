"""Attention of tokens that follow cached ones, against NumPy for one whole sequence at a time."""

import ml_dtypes
import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from newir.formats.custom_ops import GENERATION_OPS
from serving_cases import (
    ANGLES,
    ATTRS,
    EMPTY,
    STEP,
    TABLES,
    TOKENS,
    attention,
    batch,
    blend,
    declared,
    heads_of,
    in_place,
)
from support import assert_close, random

f32, i32 = np.float32, np.int32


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


def nibbles(pool, row, column, width):
    """Where the kernel that adds one token puts an element, in a matrix of `width` bytes a line."""
    line, lane = row // 16 * 16 + row % 8 + column // 16 % 4 // 2 * 8, column % 8 // 2
    byte = column // 64 * 32 + column // 16 % 2 * 16 + lane * 4 + column % 16 // 8 * 2 + column % 2
    return pool[:, line * width + byte] >> row % 16 // 8 * 4 & 15


def int4_inputs(up, zeros):
    parts = {"quant_scales": up, "dequant_scales": 1 / up, "zp": zeros}
    return {
        f"cache_{name}_{slot}": x[n : n + 2].ravel() for slot, x in parts.items() for name, n in (("k", 0), ("v", 2))
    }


@pytest.mark.parametrize("declared_width", [64, 128])
def test_int4_caches_have_a_scale_and_a_zero_point_for_each_feature(declared_width):
    tokens, up, zeros = random(3, 72, 8 * 128), 3 + np.abs(random(4, 128, seed=1)), random(4, 128, seed=2)
    heads, before = heads_of(tokens[0]), np.random.default_rng(0).integers(0, 256, (6, 2, 64, declared_width), "uint8")
    levels, pools = np.clip(np.rint(f32(heads[:, 4:]) * up + zeros), -8, 7), [before] * 2
    heads[:, 4:] = (levels - zeros) / up
    for cached, count, prompt in (0, 69, 69), (69, 1, 0), (70, 2, 0):
        inputs = batch([cached, 0, 0], [count, 0, 0], [prompt, 0, 0], pools, tokens)
        got, _, *pools = run(inputs, int4_inputs(up, zeros), cache_quant_type="cache_int4_zp")
        assert_close(got, attention(heads)[cached : cached + count])
    keys, values, old = (x.reshape(-1, 2, 64 * 64) for x in (*pools, before))
    for block, part in (4, levels[:64]), (0, levels[64:]):
        token, feature = np.ogrid[: len(part), :128]
        assert (nibbles(keys[block], token, feature, 64) == part[:, :2].swapaxes(0, 1) + 8).all()
        assert (nibbles(values[block], feature, token, 32) == part[:, 2:].swapaxes(0, 1) + 8).all()
    assert all((np.delete(x, [0, 4], 0) == np.delete(old, [0, 4], 0)).all() for x in (keys, values))


@pytest.mark.parametrize(
    ("size", "scales", "zeros", "message"),
    [(32, 64, 64, "tiles of 16 by 64"), (64, 1, 1, "one for each feature"), (64, 64, 1, "not 64 for each head")],
)
def test_int4_caches_of_wrong_shapes(size, scales, zeros, message):
    inputs = batch([0], [1], [1], [np.zeros((6, 2, size, 32), "uint8")] * 2, random(1, 1, 8 * 64))
    with pytest.raises(newir.Error, match=message):
        run(inputs, int4_inputs(np.ones((4, scales), f32), np.ones((4, zeros), f32)), cache_quant_type="cache_int4_zp")


@pytest.mark.parametrize("tables", [TABLES, TABLES[:, :1], TABLES[:1], TABLES + 9])
def test_a_token_needs_a_block(tables):
    with pytest.raises(newir.OutOfRangeError):
        run(batch([0, 2, 0], [0, 1, 0], [0, 0, 0]) | {"block_tables": tables})


def test_what_is_not_understood_is_a_gap():
    inputs = batch([0, 0, 0], [1, 0, 0], [1, 0, 0])
    with pytest.raises(newir.UnsupportedError, match="attn_mask"):
        run(inputs, {"attn_mask": random(1, 1)})
    with pytest.raises(newir.UnsupportedError, match="float32 caches are cache_int4_zp"):
        run(inputs, cache_quant_type="cache_int4_zp")
    with pytest.raises(newir.UnsupportedError, match="cache_fp8"):
        run(inputs | {"key_cache": np.zeros(EMPTY.shape, "uint8")}, cache_quant_type="cache_fp8")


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


def test_appended_attention_with_unknown_sizes_writes_the_caches_in_place(tmp_path):
    writer, feed = JsonWriter(), {"key_cache": EMPTY, "value_cache": EMPTY}
    caches = declared(writer, feed)
    for step, inputs in enumerate([batch([0, 0, 0], [2, 1, 0], [2, 1, 0]), batch([2, 1, 0], [1, 1, 0], [0, 0, 0])]):
        named = {f"{slot}{step}": x for slot, x in inputs.items() if slot not in caches}
        given, feed = {name[:-1]: x for name, x in declared(writer, named).items()} | caches, feed | named
        operands = (given.get(slot, 0) for slot in GENERATION_OPS["append_attention"].inputs.split())
        y, *_ = writer.op("3.append_attention_", *operands, results=[tensor()] * 4, **ATTRS)
    (got,) = writer.load(tmp_path, y)(*feed.values())
    assert_close(got, np.stack([attention(heads_of(TOKENS[0]))[2], attention(heads_of(TOKENS[1]))[1]]))


@pytest.mark.parametrize("by_halves", [True, False])
def test_tokens_are_turned_by_their_positions(tmp_path, by_halves):
    inputs = STEP | {"position_ids": np.zeros(5, i32), "mask_encoder_batch": np.zeros((5, 1), i32)}
    got = in_place(tmp_path, "get_position_ids_and_mask_encoder_batch", inputs)(inputs)
    places, angles = got["position_ids"], random(7, 2)
    assert (places.tolist(), got["mask_encoder_batch"].ravel().tolist()) == ([0, 1, 2, 5, 6], [1, 1, 1, 0, 0])
    inputs = {"query": random(5, 3, 6), "key": random(5, 6), "position_ids": places}
    inputs["cos_sin_cache"] = np.hstack([np.cos(angles), np.sin(angles)])
    got = in_place(tmp_path, "fused_rotary_position_encoding", inputs, head_size=6, is_neox=by_halves)(inputs)
    real, imaginary = ([0, 1], [2, 3]) if by_halves else ([0, 2], [1, 3])
    for slot in "query", "key":
        want = inputs[slot].reshape(5, -1, 6).copy()
        turned = (want[..., real] + 1j * want[..., imaginary]) * np.exp(1j * angles[places, None])
        want[..., real], want[..., imaginary] = turned.real, turned.imag
        assert_close(got[slot], want.reshape(inputs[slot].shape))


@pytest.mark.parametrize("operands", [34, 35])
def test_latents_are_cached_and_later_tokens_attend_to_them(tmp_path, operands):
    latents, query, pool = random(8, 1, 8), random(5, 3, 8), np.full((6, 1, 4, 8), np.nan, f32)
    pool[1, 0], pool[3, 0, 0] = latents[:4, 0], latents[4, 0]
    new = np.concatenate([random(3, 1, 8), latents[5:7]])
    inputs = {"kv_nope": new[:, 0, :6], "kv_pe": new[..., 6:], "block_tables": TABLES}
    inputs |= {"padding_offsets": i32([0, 0, 0, 5, 5])}
    for type, own, other in ("prefill", "encoder", "decoder"), ("decode", "decoder", "encoder"):
        given = inputs | {"seq_lens": STEP[f"seq_lens_{own}"], f"seq_lens_{other}": STEP[f"seq_lens_{other}"]}
        given["kv_cache"] = pool
        pool = in_place(tmp_path, f"{type}_mla_write_cache", given, max_seq_len=4)(given)["kv_cache"]
        assert np.isnan(pool[3, 0, 1:]).all() == (type == "prefill")
    assert_close(pool[4, 0, :3], new[:3, 0])
    writer, feed = JsonWriter(), {"query": query.reshape(5, 24), "pool": pool, "tables": TABLES} | STEP
    x, cache, tables, brought, prompt, cached = declared(writer, feed).values()
    given = [x, cache, cache, prompt, cached, brought, *[brought] * 3, tables, *[brought] * (operands - 21), *[0] * 11]
    y = writer.op("3.multi_head_latent_attention", *given, nope_size=6, softmax_scale=0.3, causal=True)
    want = blend(query[3:], latents[:7], latents[:7, :, :6], 0.3)
    assert_close(writer.load(tmp_path, y)(*feed.values())[0], np.concatenate([np.zeros((3, 18), f32), want]))


def test_one_model_in_bfloat16_takes_a_prompt_a_lone_token_and_nothing(tmp_path):
    writer, tokens = JsonWriter(), TOKENS[0].astype(ml_dtypes.bfloat16)
    pools, want = [EMPTY.astype(tokens.dtype)] * 2, attention(heads_of(tokens)).astype(tokens.dtype)
    given = declared(writer, batch([0], [1], [1], pools, [tokens]))
    operands = (given.get(slot, 0) for slot in GENERATION_OPS["append_attention"].inputs.split())
    y, _, *caches = writer.op("3.append_attention_", *operands, results=[tensor()] * 4, **ATTRS)
    model = writer.load(tmp_path, y, *caches)
    for cached, count, prompt in (0, 5, 5), (5, 1, 0), (0, 0, 0):
        got, *pools = model(*batch([cached], [count], [prompt], pools, [tokens]).values())
        assert_close(got, want[cached : cached + count])

"""PaddleNLP's custom ops for generation, against NumPy. Paddle has kernels for them only on GPUs."""

import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import declare, deserialized, run_op
from legacy_writer import LegacyWriter
from serving_cases import in_place
from support import assert_close, random

f32, i32, i64 = np.float32, np.int32, np.int64
IDS, LENGTHS = i64([[5, 6, 0, 0], [0, 0, 0, 0], [7, 8, 9, 0]]), i32([[2], [0], [3]])
IS_TOKEN = np.arange(4) < LENGTHS
OFFSETS, PADDING = i32([0, 0, 6, 6, 6]), i32([0, 2, 6])
PACKING = {"padding_offset": OFFSETS, "seq_lens": LENGTHS}


def listed(results):
    return [x.tolist() for x in results]


@pytest.mark.parametrize("slots", [("cum_offsets", "token_num"), ("token_num", "cum_offsets")])
def test_packing_leaves_out_the_padding(slots):
    inputs = {"input_ids": IDS, "seq_len": LENGTHS} | dict(zip(slots, [i32([2, 6, 7]), i64([5])], strict=True))
    got = run_op("get_padding_offset_v2", inputs, "x_remove_padding cum_offsets_out padding_offset cu_seqlens_k")
    assert listed(got) == [[5, 6, 7, 8, 9], PADDING.tolist(), OFFSETS.tolist(), [0, 2, 2, 5]]


def test_one_compiled_model_packs_any_number_of_tokens_and_finds_the_last(tmp_path):
    writer = JsonWriter()
    ids, lengths = writer.data("ids", -1, -1, dtype="i64"), writer.data("lengths", -1, 1, dtype="i32")
    sums, count = writer.data("sums", -1, dtype="i32"), writer.data("count", dtype="i64")
    tokens, padding, _ = writer.op("3.get_padding_offset", ids, sums, count, lengths, results=[tensor()] * 3)
    rows = writer.op("embedding", tokens, writer.parameter("table", table := random(10, 2)))
    model = writer.load(tmp_path, writer.op("3.rebuild_padding", rows, padding, lengths, ids))
    assert_close(model(IDS, LENGTHS, i32([2, 6, 7]), 5)[0], table[[6, 0, 9]] * (LENGTHS > 0))
    assert_close(model(IDS[::2, :2], i32([[1], [2]]), i32([1, 1]), 3)[0], table[[5, 8]])


def test_the_newest_token_is_a_prompts_last_or_the_only_one():
    """The lengths have room for a sequence that is not in the step."""
    inputs = {"tmp_out": (rows := random(3, 4)), "cum_offsets": i32([0, 2, 6])}
    inputs |= {"seq_lens_encoder": i32([[2], [0], [0], [0]]), "seq_lens_decoder": i32([[0], [0], [9], [4]])}
    assert_close(run_op("rebuild_padding_v2", inputs, "out", max_input_length=4), rows[[1, 0, 2]] * (LENGTHS > 0))
    with pytest.raises(newir.OutOfRangeError):
        run_op("rebuild_padding_v2", inputs | {"seq_lens_decoder": i32([0, 0])}, "out", max_input_length=4)


def test_rows_become_padded_heads_and_rows_again():
    rows, padded = random(5, 8 * 3), np.zeros((3, 4, 8, 3), f32)
    padded[IS_TOKEN] = rows.reshape(5, 8, 3)
    inputs = PACKING | {"qkv": rows, "input_ids": IDS}
    heads = run_op("qkv_transpose_split", inputs, "q_out k_out v_out", num_head=4, head_size=3)
    np.testing.assert_equal(heads, np.split(padded.swapaxes(1, 2), [4, 6], 1))
    assert_close(run_op("transpose_remove_padding", PACKING | {"input": heads[0]}, "fmha_out"), rows[:, :12])
    with pytest.raises(newir.OutOfRangeError):
        run_op("qkv_transpose_split", inputs | {"padding_offset": OFFSETS * 2}, "q_out", num_head=4, head_size=3)


@pytest.mark.parametrize("by_halves", [True, False])
def test_a_prompt_is_rotated_by_its_positions(by_halves):
    places, query, key = np.arange(18).reshape(3, 6), random(3, 4, 4, 8), random(3, 2, 4, 8, seed=1)
    inputs = {"input_ids": IDS, "position_ids": places, "head_dim_shape_tensor": np.ones(8, "int8")}
    table = run_op(
        "fused_get_rotary_embedding", inputs, "rotary_embedding", prompt_num=1, theta=100.0, use_neox=by_halves
    )
    inputs = {"q": query, "kv": key, "rotary_emb": table, "seq_lens": LENGTHS}
    results = run_op("encode_rotary_qk", inputs, "rotary_q_out rotary_kv_out", rotary_emb_dims=1, use_neox=by_halves)
    turns = np.exp(1j * (places[:, 1:5] * IS_TOKEN)[:, None, :, None] * 100 ** (-np.arange(4) / 4))
    first, second = (slice(4), slice(4, 8)) if by_halves else (slice(0, 8, 2), slice(1, 8, 2))
    for x, got in zip([query, key], results, strict=True):
        want = (x[..., first] + 1j * x[..., second]) * turns
        assert_close(got[..., first], f32(want.real))
        assert_close(got[..., second], f32(want.imag))


def test_a_prompt_fills_the_start_of_the_cache_that_later_ops_read(tmp_path):
    writer, (keys, values), old = JsonWriter(), random(2, 3, 2, 4, 8), random(2, 4, 2, 5, 8, seed=1)
    operands = [writer.data(name, -1, 2, -1, 8) for name in "kv"] + [writer.data("cache", 2, -1, 2, -1, 8)]
    writer.op("3.write_cache_kv_", *operands, writer.data("lengths", -1, 1, dtype="i32"))
    model, want = writer.load(tmp_path, operands[2], operands[0]), old.copy()
    for n, (count,) in enumerate(LENGTHS):
        want[0, n].reshape(2, 2, 5, 4)[:, :, :count] = keys[n, :, :count].reshape(2, count, 2, 4).swapaxes(1, 2)
        want[1, n, :, :count] = values[n, :, :count]
    np.testing.assert_equal(model(keys, values, old, LENGTHS), [want, keys])
    with pytest.raises(newir.OutOfRangeError):
        model(keys, values, old, LENGTHS + 2)


HISTORY, STOPPED = np.full((3, 3), -1), np.array([[False], [True], [False]])


def test_a_loop_sees_the_history_that_an_op_changes_without_saying_so():
    writer, feed = LegacyWriter(), {"history": HISTORY, "stopped": STOPPED, "step": i64([[0], [0], [-1]])}
    declare(writer, feed)
    writer.op("fill_constant", {}, "turn", shape=[1], value=0.0, dtype=3)
    writer.op("fill_constant", {}, "turns", shape=[1], value=2.0, dtype=3)
    writer.op("less_than", {"X": "turn", "Y": "turns"}, "goes on")
    with writer.block("while", {"Condition": "goes on"}, "step"):
        inputs = {"pre_ids_all": "history", "step_idx": "step", "stop_flags": "stopped"}
        inputs["pre_ids_now"] = writer.op("scale", {"X": "step"}, writer.variable("tokens"), bias=7.0)
        writer.op("set_value_by_flags_and_idx", inputs, {"stop_flags_out": writer.variable("flags")})
        for name in ("step", "turn"):
            writer.op("scale", {"X": name}, name, bias=1.0)
        writer.op("less_than", {"X": "turn", "Y": "turns"}, "goes on")
    writer.op("assign", {"X": "history"}, "result")
    (got,) = newir.static.Executor().run(deserialized(writer), feed, ["result"])
    assert got.tolist() == [[7, 8, -1], [-1] * 3, [7, -1, -1]]


STEP = {"seq_lens_this_time": i32([[2], [1]]), "seq_lens_encoder": i32([[2], [0], [3]])}
STEP |= {"seq_lens_decoder": i32([[0], [4], [0]]), "input_ids": IDS + 1, "stop_flags": np.zeros((3, 1), bool)}


def test_the_history_gets_the_newest_tokens_of_the_sequences_in_the_step():
    inputs = STEP | {"pre_ids_all": HISTORY, "step_idx": i64([[0], [2], [0]])}
    got = run_op("set_value_by_flags_and_idx_v2", inputs, "pre_ids_all_out")
    assert got.tolist() == [[7, -1, -1], [-1, -1, 1], [-1] * 3]
    with pytest.raises(newir.OutOfRangeError):
        run_op("set_value_by_flags_and_idx_v2", inputs | {"step_idx": i64([[3]] * 3)}, "pre_ids_all_out")


def test_the_next_step_has_one_token_for_each_running_sequence():
    inputs = STEP | {"stop_flags": STOPPED, "not_need_stop": np.array([True]), "next_tokens": i64([[20], [21], [22]])}
    slots = "not_need_stop_out seq_lens_this_time_out seq_lens_encoder_out seq_lens_decoder_out input_ids_out"
    for waits in (False, True):
        got = run_op("update_inputs", inputs | {"stop_nums": i64([2]), "is_block_step": STOPPED & waits}, slots)
        assert listed(got[:4]) == [[waits], [[1], [0]], [[0], [0], [3]], [[2], [0], [0]]]
        assert got[4].tolist() == [[20, 7, 1, 1], [21, 1, 1, 1], [8, 9, 10, 1]]


def test_penalties():
    inputs = {"pre_ids": i64([[0, 1, 1, -1, 2], [2, -1, -1, -1, -1], [0] * 5]), "logits": f32([[4, -4, 4, 4]] * 3)}
    inputs |= {f"{kind}_scores": f32([[x]] * 3) for kind, x in [("penalty", 2), ("frequency", 0.5), ("presence", 0.25)]}
    inputs |= {"cur_len": i64([[3], [1], [-1]]), "min_len": i64([[2]] * 3), "eos_token_id": i64([3])}
    want = f32([[1.25, -9.25, 4, 4], [4, -4, 1.25, -1e10], [4, -4, 4, 4]])
    np.testing.assert_equal(run_op("get_token_penalty_multi_scores", inputs, "logits_out"), want)
    inputs |= {"temperatures": f32([[2]] * 3), "bad_tokens": i64([-1, 0])}
    got = run_op("get_token_penalty_multi_scores_v2", inputs, "logits_out")
    np.testing.assert_equal(got, np.where(np.arange(4) == 0, f32(-1e10), want / 2))


def test_a_sequence_stops_at_any_end_token():
    inputs = {"topk_ids": i64([[5], [6], [9]]), "stop_flags": STOPPED, "end_ids": i64([2, 9])}
    got = run_op("set_stop_value_multi_ends", inputs, "topk_ids_out stop_flags_out", mode=2)
    assert listed(got) == [[[5], [2], [9]], [[False], [True], [True]]]
    with pytest.raises(newir.UnsupportedError, match="from a file"):
        run_op("set_stop_value_multi_ends", inputs, "topk_ids_out", mode=0)
    inputs |= {"seq_lens": LENGTHS, "next_tokens": i64([[1]] * 3)}
    got = run_op("set_stop_value_multi_ends_v2", inputs, "topk_ids_out next_tokens_out")
    assert listed(got) == [[[5], [-1], [9]], [[5], [1], [9]]]


@pytest.mark.parametrize("slopes", [None, f32([0.5, 0.25])])
def test_a_mask_opens_at_each_length(tmp_path, slopes):
    type, heads = ("set_mask_value", 1) if slopes is None else ("set_alibi_mask_value", 2)
    inputs = {
        "input_data": np.zeros((3, heads, 1, 4), f32),
        "stop_flags": i32([[0], [1]]) > 0,
        "seq_lens": i32([[3], [1]]),
    }
    inputs |= {} if slopes is None else {"alibi_slopes": slopes, "tgt_pos": i64([[2], [8]])}
    run, want = in_place(tmp_path, type, inputs), np.zeros((3, heads, 1, 4), f32)
    want[[0, 1], :, 0, [3, 1]] = 1 if slopes is None else inputs["tgt_pos"] * slopes
    assert_close(run(inputs)["input_data"], want)
    assert_close(run_op(type, inputs, "sequence_lengths"), i32([[3], [0]]))
    with pytest.raises(newir.OutOfRangeError):
        run(inputs | {"seq_lens": i32([[4], [1]])})

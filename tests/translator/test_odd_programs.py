"""Programs that Paddle would not write: each is refused with its cause."""

import numpy as np
import pytest

import newir
from legacy_programs import run_op, translated
from legacy_writer import LegacyWriter
from serving_cases import in_place
from support import random

f32, i32, i64 = np.float32, np.int32, np.int64
CANDIDATES = {"probs": np.full((1, 4), 0.25, f32), "top_p": f32([0.5, 0.9]), "output_padding_offset": i32([0])}
CANDIDATES_ATTRS = {"candidates_len": 2, "max_seq_len": 4}
RUNNING, ONE, ZERO, KEYS = np.array([False]), i32([1]), i32([0]), random(1, 1, 2, 8)
LENGTHS = {"seq_lens_this_time": ONE, "seq_lens_encoder": ZERO, "seq_lens_decoder": ONE}
DRAFTS = LENGTHS | {"not_need_stop": RUNNING, "stop_flags": RUNNING, "is_block_step": RUNNING, "accept_num": ONE}
DRAFTS |= {"draft_tokens": i64([[1, 2]]), "accept_tokens": i64([[3, 4]]), "actual_draft_token_nums": ONE}
MASK = {"input_data": np.zeros((1, 1, 1, 4), f32), "stop_flags": RUNNING, "seq_lens": ONE}
CACHE = {"input_k": KEYS, "input_v": KEYS, "cache_kv": np.zeros((2, 1, 1, 4, 8), f32), "sequence_lengths": ONE}


@pytest.mark.parametrize(
    ("type", "inputs", "slot", "wrong"),
    [
        ("set_mask_value", MASK, "seq_lens", -2),
        ("write_cache_kv", CACHE, "sequence_lengths", -1),
        ("speculate_update", DRAFTS, "accept_num", 0),
    ],
)
def test_a_write_before_the_start_does_not_count_from_the_end(tmp_path, type, inputs, slot, wrong):
    run = in_place(tmp_path, type, inputs)
    run(inputs)
    with pytest.raises(newir.OutOfRangeError):
        run(inputs | {slot: i32([wrong])})


def test_a_read_before_the_start_does_not_count_from_the_end():
    with pytest.raises(newir.OutOfRangeError, match="-3"):
        run_op(
            "top_p_candidates", CANDIDATES | {"output_padding_offset": i32([-3])}, "verify_tokens", **CANDIDATES_ATTRS
        )
    inputs = {"tmp_out": random(3, 2), "padding_offset": i32([5]), "seq_lens": ONE, "input_ids": i64([[1, 2]])}
    with pytest.raises(newir.OutOfRangeError, match="-5"):
        run_op("rebuild_padding", inputs, "out")


@pytest.mark.parametrize("name", CANDIDATES_ATTRS)
@pytest.mark.parametrize("size", [0, -1, 1.5, "4"])
def test_a_size_is_a_positive_whole_number(name, size):
    with pytest.raises(newir.UnsupportedError, match=f"its {name} is {size!r}, not a whole number"):
        run_op("top_p_candidates", CANDIDATES, "verify_tokens", **CANDIDATES_ATTRS | {name: size})


def test_a_text_is_no_flag():
    with pytest.raises(newir.UnsupportedError, match="its bfloat16 is 'false'"):
        run_op("quantize", {"Input": random(2)}, "Output", bfloat16="false")
    with pytest.raises(newir.UnsupportedError, match="its trans is 'false'"):
        run_op("avx_weight_only", {"x": random(2, 2), "weight": random(2, 2)}, "out", alog="fp16", trans="false")


def test_an_op_that_trips_its_transcriber_is_reported_with_what_it_was_given():
    with pytest.raises(newir.UnsupportedError, match=r"for scores: tensor<4xf32>.*n_group=2"):
        run_op("noaux_tc", {"scores": random(4), "scores_with_bias": random(4)}, "output_tensor", n_group=2)


@pytest.mark.parametrize(
    ("shape", "attrs", "reason"),
    [
        ([-1], {}, "unknown size"),
        ([2], {"dtype": 6}, "not all float64"),
        ([2], {"order": 1}, "order=1"),
        ([2], {"use_align": "no"}, "use_align='no'"),
    ],
)
def test_a_write_to_a_buffer_that_cannot_be_shared_is_not_lost(shape, attrs, reason):
    writer = LegacyWriter()
    x, piece = writer.variable("x", shape), writer.variable("piece", shape)
    writer.op("coalesce_tensor", {"Input": x}, {"Output": piece, "FusedOutput": "all"}, copy_data=True, **attrs)
    writer.op("fill_constant", {}, "all", shape=[1024], value=0.0)
    with pytest.raises(newir.UnsupportedError, match=f"its buffer is used, but .*{reason}"):
        translated(writer)

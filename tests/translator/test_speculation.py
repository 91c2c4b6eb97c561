"""PaddleNLP's ops that change the state of its sequences in place, as JSON, against loops in NumPy."""

import numpy as np
import pytest

import newir
from legacy_programs import run_op
from newir.formats.custom_ops import GENERATION_OPS
from serving_cases import STEP, in_place
from support import assert_close, random

f32, i32, i64 = np.float32, np.int32, np.int64
ENDS = i64([2, 9])


def check(folder, type, slots, loop, count=40, **attrs):
    """On many states of the sequences. `loop` changes its arrays in place."""
    states = [{slot: x[slot] for slot in slots.split()} for x in map(state, range(count))]
    run = in_place(folder, type, states[0], **attrs)
    for inputs in states:
        want = {slot: x.copy() for slot, x in inputs.items()}
        loop(**want)
        np.testing.assert_equal(run(inputs), want)


def state(seed):
    """Some sequences in the step and two beyond it. Each brings a prompt, or up to four tokens, or has stopped."""
    rng, count = np.random.default_rng(seed), 1 + (seed + 1) % 5
    kind = rng.integers(0, 4, count + 2)
    brought = i32(rng.integers(1, 5, count + 2) * (kind > 0))
    prompt = brought * (kind == 1)
    results = np.where(prompt, 1, brought)[:count]
    likeliest, drafts = rng.integers(2, 6, (results.sum() + 1, 3)), rng.integers(2, 6, (count + 2, 4))
    for n, start in enumerate(results.cumsum() - results):
        right = rng.integers(0, max(results[n], 1))
        drafts[n, 1 : 1 + right] = likeliest[start : start + right, 0]
    return {
        **{"seq_lens_this_time": brought[:count], "seq_lens_encoder": prompt, "stop_flags": kind == 0},
        **{"seq_lens_decoder": i32(rng.integers(1, 9, count + 2) * (kind > 1)), "not_need_stop": np.array([True])},
        **{"step_idx": rng.integers(3, 7, count + 2), "max_dec_len": rng.integers(6, 12, count + 2)},
        **{"is_block_step": rng.random(count + 2) < 0.2, "stop_nums": i64([count + 1 + seed % 2])},
        **dict.fromkeys(("end_ids", "end_tokens"), ENDS),
        **dict.fromkeys(("pre_ids", "pre_ids_all"), rng.integers(0, 9, (count + 2, 12))),
        **dict.fromkeys(("input_ids", "accept_tokens", "base_model_draft_tokens"), rng.integers(10, 90, drafts.shape)),
        **{"next_tokens": rng.integers(2, 6, count), "kwargs_next_tokens": rng.integers(10, 90, count + 2)},
        **{"accept_num": i32(rng.integers(1, 5, count + 2)), "draft_tokens": drafts},
        **{"actual_draft_token_nums": i32(rng.integers(0, 4, count + 2)), "inter_next_tokens": likeliest[:, 0].copy()},
        **{"verify_tokens": likeliest, "verify_scores": np.tile(f32([0, 1, 0]), (len(likeliest), 1))},
        **{"actual_candidate_len": i32(rng.integers(0, 4, len(likeliest))), "topp": np.ones(count, f32)},
        "output_cum_offsets": i32(np.arange(count) * 8 - results.cumsum() + results),
    }


def test_the_next_step_counts_stops_and_moves_on(tmp_path):
    def loop(**s):
        s["step_idx"] += ~s["stop_flags"]
        s["stop_flags"] |= s["step_idx"] >= s["max_dec_len"]
        finished = 2
        for n, brought in enumerate(s["seq_lens_this_time"]):
            if s["stop_flags"][n]:
                s["next_tokens"][n] = ENDS[0] if brought else -1
            s["input_ids"][n, 0] = token = s["next_tokens"][n]
            if token != -1:
                s["kwargs_next_tokens"][n] = token
            s["stop_flags"][n] = stops = s["stop_flags"][n] or token in ENDS
            s["seq_lens_decoder"][n] = 0 if stops else s["seq_lens_decoder"][n] + (s["seq_lens_encoder"][n] or 1)
            s["seq_lens_this_time"][n], s["seq_lens_encoder"][n] = not stops, 0
            finished += stops and not s["is_block_step"][n]
        s["not_need_stop"][:] = finished < s["stop_nums"]

    check(tmp_path, "update_inputs_v2", GENERATION_OPS["update_inputs_v2"].inputs, loop)


def test_drafts_are_accepted_while_they_are_the_likeliest(tmp_path):
    """All of a row's probability is on its second candidate, which is drawn if the row has so many."""
    slots, counts = GENERATION_OPS["speculate_verify"].inputs.split(), set()
    passed = [*slots[:3], "stop_flags", "seq_lens_encoder", "seq_lens_decoder", *slots[6:]]
    run = in_place(
        tmp_path, "speculate_verify", dict(zip(slots, map(state(0).get, passed), strict=True)), max_seq_len=8
    )
    for s in map(state, range(60)):
        s["accept_tokens"] = s["accept_tokens"].copy()
        got = run({slot: s[name] for slot, name in zip(slots, passed, strict=True)})
        for n, brought in enumerate(s["seq_lens_this_time"]):
            step, is_right = 0, not (s["stop_flags"][n] or s["is_block_step"][n])
            while is_right and not s["stop_flags"][n]:
                row = n * 8 - s["output_cum_offsets"][n] + step
                tokens, has_draft = s["verify_tokens"][row], not s["seq_lens_encoder"][n] and step + 1 < brought
                is_right = has_draft and s["draft_tokens"][n, step + 1] == tokens[0]
                token = tokens[int(not is_right and s["actual_candidate_len"][row] > 1)]
                s["step_idx"][n] += 1
                s["accept_tokens"][n, step] = token = ENDS[0] if s["step_idx"][n] >= s["max_dec_len"][n] else token
                s["stop_flags"][n], s["accept_num"][n], step = token in ENDS, step + 1, step + 1
            counts.add(step)
        np.testing.assert_equal(list(got.values()), [s[name] for name in passed])
    assert counts == {0, 1, 2, 3, 4}


@pytest.mark.parametrize(("window", "enable_topp"), [(0, False), (1, True), (2, True)])
def test_drafts_are_accepted_while_they_are_candidates_or_open_a_window(tmp_path, window, enable_topp):
    seen = set()

    def accepted(s, n):
        """How many tokens count. It stops the sequence at an end."""
        start, drafts = n * 8 - s["output_cum_offsets"][n], s["draft_tokens"][n, 1 : s["seq_lens_this_time"][n]]
        drafts = drafts[:0] if s["seq_lens_encoder"][n] else drafts
        rows, lengths, place = s["verify_tokens"][start:], s["actual_candidate_len"][start:], 0

        def ends(place, token):
            s["accept_tokens"][n, place] = token = ENDS[0] if s["step_idx"][n] >= s["max_dec_len"][n] else token
            s["stop_flags"][n] = token in ENDS
            return token in ENDS

        while place < len(drafts):
            is_candidate, after = drafts[place] in rows[place, : lengths[place]], slice(place + 1, place + 1 + window)
            is_second = drafts[place] == rows[place, 1] and place + window < len(drafts)
            if not is_candidate and not (is_second and (drafts[after] == rows[after, 0]).all()):
                break
            run = range(place, place + 1 + (0 if is_candidate else window))
            s["step_idx"][n], place = s["step_idx"][n] + len(run), run.stop
            has_ended = any(ends(m, drafts[m]) for m in run)
            seen.add((is_candidate, has_ended))
            if has_ended:
                return place + 1
            if not is_candidate:
                break
        ends(place, rows[place, int(enable_topp and lengths[place] > 1)])
        s["step_idx"][n] += 1
        return place + 1

    def loop(**s):
        count = len(s["seq_lens_this_time"])
        for n in np.flatnonzero(~(s["is_block_step"] | s["stop_flags"])[:count]):
            s["accept_num"][n] = number = accepted(s, n)
            prompt, allowed = s["seq_lens_encoder"][n], s["actual_draft_token_nums"]
            if s["seq_lens_this_time"][n] > 1 and not prompt:
                allowed[n] = min(allowed[n] + 2, 3) if number - 1 == allowed[n] else max(allowed[n] - 1, 1)
            s["seq_lens_decoder"][n], s["seq_lens_encoder"][n] = prompt or s["seq_lens_decoder"][n] + number, 0
            s["draft_tokens"][n, 0] = s["accept_tokens"][n, number - 1]
        finished = np.flatnonzero((s["stop_flags"] & ~s["is_block_step"])[:count])
        s["seq_lens_decoder"][finished], s["not_need_stop"][:] = 0, len(finished) < count

    type, attrs = "speculate_verify_and_update", {"verify_window": window, "enable_topp": enable_topp}
    check(tmp_path, type, GENERATION_OPS[type].inputs, loop, 600, max_seq_len=8, **attrs)
    assert len(seen) == 4


def test_the_last_accepted_token_starts_the_next_drafts(tmp_path):
    def loop(**s):
        count = len(s["seq_lens_this_time"])
        for n in np.flatnonzero(~s["is_block_step"][:count]):
            prompt, accepted, allowed = s["seq_lens_encoder"][n], s["accept_num"][n], s["actual_draft_token_nums"]
            if s["seq_lens_this_time"][n] > 1 and not prompt:
                allowed[n] = min(allowed[n] + 2, 3) if accepted - 1 == allowed[n] else max(allowed[n] - 1, 1)
            s["seq_lens_encoder"][n] = 0
            s["seq_lens_decoder"][n] = 0 if s["stop_flags"][n] else s["seq_lens_decoder"][n] + (prompt or accepted)
            if not s["stop_flags"][n]:
                s["draft_tokens"][n, 0] = s["accept_tokens"][n, accepted - 1]
        s["not_need_stop"][:] = (s["stop_flags"] & ~s["is_block_step"])[:count].sum() < count

    check(tmp_path, "speculate_update", GENERATION_OPS["speculate_update"].inputs, loop)


def test_accepted_tokens_end_at_the_step_in_the_history(tmp_path):
    def loop(pre_ids_all, accept_tokens, accept_num, stop_flags, seq_lens_this_time, step_idx, **_):
        for n in np.flatnonzero(~stop_flags[: len(seq_lens_this_time)]):
            pre_ids_all[n, step_idx[n] + 1 - accept_num[n] : step_idx[n] + 1] = accept_tokens[n, : accept_num[n]]

    type = "speculate_set_value_by_flags_and_idx"
    check(tmp_path, type, GENERATION_OPS[type].inputs, loop)
    inputs = {slot: state(3)[slot] for slot in GENERATION_OPS[type].inputs.split()}
    for slot in "step_idx", "accept_num":
        with pytest.raises(newir.OutOfRangeError):
            run_op(type, inputs | {slot: inputs[slot] + 9}, "pre_ids_all_out")


def test_a_sequence_with_nothing_cached_has_accepted_nothing(tmp_path):
    def loop(accept_num, seq_lens_decoder):
        accept_num[seq_lens_decoder == 0] = 0

    check(tmp_path, "speculate_clear_accept_nums", "accept_num seq_lens_decoder", loop)


def test_a_drafting_model_offers_its_newest_token(tmp_path):
    def loop(**s):
        for n, brought in enumerate(s["seq_lens_this_time"]):
            if s["stop_flags"][n]:
                s["draft_tokens"][n, 0] = s["base_model_draft_tokens"][n, 2] = -1
                continue
            cached = s["seq_lens_decoder"][n]
            tokens = s["inter_next_tokens"][n * 8 - s["output_cum_offsets"][n] :][: brought if cached else 1]
            s["pre_ids"][n, 1 + (s["step_idx"][n] if cached else 0) :][: len(tokens)] = tokens
            s["seq_lens_decoder"][n], s["seq_lens_encoder"][n] = cached + brought, 0
            s["step_idx"][n] += len(tokens)
            s["draft_tokens"][n, 0] = s["base_model_draft_tokens"][n, 2] = tokens[-1]
            s["stop_flags"][n] = tokens[-1] in ENDS or s["step_idx"][n] >= s["max_dec_len"][n]
            if s["stop_flags"][n] and tokens[-1] not in ENDS:
                s["draft_tokens"][n, brought - 1] = s["base_model_draft_tokens"][n, 2] = ENDS[0]
        s["seq_lens_this_time"][:] = ~s["stop_flags"][: len(s["seq_lens_this_time"])]
        s["not_need_stop"][:] = s["seq_lens_this_time"].any()

    check(tmp_path, "draft_model_update", GENERATION_OPS["draft_model_update"].inputs, loop, max_seq_len=8, substep=1)


OFFSETS = {"output_padding_offset": i32([0, 7, 7])}


def test_drafts_are_packed_and_each_has_a_result():
    inputs = {"input_ids": np.arange(12).reshape(3, 4), "cum_offsets": i32([1, 5, 7]), "token_num": i64([5])}
    inputs |= {"seq_len": i32([3, 0, 2]), "seq_lens_encoder@OPTIONAL": STEP["seq_lens_encoder"]}
    drafts = np.arange(20, 26).reshape(3, 2)
    got = run_op("get_padding_offset_v2", inputs | {"draft_tokens@OPTIONAL": drafts}, "x_remove_padding")
    assert got.tolist() == [0, 1, 2, 24, 25]
    with pytest.raises(newir.OutOfRangeError):
        run_op("get_padding_offset_v2", inputs | {"draft_tokens@OPTIONAL": drafts[:, :1]}, "x_remove_padding")
    counts = run_op("speculate_get_seq_lens_output", STEP, "seq_lens_output")
    inputs = {
        "output_cum_offsets_tmp": i32((4 - counts).cumsum()),
        "out_token_num": i32([3]),
        "seq_lens_output": counts,
    }
    got = run_op(
        "speculate_get_output_padding_offset", inputs, "output_padding_offset output_cum_offsets", max_seq_len=4
    )
    assert [x.tolist() for x in (counts, *got)] == [[1, 0, 2], [0, 7, 7], [0, 3, 7]]
    inputs = {
        "tmp_out": (rows := random(5, 2)),
        "cum_offsets": i32([0, 1, 5]),
        "output_padding_offset@OPTIONAL": got[0],
    }
    inputs |= {slot: STEP[slot] for slot in ("seq_lens_encoder", "seq_lens_decoder")}
    assert_close(run_op("rebuild_padding_v2", inputs, "out", max_input_length=4), rows[2:])


def test_the_candidates_reach_their_sequences_share():
    inputs = OFFSETS | {"probs": f32([[1, 4, 3, 0], [2, 2, 2, 2], [0, 0, 1, 7]]) / 8, "top_p": f32([0.6, 0, 0.8])}
    slots = "verify_scores verify_tokens actual_candidate_lens"
    shares, tokens, counts = run_op("top_p_candidates", inputs, slots, candidates_len=3, max_seq_len=4)
    assert (shares * 8).tolist() == [[4, 3, 0], [2, 2, 2], [7, 0, 0]]
    assert (tokens[::2].tolist(), counts.tolist()) == ([[1, 2, 0], [3, 0, 0]], [2, 0, 1])


PENALTIES = {f"{kind}_scores": f32([x] * 3) for kind, x in [("penalty", 2), ("frequency", 0.5), ("presence", 0.25)]}
PENALTIES |= {"pre_ids": i64([[1, -1, -1], [-1] * 3, [0, 0, -1]]), "logits": f32([[4, -4, 4, 4]] * 3)}
PENALTIES |= {"cur_len": i64([3, 3, 1]), "min_len": i64([2] * 3), "eos_token_id": i64([3])}
PENALTIES |= {"temperatures": f32([1, 1, 2]), "bad_tokens": i64([-1])}


def test_a_later_draft_may_end_a_sequence_that_is_still_short():
    got = run_op("speculate_get_token_penalty_multi_scores", PENALTIES | OFFSETS, "logits_out", max_seq_len=4)
    np.testing.assert_equal(got, f32([[4, -8.75, 4, 4], [0.375, -2, 2, -5e9], [0.375, -2, 2, 2]]))


def test_the_newest_token_is_noted_and_then_penalized(tmp_path):
    inputs = PENALTIES | {
        "input_ids": i64([[0, 0, 2]] * 3),
        "step_idx": i64([1, 0, 2]),
        "stop_flags": i32([0, 1, 0]) > 0,
    }
    inputs |= {slot: STEP[slot] for slot in ("seq_lens_encoder", "seq_lens_decoder")}
    got = in_place(tmp_path, "set_preids_token_penalty_multi_scores", inputs)(inputs)
    assert got["pre_ids"].tolist() == [[1, 2, -1], [-1] * 3, [0, 0, 0]]
    np.testing.assert_equal(got["logits"], f32([[4, -8.75, 1.25, 4], [4, -4, 4, 4], [0.125, -2, 2, -5e9]]))

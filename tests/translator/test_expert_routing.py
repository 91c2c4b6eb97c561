import numpy as np
import pytest

import newir
from json_writer import JsonWriter
from legacy_programs import run_op
from support import assert_close

CHOICES = np.random.default_rng(0).integers(-1, 5, (20, 2))
COUNTS = np.bincount(CHOICES[CHOICES >= 0], minlength=6)


def test_choices_are_counted_and_ordered_by_expert():
    assert_close(run_op("number_count", {"numbers": CHOICES}, upper_range=6), COUNTS)
    ends = COUNTS.cumsum()
    got = run_op("assign_pos", {"X": CHOICES, "cum_count": ends, "eff_num_len": ends[-1:]})
    assert_close(got, np.concatenate([np.flatnonzero(expert == CHOICES)[::-1] for expert in range(6)]))


def test_an_unknown_expert_is_not_counted_in_silence():
    with pytest.raises(newir.OutOfRangeError):
        run_op("number_count", {"numbers": np.int64([0, 6])}, upper_range=6)


def test_experts_serve_until_they_are_full():
    inputs = {"expert_count": np.int64([1, 2, 2, 8, 3, 6]), "capacity": np.int64([5, 5, 1])}
    assert run_op("limit_by_capacity", inputs, n_worker=2).tolist() == [1, 2, 1, 4, 3, 0]
    inputs = {"GateIdx": np.int64([1, 3, 3, -1, 3, 2, 1, 0]), "ExpertCount": np.int64([0, 3, 1, 2])}
    got = run_op("prune_gate_by_capacity", inputs, "NewGateIdx", n_expert=4, n_worker=1)
    assert got.tolist() == [1, 3, 3, -1, -1, 2, 1, -1]


@pytest.mark.parametrize(("choice", "end"), [(2, 1), (0, 5)])
def test_a_place_outside_the_counts_or_the_result_raises(choice, end):
    inputs = {"X": np.int64([choice]), "cum_count": np.int64([end, end]), "eff_num_len": np.int64([1])}
    with pytest.raises(newir.OutOfRangeError):
        run_op("assign_pos", inputs)


def test_an_unlikely_second_choice_is_dropped_in_place(tmp_path):
    writer = JsonWriter()
    draws, shares, choices = writer.data("p", 2), writer.data("s", 2, 2), writer.data("i", 2, 2, dtype="i64")
    model = writer.load(tmp_path, writer.op("random_routing_", draws, shares, choices), choices, draws)
    *results, kept = model([0.9, 0.1], [[0.4, 0.3], [0.7, 0.3]], [[0, 1], [1, 0]])
    assert [x.tolist() for x in results] == [[[0, -1], [1, 0]]] * 2
    assert_close(kept, np.float32([0.9, 0.1]))

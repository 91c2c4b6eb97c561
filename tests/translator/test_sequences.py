"""LoDs: which one each op's result gets, and the ops that read them."""

from itertools import product

import numpy as np
import pytest
from scipy import special

import newir
from legacy_programs import declare, lod_of, run_op, translated
from legacy_writer import LegacyWriter
from newir import LoDTensor
from newir.translator import lod
from support import assert_close, random

ROWS, OFFSETS = random(6, 2), [0, 3, 4, 6]
X, NESTED = LoDTensor(ROWS, [OFFSETS]), LoDTensor(ROWS, [[0, 2, 3], OFFSETS])
SEQUENCES = np.split(ROWS, OFFSETS[1:-1])
SUMS, LENGTHS = np.array([x.sum(0) for x in SEQUENCES]), np.diff(OFFSETS)
PADDED = np.array([np.pad(x, [(0, 3 - len(x)), (0, 0)]) for x in SEQUENCES])


def tokens(*sequences):
    return LoDTensor(np.int64([[n] for x in sequences for n in x]), [np.cumsum([0, *map(len, sequences)]).tolist()])


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "want", "want_lod"),
    [
        ("sequence_pool", {"X": X}, {"pooltype": "SUM"}, SUMS, []),
        ("sequence_pool", {"X": NESTED}, {"pooltype": "SUM"}, SUMS, [[0, 2, 3]]),
        ("sequence_expand", {"X": SUMS, "Y": X}, {}, SUMS.repeat(LENGTHS, 0), []),
        (
            "sequence_expand",
            {"X": LoDTensor(SUMS, [[0, 2, 3]]), "Y": NESTED},
            {"ref_level": 0},
            SUMS[[0, 1, 0, 1, 2]],
            [[0, 2, 4, 5]],
        ),
        ("sequence_expand_as", {"X": SUMS, "Y": X}, {}, SUMS.repeat(LENGTHS, 0), [OFFSETS]),
        (
            "sequence_concat",
            {"X": [tokens([1], [2, 3]), tokens([4, 5], [])]},
            {},
            [[1], [4], [5], [2], [3]],
            [[0, 3, 5]],
        ),
        ("sequence_erase", {"X": tokens([1, 2], [2], [3])}, {"tokens": [2]}, [[1], [3]], [[0, 1, 1, 2]]),
        ("sequence_enumerate", {"X": tokens([1, 2], [3])}, {"win_size": 2}, [[1, 2], [2, 0], [3, 0]], [[0, 2, 3]]),
        ("sequence_pad", {"X": X, "PadValue": np.float32([0])}, {}, PADDED, []),
        ("sequence_unpad", {"X": PADDED, "Length": LENGTHS}, {}, ROWS, [OFFSETS]),
        ("lod_reset", {"X": X}, {"target_lod": [0, 1, 6]}, ROWS, [[0, 1, 6]]),
        ("lod_reset", {"X": X, "Y": np.int32([0, 5, 6])}, {}, ROWS, [[0, 5, 6]]),
        ("lod_reset", {"X": ROWS, "Y": NESTED}, {}, ROWS, NESTED.lod),
        ("ctc_align", {"Input": tokens([1, 1, 0, 1], [0, 2])}, {"blank": 0}, [[1], [1], [2]], [[0, 2, 3]]),
    ],
)
def test_a_result_has_its_rows_and_its_lod(type, inputs, attrs, want, want_lod):
    got = run_op(type, inputs, "Output" if "Input" in inputs else "Out", **attrs)
    assert_close(got, want)
    assert lod_of(got) == want_lod


def test_offsets_that_do_not_cover_the_rows_are_refused():
    with pytest.raises(newir.Error, match="offsets"):
        run_op("lod_reset", {"X": X, "Y": np.int32([0, 2, 5])})


def test_a_lod_that_the_file_does_not_declare_passes_through_other_ops():
    writer = LegacyWriter()
    hidden = writer.op("relu", {"X": writer.variable("x", [-1, 2])}, "hidden")
    backward = writer.op("sequence_reverse", {"X": hidden}, {"Y": "backward"})
    writer.op("sequence_pool", {"X": backward}, "last", pooltype="FIRST")
    program, executor = translated(writer), newir.static.Executor()
    assert_close(executor.run(program, {"x": X}, ["last"])[0], ROWS[[2, 3, 5]].clip(0))
    with pytest.raises(newir.Error, match="'x' holds sequences"):
        executor.run(program, {"x": ROWS}, ["last"])


def test_a_branch_can_change_a_lod():
    writer, feed = LegacyWriter(), {"x": tokens([1, 2], [2, 3, 4]), "erase": np.bool_([True])}
    declare(writer, feed)
    with writer.block("conditional_block", {"Cond": "erase"}, "x", is_scalar_condition=True):
        writer.op("sequence_erase", {"X": "x"}, "x", tokens=[2])
    writer.op("sequence_reverse", {"X": "x"}, {"Y": "y"})
    program, executor = translated(writer), newir.static.Executor()
    for erase, want in [(True, tokens([1], [4, 3])), (False, tokens([2, 1], [4, 3, 2]))]:
        (y,) = executor.run(program, feed | {"erase": np.bool_([erase])}, ["y"])
        assert_close(y, want)
        assert y.lod == want.lod


def test_finding_lods_takes_steps_in_proportion_to_the_program(monkeypatch):
    writer, visits, row_counts = LegacyWriter(), [], lod._row_counts
    monkeypatch.setattr(lod, "_row_counts", lambda x: visits.append(x) or row_counts(x))
    x = writer.variable("x", [-1, 2], lod_level=1)
    for number in range(200):
        x = writer.op("sequence_reverse", {"X": x}, {"Y": f"y{number}"})
    translated(writer)
    assert len(visits) < 10 * 200


def test_equal_ops_on_equal_types_keep_apart_the_sizes_that_depend_on_data():
    writer, feed = LegacyWriter(), {"a": np.float32([1, 0, 0]), "b": np.float32([0, 1, 1])}
    declare(writer, feed)
    places = [writer.op("where_index", {"Condition": name}, f"in {name}") for name in feed]
    assert [x.tolist() for x in newir.static.Executor().run(translated(writer), feed, places)] == [[[0]], [[1], [2]]]


def test_a_gradient_goes_to_the_rows_of_its_sequence():
    got = run_op("sequence_pool_grad", {"X": X, "Out@GRAD": SUMS}, "X@GRAD", pooltype="AVERAGE")
    assert_close(got, (SUMS / LENGTHS[:, None]).astype("f").repeat(LENGTHS, 0))


def test_an_lstm_keeps_its_peepholes_behind_its_bias():
    gates, weight, bias, want = random(6, 8), random(2, 8), random(1, 14), []
    peepholes = bias[0, 8:].reshape(3, 2)
    for rows in np.split(gates, OFFSETS[1:-1]):
        hidden = cell = np.zeros(2, "f")
        for row in rows:
            candidate, admit, keep, show = np.split(row + bias[0, :8] + hidden @ weight, 4)
            admit, keep = special.expit([admit, keep] + peepholes[:2] * cell)
            cell = admit * np.tanh(candidate) + keep * cell
            want.append(hidden := special.expit(show + peepholes[2] * cell) * np.tanh(cell))
    got = run_op("lstm", {"Input": LoDTensor(gates, [OFFSETS]), "Weight": weight, "Bias": bias}, "Hidden")
    assert_close(got, np.array(want))
    assert got.lod == [OFFSETS]


def test_a_crf_finds_the_same_paths_in_packed_and_in_padded_sequences():
    moves = random(4, 2, seed=1)

    def best(rows):
        def score(path):
            steps = moves[2:][path[:-1], path[1:]].sum()
            return moves[0, path[0]] + steps + moves[1, path[-1]] + rows[range(len(rows)), path].sum()

        return max(map(list, product((0, 1), repeat=len(rows))), key=score)

    paths = list(map(best, SEQUENCES))
    assert_close(run_op("crf_decoding", {"Emission": X, "Transition": moves}, "ViterbiPath"), tokens(*paths))
    padded = run_op("crf_decoding", {"Emission": PADDED, "Transition": moves, "Length": LENGTHS}, "ViterbiPath")
    assert padded.tolist() == [[*path, 0, 0][:3] for path in paths]

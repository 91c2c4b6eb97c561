"""Programs for several processes, as far as one shows. tests/ecosystem/test_mpi.py runs them in a job."""

import subprocess
import sys

import numpy as np
import pytest

import newir
import shards
from json_writer import JsonWriter
from legacy_programs import deserialized, run_op
from legacy_writer import LegacyWriter
from newir.distributed.rings import _read_rank_mapping
from newir.translator.registry import TRANSCRIBERS
from newir.translator.translate import translate
from newir_cinn.prim.job import JOB, RINGS, TRANSPORT
from support import assert_close, random

X = random(2, 4)


def program_of(*ops):
    writer = LegacyWriter()
    writer.variable("x", [-1, 4])
    for type, attrs in ops:
        writer.op(type, {"X": "x"}, {} if type == "c_comm_init" else "x", **attrs)
    return writer


def reasons(writer):
    return {gap.reason for gap in translate(deserialized(writer)).report.gaps}


def test_a_shard_opens_and_refuses_to_run_alone_without_mpi_or_a_socket(tmp_path):
    shards.language_model(1).save_as_paddle_2(tmp_path / "model")
    code = """
import sys
sys.modules["mpi4py"] = None
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
import newir
model = newir.load_model(sys.argv[1])
print(model.report, model.outputs[0].shape, model.program)
model([[1, 2, 3]])
"""
    environment = {"OMPI_COMM_WORLD_SIZE": "2"}  # a launcher alone must not make it join
    command = [sys.executable, "-c", f"import os; os.environ.update({environment}){code}", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.startswith("every op was translated [-1, 3, 12]")
    assert "rank 1 of 2 processes, but this one has joined no job; start it with `mpiexec -n 2" in result.stderr


@pytest.mark.parametrize(
    ("writer", "saved_for"),
    [
        (shards.data_parallel(1)[0], "rank 1 of 2"),
        (shards.data_parallel(1)[1], "one of 2"),
        (shards.fused_layers(0), "one of 2"),
        (program_of(("c_allreduce_sum", {})), "one of several"),
    ],
)
def test_the_file_says_which_job_it_needs(writer, saved_for):
    program = newir.pir.translate_to_pir(deserialized(writer))
    shapes = {op.attr("name"): np.abs(op.result().shape) for op in program.ops if op.name == "pd_op.data"}
    feed = {name: np.ones(shapes["x"], "float32") for name in shapes}
    with pytest.raises(newir.ModeError, match=f"saved for {saved_for} processes"):
        newir.static.Executor().run(program, feed | writer.weights, [])


def test_a_ring_of_one_needs_no_job():
    assert_close(run_op("c_concat", {"X": X}, rank=0, nranks=1), X)


@pytest.mark.parametrize(
    "ops",
    [
        [("c_concat", {"ring_id": 1, "rank": 0, "nranks": 2}), ("c_allreduce_sum", {"ring_id": 2})],
        [("c_concat", {"ring_id": 1, "rank": 0, "nranks": 2}), ("c_allreduce_sum", {"ring_id": 0})],
        [("recv_v2", {"ring_id": 1, "peer": 1, "out_shape": [2, 4]})],
    ],
)
def test_rings_of_unknown_members_are_translated_and_not_guessed(ops, monkeypatch):
    monkeypatch.setitem(JOB, "size", 2)
    assert not reasons(program_of(*ops))
    with pytest.raises(newir.ModeError, match=r"which processes are in its ring 1; .*set_rings"):
        newir.static.Executor().run(deserialized(program_of(*ops)), {"x": X}, [])


def test_a_stage_for_several_micro_batches_is_a_gap():
    def stage(seed):
        writer = program_of(("recv_v2", {"ring_id": 20, "peer": 0, "out_shape": [2, 4]}))
        writer.op("fill_constant", {}, "loss@GRAD", shape=[1], value=seed, op_role=257)
        writer.op("assign", {"X": "x"}, "w@GRAD@MERGED")
        return writer

    assert not reasons(stage(1.0))
    assert "several micro-batches" in reasons(stage(0.25)).pop()


@pytest.mark.parametrize(("type", "cause"), [("send", "parameter server"), ("gen_nccl_id", "ParallelExecutor")])
def test_a_gap_says_what_the_file_lacks(type, cause):
    assert cause in reasons(program_of((type, {}))).pop()


@pytest.mark.parametrize(
    ("rings", "error"),
    [
        ({0: [0, 1]}, newir.ArgumentError),
        ({0: [0, 0]}, newir.ArgumentError),
        ({0: []}, newir.ArgumentError),
        ({-1: [0]}, newir.ArgumentError),
        ({0: 0}, newir.DTypeError),
        ([0], newir.DTypeError),
        (b"0,0\n", newir.FormatError),
        (b"[ring_id -> ranks]\n0,zero\n", newir.FormatError),
        (b"[ring_id -> ranks]\n0,0\n0,0\n", newir.FormatError),
        ("missing.csv", FileNotFoundError),
    ],
)
def test_rings_that_do_not_suit_the_job_are_refused(rings, error, tmp_path):
    if isinstance(rings, bytes):
        (tmp_path / "rings.csv").write_bytes(rings)
        rings = tmp_path / "rings.csv"
    with pytest.raises(error):
        newir.distributed.set_rings(rings)
    assert not RINGS


MAPPING = "[ring_id -> ranks]\n0,0,1,2\n12,1,0\n[rank -> ring_ids]\n0,0,12\n"
PADDED = "[ring_id -> ranks],,,\n0,0,1,2\n12,1,0,\n,,,\n[rank -> ring_ids],,,\n0,0,12,\n"


@pytest.mark.parametrize(
    "data",
    [
        MAPPING.replace("\n", " \r\n").replace(",", ", ").encode("utf-8-sig"),
        PADDED.encode(),
        PADDED.replace(",", ";").encode(),
        PADDED.replace(",", "\t").encode("utf-16"),
        ('"' + MAPPING.replace(",", '","').replace("\n", '"\n"') + '"').encode(),
    ],
)
def test_a_rank_mapping_reads_the_same_however_it_was_saved(data, tmp_path):
    (tmp_path / "rings.csv").write_bytes(data)
    assert _read_rank_mapping(tmp_path / "rings.csv") == {0: [0, 1, 2], 12: [1, 0]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n" + MAPPING.replace("12,1,0", "12,[1,0]"), "rings.csv, line 4: "),
        (MAPPING.replace("12,1,0", "12,,0"), "rings.csv, line 3: "),
        ("version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    ],
)
def test_a_bad_rank_mapping_names_the_cause(text, cause, tmp_path):
    (tmp_path / "rings.csv").write_text(text)
    with pytest.raises(newir.FormatError, match=cause):
        newir.distributed.set_rings(tmp_path / "rings.csv")


@pytest.mark.parametrize("places", [[(0, 2), (0, 4)], [(0, 2), (1, 2)], [(2, 2)], [(0, 0)], [(0, 2**30)], [(0, "2")]])
def test_places_that_no_job_has_are_a_gap(places):
    (reason,) = reasons(program_of(*(("c_comm_init", {"rank": rank, "nranks": size}) for rank, size in places)))
    assert reason.startswith("no one job suits")


def test_an_embedding_has_zeros_for_other_ranks_ids_and_checks_the_rest():
    settings = {"start_index": 2, "vocab_size": 6}
    got = run_op("c_embedding", {"Ids": np.int64([0, 3, 2, 5]), "W": X}, **settings)
    assert_close(got, np.stack([0 * X[0], X[1], X[0], 0 * X[0]]))
    for stray in -1, 6:
        with pytest.raises(newir.OutOfRangeError, match=f"index {stray}"):
            run_op("c_embedding", {"Ids": np.int64([stray]), "W": X}, **settings)


def test_a_label_that_no_rank_has_raises():
    with pytest.raises(newir.OutOfRangeError, match="index 4"):
        run_op("c_softmax_with_cross_entropy", {"Logits": X, "Label": np.int64([[0], [4]])}, "Loss", rank=0, nranks=1)


def test_json_gradients_take_this_ranks_part(tmp_path):
    writer = JsonWriter()
    grad = writer.op("c_concat_grad", writer.data("grad", -1, 4), rank=1, nranks=2, ring_id=1)
    assert_close(writer.load(tmp_path, writer.op("mp_allreduce_sum_grad", grad, ring_id=1))(X)[0], X[:, 2:])


def test_a_users_transcriber_still_stands_in(monkeypatch):
    monkeypatch.setitem(TRANSCRIBERS, "c_allreduce_sum", lambda op: op.input("X") * 2)
    assert_close(run_op("c_allreduce_sum", {"X": X}), 2 * X)


def test_a_run_that_starts_again_does_not_repeat_an_exchange(monkeypatch):
    exchanges = []
    monkeypatch.setitem(TRANSPORT, "all_reduce", lambda ranks, *xs, combine: exchanges.append(ranks) or xs)
    monkeypatch.setitem(JOB, "size", 2)
    writer = program_of(("mp_allreduce_sum", {}))
    writer.op("cast", {"X": "x"}, "mask", out_dtype=0)
    writer.op("masked_select", {"X": "x", "Mask": "mask"}, {"Y": "kept"})
    writer.op("elementwise_mul", {"X": writer.variable("y", [-1]), "Y": "kept"}, "z")
    with pytest.raises(newir.UnsupportedError, match="collectives cannot start again"):
        newir.static.Executor().run(deserialized(writer), {"x": np.float32([[0, 0, 1, 0]]), "y": X[0]}, ["z"])
    assert exchanges == [(0, 1)]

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
from newir.translator.registry import TRANSCRIBERS
from newir.translator.translate import translate
from newir_cinn.prim.collectives import JOB, TRANSPORT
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


def test_rings_of_unknown_members_are_a_gap():
    hybrid = program_of(("c_concat", {"ring_id": 1, "rank": 0, "nranks": 2}), ("c_allreduce_sum", {"ring_id": 2}))
    hybrid.fetch("x")
    assert reasons(hybrid) == {"the program has the rings 1, 2, and does not say which processes each has"}
    training = program_of(("c_concat", {"ring_id": 1, "rank": 0, "nranks": 2}), ("c_allreduce_sum", {"ring_id": 0}))
    assert reasons(training) == {"the program has the rings 0, 1, and does not say which processes each has"}
    assert not reasons(program_of(*(("c_comm_init", {"ring_id": n, "rank": 1, "nranks": 2}) for n in (1, 2))))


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

"""Each of two ranks runs its shard of a legacy program, and compares that with the whole program or with NumPy."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax

import newir
import shards
from json_writer import JsonWriter
from legacy_programs import deserialized, run_op
from legacy_writer import LegacyWriter
from support import assert_close, random

newir.distributed.init_parallel_env()
RANK = newir.distributed.get_rank()
FOLDER, PLACE = Path(sys.argv[1]) / str(RANK), {"rank": RANK, "nranks": 2, "ring_id": 1}
BOTH = random(2, 4, 6)
OWN = BOTH[RANK]


def saved(writer, name):
    writer.save_as_paddle_2(FOLDER / name)
    return FOLDER / name


def a_model_runs_and_is_fine_tuned():
    paths = saved(shards.language_model(RANK), "own"), saved(shards.language_model(None), "whole")
    own, whole = map(newir.load_model, paths)
    for ids in shards.IDS, shards.IDS[:1]:
        assert_close(own(ids)[0], whole(ids)[0])
    assert_close(own.run_reference({"ids": shards.IDS})[0], whole(shards.IDS)[0])
    own, whole = layers = list(map(newir.jit.load, paths))
    for layer in layers:
        layer(shards.IDS).square().mean().backward()
    for (name, x), full in zip(own.named_parameters(), whole.parameters(), strict=True):
        assert_close(x.grad.numpy(), shards.part(name, full.grad.numpy(), RANK))
    newir.jit.save(own, FOLDER / "again")
    assert_close(newir.load_model(FOLDER / "again")(shards.IDS)[0], whole(shards.IDS).numpy())


def another_job_is_refused():
    with pytest.raises(newir.ModeError, match=f"rank {1 - RANK} of 2 processes, but this one is rank {RANK} of 2"):
        newir.load_model(saved(shards.language_model(1 - RANK), "other"))(shards.IDS)
    with pytest.raises(newir.ModeError, match="mpiexec -n 4"):
        run_op("c_allgather", {"X": OWN}, nranks=4)
    with pytest.raises(newir.ModeError, match="needs a place 2 in its ring 0"):
        run_op("c_broadcast", {"X": OWN}, root=2)


def fused_layers_and_their_gradients():
    feed, found = {"x": random(2, 3, 8), "y@GRAD": random(2, 3, 8, seed=1)}, []
    for rank in RANK, None:
        writer = shards.fused_layers(rank)
        fetches = ["y", "stacked", "x@GRAD", *(f"{name}@GRAD" for name in writer.weights)]
        found.append(newir.static.Executor().run(deserialized(writer), feed | writer.weights, fetches))
    for name, got, want in zip([None] * 3 + list(writer.weights), *found, strict=True):
        assert_close(got, shards.part(name, want, RANK) if name else want)


def data_parallel_training():
    """Only rank 0 fetches in the first steps, so the ranks compile different plans."""
    batch, names, found = random(8, 3), ["w", "scale", "bias", "mean", "variance"], []
    for rank, x in (RANK, np.split(batch, 2)[RANK]), (None, batch):
        executor, (startup, main) = newir.static.Executor(), map(deserialized, shards.data_parallel(rank))
        executor.run(startup)
        for _ in range(2):
            executor.run(main, {"x": x}, [] if RANK else ["loss"])
        found.append(executor.run(main, {"x": x}, names))
    for got, want in zip(*found, strict=True):
        assert_close(got, want)


def single_ops():
    for number, name in enumerate(["sum", "max", "min", "prod", "mean"]):
        want = getattr(np, name)(BOTH, 0)
        assert_close(run_op(f"c_allreduce_{name.replace('mean', 'avg')}", {"X": OWN}), want)
        assert_close(run_op("all_reduce", {"x": OWN}, "out", reduce_type=number), want)
    assert_close(run_op("broadcast", {"x": OWN}, "out", root=1), BOTH[1])
    assert_close(run_op("barrier", {"X": OWN}), OWN)
    assert_close(run_op("c_allgather", {"X": OWN}, nranks=2), np.concatenate(BOTH))
    assert_close(run_op("c_allgather", {"X": OWN}, use_model_parallel=True, **PLACE), np.concatenate(BOTH, -1))
    assert_close(run_op("c_reducescatter", {"X": OWN}, nranks=2), np.split(BOTH.sum(0), 2)[RANK])


def cross_entropy():
    label, logs = np.int64([[0], [11], [-100], [6]]), log_softmax(np.concatenate(BOTH, -1), -1)
    is_label, grad = label == np.arange(12), random(4, 1)
    shares, loss = run_op("c_softmax_with_cross_entropy", {"Logits": OWN, "Label": label}, "Softmax Loss", **PLACE)
    assert_close(loss, -(logs * is_label).sum(-1, keepdims=True))
    inputs = {"Softmax": shares, "Label": label, "Loss@GRAD": grad}
    got = run_op("c_softmax_with_cross_entropy_grad", inputs, "Logits@GRAD", **PLACE)
    assert_close(got, np.split((np.exp(logs) - is_label) * grad * (label >= 0), 2, -1)[RANK])


def an_exchange_in_a_loop_and_one_that_nothing_reads():
    writer = LegacyWriter()
    writer.op("assign", {"X": writer.feed("x", [-1, 6])}, writer.variable("y"))
    if RANK:  # a dropped exchange would show, since only this rank's result needs it
        writer.op("c_allreduce_min", {"X": "y"}, "y", ring_id=0)
    else:
        writer.op("c_allreduce_min", {"X": "y"}, "unread", ring_id=0)
    writer.op("fill_constant", {}, writer.variable("i", [1]), shape=[1], value=0.0)
    writer.op("fill_constant", {}, "end", shape=[1], value=2.0)
    writer.op("less_than", {"X": "i", "Y": "end"}, writer.variable("more", [1], "bool"))
    with writer.block("while", {"Condition": "more"}, {}):
        writer.op("c_allreduce_sum", {"X": "y"}, "y", ring_id=0)
        writer.op("increment", {"X": "i"}, "i", step=1.0)
        writer.op("less_than", {"X": "i", "Y": "end"}, "more")
    writer.fetch("y")
    assert_close(newir.load_model(saved(writer, "loop"))(OWN)[0], 2 * (BOTH[0] + BOTH.min(0)))


def json_ops():
    writer = JsonWriter()
    x = writer.op("c_identity", writer.data("x", -1, 6), ring_id=1, use_calc_stream=True, use_model_parallel=True)
    x = writer.op("all_reduce_", writer.op("c_concat", x, **PLACE), ring_id=0, reduce_type=0)
    x = writer.op("mp_allreduce_sum", writer.op("c_split", writer.op("sync_calc_stream", x), **PLACE), ring_id=1)
    weights = [writer.parameter(name, shards.part(name, whole, RANK)) for name, whole in FEEDFORWARD.items()]
    rates = {"dropout1_prob": 0.0, "dropout2_prob": 0.0, "act_method": "relu", "pre_layer_norm": True}
    x = writer.op("fused_feedforward", x, 0, 0, weights[0], 0, weights[1], 0, 0, 0, 0, 0, ring_id=1, **rates)
    total = 2 * BOTH.sum(0)
    normed = (total - total.mean(-1, keepdims=True)) / np.sqrt(total.var(-1, keepdims=True) + 1e-5)
    want = total + np.maximum(normed @ FEEDFORWARD["up"], 0) @ FEEDFORWARD["down"]
    (FOLDER / "json").mkdir()
    assert_close(writer.load(FOLDER / "json", x)(OWN)[0], want)


FEEDFORWARD = {"up": random(6, 4), "down": random(4, 6, seed=1)}

a_model_runs_and_is_fine_tuned()
another_job_is_refused()
fused_layers_and_their_gradients()
data_parallel_training()
single_ops()
cross_entropy()
an_exchange_in_a_loop_and_one_that_nothing_reads()
json_ops()

"""Four ranks run programs with several rings, and compare the results with NumPy's."""

import sys
from pathlib import Path

import numpy as np
import pytest

import newir
from json_writer import JsonWriter
from legacy_programs import deserialized, run_op
from legacy_writer import LegacyWriter
from newir.distributed import DistributedError, set_rings
from support import assert_close, random

newir.distributed.init_parallel_env()
RANK = newir.distributed.get_rank()
STAGE, PART = divmod(RANK, 2)
FOLDER = Path(sys.argv[1]) / str(RANK)
FOLDER.mkdir()
ALL, UP, DOWN = random(4, 4, 6), random(6, 8, seed=1), random(8, 6, seed=2)
PAIR, FORWARD = [2 * STAGE, 2 * STAGE + 1], [PART, PART + 2]
RINGS = {0: PAIR, 1: [0, 1, 2, 3], 20: FORWARD, 21: FORWARD[::-1]}


def startup(rings):
    writer = LegacyWriter()
    for ring, ranks in rings.items():
        names, place = [f"{rank}.invalid:1" for rank in ranks], ranks.index(RANK)
        peers = {"endpoint": names.pop(place), "other_endpoints": names}
        writer.op("c_gen_nccl_id", {}, writer.variable(f"id{ring}"), rank=place, **peers)
        writer.op("c_comm_init", {"X": f"id{ring}"}, {}, rank=place, nranks=len(ranks), ring_id=ring)
    return deserialized(writer)


def stage(part=PART):
    """Each of two stages shares a layer between two ranks. The second sends its result back."""
    writer, share = LegacyWriter(), {"num": 2, "id": part, "ring_id": 20}
    if STAGE:
        writer.op("partial_recv", {}, "x", peer=0, out_shape=[4, 6], dtype=5, **share)
        writer.op("partial_allgather", {"X": "x"}, "x", nranks=2, rank=part, ring_id=0)
    else:
        writer.feed("x", [-1, 6])
    writer.op("matmul_v2", {"X": "x", "Y": writer.weight("up", np.split(UP, 2, 1)[part])}, "h")
    writer.op("tanh", {"X": "h"}, "h")
    writer.op("matmul_v2", {"X": "h", "Y": writer.weight("down", np.split(DOWN, 2)[part])}, "h")
    writer.op("mp_allreduce_sum", {"X": "h"}, "y", ring_id=0)
    if STAGE:
        writer.op("send_v2", {"X": "y"}, {}, peer=1, ring_id=21, dynamic_shape=True)
    else:
        writer.op("partial_send", {"X": "y"}, {}, peer=1, **share)
        writer.op("recv_v2", {}, "y", peer=0, ring_id=21, out_shape=[-1, 6], dtype=5, dynamic_shape=True)
    writer.fetch("y")
    writer.save_as_paddle_2(FOLDER / f"stage{part}")
    return newir.load_model(FOLDER / f"stage{part}")


def a_hybrid_model_runs_once_its_rings_are_known():
    model, inputs = stage(), [] if STAGE else [ALL[0]]
    with pytest.raises(newir.ModeError, match="does not say which processes are in its ring"):
        model(*inputs)
    newir.static.Executor().run(startup(RINGS))
    want = np.tanh(np.tanh(ALL[0] @ UP) @ DOWN @ UP) @ DOWN
    for _ in range(2):
        assert_close(model(*inputs)[0], want)
    set_rings(RINGS)
    assert_close(model(*inputs)[0], want)
    if STAGE:
        with pytest.raises(newir.ModeError, match=rf"its ring 0 has the ranks \[2, 3\].* number {PART}"):
            stage(1 - PART)()


def another_job_is_refused():
    with pytest.raises(DistributedError, match=r"ring 5 has 5 places, but of the job's 4 ranks"):
        newir.static.Executor().run(startup({5: [0, 1, 2, 3, 4]}))
    with pytest.raises(DistributedError, match=r"ring 5 has 2 places"):
        set_rings({5: [RANK, (RANK + 1) % 4]})
    with pytest.raises(newir.ModeError, match="does not say which processes are in its ring 9"):
        run_op("c_allreduce_sum", {"X": ALL[0]}, ring_id=9)
    with pytest.raises(newir.ModeError, match="its own peer"):
        run_op("recv_v2", {}, out_shape=[1], ring_id=20, peer=STAGE)
    with pytest.raises(newir.ShapeError, match="3 rows cannot be divided among 4"):
        run_op("alltoall", {"X": ALL[0, :3]}, ring_id=1)


def single_ops():
    """Ring 21 has its ranks in falling order."""
    own, pair, place = ALL[RANK], ALL[RINGS[21]], 1 - STAGE
    for number, name in enumerate(["sum", "max", "min", "prod"]):
        want = own if place else getattr(np, name)(pair, 0)
        assert_close(run_op(f"c_reduce_{name}", {"X": own}, ring_id=21, root_id=0), want)
        assert_close(run_op("reduce", {"x": own}, "out", ring_id=21, root_id=0, reduce_type=number), want)
    assert_close(run_op("c_broadcast", {"X": own}, ring_id=21, root=1), pair[1])
    assert_close(run_op("c_scatter", {"X": own}, ring_id=21, root=1, nranks=2), np.split(pair[1], 2)[place])
    assert_close(run_op("alltoall", {"X": own}, ring_id=21), np.concatenate(np.split(pair, 2, 1)[place]))
    assert_close(run_op("all_to_all", {"x": own}, "out", ring_id=1), ALL[:, RANK])
    assert_close(run_op("dist_concat", {"x": own}, "out", ring_id=21, nranks=2), np.concatenate(pair, -1))


def rows_go_to_their_experts_and_back():
    counts = np.random.default_rng(0).integers(0, 3, (4, 4, 2))  # by sender, receiver and expert
    rows = [random(own.sum(), 3, seed=rank) for rank, own in enumerate(counts)]
    parts = [np.split(x, own.cumsum()) for x, own in zip(rows, counts, strict=True)]
    given = {"local_count": counts[RANK].ravel(), "global_count": counts[:, RANK].ravel()}
    routed = run_op("global_scatter", {"X": rows[RANK], **given}, ring_id=1)
    assert_close(routed, np.concatenate([own[2 * RANK + expert] for expert in (0, 1) for own in parts]))
    assert_close(run_op("global_gather", {"X": routed, **given}, ring_id=1), rows[RANK])
    with pytest.raises(newir.ArgumentError, match="it was sent"):
        run_op("global_scatter", {"X": rows[RANK], **given, "global_count": given["global_count"] + 1}, ring_id=1)


def each_ring_keeps_its_own_order_and_an_array_travels_whole():
    writer = LegacyWriter()
    writer.tensor_array("array")
    if STAGE:
        writer.op("recv_v2", {}, "array", peer=1, ring_id=21, out_shape=[-1, 6], dtype=5)
        writer.op("p_recv", {}, {"out": writer.variable("x", [4, 6])}, peer=0, ring_id=20, dtype=5)
    else:
        writer.op("p_send", {"x": writer.variable("x", [-1, 6])}, {}, peer=1, ring_id=20)
        for n in range(2):
            writer.op("fill_constant", {}, "i", shape=[1], value=float(n), dtype=3)
            writer.op("slice", {"Input": "x"}, "row", axes=[0], starts=[n], ends=[3])
            writer.op("write_to_array", {"X": "row", "I": "i"}, "array")
        writer.op("send_v2", {"X": "array"}, {}, peer=0, ring_id=21)
    x, array = newir.static.Executor().run(deserialized(writer), {} if STAGE else {"x": ALL[PART]}, ["x", "array"])
    for got, want in zip([x, *array], [ALL[PART], ALL[PART, :3], ALL[PART, 1:3]], strict=True):
        assert_close(got, want)


def json_stages_with_a_rank_mapping():
    (FOLDER / "rank_mapping.csv").write_text("[ring_id -> ranks]\n3,1,0\n4,2,1\n5,3,2\n[rank -> ring_ids]\n0,3\n")
    set_rings(FOLDER / "rank_mapping.csv")
    writer = JsonWriter()
    source = {"ring_id": RANK + 2, "peer": 1, "out_shape": [-1, 6], "dtype": "float32", "dynamic_shape": True}
    x = writer.op("tanh", writer.op("recv_v2", **source) if RANK else writer.data("x", -1, 6))
    if RANK < 3:
        writer.op("send_v2", x, results=[], ring_id=RANK + 3, peer=0, dynamic_shape=True, use_calc_stream=True)
    (FOLDER / "json").mkdir()
    model = writer.load(FOLDER / "json", x)
    for want in ALL[0], ALL[1, :1]:
        (got,) = model(*[] if RANK else [want])
        for _ in range(RANK + 1):
            want = np.tanh(want)
        assert_close(got, want)


a_hybrid_model_runs_once_its_rings_are_known()
another_job_is_refused()
single_ops()
rows_go_to_their_experts_and_back()
each_ring_keeps_its_own_order_and_an_array_travels_whole()
json_stages_with_a_rank_mapping()

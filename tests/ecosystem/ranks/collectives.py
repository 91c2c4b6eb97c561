"""Run by three ranks. Every collective, in each of the three modes, against NumPy."""

import sys

import ml_dtypes
import numpy as np
import pytest

import newir as paddle
import newir.distributed as dist
from support import random

dist.init_parallel_env()
RANK, SIZE = dist.get_rank(), dist.get_world_size()
ENDS = dist.new_group([2, 0])
assert (SIZE, ENDS.ranks, ENDS.rank, dist.ParallelEnv().device_id) == (3, (0, 2), [0, -1, 1][RANK], RANK)


def exchanges(x):
    found = {}
    for op in dist.ReduceOp:
        dist.all_reduce(found.setdefault(op.name, x.clone()), op)
    dist.reduce(found.setdefault("reduce", x.clone()), 1)
    dist.broadcast(found.setdefault("broadcast", x.clone()), 2)
    dist.all_reduce(found.setdefault("group", x.clone()), group=ENDS)
    dist.broadcast(found.setdefault("group broadcast", x.clone()), 2, ENDS)
    dist.barrier()
    parts = [x + 10 * rank for rank in range(SIZE)]
    dist.scatter(found.setdefault("scatter", x.clone()), parts if RANK == 1 else None, 1)
    dist.reduce_scatter(found.setdefault("reduce_scatter", x.clone()), parts)
    dist.all_gather(everyones := [], x)
    dist.alltoall(swapped := [], parts)
    dist.gather(x, gathered := [], 2)
    found |= {"all_gather": paddle.stack(everyones), "alltoall": paddle.stack(swapped)}
    found["gather"] = paddle.stack(gathered or [x])
    dist.alltoall_single(found.setdefault("single", paddle.concat(parts)), paddle.concat(parts))
    # Equal calls must both happen, and so must one on a constant, though nothing reads its result.
    for _ in range(2):
        dist.send(x, (RANK + 1) % SIZE)
    dist.all_reduce(paddle.ones([2]))
    dist.recv(paddle.zeros_like(x), (RANK - 1) % SIZE)
    dist.recv(found.setdefault("ring", paddle.zeros_like(x)), (RANK - 1) % SIZE)
    return found


def expected(xs):
    own = xs[RANK]
    return {
        **{"SUM": xs.sum(0), "MAX": xs.max(0), "MIN": xs.min(0), "PROD": xs.prod(0), "AVG": xs.mean(0)},
        "reduce": xs.sum(0) if RANK == 1 else own,
        "broadcast": xs[2],
        "group": own if RANK == 1 else xs[0] + xs[2],
        "group broadcast": own if RANK == 1 else xs[2],
        "scatter": xs[1] + 10 * RANK,
        "reduce_scatter": (xs + 10 * RANK).sum(0),
        "all_gather": xs,
        "alltoall": xs + 10 * RANK,
        "gather": xs if RANK == 2 else own[None],
        "single": np.concatenate(xs + 10 * RANK),
        "ring": xs[RANK - 1],
    }


def static():
    with paddle.static.program_guard(program := paddle.static.Program()):
        found = exchanges(paddle.static.data("x", [None, 4]))
    parsed = paddle.pir.parse(str(program))
    assert str(parsed) == str(program)
    executor = paddle.static.Executor()
    return lambda x: dict(zip(found, executor.run(program, {"x": x}, list(found.values())), strict=True))


# The ranks are in different modes, so a collective that one mode lost or moved would meet another call.
WAYS = [exchanges, paddle.jit.to_static(exchanges, [paddle.static.InputSpec([None, 4])]), static()]
for turn, rows in enumerate([2, 2, 5, 100_000]):
    xs = random(SIZE, rows, 4, seed=turn)
    found = WAYS[(RANK + turn) % 3](paddle.to_tensor(xs[RANK]))
    for name, want in expected(xs).items():
        np.testing.assert_allclose(np.asarray(found[name]), want, rtol=1e-5, atol=1e-5, err_msg=name)

for dtype in ("float16", ml_dtypes.bfloat16, "float64", "int8", "int64", "bool", "complex64"):
    for shape in ((), (0,), (2, 3)):
        xs = np.arange(SIZE * np.prod(shape)).reshape(SIZE, *shape).astype(dtype)
        dist.all_gather(everyones := [], x := paddle.Tensor(np.array(xs[RANK])))
        dist.all_reduce(x)
        assert np.array_equal(np.asarray(x), xs.sum(0).astype(dtype)), dtype
        assert np.array_equal([np.asarray(y) for y in everyones], xs), dtype


@paddle.jit.to_static
def doubled_until_large(x):
    def body(x):
        dist.all_reduce(x := x.clone())
        return [x]

    return paddle.static.nn.while_loop(lambda x: x < 20, body, [x])[0]


assert doubled_until_large(paddle.ones([])).item() == 27

dist.all_gather_object(objects := [], {"rank": RANK})
dist.broadcast_object_list(words := [str(RANK)], 1)
assert (objects, words) == ([{"rank": rank} for rank in range(SIZE)], ["1"])

path = f"{sys.argv[1]}/{RANK}.pdparams"
dist.save({"x": paddle.full([2], RANK + 5)}, path)
assert dist.load(path)["x"].tolist() == [5, 5]
with pytest.raises(dist.DistributedError if RANK else FileNotFoundError, match="there is no file"):
    dist.load(f"{path}.missing")
with pytest.raises(dist.DistributedError, match=r"rank 1: all_reduce \(sum\) of float32\[3\]"):
    dist.all_reduce(paddle.ones([RANK + 2]))
dist.barrier()

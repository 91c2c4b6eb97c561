"""Measures how fast this machine computes and moves bytes, and holds each of newir's kernels against that."""

import statistics
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np
from side_by_side import Run

import newir_cinn as cinn
from newir_cinn import primitives as P
from newir_cinn.targets.cpu.target import find_target

_SECONDS, _STEPS, _TRAFFIC = 0.25, 1 << 16, 1 << 25
FOOTPRINTS = [1 << power for power in range(14, 29, 2)]
_SUMS = 6, 2  # a tile that keeps two multiply-add units busy, and fits in 16 registers


class Limits(NamedTuple):
    """Operations a second, and for working sets of growing size, (bytes, bytes a second)."""

    flops: float
    bandwidths: Sequence[tuple[int, float]]

    def bandwidth(self, size: int) -> float:
        """That of the largest working set which is no larger, since a limit must err on the fast side."""
        return next((rate for footprint, rate in self.bandwidths[::-1] if footprint <= size), self.bandwidths[0][1])

    def __str__(self) -> str:
        rates = ", ".join(f"{rate / 1e9:.0f} over {size >> 10:,} KB" for size, rate in self.bandwidths)
        return f"This machine's limits: {self.flops / 1e9:.0f} GFLOP/s in float32; GB/s {rates}"


def _best_seconds(schedule: cinn.Schedule, threads: int, *arrays: np.ndarray) -> float:
    """The best of many short runs, since some of them escape whatever else the machine does."""
    function = cinn.compile(schedule, threads=threads)
    with cinn.profile() as profile:
        deadline = perf_counter() + _SECONDS
        while len(profile.events) < 5 or perf_counter() < deadline:
            function(*arrays)
    return min(event.seconds for event in profile.events)


def _peak_flops(threads: int, lanes: int) -> float:
    """Each task sums products of operands that stay in the first-level cache."""
    (rows, vectors), depth = _SUMS, 64
    shape = [2 * threads, rows, vectors * lanes, _STEPS // depth, depth]
    x, y = np.ones((1, rows, 1, 1, depth), "float32"), np.ones((1, 1, 1, depth, vectors * lanes), "float32")

    def products(x: cinn.Tensor, y: cinn.Tensor) -> cinn.Tensor:
        return P.reduce(P.broadcast(x, shape) * P.broadcast(P.transpose(y, [0, 1, 4, 2, 3]), shape), "add", [3, 4])

    schedule = cinn.Schedule(cinn.trace(products, x.shape, y.shape))
    (nest,) = schedule.nests
    vector, lane = nest.split("i2", lanes)
    nest.reorder("i0", "r3", "r4", "i1", vector, lane)
    nest.vectorize(lane)
    nest.unroll(vector)
    nest.unroll("i1")
    nest.parallel("i0")
    return 2 * int(np.prod(shape)) / _best_seconds(schedule, threads, x, y)


def _bandwidth(threads: int, lanes: int, footprint: int) -> float:
    """Each thread reads its own share over and over, in a few streams."""
    streams, width = 4, 2 * lanes
    x = np.ones((threads, 1, streams, max(footprint // (4 * threads * streams * width), 2), width), "float32")
    shape = [threads, repeats := max(_TRAFFIC // x.nbytes, 1), *x.shape[2:]]
    schedule = cinn.Schedule(cinn.trace(lambda x: P.reduce(P.broadcast(x, shape), "add", [1, 3]), x.shape))
    (nest,) = schedule.nests
    nest.reorder(*(name for name in ("i0", "r1", "r3", "i2", "i4") if name in nest.loops))
    nest.vectorize("i4")
    nest.unroll("i2")
    if threads > 1:
        nest.parallel("i0")
    return repeats * x.nbytes / _best_seconds(schedule, threads, x)


def measure_limits(threads: int, footprints: Sequence[int] = FOOTPRINTS) -> Limits:
    lanes = find_target().machine.vector_bytes // 4
    bandwidths = [(size, _bandwidth(threads, lanes, size)) for size in footprints]
    return Limits(_peak_flops(threads, lanes), bandwidths)


def kernel_table(run: Run, limits: Limits, runs: int = 11) -> str:
    """A kernel's limit is the longer of two times: its operations at the peak rate, and its bytes at the bandwidth."""
    from newir.profiler import Report

    run()
    with cinn.profile() as profile:
        for _ in range(runs):
            run()
    rows = []
    for kernel in Report(profile).kernels:
        calls = len(kernel.events)
        seconds = statistics.median(event.seconds for event in kernel.events)
        flops, size = kernel.flops / calls, kernel.bytes // calls
        limit, bound = max((flops / limits.flops, "FLOP/s"), (size / limits.bandwidth(size), "bytes"))
        rates = f"{flops / seconds / 1e9:8.1f} {size / seconds / 1e9:7.1f}  {bound if limit else 'host':6}"
        rows.append((seconds * calls / runs, limit * calls / runs, f"{rates}  {kernel.name}"))
    rows.sort(key=lambda row: row[1] - row[0])
    rows.append((sum(row[0] for row in rows), sum(row[1] for row in rows), f"{'':24}  all {len(rows)} steps"))
    lines = [f"{1e3 * spent:9.3f} {1e3 * limit:9.3f} {limit / spent:6.0%} {rest}" for spent, limit, rest in rows]
    return "\n".join([f"{'ms':>9} {'limit':>9} {'share':>6} {'GFLOP/s':>8} {'GB/s':>7}  {'set by':6}  kernel", *lines])

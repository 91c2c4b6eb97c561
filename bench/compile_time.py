"""Shows how compile time grows with the program: chains, wide programs and residual stacks, of up to 10,000 ops.

Each figure is the CPU time, in a new process, from a built program to its first result: with an empty cache, and then
with the cache that this left. It is proportional where the time for each op stays level.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

import newir
from newir.nn import functional


def chain(x: Any, count: int) -> Any:
    """Each step has constants of its own, so no two kernels are the same."""
    for step in range(count):
        x = newir.maximum(x * (1 - 1 / (step + 2)), newir.abs(x - step / count))
    return x


def branches(x: Any, count: int) -> list[Any]:
    return [functional.relu(x * (1 + step / count)) for step in range(count)]


def wide_sum(x: Any, count: int) -> Any:
    """One value feeds every branch, and all of them are built before the first is added."""
    total, *others = branches(x, count)
    return sum(others, total)


def wide_concat(x: Any, count: int) -> Any:
    return newir.concat(branches(x, count), 1)


def wide_reductions(x: Any, count: int) -> Any:
    """Every result is fetched."""
    return [branch.sum(-1) for branch in branches(x, count)]


def weight(*shape: int) -> Any:
    return newir.to_tensor(np.random.standard_normal(shape).astype("float32") / np.prod(shape, dtype="float32"))


def residual_mlp(x: Any, count: int) -> Any:
    for _ in range(count):
        x = x + functional.relu(functional.layer_norm(x, [32]) @ weight(32, 32)) @ weight(32, 32)
    return x


def residual_conv(x: Any, count: int) -> Any:
    x = x.reshape([-1, 8, 2, 2])
    for _ in range(count):
        x = functional.relu(x + functional.conv2d(x, weight(8, 8, 3, 3), padding=1) * weight(8, 1, 1))
    return x


SHAPES: dict[str, Callable[[Any, int], Any]] = {
    shape.__name__: shape for shape in (chain, wide_sum, wide_concat, wide_reductions, residual_mlp, residual_conv)
}


def cpu_seconds() -> float:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def build(name: str, count: int) -> tuple[newir.static.Program, list[Any]]:
    with newir.static.program_guard(program := newir.static.Program()):
        results = SHAPES[name](newir.static.data("x", [None, 32]), count)
    return program, results if isinstance(results, list) else [results]


def count_ops(program: newir.static.Program) -> int:
    return sum(op.name.startswith("pd_op.") for op in program.ops)


def build_with_ops(name: str, ops: int) -> tuple[newir.static.Program, list[Any]]:
    two, three = (count_ops(build(name, count)[0]) for count in (2, 3))
    return build(name, max(2 + round((ops - two) / (three - two)), 1))


def prepare(name: str, ops: int) -> Callable[[], Any]:
    program, fetches = build_with_ops(name, ops)
    return lambda: newir.static.Executor().run(program, {"x": np.ones((2, 32), "float32")}, fetches)


def time_here(name: str, ops: int) -> float:
    prepare("chain", 4)()  # what happens once in a process is no part of the growth
    run, start = prepare(name, ops), cpu_seconds()
    run()
    return cpu_seconds() - start


def time_in_new_process(name: str, ops: int, cache: str) -> float:
    environment = os.environ | {"NEWIR_CACHE_DIR": cache, "NEWIR_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--here", "--shapes", name, "--ops", str(ops)]
    return float(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--ops", nargs="+", type=int, default=[100, 1000, 3000, 10000])
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if min(options.ops) < 10:
        parser.error("a program has at least 10 ops")
    if options.here:
        print(time_here(options.shapes[0], options.ops[0]))
        return
    print(f"{'program':16} {'ops':>6} {'cold, s':>9} {'ms an op':>9} {'warm, s':>9} {'ms an op':>9}")
    for name in options.shapes:
        for ops in options.ops:
            with tempfile.TemporaryDirectory() as cache:
                times = [time_in_new_process(name, ops, cache) for _ in ("cold", "warm")]
            print(f"{name:16} {ops:6}", *(f"{x:9.2f} {1e3 * x / ops:9.3f}" for x in times), flush=True)


if __name__ == "__main__":
    main()

"""Times a training step on one joined batch: one rank on one core, one rank on two, and two ranks on a core each.

Run it with plain `python`; it calls mpiexec itself. `--torch PYTHON` adds PyTorch's DistributedDataParallel on Gloo.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

SHAPES = {"conv": (64, 3, 32, 32), "mlp": (256, 784)}
SETUPS = (1, 1), (1, 2), (2, 1)  # ranks, and the threads of each
WARM_UP, STEPS = 5, 30

Step = Callable[[], object]


def network(name: str, nn: Any, conv: Any, pool: Any) -> Any:
    if name == "mlp":
        return nn.Sequential(nn.Linear(784, 2048), nn.ReLU(), nn.Linear(2048, 2048), nn.ReLU(), nn.Linear(2048, 10))
    blocks = ((conv(a, b, 3, padding=1), nn.ReLU(), pool(2)) for a, b in pairwise((3, 64, 128, 256)))
    return nn.Sequential(*(layer for block in blocks for layer in block), nn.Flatten(), nn.Linear(256 * 4 * 4, 10))


def newir_step(name: str, x: np.ndarray, y: np.ndarray) -> Step:
    import newir
    from newir import nn

    net = newir.DataParallel(network(name, nn, nn.Conv2D, nn.AvgPool2D))
    optimizer, batch = newir.optimizer.Momentum(1e-3, 0.9, net.parameters()), (newir.to_tensor(x), newir.to_tensor(y))

    @newir.jit.to_static
    def step(x: newir.Tensor, y: newir.Tensor) -> None:
        nn.functional.cross_entropy(net(x), y).backward()
        optimizer.step()
        optimizer.clear_grad()

    return lambda: step(*batch)


def torch_step(name: str, x: np.ndarray, y: np.ndarray) -> Step:
    import torch
    from torch import nn

    net = network(name, nn, nn.Conv2d, nn.AvgPool2d)
    if (ranks := int(os.environ["BENCH_RANKS"])) > 1:
        torch.distributed.init_process_group("gloo", os.environ["BENCH_STORE"], world_size=ranks, rank=own_rank())
        net = nn.parallel.DistributedDataParallel(net)
    optimizer = torch.optim.SGD(net.parameters(), 1e-3, 0.9)

    def step() -> None:
        nn.functional.cross_entropy(net(torch.from_numpy(x)), torch.from_numpy(y)).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def own_rank() -> int:
    return int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("PMI_RANK") or 0)


def time_rank(framework: str, name: str) -> None:
    (rows, *shape), random = SHAPES[name], np.random.default_rng(own_rank())
    rows //= int(os.environ["BENCH_RANKS"])
    batch = random.standard_normal((rows, *shape), np.float32), random.integers(10, size=rows)
    step, marks = {"newir": newir_step, "torch": torch_step}[framework](name, *batch), []
    for _ in range(WARM_UP + STEPS + 1):
        step()
        marks.append(perf_counter())
    if own_rank() == 0:
        print(median(np.diff(marks[WARM_UP:])) * 1e3)


def milliseconds(python: str, framework: str, name: str, ranks: int, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"BENCH_RANKS": str(ranks), "BENCH_STORE": f"file://{folder}/store", "GLOO_SOCKET_IFNAME": "lo"}
        settings |= dict.fromkeys(["NEWIR_NUM_THREADS", "OMP_NUM_THREADS"], str(threads))
        launcher = ["mpiexec", "-n", str(ranks)] if ranks > 1 else []
        command = [*launcher, python, __file__, "--rank", framework, name]
        return float(subprocess.check_output(command, env=os.environ | settings, text=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", metavar="PYTHON", help="a Python that has PyTorch")
    parser.add_argument("--rank", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rank:
        return time_rank(*arguments.rank)
    print(f"Median of {STEPS} steps, in ms.\n")
    print("| Network, joined batch | Framework | 1 rank, 1 thread | 1 rank, 2 threads | 2 ranks, 1 thread each |")
    print("| --- " * 5 + "|")
    for name, (rows, *_) in SHAPES.items():
        for framework, python in {"newir": sys.executable, "torch": arguments.torch}.items():
            if python:
                times = " | ".join(f"{milliseconds(python, framework, name, *setup):.1f}" for setup in SETUPS)
                print(f"| {name}, {rows} | {framework} | {times} |", flush=True)


if __name__ == "__main__":
    main()

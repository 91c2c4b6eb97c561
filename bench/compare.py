"""Times newir beside Paddle, ONNX Runtime, OpenVINO, PyTorch and JAX on the CPU: `make bench`.

The jobs are six models, and programs named fused_*, train_* and eager_*. Each engine has a process of its own, the same
cores and empty caches. One that answers wrongly gets no time. The first run installs the peers and gets the models,
which takes some gigabytes under build/bench.
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import inference
import programs
from peers import HERE, MODELS, Peers
from side_by_side import Timing, lead_of_newir, measure


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("-k", default="", metavar="REGEX", help="only the jobs whose name matches")
    parser.add_argument("--threads", type=positive, default=min(cores, 2), help="and as many cores (default: 2)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--batch", type=positive, help="of the models and the training steps")
    source.add_argument(
        "--models", type=Path, metavar="DIR", help="models that are exported already, one in each folder"
    )
    parser.add_argument("--peers", type=Path, metavar="DIR", help="has the venvs paddle2 and peers; it is only read")
    parser.add_argument(
        "--kernels", action="store_true", help="also list newir's kernels, the furthest from its limit first"
    )
    parser.add_argument(
        "--precision", choices=inference.ENGINES, default="float32", help="bfloat16 runs the models beside OpenVINO"
    )
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each engine's turn in a round")
    options = parser.parse_args()
    if options.threads > cores:
        parser.error(f"--threads is {options.threads}, but there are {cores} cores")
    models = sorted(feed.parent.name for feed in options.models.glob("*/feed.npz")) if options.models else MODELS
    if not models:
        parser.error(f"{options.models} has no folder with a feed.npz")
    jobs = [*models, *(programs.PEERS if options.precision == "float32" else ())]
    try:
        options.jobs = [name for name in jobs if re.search(options.k, name)]
    except re.error as error:
        parser.error(f"-k is no regular expression: {error}")
    if not options.jobs:
        parser.error(f"no job matches {options.k!r}; the jobs are {', '.join(jobs)}")
    return options


def confine(threads: int) -> None:
    """Workers inherit this. JAX has no setting for threads, and follows the cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(dict.fromkeys(("NEWIR_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)))
    os.environ["JAX_PLATFORMS"] = "cpu"


def show(name: str, results: dict[str, Timing | str]) -> None:
    for engine, result in results.items():
        if isinstance(result, Timing):
            first, peak = f"first result {result.first_result:6.2f} s", f"peak {result.peak_megabytes:5.0f} MB"
            error = "" if result.error is None else f"   error {result.error:.1e}"
            print(f"{name:20} {engine:14} {1e3 * result.seconds:9.2f} ms   {first}   {peak}{error}", flush=True)
        else:
            print(f"{name:20} {engine:14} failed: {result[:160]}", flush=True)


def conclude(leads: dict[str, list[float]], left_out: list[str]) -> None:
    print("\nThe fastest correct peer's time over newir's:")
    for kind, ratios in leads.items():
        mean = statistics.geometric_mean(ratios) if all(ratios) else 0
        print(f"{kind:10} geometric mean {mean:.2f}, worst {min(ratios):.2f}, of {len(ratios)} jobs")
    for line in left_out:
        print(f"Left out: {line}")


def compare(options: argparse.Namespace) -> bool:
    """Whether newir answered every job rightly, and any could be compared."""
    peers, leads, left_out, limits = Peers(options.peers), defaultdict[str, list[float]](list), [], None
    theirs = [peers.python("peers"), "-B"]
    confine(options.threads)
    print(f"Threads: {options.threads}. Batch: {options.batch or 'as each job has it'}.", flush=True)
    if options.kernels:
        from limits import measure_limits

        print(limits := measure_limits(options.threads), flush=True)
    for name in options.jobs:
        if name in programs.PEERS:
            job, kind, engines = name, name.partition("_")[0], ["newir", *programs.PEERS[name]]
        elif isinstance(found := options.models / name if options.models else peers.model(name, options.batch), Path):
            job, kind, engines = str(found.resolve()), "inference", list(inference.ENGINES[options.precision])
        else:
            left_out.append(f"{name}, which could not be built or fetched: {found}")
            continue

        def command(engine: str, *more: object, job: str = job) -> list[object]:
            arguments = json.dumps([engine, job, options.threads, options.batch, options.precision, *more])
            return [*([sys.executable] if engine == "newir" else theirs), HERE / "worker.py", arguments]

        with tempfile.TemporaryDirectory() as caches:
            os.environ.update(NEWIR_CACHE_DIR=f"{caches}/newir", TORCHINDUCTOR_CACHE_DIR=f"{caches}/torch")
            show(name, results := measure({x: command(x) for x in engines}, options.rounds, options.seconds))
            if limits and isinstance(results["newir"], Timing):
                subprocess.run(command("newir", limits), check=True)
        if (lead := lead_of_newir(results)) is None:
            left_out.append(f"{name}, which no peer ran")
        else:
            leads[kind].append(lead)
    conclude(leads, left_out)
    return bool(leads) and all(map(all, leads.values()))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a stopped worker must not be left behind
    sys.exit(not compare(read_arguments()))

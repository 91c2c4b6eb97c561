"""`newir run` and `newir bench`."""

import json
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import click
import numpy as np

from newir.cli import options
from newir.cli.arrays import given_or_made_up, read_feed, write_archive, write_array
from newir.cli.options import Numbers
from newir.cli.outputs import check_suffix, writing
from newir.formats.atomic import replacing
from newir.inference.model import LoadedModel, load_model
from newir.profiler import Report
from newir_cinn.prim.effects import silently
from newir_core.runtime.pool import thread_count
from newir_core.utils.errors import ArgumentError, enforce
from newir_core.utils.profiler import profile

_SECONDS, _FEWEST_RUNS, _PROFILED_RUNS = 1.0, 5, 5
_SHOWN_NUMBERS = 24

T = TypeVar("T")


def _described(name: str, result: Any) -> str:
    array, lod = np.asarray(result), f", lod {result.lod}" if hasattr(result, "lod") else ""
    return f"{name}: {array.dtype.name}{list(array.shape)}{lod}"


def _named(names: Sequence[str], results: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    for name, result in zip(names, results, strict=True):
        if isinstance(result, list):
            yield from ((f"{name}.{number}", element) for number, element in enumerate(result))
        else:
            yield name, result


@click.command(short_help="Run a model on .npy or .npz files.")
@options.model
@options.inputs
@options.lods
@options.output("A .npz file for the outputs, or .npy for a lone one. Without it they are printed.")
@options.device
@options.threads
def run(
    path: str, inputs: Sequence[str], lods: Sequence[Numbers], output: Path | None, device: str, threads: int | None
) -> None:
    """Run a model. An INPUT is NAME=file.npy, file.npy for the next input, or file.npz with arrays by name."""
    if output:
        check_suffix(output, ".npz", ".npy")
    model = load_model(path, device, threads)
    names, feed = [spec.name for spec in model.outputs], read_feed(model, inputs, lods)
    if output is None:
        for name, result in _named(names, model.run(feed.arrays)):
            click.echo(f"{_described(name, result)}\n{np.array2string(np.asarray(result), threshold=_SHOWN_NUMBERS)}")
        return
    is_lone = output.suffix == ".npy"
    enforce(len(names) == 1 or not is_lone, ArgumentError, "there are {} outputs, so write a .npz file", len(names))
    with writing(output, model, feed.files), replacing(output) as file:
        results = list(_named(names, model.run(feed.arrays)))
        if is_lone:
            is_tensor = [name for name, _ in results] == names
            enforce(is_tensor, ArgumentError, "the output is a tensor array, so write a .npz file")
            enforce(not hasattr(results[0][1], "lod"), ArgumentError, "the output has a LoD, so write a .npz file")
            write_array(file, results[0][1])
        else:
            write_archive(file, results)
    click.echo("\n".join(_described(*result) for result in results))


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """What it returns, and the milliseconds that it took."""
    start = perf_counter()
    return work(), 1e3 * (perf_counter() - start)


class Measurement(NamedTuple):
    """Milliseconds for the first run, which compiles, and for each later one. `kernels` are from further runs."""

    first: float
    steady: list[float]
    kernels: list[dict[str, Any]]

    @property
    def latency(self) -> dict[str, float]:
        return {"median": statistics.median(self.steady), "fastest": min(self.steady), "slowest": max(self.steady)}

    def kernel_table(self, most: int) -> str:
        total = sum(kernel["ms"] for kernel in self.kernels) or 1
        lines = [f"{'ms':>10} {'share':>6} {'GFLOP/s':>8} {'GB/s':>8}  kernel"]
        for kernel in self.kernels[:most]:
            rates = (f"{'-':>8}" if rate is None else f"{rate:8.1f}" for rate in (kernel["gflops"], kernel["gbytes"]))
            lines.append(f"{kernel['ms']:10.3f} {kernel['ms'] / total:6.1%} {' '.join(rates)}  {kernel['name']}")
        if rest := sum(kernel["ms"] for kernel in self.kernels[most:]):
            lines.append(f"{rest:10.3f} {rest / total:6.1%} {'':17}  {len(self.kernels) - most} more")
        return "\n".join(lines)


def measure(model: LoadedModel, feed: Mapping[str, Any], runs: int | None = None) -> Measurement:
    """Without a number of `runs`, it goes on for about a second."""
    first, steady = timed(lambda: model.run(feed))[1], list[float]()
    deadline = perf_counter() + (0 if runs else _SECONDS)
    while len(steady) < (runs or _FEWEST_RUNS) or perf_counter() < deadline:
        steady.append(timed(lambda: model.run(feed))[1])
    profiled = min(len(steady), _PROFILED_RUNS)
    with profile() as recording:
        for _ in range(profiled):
            model.run(feed)
    kernels = [
        {"name": x.name, "ms": 1e3 * x.seconds / profiled, "gflops": x.gflops, "gbytes": x.gbytes}
        for x in Report(recording).kernels
    ]
    return Measurement(first, steady, kernels)


@click.command(short_help="Measure a model's latency, and each kernel's share.")
@options.model
@options.inputs
@options.shapes
@options.lods
@click.option("--runs", type=click.IntRange(min=1), help="How many to time. By default, those of about a second.")
@click.option("--top", type=click.IntRange(min=0), default=15, show_default=True, help="How many kernels to list.")
@options.device
@options.threads
@options.as_json
def bench(
    path: str,
    inputs: Sequence[str],
    shapes: Sequence[Numbers],
    lods: Sequence[Numbers],
    runs: int | None,
    top: int,
    device: str,
    threads: int | None,
    as_json: bool,
) -> None:
    """Measure a model's latency and each kernel's share of it, on inputs as for `run`, or on random ones."""
    model, load = timed(lambda: load_model(path, device, threads))
    feed = given_or_made_up(model, inputs, shapes, lods).arrays
    with silently():
        found, threads = measure(model, feed, runs), thread_count(threads)
    if as_json:
        setting = {"device": device, "threads": threads, "shapes": {name: np.shape(x) for name, x in feed.items()}}
        times = {"load_ms": load, "first_run_ms": found.first, "runs": len(found.steady), "latency_ms": found.latency}
        click.echo(json.dumps(setting | times | {"kernels": found.kernels}, indent=2))
        return
    latency = ", ".join(f"{what} {milliseconds:.3f} ms" for what, milliseconds in found.latency.items())
    lines = [_described(*entry) for entry in feed.items()]
    lines += [f"load {load:.1f} ms, first run {found.first:.1f} ms"]
    lines += [f"{len(found.steady)} runs on {device}, threads {threads}: {latency}", "", found.kernel_table(top)]
    click.echo("\n".join(lines))

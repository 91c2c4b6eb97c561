"""Open a Paddle model, show its translation, compile and run it, and check it against the reference kernels."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np

import newir
from legacy_writer import LegacyWriter
from newir.cli.mistakes import run_command
from newir.cli.running import measure, timed
from newir.inference.model import LoadedModel

SHOWN_LINES = 16
TOLERANCE = 1e-3


def write_small_model(folder: Path) -> None:
    """A digit classifier as Paddle 1 would have saved it, with a `mul` for its dense layer."""
    random, model = np.random.default_rng(0), LegacyWriter()

    def weight(name: str, *shape: int) -> str:
        return model.weight(name, random.uniform(0.5, 1.5, shape).astype("float32"))

    def signed_weight(name: str, *shape: int) -> str:
        return model.weight(name, random.normal(0, 0.05, shape).astype("float32"))

    x = model.feed("image", [-1, 1, 28, 28])
    x = model.op(
        "conv2d", {"Input": x, "Filter": signed_weight("conv.w", 16, 1, 3, 3)}, {"Output": "conv"}, paddings=[1, 1]
    )
    norm = {slot: weight(f"norm.{slot.lower()}", 16) for slot in ("Scale", "Bias", "Mean", "Variance")}
    x = model.op("batch_norm", {"X": x, **norm}, {"Y": "norm"}, is_test=True)
    x = model.op("relu", {"X": x}, "relu")
    x = model.op("pool2d", {"X": x}, "pool", pooling_type="max", ksize=[2, 2], strides=[2, 2])
    x = model.op("mul", {"X": x, "Y": signed_weight("fc.w", 16 * 14 * 14, 10)}, "fc", x_num_col_dims=1)
    x = model.op("elementwise_add", {"X": x, "Y": signed_weight("fc.b", 10)}, "logits", axis=1)
    model.fetch(model.op("softmax", {"X": x}, "probabilities"))
    model.save_as_paddle_1(folder)


def relative_error(got: Any, want: Any) -> float:
    got, want = np.asarray(got, np.float64), np.asarray(want, np.float64)
    if got.shape != want.shape:
        return np.inf
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    scale = np.abs(want[np.isfinite(want)]).max(initial=np.finfo(np.float32).tiny)
    return float(np.nan_to_num(np.abs(got[differs] - want[differs]), nan=np.inf).max(initial=0) / scale)


def show(title: str, subject: object) -> None:
    lines = str(subject).splitlines()
    hidden = [f"... and {len(lines) - 2 * SHOWN_LINES} more lines"] if len(lines) > 2 * SHOWN_LINES else []
    shown = [*lines[:SHOWN_LINES], *hidden, *lines[-SHOWN_LINES:]] if hidden else lines
    print(f"\n== {title}", *(line if len(line) <= 150 else line[:147] + "..." for line in shown), sep="\n")


def demonstrate(path: Path, size: int, page: Path | None) -> bool:
    model, load_ms = timed(lambda: newir.load_model(path))
    show("The model", model)
    show("Its translation: each legacy op, and what it became", model.program.journal)
    show("The program", model.program)

    shapes = {x.name: [size if dim < 0 and axis else dim for axis, dim in enumerate(x.shape)] for x in model.inputs}
    feed = newir.explain.random_feed(model.program, shapes)
    found, results = measure(model, feed, runs=30), model.run(feed)
    expected, reference_ms = timed(lambda: model.run_reference(feed))
    sizes = ", ".join(str(list(np.shape(x))) for x in feed.values())
    show(f"One run, by kernel, on {sizes}", found.kernel_table(SHOWN_LINES))

    print("\n== Times")
    times = {"open and translate": load_ms, "compile and first run": found.first}
    times |= {"compiled run": found.latency["median"], "reference run": reference_ms}
    for what, milliseconds in times.items():
        print(f"{what:22} {milliseconds:10.3f} ms")
    if page:
        page.parent.mkdir(parents=True, exist_ok=True)
        newir.show(model, feed=feed).save(page)
        print(f"\nTo follow each op to its kernel, open {page} in a browser.")
    return judge(model, feed, results, expected)


def judge(model: LoadedModel, feed: dict[str, Any], results: list[Any], expected: list[Any]) -> bool:
    error = max(map(relative_error, results, expected))
    if error <= TOLERANCE:
        print(f"\nThe compiled answer agrees with the reference kernels' to a relative difference of {error:.1e}.")
        return True
    # A model that rounds or thresholds, as a quantised one does, can turn the last bit of a sum into a large change.
    nudged = {name: next_float(given) for name, given in feed.items()}
    noise = max(map(relative_error, model.run_reference(nudged), expected))
    print(f"\nThe compiled answer differs from the reference kernels' by {error:.1e}, relative to its largest value.")
    print(f"Changing the last bit of each input moves the reference's own answer by {noise:.1e}.")
    is_noise = error <= 10 * noise
    print("So this model is too sensitive for the check to tell." if is_noise else "That points to a fault in newir.")
    return is_noise


def next_float(given: Any) -> Any:
    array = np.asarray(given)
    moved = np.nextafter(array, array + 1) if array.dtype.kind == "f" else array
    return newir.LoDTensor(moved, getattr(given, "lod", ()))


@click.command(help=f"{__doc__} MODEL is a folder, a prefix or a file, and by default a small one.")
@click.argument("model", required=False, type=Path)
@click.option("--size", type=click.IntRange(min=1), default=192, help="For input sizes that the model leaves open.")
@click.option("--page", type=Path, help="An .html file to write the model's views to.")
def main(model: Path | None, size: int, page: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if model is None:
            write_small_model(Path(folder))
        sys.exit(0 if demonstrate(model or Path(folder), size, page) else 1)


if __name__ == "__main__":
    run_command(main, "demo")

"""Open a Paddle model, show its translation, compile and run it, and check it against the reference kernels."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import newir
from legacy_writer import LegacyWriter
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


def made_up_feed(model: LoadedModel, size: int) -> dict[str, Any]:
    """Random input, as one sequence in case the model wants a LoD. Unknown sizes are 1 for the batch, or `size`."""
    random, feed = np.random.default_rng(0), {}
    for name, dtype, declared in model.inputs:
        shape = [dim if dim >= 0 else size if axis else 1 for axis, dim in enumerate(declared)]
        array = random.uniform(0, 2, shape).astype(dtype)
        feed[name] = newir.LoDTensor(array, [[0, len(array)]]) if shape else array
    return feed


def relative_error(got: Any, want: Any) -> float:
    got, want = np.asarray(got, np.float64), np.asarray(want, np.float64)
    if got.shape != want.shape:
        return np.inf
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    scale = np.abs(want[np.isfinite(want)]).max(initial=np.finfo(np.float32).tiny)
    return float(np.nan_to_num(np.abs(got[differs] - want[differs]), nan=np.inf).max(initial=0) / scale)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), 1e3 * (time.perf_counter() - start)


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

    feed = made_up_feed(model, size)
    results, first_ms = timed(lambda: model.run(feed))
    expected, reference_ms = timed(lambda: model.run_reference(feed))
    steady_ms = statistics.median(timed(lambda: model.run(feed))[1] for _ in range(30))
    with newir.profile() as profile:
        model.run(feed)
    show(f"One run, by kernel, on {', '.join(str(list(np.shape(x))) for x in feed.values())}", profile)

    print("\n== Times")
    times = {"open and translate": load_ms, "compile and first run": first_ms, "compiled run": steady_ms}
    for what, milliseconds in (times | {"reference run": reference_ms}).items():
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="a model's folder, prefix or file (default: a small one)")
    parser.add_argument("--size", type=int, default=192, help="for input sizes that the model leaves open")
    parser.add_argument("--page", type=Path, help="an .html file to write the model's views to")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.model is None:
            write_small_model(Path(folder))
        try:
            sys.exit(0 if demonstrate(args.model or Path(folder), args.size, args.page) else 1)
        except newir.Error as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

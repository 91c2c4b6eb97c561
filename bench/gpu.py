"""Times newir on a GPU beside PyTorch and a device-to-device copy, and holds each time against its target.

Usage: python bench/gpu.py [FOLDER OF PP-OCRv4 RECOGNITION]

On the stand-in driver it is a rehearsal: the same work at small sizes, with its answers checked and no figure shown.
"""

import importlib.util
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver
from resnet import resnets

import newir

torch: Any = importlib.import_module("torch") if importlib.util.find_spec("torch") else None

Work = Callable[[], Any]
COLUMNS = ("newir", "newir eager", "torch", "torch.compile", "copy")
ROUNDS, ROUND_SECONDS = 7, 0.1


class Target(NamedTuple):
    """newir's speed must be at least `factor` times the column's."""

    column: str
    factor: float


class Case(NamedTuple):
    name: str
    works: dict[str, Work]
    targets: list[Target]


def checked(outcome: tuple[Any, ...]) -> Any:
    if outcome[0]:
        raise RuntimeError(f"the driver answered {outcome[0]!r}")
    return outcome[-1]


def seconds_for(work: Work, calls: int) -> float:
    """By the host's clock, between waits for the whole context, so that every engine's streams count alike."""
    checked(driver.cuCtxSynchronize())
    start = perf_counter()
    for _ in range(calls):
        work()
    checked(driver.cuCtxSynchronize())
    return (perf_counter() - start) / calls


def measure(works: dict[str, Work]) -> dict[str, float]:
    """The median of alternating rounds."""
    for work in works.values():
        seconds_for(work, 5)  # compiles, and captures any graph
    calls = {column: 1 + int(ROUND_SECONDS / seconds_for(work, 10)) for column, work in works.items()}
    rounds = [{column: seconds_for(work, calls[column]) for column, work in works.items()} for _ in range(ROUNDS)]
    return {column: statistics.median(times[column] for times in rounds) for column in works}


def check_answers(case: Case) -> None:
    answers = {column: work() for column, work in case.works.items() if column != "copy"}
    arrays = {column: x.cpu().numpy() if hasattr(x, "cpu") else x for column, x in answers.items()}
    want = arrays["newir"]
    assert np.isfinite(want).all(), case.name
    for column, got in arrays.items():  # PyTorch's convolutions use TF32
        assert np.linalg.norm(got - want) <= 1e-2 * np.linalg.norm(want), f"{case.name}: {column} disagrees with newir"


def fused(module: Any, x: Any, weight: Any) -> Any:
    return module.tanh(x * weight + 1) * x


def softmax(module: Any, x: Any, weight: Any) -> Any:
    return module.nn.functional.softmax(x, -1)


def layer_norm(module: Any, x: Any, weight: Any) -> Any:
    return module.nn.functional.layer_norm(x, [x.shape[-1]], weight, weight)


def rms_norm(module: Any, x: Any, weight: Any) -> Any:
    return x * module.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * weight


def on_both(function: Callable[..., Any], arrays: list[Any], torch_device: str) -> dict[str, Work]:
    ours = [newir.to_tensor(x) for x in arrays]
    works = {
        "newir": partial(newir.jit.to_static(lambda x, weight: function(newir, x, weight)), *ours),
        "newir eager": partial(function, newir, *ours),
    }
    if torch:
        theirs = [torch.tensor(x, device=torch_device) for x in arrays]
        works["torch"] = partial(function, torch, *theirs)
        works["torch.compile"] = partial(torch.compile(function), torch, *theirs)
    return works


def cases(is_rehearsal: bool, recognizer: Path | None) -> Iterator[Case]:
    torch_device, random = "cpu" if is_rehearsal else "cuda", np.random.default_rng(0)
    rows, columns = (8, 4096) if is_rehearsal else (32768, 4096)  # 512 MiB, far beyond any cache
    arrays = [random.standard_normal(shape, "float32") for shape in ((rows, columns), columns)]
    source, copied = (checked(driver.cuMemAlloc(arrays[0].nbytes)) for _ in range(2))
    copy = {"copy": lambda: checked(driver.cuMemcpyDtoDAsync(copied, source, arrays[0].nbytes, 0))}
    for name, function in (("Fused elementwise", fused), ("Softmax", softmax), ("Layer norm", layer_norm)):
        yield Case(name, on_both(function, arrays, torch_device) | copy, [Target("copy", 0.85)])
    targets = [Target("newir eager", 3), Target("torch.compile", 0.97)]
    yield Case("RMSNorm from plain ops", on_both(rms_norm, arrays, torch_device) | copy, targets)

    small = arrays[1][:16]
    works = {"newir": partial(newir.add, *[newir.to_tensor(small)] * 2)}
    if torch:
        works["torch"] = partial(torch.add, *[torch.tensor(small, device=torch_device)] * 2)
    yield Case("Eager add of 16 floats", works, [Target("torch", 1)])

    image = random.standard_normal((1, 3, 32, 32) if is_rehearsal else (1, 3, 224, 224), "float32")
    ours, theirs = resnets(torch, *(((1, 1, 1, 1), 8) if is_rehearsal else ((3, 4, 6, 3), 64)))
    works = {"newir": partial(newir.jit.to_static(ours), newir.to_tensor(image))}
    if torch:
        theirs, their_image = theirs.to(torch_device), torch.tensor(image, device=torch_device)
        works["torch"] = partial(theirs, their_image)
        works["torch.compile"] = partial(torch.compile(theirs), their_image)
    yield Case("ResNet-50, batch 1", works, [Target("torch", 1)])

    if recognizer:
        line = random.standard_normal((1, 3, 48, 16 if is_rehearsal else 320), "float32")
        model = newir.load_model(recognizer, device="cuda")
        yield Case("PP-OCRv4 recognition, NumPy in and out", {"newir": lambda: model(line)[0]}, [])


def verdict(target: Target, times: dict[str, float]) -> str:
    if target.column not in times:
        return f"no {target.column}"
    ratio = times[target.column] / times["newir"]
    outcome = "met" if ratio >= target.factor else "MISSED"
    return f"{outcome}: {ratio:.2f} times the speed of {target.column}, wanted {target.factor:g}"


def main(recognizer: Path | None) -> None:
    newir.set_device("gpu")
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(0))))
    name = newir.device.cuda.get_device_name()
    is_rehearsal = name.startswith("stand-in")
    print(f"{name}; float32; {f'PyTorch {torch.__version__}' if torch else 'PyTorch is not installed'}.")
    print("A rehearsal: nothing here is a GPU figure." if is_rehearsal else "Microseconds for one call.")
    if not recognizer:
        print("PP-OCRv4 recognition is left out; name its folder to time it.")
    print("\n| Work |", " | ".join(COLUMNS), "| Target |\n|" + " --- |" * (len(COLUMNS) + 2))
    for case in cases(is_rehearsal, recognizer):
        check_answers(case)
        if is_rehearsal:
            cells = {column: "ran" for column, work in case.works.items() if seconds_for(work, 2)}
            verdicts = ["not measured"]
        else:
            times = measure(case.works)
            cells = {column: f"{1e6 * time:.1f}" for column, time in times.items()}
            verdicts = [verdict(target, times) for target in case.targets]
        row = [case.name, *(cells.get(column, "") for column in COLUMNS), "; ".join(verdicts)]
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    newir.set_grad_enabled(False)
    if torch:
        torch.set_grad_enabled(False)
    main(Path(sys.argv[1]) if sys.argv[1:] else None)

"""Opens a model in each engine. Its folder has the model's files, a feed, and Paddle 2.6.2's answer."""

from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from side_by_side import Run

Feed = dict[str, np.ndarray]
# Of the answer's largest value. In bfloat16 it only tells nonsense apart, and the error is shown.
TOLERANCES = {"float32": 2e-3, "bfloat16": 0.25}


def open_newir(folder: Path, feed: Feed, threads: int, precision: str = "float32") -> Run:
    import newir

    model = newir.load_model(folder / "model", threads=threads, precision=precision)
    return lambda: model.run(feed)[0]


def open_paddle(folder: Path, feed: Feed, threads: int) -> Run:
    from paddle import inference

    config = inference.Config(*(str(next(folder.glob(f"model/*.{end}"))) for end in ("pdmodel", "pdiparams")))
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(threads)
    config.disable_glog_info()
    predictor = inference.create_predictor(config)

    def run() -> Any:
        for name, value in feed.items():
            predictor.get_input_handle(name).copy_from_cpu(value)
        predictor.run()
        return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

    return run


def open_onnxruntime(folder: Path, feed: Feed, threads: int) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feed)[0]


def open_openvino(folder: Path, feed: Feed, threads: int, precision: str = "float32") -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(folder / "model.onnx")
    model.reshape({name: list(value.shape) for name, value in feed.items()})
    hint = {"float32": "f32", "bfloat16": "bf16"}[precision]
    options = {"INFERENCE_PRECISION_HINT": hint, "INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    if hint == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise RuntimeError("this CPU has no bfloat16 instructions")
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda: request.infer(feed)[0]


ENGINES: dict[str, dict[str, Callable[[Path, Feed, int], Run]]] = {
    "float32": {"newir": open_newir, "paddle": open_paddle, "onnxruntime": open_onnxruntime, "openvino": open_openvino},
    "bfloat16": {
        "newir": partial(open_newir, precision="bfloat16"),
        "openvino": partial(open_openvino, precision="bfloat16"),
    },
}


def error_of(want: np.ndarray, got: np.ndarray) -> float:
    """Relative to the largest value. Detections come in any order, and each of their columns has its own scale."""
    if got.shape != want.shape:
        return inf
    if want.ndim == 2 and want.shape[1] == 6:
        distances = (np.abs(got[:, None] - want) / np.maximum(np.abs(want).max(0), 1)).max(2)
        return float(np.maximum(distances.min(0), distances.min(1)).max())
    return float(np.abs(got - want).max() / np.abs(want).max())


def job(engine: str, folder: Path, threads: int, precision: str) -> tuple[Any, Any, Any]:
    """What opens the model, what judges an answer, and what measures its error."""
    feed, error = dict(np.load(folder / "feed.npz")), partial(error_of, np.load(folder / "answer.npy"))
    prepare = partial(ENGINES[precision][engine], folder, feed, threads)
    return prepare, lambda got: error(got) <= TOLERANCES[precision], error

"""Opens a model in each engine. Its folder has the model's files, a feed, and Paddle 2.6.2's answer."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from side_by_side import Run

Feed = dict[str, np.ndarray]
TOLERANCE = 2e-3  # of the answer's largest value


def open_newir(folder: Path, feed: Feed, threads: int) -> Run:
    import newir

    model = newir.load_model(folder / "model", threads=threads)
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


def open_openvino(folder: Path, feed: Feed, threads: int) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(folder / "model.onnx")
    model.reshape({name: list(value.shape) for name, value in feed.items()})
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda: request.infer(feed)[0]


ENGINES = {"newir": open_newir, "paddle": open_paddle, "onnxruntime": open_onnxruntime, "openvino": open_openvino}


def agrees(want: np.ndarray, got: np.ndarray) -> bool:
    if got.shape != want.shape:
        return False
    if want.ndim == 2 and want.shape[1] == 6:  # detections come in any order
        got, want = np.sort(got, axis=0), np.sort(want, axis=0)
    return bool(np.abs(got - want).max() <= TOLERANCE * np.abs(want).max())


def job(engine: str, folder: Path, threads: int) -> tuple[Any, Any]:
    """What opens the model, and what judges an answer."""
    feed, want = dict(np.load(folder / "feed.npz")), np.load(folder / "answer.npy")
    return partial(ENGINES[engine], folder, feed, threads), partial(agrees, want)

"""Says which model a predictor opens, and where it runs."""

import os
from collections.abc import Callable, Iterable
from copy import deepcopy
from enum import IntEnum
from typing import Any, TypeAlias

from newir_core.runtime.pool import thread_count
from newir_core.utils.errors import ArgumentError, UnsupportedError, enforce

PathLike: TypeAlias = str | os.PathLike[str]


class PrecisionType(IntEnum):
    """Only Float32, which leaves a model's dtypes as they were saved, is supported."""

    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(IntEnum):
    """Kinds of device."""

    UNK = -1
    CPU = 0
    GPU = 1


def _sets(switch: str, default: bool = True) -> Callable[..., None]:
    def set_switch(self: "Config", x: bool = default) -> None:
        """Tunes Paddle's engine. It is remembered, and changes nothing."""
        self._switches[switch] = bool(x)

    return set_switch


def _reads(switch: str, default: bool = False) -> Callable[..., bool]:
    def read_switch(self: "Config") -> bool:
        return self._switches.get(switch, default)

    return read_switch


def _tunes(self: object, *settings: Any, **named: Any) -> None:
    """Tunes Paddle's engine, and changes nothing here."""


def _refuses(what: str, advice: str = "leave this call out") -> Callable[..., None]:
    def refuse(self: "Config", *settings: Any, **named: Any) -> None:
        raise UnsupportedError(f"newir has no {what}; {advice}")

    return refuse


def _is_off(self: "Config") -> bool:
    """False, since switching it on is refused."""
    return False


class _PassBuilder:
    """A list of Paddle's passes to edit. It starts empty, and changes nothing."""

    def __init__(self) -> None:
        self._passes: list[str] = []

    def all_passes(self) -> list[str]:
        return list(self._passes)

    def set_passes(self, passes: Iterable[str]) -> None:
        self._passes = list(passes)

    def append_pass(self, name: str) -> None:
        self._passes.append(name)

    def insert_pass(self, index: int, name: str) -> None:
        self._passes.insert(index, name)

    def delete_pass(self, name: str) -> None:
        self._passes = [x for x in self._passes if x != name]

    turn_on_debug = _tunes


class Config:
    """`Config(folder)`, `Config(folder, prefix)` or `Config(program_file, parameter_file)`, or a copy of another."""

    Precision = PrecisionType

    def __init__(self, model: "PathLike | Config | None" = None, params_file: PathLike | None = None) -> None:
        self._folder = self._program = self._parameters = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._gpu: int | None = None
        self._threads: int | None = None
        self._switches: dict[str, bool] = {}
        self._passes = _PassBuilder()
        if isinstance(model, Config):
            vars(self).update(deepcopy(vars(model)))
        elif model is not None:
            self.set_model(model, params_file)

    def set_model(self, model: PathLike, params_file: PathLike | None = None) -> None:
        self._folder = self._program = self._parameters = ""
        self._buffers = None
        if params_file is None:
            self._folder = os.fspath(model)
        elif os.path.isdir(model):
            self._program = os.path.join(model, params_file)
        else:
            self._program, self._parameters = os.fspath(model), os.fspath(params_file)

    def set_model_buffer(self, program: bytes, program_size: int, parameters: bytes, parameters_size: int) -> None:
        """The contents of a program file and of a parameter file, such as those of a model that was decrypted."""
        enforce(not isinstance(program, str), ArgumentError, "a model's buffers are bytes; open its files with 'rb'")
        self._buffers = bytes(program[:program_size]), bytes(parameters[:parameters_size])

    def set_prog_file(self, path: PathLike) -> None:
        self._program = os.fspath(path)

    def set_params_file(self, path: PathLike) -> None:
        self._parameters = os.fspath(path)

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._program

    def params_file(self) -> str:
        return self._parameters

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int, device_id: int = 0, precision_mode: PrecisionType = PrecisionType.Float32
    ) -> None:
        """The pool grows as it is needed, so its first size does not matter."""
        is_exact = precision_mode == PrecisionType.Float32
        enforce(is_exact, UnsupportedError, "a model runs in the dtypes it was saved with, not {!r}", precision_mode)
        self._gpu = device_id

    def disable_gpu(self) -> None:
        self._gpu = None

    def use_gpu(self) -> bool:
        return self._gpu is not None

    def gpu_device_id(self) -> int:
        return self._gpu or 0

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        self._threads = thread_count(threads)

    def cpu_math_library_num_threads(self) -> int:
        return thread_count(self._threads)

    def pass_builder(self) -> _PassBuilder:
        return self._passes

    def summary(self) -> str:
        model = "from memory" if self._buffers else self._program or self._folder
        device = f"{self.cpu_math_library_num_threads()} CPU threads" if self._gpu is None else f"gpu:{self._gpu}"
        return f"model: {model}\ndevice: {device}"

    switch_ir_optim, ir_optim = _sets("ir_optim"), _reads("ir_optim", True)
    enable_new_ir, new_ir_enabled = _sets("new_ir"), _reads("new_ir")
    disable_glog_info, glog_info_disabled = _sets("quiet"), _reads("quiet")
    switch_use_feed_fetch_ops, use_feed_fetch_ops_enabled = _sets("feed_ops"), _reads("feed_ops")
    switch_specify_input_names, specify_input_name = _sets("input_names"), _reads("input_names")
    enable_onednn = enable_mkldnn = _sets("onednn")
    disable_onednn = disable_mkldnn = _sets("onednn", False)
    onednn_enabled = mkldnn_enabled = _reads("onednn")

    delete_pass = switch_ir_debug = set_optimization_level = enable_memory_optim = _tunes
    enable_new_executor = enable_cinn = exp_enable_use_cutlass = _tunes
    set_onednn_cache_capacity = set_onednn_op = disable_onednn_fc_passes = _tunes
    set_mkldnn_cache_capacity = set_mkldnn_op = disable_mkldnn_fc_passes = _tunes
    set_optim_cache_dir = use_optimized_model = disable_onnxruntime = _tunes
    enable_custom_passes = enable_save_optim_model = _tunes
    # These count only with an engine or a precision that is refused.
    set_trt_dynamic_shape_info = enable_tuned_tensorrt_dynamic_shape = enable_tensorrt_memory_optim = _tunes
    exp_disable_tensorrt_ops = enable_ort_optimization = set_bfloat16_op = enable_low_precision_io = _tunes
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = _tunes

    tensorrt_engine_enabled = onnxruntime_enabled = openvino_engine_enabled = lite_engine_enabled = _is_off
    onednn_int8_enabled = mkldnn_int8_enabled = use_xpu = shape_range_info_collected = _is_off

    enable_onednn_bfloat16 = enable_mkldnn_bfloat16 = _refuses(
        "bfloat16 predictors", 'use load_model(path, precision="bfloat16")'
    )
    enable_onednn_int8 = enable_mkldnn_int8 = _refuses("int8 kernels")
    enable_tensorrt_engine = _refuses("TensorRT engine", "enable_use_gpu alone compiles the model for the GPU")
    collect_shape_range_info = _refuses("TensorRT engine to collect shapes for")
    enable_onnxruntime = enable_openvino_engine = enable_lite_engine = _refuses("engine but its own")
    enable_xpu = enable_ipu = enable_custom_device = _refuses("devices but CPUs and CUDA GPUs")
    enable_profile = _refuses("profiler of predictors", "run the model inside `with newir.profile() as profile:`")

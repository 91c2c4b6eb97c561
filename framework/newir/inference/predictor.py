"""Runs a saved model through handles."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from newir import version
from newir.device.places import device_for
from newir.formats.locate import find_program, parse_program, read_all_weights, read_program
from newir.formats.program_file import SUFFIX
from newir.formats.weights import parse_weights
from newir.inference.config import Config
from newir.inference.handle import Tensor
from newir.inference.hooks import Hook, HookCall, hook_calls
from newir.inference.model import LoadedModel, load_model, translated_model
from newir.static.feeds import find_fetches, listed
from newir.static.lod import LoDTensor
from newir.tensor.conversion import to_tensor
from newir.translator.arrays import is_array
from newir_core.utils.errors import ArgumentError, DTypeError, UnsupportedError, enforce
from newir_core.utils.lru import LruCache

_MAX_TRANSLATIONS = 4


class _Engine:
    """What the clones of a predictor share: the weights and the compiled code.

    Paddle's predictor does not hold an input to its saved sizes, and deployed code counts on that. So a size that
    turns out to differ becomes an unknown one, in another translation.
    """

    def __init__(self, config: Config) -> None:
        self.place = place = "cpu" if config._gpu is None else f"gpu:{config._gpu}"
        self._device, self._threads = device_for(place), config.cpu_math_library_num_threads()
        self._translations: LruCache[LoadedModel] = LruCache(_MAX_TRANSLATIONS)
        self._hook_calls: LruCache[list[HookCall]] = LruCache(_MAX_TRANSLATIONS + 1)
        if config._buffers:
            self._file = Path("<buffer>")
            self._legacy = parse_program(config._buffers[0], self._file)
            self._weights = parse_weights(BytesIO(config._buffers[1]), self._legacy.weights, self._file)
        else:
            path = config.prog_file() or config.model_dir()
            enforce(path, ArgumentError, "the Config names no model; call set_model")
            self._file = find_program(Path(path).expanduser())
            if self._file.suffix.lower() == SUFFIX:
                self.saved, self._is_exact = load_model(self._file, place, self._threads), True
                return
            self._legacy, named = read_program(self._file), config.params_file()
            self._weights = read_all_weights(self._file, self._legacy, Path(named).expanduser() if named else None)
        self.saved, self._is_exact = self._translate(frozenset()), False

    def _translate(self, free: frozenset[tuple[str, int]]) -> LoadedModel:
        legacy = copy(self._legacy)
        legacy.variables = dict(legacy.variables)
        for name, axis in free:
            shape = legacy.variables[name].shape
            legacy.variables[name] = replace(legacy.variables[name], shape=(*shape[:axis], -1, *shape[axis + 1 :]))
        model = translated_model(self._file, legacy, self._weights, self._threads, self._device)
        model._check_complete()
        return model

    def model_for(self, shapes: Mapping[str, Sequence[int]], saved: Mapping[str, Sequence[int]]) -> LoadedModel:
        free = frozenset(
            (name, axis)
            for name, shape in shapes.items()
            if len(shape) == len(saved[name])
            for axis, size in enumerate(shape)
            if saved[name][axis] not in (-1, size)
        )
        return (
            self._translations.get(free, lambda: self._translate(free)) if free and not self._is_exact else self.saved
        )

    def calls_in(self, model: LoadedModel) -> list[HookCall]:
        return self._hook_calls.get(model, lambda: list(hook_calls(self._legacy.ops, model)))


def _find(handles: Mapping[str, Tensor], name: str, side: str) -> Tensor:
    enforce(name in handles, ArgumentError, "the model has no {0} {1!r}; its {0}s are {2}", side, name, listed(handles))
    return handles[name]


class Predictor:
    """Set the input handles, `run()`, and read the output handles. Give each thread a `clone()`."""

    def __init__(self, config: Config) -> None:
        enforce(isinstance(config, Config), DTypeError, "a predictor needs a Config, not {}", type(config).__name__)
        self._engine = _Engine(config)
        has_arrays = any(map(is_array, find_fetches(self._engine.saved.program, ())))
        enforce(
            not has_arrays, UnsupportedError, "no handle holds a tensor array; run this model with newir.load_model"
        )
        self._changed = self._engine.saved._changed_inputs()
        self._make_handles()

    def _make_handles(self) -> None:
        model = self._engine.saved
        self._inputs = {spec.name: Tensor(spec) for spec in model.inputs}
        self._hooks: dict[str, list[Hook]] = {}  # by side
        self._output_names = [spec.name for spec in model.outputs]
        self._outputs = {spec.name: Tensor(spec) for spec in model.outputs}
        self._saved_shapes = {name: handle.shape() for name, handle in self._inputs.items()}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._output_names)

    def get_input_handle(self, name: str) -> Tensor:
        return _find(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _find(self._outputs, name, "output")

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Given tensors in the inputs' order, it returns a list of tensors. Otherwise it uses the handles."""
        if inputs is not None:
            names = self.get_input_names()
            enforce(len(inputs) == len(names), ArgumentError, "the inputs are {}, but {} came", names, len(inputs))
            for handle, x in zip(self._inputs.values(), inputs, strict=True):
                handle.share_external_data(x)
        given = {name: handle for name, handle in self._inputs.items() if handle._elements is not None}
        feed = {name: handle._as_feed() for name, handle in given.items()}
        model = self._engine.model_for({name: x._elements.shape for name, x in given.items()}, self._saved_shapes)
        calls = [x for x in self._engine.calls_in(model) if x.side in self._hooks] if self._hooks else []
        watched = dict.fromkeys(x for call in calls for x in (call.value, *call.conditions))
        results = model._call(feed, (*self._changed, *watched)).run(feed, model._threads)
        count = len(results) - len(watched)
        results, seen = results[:count], dict(zip(watched, map(np.array, results[count:]), strict=True))
        for name, result in zip(self._output_names, results, strict=False):
            self._outputs[name]._hold(result, result.lod if isinstance(result, LoDTensor) else [])
        for name, result in zip(self._changed, results[len(self._output_names) :], strict=True):
            self._inputs[name]._write(np.asarray(result))
        for call in (call for call in calls if call.is_due(seen)):
            for hook in self._hooks[call.side]:
                hook(call.op_type, call.name, to_tensor(seen[call.value], place=self._engine.place))
        if inputs is None:
            return True
        return [to_tensor(self._outputs[name]._elements, place=self._engine.place) for name in self._output_names]

    def register_input_hook(self, hook: Hook) -> None:
        """After each run, call `hook(op_type, name, tensor)` with a copy of each input of each op, as it saw it."""
        self._register("input", hook)

    def register_output_hook(self, hook: Hook) -> None:
        """After each run, call `hook(op_type, name, tensor)` with a copy of each output of each op, as it left it."""
        self._register("output", hook)

    def _register(self, side: str, hook: Hook) -> None:
        enforce(callable(hook), DTypeError, "a hook is a function, not {}", type(hook).__name__)
        advice = "a .newir file has none of Paddle's ops to hook; look at its values with newir.show"
        enforce(not self._engine._is_exact, UnsupportedError, advice)
        self._hooks.setdefault(side, []).append(hook)

    def clone(self) -> "Predictor":
        """A predictor with handles and hooks of its own, which shares this one's weights and code."""
        twin = copy(self)
        twin._make_handles()
        return twin

    def clear_intermediate_tensor(self) -> None:
        """There is nothing to clear: intermediate values lie in one arena, which each run reuses."""

    def try_shrink_memory(self) -> int:
        """The bytes freed, which are none: the arena is kept for the next run."""
        return 0


def create_predictor(config: Config) -> Predictor:
    """Open the model. If some of its ops cannot be translated, the error lists them all."""
    return Predictor(config)


def get_version() -> str:
    """Lines of text, as in Paddle. The first has the release of its API."""
    return f"version: {version.full_version}\nnewir: {version.newir_version}\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, since there is no TensorRT."""
    return 0, 0, 0


def get_trt_runtime_version() -> tuple[int, int, int]:
    """Zeros, since there is no TensorRT."""
    return 0, 0, 0


class PredictorPool:
    """`size` clones of one predictor, for as many threads."""

    def __init__(self, config: Config, size: int = 1) -> None:
        enforce(size >= 1, ArgumentError, "a pool holds at least one predictor, not {}", size)
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        count = len(self._predictors)
        enforce(0 <= index < count, ArgumentError, "the pool has {} predictors, and none at {}", count, index)
        return self._predictors[index]

    retrive = retrieve  # Paddle 2's spelling

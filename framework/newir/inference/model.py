"""Opens a saved model and runs it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from newir._notebook import display, display_bundle
from newir.device.places import device_for, target_for
from newir.formats.atomic import replacing
from newir.formats.legacy import LegacyProgram
from newir.formats.locate import NoWeightsError, find_program, read_all_weights, read_program
from newir.formats.program_file import SUFFIX, read_program_file
from newir.formats.tuning_file import read_tuning, write_tuning
from newir.ops.effects import reset_effect_state
from newir.ops.io import DATA, FETCH
from newir.static.call import Call
from newir.static.feeds import find_fetches
from newir.translator.arrays import element_type, is_array
from newir.translator.report import Report
from newir.translator.translate import translate
from newir_cinn.loops.machine import Choice
from newir_core.ir import PARAMETER, DType, Program, Value
from newir_core.ir.dialect import OPAQUE, definition_of
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.pool import thread_count
from newir_core.utils.collector import collector_paused
from newir_core.utils.errors import (
    ArgumentError,
    DTypeError,
    Error,
    FormatError,
    MissingFileError,
    UnsupportedError,
    enforce,
)
from newir_core.utils.lru import LruCache
from newir_core.utils.profiler import span

_MAX_FEED_SETS = 4
_PRECISIONS = "float32", "bfloat16"


class TensorSpec(NamedTuple):
    """An input or output of a model. A size of -1 may differ in each call."""

    name: str
    dtype: DType
    shape: list[int]


class LoadedModel:
    """What `load_model` returns. It compiles on the first run, and again if its program is edited."""

    def __init__(
        self, path: Path, program: Program, report: Report, threads: int, device: Device | None, no_weights: str | None
    ) -> None:
        self.program, self.report = program, report
        self._path, self._threads, self._no_weights, self._device = path, threads, no_weights, device
        self._results: Any = None  # how a saved function nested its outputs
        self._writes: Mapping[int, Mapping[str, Value | None]] = {}  # by each of Paddle's ops
        self._is_bfloat16, self._choices = False, tuple[tuple[str, Choice], ...]()
        self._calls: LruCache[Call] = LruCache(_MAX_FEED_SETS)

    @property
    def inputs(self) -> list[TensorSpec]:
        ops = [op for op in self.program.ops if op.name == DATA]
        return [TensorSpec(op.attr("name"), op.result().dtype, op.result().shape) for op in ops]

    @property
    def outputs(self) -> list[TensorSpec]:
        """A tensor array has the dtype and the shape of its elements."""
        fetches = [(op.attr("name"), op.operand(0)) for op in self.program.ops if op.name == FETCH]
        types = [(name, element_type(x) if is_array(x) else x.type) for name, x in fetches]
        return [TensorSpec(name, type.dtype, type.shape) for name, type in types]

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """The outputs in order, as NumPy arrays, LoDTensors or lists of them, for arrays by input name."""
        return self._call(feed).run(feed, self._threads)

    def run_reference(self, feed: Mapping[str, Any]) -> list[Any]:
        """Like `run`, but on NumPy with no pass applied. It is slow, and is the oracle for compiled code."""
        return self._call(feed).run_reference(feed)

    def tune(self, feed: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
        """Time other forms of each matmul and convolution at this feed's sizes, and from now on run the fastest.

        The choices are stored at `path`, for `load_model(..., tuning=path)`.
        """
        from newir_cinn.tuning import tune

        enforce(self._device is None, UnsupportedError, "only a model on the CPU can be tuned")
        with replacing(_tuning_path(path)) as file:  # first, so that a bad path wastes no run
            target = self._target()
            choices = tune(*self._call(feed).primitives_for(feed), target, self._threads)
            write_tuning(file, choices, target.machine)
        self._choices = tuple(choices.items())

    def __call__(self, *arrays: Any) -> list[Any]:
        """Like `run`, with the inputs in order."""
        names = [spec.name for spec in self.inputs]
        enforce(len(arrays) == len(names), ArgumentError, "the model's inputs are {}, but {} came", names, len(arrays))
        return self.run(dict(zip(names, arrays, strict=True)))

    def _changed_inputs(self) -> tuple[str, ...]:
        """Those whose variables the program writes to, as a language model does with its caches."""
        sources = {op.attr("name"): op.result() for op in self.program.ops if op.name == DATA}
        named = {x.name: x for op in self.program.ops for x in op.results}
        return tuple(
            name for name, x in sources.items() if named.get(name, x) is not x and named[name].dtype is x.dtype
        )

    def _call(self, feed: Mapping[str, Any], further: tuple[Value | str, ...] = ()) -> Call:
        """It fetches the outputs, and then the `further` variables."""
        enforce(isinstance(feed, Mapping), DTypeError, "the feed must be a dict by name, not {}", type(feed).__name__)
        target = self._target()
        key = self.program, self.program.version, frozenset(feed), target, further
        return self._calls.get(key, lambda: self._prepare(feed, target, further))

    def _target(self) -> Any:
        target = target_for(self._device)
        target = target.in_bfloat16() if self._is_bfloat16 else target
        return target.having(choices=self._choices) if self._choices else target

    def _check_complete(self, fed: Iterable[str] = ()) -> None:
        if any(definition_of(op.name) is OPAQUE for op in self.program.ops):  # rules may have filled the gaps since
            self.report.raise_if_incomplete()
        needed = {op.attr("name") for op in self.program.ops if op.name == PARAMETER}
        if self._no_weights and needed - {*self.program.parameters, *fed}:
            raise MissingFileError(self._no_weights)

    def _prepare(self, feed: Mapping[str, Any], target: Any, further: tuple[Value | str, ...]) -> Call:
        self._check_complete(feed)
        fetches = find_fetches(self.program, ())
        enforce(fetches, FormatError, "{} has no outputs; it was not saved for inference", self._path)
        fetches += find_fetches(self.program, further) if further else []
        return Call(self.program, sorted(feed), fetches, target, self._device, allows_arrays=True)

    def __repr__(self) -> str:
        lines = [f"{self._path}: {len(self.program.body)} ops"]
        for side, specs in [("input ", self.inputs), ("output", self.outputs)]:
            lines += [f"  {side} {spec.name}: {spec.dtype.name}{spec.shape}" for spec in specs]
        return "\n".join([*lines, *([str(self.report)] if self.report.gaps else []), *filter(None, [self._no_weights])])

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return display_bundle(self)

    def _ipython_display_(self) -> None:
        display(self)


def _tuning_path(path: str | os.PathLike[str]) -> Path:
    enforce(isinstance(path, str | os.PathLike), DTypeError, "a tuning file needs a path, not {!r}", path)
    return Path(path).expanduser()


def load_model(
    path: str | os.PathLike[str],
    device: object = "cpu",
    threads: int | None = None,
    *,
    precision: str = "float32",
    tuning: str | os.PathLike[str] | None = None,
) -> LoadedModel:
    """Open a model that newir or Paddle 1, 2 or 3 saved for inference, given its folder, prefix or one of its files.

    A model without weights, or with ops that cannot be translated, still opens. Running it says what it lacks.
    With `precision="bfloat16"`, large products round their float32 operands. `tuning` is a file from `model.tune`.
    """
    place, threads, is_bfloat16 = device_for(device), thread_count(threads), precision == "bfloat16"
    enforce(precision in _PRECISIONS, ArgumentError, "the precision is one of {}, not {!r}", _PRECISIONS, precision)
    is_plain = not is_bfloat16 and tuning is None
    enforce(is_plain or place is None, UnsupportedError, "`precision` and `tuning` are for models on the CPU")
    target = target_for(place).in_bfloat16() if is_bfloat16 else target_for(place)
    choices = {} if tuning is None else read_tuning(_tuning_path(tuning), target.machine)
    model = _open(find_program(Path(path).expanduser()), threads, place)
    model._is_bfloat16, model._choices = is_bfloat16, tuple(choices.items())
    return model


@collector_paused()
def _open(file: Path, threads: int, place: Device | None) -> LoadedModel:
    weights, no_weights = {}, None
    with span("load", "read files"):
        if file.suffix.lower() == SUFFIX:
            program, results = read_program_file(file)
            reset_effect_state(program)
            model = LoadedModel(file, program, Report(), threads, place, None)
            model._results = results
            return model
        legacy = read_program(file)
        try:
            weights = read_all_weights(file, legacy)
        except NoWeightsError as error:
            no_weights = str(error)
    return translated_model(file, legacy, weights, threads, place, no_weights)


def translated_model(
    file: Path,
    legacy: LegacyProgram,
    weights: Mapping[str, Any],
    threads: int,
    device: Device | None,
    no_weights: str | None = None,
) -> LoadedModel:
    try:
        translation = translate(legacy, weights)
    except Error as error:
        kind = UnsupportedError if isinstance(error, UnsupportedError) else FormatError
        raise kind(f"cannot read {file}: {error}") from None
    model = LoadedModel(file, translation.program, translation.report, threads, device, no_weights)
    model._writes = translation.writes
    return model

"""Sees what traced Python code does outside of Python's variables: it prints, say, or reads a clock."""

import builtins
import datetime
import gc
import io
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from newir._trace_warning import warn
from newir.jit.authors import CALLERS, extension_of, is_library, package_of
from newir.jit.running_code import RunningCode
from newir_core.dispatch.trace import Trace
from newir_core.ir.origin import OUR_PACKAGES
from newir_core.utils import flags

_CLOCKS = [f"{name}{unit}" for name in ("time", "monotonic", "perf_counter", "process_time") for unit in ("", "_ns")]
_BUILTINS: dict[object, str] = {
    **{getattr(time, name): "reads a clock" for name in (*_CLOCKS, "localtime", "gmtime", "strftime", "ctime")},
    builtins.print: "prints",
    builtins.input: "reads input",
    builtins.open: "opens a file",
    os.listdir: "reads a folder",
    os.scandir: "reads a folder",
    os.stat: "looks for a file",
    os.urandom: "draws random bytes",
    time.sleep: "sleeps",
}
_METHODS = {
    **dict.fromkeys(["now", "utcnow", "today"], "reads a clock"),
    **dict.fromkeys(["write", "writelines"], "writes to a file"),
    **dict.fromkeys(["read", "readline", "readlines"], "reads a file"),
}
# Our own functions that work on files or on Python's state, by their modules.
_OWN = {
    "newir.formats.checkpoint": {"load": "reads a file", "save": "writes to a file"},
    "newir.jit.saving": {"load": "reads a file", "save": "writes to a file"},
    "newir.metric": dict.fromkeys(["accumulate", "reset", "update"], "uses a metric"),
    flags.__name__: {"set_flags": "sets a flag"},
}
_LOG = logging.Logger._log.__code__
_GET_VARIABLE = type(os.environ).__getitem__.__code__


class _EnvironmentVariable:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def value(self) -> str | None:
        return os.environ.get(self._name)


def _responsible_line(frame: FrameType | None) -> tuple[str, int] | None:
    """The user's line that has led to this frame. None if it is newir's own doing, or an import's."""
    outermost = None
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] in OUR_PACKAGES:
            return outermost if module.startswith(CALLERS) else None
        if not is_library(frame.f_code.co_filename):
            return frame.f_code.co_filename, frame.f_lineno
        if module.partition(".")[0] not in sys.stdlib_module_names:
            outermost = frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    return None


def _effect_of(builtin: Any) -> str | None:
    owner = builtin.__self__
    if isinstance(owner, io.IOBase) or (isinstance(owner, type) and issubclass(owner, datetime.date)):
        return _METHODS.get(builtin.__name__)
    return _BUILTINS.get(builtin)


def _unwatched_call(frame: FrameType, builtin: Any) -> str | None:
    if builtin is builtins.globals and not is_library(frame.f_code.co_filename):
        return "uses globals(), whose items are not watched"
    return (package := extension_of(builtin)) and f"calls compiled code of {package}, whose state is not watched"


@contextmanager
def watching_effects(trace: Trace, running: RunningCode) -> Iterator[None]:
    """Warns of each. A variable of the environment becomes a condition of the trace instead."""
    if (profiler := sys.getprofile()) is not None:
        if getattr(profiler, "__module__", None) != __name__:  # not an outer trace's, and it could not be put back
            warn(
                "a Python profiler is running, so this trace cannot see printing, clocks, files, the environment, "
                "computed names or libraries' state; call the function once before profiling it"
            )
        yield
        return
    effects: dict[tuple[str, int], str] = {}
    ours: set[object] = set()
    names = {*_METHODS, *(getattr(builtin, "__name__", "") for builtin in _BUILTINS)}

    def see(frame: FrameType, event: str, builtin: Any) -> None:
        if (module := frame.f_globals.get("__name__")) in ours:  # nearly all events
            return
        effect = None
        if module in _OWN:
            if event == "call" and frame.f_code is flags.get_flags.__code__:
                trace.watch(flags, "changes")
            elif event == "call" and frame.f_back:
                effect, frame = _OWN[module].get(frame.f_code.co_name), frame.f_back
        elif package_of(frame.f_globals) in OUR_PACKAGES:
            ours.add(module)
        elif event == "c_call":
            effect = _effect_of(builtin) if builtin.__name__ in names else None
            effect = effect or (_unwatched_call(frame, builtin) if running.is_foreign(frame) else None)
        elif event == "call" and frame.f_code is _LOG:
            effect = "logs"
        elif event == "call" and frame.f_code is _GET_VARIABLE:
            if _responsible_line(frame):
                trace.watch(_EnvironmentVariable(frame.f_locals["key"]), "value")
        elif event in ("call", "return"):
            running.see(frame, event == "call")
        if effect and (line := _responsible_line(frame)):
            effects.setdefault(line, effect)

    was_collecting = gc.isenabled()
    gc.disable()  # what a collection calls would seem to be the doing of the line that it interrupts
    sys.setprofile(see)
    try:
        yield
    finally:
        sys.setprofile(None)
        running.stop()
        if was_collecting:
            gc.enable()
    for line, effect in effects.items():
        warn(f"this line {effect}, but it runs only when it is traced; move it out of the compiled function", line)

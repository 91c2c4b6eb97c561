"""Sees what traced Python code does outside of Python's variables: it prints, say, or reads a clock."""

import _thread
import builtins
import datetime
import decimal
import gc
import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from newir._trace_warning import warn
from newir.jit.authors import CALLERS, extension_of, is_library, package_of
from newir.jit.caches import CACHE
from newir.jit.running_code import RunningCode
from newir_core.dispatch.trace import Trace
from newir_core.ir.origin import OUR_PACKAGES
from newir_core.utils import flags

_THREADS = "works with another thread or process"
_SYSTEM = "calls the operating system"
_SETTINGS = "uses a library's settings"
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
    _thread.start_new_thread: _THREADS,
    decimal.getcontext: _SETTINGS,
    decimal.setcontext: _SETTINGS,
}
_METHODS = {
    **dict.fromkeys(["now", "utcnow", "today"], "reads a clock"),
    **dict.fromkeys(["write", "writelines"], "writes to a file"),
    **dict.fromkeys(["read", "readline", "readlines", "readinto", "getvalue"], "reads a file"),
    **dict.fromkeys(["cache_clear", "cache_info"], "clears or inspects a cache"),
}
# The standard library's compiled modules that keep state, or lead to the system's.
_STATEFUL = {
    **dict.fromkeys(["posix", "_posixsubprocess", "_socket", "_ssl", "select", "resource"], _SYSTEM),
    "_locale": "uses the locale",
    "mmap": "uses a file",
    "sqlite3": "uses a database",
}
_PURE = "fspath", "_path_", "cpu_count"
# Functions that are written in Python, by their modules.
_FUNCTIONS = {
    "logging": {"_log": "logs"},
    "threading": dict.fromkeys(["start", "join", "wait"], _THREADS),
    "queue": {"put": _THREADS},
    "concurrent.futures._base": {"result": _THREADS},
    "concurrent.futures.thread": {"submit": _THREADS},
    "concurrent.futures.process": {"submit": _THREADS},
    "multiprocessing.pool": {"_check_running": _THREADS},
    "asyncio.base_events": {"call_soon_threadsafe": _THREADS},
}
_NUMPY_SETTINGS = {x.__code__ for x in (np.geterr, np.seterr, np.get_printoptions, np.set_printoptions)}
# Our own functions that work on files or on Python's state, by their modules.
_OWN = {
    "newir.formats.checkpoint": {"load": "reads a file", "save": "writes to a file"},
    "newir.jit.saving": {"load": "reads a file", "save": "writes to a file"},
    "newir.metric": dict.fromkeys(["accumulate", "reset", "update"], "uses a metric"),
    flags.__name__: {"set_flags": "sets a flag"},
}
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


def _is_a_librarys_doing(frame: FrameType | None) -> bool:
    """Whether an installed library, and not the user, has called the standard library's code that runs there."""
    while frame is not None and package_of(frame.f_globals) in sys.stdlib_module_names:
        frame = frame.f_back
    return frame is not None and is_library(frame.f_code.co_filename)


def _effect_of(builtin: Any) -> str | None:
    owner = builtin.__self__
    if isinstance(owner, io.IOBase | CACHE) or (isinstance(owner, type) and issubclass(owner, datetime.date)):
        return _METHODS.get(builtin.__name__)
    return _BUILTINS.get(builtin)


def _system_call(builtin: Any) -> str | None:
    effect = _STATEFUL.get(builtin.__module__ or type(builtin.__self__).__module__)
    return None if builtin.__name__.startswith(_PURE) else effect


def _unwatched_call(frame: FrameType, builtin: Any) -> str | None:
    if builtin is builtins.globals and not is_library(frame.f_code.co_filename):
        return "uses globals(), whose items are not watched"
    return (package := extension_of(builtin)) and f"calls compiled code of {package}, whose state is not watched"


@contextmanager
def watching_effects(trace: Trace, running: RunningCode, set_up: set[str] | None = None) -> Iterator[None]:
    """Warns of each. A variable of the environment becomes a condition of the trace instead.

    What a library may do only when it is first used, such as starting a thread, goes into `set_up` if that is given.
    """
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
    names = {
        *_METHODS,
        *(getattr(builtin, "__name__", "") for builtin in _BUILTINS),
        *(x.co_name for x in _NUMPY_SETTINGS),
    }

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
            effect = effect or _system_call(builtin)
            effect = effect or (_unwatched_call(frame, builtin) if running.is_foreign(frame) else None)
        elif event == "call" and module in _FUNCTIONS and frame.f_code.co_name in _FUNCTIONS[module]:
            effect = _FUNCTIONS[module][frame.f_code.co_name]
        elif event == "call" and frame.f_code.co_name in names and frame.f_code in _NUMPY_SETTINGS:
            effect = _SETTINGS if frame.f_back and not is_library(frame.f_back.f_code.co_filename) else None
        elif event == "call" and frame.f_code is _GET_VARIABLE:
            if _responsible_line(frame):
                trace.watch(_EnvironmentVariable(frame.f_locals["key"]), "value")
        elif event in ("call", "return"):
            running.see(frame, event == "call")
        if effect and (line := _responsible_line(frame)):
            if set_up is not None and effect in (_THREADS, _SYSTEM) and _is_a_librarys_doing(frame):
                set_up.add(effect)
            else:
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

"""The fusing compiler. It works without the framework: `trace` or `parse` a program, `compile` it, and call it.

The public interface is what `__all__` lists, here and in `primitives`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from newir_core.ir import Program
from newir_core.utils.errors import (
    ArgumentError,
    DeviceError,
    DTypeError,
    Error,
    IRError,
    ModeError,
    OutOfRangeError,
    ParseError,
    ScheduleError,
    ShapeError,
    UnsupportedError,
)
from newir_core.utils.flags import get_flags, set_flags
from newir_core.utils.profiler import profile

if TYPE_CHECKING:
    from newir_cinn.api import Function, Input, Kernel, Nest, Schedule, Tensor, compile, interpret, lower, parse, trace

__all__ = [
    "ArgumentError",
    "DTypeError",
    "DeviceError",
    "Error",
    "Function",
    "IRError",
    "Input",
    "Kernel",
    "ModeError",
    "Nest",
    "OutOfRangeError",
    "ParseError",
    "Program",
    "Schedule",
    "ScheduleError",
    "ShapeError",
    "Tensor",
    "UnsupportedError",
    "compile",
    "get_flags",
    "interpret",
    "lower",
    "parse",
    "profile",
    "set_flags",
    "trace",
]


def __getattr__(name: str) -> object:
    """The framework uses the compiler's stages directly, and does not wait for this interface to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("newir_cinn.api"), name)


def __dir__() -> list[str]:
    return __all__

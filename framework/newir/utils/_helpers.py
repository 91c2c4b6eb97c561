"""The functions of `newir.utils`."""

import re
import warnings
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import ParamSpec, TypeVar

import numpy as np

from newir import version
from newir.autograd import enable_grad, grad
from newir.device import cuda
from newir.tensor import to_tensor
from newir_core.dispatch.tracer import eagerly
from newir_core.utils.errors import ArgumentError, DeviceError, UnsupportedError, enforce

P = ParamSpec("P")
T = TypeVar("T")


def run_check() -> None:
    """Compile and run a product and its gradient on the CPU and on each GPU, and say so. A wrong answer raises."""
    numbers = np.arange(6, dtype="float32").reshape(2, 3)
    for place in ["cpu", *(f"gpu:{number}" for number in range(cuda.device_count()))]:
        with eagerly(), enable_grad():
            x = to_tensor(numbers, place=place, stop_gradient=False)
            (slope,) = grad([(x @ x.T).sum()], [x])
            enforce((slope.numpy() == 2 * numbers.sum(0)).all(), DeviceError, "{} gave a wrong gradient", place)
        print(f"newir {version.newir_version} works on {place}.")


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """The module, or an ImportError with this message."""
    try:
        return import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"this needs the module {module_name}; install it with pip") from error


def _release(text: str) -> list[int]:
    enforce(re.fullmatch(r"\d+(\.\d+){0,3}", text), ArgumentError, "a version is like '2.5.0', not {!r}", text)
    return [*map(int, text.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise unless `version.full_version`, the release of Paddle's API, lies in this range."""
    ours, wanted = _release(version.full_version), f"{min_version} to {max_version or 'any later one'}"
    fits = _release(min_version) <= ours and (max_version is None or ours <= _release(max_version))
    enforce(fits, UnsupportedError, "this needs Paddle {}, but newir follows {}", wanted, version.full_version)


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Mark a function in its doc. At level 1 a call also warns, and at level 2 it raises."""
    enforce(level in (0, 1, 2), ArgumentError, "the level is 0, 1 or 2, not {!r}", level)

    def mark(function: Callable[P, T]) -> Callable[P, T]:
        name = f"{function.__module__}.{function.__name__}"
        parts = f"{name} is deprecated", since and f" since {since}", update_to and f"; use {update_to}"
        note = "".join(parts) + (f" ({reason})." if reason else ".")
        function.__doc__ = f"{note}\n\n{function.__doc__ or ''}".rstrip()

        @wraps(function)
        def marked(*arguments: P.args, **named: P.kwargs) -> T:
            if level == 2:
                raise RuntimeError(note)
            warnings.warn(note, DeprecationWarning, stacklevel=2)
            return function(*arguments, **named)

        return marked if level else function

    return mark

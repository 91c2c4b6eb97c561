"""Turning the recording of ops for backward off and on, and changing what it keeps."""

import inspect
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from newir_core.dispatch.tape import PACKING
from newir_core.dispatch.tracer import GRAD_ENABLED, GradMode


class _Switch:
    """A context manager, and a decorator of functions and generators, with or without parentheses."""

    _enabled: bool

    def __new__(cls, function: Any = None) -> Any:
        switch = super().__new__(cls)
        return switch(function) if callable(function) else switch

    def __init__(self, function: Any = None) -> None:
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(GRAD_ENABLED.get())
        GRAD_ENABLED.set(self._enabled)

    def __exit__(self, *_: object) -> None:
        GRAD_ENABLED.set(self._before.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        enabled = self._enabled

        def call(*args: Any, **kwargs: Any) -> Any:
            with GradMode(enabled):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator, sent = function(*args, **kwargs), None
            while True:
                try:
                    with GradMode(enabled):
                        item = generator.send(sent)
                except StopIteration as stop:
                    return stop.value
                sent = yield item

        return wraps(function)(generate if inspect.isgeneratorfunction(function) else call)


class no_grad(_Switch):
    """Inside, nothing is recorded for backward."""

    _enabled = False


class enable_grad(_Switch):
    """Inside, ops are recorded for backward, even within `no_grad`."""

    _enabled = True


class set_grad_enabled(_Switch):
    """Turn recording on or off from now on, or as a context manager, until the block ends."""

    def __init__(self, mode: bool) -> None:
        self._enabled, self._before = bool(mode), []
        super().__enter__()

    def __enter__(self) -> None:
        if not self._before:
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)


@contextmanager
def saved_tensors_hooks(pack_hook: Callable[[Any], Any], unpack_hook: Callable[[Any], Any]) -> Iterator[None]:
    """Inside, an eager op keeps `pack_hook(tensor)` for backward, which gets the tensor back from `unpack_hook`."""
    token = PACKING.set((pack_hook, unpack_hook))
    try:
        yield
    finally:
        PACKING.reset(token)

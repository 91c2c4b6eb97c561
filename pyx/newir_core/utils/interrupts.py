"""Keeps Ctrl-C out of code that it would break, and out of finalizers, where Python drops it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar
from weakref import ref

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """A Ctrl-C takes effect after the block."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


class WeakValues(Generic[_Key, _Value]):
    """Unlike a WeakValueDictionary, it runs no Python code when a value goes."""

    def __init__(self) -> None:
        self._references: dict[_Key, ref[_Value]] = {}

    def __setitem__(self, key: _Key, value: _Value) -> None:
        self._references[key] = ref(value, partial(self._references.pop, key))

    def get(self, key: _Key) -> _Value | None:
        reference = self._references.get(key)
        return None if reference is None else reference()

    def values(self) -> list[_Value]:
        return [value for reference in list(self._references.values()) if (value := reference()) is not None]

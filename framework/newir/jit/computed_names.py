"""Finds the attributes that code reaches by names which it does not spell out."""

import builtins
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from types import FrameType, ModuleType
from typing import Any

from newir.jit.authors import is_steady
from newir.jit.holders import MAX_ITEMS, slot_names
from newir.jit.python_state import MAX_OBJECTS
from newir.nn.layer.layers import Layer
from newir_core.utils.locks import Lock

Listener = Callable[[FrameType, str], None]

BY_NAME = {name: getattr(builtins, name) for name in ("getattr", "hasattr", "setattr", "delattr")}
WHOLESALE = {"vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller"}

_listener: ContextVar[Listener | None] = ContextVar("newir_name_listener", default=None)
_listening: list[Listener] = []  # in any thread
_lock = Lock()


def _telling(builtin: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(builtin)
    def tell(owner: Any, name: Any, /, *rest: Any) -> Any:
        if (listener := _listener.get()) and isinstance(name, str):
            listener(sys._getframe(1), name)
        return builtin(owner, name, *rest)

    return tell


_TELLING = {name: _telling(builtin) for name, builtin in BY_NAME.items()}


@contextmanager
def hearing_names(listener: Listener) -> Iterator[None]:
    """`getattr` and its like first tell the listener the name. No hook of Python's shows a builtin's arguments."""
    earlier = _listener.get()
    try:
        _listener.set(listener)
        with _lock.held:
            _listening.append(listener)
            vars(builtins).update(_TELLING)
        yield
    finally:
        _listener.set(earlier)
        with _lock.held:
            _listening[:] = [other for other in _listening if other is not listener]
            vars(builtins).update({} if _listening else BY_NAME)


def _attributes_of(item: Any) -> dict[str, Any]:
    if isinstance(item, ModuleType) and is_steady(vars(item)):
        return {}
    found = {name: getattr(item, name, None) for name in slot_names(item)} | dict(getattr(item, "__dict__", None) or {})
    hidden = "_" if isinstance(item, Layer) else "__"  # a layer tells the trace itself of an assignment
    return {name: value for name, value in found.items() if isinstance(name, str) and not name.startswith(hidden)}


def names_within_reach(frame: FrameType) -> set[str]:
    """All attributes of each object that code which names one of `WHOLESALE` may hand to it."""
    spelled, variables = set(frame.f_code.co_names), frame.f_globals
    pending = deque([*frame.f_locals.values(), *(variables[name] for name in spelled & variables.keys())])
    seen: dict[int, object] = {}
    names: set[str] = set()
    while pending and len(seen) < MAX_OBJECTS:
        if id(item := pending.popleft()) not in seen:
            seen[id(item)] = item
            if isinstance(item, list | tuple | dict) and len(item) <= MAX_ITEMS:
                pending += item.values() if isinstance(item, dict) else item
            names.update(attributes := _attributes_of(item))
            # An attrgetter's name may have dots.
            pending += [value for name, value in attributes.items() if name in spelled or "attrgetter" in spelled]
    return names

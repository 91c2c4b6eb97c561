"""Which mode the caller is in, and who last switched each thread."""

import threading
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from newir.device.places import Place, set_device
from newir_core.dispatch import tracer
from newir_core.dispatch.tracer import current_tracer
from newir_core.ir.builder import current_scope
from newir_core.ir.origin import PythonOrigin, caller_origin


class Switch(NamedTuple):
    """A call of `enable_static` or `disable_static`."""

    mode: str
    origin: PythonOrigin


_switches: WeakKeyDictionary[threading.Thread, Switch] = WeakKeyDictionary()
_listeners: list[Callable[[dict[threading.Thread, Switch]], object]] = []


def watch_mode(listener: Callable[[dict[threading.Thread, Switch]], object]) -> None:
    """Call it with the latest switch of each living thread: now, and after every switch in the thread that made it."""
    if listener not in _listeners:
        _listeners.append(listener)
    listener(_latest_switches())


def _latest_switches() -> dict[threading.Thread, Switch]:
    return {thread: switch for thread in threading.enumerate() if (switch := _switches.get(thread))}


def _note(mode: str) -> None:
    scope = current_scope()
    if scope is None or scope.builder is None:  # a switch inside a program's guard ends with that
        _switches[threading.current_thread()] = Switch(mode, caller_origin())
        for listener in _listeners:
            listener(_latest_switches())


def enable_static() -> None:
    """From now on, ops in this thread or asyncio task append to the current program."""
    tracer.enable_static()
    _note("static")


def disable_static(place: str | Place | None = None) -> None:
    """From now on, ops in this thread or asyncio task compute at once, as at the start. `place` is for `set_device`."""
    if place is not None:
        set_device(place)
    tracer.disable_static()
    _note("eager")


def in_dynamic_mode() -> bool:
    """Whether ops compute at once."""
    return current_tracer() is not None


def in_new_ir_mode() -> bool:
    """Whether ops append to a program. Every static program is in the new IR."""
    return current_tracer() is None


def in_dynamic_or_new_ir_mode() -> bool:
    """Always true: legacy programs are read and translated, but there is no mode that builds them."""
    return in_dynamic_mode() or in_new_ir_mode()

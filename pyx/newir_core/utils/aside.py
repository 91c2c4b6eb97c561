"""Ctrl-C cannot enter a library's call. So a long one runs on another thread, and can be left behind."""

import atexit
import ctypes
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from newir_core.utils.interrupts import deferring_interrupts

_T = TypeVar("_T")
_POLL_SECONDS = 0.05  # a signal that another thread takes does not end a wait
_left_behind: list[threading.Thread] = []


def call_aside(function: Callable[[], _T], *, may_stop: bool) -> _T:
    """A call that is left behind goes on to its end, or if it `may_stop`, to its next line of Python."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def work() -> None:
        try:
            outcomes.put((function(), None))
        except BaseException as error:
            outcomes.put((None, error))

    thread, outcome = threading.Thread(target=copy_context().run, args=[work], name="newir call", daemon=True), None
    try:
        with deferring_interrupts():
            thread.start()
        while outcome is None:
            with suppress(Empty):
                outcome = outcomes.get(timeout=_POLL_SECONDS)
    except BaseException:
        _left_behind[:] = filter(threading.Thread.is_alive, [*_left_behind, thread])
        _register_waits()
        if may_stop and thread.is_alive():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
        raise
    thread.join()
    result, error = outcome
    if error is None:
        return result
    try:
        raise error
    finally:
        del error, outcome  # or the traceback's frames, and their arrays, would wait for the collector


def wait_for_calls_left_behind() -> None:
    """OpenBLAS ends its threads and frees their memory at a fork and at exit, even if a call is using them."""
    while _left_behind and threading.current_thread() not in _left_behind:
        _left_behind[-1].join()
        _left_behind.pop()


def _at_exit() -> None:
    # After a Ctrl-C that nothing caught, Python ends by the signal, and no library is torn down.
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) or hasattr(sys, "ps1"):
        wait_for_calls_left_behind()


@cache
def _register_waits() -> None:
    """Late, so that they come before other hooks take locks that the calls may need."""
    atexit.register(_at_exit)
    os.register_at_fork(before=wait_for_calls_left_behind)

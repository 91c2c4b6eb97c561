"""Ctrl-C cannot enter a library's call. So a long one runs on another thread, and can be left behind."""

import atexit
import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias, TypeVar

from newir_core.utils.interrupts import deferring_interrupts

_T = TypeVar("_T")
_Outcomes: TypeAlias = SimpleQueue[tuple[Any, BaseException | None]]
_POLL_SECONDS = 0.02  # a signal that another thread takes does not end a wait
_left_behind: list[threading.Thread] = []


def call_aside(function: Callable[[], _T], *, may_stop: bool) -> _T:
    """A call that is left behind goes on to its end, or if it `may_stop`, to its next line of Python."""
    main = threading.main_thread()
    if threading.current_thread() is not main or not main.is_alive():  # Python starts no thread once it is exiting
        return function()
    outcomes: _Outcomes = SimpleQueue()
    thread = threading.Thread(target=copy_context().run, args=[_work, function, outcomes], daemon=True)
    outcome = None
    try:
        with deferring_interrupts():
            thread.start()
        while outcome is None:
            with suppress(Empty):
                outcome = outcomes.get(timeout=_POLL_SECONDS)
    except BaseException:
        del outcomes  # a notebook keeps the traceback, which would keep the result
        _leave_behind(thread, may_stop)
        raise
    thread.join()
    result, error = outcome
    if error is None:
        return result
    try:
        raise error
    finally:
        del error, outcome  # or the traceback's frames, and their arrays, would wait for the collector


def _work(function: Callable[[], Any], outcomes: _Outcomes) -> None:
    try:
        outcomes.put((function(), None))
    except BaseException as error:
        outcomes.put((None, error))
        del outcomes  # an error that nobody takes would be in a cycle with this frame


def _leave_behind(thread: threading.Thread, may_stop: bool) -> None:
    _left_behind[:] = filter(threading.Thread.is_alive, [*_left_behind, thread])
    _register_waits()
    if may_stop and thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))


def wait_for_calls_left_behind() -> None:
    """OpenBLAS ends its threads at a fork and at exit, and hangs if a call is using them."""
    while any(thread.is_alive() for thread in _left_behind) and threading.current_thread() not in _left_behind:
        time.sleep(_POLL_SECONDS)  # before Python 3.13, a join that is interrupted marks the thread as ended


def _before_fork() -> None:
    """No exception can call off the fork from here."""
    while True:
        with suppress(BaseException):
            return wait_for_calls_left_behind()


def _at_exit() -> None:
    """A process that ends by a signal tears down no library. Python ends so after a Ctrl-C that nothing caught."""
    if type(getattr(sys, "last_value", None)) is KeyboardInterrupt and not hasattr(sys, "ps1"):
        return
    try:
        wait_for_calls_left_behind()
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        with suppress(OSError, ValueError):
            print(end="", flush=True)
        signal.raise_signal(signal.SIGINT)


@cache
def _register_waits() -> None:
    """Late, so that they come before other hooks take locks that the calls may need."""
    atexit.register(_at_exit)
    os.register_at_fork(before=_before_fork)

"""Locks that a fork cannot leave held."""

import os
import threading

from newir_core.utils.interrupts import WeakValues


class Lock:
    """Reentrant. A forked child lacks the threads that held it, so there it starts free.

    Write `with lock.held:`. That enters no Python code, in which Ctrl-C could come between taking it and the block.
    """

    def __init__(self) -> None:
        self.held = threading.RLock()
        _locks[id(self)] = self


def _free_all() -> None:
    for lock in _locks.values():
        lock.held = threading.RLock()


_locks: WeakValues[int, Lock] = WeakValues()
os.register_at_fork(after_in_child=_free_all)

# Held around an import that waits for its first use. A child forked in the middle of it could never finish it.
IMPORTING = threading.RLock()
os.register_at_fork(before=IMPORTING.acquire, after_in_parent=IMPORTING.release, after_in_child=IMPORTING.release)

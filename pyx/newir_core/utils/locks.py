"""Locks that a fork cannot leave held."""

import os
import threading
from weakref import WeakSet


class Lock:
    """Reentrant. A forked child lacks the threads that held it, so there it starts free.

    Write `with lock.held:`. That enters no Python code, in which Ctrl-C could come between taking it and the block.
    """

    def __init__(self) -> None:
        self.held = threading.RLock()
        _locks.add(self)


def _free_all() -> None:
    for lock in _locks:
        lock.held = threading.RLock()


_locks: WeakSet[Lock] = WeakSet()
os.register_at_fork(after_in_child=_free_all)

# Held around an import that waits for its first use. A child forked in the middle of it could never finish it.
IMPORTING = threading.RLock()
os.register_at_fork(before=IMPORTING.acquire, after_in_parent=IMPORTING.release, after_in_child=IMPORTING.release)

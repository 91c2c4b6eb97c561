"""Keeps long work from holding up the threads that answer clicks."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCH_SECONDS, _YOUNG_PER_FULL = 0.0005, 1000


class _Settings:
    """An answer takes the GIL dozens of times, and by default waits 5 ms for each. A full collection holds it
    throughout, and a large program's millions of objects would cause one after another.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._interval, self._thresholds = sys.getswitchinterval(), gc.get_threshold()
                sys.setswitchinterval(min(self._interval, _SWITCH_SECONDS))
                gc.set_threshold(*self._thresholds[:2], max(self._thresholds[2], _YOUNG_PER_FULL))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    sys.setswitchinterval(self._interval)
                    gc.set_threshold(*self._thresholds)


yielding = _Settings()

"""Keeps daemon threads out of PyCUDA while the interpreter ends.

Python then stops such a thread where it next wants the GIL. Inside PyCUDA, or with a context pushed, that aborts the
process.
"""

import atexit
import os
import threading
import time


class _Delay:
    """The interpreter does not end while a thread is in this block. Once it is ending, daemons stop at the door."""

    def __init__(self) -> None:
        self._inside: list[None] = []
        self._is_ending = False
        atexit.register(self._close)
        os.register_at_fork(after_in_child=self._inside.clear)

    def __enter__(self) -> None:
        self._inside.append(None)
        if self._is_ending and threading.current_thread().daemon:
            self._inside.pop()
            raise SystemExit

    def __exit__(self, *_: object) -> None:
        self._inside.pop()

    def _close(self) -> None:
        self._is_ending = True
        while self._inside:
            time.sleep(0.001)


exit_delayed = _Delay()

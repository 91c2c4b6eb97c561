"""Keeps Python's garbage collector out of work that makes many objects and frees few."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

# Python 3.12 starts with a few hundred. More are the work of a program that wants them to stay so.
_FROZEN_BY_PYTHON = 1000
_pausing_threads: set[int] = set()


def _age_all_objects() -> None:
    """They go to the oldest generation unvisited."""
    if gc.get_freeze_count() <= _FROZEN_BY_PYTHON:
        gc.freeze()
        gc.unfreeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would go over a growing program again and again, which takes up to a third of a compile."""
    if not gc.isenabled():
        yield
        return
    try:
        _pausing_threads.add(get_ident())
        gc.disable()
        yield
    except KeyboardInterrupt:  # going over all that was made would hold it up
        _age_all_objects()
        raise
    finally:
        gc.enable()
        _pausing_threads.discard(get_ident())


def _resume_in_child() -> None:
    """The thread that would have ended the pause is gone."""
    if _pausing_threads:
        gc.enable()
        _pausing_threads.clear()


os.register_at_fork(after_in_child=_resume_in_child)


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """For an import. What it makes goes straight to the oldest generation, which saves a tenth of its time."""
    with collector_paused():
        yield
        _age_all_objects()

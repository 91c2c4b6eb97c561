"""Keeps Python's garbage collector out of work that makes many objects and frees few."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python 3.12 starts with a few hundred. More are the work of a program that wants them to stay so.
_FROZEN_BY_PYTHON = 1000


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would go over a growing program again and again, which takes up to a third of a compile."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """For an import. What it makes goes straight to the oldest generation, which saves a tenth of its time."""
    was_frozen = gc.get_freeze_count() > _FROZEN_BY_PYTHON
    with collector_paused():
        yield
        if not was_frozen:
            gc.freeze()
            gc.unfreeze()

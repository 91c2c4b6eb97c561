"""Long loops say how far they are, if somebody listens."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

# From the items, a title and their expected number, to the same items.
Tracker: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]

TRACKER: ContextVar[Tracker | None] = ContextVar("newir_tracker", default=None)


def set_tracker(tracker: Tracker | None) -> Tracker | None:
    """From now on the long loops of this thread or task go through `tracker`, which may raise to stop them.

    It is given the items, a title and their expected number, and yields the items. Returns the one before.
    """
    before = TRACKER.get()
    TRACKER.set(tracker)
    return before


def tracked(items: Iterable[T], title: str, total: int) -> Iterable[T]:
    """The items, by way of the tracker. A `total` of 0 is unknown."""
    tracker = TRACKER.get()
    return items if tracker is None else tracker(items, title, total)

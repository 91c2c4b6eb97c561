"""Long loops say how far they are, if somebody listens."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

# From the items, a title and their expected number, to the same items.
Tracker: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]

TRACKER: ContextVar[Tracker | None] = ContextVar("newir_tracker", default=None)


def tracked(items: Iterable[T], title: str, total: int) -> Iterable[T]:
    tracker = TRACKER.get()
    return items if tracker is None else tracker(items, title, total)

"""Progress bars for whatever takes long: loading, passes, compiling and layout."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from newir.explain import tracked
from newir_widgets.markup import Html, tag

DELAY, _INTERVAL, _PAUSE = 0.4, 0.1, 0.3
_BAR_WIDTH = 24


def in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


class Meter:
    """A tracker. Once work has gone on for a while, `show` gets its title, count and total now and then, and nothing
    at the end of each loop that it was told of. Loops that follow each other are one piece of work, as a compiler's
    passes are, and only the outermost counts.
    """

    def __init__(self, show: Callable[..., None], delay: float | None = None) -> None:
        self._show, self._delay = show, delay
        self._is_inside, self._ended, self._due = False, -inf, inf

    def __call__(self, items: Iterable[Any], title: str, total: int) -> Iterator[Any]:
        if self._is_inside:
            yield from items
            return
        if monotonic() > self._ended + _PAUSE:
            self._due = monotonic() + (DELAY if self._delay is None else self._delay)
        self._is_inside, has_shown = True, False
        try:
            for done, item in enumerate(items):
                if monotonic() >= self._due:
                    self._due, has_shown = monotonic() + _INTERVAL, True
                    self._show(title, done, total)
                yield item
        finally:
            self._is_inside, self._ended = False, monotonic()
            if has_shown:
                self._show()


@contextmanager
def holding(lock: "threading.RLock") -> Iterator[None]:
    """The wait for it shows, and can be stopped."""
    if not lock.acquire(blocking=False):
        for _ in tracked(iter(lambda: lock.acquire(timeout=_INTERVAL), True), "wait for other work", 0):
            pass
    try:
        yield
    finally:
        lock.release()


def progress_bar(title: str, done: int, total: int) -> Html:
    """With a total of 0, it only says that work goes on."""
    amounts = {"value": min(done, total), "max": total} if total else {}
    return tag("span", title, " ", tag("progress", style="vertical-align:middle", **amounts))


def _text_bar(title: str, done: int, total: int) -> str:
    filled = _BAR_WIDTH * min(done, total) // total if total else 0
    return f"{title} [{'#' * filled:{_BAR_WIDTH}}]" if total else f"{title}…"


class _CellBar:
    """A plain output that is emptied at the end, so a saved notebook has no trace of it."""

    def __init__(self) -> None:
        self.handle: DisplayHandle | None = None
        self.meter = Meter(self._show)

    def _show(self, *state: Any) -> None:
        if not in_notebook():
            print("\r\033[K" + (_text_bar(*state) if state else ""), end="", file=sys.stderr, flush=True)
        elif self.handle is None:
            self.handle = DisplayHandle()
            self.handle.display({"text/html": progress_bar(*state)}, raw=True)
        else:
            self.handle.update({"text/html": progress_bar(*state) if state else ""}, raw=True)


_bar = _CellBar()


def start_new_bar() -> None:
    """Each cell has its own."""
    _bar.handle, _bar.meter = None, Meter(_bar._show)


def track_in_cell(items: Iterable[Any], title: str, total: int) -> Iterable[Any]:
    if threading.current_thread() is not threading.main_thread() or not (in_notebook() or sys.stderr.isatty()):
        return items
    return _bar.meter(items, title, total)

"""Progress bars for whatever takes long: loading, passes, compiling and layout."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from time import monotonic
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from newir_widgets.markup import Html, tag

DELAY, _INTERVAL = 0.4, 0.1
_BAR_WIDTH = 24


def in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


def reporting(items: Iterable[Any], show: Callable[[int | None], None]) -> Iterator[Any]:
    """Once it has taken a while, `show` gets the count now and then, and None at the end."""
    due, has_shown = monotonic() + DELAY, False
    try:
        for done, item in enumerate(items):
            if monotonic() >= due:
                due, has_shown = monotonic() + _INTERVAL, True
                show(done)
            yield item
    finally:
        if has_shown:
            show(None)


def progress_bar(title: str, done: int, total: int) -> Html:
    """With a total of 0, it only says that work goes on."""
    amounts = {"value": min(done, total), "max": total} if total else {}
    return tag("span", title, " ", tag("progress", style="vertical-align:middle", **amounts))


def _text_bar(title: str, done: int, total: int) -> str:
    filled = _BAR_WIDTH * min(done, total) // total if total else 0
    return f"{title} [{'#' * filled:{_BAR_WIDTH}}]" if total else f"{title}…"


def track_in_cell(items: Iterable[Any], title: str, total: int) -> Iterable[Any]:
    """The bar is a plain output that is emptied at the end, so a saved notebook has no trace of it."""
    handles: list[DisplayHandle] = []

    def show_in_notebook(done: int | None) -> None:
        bundle = {} if done is None else {"text/html": progress_bar(title, done, total)}
        if handles:
            handles[0].update(bundle or {"text/html": ""}, raw=True)
        else:
            handles.append(DisplayHandle())
            handles[0].display(bundle, raw=True)

    def show_in_terminal(done: int | None) -> None:
        print("\r\033[K" + ("" if done is None else _text_bar(title, done, total)), end="", file=sys.stderr, flush=True)

    if threading.current_thread() is not threading.main_thread() or not (in_notebook() or sys.stderr.isatty()):
        return items
    return reporting(items, show_in_notebook if in_notebook() else show_in_terminal)

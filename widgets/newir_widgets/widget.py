"""Carries actions from the page and patches to it. A thread of its own answers, so that Stop can be heard."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import anywidget

from newir import Error
from newir.explain._internals import TRACKER
from newir_widgets import assets
from newir_widgets.markup import Html, join, tag
from newir_widgets.panels.panel import Patch
from newir_widgets.progress import progress_bar, reporting


class _Stopped(Exception):
    """The reader pressed Stop."""


class Window(anywidget.AnyWidget):
    _esm = assets.script("widget.js")
    _css = assets.styles()

    def __init__(self, respond: Callable[[Sequence[Any]], Patch]) -> None:
        super().__init__()
        self._respond, self._stop = respond, threading.Event()
        self._worker = ThreadPoolExecutor(1, "newir view")
        self._waiting: list[Future[None]] = []
        self.on_msg(self._receive)

    def close(self) -> None:
        self._stop.set()
        self._worker.shutdown(wait=False, cancel_futures=True)
        super().close()

    def _receive(self, _: object, action: Sequence[Any], buffers: object) -> None:
        if list(action) == ["view", "stop"]:
            self._stop.set()
            for waiting in self._waiting:
                waiting.cancel()
            self._worker.submit(self.send, {"answers": action})
        else:
            self._waiting = [x for x in self._waiting if not x.done()] + [self._worker.submit(self._answer, action)]

    def _answer(self, action: Sequence[Any]) -> None:
        self._stop.clear()
        TRACKER.set(self._track)
        try:
            patch = {"status": "", **self._respond(action)}
        except _Stopped:
            patch = {"status": "Stopped."}
        except Exception as error:  # it has no cell to go to
            message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            patch = {"status": tag("span.bad", message, title=message)}
        self.send({**patch, "answers": action})

    def _track(self, items: Iterable[Any], title: str, total: int) -> Iterator[Any]:
        def show(done: int | None) -> None:
            stop = tag("button", "Stop", live=["view", "stop"])
            self.send({"status": Html() if done is None else join(progress_bar(title, done, total), stop)})

        for item in reporting(items, show):
            if self._stop.is_set():
                raise _Stopped
            yield item

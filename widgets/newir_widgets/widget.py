"""Carries actions from the page and patches to it.

Each panel answers in a thread of its own, so one that works keeps neither the others nor the selection waiting.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import anywidget

from newir import Error
from newir.explain import set_tracker
from newir_widgets import assets
from newir_widgets.markup import tag
from newir_widgets.panels.panel import Patch
from newir_widgets.progress import Meter, progress_bar
from newir_widgets.yielding import yielding

_DELAY = 0.1


class _Stopped(BaseException):
    """The reader pressed Stop. Like an interrupt, it is no error for the work to handle."""


class Window(anywidget.AnyWidget):
    """A message has an `action` and a `serial` number, which its patches repeat. One without an action is Stop."""

    _esm = assets.script("widget.js")
    _css = assets.styles()

    def __init__(self, respond: Callable[[Sequence[Any]], Patch]) -> None:
        super().__init__()
        self._respond, self._stop = respond, threading.Event()
        self._queues: dict[str, ThreadPoolExecutor] = {}
        self.on_msg(self._receive)

    def close(self) -> None:
        self._stop.set()
        for queue in self._queues.values():
            queue.shutdown(wait=False, cancel_futures=True)
        super().close()

    def _receive(self, _: object, message: Mapping[str, Any], buffers: object) -> None:
        if action := message.get("action"):
            if action[0] not in self._queues:
                self._queues[action[0]] = ThreadPoolExecutor(1, f"newir {action[0]}")
            stop = threading.Event() if action[0] == "workbench" else self._stop
            self._queues[action[0]].submit(self._answer, action, message["serial"], stop)
        else:
            self._stop.set()
            self._stop = threading.Event()

    def _answer(self, action: Sequence[Any], serial: int, stop: threading.Event) -> None:
        def show(*state: Any) -> None:
            if state:
                self.send({"serial": serial, "progress": progress_bar(*state)})

        def track(items: Iterable[Any], title: str, total: int) -> Iterator[Any]:
            for item in meter(items, title, total):
                if stop.is_set():
                    raise _Stopped
                yield item

        meter = Meter(show, _DELAY)
        set_tracker(track)
        try:
            with yielding():
                patch = {} if stop.is_set() else self._respond(action)
        except _Stopped:
            patch = {}
        except Exception as error:  # it has no cell to go to
            message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            patch = {"status": tag("span.bad", message, title=message)}
        self.send({**patch, "serial": serial})

"""The mode badge. It follows the thread that runs the cells."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakSet

from IPython.core.getipython import get_ipython

import newir
from newir.explain import watch_mode
from newir_widgets.graph.painting import Card, as_file, paint
from newir_widgets.markup import Html, join, tag
from newir_widgets.page import as_page, crawl
from newir_widgets.panels.panel import Patch
from newir_widgets.shown import Shown
from newir_widgets.wording import file_name

MODES = {"eager": "ops compute at once", "static": "ops append to a program"}


class _CellMode:
    """The mode may live in the cells' own context, which a widget's callback does not share.

    So it is read in the cells' thread, and the badge's switch takes effect there as the next cell begins.
    """

    def __init__(self) -> None:
        self.badges: WeakSet[ModeBadge] = WeakSet()
        self._thread = threading.main_thread()
        self.mode, self.device, self._requested = "eager", "cpu", False
        self._switches: Mapping[threading.Thread, Any] = {}
        self._by_badge: object = None
        self._shown: object = None

    def switch(self, mode: str) -> None:
        self.mode, self._requested = mode, True
        self._publish()

    def before_cell(self, *_: object) -> None:
        if self._requested:
            newir.enable_static() if self.mode == "static" else newir.disable_static()
            self._requested, self._by_badge = False, self._switches.get(self._thread)
            self._publish()

    def note_switches(self, switches: Mapping[threading.Thread, Any]) -> None:
        self._switches = switches
        self.refresh()

    def refresh(self, *_: object) -> None:
        if threading.current_thread() is self._thread and not self._requested:
            self.mode, self.device = "eager" if newir.in_dynamic_mode() else "static", newir.get_device()
        self._publish()

    def facts(self) -> dict[str, str]:
        switches = {thread: switch for thread, switch in self._switches.items() if thread.is_alive()}
        own = switches.pop(self._thread, None)
        if self._requested or (own is not None and own is self._by_badge):
            setter = "the badge's switch"
        elif own is not None and own.mode == self.mode:
            setter = f"{file_name(own.origin.file)}, line {own.origin.line}"
        else:
            setter = "default" if own is None and self.mode == "eager" else "an enclosing block or task"
        others = ", ".join(f"{thread.name}: {switch.mode}" for thread, switch in switches.items())
        facts = {"device": self.device, "thread": self._thread.name, "set by": setter}
        return facts | ({"other threads": others} if others else {})

    def _publish(self) -> None:
        if self.badges and (state := (self.mode, self.facts())) != self._shown:
            self._shown = state
            for badge in list(self.badges):
                badge._send({"badge": badge._markup()})


CELLS = _CellMode()


class ModeBadge(Shown):
    """Says whether ops compute or build a program, where, and since which cell."""

    def __init__(self) -> None:
        super().__init__()
        watch_mode(CELLS.note_switches)
        CELLS.badges.add(self)

    @property
    def mode(self) -> str:
        return CELLS.mode

    def _markup(self) -> Html:
        switch = [
            tag(
                f"button.{mode}",
                mode,
                live=["mode", "switch", mode],
                aria_pressed=str(mode == self.mode).lower(),
                title=what,
            )
            for mode, what in MODES.items()
        ]
        facts = [tag("span", tag("span.faint", name), " ", text) for name, text in CELLS.facts().items()]
        return join(tag("span.switch", switch, role="group", aria_label="Mode"), facts)

    def _respond(self, action: Sequence[Any]) -> Patch:
        if list(action[:2]) == ["mode", "switch"] and action[2] in MODES and get_ipython() is not None:
            CELLS.switch(action[2])
            return {}
        return {"frame": tag("div.badge", data_slot="badge"), "badge": self._markup()}

    def svg(self) -> str:
        lines = [f"{name}: {text}" for name, text in CELLS.facts().items()]
        return as_file(
            paint([Card(f"{self.mode} mode", ["dense" if self.mode == "static" else "boundary"], lines)], [])
        )

    def html(self) -> str:
        return as_page("newir's mode", crawl(self._respond), repr(self))

    def __repr__(self) -> str:
        return f"{self.mode} mode (" + "; ".join(f"{name}: {text}" for name, text in CELLS.facts().items()) + ")"

"""The panels of one program and their one selection. It turns the page's actions into patches of HTML."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from newir import Error
from newir.explain import random_feed
from newir.pir import Operation
from newir_widgets.graph.folding import SMALL
from newir_widgets.graph.outline import Budget
from newir_widgets.markup import Html, as_ranges, empty, from_ranges, join, tag
from newir_widgets.panels import PANELS
from newir_widgets.panels.inspector import details, trail
from newir_widgets.panels.panel import Panel, Patch
from newir_widgets.panels.program import ProgramPanel
from newir_widgets.panels.search import search_index
from newir_widgets.progress import holding
from newir_widgets.subject import Subject
from newir_widgets.wording import counted


class Workbench:
    """An action begins with a panel's name, or else with that of a queue, and then calls a method `on_<verb>` here.

    Actions with different beginnings may run at once. Those of "workbench" never wait for long work.
    """

    def __init__(self, subject: Subject, current: str, budget: Budget | None = None) -> None:
        self.current, self._budget = current, budget or Budget()
        self.selection: list[Operation] = []
        self._restarting = threading.Lock()
        self._start(subject)

    def _start(self, subject: Subject) -> None:
        self.subject, self._panels = subject, {name: make(subject, self._budget) for name, make in PANELS.items()}

    def panel(self, name: str | None = None) -> Panel:
        return self._panels[name or self.current]

    @contextmanager
    def using(self, name: str | None = None) -> Iterator[Panel]:
        panel = self.panel(name)
        with holding(panel.lock):
            yield panel

    @property
    def tabs(self) -> list[str]:
        return [name for name in PANELS if name != "translation" or self.subject.translation or name == self.current]

    def follow_edits(self) -> bool:
        """Start over if the program has changed, and say whether it has."""
        with self._restarting:
            is_edited = self.subject.program.version != self.subject.version
            if is_edited:
                self._start(self.subject.with_feed(self.subject.case.feed, is_edited))
                self.selection = [op for op in self.selection if not op.erased]
        return is_edited

    def respond(self, action: Sequence[Any]) -> Patch:
        target, verb, *arguments = action
        if self.follow_edits():
            return self.restarted()
        if target not in PANELS:
            return getattr(self, f"on_{verb}")(*arguments)
        if verb == "show":
            return self._show(target)
        with self.using(target) as panel:
            return getattr(panel, f"on_{verb}")(*arguments)

    def _show(self, name: str) -> Patch:
        try:
            with self.using(name) as panel:
                patch = panel.on_show()
        except Error as error:
            problem = empty(tag("p", "This view cannot be shown."), tag("pre.bad", str(error)))
            patch = {f"{name}.tools": "", f"{name}.main": problem, f"{name}.side": ""}
        return patch | {"filled": name}

    def restarted(self) -> Patch:
        """With empty panels, which the page then asks for."""
        return {"frame": self._frame(), "show": self.current, **self.selection_patch()}

    def on_hello(self) -> Patch:
        return self._show(self.current) | self.restarted()

    def on_turn(self, name: str) -> Patch:
        """The reader has gone to another tab."""
        self.current = name
        return self._program_panel.stage_patch()

    def on_select(self, ranges: str) -> Patch:
        self.selection = [self.subject.ops[number] for number in from_ranges(ranges)]
        return self.on_describe(ranges)

    def on_describe(self, ranges: str) -> Patch:
        """For a selection that stays, once more is known about it."""
        ops = [self.subject.ops[number] for number in from_ranges(ranges)]
        return {"inspector": details(self.subject, ops), "trail": trail(self.subject, ops)}

    def selection_patch(self) -> Patch:
        ranges = as_ranges(self.subject.numbers_of(self.selection))
        return self.on_describe(ranges) | {"select": ranges}

    def on_index(self) -> Patch:
        return {"index": search_index(self.subject)}

    def on_check(self) -> Patch:
        """The passes can be read meanwhile."""
        _ = self.subject.verdict
        return {"then": ["passes", "show"]}

    def on_random_feed(self, name: str) -> Patch:
        self._start(self.subject.with_feed(random_feed(self.subject.program, self._program_panel.shapes)))
        self.current = name
        return self.restarted()

    @property
    def _program_panel(self) -> ProgramPanel:
        panel = self.panel("program")
        assert isinstance(panel, ProgramPanel)
        return panel

    def _frame(self) -> Html:
        subject = self.subject
        tabs = [tag("button.tab", x.capitalize(), role="tab", data_tab=x, do=[x, "show"]) for x in self.tabs]
        exports = [
            tag(
                "button.quiet.needs-kernel",
                kind.upper(),
                live=["view", "export", kind],
                title=f"Save as {kind.upper()}",
            )
            for kind in ("svg", "html")
        ]
        count = len(subject.ops) - len(subject.weight_names)
        return join(
            tag(
                "div.header",
                tag("div.tabs", tabs, role="tablist"),
                tag("span.caption", tag("b", subject.title), " ", tag("span.faint", counted(count, "op"))),
                exports,
            ),
            tag("div.panels.short" if count <= SMALL // 4 else "div.panels", map(_slots_for, self.tabs)),
            tag(
                "div.footer",
                tag("div.trail", data_slot="trail"),
                tag("div.status", data_slot="status", role="status"),
                tag("div.working", tag("span", data_slot="progress"), tag("button", "Stop", data_stop="")),
            ),
        )


def _slots_for(name: str) -> Html:
    tools, main, side = (tag(f"div.{part}", data_slot=f"{name}.{part}") for part in ("tools", "main", "side"))
    waiting = tag(
        "div.waiting.empty",
        tag("div.if-busy", tag("span", data_slot="progress"), tag("p.faint", "The other views stay usable.")),
        tag("button.if-idle", "Show this view", do=[name, "show"]),
    )
    return tag("div.panel", waiting, tools, tag("div.body", main, side), data_panel=name, role="tabpanel")

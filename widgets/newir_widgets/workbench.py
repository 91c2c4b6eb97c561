"""The panels of one program and their one selection. It turns the page's actions into patches of HTML."""

from collections.abc import Sequence
from typing import Any

from newir import Error
from newir.explain import random_feed
from newir.pir import Operation
from newir_widgets.graph.folding import SMALL
from newir_widgets.markup import Html, as_ranges, empty, from_ranges, join, tag
from newir_widgets.panels import PANELS
from newir_widgets.panels.inspector import details, trail
from newir_widgets.panels.panel import Panel, Patch
from newir_widgets.panels.program import ProgramPanel
from newir_widgets.subject import Subject
from newir_widgets.wording import counted

BUDGET = 36


class Workbench:
    def __init__(self, subject: Subject, current: str, budget: int = BUDGET) -> None:
        self.current, self._budget = current, budget
        self.selection: list[Operation] = []
        self._start(subject)

    def _start(self, subject: Subject) -> None:
        self.subject = subject
        self._panels: dict[str, Panel] = {}

    def panel(self, name: str | None = None) -> Panel:
        name = name or self.current
        if name not in self._panels:
            self._panels[name] = PANELS[name](self.subject, self._budget)
        return self._panels[name]

    @property
    def tabs(self) -> list[str]:
        return [name for name in PANELS if name != "translation" or self.subject.translation or name == self.current]

    def follow_edits(self) -> bool:
        """Start over if the program has changed, and say whether it has."""
        is_edited = self.subject.program.version != self.subject.version
        if is_edited:
            self._start(self.subject.with_feed(self.subject.case.feed, is_edited))
            self.selection = [op for op in self.selection if not op.erased]
        return is_edited

    def respond(self, action: Sequence[Any]) -> Patch:
        target, verb, *arguments = action
        if self.follow_edits():
            return self.on_hello()
        if target == "workbench":
            return getattr(self, f"on_{verb}")(*arguments)
        return self._show(target) if verb == "show" else getattr(self.panel(target), f"on_{verb}")(*arguments)

    def _show(self, name: str) -> Patch:
        try:
            patch = self.panel(name).on_show()
        except Error as error:
            problem = empty(tag("p", "This view cannot be shown."), tag("pre.bad", str(error)))
            patch = {f"{name}.tools": "", f"{name}.main": problem, f"{name}.side": ""}
        self.current = name
        return patch | {"show": name}

    def on_hello(self) -> Patch:
        return {"frame": self._frame(), **self._show(self.current), **self.selection_patch()}

    def on_select(self, ranges: str) -> Patch:
        self.selection = [self.subject.ops[number] for number in from_ranges(ranges)]
        return {"inspector": details(self.subject, self.selection), "trail": trail(self.subject, self.selection)}

    def on_trail(self, ranges: str) -> Patch:
        """For a selection that stays, once more is known about it."""
        return {"trail": self.on_select(ranges)["trail"]}

    def selection_patch(self) -> Patch:
        ranges = as_ranges(self.subject.numbers_of(self.selection))
        return self.on_select(ranges) | {"select": ranges}

    def on_random_feed(self, name: str) -> Patch:
        program = self.panel("program")
        assert isinstance(program, ProgramPanel)
        self._start(self.subject.with_feed(random_feed(self.subject.program, program.shapes)))
        return self._show(name)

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
                "div.footer", tag("div.trail", data_slot="trail"), tag("div.status", data_slot="status", role="status")
            ),
        )


def _slots_for(name: str) -> Html:
    tools, main, side = (tag(f"div.{part}", data_slot=f"{name}.{part}") for part in ("tools", "main", "side"))
    return tag("div.panel", tools, tag("div.body", main, side), data_panel=name, role="tabpanel")

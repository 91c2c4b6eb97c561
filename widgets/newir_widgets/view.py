"""`View`: a program in a notebook, as Python sees it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from newir import ArgumentError, Error
from newir.explain import Case, timing_of
from newir.pir import Operation, Program
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Picture, as_file, captioned
from newir_widgets.markup import Html
from newir_widgets.page import as_page, crawl
from newir_widgets.panels import PANELS
from newir_widgets.panels.panel import Patch
from newir_widgets.panels.passes import PassesPanel
from newir_widgets.panels.program import ProgramPanel
from newir_widgets.shown import Shown
from newir_widgets.subject import Subject
from newir_widgets.wording import shortened
from newir_widgets.workbench import Workbench

_MEDIA_TYPES = {"svg": "image/svg+xml", "html": "text/html"}


class View(Shown):
    """The six views of one program, with one selection. `str(view)` is the current one as text."""

    def __init__(self, subject: Subject, view: str = "program", stage: str | None = None) -> None:
        super().__init__()
        self._workbench, self._stage = Workbench(subject, _checked(view)), stage
        _choose_stage(self._workbench, stage)

    @property
    def program(self) -> Program:
        return self._workbench.subject.program

    @property
    def outputs(self) -> list[Any]:
        """What the compiled program gives for the feed."""
        self._follow_edits()
        return self._workbench.subject.outputs

    @property
    def view(self) -> str:
        """The name of the view that shows. Setting it switches."""
        return self._workbench.current

    @view.setter
    def view(self, name: str) -> None:
        self._follow_edits()
        workbench = self._workbench
        has_tab, workbench.current = name in workbench.tabs, _checked(name)
        self._send({"show": name} if has_tab else workbench.restarted())

    @property
    def selection(self) -> list[Operation]:
        """The program's ops behind what was last clicked: a line, a legacy op, an op, a box or a kernel."""
        return list(self._workbench.selection)

    @selection.setter
    def selection(self, ops: Sequence[Operation]) -> None:
        self._follow_edits()
        workbench = self._workbench
        numbers = workbench.subject.numbers_of(op for op in ops if isinstance(op, Operation))
        if len(numbers) < len(ops):
            raise ArgumentError("only ops of the view's own program can be selected")
        workbench.selection = list(ops)
        if self._windows:
            unfold = {"then": ["program", "reveal", numbers[0]]} if ops and self.view == "program" else {}
            self._send(workbench.selection_patch() | unfold)

    @property
    def selected(self) -> Operation | None:
        """The main op of the selection. Setting it selects that op on the screen."""
        return next(iter(self._workbench.selection), None)

    @selected.setter
    def selected(self, op: Operation | None) -> None:
        self.selection = [] if op is None else [op]

    def _follow_edits(self) -> None:
        if self._workbench.follow_edits() and self._windows:
            self._send(self._workbench.restarted())

    def _respond(self, action: Sequence[Any]) -> Patch:
        if list(action[:2]) != ["view", "export"]:
            return self._workbench.respond(action)
        name, kind = self.view, action[2]
        text = self.svg() if kind == "svg" else self.html()
        return {"download": {"name": f"{name}.{kind}", "type": _MEDIA_TYPES[kind], "text": text}}

    def svg(self) -> str:
        self._follow_edits()
        with self._workbench.using() as panel:
            picture, subject = panel.picture(), panel.subject
        if not subject.ops and panel.name != "profile":
            return as_file(captioned(Picture(Html(), 0, 0), "The program has no ops."))
        remarks = [shortened(line, 100) for remark in subject.remarks for line in remark.splitlines()]
        return as_file(captioned(picture, subject.title, *remarks) if subject.title else picture)

    def html(self) -> str:
        self._follow_edits()
        subject = self._workbench.subject
        workbench = Workbench(subject, self.view, Budget(is_saved=True))
        workbench.selection = self.selection
        _choose_stage(workbench, self._stage)
        with suppress(Error):  # the views say so themselves
            _ = subject.kernels  # so that every trail knows its kernel
        finds = (
            action
            for number in range(len(subject.ops))
            for action in (["workbench", "select", str(number)], ["program", "reveal", number])
        )
        answers = crawl(workbench.respond, [["workbench", "select", ""], ["search", "index"], *finds])
        summary = workbench.panel("kernels").text() if subject.has("kernels") else ""
        return as_page(subject.title or "newir", answers, summary)

    def chrome_trace(self) -> str:
        """The profile, as JSON for Perfetto or chrome://tracing."""
        self._follow_edits()
        return self._workbench.subject.report.chrome_trace()

    def _formats(self) -> dict[str, Any]:
        return super()._formats() | {".json": self.chrome_trace}

    def __repr__(self) -> str:
        self._follow_edits()
        with self._workbench.using() as panel:
            return panel.text()


def _checked(view: str) -> str:
    if view not in PANELS:
        raise ArgumentError(f"the view is one of {', '.join(PANELS)}, not {view!r}")
    return view


def _choose_stage(workbench: Workbench, stage: str | None) -> None:
    if stage is not None:
        panel = workbench.panel("passes" if workbench.current == "passes" else "program")
        assert isinstance(panel, ProgramPanel | PassesPanel)
        panel.choose_stage(stage)


def show(
    shown: Any,
    view: str | None = None,
    stage: str | None = None,
    feed: Mapping[str, Any] | None = None,
    fetch_list: Sequence[Any] | None = None,
    device: Any = None,
    passes: Sequence[Any] = (),
    title: str | None = None,
    ir_text: str = "",
) -> View:
    """See `newir.show`. The work is done here, so that an error or an interrupt reaches the caller."""
    if timing := timing_of(shown):
        if stage or feed or fetch_list or device or passes:
            raise ArgumentError("a profile has been recorded, so it takes no stage, feed, fetches, device or passes")
        subject = Subject(timing.case, remarks=timing.case.remarks)
        subject.known["timing"] = timing
        return View(subject, view or "profile")
    case = Case(shown, feed, fetch_list, device, passes)
    subject = Subject(case, title or case.title, case.remarks, ir_text)
    fitting = "passes" if passes else "translation" if case.kind == "legacy program" else "program"
    made = View(subject, view or fitting, stage)
    if feed is not None and made.view == "program":
        _ = subject.outputs
    made.svg()
    return made

"""`View`: a program in a notebook, as Python sees it."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from newir import ArgumentError
from newir.explain import Case
from newir.explain._internals import Dispatches, Profile, find_program, trace_back
from newir.pir import Operation, Program
from newir.profiler import Profiler
from newir_widgets.graph.painting import Picture, as_file, captioned
from newir_widgets.markup import Html
from newir_widgets.page import as_page, crawl
from newir_widgets.panels import PANELS
from newir_widgets.panels.panel import Patch
from newir_widgets.panels.passes import PassesPanel
from newir_widgets.panels.profile import ProfilePanel
from newir_widgets.panels.program import ProgramPanel
from newir_widgets.shown import Shown
from newir_widgets.subject import Subject
from newir_widgets.wording import shortened
from newir_widgets.workbench import Workbench

_PAGE_BUDGET = 200  # a page cannot unfold, so it starts with more open
_MEDIA_TYPES = {"svg": "image/svg+xml", "html": "text/html"}


class View(Shown):
    """The six views of one program, with one selection. `str(view)` is the current one as text."""

    def __init__(self, subject: Subject, view: str = "program", stage: str | None = None) -> None:
        super().__init__()
        self._workbench, self._stage = Workbench(subject, _checked(view)), stage
        self._lock = threading.RLock()  # the widget answers in a thread of its own
        _choose_stage(self._workbench, stage)

    @property
    def program(self) -> Program:
        return self._workbench.subject.program

    @property
    def outputs(self) -> list[Any]:
        """What the compiled program gives for the feed."""
        with self._lock:
            self._workbench.follow_edits()
            return self._workbench.subject.outputs

    @property
    def view(self) -> str:
        """The name of the view that shows. Setting it switches."""
        return self._workbench.current

    @view.setter
    def view(self, name: str) -> None:
        with self._lock:
            self._workbench.current = _checked(name)
            self._refresh()

    @property
    def selection(self) -> list[Operation]:
        """The program's ops behind what was last clicked: a line, a legacy op, an op, a box or a kernel."""
        return list(self._workbench.selection)

    @selection.setter
    def selection(self, ops: Sequence[Operation]) -> None:
        with self._lock:
            workbench = self._workbench
            is_edited = workbench.follow_edits()
            numbers = workbench.subject.numbers_of(op for op in ops if isinstance(op, Operation))
            if len(numbers) < len(ops):
                raise ArgumentError("only ops of the view's own program can be selected")
            workbench.selection = list(ops)
            if is_edited:
                self._refresh()
            if self._windows:
                found = workbench.respond(["program", "reveal", numbers[0]]) if ops and self.view == "program" else {}
                self._send(found | workbench.selection_patch())

    @property
    def selected(self) -> Operation | None:
        """The main op of the selection. Setting it selects that op on the screen."""
        return next(iter(self._workbench.selection), None)

    @selected.setter
    def selected(self, op: Operation | None) -> None:
        self.selection = [] if op is None else [op]

    def _refresh(self) -> None:
        if self._windows:
            self._send(self._answer(["workbench", "hello"]))

    def _respond(self, action: Sequence[Any]) -> Patch:
        with self._lock:
            if list(action[:2]) != ["view", "export"]:
                return self._workbench.respond(action)
            text = self.svg() if action[2] == "svg" else self.html()
            return {"download": {"name": f"{self.view}.{action[2]}", "type": _MEDIA_TYPES[action[2]], "text": text}}

    def svg(self) -> str:
        with self._lock:
            self._workbench.follow_edits()
            picture, subject = self._workbench.panel().picture(), self._workbench.subject
            if not subject.ops and self.view != "profile":
                return as_file(captioned(Picture(Html(), 0, 0), "The program has no ops."))
            remarks = [shortened(line, 100) for remark in subject.remarks for line in remark.splitlines()]
            return as_file(captioned(picture, subject.title, *remarks) if subject.title else picture)

    def html(self) -> str:
        with self._lock:
            self._workbench.follow_edits()
            subject = self._workbench.subject
            workbench = Workbench(subject, self.view, _PAGE_BUDGET)
            workbench.selection = self.selection
            _choose_stage(workbench, self._stage)
            workbench.respond(["kernels", "show"])  # so that every trail knows its kernel
            workbench.current = self.view

            def respond(action: Sequence[Any]) -> Patch:
                """Finding a kernel or a NaN would unfold the graph, which one answer cannot do for all that follow."""
                target, verb, *arguments = action
                return workbench.respond([target, "open" if verb == "find" else verb, *arguments])

            return as_page(subject.title or "newir", crawl(respond, ["workbench", "select", ""]))

    def chrome_trace(self) -> str:
        """The profile, as JSON for Perfetto or chrome://tracing."""
        with self._lock:
            panel = self._workbench.panel("profile")
            assert isinstance(panel, ProfilePanel)
            return panel.chrome_trace()

    def _formats(self) -> dict[str, Any]:
        return super()._formats() | {".json": self.chrome_trace}

    def __repr__(self) -> str:
        with self._lock:
            self._workbench.follow_edits()
            return self._workbench.panel().text()


def _checked(view: str) -> str:
    if view not in PANELS:
        raise ArgumentError(f"the view is one of {', '.join(PANELS)}, not {view!r}")
    return view


def _choose_stage(workbench: Workbench, stage: str | None) -> None:
    if stage is not None:
        panel = workbench.panel("passes" if workbench.current == "passes" else "program")
        assert isinstance(panel, ProgramPanel | PassesPanel)
        panel.choose_stage(stage)


def _profile_view(profile: Profile, dispatches: Dispatches | None, view: str) -> View:
    timing = trace_back(profile, dispatches)
    is_eager = dispatches is not None and timing.case.program is dispatches.program
    subject = Subject(timing.case, remarks=find_program(dispatches).remarks if is_eager else ())
    subject.timing = timing
    return View(subject, view)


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
    shown = shown.profile if isinstance(shown, Profiler) else shown
    dispatches = shown if isinstance(shown, Dispatches) else None
    shown = dispatches.profile or dispatches if dispatches else shown
    if isinstance(shown, Profile):
        if stage or feed or fetch_list or device or passes:
            raise ArgumentError("a profile has been recorded, so it takes no stage, feed, fetches, device or passes")
        return _profile_view(shown, dispatches, view or "profile")
    found = find_program(shown, feed)
    case = Case(found.program, found.feed if feed is None else feed, fetch_list, device or found.device, passes)
    subject = Subject(case, title or found.title, found.remarks, ir_text)
    made = View(subject, view or ("passes" if passes else found.view), stage)
    if feed is not None and made.view == "program":
        _ = subject.outputs
    made.svg()
    return made

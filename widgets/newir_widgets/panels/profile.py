"""Where the time went: a timeline, heat on the graph, and each kernel's rates."""

import re
from collections.abc import Sequence

from newir.profiler import Report
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.nodes import Node
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Card, Picture, captioned, stacked
from newir_widgets.markup import Html, empty, join, tag
from newir_widgets.panels.panel import NEEDS_FEED, NEEDS_FEED_PICTURE, Panel, Patch, needs_feed
from newir_widgets.subject import Subject
from newir_widgets.wording import TIMES, amount, counted, duration

_MOST_BARS, _LANE = 1500, 15
_HEAT_STEPS = 0.01, 0.04, 0.12, 0.3  # shares of the time
_STRIPS = {"Compile": ("load", "pass", "compile"), "Run": ("kernel", "host", "copy", "user")}


class _HeatDiagram(Diagram):
    def __init__(self, subject: Subject, name: str, budget: Budget) -> None:
        super().__init__(subject, name, budget)
        self._heat = subject.timing.heat
        self._total = sum(self._heat.values()) or 1

    def decorate(self, card: Card, nodes: Sequence[Node]) -> None:
        share = sum(self._heat.get(node.op, 0) for node in nodes) / self._total
        card.classes = [name for name in card.classes if name not in ("dense", "boundary")]
        card.classes.append(f"heat{sum(share >= step for step in _HEAT_STEPS)}")
        card.lines = card.lines[:1] if "fold" in card.data else []
        card.lines += [f"{share:.1%} of the time"] if share else []

    def link_data(self, source: Node, value: object, user: Node) -> dict[str, object]:
        return {"ops": self.subject.numbers_of([source.op])}


def _rate(number: float | None) -> str:
    return "\N{EN DASH}" if number is None else f"{number:.1f}"


class ProfilePanel(Panel):
    name = "profile"

    @property
    def _lacks_feed(self) -> bool:
        return self.subject.case.feed is None and not self.subject.has("timing")

    @property
    def _report(self) -> Report:
        return self.subject.report

    @property
    def _diagram(self) -> _HeatDiagram:
        return self.diagram("graph", lambda name: _HeatDiagram(self.subject, name, self.budget))

    def _ops(self, events: Sequence[object]) -> list[int]:
        return self.subject.numbers_of(self.subject.timing.ops_of(events))

    def _figures(self) -> dict[str, str]:
        report = self._report
        runs = min((len(kernel.events) for kernel in report.kernels), default=1)
        hits = f"{counted(report.plans_from_cache, 'plan')}, {counted(report.kernels_from_cache, 'kernel')}"
        return {
            "Kernels" if runs == 1 else f"Kernels, mean of {runs} runs": duration(report.run_seconds / runs),
            "Compile": duration(report.compile_seconds) if report.compile_seconds else "none",
            "Cache hits": hits,
            "Compiled": counted(report.kernels_compiled, "kernel"),
            "Peak memory": amount(report.peak_bytes),
        }

    def _strip(self, title: str, top: int) -> tuple[Html, int]:
        """Compiling takes a thousand times as long as running, so each strip has a scale of its own."""
        timeline = [pair for pair in self._report.timeline() if pair[0].category in _STRIPS[title]]
        if title == "Run" and (last := self._report.last_run()):
            title, timeline = "Last run", last
        if not (timeline := timeline[-_MOST_BARS:]):
            return Html(), top
        first = timeline[0][1]
        length = max(start + event.seconds for event, start in timeline) - first or 1
        bars, ends, depth = [], list[float](), 0
        for number, (event, start) in enumerate(timeline):
            ends = [end for end in ends if end > start + 1e-9]
            place = {"x": f"{100 * (start - first) / length:.3f}%", "width": f"{100 * event.seconds / length:.3f}%"}
            bars.append(
                tag(
                    f"rect.span.{event.category}{'.odd' * (number % 2)}",
                    tag("title", f"{event.name}: {duration(event.seconds)}"),
                    y=top + _LANE * (len(ends) + 1),
                    height=_LANE - 2,
                    ops=self._ops([event]) or None,
                    **place,
                )
            )
            ends.append(start + event.seconds)
            depth = max(depth, len(ends))
        labels = tag("text.small", title, y=top + 11), tag("text.small.end", duration(length), x="100%", y=top + 11)
        return join(labels, bars), top + _LANE * (depth + 1)

    def _timeline(self, width: object) -> tuple[Html, int]:
        strips, height = [], 0
        for title in _STRIPS:
            strip, height = self._strip(title, height)
            strips.append(strip)
        return tag("svg.timeline", strips, width=width, height=height, role="img", aria_label="Timeline"), height

    def tools(self) -> Html:
        if self._lacks_feed:
            return Html()
        figures = [tag("div.figure", tag("b", text), tag("span.faint", name)) for name, text in self._figures().items()]
        export = tag(
            "button", "Chrome trace", do=["profile", "trace"], title="Save it for Perfetto or chrome://tracing"
        )
        return join(tag("div.bar", figures, tag("span.spacer"), export), tag("div.strips", self._timeline("100%")[0]))

    def main(self) -> Html:
        return needs_feed(self.name, "A profile") if self._lacks_feed else self._diagram.canvas("Heat on the graph")

    def _row(self, rank: int) -> Html:
        kernel = self._report.kernels[rank]
        share = 100 * kernel.seconds / (self._report.kernels[0].seconds or 1)
        shape = re.search(r"-> tensor<([^>]*)x", kernel.name)
        label = kernel.name.partition("(")[0], shape and tag("span.faint", shape[1].replace("x", TIMES))
        name = tag("span.name", label, tag("span.meter", style=f"width:{share:.0f}%"))
        cells = (
            len(kernel.events),
            duration(kernel.seconds / len(kernel.events)),
            _rate(kernel.gflops),
            _rate(kernel.gbytes),
        )
        ops = self._ops(kernel.events)
        return tag("div.row.rates", name, [tag("span", x) for x in cells], title=kernel.name, ops=ops, data_step="")

    def side(self) -> Html:
        if self._lacks_feed:
            return Html()
        if not self._report.kernels:
            return empty("No kernel ran.")
        titles = tag("div.rates.columns", [tag("span", x) for x in ("Kernel", "Calls", "Each", "GFLOP/s", "GB/s")])
        rows = map(self._row, range(len(self._report.kernels)))
        return tag("div.rows.scrolls.paged", titles, tag("template", rows), tabindex=0)

    def on_trace(self) -> Patch:
        return {"download": {"name": "trace.json", "type": "application/json", "text": self._report.chrome_trace()}}

    def picture(self) -> Picture:
        if self._lacks_feed:
            return NEEDS_FEED_PICTURE
        timeline, height = self._timeline(560)
        figures = (f"{name}: {text}" for name, text in self._figures().items())
        return captioned(stacked(Picture(timeline, 560, height), self._diagram.picture()), "Profile", *figures)

    def text(self) -> str:
        return NEEDS_FEED if self._lacks_feed else str(self._report)

"""The program as a graph, as it was written or after any pass."""

import re
from collections.abc import Sequence
from functools import cached_property

from newir import ArgumentError
from newir.explain import retype
from newir.explain._internals import Retyping, Snapshot, walk
from newir.pir import Operation, Value
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.nodes import Node
from newir_widgets.graph.painting import Card, Picture
from newir_widgets.markup import Html, as_ranges, join, tag
from newir_widgets.panels.inspector import op_details, op_rows, overview, value_name
from newir_widgets.panels.panel import Panel, Patch
from newir_widgets.panels.source import source_lines
from newir_widgets.subject import Subject
from newir_widgets.tensors import summary
from newir_widgets.wording import TIMES, counted, op_name, origin_text, setting_text, type_text

AS_WRITTEN = "as written"
_MOST_SHAPE_FIELDS = 3


class _ProgramDiagram(Diagram):
    retyping: Retyping | None = None

    def type_text(self, value: Value) -> str:
        if self.retyping is None:
            return super().type_text(value)
        return type_text(self.retyping.types[value]) if value in self.retyping.types else "unknown"

    def decorate(self, card: Card, nodes: Sequence[Node]) -> None:
        if self.retyping and any(node.op is self.retyping.conflict for node in nodes):
            card.classes.append("bad")
            card.lines.append("the shapes conflict here")
        if self.snapshot is not None and "fold" not in card.data:
            card.data["live"] = ["program", "inspect", self.name, nodes[0].position]


def parse_shape(text: str) -> list[int]:
    sizes = [size for size in re.split(rf"[\s,x{TIMES}]+", text.strip().strip("[]()")) if size]
    if not all(re.fullmatch(r"\?|-1|None|[0-9]{1,12}", size) for size in sizes):
        raise ArgumentError(f"a shape is sizes such as 1x3x224x224, with ? for an unknown one, not {text!r}")
    return [int(size) if size.isdigit() else -1 for size in sizes]


def _shape_text(shape: Sequence[int]) -> str:
    return TIMES.join("?" if size < 0 else str(size) for size in shape)


class ProgramPanel(Panel):
    name = "program"

    def __init__(self, subject: Subject, budget: int) -> None:
        super().__init__(subject, budget)
        self.shapes: dict[str, list[int]] = {}
        self._stage = 0
        self._retyping: Retyping | None = None
        self._inputs = {op.attr("name"): op.result() for op in subject.ops if op.name == "pd_op.data"}
        self._chosen_input = next(iter(self._inputs), "")

    @property
    def _snapshot(self) -> Snapshot | None:
        return self.subject.compilation.snapshots[self._stage] if self._stage else None

    @property
    def _diagram(self) -> _ProgramDiagram:
        found = self.diagram(str(self._stage), lambda x: _ProgramDiagram(self.subject, x, self.budget, self._snapshot))
        found.retyping = None if self._stage else self._retyping
        return found

    def choose_stage(self, name: str) -> None:
        """Of two passes with one name, the later."""
        names = [AS_WRITTEN] if name == AS_WRITTEN else [x.name for x in self.subject.compilation.snapshots]
        if name not in names:
            raise ArgumentError(f"there is no stage {name!r}; there are {', '.join(map(repr, dict.fromkeys(names)))}")
        self._stage = len(names) - 1 - names[::-1].index(name)

    def tools(self) -> Html:
        search = {"placeholder": "Search name, op, shape or attribute", "aria_label": "Search", "data_pause": 150}
        return tag(
            "div.bar.needs-kernel",
            tag("input.search", type="search", ask=["program", "search"], **search),
            tag("span.fields", self._fields(), data_slot="program.fields"),
            tag("span.spacer"),
            tag("button", "Unfold", live=["program", "open_level"], title="Open every folded box"),
            tag("button", "Fold", live=["program", "close_level"], title="Close the innermost boxes"),
        )

    def _fields(self) -> Html:
        stages = None
        if self.subject.has("compilation"):
            snapshots = enumerate(self.subject.compilation.snapshots)
            options = [
                tag("option", f"after {x.name}" if n else x.name, value=n, selected=n == self._stage)
                for n, x in snapshots
                if x.rewrites or n in (0, self._stage)
            ]
            stages = tag("select", options, ask=["program", "stage"], aria_label="Stage")
        if self._stage:
            return join(stages)
        if len(self._inputs) <= _MOST_SHAPE_FIELDS:
            return join(stages, [tag("label", name, self._shape_field(name)) for name in self._inputs])
        options = [tag("option", x, value=n, selected=x == self._chosen_input) for n, x in enumerate(self._inputs)]
        chooser = tag("select", options, ask=["program", "input"], aria_label="Input")
        return join(stages, chooser, self._shape_field(self._chosen_input))

    def _shape_field(self, name: str) -> Html:
        text, number = _shape_text(self.shapes.get(name, self._inputs[name].shape)), list(self._inputs).index(name)
        typing = {"ask": ["program", "shape", number], "data_pause": 400}
        return tag("input.shape", value=text, size=max(len(text), 9), aria_label=f"The shape of {name}", **typing)

    def main(self) -> Html:
        retyping, banner = self._diagram.retyping, None
        if retyping and (op := retyping.conflict):
            banner = tag("div.banner.bad", tag("b", retyping.reason), f" at {origin_text(op)}", role="alert")
        return join(banner, self._diagram.canvas())

    def side(self) -> Html:
        return join(source_lines(self.subject), tag("div.details", overview(self.subject), data_slot="inspector"))

    def on_show(self) -> Patch:
        return super().on_show() | {"program.fields": self._fields()}

    def picture(self) -> Picture:
        return self._diagram.picture()

    def text(self) -> str:
        subject = self.subject
        outputs = zip(subject.case.fetches, subject.outputs, strict=True) if subject.has("outputs") else ()
        program = self._snapshot.program if self._snapshot else subject.program
        return "\n".join(
            [*(f"{value_name(x)} = {summary(array)}" for x, array in outputs), *subject.remarks, str(program)]
        )

    def on_open_level(self) -> Patch:
        return self.refolded(self._diagram, self._diagram.open_level)

    def on_close_level(self) -> Patch:
        return self.refolded(self._diagram, self._diagram.close_level)

    def on_stage(self, number: str) -> Patch:
        self._stage = int(number)
        return self.redrawn() | {"program.fields": self._fields()}

    def on_input(self, number: str) -> Patch:
        self._chosen_input = list(self._inputs)[int(number)]
        return {"program.fields": self._fields()}

    def on_inspect(self, name: str, position: int) -> Patch:
        return {"inspector": op_details(self.subject, self.diagrams[name].nodes[position].op)}

    def on_reveal(self, number: int) -> Patch:
        op, diagram = self.subject.ops[number], self._diagram
        ops = {x for x in walk(diagram.snapshot.program.body) if op in diagram.sources(x)} if diagram.snapshot else {op}
        return self.refolded(diagram, lambda: diagram.reveal(ops))

    def on_shape(self, number: int, text: str) -> Patch:
        """An empty field gives the input its own shape back."""
        name = list(self._inputs)[number]
        self.shapes = {x: shape for x, shape in self.shapes.items() if x != name} | (
            {name: parse_shape(text)} if text.strip() else {}
        )
        self._retyping = retype(self.subject.program, self.shapes) if self.shapes else None
        focus = self._retyping and self._retyping.conflict and self._diagram.reveal({self._retyping.conflict})
        return self.redrawn() | ({"focus": focus} if focus else {})

    @cached_property
    def _haystacks(self) -> list[str]:
        def words(op: Operation) -> list[str]:
            values = [f"{value_name(x)} {type_text(x.type)}" for x in op.results]
            attrs = [
                f"{name}={setting_text(value).replace(' ', '').strip(chr(34))}" for name, value in op.attrs.items()
            ]
            return [
                op_name(op.name),
                *values,
                *attrs,
                *self.subject.scope_of(op.origin),
                getattr(op.origin, "type", ""),
            ]

        return [_plain(" ".join(words(op))) for op in self.subject.ops]

    def on_search(self, query: str) -> Patch:
        """An op must match every word."""
        words = _plain(re.sub(r",\s+", ",", query)).split()
        if not words:
            return {"hits": "", "inspector": overview(self.subject)}
        hits = [number for number, text in enumerate(self._haystacks) if all(word in text for word in words)]
        rows = op_rows(self.subject, [self.subject.ops[number] for number in hits])
        return {
            "hits": as_ranges(hits),
            "inspector": join(tag("div.subject", f"{counted(len(hits), 'op')} found"), rows),
        }


def _plain(text: str) -> str:
    return text.casefold().replace(TIMES, "x")

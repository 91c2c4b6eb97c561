"""The program as a graph, as it was written or after any pass."""

import re
from collections.abc import Sequence

from newir import ArgumentError
from newir.explain import Retyping, Snapshot, retype
from newir.pir import Value
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.nodes import Node
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Card, Picture
from newir_widgets.markup import Html, join, tag
from newir_widgets.panels.inspector import op_details, overview, value_name
from newir_widgets.panels.panel import Panel, Patch
from newir_widgets.panels.source import source_lines
from newir_widgets.subject import Subject
from newir_widgets.tensors import summary
from newir_widgets.wording import TIMES, origin_text, type_text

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

    def __init__(self, subject: Subject, budget: Budget) -> None:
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
        search = {"placeholder": "Search name, op, shape or attribute", "aria_label": "Search", "data_search": ""}
        return tag(
            "div.bar",
            tag("input.search", type="search", **search),
            tag("span.fields.needs-kernel", self._stages(), data_slot="program.stages"),
            tag("span.fields.needs-kernel", self._fields(), data_slot="program.fields"),
            tag("span.spacer"),
            tag("button.needs-kernel", "Unfold", live=["program", "open_level"], title="Open every folded box"),
            tag("button.needs-kernel", "Fold", live=["program", "close_level"], title="Close the innermost boxes"),
        )

    def _stages(self) -> Html:
        if not self.subject.has("compilation"):
            return Html()
        options = [
            tag("option", f"after {x.name}" if n else x.name, value=n, selected=n == self._stage)
            for n, x in enumerate(self.subject.compilation.snapshots)
            if x.rewrites or n in (0, self._stage)
        ]
        return tag("select", options, ask=["program", "stage"], aria_label="Stage")

    def stage_patch(self) -> Patch:
        """There are stages to choose from once another view has compiled the program."""
        return {"program.stages": self._stages()}

    def _fields(self) -> Html:
        if self._stage:
            return Html()
        if len(self._inputs) <= _MOST_SHAPE_FIELDS:
            return join(tag("label", name, self._shape_field(name)) for name in self._inputs)
        options = [tag("option", x, value=n, selected=x == self._chosen_input) for n, x in enumerate(self._inputs)]
        chooser = tag("select", options, ask=["program", "input"], aria_label="Input")
        return join(chooser, self._shape_field(self._chosen_input))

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
        return self.refolded(self._diagram, self._diagram.outline.open_level)

    def on_close_level(self) -> Patch:
        return self.refolded(self._diagram, self._diagram.outline.close_level)

    def on_stage(self, number: str) -> Patch:
        self._stage = int(number)
        return self.redrawn() | {"program.fields": self._fields()}

    def on_input(self, number: str) -> Patch:
        self._chosen_input = list(self._inputs)[int(number)]
        return {"program.fields": self._fields()}

    def on_inspect(self, name: str, position: int) -> Patch:
        return {"inspector": op_details(self.subject, self.diagrams[name].nodes[position].op)}

    def on_reveal(self, number: int) -> Patch:
        return self.refolded(self._diagram, lambda: self._diagram.reveal([self.subject.ops[number]]))

    def on_shape(self, number: int, text: str) -> Patch:
        """An empty field gives the input its own shape back."""
        name = list(self._inputs)[number]
        self.shapes = {x: shape for x, shape in self.shapes.items() if x != name} | (
            {name: parse_shape(text)} if text.strip() else {}
        )
        self._retyping = retype(self.subject.program, self.shapes) if self.shapes else None
        focus = self._retyping and self._retyping.conflict and self._diagram.reveal({self._retyping.conflict})
        return self.redrawn() | ({"focus": focus} if focus else {})

"""What flows along each edge for a feed, and where the first NaN appears."""

from collections.abc import Sequence

from newir.explain import Case, Values, values_of
from newir.pir import Operation, Value
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.nodes import Node
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Card, Picture, captioned
from newir_widgets.markup import Html, empty, join, tag
from newir_widgets.panels.inspector import value_name
from newir_widgets.panels.panel import NEEDS_FEED, NEEDS_FEED_PICTURE, Panel, Patch, needs_feed
from newir_widgets.subject import Subject
from newir_widgets.tensors import summary, tensor_card
from newir_widgets.wording import op_name, origin_text, type_text


class _ValuesDiagram(Diagram):
    def __init__(self, subject: Subject, name: str, budget: Budget) -> None:
        super().__init__(subject, name, budget)
        self._with_nan = {value.defining_op for value in subject.values.with_nan}

    def type_text(self, value: Value) -> str:
        array = self.subject.values.get(value)
        return type_text(value.type if array is None else value.type.with_dims(array.shape))

    def decorate(self, card: Card, nodes: Sequence[Node]) -> None:
        if any(node.op in self._with_nan for node in nodes):
            card.classes.append("bad")
            card.lines.append("gives NaN")
        if ops := card.data["ops"]:
            card.data |= {"do": ["values", "open", ops[-1]], "data_follow": ""}


class ValuesPanel(Panel):
    name = "values"

    @property
    def _diagram(self) -> _ValuesDiagram:
        return self.diagram("graph", lambda name: _ValuesDiagram(self.subject, name, self.budget))

    @property
    def _first_nan(self) -> Operation | None:
        values = self.subject.values
        return next((value.defining_op for value in values if value.defining_op and value in values.with_nan), None)

    def _nan_port(self, op: Operation) -> int:
        """Which of its results has the NaN, or else the first."""
        return next((port for port, value in enumerate(op.results) if value in self.subject.values.with_nan), 0)

    def _turns(self, op: Operation, values: Values) -> str:
        """Such as "turn 3 of 7", for each loop around it."""
        turns = [values.turns.get(inner.block) for inner in (*self.subject.regions_around(op), op)]
        return ", ".join(f"turn {turn[0]:,} of {turn[1]:,}" for turn in turns if turn)

    def _finding(self) -> str:
        if (op := self._first_nan) is None:
            return "No value has a NaN."
        turns = self._turns(op, self.subject.values)
        return f"The first NaN comes from {op_name(op.name)}{turns and f' in {turns}'}, at {origin_text(op)}"

    def tools(self) -> Html:
        if self.subject.case.feed is None:
            return Html()
        if self._first_nan is None:
            return tag("div.bar", tag("span.verdict.good", self._finding()))
        ops = self.subject.numbers_of([self._first_nan])
        button = tag("button", "Go to the first NaN", ops=ops, do=["values", "find", ops[0]])
        return tag("div.bar", button, tag("span.verdict.bad", self._finding()))

    def main(self) -> Html:
        if self.subject.case.feed is None:
            return needs_feed(self.name, "Showing values")
        return self._diagram.canvas("The values on the graph")

    def side(self) -> Html:
        if self.subject.case.feed is None:
            return Html()
        op, fetches = self._first_nan, self.subject.case.fetches
        shown = op.result(self._nan_port(op)) if op else fetches[0] if fetches else None
        return tag("div.details", None if shown is None else self._card(shown), data_slot="values.card")

    def _values_around(self, op: Operation) -> Values:
        """An op that no output needs takes a run of its own."""
        subject = self.subject
        results = [*subject.regions_around(op), op][0].results
        if not results or results[0] in subject.values or self.budget.is_saved:
            return subject.values
        return values_of(Case(subject.program, subject.case.feed, results))

    def _card(self, value: Value, user: Operation | None = None) -> Html:
        """A region's argument is known by a `user`."""
        op = value.defining_op or user
        assert op is not None
        values, title = (
            self._values_around(op),
            value_name(value) + ("" if value.defining_op else f" for {op_name(op.name)}"),
        )
        heading = tag("div.subject", title), tag("p.origin", origin_text(op))
        if value not in values:
            is_inside = self.subject.regions_around(op)
            return join(heading, empty("Its region did not run for this feed." if is_inside else "No output needs it."))
        turns = self._turns(op, values)
        return join(heading, bool(turns) and tag("p.faint", f"In {turns}"), tensor_card(values[value]))

    def on_operand(self, number: int, place: int) -> Patch:
        op = self.subject.ops[number]
        card = self._card(op.operand(place), op)
        return {"values.card": card, "inspector": card}

    def on_open(self, number: int, port: int | None = None) -> Patch:
        """An op without results, such as a fetch, shows what it is given."""
        op = self.subject.ops[number]
        port = self._nan_port(op) if port is None else port
        card = self._card((op.results or op.operands)[port], op) if op.results or op.operands else Html()
        return {"values.card": card, "inspector": card}

    def on_find(self, number: int) -> Patch:
        found = self.refolded(self._diagram, lambda: self._diagram.reveal({self.subject.ops[number]}))
        return self.on_open(number) | found

    def picture(self) -> Picture:
        if self.subject.case.feed is None:
            return NEEDS_FEED_PICTURE
        return captioned(self._diagram.picture(), "Values", self._finding())

    def text(self) -> str:
        if self.subject.case.feed is None:
            return NEEDS_FEED
        lines = (f"{value_name(value)} = {summary(array)}" for value, array in self.subject.values.items())
        return "\n".join([self._finding(), *lines])

"""A program with some of its boxes open. Each view says what its cards and links show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from newir.explain import Snapshot
from newir.pir import Operation, Value
from newir_widgets.graph.folding import Box, Item, span
from newir_widgets.graph.nodes import INPUTS, OUTPUTS, WEIGHT, Flattener, Node, Scope
from newir_widgets.graph.outline import AT_FIRST, Budget, Outline, SavedOutline
from newir_widgets.graph.painting import Card, Link, Picture, as_canvas, paint
from newir_widgets.markup import Html, empty, join, tag
from newir_widgets.subject import Subject
from newir_widgets.wording import TIMES, counted, op_name, setting_text, shortened, type_text

_WIDEST, _MOST_LINES = 44, 6
_MOST_FANOUT = 6  # layout takes twenty times as long when one value feeds every block


class Diagram:
    """Of the subject's program, or of a `snapshot` of it. `name` is its panel's, then a dot and its own."""

    def __init__(self, subject: Subject, name: str, budget: Budget, snapshot: Snapshot | None = None) -> None:
        self.subject, self.name, self.snapshot = subject, name, snapshot
        self.panel = name.partition(".")[0]
        program = snapshot.program if snapshot else subject.program
        self.nodes = Flattener(self.scope_of, self.is_transparent).flatten(program)
        self.outline = (SavedOutline if budget.is_saved else Outline)(self.nodes, budget.cards)
        self._saved: dict[frozenset[Box], Html] = {}

    def sources(self, op: Operation) -> Sequence[Operation]:
        """The ops of the subject that it stands for."""
        return sorted(self.snapshot.sources[op], key=lambda x: x.id) if self.snapshot else [op]

    def scope_of(self, op: Operation) -> Sequence[Scope]:
        return [Scope("layer", name) for name in self.subject.scope_of(op)]

    def is_transparent(self, op: Operation) -> bool:
        return False

    @cached_property
    def _node_of(self) -> dict[Operation, Node]:
        """By the ops that are drawn, and by those of the subject that they stand for. The first node counts."""
        found: dict[Operation, Node] = {}
        for node in reversed(self.nodes):
            for op in filter(None, [node.op, *(value.defining_op for value in node.inside)]):
                found |= dict.fromkeys([op, *self.sources(op)], node)
        return found

    def reveal(self, ops: Iterable[Operation]) -> str | None:
        """Open the boxes around the first node for one of the ops, and return its key."""
        node = min(filter(None, map(self._node_of.get, ops)), key=lambda x: x.position, default=None)
        if node is None:
            return None
        self.outline.reveal(node)
        return self.key(node)

    def key(self, item: Item) -> str:
        return f"{self.name}/box{item.number}" if isinstance(item, Box) else f"{self.name}/{item.position}"

    def nodes_in(self, item: Item) -> list[Node]:
        return self.nodes[slice(*span(item))]

    def names_in(self, nodes: Sequence[Node]) -> list[str]:
        """What a box without a title is named after."""
        return [op_name(node.op.name) for node in nodes]

    def type_text(self, value: Value) -> str:
        return type_text(value.type)

    def card_for_node(self, node: Node) -> Card:
        op = node.op
        lines = [self._inside_text(value) for value in dict.fromkeys(node.inside)]
        if op.name in INPUTS or op.name in OUTPUTS:
            names = [str(source.attrs["name"]) for source in self.sources(op) if "name" in source.attrs]
            kind, lines = "boundary", names + lines
        elif op.name.startswith("legacy."):
            kind, lines = "untranslated", ["not translated", *lines]
        else:
            has_weight = any(x.defining_op and x.defining_op.name == WEIGHT for x in node.inside)
            kind = "dense" if has_weight else "plain"
        lines = lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]
        if kind != "untranslated" and not any(result.use_count for result in op.results):
            lines += [f"→ {self.type_text(result)}" for result in op.results[:2]]
        inside = [source for x in node.inside if x.defining_op for source in self.sources(x.defining_op)]
        data = {"ops": self.subject.numbers_of(self.sources(op)), "also": self.subject.numbers_of(inside) or None}
        return Card(op_name(op.name), [kind], lines, data)

    def _inside_text(self, value: Value) -> str:
        source = value.defining_op
        assert source is not None
        attrs = source.attrs
        if source.name == WEIGHT:
            is_folded = self.snapshot is not None and attrs["name"] not in self.subject.weight_names
            shown = "constant" if is_folded else attrs["name"]
        else:
            shown = setting_text(attrs["value"]) if "value" in attrs else op_name(source.name)
        return f"{shortened(shown, 24)}  {self.type_text(value)}"

    def _folding(self, switch: int) -> list[Any]:
        return [self.panel, "fold", self.name, switch]

    def card_for_box(self, box: Box) -> Card:
        nodes = self.nodes_in(box)
        sources = dict.fromkeys(source for node in nodes for source in self.sources(node.op))
        data = {"ops": self.subject.numbers_of(sources), "fold": self._folding(self.outline.switch_of(box))}
        classes, lines = ["folded", box.scope.kind], []
        if box not in self.outline.opened:
            lines = [counted(len(nodes), "op"), *([_commonest(self.names_in(nodes))] if box.scope.title else [])]
            if gaps := sum(node.op.name.startswith("legacy.") for node in nodes):
                classes, lines = [*classes, "untranslated"], [*lines, f"{gaps} not translated"]
        return Card(self._title(box), classes, lines, data)

    def _title(self, box: Box) -> str:
        if not box.repeats:
            return box.scope.title or _commonest(self.names_in(self.nodes_in(box)))
        first = box.children[0]
        while isinstance(first, Box) and first.scope == Scope("section", ""):
            first = first.children[0]
        is_layer = isinstance(first, Box) and first.scope.kind == "layer"
        unit = first.scope.title.rstrip("0123456789").rstrip("_") if isinstance(first, Box) and is_layer else ""
        return f"{box.repeats} {TIMES} {unit or _commonest(self.names_in(self.nodes_in(first)))}"

    def decorate(self, card: Card, nodes: Sequence[Node]) -> None:
        """A view's own marks on a node's card or a folded box's."""

    def link_for(self, tail: Card, head: Card, source: Node, value: Value, user: Node) -> Link:
        return Link(tail, head, self.type_text(value), data=self.link_data(source, value, user))

    def link_data(self, source: Node, value: Value, user: Node) -> dict[str, Any]:
        """With a feed, an edge of the program itself shows its value."""
        ops = self.subject.numbers_of(self.sources(source.op))
        if self.snapshot is not None or self.subject.case.feed is None:
            return {"ops": ops}
        if value in user.passed_in:  # in a loop it may differ from turn to turn
            return {"ops": ops, "do": ["values", "operand", *self.subject.numbers_of([user.op]), user.passed_in[value]]}
        port = next(port for port, result in enumerate(source.op.results) if result is value)
        return {"ops": ops, "do": ["values", "open", ops[0], port]}

    def _cards(self, items: Sequence[Item], card_at: dict[Node, Card]) -> list[Card]:
        cards = []
        for item in items:
            card = self.card_for_box(item) if isinstance(item, Box) else self.card_for_node(item)
            card.data["data_key"] = self.key(item)
            if isinstance(item, Box) and item in self.outline.opened:
                card.children = self._cards(item.children, card_at)
            else:
                self.decorate(card, self.nodes_in(item))
                card.data["data_step"] = ""
                card_at |= dict.fromkeys(self.nodes_in(item), card)
            card.title, *card.lines = (shortened(x.replace("\n", " "), _WIDEST) for x in (card.title, *card.lines))
            cards.append(card)
        return cards

    def picture(self) -> Picture:
        card_at: dict[Node, Card] = {}
        cards = self._cards(self.outline.drawn(), card_at)
        links: dict[tuple[Card, Card], Link] = {}
        labelled: set[Value] = set()
        for node, card in card_at.items():
            for source, value in node.inputs:
                tail, head = ends = card_at.get(source, card), card
                if tail is not head and ends not in links:
                    links[ends] = link = self.link_for(tail, head, source, value, node)
                    link.label = link.label if link.remark or value not in labelled else ""
                    labelled.add(value)
        return paint(cards, _with_stubs(list(links.values())))

    def canvas(self, label: str = "The program as a graph") -> Html:
        outline = self.outline
        if not self.nodes:
            return empty("The program has no ops.")
        if not isinstance(outline, SavedOutline):
            return as_canvas(self.picture(), self.name, label)
        if outline.opened not in self._saved:
            name = self.key(outline.alone) if outline.alone else self.name
            self._saved[outline.opened] = join(self._path(outline), as_canvas(self.picture(), name, label))
        return self._saved[outline.opened]

    def _path(self, outline: SavedOutline) -> Html | None:
        """Leads back from a box that is drawn alone."""
        if outline.alone is None:
            return None
        boxes = [*outline.around(outline.alone), outline.alone]
        steps = {AT_FIRST: "Whole program"}
        for box, inner in pairwise(boxes):
            steps.setdefault(outline.switch_to(inner), shortened(self._title(box), _WIDEST))
        buttons = [(tag("button.quiet", title, do=self._folding(x)), "/") for x, title in steps.items()]
        return tag("div.bar.path.faint", buttons, tag("b", self._title(outline.alone)))


def _commonest(names: Sequence[str]) -> str:
    """The commonest ops, in the order of their first use."""
    counts = Counter(names)
    top = dict(counts.most_common(3))
    return ", ".join(name for name in counts if name in top) + (", …" if len(counts) > len(top) else "")


def _with_stubs(links: list[Link]) -> list[Link]:
    """A card that feeds many others keeps its first link, and the rest become lines in the cards that it feeds."""
    fanout, kept, seen = Counter(link.tail for link in links), [], set()
    stubs = Counter[Card]()
    for link in links:
        if fanout[link.tail] <= _MOST_FANOUT or link.tail not in seen:
            kept.append(link)
            seen.add(link.tail)
        else:
            stubs[link.head] += 1
            name = link.tail.lines[0] if "boundary" in link.tail.classes and link.tail.lines else link.tail.title
            link.head.lines += [shortened(f"← {name}", _WIDEST)] if stubs[link.head] <= 2 else []
    for card, count in stubs.items():
        card.lines += [f"← and {count - 2} more"] if count > 2 else []
    return kept

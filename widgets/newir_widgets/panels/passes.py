"""A timeline of the passes, and what each one changed."""

from collections.abc import Sequence

from newir import ArgumentError
from newir.explain import Snapshot, Verdict
from newir.pir import JournalEntry, Operation
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.nodes import Node
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Card, Picture, captioned, stacked
from newir_widgets.markup import Html, empty, join, section, tag
from newir_widgets.panels.panel import Panel, Patch, random_feed_button
from newir_widgets.subject import Subject
from newir_widgets.wording import counted, op_name, shortened

_MOST_LINES, _MOST_ENTRIES = 1500, 300
_SAVED_BUDGET = Budget(120)  # these graphs do not fold in a saved page, so they start with more open
_CHECK = ["checks", "check"]


class _SideDiagram(Diagram):
    """One side of a pass. The ops that `other` lacks get the class `mark`."""

    def __init__(self, subject: Subject, name: str, budget: Budget, own: Snapshot, other: Snapshot, mark: str) -> None:
        super().__init__(subject, name, budget, own)
        shared, self._mark = set(other.ids.values()), mark
        self.changed = {op for op, number in own.ids.items() if number not in shared}
        self.reveal(self.changed)

    def decorate(self, card: Card, nodes: Sequence[Node]) -> None:
        count = sum(x.op in self.changed or any(y.defining_op in self.changed for y in x.inside) for x in nodes)
        card.classes = [name for name in card.classes if name not in ("dense", "boundary")]
        if count:
            card.classes.append(self._mark)
            if "fold" in card.data:
                card.lines.append(f"{count:,} {self._mark}")
            else:
                card.title = f"{'+' if self._mark == 'added' else '−'} {card.title}"


def _outcome(entry: JournalEntry) -> str:
    if entry.declined:
        return f"{op_name(entry.subject.name)}: {entry.declined}"
    removed, added = (", ".join(op_name(op.name) for op in ops) for ops in (entry.removed, entry.added))
    return shortened(f"{shortened(removed, 60)} → {added or 'nothing new'}", 130)


class PassesPanel(Panel):
    name = "passes"
    _chosen: int | None = None

    @property
    def _snapshots(self) -> list[Snapshot]:
        return self.subject.compilation.snapshots

    @property
    def _verdict(self) -> Verdict | None:
        return self.subject.verdict if self.subject.has("verdict") else None

    @property
    def _lacks_check(self) -> bool:
        return self.subject.case.feed is not None and not self.subject.has("verdict")

    def _check(self) -> None:
        if self._lacks_check:
            _ = self.subject.verdict

    def _difference(self) -> list[tuple[str, str, frozenset[Operation]]]:
        return [*self._snapshots[self._stage].difference_from(self._snapshots[self._stage - 1])] if self._stage else []

    @property
    def _stage(self) -> int:
        """At first the pass that changed the answer, or else the first that did anything."""
        guilty = self._verdict and self._verdict.guilty
        busy = (number for number, snapshot in enumerate(self._snapshots) if snapshot.rewrites)
        return self._chosen or (guilty if guilty and guilty < len(self._snapshots) else next(busy, 0))

    def choose_stage(self, name: str) -> None:
        numbers = {snapshot.name: number for number, snapshot in enumerate(self._snapshots) if number}
        if name not in numbers:
            raise ArgumentError(f"there is no pass {name!r}; there are {', '.join(map(repr, numbers))}")
        self._chosen = numbers[name]

    def _sides(self) -> list[_SideDiagram]:
        before, after = self._snapshots[self._stage - 1 : self._stage + 1]
        budget = _SAVED_BUDGET if self.budget.is_saved else self.budget

        def side(own: Snapshot, other: Snapshot, mark: str) -> _SideDiagram:
            name = f"{self._stage}-{mark}"
            return self.diagram(name, lambda x: _SideDiagram(self.subject, x, budget, own, other, mark))

        return [side(before, after, "removed"), side(after, before, "added")]

    def _step(self, number: int, most: int) -> Html:
        snapshot, verdict = self._snapshots[number], self._verdict
        count = snapshot.op_count
        touched = {op for entry in snapshot.rewrites for op in self.subject.compilation.sources_of(entry)}
        comparison = verdict.comparisons[number] if verdict and number else None
        classes = [number == self._stage and "chosen", number and not snapshot.rewrites and "idle"]
        return tag(
            ".".join(["button.stage", *(x for x in classes if isinstance(x, str))]),
            tag("span.name", snapshot.name),
            tag("span.count", counted(count, "op"), comparison and _mark(comparison.is_same, comparison.difference)),
            tag("span.meter", style=f"width:{100 * count / most:.0f}%"),
            do=["passes", "stage", number] if number else None,
            disabled=not number,
            also=sorted(self.subject.numbers_of(touched)),
        )

    def tools(self) -> Html:
        snapshots, verdict = self._snapshots, self._verdict
        most = max(snapshot.op_count for snapshot in snapshots) or 1
        idle = sum(not snapshot.rewrites for snapshot in snapshots[1:])
        if self._lacks_check:
            check = join(tag("button.if-idle", "Check the numbers", do=_CHECK), tag("span.if-busy.faint", "Checking…"))
        elif verdict is None:
            check = join(
                tag("span.faint", "With a feed, the numbers are checked after each pass."),
                random_feed_button(self.name),
            )
        else:
            check = tag("span.verdict.good" if verdict.guilty is None else "span.verdict.bad", str(verdict))
        return join(
            tag("div.stages", [self._step(number, most) for number in range(len(snapshots))]),
            tag(
                "div.bar",
                tag("button.as-graph", "Graph", data_set="diff=graph"),
                tag("button.as-text", "Text", data_set="diff=text"),
                bool(idle) and tag("button.with-idle", f"{idle} idle", data_set="idle=shown", data_toggles=""),
                check,
            ),
        )

    def main(self) -> Html:
        if not self._stage:
            return empty("No pass changes this program.")
        lines = self._difference()
        classes = {"-": "div.row.removed", "+": "div.row.added", " ": "div.row", "…": "div.faint"}
        rows = [
            tag(classes[sign], f"{sign} {shortened(text, 400)}", ops=sorted(self.subject.numbers_of(sources)) or None)
            for sign, text, sources in lines[:_MOST_LINES]
        ]
        more = len(lines) > len(rows) and tag("div.faint", f"and {len(lines) - len(rows):,} more lines")
        graphs = [
            tag("div.half", tag("div.heading", title), diagram.canvas(f"{title} the pass"))
            for title, diagram in zip(("Before", "After"), self._sides(), strict=True)
        ]
        return join(tag("div.graphs", graphs), tag("div.diff.code.scrolls", rows, more, tabindex=0))

    def _entries(self, title: str, entries: Sequence[tuple[int, JournalEntry]]) -> Html | None:
        culprit = self._verdict and self._verdict.rewrite
        rows = [
            tag(
                "div.row.entry.bad" if entry is culprit else "div.row.entry",
                tag("div.name", entry.rule),
                tag("div.faint", _outcome(entry)),
                ops=sorted(self.subject.numbers_of(self.subject.compilation.sources_of(entry))),
                live=["passes", "reveal", self._stage, number],
                data_step="",
            )
            for number, entry in sorted(entries, key=lambda pair: pair[1] is not culprit)[:_MOST_ENTRIES]
        ]
        return section(f"{title} ({len(entries):,})", tag("div.rows", rows, tabindex=0)) if rows else None

    def side(self) -> Html:
        entries = list(enumerate(self._snapshots[self._stage].entries))
        return tag(
            "div.details",
            self._entries("Rewrites", [pair for pair in entries if not pair[1].declined]),
            self._entries("Declined", [pair for pair in entries if pair[1].declined]),
        )

    def on_show(self) -> Patch:
        """Checking the numbers takes many times as long as the rest, so it follows."""
        if self.budget.is_saved:
            self._check()
        is_due = self._lacks_check
        return super().on_show() | ({"then": _CHECK} if is_due else {})

    def on_stage(self, number: int) -> Patch:
        self._chosen = number
        return super().on_show()

    def on_reveal(self, stage: int, number: int) -> Patch:
        """The stage may have changed since, if the view shows in two cells."""
        self._chosen = stage
        entry = self._snapshots[self._stage].entries[number]
        ids = {op.id for op in (entry.subject, *entry.added)}
        keys = [x.reveal({op for op, n in x.snapshot.ids.items() if n in ids}) for x in self._sides() if x.snapshot]
        return self.redrawn() | {"focus": " ".join(filter(None, keys))}

    def _timeline(self) -> list[str]:
        verdict = self._verdict
        return [
            f"{x.op_count:6,} ops  {x.name}"
            + (f"  (differs by {verdict.comparisons[number].difference:.1e})" if verdict and number else "")
            for number, x in enumerate(self._snapshots)
            if x.rewrites or not number
        ] + ([str(verdict)] if verdict else [])

    def picture(self) -> Picture:
        self._check()
        name = self._snapshots[self._stage].name
        sides = zip(("Before", "After"), self._sides(), strict=True) if self._stage else ()
        pictures = [captioned(diagram.picture(), f"{title} “{name}”") for title, diagram in sides]
        return captioned(stacked(Picture(Html(), 0, 0), *pictures, across=True), "Passes", *self._timeline())

    def text(self) -> str:
        self._check()
        lines = self._difference()
        title = f"\n{self._snapshots[self._stage].name}:"
        return "\n".join([*self._timeline(), title, *(f"{sign} {text}" for sign, text, _ in lines)])


def _mark(is_same: bool, difference: float) -> Html:
    title = f"The answer differs from the first by {difference:.1e}"
    return tag("span.good", " ✓", title=title) if is_same else tag("span.bad", " ✗", title=title)

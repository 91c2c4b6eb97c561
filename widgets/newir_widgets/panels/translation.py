"""Each legacy op beside the ops that it became."""

from collections import Counter
from collections.abc import Sequence

from newir.explain import TranslatedOp, tracked
from newir.pir import Operation
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.nodes import Scope
from newir_widgets.graph.painting import Picture
from newir_widgets.markup import Html, empty, join, tag
from newir_widgets.panels.panel import Panel
from newir_widgets.wording import counted, op_name, setting_text, shortened, type_text

_MOST_OPS, _MOST_DROPPED = 8, 3
_NOT_TRANSLATED = "This program was not translated from one of Paddle's."


class _TranslationDiagram(Diagram):
    def scope_of(self, op: Operation) -> Sequence[Scope]:
        origin = op.origin
        own = [Scope("legacy", f"#{origin.position} {origin.type}")] if origin.kind == "legacy" else []
        return [*super().scope_of(op), *own]


def _slots(slots: dict[str, list[str]]) -> str:
    return ", ".join(f"{slot}={' '.join(names)}" for slot, names in slots.items() if names)


def _fate_text(name: str, value: object, fate: str, new_name: str | None) -> str:
    return f"{name}{f' → {new_name}' if new_name else ''}={setting_text(value, 28)}"


def _attribute_chips(row: TranslatedOp) -> Html:
    attributes = row.attributes
    read = sorted((x for x in attributes if x.fate != "dropped"), key=lambda x: x.fate != "renamed")
    dropped = [x.name for x in attributes if x.fate == "dropped"]
    names = ", ".join(dropped[:_MOST_DROPPED]) + (
        f" and {len(dropped) - _MOST_DROPPED} more" if dropped[_MOST_DROPPED:] else ""
    )
    return join(
        [tag(f"span.attribute.{x.fate}", _fate_text(*x), title=x.fate) for x in read],
        bool(dropped) and tag("span.attribute.dropped", f"dropped: {names}", title=", ".join(dropped)),
    )


class TranslationPanel(Panel):
    name = "translation"

    @property
    def _gaps(self) -> Counter[str]:
        return Counter(row.legacy.type for row in self.subject.translation if row.problem)

    def _tally(self) -> str:
        rows, gaps = self.subject.translation, self._gaps.total()
        return f"{counted(len(rows), 'legacy op')}, " + (f"{gaps} not translated" if gaps else "all translated")

    def tools(self) -> Html:
        return tag(
            "div.bar",
            tag("input.search", type="search", placeholder="Filter", aria_label="Filter", data_filter=""),
            tag("button", "Previous", data_move=-1),
            tag("button", "Next", data_move=1),
            tag("span.faint.tally", self._tally()),
            [
                tag("button.chip.bad", f"{shortened(type, 40)} ({count})", data_find=f"{type} unsupported")
                for type, count in self._gaps.most_common()
            ],
        )

    def _row(self, row: TranslatedOp) -> Html:
        ops = [
            tag("div", tag("b", op_name(op.name)), " ", tag("span.faint", [type_text(x.type) for x in op.results[:1]]))
            for op in row.ops[:_MOST_OPS]
        ]
        more = len(row.ops) > _MOST_OPS and tag("div.faint", f"and {len(row.ops) - _MOST_OPS} more")
        outcome = [tag("b", "unsupported"), tag("div", row.problem)] if row.problem else [ops or "nothing", more]
        slots = f"{_slots(row.legacy.inputs)} → {_slots(row.legacy.outputs)}"
        # Whatever has weights or the most operands is what a legacy op is about.
        ranked = sorted(row.ops, key=lambda op: -len(op.operands))
        return tag(
            "div.row.legacy.bad" if row.problem else "div.row.legacy",
            tag("span.number", row.position),
            tag("div", tag("b", row.legacy.type), " ", tag("div.slots", shortened(slots, 160), title=slots)),
            tag("div.rule", "" if row.problem else f"{row.rule} "),
            tag("div.became", outcome),
            tag("div.attributes", _attribute_chips(row)),
            ops=self.subject.numbers_of(ranked),
            data_step="",
        )

    def main(self) -> Html:
        if not self.subject.translation:
            return empty(_NOT_TRANSLATED)
        titles = [tag("span", title) for title in ("#", "Legacy op", "Rule", "Became", "Attributes")]
        translation = self.subject.translation
        rows = tag("template", map(self._row, tracked(translation, "list the legacy ops", len(translation))))
        return tag(
            "div.rows.scrolls.paged", tag("div.legacy.columns", titles), rows, tabindex=0, aria_label="Legacy ops"
        )

    def picture(self) -> Picture:
        return self.diagram("graph", lambda name: _TranslationDiagram(self.subject, name, self.budget)).picture()

    def text(self) -> str:
        lines = [self._tally(), *(f"  unsupported: {type} ({count})" for type, count in self._gaps.most_common())]
        for row in self.subject.translation:
            outcome = f"UNSUPPORTED: {row.problem}" if row.problem else ", ".join(op.name for op in row.ops)
            lines.append(f"{row.position:5} {row.legacy.type} -> {outcome or 'nothing'}  [{row.rule}]")
            for fate in ("renamed", "dropped"):
                if found := [_fate_text(*x) if x.new_name else x.name for x in row.attributes if x.fate == fate]:
                    lines.append(f"        {fate}: {', '.join(found)}")
        return "\n".join(lines) if self.subject.translation else _NOT_TRANSLATED

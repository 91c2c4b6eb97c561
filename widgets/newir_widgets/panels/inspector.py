"""What is said about the selection in every view: its details, and its trail from source line to kernel."""

from collections import Counter
from collections.abc import Sequence
from math import prod

from newir.explain import doc_of
from newir.pir import Operation, Value
from newir_widgets.graph.nodes import INPUTS, WEIGHT
from newir_widgets.markup import Html, join, section, table, tag
from newir_widgets.subject import Subject
from newir_widgets.tensors import tensor_card
from newir_widgets.wording import counted, op_name, origin_text, setting_text, shortened, type_text

_MOST_LISTED, _MOST_VALUES, _MOST_CHIPS = 40, 12, 3


def value_name(value: Value) -> str:
    source = value.defining_op
    if source is None:
        return "argument"
    return source.attr("name") if source.name in (WEIGHT, *INPUTS) else value.name or op_name(source.name)


def _typed(title: str, values: Sequence[Value]) -> Html | None:
    rows = [(value_name(value), type_text(value.type)) for value in values[:_MOST_VALUES]]
    more = len(values) > len(rows) and tag("div.faint", f"and {len(values) - len(rows):,} more")
    return section(title, table(rows), more) if rows else None


def op_details(subject: Subject, op: Operation) -> Html:
    attrs, scope = op.attrs, subject.scope_of(op)
    return join(
        tag("div.subject", op.name),
        tag("p.doc", " ".join(doc_of(op).split())),
        section("Origin", tag("div.origin", origin_text(op)), bool(scope) and tag("div.faint", " / ".join(scope))),
        bool(attrs) and section("Attributes", table((name, setting_text(value)) for name, value in attrs.items())),
        _typed("Operands", op.operands),
        _typed("Results", op.results),
    )


def op_rows(subject: Subject, ops: Sequence[Operation]) -> Html:
    """A click finds the op in the graph."""
    rows = [
        tag(
            "div.row",
            tag("span.name", op_name(op.name)),
            tag("span.faint", ", ".join(type_text(result.type) for result in op.results)),
            ops=[number],
            live=["program", "reveal", number],
            data_step="",
        )
        for op, number in zip(ops[:_MOST_LISTED], subject.numbers_of(ops[:_MOST_LISTED]), strict=True)
    ]
    more = len(ops) > len(rows) and tag("div.faint", f"and {len(ops) - len(rows):,} more")
    return tag("div.rows", rows, more, tabindex=0)


def overview(subject: Subject) -> Html:
    weights = [op.result() for op in subject.ops if op.name == WEIGHT]
    counts = Counter(op_name(op.name) for op in subject.ops if op.name != WEIGHT)
    fetches = subject.case.fetches
    outputs = _typed("Outputs", fetches)
    if subject.has("outputs"):
        cards = (
            [tag("div.faint", value_name(x)), tensor_card(y)]
            for x, y in zip(fetches[:_MOST_LISTED], subject.outputs, strict=False)
        )
        outputs = section("Outputs", cards)
    return join(
        [tag("p.warning", remark) for remark in subject.remarks],
        _typed("Inputs", [op.result() for op in subject.ops if op.name in INPUTS]),
        outputs,
        bool(weights)
        and section("Weights", f"{sum(prod(x.shape) for x in weights):,} numbers in {counted(len(weights), 'tensor')}"),
        bool(counts) and section("Ops", table(counts.most_common(8))),
    )


def details(subject: Subject, ops: Sequence[Operation]) -> Html:
    if len(ops) <= 1:
        return op_details(subject, ops[0]) if ops else overview(subject)
    return join(tag("div.subject", counted(len(ops), "op")), tag("div.members", op_rows(subject, ops)))


def _few(names: Sequence[str], noun: str) -> str:
    return shortened(", ".join(names), 64) if len(names) <= _MOST_CHIPS else counted(len(names), noun)


def _origins(ops: Sequence[Operation]) -> list[str]:
    return list(dict.fromkeys(map(origin_text, {op.origin[:2]: op for op in ops}.values())))


def trail(subject: Subject, ops: Sequence[Operation]) -> Html:
    """Each step is a button that goes to the view which has it."""
    if not ops:
        return tag("span.faint", "Select anything to follow it through every view.")
    computing = [op for op in ops if op.name != WEIGHT] or ops
    is_legacy = ops[0].origin.kind == "legacy"
    origins = _few(_origins(computing), "legacy op" if is_legacy else "line")
    steps = [
        tag("button.chip", origins, do=["translation" if is_legacy and subject.translation else "program", "show"]),
        tag("button.chip", _few([op_name(op.name) for op in computing], "op"), do=["program", "show"]),
    ]
    if subject.has("kernels"):
        kernels = [f"#{x.number} {x.name}" for x in subject.kernels_of(ops)]
        steps.append(tag("button.chip", _few(kernels, "kernel") or "in no kernel", do=["kernels", "show"]))
    else:
        steps.append(tag("button.chip.faint", "kernel…", do=["kernels", "show"]))
    return join([step if not place else (tag("span.faint", "→"), step) for place, step in enumerate(steps)])

"""What a pass changed, as text. Ops are matched by identity, so renumbering is no difference."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from newir_core.ir import Operation, Value
from newir_core.ir.printer import Printer

if TYPE_CHECKING:
    from newir.explain.snapshots import Snapshot

_CONTEXT = 2


class Line(NamedTuple):
    """The sign is "-", "+", " ", or "…" for unchanged ops that are left out."""

    sign: str
    text: str
    sources: frozenset[Operation] = frozenset()


class _SharedPrinter(Printer):
    """A value that the pass left alone has one name on both sides, and no other value has that name."""

    def __init__(self, ids: dict[Operation, int]) -> None:
        super().__init__()
        self._ids = ids
        self._stand_ins: dict[tuple[int, int], Value] = {}

    def value(self, value: Value) -> str:
        if (op := value.defining_op) is not None:
            port = next(port for port, result in enumerate(op.results) if result is value)
            value = self._stand_ins.setdefault((self._ids[op], port), value)
        return super().value(value)


def _merged(before: "Snapshot", after: "Snapshot") -> Iterator[tuple[str, Operation]]:
    """The new order. An op that went comes before the first new op that descends from the same source, if any does."""
    places = {before.ids[op]: place for place, op in enumerate(before.program.ops)}
    kept = {after.ids[op] for op in after.program.ops}
    gone = [op for op in before.program.ops if before.ids[op] not in kept]
    last_gone = {source: places[before.ids[op]] for op in gone for source in before.sources[op]}
    gone.reverse()
    for op in after.program.ops:
        place = places.get(after.ids[op])
        reach = place if place is not None else max((last_gone.get(x, -1) for x in after.sources[op]), default=-1)
        while gone and places[before.ids[gone[-1]]] <= reach:
            yield "-", gone.pop()
        yield "+" if place is None else " ", op
    yield from (("-", op) for op in reversed(gone))


def difference(before: "Snapshot", after: "Snapshot") -> list[Line]:
    printer, merged = _SharedPrinter({**before.ids, **after.ids}), list(_merged(before, after))
    changed = [place for place, (sign, _) in enumerate(merged) if sign != " "]
    shown = {place + offset for place in changed for offset in range(-_CONTEXT, _CONTEXT + 1)}
    lines: list[Line] = []
    for place, (sign, op) in enumerate(merged):
        if place in shown:
            sources = (before if sign == "-" else after).sources[op]
            lines += [Line(sign, text, sources) for text in printer.op(op).splitlines()]
        elif not lines or lines[-1].sign != "…":
            lines.append(Line("…", ""))
    return lines

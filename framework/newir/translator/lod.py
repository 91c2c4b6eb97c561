"""Finds a value's LoD: the offsets that divide its rows into sequences, coarsest level first.

Only inputs and `with_lod` ops carry one. Any other value has that of the nearest carrier with its rows, where the
first operand comes first, so no op needs a rule to pass a LoD on.
"""

from collections.abc import Container, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce

from newir.ops.gather import gather
from newir.ops.io import DATA, SEQUENCE_OFFSETS, sequence_offsets
from newir.ops.segments import even_offsets, with_lod
from newir.ops.sequence_steps import lod_levels
from newir_core.ir import Dim, Expr, Value
from newir_core.utils.errors import UnsupportedError, enforce

# For each kind of search, what it found for each value.
_found: ContextVar[dict[Hashable, dict[Value, Value | None]]] = ContextVar("newir_found_lods")


def _row_counts(x: Value) -> set[Dim]:
    rows = x.dims[:1]
    return {*rows, *rows[0].args} if rows and isinstance(rows[0], Expr) and rows[0].kind == "common" else {*rows}


def carriers(x: Value, fed: Container[Value] = ()) -> Iterator[Value]:
    """The inputs, results of `with_lod` and `fed` values that x may have its LoD from, nearest first."""
    counts, pending, met = _row_counts(x), [x], set()
    is_known = all(isinstance(count, int) for count in counts)  # equal numbers, unlike equal symbols, may be chance
    while pending:
        value = pending.pop()
        op, has_rows = value.defining_op, not counts.isdisjoint(_row_counts(value))
        if value in met or (is_known and not has_rows):
            continue
        met.add(value)
        if has_rows and (value in fed or (op and op.name in (DATA, with_lod.ir_name))):
            yield value
        elif op and op.name != SEQUENCE_OFFSETS:
            pending += reversed(op.operands)


def stated_levels(carrier: Value) -> list[Value]:
    op = carrier.defining_op
    return list(op.operands[1:]) if op and op.name == with_lod.ir_name else []


def _level_count(carrier: Value, undeclared: int) -> int:
    op = carrier.defining_op
    return int(op.attrs.get("lod_level", undeclared)) if op and op.name == DATA else len(stated_levels(carrier))


def _input_level(x: Value, level: int) -> Value:
    """One op reads it for all who ask."""
    known = _found.get({}).setdefault((SEQUENCE_OFFSETS, level), {})
    if (offsets := known.get(x)) is None or offsets.defining_op is None or offsets.defining_op.erased:
        readers = (op.result() for op, _ in x.uses if op.name == SEQUENCE_OFFSETS and op.attr("level") == level)
        offsets = next(readers, None)
        offsets = known[x] = sequence_offsets(x, level) if offsets is None else offsets
    return offsets


@contextmanager
def remembering_lods() -> Iterator[None]:
    """Within it, a search ends where an earlier one began, so that a long program is not walked once for each op."""
    token = _found.set({})
    try:
        yield
    finally:
        _found.reset(token)


def _search(x: Value, undeclared: int) -> list[Value]:
    """An input that does not say how many levels it has is taken to have `undeclared`."""
    found = _found.get({}).setdefault((frozenset(_row_counts(x)), undeclared), {})
    candidates = (found.get(carrier, carrier) for carrier in carriers(x, found))
    found[x] = source = next((y for y in candidates if y is not None and _level_count(y, undeclared)), None)
    if source is None:
        return []
    count = _level_count(source, undeclared)
    return stated_levels(source) or [_input_level(source, level - count) for level in lod_levels(count)]


def lod_of(x: Value) -> list[Value]:
    """The levels that the program says x has, if any."""
    return _search(x, undeclared=0)


def required_lod(x: Value) -> list[Value]:
    """For an op that needs sequences. Paddle lets an input bring a LoD that the program does not declare."""
    levels = lod_of(x) or _search(x, undeclared=1)
    enforce(levels, UnsupportedError, "it needs sequences, but its input has no LoD")
    return levels


def offsets_of(x: Value) -> Value:
    """The finest level."""
    return required_lod(x)[-1]


def in_rows(levels: Sequence[Value]) -> Value:
    """The first level as offsets of rows, where it counts the sequences of the second."""
    return reduce(lambda offsets, finer: gather(finer, offsets), levels)


def without_lod(x: Value) -> Value:
    return with_lod(x, []) if lod_of(x) else x


def sequences_or_whole(x: Value) -> Value:
    """The finest level, for an op to which rows without a LoD are one sequence."""
    return (lod_of(x) or [even_offsets(1, x.dims[0])])[-1]

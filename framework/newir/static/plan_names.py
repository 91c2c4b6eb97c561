"""Names a call for the disk cache, so that a later process finds its plan without tracing or decomposing it."""

from collections.abc import Sequence
from pathlib import Path

from newir.ops.io import DATA, FETCH
from newir.ops.record import record_of
from newir_cinn import cache
from newir_core.ir import PARAMETER, Operation, TensorType, Value
from newir_core.ir.printer import Printer

# A shorter program is decomposed in less time than it takes to look at the framework's files.
_FEWEST_OPS = 100


def _is_built_in(name: str) -> bool:
    record = record_of(name)
    return record.body.__module__.startswith("newir.ops.") if record else name in (DATA, FETCH, PARAMETER)


def plan_name(
    ops: Sequence[Operation], inputs: Sequence[Value], fetches: Sequence[Value], types: Sequence[TensorType]
) -> str | None:
    """None if its text does not say all: a user's op may have another body tomorrow, and a gradient another rule."""
    if len(ops) < _FEWEST_OPS or not all(map(_is_built_in, {op.name for op in ops})):
        return None
    printer = Printer()
    heads = [
        f"{printer.value(x)} {printer.type(x.type)} {printer.type(type)}" for x, type in zip(inputs, types, strict=True)
    ]
    lines = [*heads, *map(printer.op, ops), *map(printer.value, fetches)]
    return cache.key_for(cache.version_of(Path(__file__).parents[1]), *lines)

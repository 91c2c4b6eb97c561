"""Names a traced program for the disk cache, so that a later process finds its plan without decomposing it."""

from collections.abc import Iterable
from pathlib import Path

from newir.ops.io import DATA, FETCH
from newir.ops.record import record_of
from newir_cinn import cache
from newir_core.ir import PARAMETER, Program
from newir_core.ir.printer import Printer
from newir_core.ir.shapes import Guard

# A shorter program is decomposed in less time than it takes to look at the framework's files.
_FEWEST_OPS = 100


def _is_built_in(name: str) -> bool:
    record = record_of(name)
    return record.body.__module__.startswith("newir.ops.") if record else name in (DATA, FETCH, PARAMETER)


def plan_name(program: Program, guards: Iterable[Guard]) -> str | None:
    """None if its text does not say all: a user's op may have another body tomorrow, and a gradient another rule."""
    if len(program.body) < _FEWEST_OPS or not all(map(_is_built_in, {op.name for op in program.ops})):
        return None
    printer = Printer()
    text, assumptions = printer.block(program.body), [printer.attribute(tuple(guard)) for guard in guards]
    return cache.key_for(cache.version_of(Path(__file__).parents[1]), text, *assumptions)

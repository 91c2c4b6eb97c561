"""What a piece of code can name: attributes, globals and modules."""

import dis
import re
import sys
from collections.abc import Iterator
from types import (
    CodeType,
    ModuleType,
)

_DOTTED = re.compile(r"\w+(\.\w+)+")
_FIELD = re.compile(r"\{\w*(\.[\w.]+)")  # for str.format


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
        elif isinstance(constant, str):  # for getattr and attrgetter
            yield from constant.split(".") if _DOTTED.fullmatch(constant) else [constant]
            yield from (name for field in _FIELD.findall(constant) for name in field.split("."))


def names_called_in(code: CodeType) -> set[str]:
    """Those that a call starts with: `a` and `b` in `a.b(c)`."""
    steps = [
        (step, step.positions and (step.positions.lineno, step.positions.col_offset))
        for step in dis.get_instructions(code)
    ]
    starts = {start for step, start in steps if step.opname.startswith("CALL") and "INTRINSIC" not in step.opname}
    called = {
        step.argval
        for step, start in steps
        if start in starts and step.opname.startswith("LOAD") and isinstance(step.argval, str)
    }
    return called.union(*(names_called_in(x) for x in code.co_consts if isinstance(x, CodeType)))


def imported_by(code: CodeType, package: str | None) -> list[ModuleType]:
    """Those that it may import as it runs, and that are there already."""
    if dis.opmap["IMPORT_NAME"] not in code.co_code[::2]:
        return []
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]
    parts = (package or "").split(".")
    parents = [".".join(parts[:count]) for count in range(len(parts) + 1)]
    full = [f"{parent}.{x}".strip(".") for parent in parents for name in names for x in (name, name.partition(".")[0])]
    return [sys.modules[name] for name in full if name in sys.modules]

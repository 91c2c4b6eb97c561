"""The lines that built a program, each tied to its ops."""

import linecache
import sysconfig
from collections import defaultdict

from newir_widgets.code import highlighted
from newir_widgets.markup import Html, join, section, tag
from newir_widgets.subject import Subject
from newir_widgets.wording import file_name

_IR_TEXT = "<IR text>"
_MOST_LINES = 200
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "scripts"))


def _ops_by_line(subject: Subject) -> dict[str, dict[int, list[int]]]:
    """A line has the ops of all that it calls. The outermost file comes first."""
    files: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, op in enumerate(subject.ops):
        origin = op.origin
        if origin.kind == "python":
            for file, line in dict.fromkeys([*reversed(origin.callers), origin[:2]]):
                files[file][line].append(number)
        elif origin.kind == "text":
            files[_IR_TEXT][origin.line].append(number)
    return {file: dict(lines) for file, lines in files.items() if not file.startswith(_LIBRARIES)}


def _main_first(subject: Subject, numbers: list[int]) -> list[int]:
    """A line's constants and weights come before its ops, but are not what it is about."""
    return sorted(numbers, key=lambda number: not subject.ops[number].operands)


def source_lines(subject: Subject) -> Html:
    parts = []
    for file, lines in _ops_by_line(subject).items():
        is_ir = file == _IR_TEXT
        texts = subject.ir_text.splitlines() if is_ir else linecache.getlines(file)
        rows = [
            tag(
                "div.row.line",
                tag("span.number", line),
                tag("code", highlighted(texts[line - 1].strip(), "IR" if is_ir else "Python")),
                ops=_main_first(subject, lines[line]),
                data_step="",
            )
            for line in sorted(lines)[:_MOST_LINES]
            if 0 < line <= len(texts)
        ]
        parts += [section(file_name(file), tag("div.rows.code", rows, tabindex=0))] if rows else []
    return tag("div.source", parts) if parts else join()

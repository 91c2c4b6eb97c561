"""How the views spell ops, types, places and amounts."""

import json
import linecache
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

import newir
from newir.pir import Operation

TIMES = "\N{MULTIPLICATION SIGN}"


def op_name(name: str) -> str:
    dialect, _, short = name.partition(".")
    return short if dialect in ("pd_op", "prim", "builtin", "cinn") else name


def type_text(type: Any) -> str:
    sizes = TIMES.join("?" if size < 0 else str(size) for size in type.shape)
    return f"{sizes} {type.dtype.short_name}".strip()


def setting_text(value: Any, most: int = 120) -> str:
    if isinstance(value, list | tuple):
        return shortened(f"[{', '.join(setting_text(item) for item in value[:most])}]", most)
    match value:
        case None | bool():
            return str(value).lower()
        case float():
            return f"{value:.6g}"
        case str():
            return shortened(json.dumps(value[:most], ensure_ascii=False), most)
    return value.short_name if isinstance(value, newir.dtype) else shortened(str(value), most)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def amount(size: int) -> str:
    scale, unit = next((x for x in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if size >= 0.9995 * x[0]), (1, "B"))
    return f"{size / scale:.3g} {unit}"


def file_name(file: str) -> str:
    """A cell's number, or a file's own name."""
    shell = get_ipython()
    if shell is not None and (named := shell.compile.format_code_name(file)):
        return f"cell {named[1].removeprefix('In[').removesuffix(']')}"
    return file.strip("<>") if file.startswith("<") else Path(file).name


def origin_text(op: Operation) -> str:
    origin = op.origin
    if origin.kind == "python":
        source = linecache.getline(origin.file, origin.line).strip()
        return f"{file_name(origin.file)}, line {origin.line}" + (f": {source}" if source else "")
    if origin.kind == "legacy":
        return f"legacy {origin.type} #{origin.position}"
    return f"IR text, line {origin.line}"

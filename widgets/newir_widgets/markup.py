"""Builds HTML and SVG. Every string is text unless it is `Html`, so no name can become markup."""

import html
import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any
from unicodedata import category


class Html(str):
    """Markup that is safe as it is."""


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(x if x.isprintable() or x == "\n" or category(x) == "Zs" else repr(x)[1:-1] for x in text)


def join(*children: Any) -> Html:
    """Nested lists are flattened, and None and False are left out."""
    parts: list[str] = []
    for child in children:
        if isinstance(child, Html):
            parts.append(child)
        elif isinstance(child, str):
            parts.append(html.escape(printable(child)))
        elif isinstance(child, Iterable):
            parts.append(join(*child))
        elif child is not None and child is not False:
            parts.append(html.escape(printable(str(child))))
    return Html("".join(parts))


def as_ranges(numbers: Iterable[int]) -> str:
    """Such as "7 0-3". The order is kept, since the first op is the main one."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return " ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def from_ranges(text: str) -> list[int]:
    ends = (part.split("-") for part in text.split())
    return [number for pair in ends for number in range(int(pair[0]), int(pair[-1]) + 1)]


def as_json(action: Any) -> str:
    """As JavaScript would write it."""
    return json.dumps(action, separators=(",", ":"), ensure_ascii=False)


# What the page's script reads:
#   ops    the numbers of the ops that a click selects, and whose selection lights the element up
#   also   more ops that light it up
#   do     the action that a click sends; `live` is one that needs a kernel, and `ask` one that takes a field's value
#   fold   the action that a double click or Enter sends
_DATA = {"ops": as_ranges, "also": as_ranges, "do": as_json, "live": as_json, "ask": as_json, "fold": as_json}


def tag(spec: str, *children: Any, **attributes: Any) -> Html:
    """`spec` is a name with classes, as in "span.chip.small". An attribute that is None or False is left out."""
    name, *classes = spec.split(".")
    opening = f'{name} class="{" ".join(filter(None, classes))}"' if classes else name
    for key, value in attributes.items():
        if value is not None and value is not False:
            key, value = (f"data-{key}", _DATA[key](value)) if key in _DATA else (key.replace("_", "-"), value)
            opening += f' {key}="{html.escape(printable(f"{value:.5g}" if isinstance(value, float) else str(value)))}"'
    return Html(f"<{opening}/>" if name in ("img", "input") else f"<{opening}>{join(*children)}</{name}>")


def table(rows: Iterable[tuple[Any, Any]]) -> Html:
    """Names beside their values."""
    return tag("dl", [(tag("dt", name), tag("dd", value)) for name, value in rows])


def section(title: str, *children: Any) -> Html:
    return tag("div.part", tag("div.heading", title), *children)


def empty(*children: Any) -> Html:
    return tag("div.empty", *children)

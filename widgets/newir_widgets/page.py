"""Writes a view as one HTML file: the widget's own script, with the answers to its actions worked out beforehand."""

import html
import json
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from newir_widgets import assets
from newir_widgets.markup import Html, as_json, tag
from newir_widgets.panels.panel import Patch

MAX_BYTES = 8 << 20
_HELLO = ["workbench", "hello"]
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def _actions_in(patch: Patch) -> list[list[Any]]:
    markup = "".join(content for content in patch.values() if isinstance(content, Html))
    clicks = [json.loads(html.unescape(action)) for action in re.findall(r' data-do="([^"]*)"', markup)]
    return clicks + [["workbench", "select", ops] for ops in re.findall(r' data-ops="([^"]*)"', markup)]


def crawl(respond: Callable[[Sequence[Any]], Patch], *first: list[Any]) -> dict[str, Patch]:
    """Breadth first, so that a page which reaches its size lacks only what lies deepest, such as some assembly."""
    answers: dict[str, Patch] = {}
    waiting, size = deque([_HELLO, *first]), 0
    while waiting and size < MAX_BYTES:
        if (key := as_json(action := waiting.popleft())) not in answers:
            answers[key] = patch = respond(action)
            size += sum(len(str(content)) for content in patch.values())
            waiting += _actions_in(patch)
    return answers


def as_page(title: str, answers: dict[str, Patch]) -> str:
    data = json.dumps(answers, separators=(",", ":")).replace("<", "\\u003c")
    head = Html(f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">')
    body = (
        tag("script", Html(data), type="application/json"),
        tag("script", Html(assets.script("page.js")), type="module"),
    )
    return "<!doctype html>\n" + tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(assets.styles()))),
        tag("body.nw-page", body),
        lang="en",
    )

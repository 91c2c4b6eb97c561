"""Writes a view as one HTML file: the widget's own script, with the answers to its actions worked out beforehand."""

import base64
import html
import json
import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from newir.explain import tracked
from newir_widgets import assets
from newir_widgets.markup import Html, as_json, tag
from newir_widgets.panels.panel import Patch

# Letters of HTML for each kind of action, which are packed to about a tenth. Every op should be in reach.
MAX_LETTERS = 3_000_000
_MAX_LETTERS_FOR = {
    ("workbench", "select"): 24_000_000,
    ("program", "reveal"): 24_000_000,
    ("program", "fold"): 24_000_000,
    ("kernels", "language"): 10_000_000,
}
_LONGEST_UNSHARED, _MOST_LINES = 200, 60
_HELLO = ["workbench", "hello"]
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def _actions_in(markup: str) -> list[list[Any]]:
    """What the passes' graphs show depends on the pass that is chosen, so they do not fold."""
    clicks = [json.loads(html.unescape(action)) for action in re.findall(r' data-(?:do|fold)="([^"]*)"', markup)]
    selections = [["workbench", "select", ops] for ops in re.findall(r' data-ops="([^"]*)"', markup)]
    return [action for action in clicks if action[:2] != ["passes", "fold"]] + selections


def _drain(waiting: deque[list[Any]]) -> Iterator[list[Any]]:
    while waiting:
        yield waiting.popleft()


def crawl(respond: Callable[[Sequence[Any]], Patch], unlinked: Iterable[list[Any]] = ()) -> dict[str, Patch]:
    """Every action that can be reached by clicks, and then the `unlinked` ones.

    Breadth first, so that a kind which reaches its size lacks only what lies deepest, such as some assembly.
    """
    answers: dict[str, Patch] = {}
    sizes, seen = Counter[tuple[str, str]](), dict[str, str]()
    waiting = deque([_HELLO])
    for action in tracked(_in_order(waiting, unlinked), "write the page", 0):
        kind = action[0], action[1]
        has_room = sizes[kind] < _MAX_LETTERS_FOR.get(kind, MAX_LETTERS)
        if has_room and (key := as_json(action)) not in answers:
            answers[key] = patch = respond(action)
            for slot, markup in patch.items():
                if isinstance(markup, Html):
                    if markup not in seen:
                        sizes[kind] += len(markup)
                        waiting += _actions_in(markup)
                    patch[slot] = seen.setdefault(markup, markup)
    return answers


def _in_order(waiting: deque[list[Any]], unlinked: Iterable[list[Any]]) -> Iterator[list[Any]]:
    yield from _drain(waiting)
    waiting += unlinked
    yield from _drain(waiting)


def _packed(answers: dict[str, Patch]) -> str:
    """Long markup stands once, in `texts`, and a patch has its number there."""
    texts: dict[str, int] = {}

    def shared(content: Any) -> Any:
        is_long = isinstance(content, Html) and len(content) > _LONGEST_UNSHARED
        return texts.setdefault(content, len(texts)) if is_long else content

    patches = {key: {slot: shared(content) for slot, content in patch.items()} for key, patch in answers.items()}
    data = json.dumps({"patches": patches, "texts": list(texts)}, separators=(",", ":"))
    return base64.b64encode(zlib.compress(data.encode())).decode()


def as_page(title: str, answers: dict[str, Patch], summary: str = "") -> str:
    """`summary` is for a reader who runs no scripts."""
    head = Html(f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">')
    body = (
        tag(
            "noscript",
            tag("p", "With JavaScript, this page shows more."),
            tag("pre", "\n".join(summary.split("\n")[:_MOST_LINES])),
        ),
        tag("script", Html(_packed(answers)), type="application/zlib"),
        tag("script", Html(assets.script("page.js")), type="module"),
    )
    return "<!doctype html>\n" + tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(assets.styles()))),
        tag("body.nw-page", body),
        lang="en",
    )

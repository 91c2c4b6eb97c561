"""Paints cards, frames and links as SVG. It uses no ids, so pictures on one page cannot clash."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import hypot
from typing import Any, NamedTuple
from unicodedata import east_asian_width

from newir_widgets.assets import picture_styles
from newir_widgets.graph.layout import Arrow, Shape, place
from newir_widgets.markup import Html, join, printable, tag

_TITLE_LETTER, _SMALL_LETTER, _LINE = 7.1, 6.05, 13
_PADDING, _BUTTON, _MARGIN = 11, 18, 14


@dataclass(eq=False)
class Card:
    """An op, a folded box, or with `children` an open one. `data` are its attributes for the page's script."""

    title: str
    classes: list[str]
    lines: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    children: list["Card"] = field(default_factory=list)


@dataclass(eq=False)
class Link:
    tail: Card
    head: Card
    label: str = ""
    remark: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)


class Picture(NamedTuple):
    markup: Html
    width: float
    height: float


def _letters(text: str) -> int:
    text = printable(text)
    return len(text) if text.isascii() else sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def _measured(card: Card, shapes: dict[Card, Shape]) -> Shape:
    width = _letters(card.title) * _TITLE_LETTER + (_BUTTON if "fold" in card.data else 0)
    if card.children:
        shapes[card] = shape = Shape(width + 6, 12)
        shape.children = [_measured(child, shapes) for child in card.children]
    else:
        width = max([width, 34, *(_letters(line) * _SMALL_LETTER for line in card.lines)])
        shapes[card] = Shape(width + 2 * _PADDING, 26 + _LINE * len(card.lines))
    return shapes[card]


def _label_size(link: Link) -> tuple[float, float] | None:
    lines = [link.label, *link.remark]
    return (max(map(_letters, lines)) * _SMALL_LETTER + 8, _LINE * len(lines)) if link.label else None


def paint(cards: Sequence[Card], links: Sequence[Link]) -> Picture:
    shapes: dict[Card, Shape] = {}
    outermost = [_measured(card, shapes) for card in cards]
    arrows = [Arrow(shapes[link.tail], shapes[link.head], _label_size(link)) for link in links]
    width, height = place(outermost, arrows)
    markup = join(
        (_card(card, shape) for card, shape in shapes.items() if card.children),
        (_link(link, arrow) for link, arrow in zip(links, arrows, strict=True) if arrow.points),
        (_card(card, shape) for card, shape in shapes.items() if not card.children),
    )
    return Picture(markup, width, height)


def _card(card: Card, shape: Shape) -> Html:
    size, is_open = {"width": shape.width, "height": shape.height, "rx": 6}, bool(card.children)
    button = "fold" in card.data and tag(
        "g.button",
        tag("circle", r=6.5),
        tag("path", d="M-3.5 0h7" if is_open else "M-3.5 0h7M0-3.5v7"),
        transform=f"translate({shape.width - 13:.1f} 13)",
        live=card.data["fold"],
    )
    return tag(
        ".".join(["g", "frame" if is_open else "card", *card.classes]),
        "repeat" in card.classes and not is_open and tag("rect.behind", x=4, y=4, **size),
        tag("rect", **size),
        tag("text.title", card.title, x=_PADDING, y=17),
        [tag("text.small", line, x=_PADDING, y=31 + _LINE * row) for row, line in enumerate(card.lines)],
        button,
        transform=f"translate({shape.x:.1f} {shape.y:.1f})",
        **card.data,
    )


def _link(link: Link, arrow: Arrow) -> Html:
    start, *curves = (f"{x:.1f} {y:.1f}" for x, y in arrow.points)
    (x, y), (tip_x, tip_y) = arrow.points[-1], arrow.tip
    scale = 3 / (hypot(tip_x - x, tip_y - y) or 1)
    across, down = (y - tip_y) * scale, (tip_x - x) * scale
    head = f"M{tip_x:.1f} {tip_y:.1f}L{x + across:.1f} {y + down:.1f}L{x - across:.1f} {y - down:.1f}z"
    path = f"M{start}C{' '.join(curves)}"
    return tag(
        "g.link",
        tag("path.reach", d=path),
        tag("path.line", d=path),
        tag("path.head", d=head),
        _label(link, arrow),
        **link.data,
    )


def _label(link: Link, arrow: Arrow) -> Iterator[Html]:
    if arrow.label_size:
        (x, y), (width, height) = arrow.label_at, arrow.label_size
        for row, line in enumerate([link.label, *link.remark]):
            spec = "text.small.remark" if row else "text.small"
            yield tag(spec, line, x=x - width / 2 + 6, y=y - height / 2 + 10 + _LINE * row)


def as_canvas(picture: Picture, name: str, label: str) -> Html:
    """To be panned and zoomed. A canvas with the same name keeps the viewport of the one before it."""
    sizes = {"data_width": float(picture.width), "data_height": float(picture.height)}
    graph = tag("svg.graph", tag("g.world", picture.markup), data_name=name, **sizes)
    zoom = [("\N{MINUS SIGN}", "out", "Zoom out"), ("+", "in", "Zoom in"), ("Fit", "fit", "Show it all")]
    buttons = [tag("button", text, data_zoom=how, title=title, tabindex=-1) for text, how, title in zoom]
    return tag("div.canvas", graph, tag("div.zoom", buttons), tabindex=0, role="group", aria_label=label)


def captioned(picture: Picture, *lines: str) -> Picture:
    caption = [tag("text.small" if row else "text.title", line, y=11 + 15 * row) for row, line in enumerate(lines)]
    letters = (_letters(line) * (_SMALL_LETTER if row else _TITLE_LETTER) for row, line in enumerate(lines))
    return stacked(Picture(join(caption), max(letters), 15 * len(lines) - 8), picture)


def stacked(*pictures: Picture, across: bool = False) -> Picture:
    parts, offset = [], 0.0
    for picture in pictures:
        parts.append(tag("g", picture.markup, transform=f"translate({f'{offset} 0' if across else f'0 {offset}'})"))
        offset += picture.width + 3 * _MARGIN if across else picture.height + _MARGIN
    if across:
        return Picture(join(parts), offset - 3 * _MARGIN, max(picture.height for picture in pictures))
    return Picture(join(parts), max(picture.width for picture in pictures), offset - _MARGIN)


def as_file(picture: Picture) -> str:
    """An SVG document that needs nothing else."""
    width, height = round(picture.width + 2 * _MARGIN), round(picture.height + 2 * _MARGIN)
    return tag(
        "svg.still",
        tag("style", picture_styles()),
        tag("rect.paper", width="100%", height="100%"),
        tag("g", picture.markup, transform=f"translate({_MARGIN} {_MARGIN})"),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
    )

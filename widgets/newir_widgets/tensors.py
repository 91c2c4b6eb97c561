"""A tensor at a glance: its shape, statistics, and a small picture. It needs no script and no style sheet."""

import base64
import struct
import zlib
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir_widgets.assets import palette
from newir_widgets.markup import Html, join, tag
from newir_widgets.wording import TIMES

_WIDTH, _HEIGHT, _GAP, _MOST_PLANES, _LARGEST_CELL = 288, 96, 4, 4, 16
_MOST_LINES = 8
_COLOURS = "negative", "zero", "positive", "not-finite"


def _as_real(array: Any) -> NDArray[np.float64]:
    array = np.asarray(array)
    with np.errstate(all="ignore"):
        return np.abs(array).astype(np.float64) if array.dtype.kind == "c" else array.astype(np.float64)


def statistics(array: Any) -> dict[str, str]:
    """Of the finite elements, and for complex ones of their magnitudes."""
    numbers = _as_real(array)
    finite, found = numbers[np.isfinite(numbers)], {}
    if finite.size:
        with np.errstate(all="ignore"):
            measures = {"min": finite.min(), "mean": finite.mean(), "max": finite.max(), "std": finite.std()}
        found = {name: f"{number:.4g}" for name, number in measures.items()}
    infinite = np.isinf(numbers).sum()
    return found | {"NaN": f"{np.isnan(numbers).sum():,}"} | ({"inf": f"{infinite:,}"} if infinite else {})


def heading(array: Any) -> str:
    return f"{TIMES.join(map(str, np.shape(array))) or 'scalar'} {np.asarray(array).dtype.name}"


def summary(array: Any) -> str:
    return f"{heading(array)}: " + ", ".join(f"{name} {text}" for name, text in statistics(array).items())


def _shrunk(plane: NDArray[np.float64], height: int, width: int) -> NDArray[np.float64]:
    """Means of cells, so that one NaN still shows."""
    for axis, most in enumerate((height, width)):
        if (size := plane.shape[axis]) > most:
            starts = np.arange(most) * size // most
            plane = np.add.reduceat(plane, starts, axis) / np.expand_dims(np.diff(starts, append=size), 1 - axis)
    return plane


def _pixels(array: Any) -> NDArray[np.uint8]:
    """The first planes of the last two axes, side by side: blue below zero, orange above, and black if not finite."""
    numbers = np.atleast_2d(np.squeeze(array))
    places = list(islice(np.ndindex(numbers.shape[:-2]), _MOST_PLANES))
    width = _WIDTH // len(places) - _GAP
    with np.errstate(all="ignore"):
        planes = np.stack([_shrunk(_as_real(numbers[place]), _HEIGHT, width) for place in places])
    is_finite = np.isfinite(planes)
    level = np.where(is_finite, planes, 0)[..., None] / (np.abs(planes[is_finite]).max(initial=0) or 1)
    low, zero, high, bad = (np.array([*bytes.fromhex(palette()[name][1:]), 255]) for name in _COLOURS)
    colours = np.where(is_finite[..., None], zero + np.abs(level) * (np.where(level < 0, low, high) - zero), bad)
    across = min(width // planes.shape[2], _LARGEST_CELL)
    down = min(_HEIGHT // planes.shape[1], max(across, 32 // planes.shape[1]), _LARGEST_CELL)
    tiles = np.pad(colours.repeat(down, 1).repeat(across, 2), [(0, 0), (0, 0), (0, _GAP), (0, 0)])
    return np.concatenate(list(tiles), 1).astype(np.uint8)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def tensor_card(array: Any, elements: str | None = None) -> Html:
    """`elements` is text to show below, folded if it is long. By default it is the first and last few."""
    array = np.asarray(array)
    if elements is None:
        shown = array.astype(np.float32) if array.dtype.name == "bfloat16" else array
        elements = np.array2string(shown, 200, 3, suppress_small=True, threshold=32, edgeitems=2)
    text = tag("pre", elements, style="margin:4px 0 0")
    facts = [
        tag("span", tag("span", f"{name} ", style="opacity:.7"), _fact(name, text), style="white-space:nowrap")
        for name, text in (statistics(array).items() if array.size > 1 else ())
    ]
    source = array.size > 1 and f"data:image/png;base64,{base64.b64encode(_png(_pixels(array))).decode()}"
    return tag(
        "div.tensor",
        tag("div", tag("b", heading(array)), [join(" \N{EN SPACE}", fact) for fact in facts], style="line-height:1.6"),
        source and tag("img", src=source, alt="Its elements, by colour", style="display:block;margin:6px 0"),
        text if elements.count("\n") < _MOST_LINES else tag("details", tag("summary", "elements"), text),
    )


def _fact(name: str, text: str) -> Html:
    is_bad = name in ("NaN", "inf") and text != "0"
    return tag("b", text, style=f"color:{palette()['bad']}") if is_bad else join(text)

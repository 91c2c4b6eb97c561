"""Host primitives that choose what a detector learns from. A box is the pixels of its corners.

The rows of all images are packed, with offsets. An image is (height, width, scale).
True boxes are as they were before scaling.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import sequence_count, spans
from newir_core.ir import Dim, TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_TIE = 1e-5  # overlaps that are this close count as equal


def check_rows(x: TensorType, what: str, *dims: Dim | None) -> None:
    """None stands for any size."""
    fits = x.ndim == len(dims) and all(y is None or assume_equal(own, y) for own, y in zip(x.dims, dims, strict=True))
    enforce(
        fits, ShapeError, "the {} must be [{}], not {}", what, ", ".join(str("?" if y is None else y) for y in dims), x
    )


def overlaps(boxes: Array, others: Array) -> Array:
    """The intersection over union of each box with each of the others."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2]) + 1
    shared, areas = np.maximum(sides, 0).prod(2), [(x[:, 2:] - x[:, :2] + 1).prod(1) for x in (boxes, others)]
    return np.where(shared == 0, 0, shared / (areas[0][:, None] + areas[1] - shared))


def joined(images: Sequence[Sequence[Array]], empty: Sequence[Array]) -> list[Array]:
    """Each result of all images, end to end."""
    return [np.concatenate(pieces) for pieces in zip(empty, *images, strict=True)]


class _Sampler:
    """Keeps some of the rows where a condition holds: the first, or with a key any."""

    def __init__(self, key: Array, is_random: bool) -> None:
        self._generator = np.random.default_rng(int(key) % 2**64) if is_random else None

    def __call__(self, flags: Array, most: int | None) -> Array:
        rows = np.flatnonzero(flags)
        if most is None or most >= len(rows) or self._generator is None:
            return rows[: most if most is None else max(most, 0)]
        return np.sort(self._generator.choice(rows, max(most, 0), replace=False))


def _share(fraction: float, total: int) -> int:
    enforce(0 <= fraction <= 1, ArgumentError, "the share of objects must be from 0 to 1, not {}", fraction)
    return int(np.float32(fraction) * np.float32(total))


def _check_truth(boxes: TensorType, is_crowd: TensorType, offsets: TensorType, images: TensorType) -> None:
    check_rows(boxes, "true boxes", None, 4)
    check_rows(is_crowd, "marks of crowds", boxes.dims[0])
    check_rows(images, "images' sizes", sequence_count(offsets), 3)


@primitive(Kind.HOST)
def anchor_matches(
    key: TensorType,
    anchors: TensorType,
    boxes: TensorType,
    is_crowd: TensorType,
    offsets: TensorType,
    images: TensorType,
    **settings: Any,
) -> list[TensorType]:
    """The anchors that learn a box, its row, whether that counts, and their number in each image.

    Then the anchors that learn a score, their box's row or -1, and their number in each image.
    Anchors are numbered through all images.
    """
    same_dtype(anchors, boxes, images, kinds="f")
    check_rows(anchors, "anchors", None, 4)
    _check_truth(boxes, is_crowd, offsets, images)
    located, scored, counts = (tensor_type([size], int64) for size in (symbol(), symbol(), images.dims[0]))
    return [located, located, tensor_type(located.dims, bool_), counts, scored, scored, counts]


@anchor_matches.define_reference
def _anchor_matches(
    key: Array,
    anchors: Array,
    boxes: Array,
    is_crowd: Array,
    offsets: Array,
    images: Array,
    batch_size: int,
    fraction: float,
    straddle: float,
    positive: float,
    negative: float,
    is_random: bool,
) -> tuple[Array, ...]:
    sample, is_limited = _Sampler(key, is_random), fraction > 0 and batch_size > 0

    def match(image: int, rows: slice) -> list[Array]:
        size, scale = images[image, 1::-1], images[image, 2]
        is_inside = ((anchors[:, :2] >= -straddle) & (anchors[:, 2:] < size + straddle)).all(1)
        inside, truth = np.flatnonzero(is_inside | (straddle < 0)), rows.start + np.flatnonzero(is_crowd[rows] == 0)
        table = overlaps(anchors[inside], boxes[truth] * scale)
        best = table.max(1, initial=-np.inf)
        owners = truth[table.argmax(1)] if len(truth) else np.full(len(inside), -1)
        is_closest = (abs(table - table.max(0, initial=-np.inf)) < _TIE).any(1)
        found = sample(is_closest | (best >= positive), _share(fraction, batch_size) if is_limited else None)
        background = sample(best < negative, batch_size - len(found) if is_limited else None)
        # An anchor that is drawn for both is background, and leaves a row without weight among the boxes.
        objects = np.setdiff1d(found, background)
        located = np.concatenate([found[:1].repeat(len(found) - len(objects)), objects])
        scored, numbers = np.concatenate([objects, background]), inside + image * len(anchors)
        return [
            *(
                numbers[located],
                owners[located],
                np.arange(len(located))[::-1] < len(objects),
                np.array([len(located)]),
            ),
            *(
                numbers[scored],
                np.pad(owners[objects], (0, len(background)), constant_values=-1),
                np.array([len(scored)]),
            ),
        ]

    found = [match(*image) for image in enumerate(spans(offsets, len(boxes)))]
    return tuple(joined(found, [np.empty(0, bool if place == 2 else np.int64) for place in range(7)]))


@primitive(Kind.HOST)
def region_matches(
    key: TensorType,
    regions: TensorType,
    is_usable: TensorType,
    region_offsets: TensorType,
    boxes: TensorType,
    is_crowd: TensorType,
    offsets: TensorType,
    images: TensorType,
    **settings: Any,
) -> list[TensorType]:
    """Some of the true boxes and usable regions, as before scaling, with objects first.

    Then for each the row of its true box or -1 and its best overlap, and their number in each image.
    """
    dtype, count = same_dtype(regions, boxes, images, kinds="f"), symbol()
    check_rows(regions, "regions", None, 4)
    check_rows(is_usable, "regions' overlaps", regions.dims[0])
    _check_truth(boxes, is_crowd, offsets, images)
    enforce(assume_same_dims(region_offsets.dims, offsets.dims), ShapeError, "the regions are of other images")
    rows, counts = tensor_type([count], int64), tensor_type(images.dims[:1], int64)
    return [tensor_type([count, 4], dtype), rows, tensor_type([count], dtype), counts]


@region_matches.define_reference
def _region_matches(
    key: Array,
    regions: Array,
    is_usable: Array,
    region_offsets: Array,
    boxes: Array,
    is_crowd: Array,
    offsets: Array,
    images: Array,
    batch_size: int,
    keeps_all: bool,
    fraction: float,
    positive: float,
    lowest: float,
    highest: float,
    is_random: bool,
) -> tuple[Array, ...]:
    sample = _Sampler(key, is_random)

    def match(own: slice, rows: slice, scale: Array) -> list[Array]:
        if own.start == own.stop:
            return [*empty[:3], np.array([0])]
        proposed = regions[own][is_usable[own]] / scale
        candidates = np.concatenate([boxes[rows], proposed if len(proposed) else np.zeros((1, 4), regions.dtype)])
        table = overlaps(candidates, boxes[rows])
        best = table.max(1, initial=0)
        merit = np.where(np.pad(is_crowd[rows], (0, len(best) - table.shape[1])), -1, best)
        is_object = (merit >= positive) & (table.shape[1] > 0)
        objects = sample(is_object, None if keeps_all else _share(fraction, batch_size))
        rest = None if keeps_all else batch_size - len(objects)
        chosen = np.concatenate([objects, sample(~is_object & (lowest <= merit) & (merit < highest), rest)])
        owners = np.full(len(chosen), -1)
        if len(objects):
            owners[: len(objects)] = rows.start + (best[objects, None] - table[objects] < _TIE).argmax(1)
        return [candidates[chosen], owners, best[chosen], np.array([len(chosen)])]

    empty = [regions[:0], np.empty(0, np.int64), regions[:0, 0], np.empty(0, np.int64)]
    found = map(match, spans(region_offsets, len(regions)), spans(offsets, len(boxes)), images[:, 2])
    return tuple(joined(list(found), empty))

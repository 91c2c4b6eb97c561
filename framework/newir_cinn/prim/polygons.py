"""Overlap and suppression among polygons and rotated boxes.

A polygon is x and y of each corner. A rotated box is x and y of its centre, its width, its height and its angle.
"""

from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.ir.types import int32, int64
from newir_core.utils.errors import ShapeError, enforce


def _edges(corners: Array) -> Array:
    """From [..., corners, 2] to the x and y of each edge's start and of its end, [4, ..., corners]."""
    return np.moveaxis(np.concatenate([corners, np.roll(corners, -1, -2)], -1), -1, 0)


def _shared_areas(one: Array, others: Array) -> Array:
    """A polygon is the signed sum of the strips under its edges, so the gaps between pairs of edges give the area.

    That holds for concave polygons too, and edges that touch are no special case.
    """
    pair = one[..., :, None], others[..., None, :]
    left = np.maximum(*(np.minimum(x0, x1) for x0, _, x1, _ in pair))
    right = np.minimum(*(np.maximum(x0, x1) for x0, _, x1, _ in pair))
    heights = [
        y0 + (y1 - y0) * (np.stack([left, right]) - x0) / np.where(x0 == x1, 1, x1 - x0) for x0, y0, x1, y1 in pair
    ]
    first, last = heights[0] - heights[1]
    spread = np.abs(first) + np.abs(last)
    gaps = np.where(first * last < 0, (first**2 + last**2) / np.where(spread, spread, 1), spread) / 2
    signs = np.multiply(*(np.sign(x1 - x0) for x0, _, x1, _ in pair))
    return np.abs((signs * gaps * np.maximum(right - left, 0)).sum((-2, -1))) / 2


def _survivors(polygons: Array, threshold: float, decay: float) -> list[int]:
    """Of polygons that come best first."""
    corners = polygons.astype(np.float64).reshape(len(polygons), polygons.shape[1] // 2, 2)
    edges, low, high = _edges(corners), corners.min(1), corners.max(1)
    areas = np.abs((edges[0] * edges[3] - edges[2] * edges[1]).sum(1)) / 2
    overlaps, kept = np.zeros(len(corners)), list[int]()
    for place in range(len(corners)):
        if kept and overlaps[place] > threshold:
            continue
        kept.append(place)
        is_near = ((low < high[place]) & (low[place] < high)).all(1) & (areas * areas[place] > 0)
        rivals = place + 1 + np.flatnonzero((is_near & (overlaps <= threshold))[place + 1 :])
        if len(rivals):
            shared = _shared_areas(edges[:, place], edges[:, rivals])
            overlaps[rivals] = np.maximum(overlaps[rivals], shared / (areas[place] + areas[rivals] - shared))
        threshold *= decay if decay < 1 and threshold > 0.5 else 1
    return kept


def _detect(
    polygons: Array,
    scores: Array,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    nms_eta: float,
    background_label: int,
) -> Array:
    """The labels and the positions of one image's detections."""
    found = []
    for label, row in enumerate(scores):
        places = np.flatnonzero((row > np.float32(score_threshold)) & (label != background_label))
        places = places[np.argsort(-row[places], kind="stable")][: None if nms_top_k < 0 else nms_top_k]
        found += [(label, places[rank]) for rank in _survivors(polygons[places], nms_threshold, nms_eta)]
    pairs = np.array(found, np.int64).reshape(-1, 2).T
    best = np.argsort(-scores[tuple(pairs)], kind="stable")[: None if keep_top_k < 0 else keep_top_k]
    return pairs[:, np.sort(best)]


def _check_width(width: int) -> None:
    enforce(width in (8, 16, 24, 32), ShapeError, "a polygon has 8, 16, 24 or 32 coordinates, not {}", width)


@primitive(Kind.HOST)
def polygon_nms(polygons: TensorType, scores: TensorType, **settings: Any) -> list[TensorType]:
    """`multiclass_nms` for [images, polygons, coordinates] and [images, classes, polygons]."""
    dtype, width = same_dtype(polygons, scores, kinds="f"), polygons.dims[-1]
    fits = scores.ndim == 3 and assume_same_dims(polygons.dims[:-1], (scores.dims[0], scores.dims[2]))
    enforce(fits, ShapeError, "the polygons {} do not fit the scores {}", polygons, scores)
    if isinstance(width, int):
        _check_width(width)
    count = symbol()
    return [tensor_type((count, width + 2), dtype), tensor_type((count, 1), int32), tensor_type(scores.dims[:1], int32)]


@polygon_nms.define_reference
def _polygon_nms(polygons: Array, scores: Array, **settings: Any) -> tuple[Array, Array, Array]:
    _check_width(polygons.shape[-1])
    found = [_detect(polygons[image], scores[image], **settings) for image in range(len(scores))]
    counts = np.array([pairs.shape[1] for pairs in found], np.int64)
    images, (labels, places) = np.arange(len(found)).repeat(counts), np.hstack([np.empty((2, 0), np.int64), *found])
    rows = np.column_stack([labels, scores[images, labels, places], polygons[images, places]])
    return rows, (images * polygons.shape[1] + places)[:, None], counts


_THINNEST = 1e-2  # a rotated box with a shorter side overlaps nothing
_PAIRS_AT_ONCE = 4096


def _check_rotated(boxes: TensorType) -> None:
    fits = boxes.ndim == 2 and assume_equal(boxes.dims[1], 5)
    enforce(fits, ShapeError, "rotated boxes must be [count, 5], not {}", boxes)


def _corners(boxes: Array) -> Array:
    """[boxes, 4, 2]. A box that is too thin shrinks to its centre."""
    x, y, width, height, angle = boxes.astype(np.float64).T[..., None]
    unturned = (width * [1, 1, -1, -1] + 1j * height * [1, -1, -1, 1]) / 2
    points = x + 1j * y + np.where(np.minimum(width, height) < _THINNEST, 0, unturned) * np.exp(1j * angle)
    return np.stack([points.real, points.imag], -1)


@primitive(Kind.HOST)
def rotated_overlaps(first: TensorType, second: TensorType, *, is_paired: bool) -> TensorType:
    """The intersection over union of each rotated box with each of the second, or with the one in the same row."""
    _check_rotated(first)
    _check_rotated(second)
    fits = not is_paired or assume_equal(first.dims[0], second.dims[0])
    enforce(fits, ShapeError, "the boxes {} and {} do not form pairs", first, second)
    dims = first.dims[:1] if is_paired else (first.dims[0], second.dims[0])
    return tensor_type(dims, same_dtype(first, second, kinds="f"))


@rotated_overlaps.define_reference
def _rotated_overlaps(first: Array, second: Array, is_paired: bool) -> Array:
    one, other = _corners(first), _corners(second)
    spread = one if is_paired else one[:, None]
    is_apart = ((spread.min(-2) >= other.max(-2)) | (other.min(-2) >= spread.max(-2))).any(-1)
    is_solid = [~(boxes[:, 2:4].min(1) < _THINNEST) for boxes in (first, second)]
    near = np.argwhere(~is_apart & (is_solid[0] if is_paired else is_solid[0][:, None]) & is_solid[1])
    overlaps = np.zeros(is_apart.shape)
    for start in range(0, len(near), _PAIRS_AT_ONCE):
        places = tuple(near[start : start + _PAIRS_AT_ONCE].T)
        shared = _shared_areas(_edges(one[places[0]]), _edges(other[places[-1]]))
        areas = first[places[0], 2:4].prod(1, np.float64) + second[places[-1], 2:4].prod(1, np.float64)
        overlaps[places] = shared / (areas - shared)
    return overlaps


@primitive(Kind.HOST)
def rotated_nms(boxes: TensorType, *, threshold: float) -> TensorType:
    """For rotated boxes that come best first, the rows that no earlier survivor overlaps."""
    _check_rotated(boxes)
    return tensor_type((symbol(),), int64)


@rotated_nms.define_reference
def _rotated_nms(boxes: Array, threshold: float) -> Array:
    return np.array(_survivors(_corners(boxes).reshape(len(boxes), 8), threshold, 1), np.int64)

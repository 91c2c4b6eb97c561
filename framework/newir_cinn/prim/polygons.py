"""Suppression among polygons, which is how detectors of rotated boxes end. A polygon is x and y of each corner."""

from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import int32
from newir_core.utils.errors import ShapeError, enforce


def _edges(corners: Array) -> Array:
    """From [..., corners, 2] to the x and y of each edge's start and of its end, [4, ..., corners]."""
    return np.moveaxis(np.concatenate([corners, np.roll(corners, -1, -2)], -1), -1, 0)


def _shared_areas(one: Array, others: Array) -> Array:
    """A polygon is the signed sum of the strips under its edges, so the gaps between pairs of edges give the area.

    That holds for concave polygons too, and edges that touch are no special case.
    """
    pair = one[:, None, :, None], others[:, :, None, :]
    left = np.maximum(*(np.minimum(x0, x1) for x0, _, x1, _ in pair))
    right = np.minimum(*(np.maximum(x0, x1) for x0, _, x1, _ in pair))
    heights = [
        y0 + (y1 - y0) * (np.stack([left, right]) - x0) / np.where(x0 == x1, 1, x1 - x0) for x0, y0, x1, y1 in pair
    ]
    first, last = heights[0] - heights[1]
    spread = np.abs(first) + np.abs(last)
    gaps = np.where(first * last < 0, (first**2 + last**2) / np.where(spread, spread, 1), spread) / 2
    signs = np.multiply(*(np.sign(x1 - x0) for x0, _, x1, _ in pair))
    return np.abs((signs * gaps * np.maximum(right - left, 0)).sum((1, 2))) / 2


def _survivors(polygons: Array, threshold: float, decay: float) -> list[int]:
    """Of polygons that come best first."""
    corners = polygons.astype(np.float64).reshape(len(polygons), polygons.shape[1] // 2, 2)
    edges, low, high = _edges(corners), corners.min(1), corners.max(1)
    areas = np.abs((edges[0] * edges[3] - edges[2] * edges[1]).sum(1)) / 2
    overlaps, kept = np.zeros(len(corners)), []
    for place in range(len(corners)):
        if overlaps[place] > threshold:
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

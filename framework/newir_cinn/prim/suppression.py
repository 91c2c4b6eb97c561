"""Host primitives that choose among boxes. A box is (left, top, right, bottom).

The boxes of all images are packed, with offsets. `extra` is added to widths and heights: 1 where corners are pixels.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import SLOW, Array, Kind, primitive
from newir_cinn.prim.segments import check_matrix, sequence_count, spans
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import int32, int64
from newir_core.runtime.boxes import suppress
from newir_core.utils.aside import call_aside
from newir_core.utils.errors import ShapeError, enforce

_MANY_PAIRS = 2**26  # of boxes, for Ctrl-C to wait for


def _joined(pieces: Iterable[Array]) -> Array:
    return np.concatenate([np.empty(0, np.int64), *pieces])


def _best_first(scores: Array, limit: int) -> Array:
    """The positions of the `limit` best scores, or with -1 of all. Of equal scores the earlier comes first."""
    if 0 < limit < len(scores):
        best = np.flatnonzero(~(scores < np.partition(scores, -limit)[-limit]))
        return best[np.argsort(-scores[best], kind="stable")[:limit]]
    return np.argsort(-scores, kind="stable")[: None if limit < 0 else limit]


def _survivors(
    boxes: Array, labels: Array, threshold: float, decay: float, extra: int, most_tried: int, most_kept: int
) -> Array:
    limits = [len(boxes) if limit < 0 else limit for limit in (most_tried, most_kept)]
    boxes = np.ascontiguousarray(boxes, np.float32)
    search = partial(suppress, boxes, labels, int(labels.max(initial=0)) + 1, threshold, decay, extra, *limits)
    return call_aside(search, may_stop=False) if len(boxes) * min(len(boxes), *limits) >= _MANY_PAIRS else search()


def _detection_types(boxes: TensorType, scores: TensorType) -> list[TensorType]:
    """For [images, boxes, 4] and [images, classes, boxes]: rows of (label, score, box), positions, and counts."""
    dtype = same_dtype(boxes, scores, kinds="f")
    fits = scores.ndim == 3 and assume_same_dims(boxes.dims, (scores.dims[0], scores.dims[2], 4))
    enforce(fits, ShapeError, "it needs [images, boxes, 4] and [images, classes, boxes], not {} and {}", boxes, scores)
    count = symbol()
    return [tensor_type((count, 6), dtype), tensor_type((count, 1), int32), tensor_type(boxes.dims[:1], int32)]


def _detections(found: list[tuple[Array, Array, Array, Array]]) -> tuple[Array, Array, Array]:
    """From each image's labels, scores, boxes and positions."""
    rows = np.concatenate([np.empty((0, 6)), *(np.column_stack(image[:3]) for image in found)])
    return rows, _joined(image[3] for image in found)[:, None], np.array([len(image[0]) for image in found])


def _contenders(scores: Array, threshold: float, background: int, few: int) -> Iterator[tuple[Array, Array]]:
    """The labels and positions of the best `few` of [classes, boxes], then of more, and at last of all that count.

    A box can only be suppressed by a better one, so the best few usually settle the result.
    """
    count, candidates = max(scores.shape[1], 1), np.flatnonzero(scores > np.float32(threshold))
    if background >= 0:
        candidates = candidates[candidates // count != background]
    values = scores.ravel()[candidates]
    while 0 < few < len(values):
        yield np.divmod(candidates[_best_first(values, few)], count)
        few *= 4
    yield np.divmod(candidates[_best_first(values, -1)], count)


def _best_boxes(
    boxes: Array,
    scores: Array,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> tuple[Array, Array]:
    """The labels and positions of one image's detections, best first. Both inputs start with [classes, boxes]."""
    for labels, places in _contenders(scores, score_threshold, background_label, 8 * keep_top_k):
        kept = _survivors(boxes[labels, places], labels, nms_threshold, nms_eta, 1 - normalized, nms_top_k, keep_top_k)
        if len(kept) == keep_top_k:
            break
    return labels[kept], places[kept]


@primitive(Kind.HOST)
def multiclass_nms(boxes: TensorType, scores: TensorType, **settings: Any) -> list[TensorType]:
    """Each image's best boxes by label and then by falling score, their positions, and the count for each image."""
    return _detection_types(boxes, scores)


@multiclass_nms.define_reference
def _multiclass_nms(boxes: Array, scores: Array, **settings: Any) -> tuple[Array, Array, Array]:
    def detect(image: int) -> tuple[Array, Array, Array, Array]:
        labels, places = _best_boxes(np.broadcast_to(boxes[image], (*scores.shape[1:], 4)), scores[image], **settings)
        order = np.argsort(labels, kind="stable")
        labels, places = labels[order], places[order]
        return labels, scores[image, labels, places], boxes[image, places], image * boxes.shape[1] + places

    return _detections(list(map(detect, range(len(boxes)))))


@primitive(Kind.HOST)
def regional_nms(boxes: TensorType, scores: TensorType, offsets: TensorType, **settings: Any) -> list[TensorType]:
    """`multiclass_nms` for packed regions with a box for each class. Within a label, they keep their order."""
    fits = scores.ndim == 2 and assume_same_dims(boxes.dims, (*scores.dims, 4))
    enforce(fits, ShapeError, "it needs [regions, classes, 4] and [regions, classes], not {} and {}", boxes, scores)
    count, images, dtype = symbol(), sequence_count(offsets), same_dtype(boxes, scores, kinds="f")
    return [tensor_type((count, 6), dtype), tensor_type((count, 1), int32), tensor_type((images,), int32)]


@regional_nms.define_reference
def _regional_nms(boxes: Array, scores: Array, offsets: Array, **settings: Any) -> tuple[Array, Array, Array]:
    def detect(rows: slice) -> tuple[Array, Array, Array, Array]:
        labels, places = _best_boxes(boxes[rows].swapaxes(0, 1), scores[rows].T.copy(), **settings)
        order = np.lexsort((places, labels))
        labels, places = labels[order], places[order] + rows.start
        return labels, scores[places, labels], boxes[places, labels], places * scores.shape[1] + labels

    return _detections(list(map(detect, spans(offsets, len(boxes)))))


def _overlaps(boxes: Array, extra: int) -> Array:
    """The intersection over union of each pair."""
    low, high = boxes[:, :2].T, boxes[:, 2:].T
    areas = np.where((high < low).any(0), 0, (high - low + extra).prod(0))
    sides = np.minimum(high[:, None], high[:, :, None]) - np.maximum(low[:, None], low[:, :, None])
    shared = (sides + extra).prod(0)
    return np.where((sides < 0).any(0), 0, shared / (areas + areas[:, None] - shared))


@primitive(Kind.HOST)
def matrix_nms(boxes: TensorType, scores: TensorType, **settings: Any) -> list[TensorType]:
    """Like `multiclass_nms`, but an overlap with a better box lowers a score, and the rows go by that score alone."""
    return _detection_types(boxes, scores)


@matrix_nms.define_reference
def _matrix_nms(
    boxes: Array,
    scores: Array,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
) -> tuple[Array, Array, Array]:
    def decays(rivals: Array) -> Array:
        """For boxes of one label, best first."""
        overlaps = np.tril(_overlaps(rivals, 1 - normalized), -1)
        worst = np.fmax.reduce(overlaps, 1, initial=0)
        decay = np.exp((worst**2 - overlaps**2) * gaussian_sigma) if use_gaussian else (1 - overlaps) / (1 - worst)
        return np.asarray(np.fmin.reduce(decay, 1, initial=1))

    def detect(image: int) -> tuple[Array, Array, Array, Array]:
        for labels, places in _contenders(scores[image], score_threshold, background_label, 2 * keep_top_k):
            values, lowered = scores[image, labels, places], np.full(len(labels), -np.inf, scores.dtype)
            for label in np.unique(labels):
                own = np.flatnonzero(labels == label)[: None if nms_top_k < 0 else nms_top_k]
                find = partial(decays, boxes[image, places[own]])
                factors = call_aside(find, may_stop=True) if len(own) ** 2 >= SLOW else find()
                lowered[own] = values[own] * factors
            best = _best_first(lowered, keep_top_k)
            best = best[lowered[best] > np.float32(post_threshold)]
            if len(best) == keep_top_k and (lowered[best] >= values[-1:]).all():
                break
        return labels[best], lowered[best], boxes[image, places[best]], image * boxes.shape[1] + places[best]

    return _detections(list(map(detect, range(len(boxes)))))


@primitive(Kind.HOST)
def nms(boxes: TensorType, offsets: TensorType, **settings: Any) -> list[TensorType]:
    """For boxes that come best first, the rows that no earlier survivor of their image overlaps, and their counts.

    Each survivor multiplies the `threshold` by `decay`, down to 0.5. An image keeps `limit` at most, or with -1 all.
    """
    enforce(assume_same_dims(boxes.dims[1:], (4,)), ShapeError, "the boxes must be [count, 4], not {}", boxes)
    return [tensor_type((symbol(),), int64), tensor_type((sequence_count(offsets),), int64)]


@nms.define_reference
def _nms(boxes: Array, offsets: Array, threshold: float, decay: float, extra: int, limit: int) -> tuple[Array, Array]:
    labels = np.zeros(len(boxes), np.int64)
    kept = [
        rows.start + _survivors(boxes[rows], labels[rows], threshold, decay, extra, -1, limit)
        for rows in spans(offsets, len(boxes))
    ]
    return _joined(kept), np.array(list(map(len, kept)))


@primitive(Kind.HOST)
def greedy_matches(affinity: TensorType, offsets: TensorType) -> TensorType:
    """For each sequence and column, the place of its row, or -1. The closest pair that is still free goes first."""
    check_matrix(affinity)
    return tensor_type((sequence_count(offsets), affinity.dims[1]), int64)


@greedy_matches.define_reference
def _greedy_matches(affinity: Array, offsets: Array) -> Array:
    matches = np.full((len(offsets) - 1, affinity.shape[1]), -1)
    for found, rows in zip(matches, spans(offsets, len(affinity)), strict=True):
        free = np.nan_to_num(affinity[rows].T)
        while free.size and free.max() >= 1e-6:
            column, row = np.unravel_index(free.argmax(), free.shape)
            found[column], free[column], free[:, row] = row, 0, 0
    return matches


@primitive(Kind.HOST)
def window_argmax(x: TensorType, images: TensorType, rows: TensorType, columns: TensorType) -> TensorType:
    """Where each channel is largest in the windows of each region, as row * width + column; -1 in an empty window.

    `x` is NHWC. `rows` and `columns` are [regions, windows, 2], with a start and an end that lie within x.
    """
    return tensor_type((*rows.dims[:2], columns.dims[1], x.dims[3]), int64)


@window_argmax.define_reference
def _window_argmax(x: Array, images: Array, rows: Array, columns: Array) -> Array:
    best, channels = np.full((*rows.shape[:2], columns.shape[1], x.shape[3]), -1), np.arange(x.shape[3])
    for found, image, bands, strips in zip(best, images, rows.tolist(), columns.tolist(), strict=True):
        first, last = bands[0][0], bands[-1][1]
        for strip, (left, right) in enumerate(strips):
            if right > left:
                pixels = x[image, first:last, left:right]
                largest, places = pixels.max(1), pixels.argmax(1) + left
                for band, (top, bottom) in enumerate(bands):
                    if bottom > top:
                        row = largest[top - first : bottom - first].argmax(0) + top
                        found[band, strip] = row * x.shape[2] + places[row - first, channels]
    return best

"""Primitives whose control flow or result size depends on the data. They run on the host, between kernels."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dim, TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.ir.types import float32, int32, int64
from newir_core.runtime.boxes import suppress
from newir_core.utils.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError, enforce

ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
}


@primitive(Kind.HOST)
def check_indices(indices: TensorType, *, size: Dim) -> TensorType:
    """The indices themselves, or an error if one is not in [0, size)."""
    return indices


@check_indices.define_reference
def _check_indices(indices: Array, size: int) -> Array:
    is_stray = indices.astype(np.uint64) >= size  # a negative index wraps around
    if np.count_nonzero(is_stray):
        raise OutOfRangeError(f"the index {indices[is_stray][0]} is out of range for a size of {size}")
    return indices


@primitive(Kind.HOST)
def scaled_iota(*, size: Dim, scale: float) -> TensorType:
    """0, 1, 2 and so on up to size * scale, for a scale whose rounding no expression of `size` can follow."""
    return tensor_type([symbol()], int64)


def scaled_size(size: int, scale: float) -> int:
    """Paddle multiplies in the precision that the scale was saved in."""
    return int(np.float32(size) * np.float32(scale) if float(np.float32(scale)) == scale else size * scale)


scaled_iota.define_reference(lambda size, scale: np.arange(scaled_size(size, scale)))


@primitive(Kind.HOST)
def multiclass_nms(boxes: TensorType, scores: TensorType, **settings: Any) -> list[TensorType]:
    """The best boxes as rows of (label, score, 4 coordinates), each one's position, and the count for each image."""
    enforce(same_dtype(boxes, scores) is float32, DTypeError, "it needs float32 boxes, not {}", boxes)
    fits = scores.ndim == 3 and assume_same_dims(boxes.dims, (scores.dims[0], scores.dims[2], 4))
    enforce(fits, ShapeError, "it needs [images, boxes, 4] and [images, classes, boxes], not {} and {}", boxes, scores)
    count = symbol()
    return [tensor_type((count, 6), float32), tensor_type((count, 1), int32), tensor_type(boxes.dims[:1], int32)]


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
    """The labels and positions of one image's detections, by label and then by falling score."""
    candidates = np.flatnonzero(scores > np.float32(score_threshold))
    if background_label >= 0:
        candidates = candidates[candidates // max(len(boxes), 1) != background_label]
    values = scores.ravel()[candidates]
    most_tried, most_kept = (len(values) if limit < 0 else limit for limit in (nms_top_k, keep_top_k))
    # A box can only be suppressed by a better one, so the best few usually settle the result.
    considered = 8 * most_kept + 1
    while True:
        best = np.arange(len(values))
        if considered < len(values):
            best = np.flatnonzero(values >= np.partition(values, -considered)[-considered])
        labels, positions = np.divmod(candidates[best[np.argsort(-values[best], kind="stable")]], max(len(boxes), 1))
        extra = 0 if normalized else 1
        kept = suppress(boxes[positions], labels, len(scores), nms_threshold, nms_eta, extra, most_tried, most_kept)
        if len(kept) == most_kept or len(best) == len(values):
            kept = kept[np.argsort(labels[kept], kind="stable")]
            return labels[kept], positions[kept]
        considered *= 8


@multiclass_nms.define_reference
def _multiclass_nms(boxes: Array, scores: Array, **settings: Any) -> tuple[Array, Array, Array]:
    rows, indices, counts = [np.empty((0, 6))], [np.empty(0, np.int64)], []
    for image, (image_boxes, image_scores) in enumerate(zip(boxes, scores, strict=True)):
        labels, positions = _best_boxes(image_boxes, image_scores, **settings)
        rows.append(np.column_stack([labels, image_scores[labels, positions], image_boxes[positions]]))
        indices.append(image * len(image_boxes) + positions)
        counts.append(len(labels))
    return np.concatenate(rows), np.concatenate(indices)[:, None], np.array(counts)


def _check_sequences(x: TensorType, offsets: TensorType) -> None:
    enforce(x.ndim == 2, ShapeError, "the sequences must be the rows of a matrix, not {}", x)
    enforce(offsets.ndim == 1 and offsets.dtype is int64, DTypeError, "the offsets are {}, not an i64 list", offsets)


def _check_offsets(offsets: Array, rows: int) -> None:
    valid = len(offsets) and offsets[0] == 0 and offsets[-1] == rows and (np.diff(offsets) >= 0).all()
    enforce(valid, OutOfRangeError, "the offsets must rise from 0 to {}, but they are {}", rows, offsets)


@primitive(Kind.HOST)
def gru(gates: TensorType, offsets: TensorType, weight: TensorType, initial: TensorType, **settings: Any) -> TensorType:
    """The hidden states of a GRU over packed sequences. `gates` are the inputs' share: update, reset, candidate."""
    _check_sequences(gates, offsets)
    enforce(weight.ndim == 2, ShapeError, "the weight must be a matrix, not {}", weight)
    size = weight.dims[0]
    fits = assume_equal(gates.dims[1], 3 * size) and assume_equal(weight.dims[1], 3 * size)
    enforce(fits, ShapeError, "the input {} does not fit the weight {}", gates, weight)
    fits = assume_same_dims(initial.dims, (offsets.dims[0] - 1, size))
    enforce(fits, ShapeError, "it needs one initial state of size {} for each sequence, not {}", size, initial)
    for name in (settings["activation"], settings["gate_activation"]):
        enforce(name in ACTIVATIONS, ArgumentError, "an activation is one of {}, not {!r}", list(ACTIVATIONS), name)
    return tensor_type((gates.dims[0], size), same_dtype(gates, weight, initial, kinds="f"))


@gru.define_reference
def _gru(
    gates: Array,
    offsets: Array,
    weight: Array,
    initial: Array,
    activation: str,
    gate_activation: str,
    is_reverse: bool,
    origin_mode: bool,
) -> Array:
    _check_offsets(offsets, len(gates))
    size, lengths = len(weight), np.diff(offsets)
    # The weight's memory holds two matrices, one after the other.
    gate_weight = weight.ravel()[: 2 * size * size].reshape(size, 2 * size)
    candidate_weight = weight.ravel()[2 * size * size :].reshape(size, size)
    hidden, states = np.empty((len(gates), size), gates.dtype), initial.copy()
    for time in range(lengths.max(initial=0)):
        running = np.flatnonzero(lengths > time)
        rows = offsets[running + 1] - 1 - time if is_reverse else offsets[running] + time
        state, given = states[running], gates[rows]
        update, reset = np.hsplit(ACTIVATIONS[gate_activation](given[:, : 2 * size] + state @ gate_weight), 2)
        candidate = ACTIVATIONS[activation](given[:, 2 * size :] + (reset * state) @ candidate_weight)
        kept = update if origin_mode else 1 - update
        hidden[rows] = states[running] = kept * state + (1 - kept) * candidate
    return hidden


@primitive(Kind.HOST)
def viterbi(emission: TensorType, offsets: TensorType, transition: TensorType) -> TensorType:
    """The best tag for each row of packed sequences. The transitions' first two rows score a start and an end."""
    _check_sequences(emission, offsets)
    tags = emission.dims[1]
    fits = assume_same_dims(transition.dims, (tags + 2, tags))
    enforce(fits, ShapeError, "the transitions {} do not fit the emissions {}", transition, emission)
    return tensor_type((emission.dims[0], 1), int64)


@viterbi.define_reference
def _viterbi(emission: Array, offsets: Array, transition: Array) -> Array:
    _check_offsets(offsets, len(emission))
    path, previous = np.empty(len(emission), np.int64), np.empty(emission.shape, np.int64)
    for begin, end in pairwise(np.unique(offsets)):
        score = transition[0] + emission[begin]
        for row in range(begin + 1, end):
            moves = score[:, None] + transition[2:]
            previous[row], score = moves.argmax(0), moves.max(0) + emission[row]
        path[end - 1] = (score + transition[1]).argmax()
        for row in range(end - 1, begin, -1):
            path[row - 1] = previous[row, path[row]]
    return path[:, None]

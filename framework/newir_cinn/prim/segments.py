"""Host primitives over packed sequences: the rows of one tensor, with offsets that say where each sequence starts."""

from itertools import pairwise

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dim, TensorType, tensor_type
from newir_core.ir.shapes import assume_at_least, assume_equal
from newir_core.ir.types import int64
from newir_core.utils.errors import DTypeError, OutOfRangeError, ShapeError, enforce


def sequence_count(offsets: TensorType) -> Dim:
    is_list = offsets.ndim == 1 and offsets.dtype is int64 and assume_at_least(offsets.dims[0], 1)
    enforce(is_list, DTypeError, "the offsets are {}, not an i64 list", offsets)
    return offsets.dims[0] - 1


def check_matrix(x: TensorType) -> None:
    enforce(x.ndim == 2, ShapeError, "the sequences must be the rows of a matrix, not {}", x)


def check_offsets(offsets: Array, rows: int) -> None:
    valid = len(offsets) and offsets[0] == 0 and offsets[-1] == rows and (offsets[1:] >= offsets[:-1]).all()
    enforce(valid, OutOfRangeError, "the offsets must rise from 0 to {}, but they are {}", rows, offsets)


def spans(offsets: Array, rows: int) -> list[slice]:
    """The rows of each sequence."""
    check_offsets(offsets, rows)
    return [slice(*bounds) for bounds in pairwise(offsets.tolist())]


def time_steps(offsets: Array, rows: int, is_reverse: bool = False) -> list[tuple[Array, Array]]:
    """For each time, the sequences that are still running and their rows."""
    check_offsets(offsets, rows)
    lengths = np.diff(offsets)
    longest_first = np.argsort(-lengths, kind="stable")
    firsts, step = (offsets[1:] - 1, -1) if is_reverse else (offsets[:-1], 1)
    firsts, counts = firsts[longest_first], len(lengths) - np.bincount(lengths).cumsum()[:-1]
    return [(longest_first[:count], firsts[:count] + step * time) for time, count in enumerate(counts.tolist())]


@primitive(Kind.HOST)
def valid_offsets(offsets: TensorType, *, rows: Dim) -> TensorType:
    """The offsets themselves, or an error unless they rise from 0 to `rows`."""
    sequence_count(offsets)
    return offsets


@valid_offsets.define_reference
def _valid_offsets(offsets: Array, rows: int) -> Array:
    check_offsets(offsets, rows)
    return offsets


@primitive(Kind.HOST)
def owners(offsets: TensorType, *, rows: Dim) -> TensorType:
    """The sequence that each row belongs to."""
    sequence_count(offsets)
    return tensor_type((rows,), int64)


@owners.define_reference
def _owners(offsets: Array, rows: int) -> Array:
    check_offsets(offsets, rows)
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


@primitive(Kind.HOST)
def segment_argmax(x: TensorType, offsets: TensorType) -> TensorType:
    """For each sequence and column, the first row with the largest element; -1 if the sequence is empty."""
    check_matrix(x)
    return tensor_type((sequence_count(offsets), x.dims[1]), int64)


@segment_argmax.define_reference
def _segment_argmax(x: Array, offsets: Array) -> Array:
    best = np.full((len(offsets) - 1, x.shape[1]), -1)
    for sequence, rows in enumerate(spans(offsets, len(x))):
        if rows.stop > rows.start:
            best[sequence] = x[rows].argmax(0) + rows.start
    return best


@primitive(Kind.HOST)
def edit_distance(a: TensorType, a_offsets: TensorType, b: TensorType, b_offsets: TensorType) -> TensorType:
    """For each pair of sequences of tokens, the fewest insertions, deletions and replacements between them."""
    count = sequence_count(a_offsets)
    enforce(a.ndim == b.ndim == 1, ShapeError, "it needs two lists of tokens, not {} and {}", a, b)
    enforce(assume_equal(count, sequence_count(b_offsets)), ShapeError, "both sides need as many sequences")
    return tensor_type((count,), int64)


@edit_distance.define_reference
def _edit_distance(a: Array, a_offsets: Array, b: Array, b_offsets: Array) -> Array:
    def distance(left: Array, right: Array) -> int:
        costs = places = np.arange(len(right) + 1)
        for token in left:
            costs = np.append(costs[0] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (right != token)))
            costs = np.minimum.accumulate(costs - places) + places  # runs of insertions
        return int(costs[-1])

    pairs = zip(spans(a_offsets, len(a)), spans(b_offsets, len(b)), strict=True)
    return np.array([distance(a[left], b[right]) for left, right in pairs], np.int64)

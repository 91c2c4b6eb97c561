"""Linear-chain CRFs over packed sequences. Of the transitions, the first two rows score a start and an end."""

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import check_matrix, sequence_count, spans
from newir_core.ir import Dim, TensorType, tensor_type
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, enforce


def _chain_count(emission: TensorType, offsets: TensorType, transition: TensorType) -> Dim:
    check_matrix(emission)
    same_dtype(emission, transition, kinds="f")
    fits = assume_same_dims(transition.dims, (emission.dims[1] + 2, emission.dims[1]))
    enforce(fits, ShapeError, "the transitions {} do not fit the emissions {}", transition, emission)
    return sequence_count(offsets)


def _chains(offsets: Array, rows: int) -> list[tuple[int, int, int]]:
    """The number, first row and last row of each sequence that is not empty."""
    return [(number, x.start, x.stop - 1) for number, x in enumerate(spans(offsets, rows)) if x.stop > x.start]


@primitive(Kind.HOST)
def viterbi(emission: TensorType, offsets: TensorType, transition: TensorType) -> list[TensorType]:
    """The best tag for each row, and the score of each sequence's best path."""
    count = _chain_count(emission, offsets, transition)
    return [tensor_type(emission.dims[:1], int64), emission.with_dims((count,))]


@viterbi.define_reference
def _viterbi(emission: Array, offsets: Array, transition: Array) -> tuple[Array, Array]:
    path, previous = np.empty(len(emission), np.int64), np.empty(emission.shape, np.int64)
    totals, arriving, tags = np.zeros(len(offsets) - 1), transition[2:].T.copy(), np.arange(emission.shape[1])
    for number, first, last in _chains(offsets, len(emission)):
        score = transition[0] + emission[first]
        for row in range(first + 1, last + 1):
            moves = arriving + score
            previous[row] = best = moves.argmax(1)
            score = moves[tags, best] + emission[row]
        score += transition[1]
        path[last], totals[number] = score.argmax(), score.max()
        for row in range(last, first, -1):
            path[row - 1] = previous[row, path[row]]
    return path, totals


def _log_sum(x: Array) -> Array:
    """Over the first axis."""
    largest = np.nan_to_num(x.max(0))
    return np.log(np.exp(x - largest).sum(0)) + largest


def _arrivals(emission: Array, start: Array, moves: Array) -> Array:
    """The logarithm of the summed weight of the paths to each tag of each row, without that row's emission."""
    arrivals = np.empty(emission.shape)
    arrivals[0] = start
    for row in range(1, len(emission)):
        arrivals[row] = _log_sum((arrivals[row - 1] + emission[row - 1])[:, None] + moves)
    return arrivals


@primitive(Kind.HOST)
def log_partition(emission: TensorType, offsets: TensorType, transition: TensorType) -> TensorType:
    """For each sequence, the logarithm of the summed weight of all paths; 0 if it is empty."""
    return emission.with_dims((_chain_count(emission, offsets, transition),))


@log_partition.define_reference
def _log_partition(emission: Array, offsets: Array, transition: Array) -> Array:
    totals = np.zeros(len(offsets) - 1)
    for number, first, last in _chains(offsets, len(emission)):
        arrivals = _arrivals(emission[first : last + 1], transition[0], transition[2:])
        totals[number] = _log_sum(arrivals[-1] + emission[last] + transition[1])
    return totals


@primitive(Kind.HOST)
def marginals(emission: TensorType, offsets: TensorType, transition: TensorType, grad: TensorType) -> list[TensorType]:
    """The gradients of `log_partition`: how likely each tag and each transition is, weighed by sequence."""
    return [emission, transition]


@marginals.define_reference
def _marginals(emission: Array, offsets: Array, transition: Array, grad: Array) -> tuple[Array, Array]:
    tags, moves = np.empty(emission.shape), np.zeros(transition.shape)
    for number, first, last in _chains(offsets, len(emission)):
        scores = emission[first : last + 1]
        behind = _arrivals(scores, transition[0], transition[2:]) + scores
        ahead = _arrivals(scores[::-1], transition[1], transition[2:].T)[::-1] - _log_sum(behind[-1] + transition[1])
        tags[first : last + 1] = grad[number] * np.exp(behind + ahead)
        moves[:2] += tags[[first, last]]
        for before, after in zip(behind, (scores + ahead)[1:], strict=False):
            moves[2:] += grad[number] * np.exp(before[:, None] + transition[2:] + after)
    return tags, moves

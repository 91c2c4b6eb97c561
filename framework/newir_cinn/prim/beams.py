"""Beam search over packed hypotheses, as Paddle 1 had it."""

from typing import Any

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import check_matrix, sequence_count, spans
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, enforce


@primitive(Kind.HOST)
def best_beams(scores: TensorType, is_finished: TensorType, offsets: TensorType, **settings: Any) -> list[TensorType]:
    """The rows and columns of each sequence's `beam_size` best scores, by row and then by score.

    A finished row offers only its first column. A sequence whose best are all finished gets none.
    """
    check_matrix(scores)
    sequence_count(offsets)
    fits = assume_same_dims(is_finished.dims, scores.dims[:1])
    enforce(fits, ShapeError, "it needs one flag for each row of {}, not {}", scores, is_finished)
    return [tensor_type((symbol(),), int64)] * 2


@best_beams.define_reference
def _best_beams(scores: Array, is_finished: Array, offsets: Array, beam_size: int) -> tuple[Array, Array]:
    is_offered, width = ~is_finished[:, None] | (np.arange(scores.shape[1]) == 0), max(scores.shape[1], 1)
    chosen = [np.empty(0, np.int64)]
    for span in spans(offsets, len(scores)):
        places, values = np.flatnonzero(is_offered[span]) + span.start * width, scores[span][is_offered[span]]
        if len(values) > beam_size:
            is_high = ~(values < np.partition(values, -beam_size)[-beam_size])
            places, values = places[is_high], values[is_high]
        best = places[np.lexsort((-(places // width), -values))[:beam_size]]  # a tie goes to the later row
        if not is_finished[best // width].all():
            chosen.append(best[np.argsort(best // width, kind="stable")])
    return np.divmod(np.concatenate(chosen), width)


@primitive(Kind.HOST)
def trace_beams(
    ids: TensorType, scores: TensorType, lods: TensorType, table: TensorType, *, end_id: int
) -> list[TensorType]:
    """The rows of each source's finished hypotheses, best first; how many each source has, and how long each is.

    `ids` and `scores` are those of all steps. A row of `table` has the start and the shape of a step's LoD in `lods`.
    """
    fits = ids.ndim == 1 and assume_same_dims(ids.dims, scores.dims)
    enforce(fits, ShapeError, "it needs a score for each id, not {} for {}", scores, ids)
    return [tensor_type((symbol(),), int64) for _ in range(3)]


@trace_beams.define_reference
def _trace_beams(ids: Array, scores: Array, lods: Array, table: Array, end_id: int) -> tuple[Array, Array, Array]:
    enforce((table[:, 1] == 2).all(), ShapeError, "the ids of each step must have two levels of LoD")
    steps = [[x[x >= 0] for x in lods[start:][: 2 * width].reshape(2, width)] for start, _, width in table.tolist()]
    firsts = np.cumsum([0, *(children[-1] for _, children in steps)])
    fits = firsts[-1] == len(ids) and len({len(sources) for sources, _ in steps}) == 1
    enforce(fits, ShapeError, "each step must have the same sources, and a LoD that covers its ids")

    def history(step: int, row: int) -> list[int]:
        rows: list[int] = []
        for earlier in range(step, -1, -1):
            if not rows or ids[firsts[earlier] + row] != end_id:
                rows.append(firsts[earlier] + row)
            row = int(np.searchsorted(steps[earlier][1], row, "right")) - 1
        return rows[::-1]

    def hypotheses(source: int) -> list[list[int]]:
        """They end at the last step that has any."""
        for step, (sources, children) in reversed(list(enumerate(steps))):
            if rows := range(*children[sources[source : source + 2]]):
                return sorted((history(step, row) for row in rows), key=lambda path: -scores[path[-1]])
        return []

    found = list(map(hypotheses, range(len(steps[0][0]) - 1)))
    paths = [path for own in found for path in own]
    return np.array([row for path in paths for row in path]), np.array([*map(len, found)]), np.array([*map(len, paths)])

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

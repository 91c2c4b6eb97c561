"""Attention as one primitive, so that its kernel never stores the matrix of scores."""

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dims, TensorType


@primitive(Kind.CONTRACTION)
def attention(*operands: TensorType, shape: Dims, steps: tuple[str, ...], blind_is_zero: bool) -> TensorType:
    """The softmax of scores over the keys, times the values. The operands are queries, keys and values, row by row.

    One more for each of the `steps` changes the scores: it multiplies, divides, adds, or selects those that are seen.
    These lie as [key, query]. A query that sees no key gets NaN, or zeros with `blind_is_zero`.
    """
    return operands[0].with_dims(shape)


@attention.define_reference
def _attention(*operands: Array, shape: tuple[int, ...], steps: tuple[str, ...], blind_is_zero: bool) -> Array:
    queries, keys, values, *others = operands
    scores = keys @ queries.swapaxes(-1, -2)
    for step, other in zip(steps, others, strict=True):
        scores = np.where(other, scores, -np.inf) if step == "select" else getattr(np, step)(scores, other)
    largest = scores.max(-2, keepdims=True, initial=-np.inf)
    powers = np.exp(scores - np.where(blind_is_zero & (largest == -np.inf), 0, largest))
    return (powers / np.maximum(powers.sum(-2, keepdims=True), 1)).swapaxes(-1, -2) @ values

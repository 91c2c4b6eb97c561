"""The parts of attention that lie between its two matrix products."""

from math import inf

from newir.ops.activation import along, widened
from newir.ops.creation import positions
from newir.ops.elementwise import cast, with_rank
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.utils.errors import ShapeError, enforce


@op()
def attention_weights(scores: Value, scale: Value, mask: Value | None = None, causal: bool = False) -> Value:
    """The softmax of scaled scores over the keys that each query may see. A query that may see none gets zeros.

    A floating-point mask is added, and another one is true where a key may be seen.
    """
    wide = widened(scores)
    wide *= cast(scale, wide.dtype)
    if mask is not None:
        enforce(mask.ndim <= scores.ndim, ShapeError, "the mask {} does not fit the scores {}", mask.type, scores.type)
        if mask.dtype.kind == "f":
            wide += cast(mask, wide.dtype)
        else:
            wide = prim.select(with_rank(cast(mask, "bool"), scores.ndim), wide, -inf)
    if causal:
        queries, keys = (positions(scores.dims[axis], axis, scores.ndim) for axis in (scores.ndim - 2, scores.ndim - 1))
        wide = prim.select(prim.less_equal(keys, queries), wide, -inf)
    largest = along(wide, "maximum", -1)
    powers = prim.exp(wide - prim.select(prim.equal(largest, -inf), 0, largest))
    return cast(powers * (1 / prim.maximum(along(powers, "add", -1), 1)), scores.dtype)


@attention_weights.define_gradient
def _(scale: Value, mask: Value | None, out: Value, out_grad: Value) -> tuple[Value, None, Value | None]:
    shares, upstream = widened(out), widened(out_grad)
    slopes = shares * (upstream - along(upstream * shares, "add", -1))
    mask_grad = None
    if mask is not None and mask.dtype.kind == "f":
        spread = tuple(axis for axis, dim in enumerate(with_rank(mask, out.ndim).dims) if dim == 1)
        mask_grad = cast(prim.reshape(prim.reduce(slopes, combine="add", axes=spread), shape=mask.dims), mask.dtype)
    return cast(slopes * cast(scale, slopes.dtype), out.dtype), None, mask_grad

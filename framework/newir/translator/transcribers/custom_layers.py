"""Layers that PaddleDetection and PaddleNLP bring as custom C++ ops."""

from itertools import product

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, renames
from newir.translator.transcribers.language_models import counting, normalized, widened
from newir_core.ir import Value
from newir_core.ir.types import int64


@transcribes("bottom_pool", "top_pool", "right_pool", "left_pool")
def corner_pool(op: LegacyOp) -> Outputs:
    """CornerNet's running maximum, on the way to one side of the image."""
    x, axis = op.input("X"), 2 if op.type in ("bottom_pool", "top_pool") else 3
    if op.type in ("bottom_pool", "right_pool"):
        return {"Output": ops.cummax(x, axis)[0]}
    return {"Output": ops.flip(ops.cummax(ops.flip(x, [axis]), axis)[0], [axis])}


@transcribes("ms_deformable_attn")
def deformable_attention(op: LegacyOp) -> Value:
    """Each query and head sums bilinear samples from the levels of a pyramid, whose pixels lie end to end.

    The places are [batch, queries, heads, levels, points, 2]: x and y as shares of a level. Outside it lie zeros.
    """
    values, places, weights = op.input("Value"), widened(op.input("SamplingLocations")), op.input("AttentionWeights")
    (batch, pixels, heads, width), (_, queries, _, levels, points, _) = values.dims, places.dims
    sizes, starts = ops.cast(op.input("SpatialShapes"), int64), ops.cast(op.input("LevelIndex"), int64)[:, None]
    rows, columns = sizes[:, :1], sizes[:, 1:]
    x, y = (places[..., axis] * ops.cast(size, places.dtype) - 0.5 for axis, size in enumerate([columns, rows]))
    left, top = ops.floor(x), ops.floor(y)
    by_head = with_shape(ops.transpose(widened(values), [0, 2, 1, 3]), (batch * heads, pixels, width))
    own = with_shape(counting(batch * heads), (batch, 1, heads, 1, 1))

    def corner(right: int, below: int) -> Value:
        share = (x - left if right else 1 - (x - left)) * (y - top if below else 1 - (y - top)) * widened(weights)
        column, row = ops.cast(left, int64) + right, ops.cast(top, int64) + below
        is_inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        samples = ops.index_get(by_head, [own, ops.where(is_inside, starts + row * columns + column, 0)])
        terms = ops.where(is_inside[..., None], samples * share[..., None], 0)
        return ops.sum(with_shape(terms, (batch, queries, heads, levels * points, width)), [3])

    total = ops.add_n([corner(*side) for side in product((0, 1), repeat=2)])
    return ops.cast(with_shape(total, (batch, queries, heads * width)), values.dtype)


@transcribes("fast_ln", "fused_ln", "fused_rms_norm")
def norm_of_last_axis(op: LegacyOp) -> Outputs:
    """The result has the scale's dtype."""
    x, scale, bias = widened(op.input("x")), op.input("scale"), op.optional_input("bias")
    y = normalized(x, scale, bias, op.attr("epsilon"), x.ndim - 1, is_rms=op.type == "fused_rms_norm")
    return {"y": ops.cast(y, scale.dtype)}


_ROWS = [Respelling(type, "x scale bias", outputs="y") for type in ("fast_ln", "fused_ln", "fused_rms_norm")]
_ROWS += [Respelling("ms_deformable_attn", "Value SpatialShapes LevelIndex SamplingLocations AttentionWeights")]
renames({f"custom_op.{row.type}": row for row in _ROWS})

"""Fake quantisation: values stay floating-point, but are rounded to the levels of a signed integer.

A scale is the magnitude that the top level stands for: one number, or one for each place along `axis`. Gradients pass
straight through the rounding and the clipping, so a quantised model can be trained.
"""

from newir.ops.elementwise import cast
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_equal, normalize_axis, product, with_dim
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _top_level(bit_length: int) -> int:
    enforce(1 < bit_length <= 32, ArgumentError, "a level has 2 to 32 bits, not {}", bit_length)
    return (1 << (bit_length - 1)) - 1


def _spread(scale: Value, x: Value, axis: int | None) -> Value:
    dims = () if axis is None else with_dim((1,) * x.ndim, normalize_axis(axis, x.ndim), x.dims[axis])
    fits = assume_equal(product(scale.dims), product(dims))
    enforce(fits, ShapeError, "{} needs {} scales, not {}", x.type, product(dims), scale.type)
    return prim.reshape(cast(scale, x.dtype), shape=dims)


def _levels_per_unit(limit: Value, bit_length: int) -> Value:
    return 1 / prim.select(prim.less_equal(limit, 1e-30), limit + 1e-6, limit) * _top_level(bit_length)


@op()
def abs_max(x: Value, axis: int | None = None) -> Value:
    """The scales that span x, as a vector with no gradient."""
    kept = None if axis is None else normalize_axis(axis, x.ndim)
    limits = prim.reduce(abs(x), combine="maximum", axes=tuple(n for n in range(x.ndim) if n != kept))
    return prim.stop_gradient(prim.reshape(limits, shape=(product(limits.dims),)))


@op()
def fake_quantize(x: Value, scale: Value, bit_length: int = 8, axis: int | None = None, to_even: bool = False) -> Value:
    """The number of the nearest level. Halves go away from zero, or `to_even`, which has one more negative level."""
    limit, top = _spread(scale, x, axis), _top_level(bit_length)
    factor = _levels_per_unit(limit, bit_length)
    if to_even:
        return prim.minimum(prim.maximum(prim.round_even(x * factor), -top - 1), top)
    return prim.round(prim.minimum(prim.maximum(x, -limit), limit) * factor)


@fake_quantize.define_gradient
def _(scale: Value, bit_length: int, axis: int | None, out_grad: Value) -> tuple[Value, None]:
    return out_grad * _levels_per_unit(_spread(scale, out_grad, axis), bit_length), None


@op()
def fake_dequantize(x: Value, scale: Value, max_range: float, axis: int | None = None) -> Value:
    """The values that levels stand for, when the top one is `max_range`."""
    x = cast(x, scale.dtype) if x.dtype.kind != "f" else x
    return x * _spread(prim.stop_gradient(scale), x, axis) / max_range


@op()
def fake_quantize_dequantize(
    x: Value, scale: Value, bit_length: int = 8, axis: int | None = None, to_even: bool = False
) -> Value:
    """x, clipped to the scale and rounded to the nearest level."""
    return fake_dequantize(fake_quantize(x, scale, bit_length, axis, to_even), scale, _top_level(bit_length), axis)


@fake_quantize_dequantize.define_gradient
def _(out_grad: Value) -> tuple[Value, None]:
    return out_grad, None


@op()
def fake_channel_wise_quantize_dequantize_abs_max(
    x: Value, bit_length: int = 8, quant_axis: int = 0
) -> tuple[Value, Value]:
    """Round each channel to levels that span its largest magnitude. Also gives those magnitudes."""
    limits = abs_max(x, quant_axis)
    return fake_quantize_dequantize(x, limits, bit_length, quant_axis), limits

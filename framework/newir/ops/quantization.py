"""Fake quantisation: values stay floating-point, but are rounded to the levels of a signed integer."""

from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis, product


def _rounded_to_levels(x: Value, limit: Value, bit_length: int) -> Value:
    levels = 2 ** (bit_length - 1) - 1
    inverse = 1 / prim.select(prim.less_equal(limit, 1e-30), limit + 1e-6, limit)
    return prim.round(prim.minimum(prim.maximum(x, -limit), limit) * (inverse * levels)) * limit / levels


@op()
def fake_quantize_dequantize(x: Value, scale: Value, bit_length: int = 8) -> Value:
    """Clip x to [-scale, scale] and round it to the nearest level. Halves go away from zero."""
    return _rounded_to_levels(x, prim.reshape(scale, shape=()), bit_length)


@op()
def fake_channel_wise_quantize_dequantize_abs_max(
    x: Value, bit_length: int = 8, quant_axis: int = 0
) -> tuple[Value, Value]:
    """Round each channel to levels that span its largest magnitude. Also gives those magnitudes."""
    channels = normalize_axis(quant_axis, x.ndim)
    limits = prim.reduce(abs(x), combine="maximum", axes=tuple(axis for axis in range(x.ndim) if axis != channels))
    return _rounded_to_levels(x, limits, bit_length), prim.reshape(limits, shape=(product(limits.dims),))

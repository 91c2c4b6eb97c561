"""Normalisation."""

from newir.ops.elementwise import rsqrt
from newir.ops.manipulation import along_channels
from newir.ops.record import op
from newir.ops.reduction import mean as reduce_mean
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis


def batch_norm_coefficients(
    mean: Value, variance: Value, scale: Value | None, bias: Value | None, epsilon: float
) -> tuple[Value, Value]:
    """The factor and the shift that a batch norm with fixed statistics comes down to."""
    factor = rsqrt(variance + epsilon) if scale is None else scale * rsqrt(variance + epsilon)
    return factor, -(mean * factor) if bias is None else bias - mean * factor


@op()
def batch_norm_infer(
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> Value:
    """Normalise each channel by the given statistics, then scale and shift it."""
    factor, shift = batch_norm_coefficients(mean, variance, scale, bias, epsilon)
    return x * along_channels(factor, x, data_format) + along_channels(shift, x, data_format)


@op()
def layer_norm(
    x: Value, scale: Value | None = None, bias: Value | None = None, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> Value:
    """Normalise over the axes from `begin_norm_axis` on, then scale and shift."""
    first = normalize_axis(begin_norm_axis, x.ndim)
    axes, shape = range(first, x.ndim), (1,) * first + x.dims[first:]
    centred = x - reduce_mean(x, axes, keepdim=True)
    result = centred * rsqrt(reduce_mean(centred * centred, axes, keepdim=True) + epsilon)
    result = result if scale is None else result * prim.reshape(scale, shape=shape)
    return result if bias is None else result + prim.reshape(bias, shape=shape)

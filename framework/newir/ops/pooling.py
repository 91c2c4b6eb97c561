"""Pooling of images."""

import numpy as np

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.image import from_channels_last, padding_of, to_channels_last
from newir.ops.record import Ints, op
from newir.ops.reduction import max as reduce_max
from newir.ops.reduction import mean
from newir_cinn import prim
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Value
from newir_core.ir.dims import lower_bound, maximum
from newir_core.ir.shapes import with_dim
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, enforce


@op()
def pool2d(
    x: Value,
    kernel_size: Ints,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Value:
    """The "max" or "avg" of each window. An `exclusive` average does not count the padding.

    With `adaptive`, `kernel_size` is the size of the result, and the windows are spread to cover the image.
    """
    enforce(pooling_type in ("max", "avg"), ArgumentError, "the pooling type is max or avg, not {!r}", pooling_type)
    x, combine = to_channels_last(x, data_format), "maximum" if pooling_type == "max" else "add"
    if global_pooling or (adaptive and tuple(kernel_size) == (1, 1)):
        result = (reduce_max if pooling_type == "max" else mean)(x, [1, 2], keepdim=True)
    elif adaptive:
        result = _adaptive_pool(_adaptive_pool(x, 1, kernel_size[0], combine), 2, kernel_size[1], combine)
    else:
        low, high = padding_of(x.dims[1:3], tuple(kernel_size), strides, paddings, padding_algorithm)
        rooms = [x.dims[n + 1] + low[n] + high[n] - kernel_size[n] for n in range(2)]
        # Paddle's division rounds towards zero, so a lone window may overhang even without ceil_mode.
        overhang = [strides[n] - 1 if ceil_mode or lower_bound(rooms[n]) < 0 else 0 for n in range(2)]
        sizes = [(rooms[n] + overhang[n] if ceil_mode else maximum(rooms[n], 0)) // strides[n] + 1 for n in range(2)]
        high = high[0] + overhang[0], high[1] + overhang[1]
        geometry = {"window": kernel_size, "strides": strides, "dilations": (1, 1), "low": low, "high": high}
        result = prim.pool(x, combine=combine, sizes=sizes, **geometry)
        if pooling_type == "max" and x.dtype.kind == "f":
            result = prim.maximum(result, float(np.finfo(x.dtype.dtype).min))  # a window may hold only padding
        if pooling_type == "avg":
            down, across = (
                _window_counts(result, n + 1, x.dims[n + 1], kernel_size[n], strides[n], low[n], high[n], exclusive)
                for n in range(2)
            )
            result = result / cast(down * across, x.dtype)
    return from_channels_last(result, data_format)


def _window_counts(
    result: Value, axis: int, size: Dim, window: int, stride: int, low: Dim, high: Dim, exclusive: bool
) -> Value:
    """How many pixels count in each window along an axis."""
    if low == high == 0:
        return prim.full(shape=(), value=window, dtype=int64)
    start = prim.subtract(positions(result.dims[axis], axis, 4) * stride, low)
    end = prim.minimum(start + window, size if exclusive else size + low)
    return end - (prim.maximum(start, 0) if exclusive else start)


def _adaptive_pool(x: Value, axis: int, count: int, combine: str) -> Value:
    enforce(count > 0, ArgumentError, "the result's size must be positive, not {}", count)
    size = x.dims[axis]
    if isinstance(size, int) and size % count == 0:
        grouped = prim.reshape(x, shape=(*x.dims[:axis], count, size // count, *x.dims[axis + 1 :]))
        total = prim.reduce(grouped, combine=combine, axes=(axis + 1,))
        lengths = prim.full(shape=(), value=size // count, dtype=int64)
    else:
        window, pixel = positions(count, axis, 5), positions(size, axis + 1, 5)
        start = prim.divide(prim.multiply(window, size), count)
        end = prim.divide(prim.multiply(window + 1, size) + (count - 1), count)
        inside = prim.multiply(prim.less_equal(start, pixel), prim.less(pixel, end))
        spread = prim.reshape(x, shape=(*x.dims[:axis], 1, *x.dims[axis:]))
        total = prim.reduce(prim.select(inside, spread, identity(combine, x.dtype)), combine=combine, axes=(axis + 1,))
        lengths = end - start
    result = total / cast(lengths, x.dtype) if combine == "add" else total
    return prim.reshape(result, shape=with_dim(x.dims, axis, count))

"""Resizing of images, one axis after the other. The size is `size`, or else follows from `scale`."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from newir.ops.elementwise import cast
from newir.ops.image import from_channels_last, to_channels_last
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import maximum, minimum
from newir_core.ir.shapes import with_dim
from newir_core.ir.types import float32, float64, int64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


def scaled_size(size: Dim, scale: float) -> Dim:
    """Paddle multiplies in float32. An unknown size takes the fraction that the scale most likely stands for."""
    if isinstance(size, int):
        return int(np.float32(size) * np.float32(scale))
    ratio = Fraction(scale).limit_denominator(1000)
    return size * ratio.numerator // ratio.denominator


def _resize(
    x: Value,
    size: Dims,
    scale: Sequence[float],
    align_corners: bool,
    data_format: str,
    sample: Callable[[Value, int, Value, Value], Value],
) -> Value:
    """`sample` gets the image, an axis, the new pixels' numbers, and the distance between them in old pixels."""
    enforce(len(size or scale) == 2, ArgumentError, "it needs two sizes or two scales")
    x = to_channels_last(x, data_format)
    sizes = tuple(size or map(scaled_size, x.dims[1:3], scale))
    for axis in (1, 2) if sizes != x.dims[1:3] else ():
        old, new = x.dims[axis], sizes[axis - 1]
        span, count = (old - 1, maximum(new - 1, 1)) if align_corners else (1, scale[axis - 1]) if scale else (old, new)
        step = prim.divide(prim.full(shape=(), value=span, dtype=float32), count)
        x = sample(x, axis, cast(prim.iota(size=new), float32), prim.multiply(step, minimum(maximum(new - 1, 0), 1)))
    return from_channels_last(x, data_format)


@op()
def nearest_interp(
    x: Value, size: Dims = (), scale: Sequence[float] = (), align_corners: bool = False, data_format: str = "NCHW"
) -> Value:
    """Resize images by taking the nearest pixel. With both `size` and `scale`, the scale spaces the samples."""

    def sample(x: Value, axis: int, pixels: Value, step: Value) -> Value:
        places = cast(pixels * step, float64) + 0.5 if align_corners else pixels * step
        return prim.take(x, cast(places, int64), axis=axis)

    return _resize(x, size, scale, align_corners, data_format, sample)


@op()
def bilinear_interp(
    x: Value,
    size: Dims = (),
    scale: Sequence[float] = (),
    align_corners: bool = False,
    data_format: str = "NCHW",
    align_mode: int = 0,
) -> Value:
    """Resize images by blending neighbours. Unless corners are aligned, mode 0 measures from the centres of pixels."""

    def sample(x: Value, axis: int, pixels: Value, step: Value) -> Value:
        places = pixels * step if align_corners or align_mode else prim.maximum((pixels + 0.5) * step - 0.5, 0)
        before = cast(places, int64)
        share = prim.reshape(places - prim.floor(places), shape=with_dim((1, 1, 1, 1), axis, pixels.dims[0]))
        share = cast(share, x.dtype)
        return prim.take(x, before, axis=axis) * (1 - share) + prim.take(x, before + 1, axis=axis) * share

    enforce(x.dtype.kind == "f", DTypeError, "it needs a floating-point image, not {}", x.type)
    return _resize(x, size, scale, align_corners, data_format, sample)

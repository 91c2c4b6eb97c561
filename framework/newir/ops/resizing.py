"""Resizing of images, one axis after the other.

The size is `size`, or else follows from `scale`. The samples are 1 / scale apart if there is a scale and
`step_by_scale` holds, and otherwise are spread over the image.
"""

from collections.abc import Callable, Sequence

from newir.ops.elementwise import cast
from newir.ops.image import from_channels_last, to_channels_last
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim.host import scaled_size
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import maximum, minimum
from newir_core.ir.shapes import with_dim
from newir_core.ir.types import float32, float64, int64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

_FINEST_EXACT_SCALE = 64


def _new_pixels(size: Dim, scale: float) -> Value:
    """The numbers of the pixels along an axis that is scaled."""
    enforce(scale > 0, ArgumentError, "a scale must be positive, not {}", scale)
    if isinstance(size, int):
        return prim.iota(size=scaled_size(size, scale))
    numerator, denominator = float(scale).as_integer_ratio()
    is_exact = denominator <= _FINEST_EXACT_SCALE
    return prim.iota(size=size * numerator // denominator) if is_exact else prim.scaled_iota(size=size, scale=scale)


def _resize(
    x: Value,
    size: Dims,
    scale: Sequence[float],
    align_corners: bool,
    data_format: str,
    step_by_scale: bool,
    sample: Callable[[Value, int, Value, Value], Value],
) -> Value:
    """`sample` gets the image, an axis, the new pixels' numbers, and the distance between them in old pixels."""
    enforce(len(size or scale) == 2, ArgumentError, "it needs two sizes or two scales")
    x = to_channels_last(x, data_format)
    old = x.dims[1:3]
    pixels = [prim.iota(size=count) for count in size] or list(map(_new_pixels, old, scale))
    new = [numbers.dims[0] for numbers in pixels]
    change = maximum(*(sign * (new[n] - old[n]) for n in range(2) for sign in (1, -1)))
    for n in range(2):
        span, count = (1 / scale[n], 1) if scale and step_by_scale else (old[n], new[n])
        span, count = (old[n] - 1, maximum(new[n] - 1, 1)) if align_corners else (span, count)
        step = prim.divide(prim.full(shape=(), value=span, dtype=float32), count)
        # Paddle copies an image whose size stays the same, and takes the first pixel for a size of 1.
        step = prim.select(prim.equal(prim.full(shape=(), value=change, dtype=int64), 0), 1, step)
        step = prim.multiply(step, minimum(maximum(new[n] - 1, 0), 1))
        x = sample(x, n + 1, cast(pixels[n], float32), step)
    return from_channels_last(x, data_format)


@op()
def nearest_interp(
    x: Value,
    size: Dims = (),
    scale: Sequence[float] = (),
    align_corners: bool = False,
    data_format: str = "NCHW",
    step_by_scale: bool = True,
) -> Value:
    """Resize images by taking the nearest pixel."""

    def sample(x: Value, axis: int, pixels: Value, step: Value) -> Value:
        places = cast(pixels * step, float64) + 0.5 if align_corners else pixels * step
        return prim.take(x, cast(places, int64), axis=axis)

    return _resize(x, size, scale, align_corners, data_format, step_by_scale, sample)


@op()
def bilinear_interp(
    x: Value,
    size: Dims = (),
    scale: Sequence[float] = (),
    align_corners: bool = False,
    data_format: str = "NCHW",
    step_by_scale: bool = True,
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
    return _resize(x, size, scale, align_corners, data_format, step_by_scale, sample)

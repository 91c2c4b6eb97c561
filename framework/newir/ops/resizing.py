"""Resizing of images, one axis after the other.

The size is `size`, or else follows from `scale`. The samples are 1 / scale apart if there is a scale and
`step_by_scale` holds, and otherwise are spread over the image.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from newir.ops.elementwise import cast
from newir.ops.image import along, combine_spans, from_channels_last, precise, spans, to_channels_last
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim.host import scaled_size
from newir_cinn.prim.special import require
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import ceil_divide, maximum, minimum
from newir_core.ir.types import float32, float64, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_FINEST_EXACT_SCALE = 64


class _Samples(NamedTuple):
    """The numbers of the new pixels along an axis, and the distance between them in old pixels."""

    axis: int
    pixels: Value
    step: Value

    def places(self, from_centres: bool) -> Value:
        return (self.pixels + 0.5) * self.step - 0.5 if from_centres else self.pixels * self.step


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
    scale: Sequence[Any],
    align_corners: bool,
    data_format: str,
    step_by_scale: bool,
    sample: Callable[[Value, _Samples], Value],
    lone_pixel_is_first: bool = True,
) -> Value:
    x = to_channels_last(x, data_format)
    old = x.dims[1:-1]
    enforce(len(size or scale) == len(old), ArgumentError, "it needs {0} sizes or {0} scales", len(old))
    pixels = [prim.iota(size=count) for count in size] or list(map(_new_pixels, old, scale))
    new = [numbers.dims[0] for numbers in pixels]
    change = maximum(*(sign * (after - before) for before, after in zip(old, new, strict=True) for sign in (1, -1)))
    real = float64 if x.dtype is float64 else float32
    for n in range(len(old)):
        span, count = (1 / scale[n], 1) if scale and step_by_scale else (old[n], new[n])
        span, count = (old[n] - 1, maximum(new[n] - 1, 1)) if align_corners else (span, count)
        span = cast(span, real) if isinstance(span, Value) else prim.full(shape=(), value=span, dtype=real)
        step = prim.divide(span, count)
        # Paddle copies an image whose size stays the same.
        step = prim.select(prim.equal(prim.full(shape=(), value=change, dtype=int64), 0), 1, step)
        if lone_pixel_is_first or align_corners:
            step = prim.multiply(step, minimum(maximum(new[n] - 1, 0), 1))
        x = sample(x, _Samples(n + 1, cast(pixels[n], real), step))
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

    def sample(x: Value, samples: _Samples) -> Value:
        places = samples.places(from_centres=False)
        return prim.take(x, cast(cast(places, float64) + 0.5 if align_corners else places, int64), axis=samples.axis)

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
    lone_pixel_is_first: bool = False,
) -> Value:
    """Resize images of 1 to 3 axes by blending neighbours.

    Unless corners are aligned, mode 0 measures from the centres of pixels.
    """

    def sample(x: Value, samples: _Samples) -> Value:
        axis, places = samples.axis, prim.maximum(samples.places(not align_corners and not align_mode), 0)
        before, share = cast(places, int64), along(places - prim.floor(places), axis, x.ndim)
        return prim.take(x, before, axis=axis) * (1 - share) + prim.take(x, before + 1, axis=axis) * share

    # For a size of 1, Paddle 3 takes the first pixel of a flat image, but the middle of a line or a volume.
    is_first = lone_pixel_is_first or x.ndim == 4
    return cast(_resize(precise(x), size, scale, align_corners, data_format, step_by_scale, sample, is_first), x.dtype)


def _triangle(distance: Value) -> Value:
    return prim.maximum(1 - distance, 0)


def _cubic(distance: Value, slope: float) -> Value:
    """Keys' kernel, with the given slope at a distance of 1."""
    near = ((slope + 2) * distance - (slope + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * slope
    return prim.select(prim.less(distance, 1), near, prim.select(prim.less(distance, 2), far, 0))


@op()
def bicubic_interp(
    x: Value,
    size: Dims = (),
    scale: Sequence[float] = (),
    align_corners: bool = False,
    data_format: str = "NCHW",
    step_by_scale: bool = True,
) -> Value:
    """Resize images by blending the four nearest pixels along each axis."""

    def sample(x: Value, samples: _Samples) -> Value:
        axis, places = samples.axis, samples.places(not align_corners)
        pixels, numbers = spans(x, axis, cast(prim.floor(places), int64) - 1, 4)
        distance = prim.absolute(cast(numbers, x.dtype) - along(places, axis, pixels.ndim))
        return combine_spans(pixels * _cubic(distance, -0.75), axis, "add")

    return cast(_resize(precise(x), size, scale, align_corners, data_format, step_by_scale, sample), x.dtype)


@op()
def antialiased_interp(
    x: Value,
    size: Dims = (),
    scale: Sequence[float] = (),
    align_corners: bool = False,
    data_format: str = "NCHW",
    step_by_scale: bool = True,
    cubic: bool = False,
) -> Value:
    """Resize images with a linear or cubic filter that widens as the image shrinks, so that every pixel counts."""
    weigh, radius = (partial(_cubic, slope=-0.5), 2) if cubic else (_triangle, 1)

    def sample(x: Value, samples: _Samples) -> Value:
        axis, width, centres = samples.axis, prim.maximum(samples.step, 1), (samples.pixels + 0.5) * samples.step
        widest = maximum(ceil_divide(x.dims[axis], maximum(centres.dims[0] - 1, 1)), 1)
        starts = cast(prim.maximum(centres - width * radius + 0.5, 0), int64)
        pixels, numbers = spans(x, axis, starts, 2 * radius * widest + 1)
        distance = prim.absolute(cast(numbers, x.dtype) + 0.5 - along(centres, axis, pixels.ndim)) / width
        weights = prim.select(prim.less(numbers, x.dims[axis]), weigh(distance), 0)
        return combine_spans(pixels * (weights / prim.reduce(weights, combine="add", axes=(axis + 1,))), axis, "add")

    return cast(_resize(precise(x), size, scale, align_corners, data_format, step_by_scale, sample, False), x.dtype)


@op()
def interp_by_scales(
    x: Value,
    scales: Value,
    size: Dims,
    method: str,
    align_corners: bool = False,
    data_format: str = "NCHW",
    align_mode: int = 0,
    lone_pixel_is_first: bool = False,
    antialias: bool = False,
) -> Value:
    """Resize images to `size`, with samples 1 / scale apart. The method is "nearest", "linear" or "cubic"."""
    enforce(method in ("nearest", "linear", "cubic"), ArgumentError, "it has no method {!r}", method)
    enforce(scales.dims == (len(size),), ShapeError, "it needs {} scales, not {}", len(size), scales.type)
    scales = prim.stop_gradient(cast(scales, float64))
    scales = require(scales, prim.less(0, scales), wanted="a scale must be positive")
    settings = size, [scales[axis] for axis in range(len(size))], align_corners, data_format, True
    if antialias:
        return antialiased_interp.body(x, *settings, method == "cubic")
    if method == "linear":
        return bilinear_interp.body(x, *settings, align_mode, lone_pixel_is_first)
    return (nearest_interp if method == "nearest" else bicubic_interp).body(x, *settings)

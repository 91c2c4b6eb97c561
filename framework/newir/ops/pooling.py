"""Pooling of images."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, prod

from ml_dtypes import finfo

from newir.ops.elementwise import cast
from newir.ops.image import (
    along,
    check_positive,
    combine_spans,
    from_channels_last,
    padding_of,
    precise,
    spans,
    spatial_axes,
    to_channels_last,
)
from newir.ops.record import Ints, op
from newir.ops.reduction import max as reduce_max
from newir.ops.reduction import mean
from newir_cinn import prim
from newir_cinn.prim.accumulation import check_window_limit, identity
from newir_core.ir import Dim, Dims, DType, Expr, Value
from newir_core.ir.dims import lower_bound, maximum, minimum, upper_bound
from newir_core.ir.shapes import assume_at_least, product
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis: `count` times over `size` pixels and the padding `low` and `high`."""

    size: Dim = 1
    window: Dim = 1
    stride: int = 1
    low: Dim = 0
    high: Dim = 0
    count: Dim = 1

    def starts(self) -> Value:
        return prim.subtract(prim.multiply(prim.iota(size=self.count), self.stride), self.low)

    def may_miss_the_image(self) -> bool:
        return max(upper_bound(self.low), upper_bound(self.high)) >= lower_bound(self.window)


def slides_of(
    image: Dims, window: Sequence[Dim], strides: Ints, paddings: Ints, algorithm: str, ceil_mode: bool
) -> list[Slide]:
    check_positive(window, len(image), "window sizes")
    lows, highs = padding_of(image, tuple(window), strides, paddings, algorithm)
    check_window_limit(*(size for size in (*window, *strides, *paddings) if isinstance(size, int)))
    slides = []
    for size, extent, stride, low, high in zip(image, window, strides, lows, highs, strict=True):
        beyond = high + (stride - 1 if ceil_mode else 0)
        room = size + low + beyond - extent
        # Paddle's division rounds towards zero, so a lone window may overhang by almost another stride.
        overhang = 0 if isinstance(extent, int) and assume_at_least(room, 0) else stride - 1
        # Without a maximum, the size is seen to equal a convolution's.
        always_fits = ceil_mode and upper_bound(extent - stride) <= 0
        count = (room if always_fits else maximum(room, 0)) // stride + 1
        slides.append(Slide(size, extent, stride, low, beyond + overhang, count))
    return slides


def _pool_along(x: Value, axis: int, combine: str, slide: Slide) -> Value:
    """For a window whose size only a run knows. Of equal maxima, the first gets the gradient."""
    pixels, numbers = spans(x, axis, slide.starts(), slide.window)
    pixels = prim.select((numbers >= 0) & prim.less(numbers, slide.size), pixels, identity(combine, x.dtype))
    if combine == "maximum":
        is_best = prim.equal(pixels, prim.reduce(pixels, combine=combine, axes=(axis + 1,)))
        places = prim.select(is_best | ~prim.equal(pixels, pixels), numbers, slide.size + slide.high)
        first = prim.reduce(places, combine="minimum", axes=(axis + 1,))
        pixels = prim.select(prim.equal(numbers, first), pixels, identity(combine, x.dtype))
    return combine_spans(pixels, axis, combine)


def _pool(x: Value, combine: str, slides: list[Slide]) -> Value:
    """`prim.pool` for 1 to 3 spatial axes."""
    images, *_, channels = x.dims
    if any(isinstance(slide.window, Expr) for slide in slides):
        for axis in reversed(range(len(slides))):
            x = _pool_along(x, axis + 1, combine, slides[axis])
        return x
    if len(slides) == 2:
        down, across = slides
        return prim.pool(
            x,
            combine=combine,
            sizes=(down.count, across.count),
            window=(down.window, across.window),
            strides=(down.stride, across.stride),
            dilations=(1, 1),
            low=(down.low, across.low),
            high=(down.high, across.high),
        )
    if len(slides) == 1:
        result = _pool(prim.reshape(x, shape=(images, 1, *x.dims[1:])), combine, [Slide(), *slides])
    else:
        deep, down, across = slides
        planes = _pool(prim.reshape(x, shape=(images * deep.size, *x.dims[2:])), combine, [down, across])
        area = down.count * across.count
        planes = prim.reshape(planes, shape=(images, deep.size, area, channels))
        result = _pool(planes, combine, [deep, Slide(size=area, count=area)])
    return prim.reshape(result, shape=(images, *(slide.count for slide in slides), channels))


def lowest(dtype: DType) -> float:
    """What Paddle gives for the maximum of a window that holds only padding."""
    return float(finfo(dtype.dtype).min) if dtype.kind == "f" else identity("maximum", dtype)


@op()
def max_pool(
    x: Value,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    ceil_mode: bool,
    data_format: str,
) -> Value:
    """The largest pixel in each window."""
    x = to_channels_last(x, data_format)
    slides = slides_of(x.dims[1:-1], kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    result = _pool(x, "maximum", slides)
    if any(slide.may_miss_the_image() for slide in slides):
        result = prim.maximum(result, lowest(x.dtype))
    return from_channels_last(result, data_format)


def _pixel_counts(slide: Slide, axis: int, rank: int, exclusive: bool) -> Value:
    """How many pixels count in each window along an axis."""
    if slide.low == slide.high == 0:
        return prim.full(shape=(), value=slide.window, dtype=int64)
    start = along(slide.starts(), axis, rank)
    end = prim.minimum(prim.add(start, slide.window), slide.size if exclusive else slide.size + slide.low)
    return end - (prim.maximum(start, 0) if exclusive else start)


@op()
def avg_pool(
    x: Value,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
) -> Value:
    """The mean of each window. An `exclusive` one does not count the padding."""
    image = precise(to_channels_last(x, data_format))
    slides = slides_of(image.dims[1:-1], kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    first, *others = (_pixel_counts(slide, axis, x.ndim, exclusive) for axis, slide in enumerate(slides, 1))
    result = _pool(image, "add", slides) / cast(prod(others, start=first), image.dtype)
    return from_channels_last(cast(result, x.dtype), data_format)


@op()
def lp_pool(
    x: Value,
    norm_type: float,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    ceil_mode: bool,
    data_format: str,
) -> Value:
    """The sum of each window's pixels to the power `norm_type`, to the inverse power. Infinity gives the maximum."""
    if norm_type == inf:
        return max_pool(x, kernel_size, strides, paddings, padding_algorithm, ceil_mode, data_format)
    enforce(norm_type not in (0, -inf), ArgumentError, "the norm's type cannot be {}", norm_type)
    image = precise(to_channels_last(x, data_format))
    slides = slides_of(image.dims[1:-1], kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    total = _pool(prim.pow(image, norm_type), "add", slides)
    is_zero = prim.equal(total, 0)  # the root is infinitely steep there, and windows of zeros are common after a ReLU
    result = prim.select(is_zero, 0, prim.pow(prim.select(is_zero, 1, total), 1 / norm_type))
    return from_channels_last(cast(result, x.dtype), data_format)


def adaptive_spans(size: Dim, count: Dim) -> tuple[Value, Value, Dim]:
    """Where `count` windows that cover `size` pixels start and end, and the most pixels in one."""
    fits = assume_at_least(count, 1) and assume_at_least(size, 1)
    enforce(fits, ShapeError, "it cannot spread {} windows over {} pixels", count, size)
    window = prim.iota(size=count)
    starts = prim.divide(prim.multiply(window, size), count)
    ends = prim.divide(prim.add(prim.multiply(window + 1, size), count - 1), count)
    return starts, ends, size // count + minimum(size % count, 2)


def _adaptive_along(x: Value, axis: int, count: Dim, combine: str) -> Value:
    size = x.dims[axis]
    starts, ends, longest = adaptive_spans(size, count)
    if size % count == 0:
        pixels = prim.reshape(x, shape=(*x.dims[:axis], count, size // count, *x.dims[axis + 1 :]))
    else:
        pixels, numbers = spans(x, axis, starts, longest)
        pixels = prim.select(prim.less(numbers, along(ends, axis, pixels.ndim)), pixels, identity(combine, x.dtype))
    total = combine_spans(pixels, axis, combine)
    return total / along(cast(ends - starts, x.dtype), axis, x.ndim) if combine == "add" else total


@op()
def global_max_pool(x: Value, data_format: str) -> Value:
    """The largest pixel of each channel. Of equal ones, the first gets the gradient."""
    return reduce_max(x, spatial_axes(x, data_format), keepdim=True)


@global_max_pool.define_gradient
def _(x: Value, out: Value, out_grad: Value, data_format: str) -> Value:
    axes = tuple(spatial_axes(x, data_format))
    image = tuple(size if axis in axes else 1 for axis, size in enumerate(x.dims))
    pixels = prim.reshape(prim.iota(size=product(image)), shape=image)
    first = prim.reduce(prim.select(prim.equal(x, out), pixels, product(image)), combine="minimum", axes=axes)
    return prim.select(prim.equal(pixels, first), out_grad, 0)


def _adaptive(x: Value, counts: Dims, combine: str, data_format: str) -> Value:
    axes = spatial_axes(x, data_format)
    enforce(len(counts) == len(axes), ArgumentError, "it needs {} output sizes, not {}", len(axes), list(counts))
    if all(count == 1 for count in counts):
        return mean(x, axes, keepdim=True) if combine == "add" else global_max_pool(x, data_format)
    x = to_channels_last(x, data_format)
    for axis, count in enumerate(counts, 1):
        x = _adaptive_along(x, axis, count, combine)
    return from_channels_last(x, data_format)


@op()
def adaptive_avg_pool(x: Value, output_size: Dims, data_format: str) -> Value:
    """The means of `output_size` windows that are spread to cover the image."""
    return cast(_adaptive(precise(x), output_size, "add", data_format), x.dtype)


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
    """The "max" or "avg" of each window, in images of 1 to 3 axes. An `exclusive` average does not count the padding.

    With `adaptive`, `kernel_size` is the size of the result, and the windows are spread to cover the image.
    """
    enforce(pooling_type in ("max", "avg"), ArgumentError, "the pooling type is max or avg, not {!r}", pooling_type)
    if global_pooling or adaptive:
        counts = (1,) * (x.ndim - 2) if global_pooling else tuple(kernel_size)
        return _adaptive(x, counts, "maximum" if pooling_type == "max" else "add", data_format)
    settings = kernel_size, strides, paddings, padding_algorithm, ceil_mode
    if pooling_type == "avg":
        return avg_pool(x, *settings, exclusive, data_format)
    return prim.maximum(max_pool(x, *settings, data_format), lowest(x.dtype))

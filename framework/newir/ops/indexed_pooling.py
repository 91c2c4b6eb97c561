"""Max pooling that also says where each maximum lies, and its inverse. Images are channels-first.

An index counts the pixels of one channel in row-major order. Of equal maxima the first is taken.
"""

from collections.abc import Sequence

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.image import along, combine_spans, spans
from newir.ops.pooling import adaptive_spans, lowest, slides_of
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import ceil_divide, maximum
from newir_core.ir.shapes import assume_at_least, assume_same_dims, product
from newir_core.ir.types import float32, int32, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def _image_of(x: Value, rank: int) -> Dims:
    enforce(x.ndim == rank + 2, ShapeError, "it needs a batch, channels and {} more axes, not a {}", rank, x.type)
    return x.dims[2:]


def _in_whole_batch(indices: Value, area: Dim) -> Value:
    """Indices within each channel, as one list of indices into the flattened batch."""
    planes = product(indices.dims[:2])
    by_plane = prim.reshape(indices, shape=(planes, product(indices.dims[2:])))
    return flat(by_plane + prim.multiply(positions(planes, 0, 2), area))


def _pixels_at(x: Value, indices: Value) -> Value:
    return prim.reshape(prim.take(flat(x), _in_whole_batch(indices, product(x.dims[2:])), axis=0), shape=indices.dims)


def _maxima(x: Value, windows: Sequence[tuple[Value, Value, Dim]]) -> tuple[Value, Value]:
    """`windows` has the starts, the ends and the greatest length for each axis. An empty window has the index -1."""
    area = product(x.dims[2:])
    best = prim.stop_gradient(x)
    where = prim.broadcast(prim.reshape(prim.iota(size=area), shape=(1, 1, *x.dims[2:])), shape=x.dims)
    for axis, (starts, ends, longest) in reversed(list(enumerate(windows, 2))):
        (pixels, numbers), (indices, _) = (spans(value, axis, starts, longest) for value in (best, where))
        ends = along(prim.minimum(ends, x.dims[axis]), axis, pixels.ndim)
        inside = prim.multiply(prim.less_equal(0, numbers), prim.less(numbers, ends))
        best = combine_spans(prim.select(inside, pixels, identity("maximum", x.dtype)), axis, "maximum")
        top = prim.reshape(best, shape=(*best.dims[: axis + 1], 1, *best.dims[axis + 1 :]))
        indices = prim.select(prim.less(pixels, top), area, indices)
        is_number, has_nan = prim.equal(pixels, pixels), prim.equal(prim.equal(top, top), False)
        indices = prim.select(prim.multiply(is_number, has_nan), area, indices)
        where = combine_spans(prim.select(inside, indices, area), axis, "minimum")
    found = prim.less(where, area)
    return prim.select(found, _pixels_at(x, where), lowest(x.dtype)), cast(prim.select(found, where, -1), int32)


@op()
def max_pool_with_index(
    x: Value, kernel_size: Ints, strides: Ints, paddings: Ints, padding_algorithm: str, ceil_mode: bool
) -> tuple[Value, Value]:
    """The largest pixel in each window, and its index."""
    slides = slides_of(_image_of(x, len(kernel_size)), kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    for slide in slides:
        fits = assume_at_least(slide.size + slide.low + slide.high, slide.window)
        enforce(fits, ShapeError, "a window of {} does not fit in {}", list(kernel_size), x.type)
    return _maxima(x, [(slide.starts(), slide.starts() + slide.window, slide.window) for slide in slides])


@op()
def adaptive_max_pool_with_index(x: Value, output_size: Dims) -> tuple[Value, Value]:
    """The maxima of `output_size` windows that are spread to cover the image, and their indices."""
    return _maxima(x, list(map(adaptive_spans, _image_of(x, len(output_size)), output_size)))


def _fractional_spans(size: Dim, count: Dim, window: int, offset: Value) -> tuple[Value, Value, Dim]:
    def number(value: Dim) -> Value:
        return prim.full(shape=(), value=value, dtype=float32)

    fits = assume_at_least(count, 1) and assume_at_least(size, count + maximum(window - 1, 0))
    enforce(fits, ShapeError, "{} windows do not fit in {} pixels", count, size)
    step = number(size - window) / number(maximum(count - 1, 1) if window else count)
    if not window:
        # Shrink the offset so that the first and the last window keep one of the two usual lengths.
        base = size // count
        offset *= prim.minimum(number(base + 2) / step - 1, number(size + 1 - base) / step - number(count - 1))

    def boundary(ordinal: Value) -> Value:
        return cast((cast(ordinal, float32) + offset) * step, int64) - cast(offset * step, int64)

    ordinals = prim.iota(size=count)
    starts = boundary(ordinals)
    ends = starts + window if window else boundary(ordinals + 1)
    return starts, ends, window or ceil_divide(size, count) + 1


@op()
def fractional_max_pool(x: Value, random_u: Value, output_size: Dims, kernel_size: Ints = ()) -> tuple[Value, Value]:
    """The maxima of windows a fractional step apart, shifted by `random_u` of a step, and their indices.

    Without `kernel_size`, each window reaches to the next.
    """
    image, offset = _image_of(x, len(output_size)), prim.stop_gradient(cast(random_u, float32))
    enforce(min(kernel_size, default=0) >= 0, ArgumentError, "a window cannot be {}", list(kernel_size))
    axes = zip(image, output_size, kernel_size or [0] * len(image), strict=True)
    return _maxima(x, [_fractional_spans(*axis, offset) for axis in axes])


@op()
def max_unpool(x: Value, indices: Value, output_size: Dims) -> Value:
    """Images of zeros with x's pixels at the indices. Of several pixels for one index, the last is kept."""
    enforce(indices.dtype.kind in "iu", DTypeError, "the indices must be integers, not {}", indices.type)
    _image_of(x, len(output_size))
    fits = assume_same_dims(x.dims, indices.dims)
    enforce(fits, ShapeError, "it needs one index for each pixel of {}, not {}", x.type, indices.type)
    area, shape = product(output_size), (*x.dims[:2], *output_size)
    checked = prim.check_indices(flat(cast(indices, int64)), size=area)
    targets = _in_whole_batch(prim.reshape(checked, shape=x.dims), area)
    zeros = prim.full(shape=(product(shape),), value=0, dtype=x.dtype)
    return prim.reshape(prim.put(zeros, targets, flat(x), combine="assign"), shape=shape)


@max_unpool.define_gradient
def _(indices: Value, out_grad: Value) -> tuple[Value, None]:
    """As in Paddle, a pixel that another one overwrote has a gradient too."""
    return _pixels_at(out_grad, cast(indices, int64)), None

"""What convolution, pooling and resizing share: layouts, padding and spans. An image has 1 to 3 spatial axes."""

from collections.abc import Sequence

from newir.ops.creation import positions
from newir.ops.elementwise import widened
from newir.ops.manipulation import is_channels_last
from newir.ops.record import Ints
from newir_cinn import prim
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import ceil_divide, maximum
from newir_core.ir.shapes import assume_at_least, with_dim
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def spatial_axes(x: Value, data_format: str) -> range:
    first = 1 if is_channels_last(data_format) else 2
    fits = x.ndim == len(data_format)
    enforce(fits, ShapeError, "an {} image has {} dimensions, but this is a {}", data_format, len(data_format), x.type)
    return range(first, first + x.ndim - 2)


def to_channels_last(x: Value, data_format: str) -> Value:
    axes = spatial_axes(x, data_format)
    return x if is_channels_last(data_format) else prim.transpose(x, perm=(0, *axes, 1))


def from_channels_last(x: Value, data_format: str) -> Value:
    return x if is_channels_last(data_format) else prim.transpose(x, perm=(0, x.ndim - 1, *range(1, x.ndim - 1)))


def precise(x: Value) -> Value:
    """A floating-point x, in a dtype that is fine enough to add up in."""
    enforce(x.dtype.kind == "f", DTypeError, "it needs floating-point numbers, not {}; cast it first", x.type)
    return widened(x)


def check_positive(settings: Sequence[Dim], rank: int, what: str) -> None:
    fits = len(settings) == rank and all(assume_at_least(setting, 1) for setting in settings)
    enforce(fits, ArgumentError, "it needs {} positive {}, not {}", rank, what, list(settings))


def padding_of(image: Dims, window: Dims, strides: Ints, paddings: Ints, algorithm: str) -> tuple[Dims, Dims]:
    """The padding before and after each axis. `paddings` has one number for each axis, or a pair for each."""
    rank = len(image)
    check_positive(strides, rank, "strides")
    if algorithm == "VALID":
        return (0,) * rank, (0,) * rank
    if algorithm == "SAME":
        totals = [
            maximum((ceil_divide(size, stride) - 1) * stride + extent - size, 0)
            for size, extent, stride in zip(image, window, strides, strict=True)
        ]
        return tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)
    enforce(algorithm == "EXPLICIT", ArgumentError, "the padding is EXPLICIT, SAME or VALID, not {!r}", algorithm)
    fits = len(paddings) in (rank, 2 * rank)
    enforce(fits, ArgumentError, "it needs {} or {} paddings, not {}", rank, 2 * rank, paddings)
    return (
        (tuple(paddings), tuple(paddings)) if len(paddings) == rank else (tuple(paddings[::2]), tuple(paddings[1::2]))
    )


def along(vector: Value, axis: int, rank: int) -> Value:
    """A vector, shaped to lie along one axis of `rank`."""
    return prim.reshape(vector, shape=with_dim((1,) * rank, axis, vector.dims[0]))


def spans(x: Value, axis: int, starts: Value, length: Dim, step: int = 1) -> tuple[Value, Value]:
    """`length` pixels, a `step` apart, from each of the starts, on a new axis after `axis`, and their numbers.

    A number outside the image reads the nearest pixel inside.
    """
    count = starts.dims[0]
    offsets = positions(length, axis + 1, x.ndim + 1)
    numbers = along(starts, axis, x.ndim + 1) + (offsets if step == 1 else offsets * step)
    taken = prim.take(x, prim.reshape(numbers, shape=(count * length,)), axis=axis)
    return prim.reshape(taken, shape=(*x.dims[:axis], count, length, *x.dims[axis + 1 :])), numbers


def combine_spans(pixels: Value, axis: int, combine: str) -> Value:
    """Reduce and drop the axis that `spans` added."""
    total = prim.reduce(pixels, combine=combine, axes=(axis + 1,))
    return prim.reshape(total, shape=(*total.dims[: axis + 1], *total.dims[axis + 2 :]))

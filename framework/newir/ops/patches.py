"""Ops that move the pixels of flat images between space, channels and time."""

from newir.ops.creation import positions
from newir.ops.image import check_positive, from_channels_last, to_channels_last
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim.accumulation import check_window_limit
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.shapes import assume_at_least, assume_equal, assume_same_dims
from newir_core.ir.types import float32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _flat_image(x: Value, data_format: str) -> Value:
    enforce(data_format in ("NCHW", "NHWC"), ArgumentError, "the data format is NCHW or NHWC, not {!r}", data_format)
    return to_channels_last(x, data_format)


def _divided(size: Dim, parts: int, what: str) -> Dim:
    enforce(parts > 0 and assume_equal(size % parts, 0), ShapeError, "{} {} do not divide by {}", size, what, parts)
    return size // parts


def _rearranged(x: Value, split: Dims, perm: Ints, merged: Dims) -> Value:
    return prim.reshape(prim.transpose(prim.reshape(x, shape=split), perm=perm), shape=merged)


@op()
def pixel_shuffle(x: Value, upscale_factor: int, data_format: str = "NCHW") -> Value:
    """Spread each run of factor² channels over a square of pixels."""
    x, side = _flat_image(x, data_format), upscale_factor
    check_positive([side], 1, "factor")
    images, rows, columns, channels = *x.dims[:3], _divided(x.dims[3], side * side, "channels")
    split, merged = (images, rows, columns, channels, side, side), (images, rows * side, columns * side, channels)
    return from_channels_last(_rearranged(x, split, (0, 1, 4, 2, 5, 3), merged), data_format)


@op()
def pixel_unshuffle(x: Value, downscale_factor: int, data_format: str = "NCHW") -> Value:
    """Gather each square of pixels into a run of factor² channels."""
    x, side = _flat_image(x, data_format), downscale_factor
    rows, columns = _divided(x.dims[1], side, "rows"), _divided(x.dims[2], side, "columns")
    images, channels = x.dims[0], x.dims[3]
    split, merged = (images, rows, side, columns, side, channels), (images, rows, columns, channels * side * side)
    return from_channels_last(_rearranged(x, split, (0, 1, 3, 5, 2, 4), merged), data_format)


@op()
def channel_shuffle(x: Value, groups: int, data_format: str = "NCHW") -> Value:
    """Deal the channels out: the first of each group, then the second of each, and so on."""
    x = _flat_image(x, data_format)
    split = (*x.dims[:3], groups, _divided(x.dims[3], groups, "channels"))
    return from_channels_last(_rearranged(x, split, (0, 1, 2, 4, 3), x.dims), data_format)


@op()
def temporal_shift(x: Value, seg_num: int, shift_ratio: float = 0.25, data_format: str = "NCHW") -> Value:
    """In each clip of `seg_num` frames, one share of the channels comes from the frame before, one from the next."""
    enforce(0 < shift_ratio < 0.5, ArgumentError, "the ratio must lie between 0 and 0.5, not {}", shift_ratio)
    x = _flat_image(x, data_format)
    clips = prim.reshape(x, shape=(_divided(x.dims[0], seg_num, "frames"), seg_num, *x.dims[1:]))
    padded = prim.pad(clips, low=(0, 1, 0, 0, 0), high=(0, 1, 0, 0, 0))
    shifted = clips
    for start, shares in (2, 2), (0, 1):
        limit = prim.cast(prim.full(shape=(), value=x.dims[3] * shares, dtype=float32) * shift_ratio, dtype=int64)
        frames = prim.slice(padded, starts=(0, start, 0, 0, 0), sizes=clips.dims, steps=(1,) * 5)
        shifted = prim.select(prim.less(positions(x.dims[3], 4, 5), limit), frames, shifted)
    return from_channels_last(prim.reshape(shifted, shape=x.dims), data_format)


def _check_patches(kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> None:
    for what, settings in {"kernel sizes": kernel_sizes, "strides": strides, "dilations": dilations}.items():
        check_positive(settings, 2, what)
    fits = len(paddings) == 4 and min(paddings) >= 0
    enforce(fits, ArgumentError, "it needs paddings for the top, left, bottom and right, not {}", list(paddings))
    check_window_limit(*kernel_sizes, *strides, *paddings, *dilations)


@op()
def unfold(x: Value, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Value:
    """Each window of NCHW images as a column: [batch, channels * window, places].

    The paddings are for the top, left, bottom and right.
    """
    _check_patches(kernel_sizes, strides, paddings, dilations)
    geometry = {"strides": strides, "dilations": dilations, "low": paddings[:2], "high": paddings[2:]}
    windows = prim.windows(_flat_image(x, "NCHW"), window=kernel_sizes, fill=0, **geometry)
    images, rows, columns, height, width, channels = windows.dims
    return _rearranged(windows, windows.dims, (0, 5, 3, 4, 1, 2), (images, channels * height * width, rows * columns))


@op()
def fold(x: Value, output_sizes: Dims, kernel_sizes: Ints, strides: Ints, paddings: Ints, dilations: Ints) -> Value:
    """The adjoint of `unfold`: images that are the sum of the columns, each put back in its window."""
    _check_patches(kernel_sizes, strides, paddings, dilations)
    enforce(x.ndim == 3, ShapeError, "it needs [batch, channels * window, places], not a {}", x.type)
    padded = [paddings[n] + output_sizes[n] + paddings[n + 2] for n in range(2)]
    rooms = [padded[n] - (kernel_sizes[n] - 1) * dilations[n] - 1 for n in range(2)]
    places, taps = [rooms[n] // strides[n] + 1 for n in range(2)], kernel_sizes[0] * kernel_sizes[1]
    images, channels, count = x.dims[0], _divided(x.dims[1], taps, "rows"), places[0] * places[1]
    fits = all(assume_at_least(room, 0) for room in rooms) and assume_same_dims(x.dims[2:], [count])
    enforce(fits, ShapeError, "an image of {} has {} windows, but there are {}", list(output_sizes), places, x.dims[2])
    down, across = (
        positions(kernel_sizes[n], n, 4) * dilations[n] + positions(places[n], n + 2, 4) * strides[n] for n in range(2)
    )
    targets = prim.reshape(prim.multiply(down, padded[1]) + across, shape=(taps * count,))
    pixels = prim.reshape(x, shape=(images, channels, taps * count))
    total = prim.scatter_add(pixels, targets, axis=2, size=padded[0] * padded[1])
    total = prim.reshape(total, shape=(images, channels, *padded))
    return prim.slice(total, starts=(0, 0, *paddings[:2]), sizes=(images, channels, *output_sizes), steps=(1,) * 4)

"""Ops that read NCHW images in regions of interest, or at learnt offsets.

`boxes` are the regions of all images, and `boxes_num` says how many each image has. Boxes get no gradient.
"""

from typing import NamedTuple

from newir.ops.boxes import corners
from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.image import check_positive
from newir.ops.manipulation import stack
from newir.ops.record import Ints, op
from newir.ops.segments import lengths_to_offsets, locate, one_for_each, rows_at, rows_where, spread, sums, unroll
from newir_cinn import prim
from newir_cinn.prim.accumulation import check_window_limit
from newir_cinn.prim.suppression import window_argmax
from newir_core.ir import Dim, Value
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_equal, assume_same_dims, product
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_TO_CHANNELS_LAST, _TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
# Along one axis of a bin. Only a region far larger than any image has more pixels there.
_MOST_SAMPLES = 4096


class _Regions(NamedTuple):
    """Each region's image, and its first and last corner as (row, column)."""

    image: Value
    low: Value
    high: Value


def _regions(x: Value, boxes: Value, boxes_num: Value, bins: Ints) -> _Regions:
    enforce(x.ndim == 4, ShapeError, "it needs an NCHW tensor, not {}", x.type)
    check_positive(bins, 2, "pooled sizes")
    low, high = (corner[:, ::-1] for corner in corners(cast(prim.stop_gradient(boxes), x.dtype), 2))
    offsets = lengths_to_offsets(one_for_each(boxes_num, x.dims[0], "counts of boxes"))
    return _Regions(locate(offsets, boxes.dims[0]).owner, low, high)


def _pixels(x: Value) -> Value:
    channels_last = prim.transpose(x, perm=_TO_CHANNELS_LAST)
    return prim.reshape(channels_last, shape=(product(channels_last.dims[:3]), x.dims[1]))


def _pixel_number(x: Value, image: Value, row: Value, column: Value) -> Value:
    return prim.multiply(prim.multiply(image, x.dims[2]) + row, x.dims[3]) + column


def _ceil(x: Value) -> Value:
    return -prim.floor(-x)


def _within(x: Value, least: Dim, most: Dim) -> Value:
    """A NaN becomes `least`."""
    return prim.select(prim.less(least, x), prim.minimum(x, most), least)


def _neighbour(place: Value, is_after: Value) -> tuple[Value, Value]:
    """The pixel before a place or the one after, and its weight."""
    before = prim.stop_gradient(prim.floor(place))
    return cast(before, int64) + is_after, prim.select(is_after == 1, place - before, 1 - (place - before))


@op()
def roi_align(
    x: Value,
    boxes: Value,
    boxes_num: Value,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Value:
    """The mean of bilinear samples in each bin of each region. Without a `sampling_ratio`, about one for a pixel."""
    bins, count, channels = (pooled_height, pooled_width), boxes.dims[0], x.dims[1]
    image, low, high = _regions(x, boxes, boxes_num, bins)
    low, high = (corner * spatial_scale - 0.5 * aligned for corner in (low, high))
    extent = high - low if aligned else prim.maximum(high - low, 1)
    steps = [extent[:, axis] / bins[axis] for axis in (0, 1)]
    if sampling_ratio > 0:
        grid = [prim.full(shape=(count,), value=sampling_ratio, dtype=int64)] * 2
        samples = prim.iota(size=count * sampling_ratio**2)
        region, sample = samples // sampling_ratio**2, samples % sampling_ratio**2
    else:
        grid = [cast(_within(_ceil(step), 0, _MOST_SAMPLES), int64) for step in steps]
        region, sample = unroll(grid[0] * grid[1])

    def of_sample(values: Value) -> Value:
        return spread(rows_at(values, region), 5)

    # The axes are: sample, side of it down, side of it across, bin down, bin across.
    turns = spread(sample, 5) // of_sample(grid[1]), spread(sample, 5) % of_sample(grid[1])
    numbers, weights = [], []
    for axis, size in enumerate(x.dims[2:]):
        step, parts = of_sample(steps[axis]), cast(of_sample(grid[axis]), x.dtype)
        start = of_sample(low[:, axis]) + cast(positions(bins[axis], 3 + axis, 5), x.dtype) * step
        place = start + (cast(turns[axis], x.dtype) + 0.5) * step / parts
        number, weight = _neighbour(_within(place, 0, size - 1), positions(2, 1 + axis, 5))
        numbers.append(prim.minimum(number, size - 1))
        weights.append(prim.select((place >= -1) & prim.less_equal(place, size), weight / parts, 0))
    taps = rows_at(_pixels(x), _pixel_number(x, of_sample(image), *numbers)) * spread(weights[0] * weights[1], 6)
    bin_number = (spread(region, 5) * bins[0] + positions(bins[0], 3, 5)) * bins[1] + positions(bins[1], 4, 5)
    bin_number = flat(prim.broadcast(bin_number, shape=taps.dims[:5]))
    pooled = sums(prim.reshape(taps, shape=(bin_number.dims[0], channels)), bin_number, count * product(bins))
    return prim.transpose(prim.reshape(pooled, shape=(count, *bins, channels)), perm=_TO_CHANNELS_FIRST)


def _windows(start: Value, step: Value, bins: int, size: Dim, shift: Value | float = 0) -> tuple[Value, Value]:
    """[regions, bins]: the first pixel that each bin touches along an axis, and the one after its last."""
    number, start, step = cast(positions(bins, 1, 2), step.dtype), start[:, None], step[:, None]
    first, last = prim.floor(number * step + start) + shift, _ceil((number + 1) * step + start) + shift
    return cast(_within(first, 0, size), int64), cast(_within(last, 0, size), int64)


@op()
def roi_pool(
    x: Value, boxes: Value, boxes_num: Value, pooled_height: int = 1, pooled_width: int = 1, spatial_scale: float = 1.0
) -> tuple[Value, Value]:
    """The largest pixel in each bin of each region, and its place in the image. An empty bin has 0 and -1."""
    bins, (_, channels, *sizes) = (pooled_height, pooled_width), x.dims
    image, low, high = _regions(x, boxes, boxes_num, bins)
    low, high = prim.round(low * spatial_scale), prim.round(high * spatial_scale)
    extent = prim.maximum(high - low + 1, 1)
    windows = [
        stack(list(_windows(low[:, axis] * 0, extent[:, axis] / bins[axis], bins[axis], size, low[:, axis, None])), 2)
        for axis, size in enumerate(sizes)
    ]
    best = window_argmax(prim.transpose(prim.stop_gradient(x), perm=_TO_CHANNELS_LAST), image, *windows)
    best = prim.transpose(best, perm=_TO_CHANNELS_FIRST)
    plane = prim.multiply(spread(image, 4), channels) + positions(channels, 1, 4)
    return rows_where(best >= 0, flat(x), prim.multiply(plane, product(sizes)) + best), best


@op()
def psroi_pool(
    x: Value,
    boxes: Value,
    boxes_num: Value,
    pooled_height: int = 1,
    pooled_width: int = 1,
    output_channels: int = 1,
    spatial_scale: float = 1.0,
) -> Value:
    """The mean of each bin of each region, where each bin has channels of its own."""
    bins, count = (pooled_height, pooled_width), boxes.dims[0]
    image, low, high = _regions(x, boxes, boxes_num, bins)
    (images, channels, *sizes), places = x.dims, product(bins)
    fits = assume_equal(channels, output_channels * places)
    enforce(fits, ShapeError, "{} does not have {} channels for each of {} bins", x.type, output_channels, places)
    low, high = prim.round(low) * spatial_scale, (prim.round(high) + 1) * spatial_scale
    extent = prim.maximum(high - low, 0.1)
    (top, bottom), (left, right) = (
        _windows(low[:, axis], extent[:, axis] / bins[axis], bins[axis], size) for axis, size in enumerate(sizes)
    )

    def of_bin(values: Value) -> Value:
        return flat(prim.broadcast(values, shape=(count, *bins)))

    width = of_bin(prim.maximum(right - left, 0)[:, None])
    areas = of_bin(prim.maximum(bottom - top, 0)[:, :, None]) * width
    bin_number, turn = unroll(areas)
    row = rows_at(of_bin(top[:, :, None]), bin_number) + turn // rows_at(width, bin_number)
    column = rows_at(of_bin(left[:, None]), bin_number) + turn % rows_at(width, bin_number)
    plane = rows_at(image, bin_number // places) * places + bin_number % places
    planes = prim.reshape(x, shape=(images, output_channels, places * sizes[0], sizes[1]))
    totals = sums(rows_at(_pixels(planes), _pixel_number(x, plane, row, column)), bin_number, count * places)
    means = totals / cast(prim.maximum(areas, 1), x.dtype)[:, None]
    return prim.transpose(prim.reshape(means, shape=(count, *bins, output_channels)), perm=_TO_CHANNELS_FIRST)


@op(fixed=["filter"])
def deformable_conv(
    x: Value,
    offset: Value,
    filter: Value,
    mask: Value | None = None,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    dilations: Ints = (1, 1),
    deformable_groups: int = 1,
    groups: int = 1,
) -> Value:
    """A convolution whose taps are each moved by an `offset` (down, across), and weighed by a `mask`."""
    enforce(x.ndim == filter.ndim == 4, ShapeError, "it needs 4 dimensions: {}, {}", x.type, filter.type)
    check_positive(strides, 2, "strides")
    check_window_limit(*strides, *paddings, *dilations)
    enforce(min(groups, deformable_groups) > 0, ArgumentError, "the numbers of groups must be positive")
    (images, channels, *sizes), (outputs, inputs, *window), parts = x.dims, filter.dims, deformable_groups
    fits = assume_same_dims((channels, channels % parts, outputs % groups), (inputs * groups, 0, 0))
    enforce(fits, ShapeError, "{} and the filter {} do not fit the groups", x.type, filter.type)
    grid = [(sizes[n] + 2 * paddings[n] - dilations[n] * (window[n] - 1) - 1) // strides[n] + 1 for n in (0, 1)]

    def by_tap(values: Value, fields: int) -> Value:
        """[images, rows, columns, window rows, window columns, parts, fields]."""
        wanted = images, parts * product(window) * fields, *grid
        enforce(assume_same_dims(values.dims, wanted), ShapeError, "it needs {}, not {}", list(wanted), values.type)
        return prim.transpose(
            prim.reshape(values, shape=(images, parts, *window, fields, *grid)), perm=(0, 5, 6, 2, 3, 1, 4)
        )

    shifts, places = by_tap(offset, 2), []
    for n, size in enumerate(sizes):
        whole = positions(grid[n], 1 + n, 6) * strides[n] - paddings[n] + positions(window[n], 3 + n, 6) * dilations[n]
        # A clamp this far out changes nothing, but keeps the conversion to integers in range.
        places.append(_within(cast(whole, x.dtype) + shifts[..., n], -2, size + 1))
    pixels = prim.reshape(_pixels(x), shape=(images * product(sizes) * parts, channels // parts))
    strength = 1 if mask is None else by_tap(mask, 1)[..., 0]

    def corner(*sides: int) -> Value:
        (row, down), (column, across) = (
            _neighbour(place, prim.full(shape=(), value=side, dtype=int64))
            for place, side in zip(places, sides, strict=True)
        )
        is_inside = (row >= 0) & prim.less(row, sizes[0]) & (column >= 0) & prim.less(column, sizes[1])
        number = _pixel_number(x, positions(images, 0, 6), row, column) * parts + positions(parts, 5, 6)
        return rows_at(pixels, number) * spread(prim.select(is_inside, down * across * strength, 0), 7)

    taps = corner(0, 0) + corner(0, 1) + corner(1, 0) + corner(1, 1)
    # Under each result lies one row of taps, so a convolution with that row as its window finishes the job.
    taps = prim.reshape(taps, shape=(images, grid[0], grid[1] * product(window), channels))
    weights = prim.reshape(prim.transpose(filter, perm=(2, 3, 1, 0)), shape=(1, product(window), inputs, outputs))
    stride = require_known(product(window), "the filter's size")
    result = prim.conv(taps, weights, groups=groups, strides=(1, stride), dilations=(1, 1), low=(0, 0), high=(0, 0))
    return prim.transpose(result, perm=_TO_CHANNELS_FIRST)

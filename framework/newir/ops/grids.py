"""Sampling of images at arbitrary places.

A grid is [batch, *places, coordinate]. Its coordinates are (x, y) or (x, y, z), and go from -1 to 1 over the image:
from the centres of the outer pixels with `align_corners`, and else from their outer edges.
"""

from functools import reduce

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.image import from_channels_last, precise, to_channels_last
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import maximum
from newir_core.ir.shapes import assume_equal, assume_same_dims, product, with_dim
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _column(x: Value, number: int) -> Value:
    last = x.ndim - 1
    starts = with_dim((0,) * x.ndim, last, number)
    return prim.slice(x, starts=starts, sizes=with_dim(x.dims, last, 1), steps=(1,) * x.ndim)


@op()
def affine_grid(input: Value, output_shape: Dims, align_corners: bool = True) -> Value:
    """The grid that each affine matrix of `input` makes of the pixels of an image of `output_shape`."""
    rank = len(output_shape) - 2
    enforce(rank in (2, 3), ArgumentError, "the shape must have 4 or 5 sizes, not {}", list(output_shape))
    matrices = output_shape[0], rank, rank + 1
    enforce(assume_same_dims(input.dims, matrices), ShapeError, "theta must be {}, not {}", list(matrices), input.type)
    theta = precise(input)

    def term(number: int) -> Value:
        return prim.reshape(_column(theta, number), shape=(input.dims[0], *(1,) * rank, rank))

    grid = term(rank)
    for axis, size in enumerate(output_shape[2:], 1):
        from_middle = cast(prim.subtract(positions(size, axis, rank + 2) * 2, size - 1), theta.dtype)
        grid = grid + prim.divide(from_middle, maximum(size - 1, 1) if align_corners else size) * term(rank - axis)
    return cast(grid, input.dtype)


def _in_pixels(coordinate: Value, size: Dim, padding_mode: str, align_corners: bool) -> Value:
    span, margin = (size - 1, 0.0) if align_corners else (size, 0.5)
    place = prim.multiply((coordinate + 1) * 0.5, span)
    if padding_mode == "reflection":
        place, period = prim.absolute(place), maximum(2 * span, 1)
        place = place - prim.multiply(prim.floor(prim.divide(place, period)), period)
        place = prim.select(prim.less(place, span), place, prim.subtract(2 * span, place))
    place = place - margin
    # With zeros around, a clamp far enough out changes nothing but keeps the conversion to integers in range.
    least, most = (-2, size + 1) if padding_mode == "zeros" else (0, size - 1)
    return prim.select(prim.less_equal(place, least), least, prim.select(prim.less_equal(most, place), most, place))


def _neighbours(place: Value, mode: str, is_after: Value) -> tuple[Value, Value]:
    """The pixel before a place or the one after, and its weight."""
    if mode == "nearest":
        return cast(prim.round_even(place), int64), prim.full(shape=(), value=1, dtype=place.dtype)
    before = prim.stop_gradient(prim.floor(place))
    return cast(before, int64) + is_after, prim.select(prim.equal(is_after, 1), place - before, 1 - (place - before))


@op()
def grid_sample(
    x: Value, grid: Value, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool = True
) -> Value:
    """Channels-first images, read at the grid's places. Outside lie "zeros", the "border", or a "reflection"."""
    enforce(mode in ("bilinear", "nearest"), ArgumentError, "the mode is bilinear or nearest, not {!r}", mode)
    paddings = ["zeros", "border", "reflection"]
    enforce(padding_mode in paddings, ArgumentError, "the padding is one of {}, not {!r}", paddings, padding_mode)
    enforce(x.ndim in (4, 5), ShapeError, "an image must have 4 or 5 dimensions, but this is a {}", x.type)
    images, channels, *sizes = x.dims
    fits = grid.ndim == x.ndim and assume_equal(grid.dims[0], images) and assume_equal(grid.dims[-1], len(sizes))
    enforce(fits, ShapeError, "{} is no grid of {} coordinates for {}", grid.type, len(sizes), x.type)
    layout, count = "NCHW" if x.ndim == 4 else "NCDHW", product(grid.dims[1:-1])
    pixels = prim.reshape(to_channels_last(precise(x), layout), shape=(images * product(sizes), channels))
    points = prim.reshape(cast(precise(grid), pixels.dtype), shape=(images, 1, count, len(sizes)))
    # Bit n of a corner's number says on which side of the place it lies along axis n.
    corners = 1 if mode == "nearest" else 2 ** len(sizes)
    rows, weights, inside = positions(images, 0, 4), [], []
    for n, size in enumerate(sizes):
        place = _in_pixels(_column(points, len(sizes) - 1 - n), size, padding_mode, align_corners)
        number, weight = _neighbours(place, mode, prim.bitwise_and(prim.shift_right(positions(corners, 1, 4), n), 1))
        rows = prim.multiply(rows, size) + number
        weights.append(weight)
        inside += [prim.less_equal(0, number), prim.less(number, size)]
    taken = prim.take(pixels, prim.reshape(rows, shape=(images * corners * count,)), axis=0)
    taken = prim.select(reduce(prim.multiply, inside), prim.reshape(taken, shape=(images, corners, count, channels)), 0)
    result = prim.reduce(taken * reduce(prim.multiply, weights), combine="add", axes=(1,))
    return from_channels_last(cast(prim.reshape(result, shape=(*grid.dims[:-1], channels)), x.dtype), layout)

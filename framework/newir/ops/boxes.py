"""Arithmetic on boxes. A box is (left, top, right, bottom); unless `normalized`, its corners are pixels inside it."""

from collections.abc import Sequence
from math import inf

from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.manipulation import concat, part
from newir.ops.record import op
from newir.ops.reduction import argmax
from newir.ops.segments import count_of, locate, rows_at
from newir_cinn import prim
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_equal, product
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def corners(boxes: Value, rank: int | None = None) -> tuple[Value, Value]:
    """(left, top) and (right, bottom)."""
    fits = boxes.ndim and rank in (None, boxes.ndim) and assume_equal(boxes.dims[-1], 4)
    enforce(fits, ShapeError, "boxes must have {} axes, the last of size 4, not {}", rank or "some", boxes.type)
    return part(boxes, boxes.ndim - 1, 0, 2), part(boxes, boxes.ndim - 1, 2, 2)


def area(sides: Value) -> Value:
    return sides[..., 0] * sides[..., 1]


def decoded(anchors: Value, deltas: Value, extra: int, most_growth: float | None = None) -> Value:
    """The anchors, moved by shares of their sides and grown by exponentials."""
    (low, high), (shift, growth) = corners(anchors), corners(deltas)
    sides = high - low + extra
    centre = shift * sides + (low + sides * 0.5)
    half = prim.exp(growth if most_growth is None else prim.minimum(growth, most_growth)) * sides * 0.5
    return concat([centre - half, centre + half - extra], -1)


def clipped(boxes: Value, sizes: Value, extra: int) -> Value:
    """The boxes within images of these (height, width), which broadcast against them."""
    limits = prim.take(sizes, assign_value([4], "int64", [1, 0, 1, 0]), axis=sizes.ndim - 1)
    return prim.maximum(prim.minimum(boxes, limits - extra), 0)


def image_rows(im_info: Value, count: Dim, columns: int) -> Value:
    fits = im_info.ndim == 2 and assume_equal(im_info.dims[0], count)
    enforce(fits, ShapeError, "it needs a row of sizes for each of {} images, not {}", count, im_info.type)
    return part(im_info, 1, 0, columns)


@op()
def box_coder(
    prior_box: Value,
    prior_box_var: Value | None,
    target_box: Value,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Sequence[float] = (),
) -> Value:
    """Each target as deltas from each prior, or the boxes that [rows, columns, 4] deltas make of the priors.

    In decoding, the priors go with the columns, or with `axis=1` with the rows.
    """
    kinds, extra = ["encode_center_size", "decode_center_size"], 1 - box_normalized
    enforce(code_type in kinds, ArgumentError, "the code type is one of {}, not {!r}", kinds, code_type)
    low, high = corners(prior_box, 2)
    if prior_box_var is None:
        prior_box_var = assign_value([1, 4], prior_box.dtype, variance or [1.0] * 4)
    if code_type == kinds[0]:
        sides, (first, last) = high - low + extra, (corner[:, None] for corner in corners(target_box, 2))
        shift = ((first + last) * 0.5 - (low + sides * 0.5)) / sides
        return concat([shift, prim.log(prim.absolute((last - first + extra) / sides))], -1) / prior_box_var
    enforce(axis in (0, 1), ArgumentError, "the axis is 0 or 1, not {}", axis)
    fits = target_box.ndim == 3 and assume_equal(target_box.dims[1 - axis], prior_box.dims[0])
    enforce(fits, ShapeError, "the deltas {} do not fit the priors {}", target_box.type, prior_box.type)
    priors, variances = (x[:, None] if axis else x[None] for x in (prior_box, prior_box_var))
    return prim.reshape(decoded(priors, target_box * variances, extra), shape=target_box.dims)


@op()
def box_clip(input: Value, offsets: Value, im_info: Value) -> Value:
    """Packed boxes, kept within their images as those were before scaling. An image is (height, width, scale)."""
    info, rows = image_rows(im_info, count_of(offsets), 3), input.dims[0]
    sizes = rows_at(prim.round(info[:, :2] / info[:, 2:]), locate(offsets, rows).owner)
    boxes = prim.reshape(input, shape=(rows, product(input.dims[1:]) // 4, 4))
    return prim.reshape(clipped(boxes, sizes[:, None], 1), shape=input.dims)


@op()
def iou_similarity(x: Value, y: Value, box_normalized: bool = True) -> Value:
    """The intersection over union of each box of x with each of y."""
    (x_low, x_high), (y_low, y_high) = (c[:, None] for c in corners(x, 2)), (c[None] for c in corners(y, 2))
    extra = 1 - box_normalized
    shared = area(prim.maximum(prim.minimum(x_high, y_high) - prim.maximum(x_low, y_low) + extra, 0))
    return shared / (area(x_high - x_low + extra) + area(y_high - y_low + extra) - shared + 1e-10)


@op()
def box_decoder_and_assign(
    prior_box: Value, prior_box_var: Value, target_box: Value, box_score: Value, box_clip: float = 4.135
) -> tuple[Value, Value]:
    """The box that each class's deltas make of each prior, and that of its best class other than 0, the background."""
    count, classes = box_score.dims
    deltas = prim.reshape(target_box, shape=(count, classes, 4)) * prim.reshape(prior_box_var, shape=(4,))
    boxes = decoded(prior_box[:, None], deltas, 1, box_clip)
    best = argmax(prim.select(positions(classes, 1, 2) == 0, -inf, box_score), 1)
    assigned = rows_at(
        prim.reshape(boxes, shape=(count * classes, 4)), prim.multiply(prim.iota(size=count), classes) + best
    )
    return prim.reshape(boxes, shape=target_box.dims), prim.select(best[:, None] == 0, prior_box, assigned)


@op()
def polygon_box_transform(input: Value) -> Value:
    """EAST's corners from their distances to each pixel, which is 4 of the image's. Channels alternate x and y."""
    enforce(input.ndim == 4, ShapeError, "it needs an NCHW tensor, not {}", input.type)
    _, channels, rows, columns = input.dims
    place = prim.select(positions(channels, 1, 4) % 2 == 0, positions(columns, 3, 4), positions(rows, 2, 4))
    return cast(place * 4, input.dtype) - input

"""The host primitive that draws the outlines of objects, for a detector to learn their masks from."""

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.matches import check_rows, joined, overlaps
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import sequence_count, spans
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_equal
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_FINE = 5  # COCO traces an outline on a grid that is this much finer than the mask


def _rounded(x: Array) -> Array:
    return np.asarray(np.copysign(np.floor(abs(x) + 0.5), x))


def _filled(corners: Array, size: int) -> Array:
    """A pixel is inside if the outline crosses the middle of its column an odd number of times above it."""
    points = _rounded(_FINE * corners.astype(np.float64))
    ends = np.stack([points, np.roll(points, -1, 0)])
    is_steep = np.less(*abs(ends[1] - ends[0]).T)[:, None]
    is_reversed = np.take_along_axis(ends[0] > ends[1], is_steep.astype(int), 1)
    (x0, y0), (x1, y1) = np.where(is_reversed, ends[::-1], ends).transpose(0, 2, 1)[..., None]
    middles = _FINE * (np.arange(size) + 0.5)
    slope = np.where(is_steep, (x1 - x0) / (y1 - y0), (y1 - y0) / (x1 - x0))
    shallow = np.minimum(*(_rounded(y0 + slope * (middles + side - x0)) for side in (-0.5, 0.5)))
    # The last step of a steep edge before the middle. Rounding can put it one off from the quotient.
    guess = np.floor((middles - x0) / slope)
    steep = y0 + guess - 1 + sum((x0 + slope * (guess + more) >= middles) == (x0 >= middles) for more in (0, 1))
    heights = np.where((x0 < middles) != (x1 < middles), np.where(is_steep, steep, shallow), np.inf)
    is_below = np.arange(size)[:, None, None] >= (heights + 0.5) / _FINE - 0.5
    return np.asarray(is_below.sum(1) % 2 == 1)


@primitive(Kind.HOST)
def region_masks(
    regions: TensorType,
    labels: TensorType,
    region_offsets: TensorType,
    is_usable: TensorType,
    points: TensorType,
    objects: TensorType,
    polygons: TensorType,
    corners: TensorType,
    *,
    size: int,
) -> list[TensorType]:
    """The rows of the regions with a label, the mask of the closest usable object in each, and each image's count.

    An image without such a region has one row of its background. The last three operands are offsets: of each image's
    objects, each object's polygons, and each polygon's points.
    """
    same_dtype(regions, points, kinds="f")
    check_rows(regions, "regions", None, 4)
    check_rows(labels, "labels", regions.dims[0])
    check_rows(points, "points", None, 2)
    check_rows(is_usable, "objects' classes", sequence_count(polygons))
    count, images = symbol(), sequence_count(region_offsets)
    sequence_count(corners)
    enforce(assume_equal(sequence_count(objects), images), ShapeError, "the outlines are of other images")
    enforce(size > 0, ArgumentError, "a mask cannot have a size of {}", size)
    return [tensor_type([count], int64), tensor_type([count, size, size], bool_), tensor_type([images], int64)]


@region_masks.define_reference
def _region_masks(
    regions: Array,
    labels: Array,
    region_offsets: Array,
    is_usable: Array,
    points: Array,
    objects: Array,
    polygons: Array,
    corners: Array,
    size: int,
) -> tuple[Array, ...]:
    shapes = [points[rows] for rows in spans(corners, len(points))]
    outlines = [shapes[rows] for rows in spans(polygons, len(shapes))]

    def bounds(outline: list[Array]) -> Array:
        every = np.concatenate([points[:0], *outline])
        return np.concatenate([every.min(0, initial=np.finfo(points.dtype).max), every.max(0, initial=0)])

    def draw(own: slice, members: slice) -> list[Array]:
        rows = own.start + np.flatnonzero(labels[own] > 0)
        if not len(rows):
            rows = own.start + np.flatnonzero(labels[own] == 0)[:1]
            return [rows, np.zeros((len(rows), size, size), bool), np.array([len(rows)])]
        usable = [outline for outline, counts in zip(outlines[members], is_usable[members], strict=True) if counts]
        enforce(usable, ArgumentError, "an image has a region with a label, but no object with an outline")
        masks = np.zeros((len(rows), size, size), bool)
        closest = overlaps(regions[rows], np.stack(list(map(bounds, usable)))).argmax(1)
        for mask, box, owner in zip(masks, regions[rows], closest, strict=True):
            for polygon in usable[owner]:
                mask |= _filled((polygon - box[:2]) * size / np.maximum(box[2:] - box[:2], 1), size)
        return [rows, masks, np.array([len(rows)])]

    found = map(draw, spans(region_offsets, len(regions)), spans(objects, len(outlines)))
    return tuple(joined(list(found), [np.empty(0, np.int64), np.empty((0, size, size), bool), np.empty(0, np.int64)]))

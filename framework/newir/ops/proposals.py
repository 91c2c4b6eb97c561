"""The regions that a two-stage detector looks at. Those of several images are packed, with a count for each."""

from math import log

from newir.ops.boxes import area, clipped, corners, decoded, image_rows
from newir.ops.detection import at_most
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.manipulation import concat, part
from newir.ops.record import op, unrolled
from newir.ops.segments import (
    even_offsets,
    lengths_to_offsets,
    locate,
    rows_at,
    rows_where,
    starts_of,
    tally,
    true_places,
    unroll,
    with_spare_row,
)
from newir_cinn import prim
from newir_cinn.prim import suppression
from newir_cinn.prim.ordering import order, stable_order
from newir_core.ir import Value
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import assume_equal, assume_same_dims, product
from newir_core.ir.types import int32
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_MOST_GROWTH = log(1000 / 16)


def _by_anchor(x: Value, fields: int) -> Value:
    """[images, anchors * fields, rows, columns] as rows of fields."""
    return prim.reshape(prim.transpose(x, perm=(0, 2, 3, 1)), shape=(product(x.dims) // fields, fields))


@op()
def generate_proposals(
    scores: Value,
    bbox_deltas: Value,
    im_shape: Value,
    anchors: Value,
    variances: Value,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = True,
    is_scaled: bool = False,
) -> tuple[Value, Value, Value]:
    """A region proposal network's best boxes, their scores, and the count for each image, which has at least one.

    An image is (height, width). If it `is_scaled`, a third number says by how much, and `min_size` is from before.
    """
    enforce(scores.ndim == 4, ShapeError, "the scores must be [images, anchors, rows, columns], not {}", scores.type)
    images, kinds, *grid = scores.dims
    count, extra, info = kinds * product(grid), int(pixel_offset), image_rows(im_shape, images, 2 + is_scaled)
    fits = assume_same_dims(bbox_deltas.dims, (images, 4 * kinds, *grid))
    fits = fits and all(assume_equal(product(x.dims), 4 * count) for x in (anchors, variances))
    enforce(fits, ShapeError, "the deltas {} and anchors {} do not fit {}", bbox_deltas.type, anchors.type, scores.type)
    scores = _by_anchor(prim.stop_gradient(scores), 1)
    best = order(prim.reshape(scores, shape=(images, count)), 1, at_most(count, pre_nms_top_n), True)
    rows = best + starts_of(even_offsets(images, count))[:, None]
    anchors, variances = (rows_at(prim.reshape(x, shape=(count, 4)), best) for x in (anchors, variances))
    boxes = decoded(anchors, rows_at(_by_anchor(bbox_deltas, 4), rows) * variances, extra, _MOST_GROWTH)
    boxes = prim.stop_gradient(clipped(boxes, info[:, None], extra))
    low, high = corners(boxes)
    sides = ((high - low) / info[:, None, 2:] if is_scaled else high - low) + extra
    kept = true_places(flat(prim.minimum(sides[..., 0], sides[..., 1]) >= max(min_size, 1)))
    boxes, scores = prim.reshape(boxes, shape=(product(best.dims), 4)), flat(rows_at(scores, rows))[:, None]
    counts = tally(prim.divide(kept, best.dims[1]), images)
    if nms_thresh > 0:
        settings = {"threshold": nms_thresh, "decay": eta, "extra": extra, "limit": post_nms_top_n or -1}
        survivors, counts = suppression.nms.results(rows_at(boxes, kept), lengths_to_offsets(counts), **settings)
        kept = rows_at(kept, survivors)
    image, place = unroll(prim.maximum(counts, 1))
    is_real = place < rows_at(counts, image)
    chosen = rows_at(with_spare_row(kept), rows_at(lengths_to_offsets(counts), image) + place)
    return rows_where(is_real, boxes, chosen), rows_where(is_real, scores, chosen), cast(prim.maximum(counts, 1), int32)


@op()
def collect_fpn_proposals(
    multi_level_rois: list[Value], multi_level_scores: list[Value], rois_num: list[Value], post_nms_topn: int
) -> tuple[Value, Value]:
    """The best boxes of all levels and images together, by image and then by score, and the count for each image."""
    levels = list(zip(multi_level_rois, multi_level_scores, rois_num, strict=True))
    images = concat([locate(lengths_to_offsets(counts), rois.dims[0]).owner for rois, _, counts in levels])
    scores = concat([prim.reshape(scores, shape=rois.dims[:1]) for rois, scores, _ in levels])
    best = part(stable_order(scores, axis=0, descending=True), 0, 0, minimum(scores.dims[0], post_nms_topn))
    best = rows_at(best, stable_order(rows_at(images, best), axis=0, descending=False))
    counts = tally(rows_at(images, best), product(rois_num[0].dims))
    return rows_at(prim.stop_gradient(concat(multi_level_rois)), best), cast(counts, int32)


@op()
def distribute_fpn_proposals(
    fpn_rois: Value,
    rois_num: Value,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = True,
) -> list[Value]:
    """The boxes that suit each level of a pyramid by size, each level's counts, and each box's row among them all."""
    enforce(min_level <= max_level, ArgumentError, "there are no levels from {} to {}", min_level, max_level)
    rois, count = prim.stop_gradient(fpn_rois), fpn_rois.dims[0]
    (low, high), images = corners(rois, 2), locate(lengths_to_offsets(rois_num), count).owner
    size = prim.sqrt(area(prim.select(high < low, 0, high - low + int(pixel_offset))))
    level = prim.floor(prim.log2(size / refer_scale + 1e-6) + refer_level)
    level = prim.select(level > min_level, prim.minimum(level, max_level), min_level)
    rows = [true_places(level == min_level + n) for n in unrolled(max_level - min_level + 1, "levels")]
    counts = [cast(tally(rows_at(images, chosen), product(rois_num.dims)), int32) for chosen in rows]
    restore = stable_order(stable_order(level, axis=0, descending=False), axis=0, descending=False)
    return [*(rows_at(rois, chosen) for chosen in rows), *counts, cast(restore, int32)[:, None]]

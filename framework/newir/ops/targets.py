"""What detectors learn from. The rows of all images are packed, with offsets, and an image is (height, width, scale).

True boxes are as they were before scaling. With a `key` samples are random, and without one they are the first.
"""

from collections.abc import Sequence
from math import inf

from newir.ops.boxes import corners
from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.manipulation import concat
from newir.ops.record import op
from newir.ops.segments import (
    checked_offsets,
    count_of,
    lengths_to_offsets,
    locate,
    one_for_each,
    rows_at,
    rows_where,
    starts_of,
    tally,
    true_places,
)
from newir_cinn import prim
from newir_cinn.prim import masks, matches
from newir_cinn.prim.host import check_indices
from newir_cinn.prim.ordering import stable_order
from newir_core.ir import Value
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.ir.types import float32, int32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _deltas(sources: Value, targets: Value) -> Value:
    """The shift of the centre in shares of the sides, and the logarithm of their growth."""
    (low, high), (first, last) = corners(sources), corners(targets)
    sides, wanted = high - low + 1, last - first + 1
    return concat([((first + wanted * 0.5) - (low + sides * 0.5)) / sides, prim.log(wanted / sides)], -1)


def _key_or_zero(key: Value | None) -> Value:
    return prim.full(shape=(), value=0, dtype=int64) if key is None else key


def _scales(im_info: Value, counts: Value, rows: Value) -> Value:
    """Of each row's image."""
    return rows_at(im_info[:, 2:], locate(lengths_to_offsets(counts), rows.dims[0]).owner)


def _in_own_class(x: Value, labels: Value, classes: int, elsewhere: int) -> Value:
    """Each row's numbers once for each class, of which only its own is filled in. Class 0 is the background."""
    labels = check_indices(prim.maximum(labels, 0), size=classes)[:, None, None]
    is_own = prim.select(labels > 0, labels, -1) == positions(classes, 1, 3)
    return prim.reshape(prim.select(is_own, x[:, None], elsewhere), shape=(x.dims[0], classes * x.dims[1]))


@op()
def anchor_targets(
    key: Value | None,
    anchors: Value,
    gt_boxes: Value,
    gt_labels: Value | None,
    is_crowd: Value,
    offsets: Value,
    im_info: Value,
    positive_overlap: float,
    negative_overlap: float,
    batch_size: int = -1,
    fg_fraction: float = -1.0,
    straddle: float = -1.0,
) -> tuple[Value, ...]:
    """The anchors that learn a box, its deltas and their weights; those that learn a label, and it; and both offsets.

    Without `gt_labels` every object has the label 1. A negative `batch_size` keeps all, and a negative `straddle` also
    the anchors that leave the image.
    """
    anchors, boxes, im_info = map(prim.stop_gradient, (anchors, gt_boxes, im_info))
    located, owners, counts_too, located_counts, scored, classes, scored_counts = matches.anchor_matches.results(
        *(
            _key_or_zero(key),
            anchors,
            boxes,
            one_for_each(is_crowd, boxes.dims[0], "marks of crowds"),
            offsets,
            im_info,
        ),
        batch_size=batch_size,
        fraction=fg_fraction,
        straddle=straddle,
        positive=positive_overlap,
        negative=negative_overlap,
        is_random=key is not None,
    )
    own = located - prim.multiply(prim.divide(located, anchors.dims[0]), anchors.dims[0])
    deltas = _deltas(rows_at(anchors, own), rows_at(boxes, owners) * _scales(im_info, located_counts, located))
    weights = concat([cast(counts_too, deltas.dtype)[:, None]] * 4, 1)
    labels = classes >= 0
    if gt_labels is not None:
        labels = rows_where(labels, one_for_each(gt_labels, boxes.dims[0], "labels"), classes)
    results = cast(located, int32), deltas, weights, cast(scored, int32), cast(labels, int32)[:, None]
    return *results, lengths_to_offsets(located_counts), lengths_to_offsets(scored_counts)


@op()
def region_targets(
    key: Value | None,
    rois: Value,
    max_overlap: Value | None,
    roi_offsets: Value,
    gt_boxes: Value,
    gt_classes: Value,
    is_crowd: Value,
    offsets: Value,
    im_info: Value,
    batch_size_per_im: int,
    fg_fraction: float,
    fg_thresh: float,
    bg_thresh_lo: float,
    bg_thresh_hi: float,
    bbox_reg_weights: Sequence[float],
    class_nums: int,
    is_cls_agnostic: bool = False,
) -> tuple[Value, ...]:
    """A sample of the regions and true boxes: they, their labels, deltas and weights by class, overlaps, and offsets.

    With an earlier stage's `max_overlap` it keeps all, except those without area and that stage's true boxes.
    """
    rois, boxes, im_info = map(prim.stop_gradient, (rois, gt_boxes, im_info))
    is_usable = prim.iota(size=rois.dims[0]) >= 0
    if max_overlap is not None:
        low, high = corners(rois / _scales(im_info, roi_offsets[1:] - roi_offsets[:-1], rois), 2)
        sides = high - low + 1
        is_usable = (prim.minimum(sides[:, 0], sides[:, 1]) > 0) * (flat(max_overlap) < 1)
    regions, owners, overlaps, counts = matches.region_matches.results(
        *(_key_or_zero(key), rois, is_usable, roi_offsets),
        *(boxes, one_for_each(is_crowd, boxes.dims[0], "marks of crowds"), offsets, im_info),
        batch_size=batch_size_per_im,
        keeps_all=max_overlap is not None,
        fraction=fg_fraction,
        positive=fg_thresh,
        lowest=bg_thresh_lo,
        highest=bg_thresh_hi,
        is_random=key is not None,
    )
    labels = rows_where(owners >= 0, one_for_each(gt_classes, boxes.dims[0], "classes"), owners)
    deltas = _deltas(regions, rows_where(owners >= 0, boxes, owners)) / assign_value([4], rois.dtype, bbox_reg_weights)
    places, ones = (
        prim.minimum(labels, 1) if is_cls_agnostic else labels,
        prim.full(shape=deltas.dims, value=1, dtype=rois.dtype),
    )
    targets, weights = (_in_own_class(x, places, class_nums, 0) for x in (deltas, ones))
    regions = regions * _scales(im_info, counts, regions)
    return regions, cast(labels, int32)[:, None], targets, weights, overlaps, lengths_to_offsets(counts)


@op()
def mask_targets(
    rois: Value,
    labels: Value,
    roi_offsets: Value,
    gt_classes: Value,
    is_crowd: Value,
    points: Value,
    levels: list[Value],
    im_info: Value,
    num_classes: int,
    resolution: int,
) -> tuple[Value, ...]:
    """The regions with a label, their places in their images, their masks by class with -1 for the others, and offsets.

    The `levels` are the offsets of each image's objects, each object's polygons and each polygon's points.
    An image without such a region gets its first one, with nothing to learn.
    """
    enforce(len(levels) == 3, ArgumentError, "the outlines need three levels of offsets, not {}", len(levels))
    matches.check_rows(im_info.type, "images' sizes", count_of(roi_offsets), 3)
    objects, (image, place) = count_of(levels[1]), locate(roi_offsets, rois.dims[0])
    is_usable = (one_for_each(gt_classes, objects, "classes") > 0) * (one_for_each(is_crowd, objects, "marks") == 0)
    labels, scales = one_for_each(labels, rois.dims[0], "labels"), rows_at(prim.stop_gradient(im_info)[:, 2:], image)
    regions = prim.stop_gradient(rois) / scales
    operands = regions, labels, roi_offsets, is_usable, prim.stop_gradient(points), *levels
    rows, drawn, counts = masks.region_masks.results(*operands, size=resolution)
    drawn = prim.reshape(cast(drawn, int32), shape=(rows.dims[0], resolution * resolution))
    labels, place = rows_at(labels, rows), rows_at(place, rows)
    regions = rows_at(regions * scales, prim.select(labels > 0, rows, rows - place))
    return (
        regions,
        cast(place, int32)[:, None],
        _in_own_class(drawn, labels, num_classes, -1),
        lengths_to_offsets(counts),
    )


@op()
def target_assign(
    x: Value, offsets: Value, matches: Value, negatives: Value | None, negative_offsets: Value | None, mismatch: int = 0
) -> tuple[Value, Value]:
    """For each image and prior, the row of x that it matches, or else `mismatch`; and a weight of 1 for a match.

    x is [rows, priors or 1, numbers]. The priors among the `negatives` get `mismatch` too, but with a weight.
    """
    fits = x.ndim == 3 and matches.ndim == 2 and assume_equal(matches.dims[0], count_of(offsets))
    enforce(fits, ShapeError, "the targets {} do not fit the matches {}", x.type, matches.type)
    (rows, columns, width), (images, priors), places = x.dims, matches.dims, cast(matches, int64)
    is_matched = counts = places >= 0
    starts = starts_of(checked_offsets(offsets, rows))
    owners = check_indices(prim.select(is_matched, starts[:, None] + places + 1, 0), size=rows + 1) - 1
    if negatives is not None and negative_offsets is not None:
        listed = check_indices(one_for_each(negatives, negatives.dims[0], "negatives"), size=priors)
        marks = tally(prim.multiply(locate(negative_offsets, listed.dims[0]).owner, priors) + listed, images * priors)
        marks = prim.reshape(marks, shape=matches.dims)
        is_matched, counts = is_matched * (marks == 0), is_matched + (marks > 0)
    column = positions(priors, 1, 2)
    index = prim.multiply(owners, columns) + column - prim.multiply(prim.divide(column, columns), columns)
    table = prim.reshape(prim.stop_gradient(x), shape=(rows * columns, width))
    return rows_where(is_matched, table, index, mismatch), cast(counts, float32)[..., None]


@op()
def mine_hard_examples(
    loss: Value, matches: Value, overlaps: Value, ratio: float, threshold: float, sample_size: int | None = None
) -> tuple[Value, Value, Value]:
    """Each image's unmatched priors with the highest loss, their offsets, and the matches.

    It takes `ratio` for each match, among those that overlap less than the threshold. With a `sample_size` it takes
    that many among all priors instead, and drops the matches that are not among them.
    """
    fits = matches.ndim == 2 and all(assume_same_dims(x.dims, matches.dims) for x in (loss, overlaps))
    enforce(fits, ShapeError, "the loss {} and overlaps {} do not fit {}", loss.type, overlaps.type, matches.type)
    loss, (images, priors) = prim.stop_gradient(loss), matches.dims
    is_free = matches < 0 if sample_size is not None else (matches == -1) * (overlaps < threshold)
    merit = loss if sample_size is not None else prim.select(is_free, loss, -inf)
    ranks = stable_order(stable_order(merit, axis=1, descending=True), axis=1, descending=False)
    if sample_size is None:
        found = prim.reduce(cast(matches != -1, float32), combine="add", axes=(1,))
        is_hard = ranks < cast(prim.reshape(found, shape=(images, 1)) * ratio, int64)
    else:
        is_hard = ranks < sample_size
        matches = prim.select(is_free + is_hard, matches, -1)
    places = true_places(flat(is_free * is_hard))
    owners = prim.divide(places, priors)
    negatives = cast(places - prim.multiply(owners, priors), int32)[:, None]
    return negatives, lengths_to_offsets(tally(owners, images)), matches

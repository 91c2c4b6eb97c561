"""YOLO's head. For each anchor and cell it predicts a centre, a size, that there is an object, and its class."""

from newir.ops.activation import sigmoid
from newir.ops.boxes import area, corners
from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.manipulation import concat, part
from newir.ops.record import Ints, op
from newir.ops.reduction import argmax
from newir.ops.segments import rows_at
from newir_cinn import prim
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.ir.types import int32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _cells(x: Value, count: int, classes: int, skipped: int = 0) -> Value:
    """[images, anchors, rows, columns, fields]."""
    fields = 5 + classes
    fits = x.ndim == 4 and assume_equal(x.dims[1], skipped + count * fields)
    enforce(fits, ShapeError, "{} does not fit {} anchors and {} classes", x.type, count, classes)
    cells = prim.reshape(part(x, 1, skipped, count * fields), shape=(x.dims[0], count, fields, *x.dims[2:]))
    return prim.transpose(cells, perm=(0, 1, 3, 4, 2))


def _pair(across: Value | Dim, down: Value | Dim, like: Value) -> Value:
    """The two on a last axis, as `like`'s dtype."""
    both = (n if isinstance(n, Value) else prim.full(shape=(), value=n, dtype=int64) for n in (across, down))
    return cast(prim.select(positions(2, like.ndim - 1, like.ndim) == 0, *both), like.dtype)


def _centres(cells: Value, scale: float) -> Value:
    """In cells."""
    corner = _pair(positions(cells.dims[3], 3, 5), positions(cells.dims[2], 2, 5), cells)
    return corner + sigmoid(cells[..., :2]) * scale - 0.5 * (scale - 1)


@op()
def yolo_box(
    x: Value,
    img_size: Value,
    anchors: Ints,
    class_num: int,
    conf_thresh: float = 0.01,
    downsample_ratio: int = 32,
    clip_bbox: bool = True,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Value, Value]:
    """The boxes and class scores that a YOLO head predicts, with zeros for those of too little confidence."""
    count = len(anchors) // 2
    cells = _cells(x, count, class_num, count * iou_aware)
    images, _, rows, columns = x.dims
    fits = assume_same_dims(img_size.dims, (images, 2))
    enforce(fits, ShapeError, "it needs a height and a width for each image, not {}", img_size.type)
    confidence = sigmoid(cells[..., 4:5])
    if iou_aware:
        overlap = sigmoid(part(x, 1, 0, count))[..., None]
        confidence = confidence ** (1 - iou_aware_factor) * overlap**iou_aware_factor
    size, grid = prim.reshape(cast(img_size, x.dtype)[:, ::-1], shape=(images, 1, 1, 1, 2)), _pair(columns, rows, cells)
    centre = _centres(cells, scale_x_y) * size / grid
    sides = assign_value([1, count, 1, 1, 2], x.dtype, anchors) * size / (grid * downsample_ratio)
    half = prim.exp(cells[..., 2:4]) * sides * 0.5
    low, high = centre - half, centre + half
    boxes = concat([prim.maximum(low, 0), prim.minimum(high, size - 1)] if clip_bbox else [low, high], -1)

    def listed(values: Value) -> Value:
        kept = prim.select(confidence < conf_thresh, 0, values)
        return prim.reshape(kept, shape=(images, count * rows * columns, values.dims[-1]))

    return listed(boxes), listed(confidence * sigmoid(cells[..., 5:]))


def _overlap(centre: Value | float, sides: Value, other_centre: Value | float, other_sides: Value) -> Value:
    high = prim.minimum(centre + sides * 0.5, other_centre + other_sides * 0.5)
    shared = area(prim.maximum(high - prim.maximum(centre - sides * 0.5, other_centre - other_sides * 0.5), 0))
    return shared / (area(sides) + area(other_sides) - shared)


def _cross_entropy(logits: Value, labels: Value | float) -> Value:
    is_positive = logits > 0
    return (
        prim.select(is_positive, logits, 0)
        - logits * labels
        + prim.log1p(prim.exp(prim.select(is_positive, -logits, logits)))
    )


@op()
def yolo_loss(
    x: Value,
    gt_box: Value,
    gt_label: Value,
    gt_score: Value | None,
    anchors: Ints,
    anchor_mask: Ints,
    class_num: int,
    ignore_thresh: float = 0.7,
    downsample_ratio: int = 32,
    use_label_smooth: bool = True,
    scale_x_y: float = 1.0,
) -> tuple[Value, Value, Value]:
    """Each image's YOLOv3 loss; each prediction's weight as an object, or -1 if it is ignored; each box's anchor.

    A true box is (x, y, width, height) in shares of the image, and one without an area is padding. It trains the
    anchor that is most like it, if that is among this head's, which `anchor_mask` lists. Its anchor is -1 otherwise.
    """
    count, kinds = len(anchor_mask), len(anchors) // 2
    enforce(set(anchor_mask) <= set(range(kinds)), ArgumentError, "there are no anchors {}", list(anchor_mask))
    cells, (centre, sides) = _cells(x, count, class_num), corners(prim.stop_gradient(gt_box), 3)
    (images, _, rows, columns, fields), boxes = cells.dims, gt_box.dims[1]
    places = count * rows * columns
    grid = prim.full(shape=(), value=rows, dtype=x.dtype)  # Paddle measures both ways by the rows
    shapes = assign_value([kinds, 2], x.dtype, anchors) / (grid * downsample_ratio)
    is_real = prim.minimum(sides[..., 0], sides[..., 1]) >= 1e-6

    own_shapes = rows_at(shapes, assign_value([1, count, 1, 1], int64, anchor_mask))
    guesses = _centres(cells, scale_x_y) / grid, prim.exp(cells[..., 2:4]) * own_shapes
    guessed_centre, guessed_sides = (prim.reshape(prim.stop_gradient(y), shape=(images, places, 1, 2)) for y in guesses)
    overlaps = _overlap(guessed_centre, guessed_sides, centre[:, None], sides[:, None])
    is_ignored = (is_real[:, None] & (overlaps > ignore_thresh)).any(2)

    kind = argmax(_overlap(0, sides[:, :, None], 0, shapes[None, None]), 2)
    numbers = [list(anchor_mask).index(number) if number in anchor_mask else -1 for number in range(kinds)]
    anchor = prim.select(is_real, rows_at(assign_value([kinds], int64, numbers), kind), -1)
    corner = prim.floor(centre * _pair(columns, rows, centre))
    place = prim.multiply(prim.multiply(anchor, rows) + cast(corner[..., 1], int64), columns) + cast(
        corner[..., 0], int64
    )
    row = prim.multiply(positions(images, 0, 2), places) + place
    chosen = rows_at(prim.reshape(cells, shape=(images * places, fields)), row)
    score = cast(anchor >= 0, x.dtype) * (1 if gt_score is None else prim.stop_gradient(gt_score))
    growth = prim.log(prim.select(is_real[..., None], sides, 1) / rows_at(shapes, kind))
    misplacement = _cross_entropy(chosen[..., :2], centre * grid - corner) + prim.absolute(chosen[..., 2:4] - growth)
    doubt = min(1 / class_num, 1 / 40) * use_label_smooth
    labels = cast(cast(gt_label, int64)[..., None] == prim.iota(size=class_num), x.dtype) * (1 - 2 * doubt) + doubt
    by_box = (misplacement.sum(2) * (2 - area(sides)) + _cross_entropy(chosen[..., 5:], labels).sum(2)) * score

    # A spare last place takes the boxes that have no anchor here.
    weights = prim.pad(flat(-cast(is_ignored, x.dtype)), low=(0,), high=(1,))
    row = prim.select((anchor >= 0) & (place >= 0) & prim.less(place, places), row, images * places)
    weights = prim.put(weights, flat(row), prim.reshape(score, shape=(images * boxes,)), combine="assign")
    weights = prim.reshape(part(weights, 0, 0, images * places), shape=cells.dims[:4])
    is_object = weights > 1e-5
    by_cell = _cross_entropy(cells[..., 4], cast(is_object, x.dtype)) * prim.select(
        is_object, weights, cast(weights > -0.5, x.dtype)
    )
    return by_box.sum(1) + by_cell.sum([1, 2, 3]), weights, cast(anchor, int32)

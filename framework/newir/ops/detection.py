"""Choosing among boxes. Detections are rows of (label, score, box), and no gradient passes through them.

The boxes of several images are packed, with a count for each image. A limit of -1 is none.
"""

from math import inf

from newir.ops.boxes import area, clipped, corners, decoded, image_rows
from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.manipulation import concat
from newir.ops.record import op
from newir.ops.segments import (
    even_offsets,
    lengths_to_offsets,
    rows_at,
    rows_where,
    starts_of,
)
from newir_cinn import prim
from newir_cinn.prim import segments, suppression
from newir_cinn.prim.ordering import order, stable_order
from newir_core.ir import Dim, Value
from newir_core.ir.dims import minimum
from newir_core.ir.types import int32, int64
from newir_core.utils.errors import ArgumentError, enforce


@op()
def multiclass_nms3(
    bboxes: Value,
    scores: Value,
    rois_num: Value | None,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Value, ...]:
    """The detections, each one's index among all boxes, and the count for each image.

    It takes [images, boxes, 4] and [images, classes, boxes]; or [regions, classes, 4], [regions, classes] and counts.
    """
    primitive, operands = suppression.multiclass_nms, [prim.stop_gradient(bboxes), prim.stop_gradient(scores)]
    if scores.ndim == 2 and rois_num is not None:
        primitive, operands = suppression.regional_nms, [*operands, lengths_to_offsets(rois_num)]
    return primitive.results(
        *operands,
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=nms_threshold,
        normalized=normalized,
        nms_eta=nms_eta,
        background_label=background_label,
    )


@op()
def matrix_nms(
    bboxes: Value,
    scores: Value,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0.0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
) -> tuple[Value, ...]:
    """Like `multiclass_nms3`, but overlapping a better box lowers a score, which must stay over `post_threshold`."""
    return suppression.matrix_nms.results(
        prim.stop_gradient(bboxes),
        prim.stop_gradient(scores),
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        post_threshold=post_threshold,
        use_gaussian=use_gaussian,
        gaussian_sigma=gaussian_sigma,
        background_label=background_label,
        normalized=normalized,
    )


@op()
def nms(x: Value, threshold: float = 1.0) -> Value:
    """For boxes that come best first, the positions of those that no earlier survivor overlaps by over `threshold`."""
    boxes, offsets = prim.stop_gradient(x), even_offsets(1, x.dims[0])
    # Two boxes without area would overlap by 0 / 0, and Paddle keeps both. One that is inside out meets nothing.
    nowhere = prim.select(prim.iota(size=4)[None] < 2, prim.full(shape=(), value=inf, dtype=x.dtype), -inf)
    low, high = corners(boxes)
    boxes = prim.select(area(high - low)[:, None] == 0, nowhere, boxes)
    return suppression.nms.results(boxes, offsets, threshold=threshold, decay=1, extra=0, limit=-1)[0]


def at_most(count: Dim, limit: int) -> Dim:
    return minimum(count, limit) if limit > 0 else count


@op()
def retinanet_detection_output(
    bboxes: list[Value],
    scores: list[Value],
    anchors: list[Value],
    im_info: Value,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
) -> tuple[Value, Value]:
    """Each image's detections by falling score, with labels from 1, and their counts. Boxes are as before scaling.

    Each level has [images, anchors, 4] deltas and [images, anchors, classes] scores. The last has no threshold.
    """
    images, _, classes = scores[0].dims
    info, boxes, by_class = image_rows(im_info, images, 3)[:, None], [], []
    for level, (deltas, values, priors) in enumerate(zip(bboxes, scores, anchors, strict=True), 1):
        count = values.dims[1]
        values = prim.reshape(values, shape=(images, count * classes))
        best = order(values, 1, at_most(count * classes, nms_top_k), True)
        anchor, firsts = prim.divide(best, classes), prim.multiply(positions(images, 0, 2), count)
        deltas = rows_at(prim.reshape(deltas, shape=(images * count, 4)), firsts + anchor)
        boxes.append(decoded(rows_at(priors, anchor), deltas, 1) / info[..., 2:])
        values = rows_at(flat(values), prim.multiply(firsts, classes) + best)[:, None]
        is_own = prim.fmod(best, classes)[:, None] == positions(classes, 1, 3)
        by_class.append(prim.select(is_own & (values > score_threshold * (level < len(scores))), values, -inf))
    inside = clipped(concat(boxes, 1), prim.round(info[..., :2] / info[..., 2:]), 1)
    settings = -inf, -1, keep_top_k, nms_threshold, False, nms_eta, -1
    rows, index, counts = multiclass_nms3(inside, concat(by_class, 2), None, *settings)
    ranking = stable_order(rows[:, 1], axis=0, descending=True)
    image = prim.divide(rows_at(cast(flat(index), int64), ranking), inside.dims[1])
    rows = rows_at(rows, rows_at(ranking, stable_order(image, axis=0, descending=False)))
    return rows + cast(prim.iota(size=6) == 0, rows.dtype), counts


@op()
def bipartite_match(
    dist_mat: Value, offsets: Value, match_type: str = "bipartite", dist_threshold: float = 0.5
) -> tuple[Value, Value]:
    """For each sequence of rows and each column, the place of the row that it is paired with, or -1, and their entry.

    Pairs with large entries go first. "per_prediction" gives a column that is left its best row, if that is enough.
    """
    kinds = ["bipartite", "per_prediction"]
    enforce(match_type in kinds, ArgumentError, "the match type is one of {}, not {!r}", kinds, match_type)
    matrix, starts = prim.stop_gradient(dist_mat), starts_of(offsets)[:, None]
    places = suppression.greedy_matches(matrix, offsets)

    def entries(rows: Value, is_real: Value) -> Value:
        columns = matrix.dims[1]
        return rows_where(is_real, flat(matrix), prim.multiply(rows, columns) + prim.iota(size=columns))

    if match_type == "per_prediction":
        best = segments.segment_argmax(matrix, offsets)
        is_enough = entries(best, best >= 0) >= max(dist_threshold, 1e-6)
        places = prim.select((places < 0) & is_enough, best - starts, places)
    return cast(places, int32), entries(places + starts, places >= 0)

"""Ops on polygons, such as rotated boxes."""

from newir.ops.record import op
from newir.ops.segments import rows_at
from newir_cinn import prim
from newir_cinn.prim import polygons
from newir_cinn.prim.ordering import stable_order
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ShapeError, enforce


@op()
def polygon_nms(
    corners: Value,
    scores: Value,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Value, ...]:
    """`multiclass_nms3` for polygons of 4, 8, 12 or 16 corners, whose edges do not cross."""
    return polygons.polygon_nms.results(
        prim.stop_gradient(corners),
        prim.stop_gradient(scores),
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=nms_threshold,
        nms_eta=nms_eta,
        background_label=background_label,
    )


@op()
def rbox_iou(x: Value, y: Value) -> Value:
    """The intersection over union of each rotated box of x with each of y.

    A box is x and y of its centre, its width, its height, and its angle in radians.
    """
    return polygons.rotated_overlaps(prim.stop_gradient(x), prim.stop_gradient(y), is_paired=False)


@op()
def matched_rbox_iou(x: Value, y: Value) -> Value:
    """The intersection over union of the rotated boxes in each row."""
    return polygons.rotated_overlaps(prim.stop_gradient(x), prim.stop_gradient(y), is_paired=True)


@op()
def nms_rotated(boxes: Value, scores: Value, threshold: float) -> Value:
    """The rows of the rotated boxes that no better survivor overlaps by more than the threshold, best first."""
    fits = assume_same_dims(scores.dims, boxes.dims[:1])
    enforce(fits, ShapeError, "the scores {} do not fit the boxes {}", scores.type, boxes.type)
    best = stable_order(prim.stop_gradient(scores), axis=0, descending=True)
    return rows_at(best, polygons.rotated_nms(rows_at(prim.stop_gradient(boxes), best), threshold=threshold))

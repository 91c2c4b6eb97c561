"""Ops on polygons, such as rotated boxes."""

from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim import polygons
from newir_core.ir import Value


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

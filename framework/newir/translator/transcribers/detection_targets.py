"""The ops that choose what Paddle 1's detectors learn from."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of, offsets_of, without_lod
from newir.translator.registry import Outputs, transcribes
from newir_core.ir import Value
from newir_core.ir.types import int32
from newir_core.utils.errors import UnsupportedError, enforce


def _by_image(slots: str, values: Sequence[Value], offsets: Value) -> dict[str, Value]:
    return {slot: ops.with_lod(x, [offsets]) for slot, x in zip(slots.split(), values, strict=True)}


def _key(op: LegacyOp) -> Value | None:
    return op.random_key() if op.attr("use_random", True) else None


def _anchor_targets(
    op: LegacyOp, key: Value | None, labels: Value | None, *settings: float
) -> tuple[dict[str, Value], Value]:
    boxes = op.input("GtBoxes")
    operands = key, op.input("Anchor"), boxes, labels, op.input("IsCrowd"), offsets_of(boxes), op.input("ImInfo")
    *results, located, scored = ops.anchor_targets(*operands, *settings)
    outputs = _by_image("LocationIndex TargetBBox BBoxInsideWeight", results[:3], located)
    return outputs | _by_image("ScoreIndex TargetLabel", results[3:], scored), located


@transcribes("rpn_target_assign")
def rpn_target_assign(op: LegacyOp) -> Outputs:
    overlaps = op.attr("rpn_positive_overlap", 0.7), op.attr("rpn_negative_overlap", 0.3)
    sample = op.attr("rpn_batch_size_per_im", 256), op.attr("rpn_fg_fraction", 0.25)
    return _anchor_targets(op, _key(op), None, *overlaps, *sample, op.attr("rpn_straddle_thresh", 0.0))[0]


@transcribes("retinanet_target_assign")
def retinanet_target_assign(op: LegacyOp) -> Outputs:
    """It counts one object too many, so that a loss can be divided by the count."""
    overlaps = op.attr("positive_overlap", 0.5), op.attr("negative_overlap", 0.4)
    outputs, offsets = _anchor_targets(op, None, op.input("GtLabels"), *overlaps)
    counts = ops.unsqueeze(ops.cast(ops.offsets_to_lengths(offsets) + 1, int32), [1])
    return outputs | _by_image("ForegroundNumber", [counts], ops.even_offsets(counts.dims[0], 1))


@transcribes("generate_proposal_labels")
def generate_proposal_labels(op: LegacyOp) -> Outputs:
    rois, boxes, earlier = op.input("RpnRois"), op.input("GtBoxes"), op.optional_input("MaxOverlap")
    is_cascade = op.attr("is_cascade_rcnn", False)
    enforce(not is_cascade or earlier is not None, UnsupportedError, "it is a cascade's stage without MaxOverlap")
    regions = rois, earlier if is_cascade else None, offsets_of(rois)
    truth = boxes, op.input("GtClasses"), op.input("IsCrowd"), offsets_of(boxes), op.input("ImInfo")
    settings = op.given("batch_size_per_im fg_fraction fg_thresh bg_thresh_lo bg_thresh_hi bbox_reg_weights")
    *results, offsets = ops.region_targets(
        _key(op), *regions, *truth, **settings, **op.given("class_nums is_cls_agnostic")
    )
    slots = "Rois LabelsInt32 BboxTargets BboxInsideWeights MaxOverlapWithGT BboxOutsideWeights"
    return _by_image(slots, [*results, results[3]], offsets)


@transcribes("generate_mask_labels")
def generate_mask_labels(op: LegacyOp) -> Outputs:
    rois, points = op.input("Rois"), op.input("GtSegms")
    regions = rois, op.input("LabelsInt32"), offsets_of(rois)
    truth = op.input("GtClasses"), op.input("IsCrowd"), points, lod_of(points), op.input("ImInfo")
    *results, offsets = ops.mask_targets(*regions, *truth, op.attr("num_classes"), op.attr("resolution"))
    return _by_image("MaskRois RoiHasMaskInt32 MaskInt32", results, offsets)


@transcribes("target_assign")
def target_assign(op: LegacyOp) -> Outputs:
    x, negatives = op.input("X"), op.optional_input("NegIndices")
    listed = negatives, None if negatives is None else offsets_of(negatives)
    results = ops.target_assign(x, offsets_of(x), op.input("MatchIndices"), *listed, op.attr("mismatch_value", 0))
    return dict(zip(("Out", "OutWeight"), map(without_lod, results), strict=True))


@transcribes("mine_hard_examples")
def mine_hard_examples(op: LegacyOp) -> Outputs:
    """Each kind of mining has its own settings, and only `hard_example` looks at the loss of the boxes."""
    kind, loss, box_loss = op.attr("mining_type", "max_negative"), op.input("ClsLoss"), op.optional_input("LocLoss")
    enforce(kind in ("max_negative", "hard_example"), UnsupportedError, "its mining_type is {}", kind)
    size, settings = op.attr("sample_size", 0), (op.attr("neg_pos_ratio", 1.0), op.attr("neg_dist_threshold", 0.5))
    loss = loss if box_loss is None or kind == "max_negative" else loss + box_loss
    operands = loss, op.input("MatchIndices"), op.input("MatchDist")
    negatives, offsets, matches = ops.mine_hard_examples(*operands, *settings, size if kind == "hard_example" else None)
    return _by_image("NegIndices", [negatives], offsets) | {"UpdatedMatchIndices": matches}

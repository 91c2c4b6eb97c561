"""Anchors, boxes, suppression, proposals and regions of interest.

Paddle 1 divides boxes among images by a LoD, and later versions by a tensor of counts.
"""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of, offsets_of, sequences_or_whole, without_lod
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import Dim, Value
from newir_core.ir.dims import maximum, minimum

renames(
    {
        "anchor_generator": Renaming("anchor_generator", "Input", outputs="Anchors Variances"),
        "box_coder": Renaming("box_coder", "PriorBox PriorBoxVar TargetBox"),
        "iou_similarity": Renaming("iou_similarity", "X Y"),
        "polygon_box_transform": Renaming("polygon_box_transform", "Input"),
        "yolo_box": Renaming("yolo_box", "X ImgSize", outputs="Boxes Scores"),
        "yolov3_loss": Renaming("yolo_loss", "X GTBox GTLabel GTScore", outputs="Loss ObjectnessMask GTMatchMask"),
        "box_decoder_and_assign": Renaming(
            "box_decoder_and_assign", "PriorBox PriorBoxVar TargetBox BoxScore", outputs="DecodeBox OutputAssignBox"
        ),
        "matrix_nms": Renaming("matrix_nms", "BBoxes Scores", outputs="Out Index RoisNum"),
        "nms": Renaming("nms", "Boxes", {"threshold": "iou_threshold"}),
    }
)
respells(
    {
        "prior_box": Respelling("prior_box", "Input Image", outputs="Boxes Variances"),
        "anchor_generator": Respelling("anchor_generator", "Input", outputs="Anchors Variances"),
        "box_coder": Respelling("box_coder", "PriorBox PriorBoxVar TargetBox"),
        "box_clip": Respelling("box_clip", "Input ImInfo"),
        "yolo_box": Respelling("yolo_box", "X ImgSize", outputs="Boxes Scores"),
        "yolo_loss": Respelling("yolov3_loss", "X GTBox GTLabel GTScore", outputs="Loss ObjectnessMask GTMatchMask"),
        "multiclass_nms3": Respelling("multiclass_nms3", "BBoxes Scores RoisNum", outputs="Out Index NmsRoisNum"),
        "matrix_nms": Respelling("matrix_nms", "BBoxes Scores", outputs="Out Index RoisNum"),
        "nms": Respelling("nms", "Boxes", {"threshold": "iou_threshold"}),
        "bipartite_match": Respelling("bipartite_match", "DistMat", outputs="ColToRowMatchIndices ColToRowMatchDist"),
        "generate_proposals": Respelling(
            "generate_proposals_v2",
            "Scores BboxDeltas ImShape Anchors Variances",
            {"pre_nms_top_n": "pre_nms_topN", "post_nms_top_n": "post_nms_topN"},
            "RpnRois RpnRoiProbs RpnRoisNum",
        ),
        "collect_fpn_proposals": Respelling(
            "collect_fpn_proposals",
            "MultiLevelRois MultiLevelScores MultiLevelRoIsNum",
            {"post_nms_topn": "post_nms_topN"},
            "FpnRois RoisNum",
        ),
        "distribute_fpn_proposals": Respelling(
            "distribute_fpn_proposals", "FpnRois RoisNum", outputs="MultiFpnRois MultiLevelRoIsNum RestoreIndex"
        ),
        "roi_align": Respelling("roi_align", "X ROIs RoisNum"),
        "roi_pool": Respelling("roi_pool", "X ROIs RoisNum", outputs="Out Argmax"),
        "psroi_pool": Respelling("psroi_pool", "X ROIs RoisNum"),
        "deformable_conv": Respelling("deformable_conv", "Input Offset Filter Mask"),
    }
)


def _counts(op: LegacyOp, boxes: Value, *slots: str) -> Value:
    given = [counts for slot in slots for counts in op.inputs(slot)]
    return given[0] if given else ops.offsets_to_lengths(offsets_of(boxes))


def _by_image(counts: Value, *values: Value) -> list[Value]:
    offsets = ops.lengths_to_offsets(counts)
    return [ops.with_lod(x, [offsets]) for x in values]


@transcribes("prior_box")
def prior_box(op: LegacyOp) -> Outputs:
    """Only the features' shape counts, so a quantised model passes its levels."""
    x, image = op.input("Input"), op.input("Image")
    sizes = op.given("min_sizes max_sizes aspect_ratios variances flip clip min_max_aspect_ratios_order")
    x = x if x.dtype.kind == "f" else ops.cast(x, "float32")
    boxes, variances = ops.prior_box(x, image, **sizes, **op.given("step_w step_h offset"))
    return {"Boxes": boxes, "Variances": variances}


@transcribes("density_prior_box")
def density_prior_box(op: LegacyOp) -> Outputs:
    settings = op.given("densities fixed_sizes fixed_ratios variances clip step_w step_h offset")
    results = ops.density_prior_box(op.input("Input"), op.input("Image"), **settings)
    if op.attr("flatten_to_2d", False):
        results = [ops.flatten(x, 0, 2) for x in results]
    return dict(zip(("Boxes", "Variances"), results, strict=True))


@transcribes("box_clip")
def box_clip(op: LegacyOp) -> Value:
    boxes = op.input("Input")
    return ops.box_clip(boxes, sequences_or_whole(boxes), op.input("ImInfo"))


@transcribes("bipartite_match")
def bipartite_match(op: LegacyOp) -> Outputs:
    matrix = op.input("DistMat")
    places, entries = ops.bipartite_match(matrix, sequences_or_whole(matrix), **op.given("match_type dist_threshold"))
    return {"ColToRowMatchIndices": places, "ColToRowMatchDist": entries}


def _or_minus_one(rows: Value, offsets: Value) -> Value:
    """No detections at all become [[-1]], as one sequence."""
    count, levels = rows.dims[0], offsets.dims[0]
    any_found = minimum(count, 1)
    rows = ops.concat([rows, ops.full([1, rows.dims[1]], -1, rows.dtype)])
    offsets = ops.concat([ops.assign_value([2], "int64", [0, 1]), offsets])
    return ops.with_lod(
        _corner(rows, [0, 0], [maximum(count, 1), 1 + (rows.dims[1] - 1) * any_found]),
        [_corner(offsets, [2 * any_found], [any_found * levels + 2 * (1 - any_found)])],
    )


def _corner(x: Value, starts: Sequence[Dim], sizes: Sequence[Dim]) -> Value:
    return ops.subscript(x, starts, sizes, [1] * x.ndim, sizes)


@transcribes("multiclass_nms", "multiclass_nms2", "multiclass_nms3")
def multiclass_nms(op: LegacyOp) -> Outputs:
    boxes, scores = op.input("BBoxes"), op.input("Scores")
    op.ignore("RoisNum")  # a batch of scores says by its shape which image they are of
    settings = op.given("score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta background_label")
    regions = _counts(op, boxes, "RoisNum") if scores.ndim == 2 else None
    if isinstance(width := boxes.dims[-1], int) and width > 4 and regions is None:
        settings.pop("normalized", None)  # a polygon's area is never counted in pixels
        rows, index, counts = ops.polygon_nms(boxes, scores, **settings)
    else:
        rows, index, counts = ops.multiclass_nms3(boxes, scores, regions, **settings)
    if op.type == "multiclass_nms":
        return _or_minus_one(rows, ops.lengths_to_offsets(counts))
    if op.type == "multiclass_nms2":
        rows, index = _by_image(counts, rows, index)
    return {"Out": rows, "Index": index, "NmsRoisNum": counts}


@transcribes("retinanet_detection_output")
def retinanet_detection_output(op: LegacyOp) -> Outputs:
    levels = map(op.inputs, ("BBoxes", "Scores", "Anchors"))
    settings = op.given("score_threshold nms_top_k keep_top_k nms_threshold nms_eta")
    rows, counts = ops.retinanet_detection_output(*levels, op.input("ImInfo"), **settings)
    return _by_image(counts, rows)


@transcribes("generate_proposals", "generate_proposals_v2")
def generate_proposals(op: LegacyOp) -> Outputs:
    is_first = op.type == "generate_proposals"
    slots = "Scores", "BboxDeltas", "ImInfo" if is_first else "ImShape", "Anchors", "Variances"
    limits, settings = (
        (op.attr("pre_nms_topN"), op.attr("post_nms_topN")),
        op.given("nms_thresh min_size eta pixel_offset"),
    )
    boxes, scores, counts = ops.generate_proposals(*map(op.input, slots), *limits, **settings, is_scaled=is_first)
    boxes, scores = _by_image(counts, boxes, scores)
    return {
        "RpnRois": boxes,
        "RpnRoiProbs": scores,
        "RpnRoisNum": counts,
        "RpnRoisLod": ops.cumsum(ops.cast(counts, "int64")),
    }


@transcribes("collect_fpn_proposals")
def collect_fpn_proposals(op: LegacyOp) -> Outputs:
    levels = op.inputs("MultiLevelRois")
    counts = op.inputs("MultiLevelRoIsNum") or [_counts(op, boxes) for boxes in levels]
    boxes, counts = ops.collect_fpn_proposals(levels, op.inputs("MultiLevelScores"), counts, op.attr("post_nms_topN"))
    return {"FpnRois": _by_image(counts, boxes), "RoisNum": counts}


@transcribes("distribute_fpn_proposals")
def distribute_fpn_proposals(op: LegacyOp) -> Outputs:
    boxes, settings = op.input("FpnRois"), op.given("min_level max_level refer_level refer_scale pixel_offset")
    *results, restore = ops.distribute_fpn_proposals(boxes, _counts(op, boxes, "RoisNum"), **settings)
    levels, counts = results[: len(results) // 2], results[len(results) // 2 :]
    levels = [_by_image(count, level)[0] for level, count in zip(levels, counts, strict=True)]
    return {"MultiFpnRois": levels, "MultiLevelRoIsNum": counts, "RestoreIndex": without_lod(restore)}


@transcribes("roi_align", "roi_pool", "psroi_pool")
def pool_regions(op: LegacyOp) -> Outputs:
    """Paddle 1.8 could also take the boxes' offsets as a tensor."""
    x, boxes = op.input("X"), op.input("ROIs")
    if (offsets := op.optional_input("RoisLod")) is not None:
        counts = ops.offsets_to_lengths(ops.cast(offsets, "int64"))
    elif op.inputs("RoisNum") or lod_of(boxes) or x.dims[0] != 1:
        counts = _counts(op, boxes, "RoisNum")
    else:
        counts = ops.full([1], boxes.dims[0], "int64")
    own = {"roi_align": "sampling_ratio aligned", "psroi_pool": "output_channels"}.get(op.type, "")
    results = getattr(ops, op.type)(x, boxes, counts, **op.given(f"pooled_height pooled_width spatial_scale {own}"))
    if op.type == "roi_pool":
        return {"Out": without_lod(results[0]), "Argmax": without_lod(results[1])}
    return without_lod(results)


@transcribes("deformable_conv", "deformable_conv_v1")
def deformable_conv(op: LegacyOp) -> Value:
    op.ignore("im2col_step")
    operands = op.input("Input"), op.input("Offset"), op.input("Filter"), op.optional_input("Mask")
    return ops.deformable_conv(*operands, **op.given("strides paddings dilations deformable_groups groups"))


@transcribes("rbox_iou", "matched_rbox_iou", "custom_op.rbox_iou", "custom_op.matched_rbox_iou")
def rotated_overlaps(op: LegacyOp) -> Value:
    """PaddleDetection's releases differ in how they spell the slots."""
    slots = next((pair for pair in [("RBox1", "RBox2"), ("0", "1")] if op.inputs(pair[0])), ("RBOX1", "RBOX2"))
    return (ops.matched_rbox_iou if "matched" in op.type else ops.rbox_iou)(*map(op.input, slots))


renames({"nms_rotated": Renaming("nms_rotated", "Boxes Scores")})
renames({"custom_op.nms_rotated": Renaming("nms_rotated", "0 1")})

"""Choosing among boxes, and reading images in them."""

from math import inf
from typing import Any

import numpy as np

from newir.onnx.arrays import (
    END,
    arange,
    concat,
    length,
    order,
    owners,
    part,
    reshape,
    running_sum,
    take,
    tally,
    transpose,
    true_places,
    unsqueeze,
)
from newir.onnx.conversion import converts
from newir.onnx.converters.layers import need_usual_floats
from newir.onnx.graph import INT64, Wire, constant, need, node, opset, scalar, vector, where
from newir_core.ir import Dim
from newir_core.ir.dims import minimum


def _suppress(
    boxes: Wire, scores: Wire, threshold: float, decay: float, extra: int, limit: int, least: float = -inf
) -> list[Wire]:
    """The batch, class and place of each survivor, for [batch, boxes, 4] and [batch, classes, boxes]."""
    need(decay >= 1 or threshold <= 0.5, "ONNX's NonMaxSuppression has no threshold that decays")
    need(threshold >= 0, "ONNX's NonMaxSuppression has no negative threshold")
    boxes = boxes.to(np.float32)
    # ONNX would turn a box that is inside out around, where Paddle lets it meet nothing.
    is_inside_out = unsqueeze(tally(part(boxes, 2, axis=2) < part(boxes, 0, 2, 2), 2), 2) > 0
    boxes = where(is_inside_out, 0, boxes + constant([0, 0, extra, extra], np.float32) if extra else boxes)
    settings = [END if limit < 0 else limit], constant([min(threshold, 1)], np.float32), constant([least], np.float32)
    survivors = node("NonMaxSuppression", boxes, scores.to(np.float32), *settings)
    return [take(survivors, column, 1) for column in range(3)]


def _counts(image: Wire, images: Dim) -> Wire:
    return tally(unsqueeze(arange(images), 1).equals(image), 1)


def _contenders(scores: Wire, classes: Dim, count: Dim, most: int, background: int) -> Wire:
    """[images, classes, boxes], with minus infinity for the background and for all but the best of each class."""
    if background >= 0:
        scores = where(unsqueeze(arange(classes), 1).equals(background), -inf, scores)
    if most < 0 or minimum(count, most) == count:
        return scores
    best = order(scores, 2, True, minimum(count, most))
    nothing = node("Expand", scalar(-inf, scores.dtype), node("Shape", scores))
    return node("ScatterElements", nothing, best, node("GatherElements", scores, best, axis=2), axis=2)


def _best_of_each_image(image: Wire, score: Wire, images: Dim, most: int) -> Wire:
    """Positions, by image and then by falling score."""
    by_score = order(score, descending=True)
    ranking = take(by_score, order(take(image, by_score)))
    if most < 0:
        return ranking
    firsts = take(running_sum(_counts(image, images), exclusive=1), take(image, ranking))
    return take(ranking, true_places(arange(length(ranking)) - firsts < most))


def _element(x: Wire, *indices: Wire) -> Wire:
    return node("GatherND", x, concat(*(unsqueeze(index, 1) for index in indices), axis=1))


def _detections(image: Wire, label: Wire, score: Wire, box: Wire, index: Wire, kept: Wire, images: Dim) -> list[Wire]:
    rows = concat(unsqueeze(label.to(score.dtype), 1), unsqueeze(score, 1), box, axis=1)
    return [take(rows, kept), unsqueeze(take(index, kept), 1), _counts(take(image, kept), images)]


def _survivors(boxes: Wire, scores: Wire, settings: dict[str, Any]) -> list[Wire]:
    overlap = settings["nms_threshold"], settings["nms_eta"], 1 - settings["normalized"]
    return _suppress(boxes, scores, *overlap, settings["keep_top_k"], settings["score_threshold"])


@converts("prim.multiclass_nms")
def _multiclass_nms(boxes: Wire, scores: Wire, **settings: Any) -> list[Wire]:
    images, classes, count = scores.dims
    contenders = _contenders(scores, classes, count, settings["nms_top_k"], settings["background_label"])
    image, label, place = _survivors(boxes, contenders, settings)
    score = _element(scores, image, label, place)
    kept = _best_of_each_image(image, score, images, settings["keep_top_k"])
    kept = take(kept, order(take(image * classes + label, kept)))
    return _detections(image, label, score, _element(boxes, image, place), image * count + place, kept, images)


def _of_each_image(values: Wire, offsets: Wire, count: Dim) -> Wire:
    """[images, 1, boxes] or [images, classes, boxes], with minus infinity for the boxes of other images."""
    return where(unsqueeze(arange(offsets.dims[0] - 1), 1, 2).equals(owners(offsets, count)), values, -inf)


@converts("prim.regional_nms")
def _regional_nms(boxes: Wire, scores: Wire, offsets: Wire, **settings: Any) -> list[Wire]:
    """Each class has boxes of its own, so the classes are ONNX's batch, and the images its classes."""
    (count, classes), images = scores.dims, offsets.dims[0] - 1
    own = _of_each_image(transpose(scores, [1, 0]), offsets, count)
    contenders = _contenders(own, classes, count, settings["nms_top_k"], settings["background_label"])
    label, image, place = _survivors(transpose(boxes, [1, 0, 2]), transpose(contenders, [1, 0, 2]), settings)
    score = _element(scores, place, label)
    kept = _best_of_each_image(image, score, images, settings["keep_top_k"])
    kept = take(kept, order(take((image * classes + label) * count + place, kept)))
    return _detections(image, label, score, _element(boxes, place, label), place * classes + label, kept, images)


@converts("prim.nms")
def _nms(boxes: Wire, offsets: Wire, threshold: float, decay: float, extra: int, limit: int) -> list[Wire]:
    count = boxes.dims[0]
    ranks = transpose(_of_each_image(-arange(count).to(np.float32), offsets, count), [1, 0, 2])
    _, image, place = _suppress(unsqueeze(boxes, 0), ranks, threshold, decay, extra, limit)
    return [take(place, order(place)), _counts(image, offsets.dims[0] - 1)]


def _overlaps(boxes: Wire, extra: int) -> Wire:
    """The intersection over union of each pair, for [images, classes, boxes, 4]."""

    def area(sides: Wire, axis: int) -> Wire:
        return where(tally(sides < 0, axis) > 0, 0, (take(sides, 0, axis) + extra) * (take(sides, 1, axis) + extra))

    low, high = part(boxes, 0, 2, 3), part(boxes, 2, axis=3)
    sides = node("Min", unsqueeze(high, 2), unsqueeze(high, 3)) - node("Max", unsqueeze(low, 2), unsqueeze(low, 3))
    own, shared = area(high - low, 3), area(sides, 4)
    return where(shared > 0, shared / (unsqueeze(own, 2) + unsqueeze(own, 3) - shared), 0)


@converts("prim.matrix_nms")
def _matrix_nms(boxes: Wire, scores: Wire, **settings: Any) -> list[Wire]:
    images, classes, count = scores.dims
    tried = count if settings["nms_top_k"] < 0 else minimum(count, settings["nms_top_k"])
    contenders = _contenders(scores, classes, count, -1, settings["background_label"])
    places = order(contenders, 2, True, tried)
    values, indices = (
        node("GatherElements", contenders, places, axis=2),
        places + unsqueeze(arange(images) * count, 1, 2),
    )
    rivals = take(reshape(boxes, [images * count, 4]), indices)
    overlaps = where(unsqueeze(arange(tried), 1) > arange(tried), _overlaps(rivals, 1 - settings["normalized"]), 0)
    worst = unsqueeze(node("ReduceMax", overlaps, axes=[3], keepdims=0), 2)
    if settings["use_gaussian"]:
        decays = node("Exp", (worst * worst - overlaps * overlaps) * settings["gaussian_sigma"])
    else:
        decays = (1 - overlaps) / (1 - worst)
    lowered = values * node("ReduceMin", where(decays < 1, decays, 1), axes=[3], keepdims=0)
    found = node("NonZero", (values > settings["score_threshold"]) & (lowered > settings["post_threshold"]))
    image, label, _ = spots = [take(found, axis) for axis in range(3)]
    score, box, index = (_element(x, *spots) for x in (lowered, rivals, indices))
    kept = _best_of_each_image(image, score, images, settings["keep_top_k"])
    return _detections(image, label, score, box, index, kept, images)


@converts("pd_op.roi_align")
def _roi_align(
    x: Wire,
    boxes: Wire,
    boxes_num: Wire,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Wire:
    need_usual_floats(x, boxes)
    attrs: dict[str, Any] = {"output_height": pooled_height, "output_width": pooled_width}
    attrs |= {"spatial_scale": float(spatial_scale), "sampling_ratio": max(sampling_ratio, 0)}
    if aligned or opset() >= 16:
        attrs["coordinate_transformation_mode"] = "half_pixel" if aligned else "output_half_pixel"
    offsets = running_sum(concat(vector([0]), reshape(boxes_num.to(INT64), [-1])))
    return node("RoiAlign", x, boxes, owners(offsets, boxes.dims[0]), **attrs)

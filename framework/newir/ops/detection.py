"""Anchors and non-maximum suppression. A box is (left, top, right, bottom)."""

from collections.abc import Sequence
from math import sqrt

from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dim, Value
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

Floats = Sequence[float]


def _prior_sizes(
    min_sizes: Floats, max_sizes: Floats, aspect_ratios: Floats, flip: bool, squares_first: bool
) -> list[tuple[float, float]]:
    enforce(len(max_sizes) in (0, len(min_sizes)), ArgumentError, "it needs a max size for each min size, or none")
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes = []
    for number, size in enumerate(min_sizes):
        boxes = [(size * sqrt(ratio), size / sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            side = sqrt(size * max_sizes[number])
            boxes.insert(1 if squares_first else len(boxes), (side, side))
        sizes += boxes
    return sizes


@op()
def prior_box(
    input: Value,
    image: Value,
    min_sizes: Floats,
    max_sizes: Floats = (),
    aspect_ratios: Floats = (),
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Value, Value]:
    """SSD's anchors for each pixel of a feature map, as fractions of the image, and their variances."""
    enforce(input.ndim == image.ndim == 4, ShapeError, "it needs two NCHW tensors: {}, {}", input.type, image.type)
    sizes = _prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order)

    def number(value: float | Dim) -> Value:
        return prim.full(shape=(), value=value, dtype=input.dtype)

    def centres(axis: int, step: float) -> Value:
        count = input.dims[axis + 2]
        spacing = number(step) if step_w and step_h else number(image.dims[axis + 2]) / number(count)
        return (cast(positions(count, axis, 4), input.dtype) + offset) * spacing

    is_horizontal = assign_value([1, 1, 1, 4], "bool", [True, False, True, False])
    corners = [side * half for width, height in sizes for half in (-0.5, 0.5) for side in (width, height)]
    boxes = prim.select(is_horizontal, centres(1, step_w), centres(0, step_h))
    boxes += assign_value([1, 1, len(sizes), 4], input.dtype, corners)
    boxes /= prim.select(is_horizontal, number(image.dims[3]), number(image.dims[2]))
    spread = prim.broadcast(assign_value([1, 1, 1, 4], input.dtype, variances), shape=boxes.dims)
    return prim.minimum(prim.maximum(boxes, 0), 1) if clip else boxes, spread


@op()
def multiclass_nms3(
    bboxes: Value,
    scores: Value,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Value, ...]:
    """The detections as rows of (label, score, box), each one's index among all boxes, and the count for each image.

    `bboxes` is [images, boxes, 4] and `scores` is [images, classes, boxes]. A limit of -1 is none.
    """
    return prim.multiclass_nms.results(
        bboxes,
        scores,
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=nms_threshold,
        normalized=normalized,
        nms_eta=nms_eta,
        background_label=background_label,
    )

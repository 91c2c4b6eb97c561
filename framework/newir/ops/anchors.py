"""Anchors: boxes that are laid around each pixel of a feature map. A box is (left, top, right, bottom)."""

from collections.abc import Sequence
from math import floor, sqrt

from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.record import Ints, op, unrolled
from newir_cinn import prim
from newir_core.ir import Value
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


def _grid(input: Value, steps: Sequence[Value | float], offset: float, corners: Floats | Value) -> Value:
    """[rows, columns, anchors, 4]: the corners, moved to each pixel's centre. The steps go across and down."""
    enforce(input.ndim == 4, ShapeError, "it needs an NCHW tensor, not {}", input.type)
    across, down = (cast(positions(input.dims[3 - axis], 1 - axis, 4), input.dtype) + offset for axis in (0, 1))
    return _alternating(across * steps[0], down * steps[1]) + _as_boxes(corners, input)


def _as_boxes(corners: Floats | Value, like: Value) -> Value:
    if isinstance(corners, Value):
        return corners
    enforce(corners and len(corners) % 4 == 0, ArgumentError, "it needs 4 numbers for each anchor, not {}", corners)
    return assign_value([1, 1, len(corners) // 4, 4], like.dtype, corners)


def _alternating(horizontal: Value, vertical: Value) -> Value:
    return prim.select(assign_value([1, 1, 1, 4], "bool", [True, False, True, False]), horizontal, vertical)


def _corners(sizes: Sequence[tuple[float, float]]) -> list[float]:
    return [side * half for size in sizes for half in (-0.5, 0.5) for side in size]


def _extent(x: Value, like: Value) -> list[Value]:
    """The width and the height."""
    enforce(x.ndim == 4, ShapeError, "it needs an NCHW tensor, not {}", x.type)
    return [prim.full(shape=(), value=x.dims[axis], dtype=like.dtype) for axis in (3, 2)]


def _steps(input: Value, image: Value, step_w: float, step_h: float) -> list[Value]:
    if step_w and step_h:
        return [prim.full(shape=(), value=step, dtype=input.dtype) for step in (step_w, step_h)]
    return list(map(prim.divide, _extent(image, input), _extent(input, input)))


def _with_variances(boxes: Value, variances: Floats, clip: bool = False) -> tuple[Value, Value]:
    spread = prim.broadcast(assign_value([1, 1, 1, 4], boxes.dtype, variances), shape=boxes.dims)
    return prim.minimum(prim.maximum(boxes, 0), 1) if clip else boxes, spread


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
    corners = _corners(_prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order))
    boxes = _grid(input, _steps(input, image, step_w, step_h), offset, corners)
    return _with_variances(boxes / _alternating(*_extent(image, input)), variances, clip)


@op()
def density_prior_box(
    input: Value,
    image: Value,
    densities: Ints,
    fixed_sizes: Floats,
    fixed_ratios: Floats,
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
) -> tuple[Value, Value]:
    """Like `prior_box`, with each size laid `density` times across and down a pixel."""
    fits = len(densities) == len(fixed_sizes) and all(density > 0 for density in densities)
    enforce(fits, ArgumentError, "it needs a positive density for each size, not {} for {}", densities, fixed_sizes)
    unrolled(len(fixed_ratios) * sum(density**2 for density in densities), "boxes for each pixel")
    anchors = [
        ((size * sqrt(ratio), size / sqrt(ratio)), density, (column + 0.5, row + 0.5))
        for size, density in zip(fixed_sizes, densities, strict=True)
        for ratio in fixed_ratios
        for row in range(density)
        for column in range(density)
    ]
    steps = _steps(input, image, step_w, step_h)
    cell = prim.floor((steps[0] + steps[1]) * 0.5)  # Paddle counts whole pixels here
    spacing = prim.floor(cell / _as_boxes([density for _, density, _ in anchors for _ in range(4)], input))
    shifts = _as_boxes([turn for *_, turns in anchors for turn in turns * 2], input) * spacing - cell * 0.5
    corners = _as_boxes(_corners([size for size, *_ in anchors]), input) + shifts
    boxes = _grid(input, steps, offset, corners) / _alternating(*_extent(image, input))
    inside = prim.select(positions(4, 3, 4) < 2, prim.maximum(boxes, 0), prim.minimum(boxes, 1))
    return _with_variances(inside, variances, clip)


@op()
def anchor_generator(
    input: Value,
    anchor_sizes: Floats,
    aspect_ratios: Floats,
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
    stride: Floats = (16.0, 16.0),
    offset: float = 0.5,
) -> tuple[Value, Value]:
    """Faster R-CNN's anchors for each pixel of a feature map, in pixels of the image, and their variances."""
    across, down = stride
    corners = []
    for ratio in aspect_ratios:
        width = floor(sqrt(across * down / ratio) + 0.5)
        height = floor(width * ratio + 0.5)
        corners += _corners([(size / across * width - 1, size / down * height - 1) for size in anchor_sizes])
    return _with_variances(_grid(input, stride, offset, [corner - offset for corner in corners]), variances)

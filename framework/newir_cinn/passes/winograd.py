"""Turns 3×3 convolutions and their filters' gradients into Winograd's form, where a cost model says that it pays."""

from collections.abc import Set
from math import prod

import numpy as np

from newir_cinn import prim
from newir_cinn.loops.machine import Machine, likely_size
from newir_cinn.passes.packing import split_last_axis
from newir_cinn.prim.winograd import POINTS, transforms, winograd_conv, winograd_tiles
from newir_core.ir import Dim, Dims, Operation, Outcome, Rewriter, Value, rewrites
from newir_core.ir.dims import ceil_divide
from newir_core.ir.rewrite import Rule
from newir_core.ir.shapes import product
from newir_core.ir.types import float32

_FEWEST_CHANNELS = 16
_LIKELY_SIDE = 32
# Cycles for each vector of a transformed tile, and of filters that are transformed at each call.
_TILE_CYCLES, _FILTER_CYCLES = 4, 10
_MEMORY_BYTES_PER_CYCLE = 5
# It rounds worse, so a small gain is not worth it.
_LEAST_GAIN = 1.15


def _best_side(image: Dims, channels: tuple[int, int], is_constant: bool, machine: Machine) -> int | None:
    """The side of the tiles for results of this batch, height and width, or None if the direct form is as fast."""
    lanes, (inputs, outputs) = machine.lanes(float32), channels
    batch = image[0] if isinstance(image[0], int) else 1
    sides = [side if isinstance(side, int) else min(likely_size(side), _LIKELY_SIDE) for side in image[1:]]

    def cycles(side: int | None) -> float:
        if side is None:
            return 9 * batch * prod(sides) * inputs * outputs / (2 * lanes) / _LEAST_GAIN
        tiles, weights = batch * prod(-(-extent // side) for extent in sides), inputs * outputs / lanes
        fetching = weights * (machine.vector_bytes / _MEMORY_BYTES_PER_CYCLE if is_constant else _FILTER_CYCLES)
        transforming = tiles * (inputs + outputs) / lanes * _TILE_CYCLES
        multiplying = tiles * weights / 2
        return (side + 2) ** 2 * (transforming + (max if is_constant else sum)([multiplying, fetching]))

    return min([None, *POINTS], key=cycles)


def _objection(op: Operation, window: Dims, channels: Dims, is_constant: bool) -> str | None:
    """An empty one for what is plainly no candidate."""
    x, attrs = op.operand(0), op.attrs
    is_plain = (attrs["groups"], attrs["strides"], attrs["dilations"]) == (1, (1, 1), (1, 1))
    if not is_plain or tuple(window) != (3, 3) or x.dtype is not float32:
        return ""
    if any(count in range(_FEWEST_CHANNELS) for count in channels):
        return "it has too few channels"
    if not is_constant and not all(isinstance(side, int) for side in x.dims[1:3]):
        return "its filter changes, and the image may be too small to repay transforming it"
    return None


def possible_sides(op: Operation) -> list[int]:
    """For a product whose weights are constant."""
    dims = op.operand(1).dims
    return [*POINTS] if op.name == prim.conv.ir_name and _objection(op, dims[:2], dims[2:], True) is None else []


def _filter_matrix(side: int) -> Value:
    """From the nine taps to the points of the plane."""
    matrix = np.kron(transforms(side).filter, transforms(side).filter)
    return prim.literal(shape=matrix.shape, values=tuple(matrix.ravel().tolist()), dtype=float32)


def _tiles_of(x: Value, side: int, transform: str, low: Dims, size: Dims) -> Value:
    tiles: list[Dim] = [ceil_divide(extent, side) for extent in size]
    return winograd_tiles(x, side=side, transform=transform, low=low, tiles=tuple(tiles))


def winograd_rules(constants: Set[Value], machine: Machine) -> list[Rule]:
    @rewrites(prim.conv.ir_name)
    def use_winograd(op: Operation, rewriter: Rewriter) -> Outcome:
        (x, weights), image = op.operands, op.result().dims[:3]
        *window, inputs, outputs = weights.shape
        if (reason := _objection(op, tuple(window), (inputs, outputs), weights in constants)) is not None:
            return rewriter.decline(reason or None)
        choice = machine.choice_for(op)
        if (
            side := choice.side if choice else _best_side(image, (inputs, outputs), weights in constants, machine)
        ) is None:
            return rewriter.decline("the direct form is as fast")
        tiles = _tiles_of(x, side, "image", op.attr("low"), image[1:])
        width = machine.panel_width(product(tiles.dims[1:4]), outputs, float32, choice)
        taps = prim.transpose(split_last_axis(weights, width), perm=(3, 0, 1, 2, 4))
        taps = prim.reshape(taps, shape=(taps.dims[0], 9, inputs * width))
        panels = prim.matmul(prim.reshape(_filter_matrix(side), shape=(1, tiles.dims[0], 9)), taps)
        panels = prim.reshape(panels, shape=(*panels.dims[:2], inputs, width))
        return rewriter.replace(winograd_conv(tiles, panels, columns=outputs, size=image[1:]))

    @rewrites(prim.conv_filter.ir_name)
    def use_winograd_for_filter(op: Operation, rewriter: Rewriter) -> Outcome:
        """The adjoint of the above. It shares the image's tiles with it."""
        (x, y), (*window, inputs, outputs) = op.operands, op.result().shape
        if (reason := _objection(op, tuple(window), (inputs, outputs), is_constant=False)) is not None:
            return rewriter.decline(reason or None)
        choice = machine.choice_for(op)
        if (side := choice.side if choice else _best_side(y.dims[:3], (inputs, outputs), False, machine)) is None:
            return rewriter.decline("the direct form is as fast")
        left, right = (
            prim.reshape(tiles, shape=(tiles.dims[0], product(tiles.dims[1:4]), tiles.dims[4]))
            for tiles in (
                _tiles_of(x, side, "image", op.attr("low"), y.dims[1:3]),
                _tiles_of(y, side, "result", (0, 0), y.dims[1:3]),
            )
        )
        sums = prim.matmul(prim.transpose(left, perm=(0, 2, 1)), right)
        sums = prim.reshape(sums, shape=(sums.dims[0], inputs * outputs))
        taps = prim.matmul(prim.transpose(_filter_matrix(side), perm=(1, 0)), sums)
        return rewriter.replace(prim.reshape(taps, shape=op.result().dims))

    return [use_winograd, use_winograd_for_filter] if machine.winograd else []

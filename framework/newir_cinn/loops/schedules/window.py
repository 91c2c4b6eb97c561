"""Depthwise convolution and pooling. A tile is a run of pixels by one vector of channels, which share loads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Constant, Read, Register, Scalar, apply
from newir_cinn.loops.machine import Machine, likely_size
from newir_cinn.loops.schedules.tiling import whole_tiles, write_epilogue
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.dims import ceil_divide, maximum, minimum, upper_bound
from newir_core.ir.shapes import product

_MAX_UNROLLED_TAPS = 9
_WIDEST_RUN = 8


def _tile_width(machine: Machine, pixels: Dim, taps: int) -> int:
    """The run that wastes the least, among those whose sums fit in registers beside a row of the filter."""
    count = likely_size(pixels)
    widest = max(min(machine.registers - min(taps, _MAX_UNROLLED_TAPS) - 2, _WIDEST_RUN, count), 1)
    return min(range(widest, 0, -1), key=lambda width: -(-count // width) * (width + 2))


class _Task:
    def __init__(self, group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> None:
        self.group, self.loops, self.x, self.attrs = group, loops, anchor.operand(0), anchor.attrs
        self.weights = anchor.operand(1) if anchor.name == prim.depthwise_conv.ir_name else None
        self.window = self.attrs["window"] if self.weights is None else self.weights.shape[:2]
        self.combine, self.dtype = self.attrs.get("combine", "add"), anchor.result().dtype
        self.images, self.rows, self.pixels, self.channels = anchor.result().dims
        self.lanes = machine.lanes(self.dtype, self.channels)
        self.width = _tile_width(machine, self.pixels, self.window[1])

    def write(self) -> None:
        loops = self.loops
        image, row = loops.parallel("image", self.images), loops.parallel("row", self.rows)
        tile, inside = loops.parallel("tile", ceil_divide(self.pixels, self.width)), self._rows_inside(row)
        for start, count in whole_tiles(loops, tile, self.pixels, self.width):
            with loops.serial("block", ceil_divide(self.channels, self.lanes)) as block:
                self._run((image, row, start, block * self.lanes), count, *inside)

    def _rows_inside(self, row: Dim) -> tuple[Dim, Dim, Dim]:
        """The image's row under the window's top, and the first and the number of its rows that are not padding."""
        top, dilation = row * self.attrs["strides"][0] - self.attrs["low"][0], self.attrs["dilations"][0]
        if self.attrs["low"][0] == self.attrs["high"][0] == 0:
            return top, 0, self.window[0]
        first = self.loops.let("first_tap", maximum(ceil_divide(-top, dilation), 0))
        return top, first, minimum(ceil_divide(self.x.dims[1] - top, dilation), self.window[0]) - first

    def _run(self, corner: Dims, count: int, top: Dim, first_tap: Dim, taps: Dim) -> None:
        loops, (image, row, start, first_channel) = self.loops, corner
        sums = Register("sum", self.dtype, self.lanes)
        padding = self._padding(first_channel, first_tap, maximum(taps, 0))
        with loops.serial("pixel", count, unroll=True) as pixel:
            loops.assign(sums, padding, pixel)
        with (
            loops.vector("lane", minimum(self.channels - first_channel, self.lanes), self.lanes) as lane,
            loops.serial("down", taps) as down,
        ):
            line = image, top + (first_tap + down) * self.attrs["dilations"][0], start, first_channel + lane
            if self.window[1] > _MAX_UNROLLED_TAPS:
                with loops.serial("across", self.window[1]) as across:
                    self._add(sums, count, line, first_tap + down, [(pixel, across) for pixel in range(count)])
            else:
                # In the order of the inputs, so that each needs its register only once.
                pairs = sorted(np.ndindex(count, self.window[1]), key=lambda pair: self._offset(*pair))
                self._add(sums, count, line, first_tap + down, pairs)

        def index_of(pixel: Dim, lane: Dim) -> Dims:
            return image, row, start + pixel, first_channel + lane

        write_epilogue(self.group, loops, sums, (count, 1), self.channels, first_channel, index_of, is_brief=True)

    def _padding(self, first_channel: Dim, first_tap: Dim, taps: Dim) -> Scalar:
        """What the rows of padding give each pixel: nothing, unless 0 times a weight is NaN."""
        loops, nothing = self.loops, Constant(identity(self.combine, self.dtype), self.dtype)
        if self.weights is None or taps == self.window[0]:
            return nothing
        total, (height, width) = Register("padding", self.dtype, self.lanes), self.window
        loops.assign(total, nothing)
        with (
            loops.vector("lane", minimum(self.channels - first_channel, self.lanes), self.lanes) as lane,
            loops.serial("outside", height - taps) as outside,
            loops.serial("across", width, unroll=width <= _MAX_UNROLLED_TAPS) as across,
        ):
            weight = self.group.read(
                self.weights, ((first_tap + taps + outside) % height, across, first_channel + lane)
            )
            loops.assign(total, apply("multiply_add", weight, nothing, Read(total)))
        return Read(total)

    def _offset(self, pixel: Any, across: Any) -> Any:
        return pixel * self.attrs["strides"][1] + across * self.attrs["dilations"][1]

    def _add(self, sums: Register, count: int, line: Dims, down: Dim, pairs: Sequence[tuple[Dim, ...]]) -> None:
        """Add the input under each pair of a pixel and a column of the window."""
        (image, row, start, channel), fill = line, identity(self.combine, self.dtype)
        first = start * self.attrs["strides"][1] - self.attrs["low"][1]
        # Only a tile's last few inputs can lie in the right padding; for the others that guard folds away.
        last_inside = self._offset(count - 1, self.window[1] - 1) - self.attrs["high"][1]
        for pixel, across in pairs:
            offset = self._offset(pixel, across)
            guards = first + offset, maximum(last_inside - offset, self.x.dims[2] - 1 - first - offset)
            element: Scalar = Constant(fill, self.dtype)
            if all(upper_bound(guard) >= 0 for guard in guards):
                element = self.group.read_guarded(self.x, (image, row, first + offset, channel), guards, fill)
            if self.weights is None:
                total = apply(self.combine, Read(sums, pixel), element)
            else:
                weight = self.group.read(self.weights, (down, across, channel))
                total = apply("multiply_add", element, weight, Read(sums, pixel))
            self.loops.assign(sums, total, pixel)


def schedule_window(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    task = _Task(group, anchor, loops, machine)
    task.write()
    return product((*anchor.result().dims[:3], ceil_divide(task.channels, task.lanes))) * (product(task.window) + 4)

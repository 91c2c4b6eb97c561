"""Depthwise convolution and pooling. A tile is a run of pixels by one vector of channels, which share loads."""

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Constant, Read, Register, apply
from newir_cinn.loops.machine import Machine, likely_size
from newir_cinn.loops.schedules.tiling import whole_tiles, write_epilogue
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.dims import ceil_divide, maximum, minimum
from newir_core.ir.shapes import product

_MAX_UNROLLED_TAPS = 9


def _tile_width(machine: Machine, pixels: Dim, taps: int, stride: int) -> int:
    """The run that wastes the least, among those whose sums and inputs fit in registers."""
    count = likely_size(pixels)
    widest = max(min((machine.registers - min(taps, _MAX_UNROLLED_TAPS)) // (1 + min(stride, taps)), 8, count), 1)
    return min(range(widest, 0, -1), key=lambda width: -(-count // width) * (width + 2))


def schedule_window(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    x, attrs, dtype = anchor.operand(0), anchor.attrs, anchor.result().dtype
    weights = anchor.operand(1) if anchor.name == prim.depthwise_conv.ir_name else None
    window = attrs["window"] if weights is None else weights.shape[:2]
    combine = attrs.get("combine", "add")
    (top, left), right = attrs["low"], attrs["high"][1]
    (row_stride, stride), (row_dilation, dilation) = attrs["strides"], attrs["dilations"]
    images, rows, pixels, channels = anchor.result().dims
    lanes, width = machine.lanes(dtype, channels), _tile_width(machine, pixels, window[1], stride)
    image, row = loops.parallel("image", images), loops.parallel("row", rows)
    tile = loops.parallel("tile", ceil_divide(pixels, width))

    # Rows of the window that lie in the padding are skipped.
    first_row = row * row_stride - top
    first_tap = loops.let("first_tap", maximum(ceil_divide(-first_row, row_dilation), 0))
    end_tap = minimum(ceil_divide(x.dims[1] - first_row, row_dilation), window[0])
    taps_down = window[0] if top == attrs["high"][0] == 0 else end_tap - first_tap

    for start, count in whole_tiles(loops, tile, pixels, width):
        with loops.serial("block", ceil_divide(channels, lanes)) as block:
            sums, channels_left = Register("sum", dtype, lanes), channels - block * lanes
            with loops.serial("pixel", count, unroll=True) as pixel:
                loops.assign(sums, Constant(identity(combine, dtype), dtype), pixel)
            with (
                loops.vector("lane", minimum(channels_left, lanes), lanes) as lane,
                loops.serial("down", taps_down) as down,
                loops.serial("across", window[1], unroll=window[1] <= _MAX_UNROLLED_TAPS) as across,
                loops.serial("pixel", count, unroll=True) as pixel,
            ):
                tap, channel = (first_tap + down, across), block * lanes + lane
                offset = pixel * stride + across * dilation
                column = start * stride + offset - left
                # Only a tile's last few inputs can lie in the right padding; for the others this guard folds away.
                before_padding = (count - 1) * stride + (window[1] - 1) * dilation - right - offset
                guards = column, maximum(before_padding, x.dims[2] - 1 - column)
                place = image, first_row + tap[0] * row_dilation, column, channel
                element = group.read_guarded(x, place, guards, identity(combine, dtype))
                if weights is None:
                    total = apply(combine, Read(sums, pixel), element)
                else:
                    total = apply("multiply_add", element, group.read(weights, (*tap, channel)), Read(sums, pixel))
                loops.assign(sums, total, pixel)

            def index_of(pixel: Dim, lane: Dim, start: Dim = start, block: Dim = block) -> Dims:
                return image, row, start + pixel, block * lanes + lane

            write_epilogue(group, loops, sums, (count, 1), channels_left, index_of, is_brief=True)
    return product((images, rows, pixels, ceil_divide(channels, lanes))) * (window[0] * window[1] + 4)

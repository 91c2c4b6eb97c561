"""Depthwise convolution and pooling. A thread takes a short run of pixels by one vector of channels."""

from newir_cinn import prim
from newir_cinn.loops.geometry import pixel_under_tap
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Constant, Read, Register, Scalar, apply
from newir_cinn.prim.accumulation import identity
from newir_cinn.targets.cuda.arithmetic import accumulator
from newir_cinn.targets.cuda.schedules.threads import PROCESSORS, THREADS, DeviceLoops, as_type
from newir_cinn.targets.cuda.schedules.vectors import active_lanes
from newir_core.ir import Operation
from newir_core.ir.dims import ceil_divide, upper_bound
from newir_core.ir.shapes import product

_LANES, _MOST_UNROLLED_TAPS = 4, 7


def _run_length(anchor: Operation, taps: int) -> int:
    """Neighbouring windows share loads where they overlap, but a small image needs all the threads that it can get."""
    overlap = anchor.attr("dilations")[1] == 1 and anchor.attr("strides")[1] < taps <= _MOST_UNROLLED_TAPS
    is_large = upper_bound(product(anchor.result().dims)) >= 16 * THREADS * PROCESSORS
    return 2 if overlap and is_large else 1


def schedule_window(group: Group, anchor: Operation, loops: DeviceLoops) -> str:
    x, attrs, dtype = anchor.operand(0), anchor.attrs, accumulator(anchor.result().dtype)
    weights = anchor.operand(1) if anchor.name == prim.depthwise_conv.ir_name else None
    height, width = attrs["window"] if weights is None else weights.shape[:2]
    combine, (images, rows, pixels, channels) = attrs.get("combine", "add"), anchor.result().dims
    lanes, run = 1 if upper_bound(channels) < _LANES else _LANES, _run_length(anchor, width)
    grid = {"image": images, "row": rows, "run": ceil_divide(pixels, run), "vector": ceil_divide(channels, lanes)}
    count, sums = product(grid.values()), Register("sum", dtype)
    block, thread = loops.launch(ceil_divide(count, THREADS))
    with loops.when(count - 1 - block * THREADS - thread):
        image, row, number, vector = loops.split(loops.let("item", block * THREADS + thread, count), **grid)
        active, unrolled = active_lanes(channels, vector * lanes, lanes), width if width <= _MOST_UNROLLED_TAPS else 1
        with loops.serial("slot", run * lanes, unroll=True) as slot:
            loops.assign(sums, Constant(identity(combine, dtype), dtype), slot)
        with (
            loops.serial("down", height, unroll=height <= 3) as down,
            loops.serial("across", width // unrolled) as across,
            loops.vector("lane", active, lanes) as lane,
        ):
            for step in range(unrolled):
                tap, channel = (down, across + step), vector * lanes + lane
                for pixel in range(run):
                    place, guards = pixel_under_tap(x.dims[1:3], (row, number * run + pixel), tap, attrs)
                    if pixel and pixels % run != 0:
                        guards = (*guards, x.dims[2] - 1 - place[1])
                    element = group.read_guarded(x, (image, *place, channel), guards, identity(combine, x.dtype))
                    terms: list[Scalar] = (
                        [element] if weights is None else [element, group.read(weights, (*tap, channel))]
                    )
                    terms = [*(as_type(term, dtype) for term in terms), Read(sums, pixel * lanes + lane)]
                    loops.assign(
                        sums, apply(combine if weights is None else "multiply_add", *terms), pixel * lanes + lane
                    )
        with (
            loops.serial("pixel", run, unroll=True) as at,
            loops.when(pixels - 1 - number * run - at if pixels % run != 0 else 0),
            loops.vector("lane", active, lanes) as lane,
        ):
            total = as_type(Read(sums, at * lanes + lane), anchor.result().dtype)
            loops.add(group.store_from_anchor((image, row, number * run + at, vector * lanes + lane), total))
    return "pooling" if weights is None else "depthwise_convolution"

"""Which pixels a window covers, and which windows cover a pixel. Guards are negative where there is none."""

from collections.abc import Mapping
from typing import Any

from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.dims import lower_bound, require_known


def pixel_under_tap(image: Dims, place: Dims, tap: Dims, geometry: Mapping[str, Any]) -> tuple[Dims, Dims]:
    """The row and column that a tap of the window at `place` reads, and the guards against padding."""
    pixel, guards = [], []
    for axis in range(2):
        low, high = geometry["low"][axis], geometry["high"][axis]
        pixel.append(at := place[axis] * geometry["strides"][axis] + tap[axis] * geometry["dilations"][axis] - low)
        guards += [*([at] if low != 0 else []), *([image[axis] - 1 - at] if high != 0 else [])]
    return tuple(pixel), tuple(guards)


def windows_over_pixel(op: Operation, axis: int, pixel: Dim) -> list[tuple[Dim, Dim, Dims]]:
    """For one axis of an `add_windows`: the place, the tap and the guards of each window that may cover `pixel`."""
    dims, stride, dilation = op.operand(0).dims, op.attr("strides")[axis], op.attr("dilations")[axis]
    places, taps = dims[axis + 1], require_known(dims[axis + 3], "a window's size")
    at = pixel + op.attr("low")[axis]
    found: list[tuple[Dim, Dim, Dims]] = []
    if dilation == 1:
        for back in range(-(-taps // stride)):
            tap = at % stride + back * stride
            found.append((at // stride - back, tap, (taps - 1 - tap,) if (back + 1) * stride > taps else ()))
    else:
        for tap in range(taps):
            found.append(((at - tap * dilation) // stride, tap, (-((at - tap * dilation) % stride),)))
    return [
        (place, tap, tuple(x for x in (place, places - 1 - place, *guards) if lower_bound(x) < 0))
        for place, tap, guards in found
    ]

"""Describes matmul and dense convolution in the same terms, so that one schedule serves both."""

from collections.abc import Callable
from dataclasses import dataclass

from newir_cinn import prim
from newir_cinn.loops.geometry import pixel_under_tap
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Scalar
from newir_cinn.loops.machine import MAX_PADDED_TILE_ROWS, MAX_TILE_ROWS, Machine, likely_size
from newir_cinn.prim.accumulation import SHALLOW_IMAGE
from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.dims import ceil_divide, minimum, require_known
from newir_core.ir.shapes import product, unflatten_index


@dataclass
class Contraction:
    """result(batch, row, column) sums, over `steps`, left(batch, row, step) * right(batch, step, panel, lane)."""

    batch: Dims
    rows: Dim
    columns: Dim
    steps: Dims
    panel_width: int
    left: Callable[[Dims, Dim, Dims], Scalar]
    right: Callable[[Dims, Dims, Dim, Dim], Scalar]
    result_index: Callable[[Dims, Dim, Dim], Dims]
    is_packed: bool = True
    tallest_tile: int = MAX_TILE_ROWS
    # If given, the first axis of the batch cuts a sum this long into parts of `steps`.
    whole_depth: Dim | None = None

    def share(self, batch: Dims) -> tuple[Dim, Dim]:
        """The first step and the number of steps."""
        steps = product(self.steps)
        if self.whole_depth is None:
            return 0, steps
        return batch[0] * steps, minimum(self.whole_depth - batch[0] * steps, steps)


def _matmul(group: Group, op: Operation, machine: Machine) -> Contraction:
    """Batch axes that share one right operand count as rows."""
    (x, y), (*outer, columns) = op.operands, op.result().dims
    split = max((axis + 1 for axis, dim in enumerate(y.dims[:-2]) if dim != 1), default=0)
    rows, shared = outer[split:], (0,) * (len(outer) - 1 - split)
    width = machine.panel_width(product(rows), columns, x.dtype)
    return Contraction(
        *(tuple(outer[:split]), product(rows), columns, x.dims[-1:], width),
        left=lambda batch, row, step: group.read(x, (*batch, *unflatten_index(row, rows), *step)),
        right=lambda batch, step, panel, lane: group.read(y, (*batch, *shared, *step, panel * width + lane)),
        result_index=lambda batch, row, column: (*batch, *unflatten_index(row, rows), column),
        is_packed=False,
    )


def _conv_filter_parts(group: Group, op: Operation, machine: Machine) -> Contraction:
    """The rows are the taps and input channels of a filter, and the sum runs over pixels."""
    (x, y), (parts, *rows, outputs) = op.operands, op.result().dims
    groups, places = op.attr("groups"), y.dims[:3]
    columns = outputs // groups
    width = machine.panel_width(product(rows), columns, x.dtype)

    def left(batch: Dims, row: Dim, step: Dims) -> Scalar:
        (image, *place), (*tap, channel) = unflatten_index(step[0], places), unflatten_index(row, rows)
        pixel, _ = pixel_under_tap(x.dims[1:3], tuple(place), tuple(tap), op.attrs)
        return group.read(x, (image, *pixel, batch[1] * rows[2] + channel))

    def right(batch: Dims, step: Dims, panel: Dim, lane: Dim) -> Scalar:
        return group.read(y, (*unflatten_index(step[0], places), batch[1] * columns + panel * width + lane))

    return Contraction(
        *((parts, groups), product(rows), columns, (ceil_divide(product(places), parts),), width, left, right),
        result_index=lambda batch, row, column: (batch[0], *unflatten_index(row, rows), batch[1] * columns + column),
        is_packed=False,
        tallest_tile=MAX_PADDED_TILE_ROWS + 1,
        whole_depth=None if parts == 1 else product(places),
    )


def _packed_matmul(group: Group, op: Operation, machine: Machine) -> Contraction:
    (x, panels), (*rows, columns) = op.operands, op.result().dims
    return Contraction(
        *((), product(rows), columns, panels.dims[1:2], require_known(panels.dims[2], "a panel's width")),
        left=lambda _, row, step: group.read(x, (*unflatten_index(row, rows), *step)),
        right=lambda _, step, panel, lane: group.read(panels, (panel, *step, lane)),
        result_index=lambda _, row, column: (*unflatten_index(row, rows), column),
    )


def _packed_conv(group: Group, op: Operation, machine: Machine) -> Contraction:
    (x, panels), attrs = op.operands, op.attrs
    groups, _, *window, depth, width = (require_known(dim, "a filter's shape") for dim in panels.dims)
    image, columns = op.result().dims[:3], attrs["columns"]
    is_padded = any(side != 0 for side in (*attrs["low"], *attrs["high"]))
    # A tile that stays in one row of the image has simpler addresses, which matters when the sums are short.
    by_row = depth < SHALLOW_IMAGE and window != [1, 1] and likely_size(image[2]) >= 2 * MAX_TILE_ROWS
    outer, tiled = (image[:2], image[2:]) if by_row else ((), image)

    def pixel(batch: Dims, row: Dim) -> Dims:
        return (*batch[1:], *unflatten_index(row, tiled))

    def left(batch: Dims, row: Dim, step: Dims) -> Scalar:
        number, *centre = pixel(batch, row)
        place, guards = pixel_under_tap(x.dims[1:3], tuple(centre), step, attrs)
        return group.read_guarded(x, (number, *place, batch[0] * depth + step[2]), guards)

    is_plain = not is_padded and (by_row or (window == [1, 1] and attrs["strides"] == (1, 1)))
    return Contraction(
        *((groups, *outer), product(tiled), columns, (*window, depth), width),
        left=left,
        right=lambda batch, step, panel, lane: group.read(panels, (batch[0], panel, *step, lane)),
        result_index=lambda batch, row, column: (*pixel(batch, row), batch[0] * columns + column),
        tallest_tile=MAX_TILE_ROWS if is_plain else MAX_PADDED_TILE_ROWS,
    )


_DESCRIBE = {
    prim.matmul.ir_name: _matmul,
    prim.conv_filter_parts.ir_name: _conv_filter_parts,
    prim.packed_matmul.ir_name: _packed_matmul,
    prim.packed_conv.ir_name: _packed_conv,
}


def describe(group: Group, anchor: Operation, machine: Machine) -> Contraction:
    return _DESCRIBE[anchor.name](group, anchor, machine)

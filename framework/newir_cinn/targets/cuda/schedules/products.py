"""Describes matmul, convolution and the gradient of filters in the same terms, so that one schedule serves all."""

from collections.abc import Callable
from typing import NamedTuple

from newir_cinn import prim
from newir_cinn.loops.geometry import pixel_under_tap
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Scalar
from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.dims import ceil_divide
from newir_core.ir.shapes import product, unflatten_index

# From a place in the batch, a row or column, a step of the sum, and guards, to an element.
Operand = Callable[[Dims, Dim, Dim, Dims], Scalar]


class Product(NamedTuple):
    """result(batch, row, column) sums, over `depth` steps, left(batch, row, step) * right(batch, column, step)."""

    name: str
    batch: Dims
    rows: Dim
    columns: Dim
    depth: Dim
    left: Operand
    right: Operand
    result_index: Callable[[Dims, Dim, Dim], Dims]


def _matmul(group: Group, op: Operation) -> Product:
    """Batch axes that share one right operand count as rows."""
    (x, y), (*outer, columns) = op.operands, op.result().dims
    split = max((axis + 1 for axis, dim in enumerate(y.dims[:-2]) if dim != 1), default=0)
    rows, shared = outer[split:], (0,) * (len(outer) - 1 - split)
    return Product(
        *("matmul", tuple(outer[:split]), product(rows), columns),
        depth=x.dims[-1] if isinstance(x.dims[-1], int) else y.dims[-2],
        left=lambda batch, row, step, guards: group.read_guarded(
            x, (*batch, *unflatten_index(row, rows), step), guards
        ),
        right=lambda batch, column, step, guards: group.read_guarded(y, (*batch, *shared, step, column), guards),
        result_index=lambda batch, row, column: (*batch, *unflatten_index(row, rows), column),
    )


def _patches(group: Group, op: Operation, places: Dims, taps: Dims) -> Operand:
    """The input, as a matrix for each group with a row for each window and a column for each tap and channel."""
    x = op.operand(0)

    def element(batch: Dims, window: Dim, step: Dim, guards: Dims) -> Scalar:
        (image, *place), (*tap, channel) = unflatten_index(window, places), unflatten_index(step, taps)
        pixel, inside = pixel_under_tap(x.dims[1:3], tuple(place), tuple(tap), op.attrs)
        return group.read_guarded(x, (image, *pixel, batch[-1] * taps[2] + channel), guards + inside)

    return element


def _conv(group: Group, op: Operation) -> Product:
    weights, places, groups = op.operand(1), op.result().dims[:3], op.attr("groups")
    taps, columns = weights.dims[:3], weights.dims[3] // groups

    def right(batch: Dims, column: Dim, step: Dim, guards: Dims) -> Scalar:
        return group.read_guarded(weights, (*unflatten_index(step, taps), batch[0] * columns + column), guards)

    return Product(
        *("convolution", (groups,), product(places), columns, product(taps), _patches(group, op, places, taps), right),
        result_index=lambda batch, row, column: (*unflatten_index(row, places), batch[0] * columns + column),
    )


def _conv_filter_parts(group: Group, op: Operation) -> Product:
    """The rows are the taps and input channels of a filter, and the sum runs over a share of the pixels."""
    y, (parts, *taps, outputs), groups = op.operand(1), op.result().dims, op.attr("groups")
    places, columns = y.dims[:3], outputs // groups
    share, patches = ceil_divide(product(places), parts), _patches(group, op, places, tuple(taps))

    def pixel(batch: Dims, step: Dim, guards: Dims) -> tuple[Dim, Dims]:
        number = batch[0] * share + step
        return number, guards if parts == 1 else (*guards, product(places) - 1 - number)

    def left(batch: Dims, row: Dim, step: Dim, guards: Dims) -> Scalar:
        number, guards = pixel(batch, step, guards)
        return patches(batch, number, row, guards)

    def right(batch: Dims, column: Dim, step: Dim, guards: Dims) -> Scalar:
        number, guards = pixel(batch, step, guards)
        return group.read_guarded(y, (*unflatten_index(number, places), batch[1] * columns + column), guards)

    return Product(
        *("filter_gradient", (parts, groups), product(taps), columns, share, left, right),
        result_index=lambda batch, row, column: (batch[0], *unflatten_index(row, taps), batch[1] * columns + column),
    )


_DESCRIBE = {
    prim.matmul.ir_name: _matmul,
    prim.conv.ir_name: _conv,
    prim.conv_filter_parts.ir_name: _conv_filter_parts,
}


def describe(group: Group, anchor: Operation) -> Product:
    return _DESCRIBE[anchor.name](group, anchor)

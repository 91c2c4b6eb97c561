"""Gives each matmul, convolution and reduction the form that its schedule runs best."""

from newir_cinn import prim
from newir_cinn.loops.machine import Machine
from newir_cinn.passes import bfloat16
from newir_cinn.passes.attention import fuse_attention
from newir_cinn.passes.constants import constant_values
from newir_cinn.passes.packing import split_last_axis
from newir_cinn.passes.winograd import winograd_rules
from newir_cinn.prim import Kind, compiled_kind, producer
from newir_cinn.prim.accumulation import SHALLOW_IMAGE
from newir_cinn.prim.movement import inverse_permutation
from newir_core.ir import Dim, Operation, Outcome, Program, Rewriter, Value, apply_rules, rewrites
from newir_core.ir.cleanup import eliminate_common_subexpressions
from newir_core.ir.dims import lower_bound, maximum, minimum, require_known, upper_bound
from newir_core.ir.shapes import product
from newir_core.ir.types import float32, float64

_LONG_REDUCTION, _ELEMENTS_PER_PART = 1 << 16, 1 << 12
_ROWS_PER_PART, _MAX_ROW_PARTS = 128, 1024
_MAX_PARTS, _PIXELS_PER_PART, _PARTIAL_SUMS = 32, 512, 1 << 17
_FEWEST_COLUMNS, _WORTH_TRANSPOSING = 16, 192
_NO_PADDING = {"low": (0, 0), "high": (0, 0)}
_ROUNDED_ONCE = "it runs on NumPy, where each further step would round a narrow float"


def _geometry(conv: Operation) -> dict[str, object]:
    return {name: setting for name, setting in conv.attrs.items() if name != "groups"}


@rewrites(prim.conv.ir_name)
def use_depthwise_kernel(op: Operation, rewriter: Rewriter) -> Outcome:
    """A filter with one output would fill one lane of each vector, so it too runs by channel and is summed after."""
    x, weights = op.operands
    *window, inputs, outputs = weights.dims
    if not (inputs == 1 and outputs == op.attr("groups")) and outputs != 1:
        return rewriter.decline()
    if inputs != 1 and compiled_kind(op) is Kind.HOST:
        return rewriter.decline(_ROUNDED_ONCE)
    result = prim.depthwise_conv(x, prim.reshape(weights, shape=(*window, inputs * outputs)), **_geometry(op))
    return rewriter.replace(result if inputs == 1 else prim.reduce(result, combine="add", axes=(3,)))


@rewrites(prim.conv.ir_name)
def pad_shallow_image(op: Operation, rewriter: Rewriter) -> Outcome:
    """With few channels, a padded copy costs less than testing each tap."""
    (x, weights), attrs = op.operands, op.attrs
    if x.dims[3] not in range(SHALLOW_IMAGE) or not any(side != 0 for side in (*attrs["low"], *attrs["high"])):
        return rewriter.decline()
    return rewriter.replace(prim.conv(_padded(op), weights, **attrs | _NO_PADDING))


def _padded(conv: Operation) -> Value:
    """The input with its padding. The copy keeps the layout that it finds."""
    x, attrs = conv.operand(0), conv.attrs
    transpose = producer(x, prim.transpose)
    source, perm = (transpose.operand(0), transpose.attr("perm")) if transpose else (x, (0, 1, 2, 3))
    low, high = (tuple((0, *attrs[side], 0)[axis] for axis in inverse_permutation(perm)) for side in ("low", "high"))
    return prim.transpose(prim.pad(source, low=low, high=high), perm=perm)


@rewrites(prim.conv_filter.ir_name)
def sum_windows_by_channel(op: Operation, rewriter: Rewriter) -> Outcome:
    """A depthwise filter's gradient has one column for each group, which would fill one lane of each vector."""
    y = op.operand(1)
    if op.result().dims[2] != 1 or y.dims[3] != op.attr("groups"):
        return rewriter.decline()
    if compiled_kind(op) is Kind.HOST:
        return rewriter.decline(_ROUNDED_ONCE)
    pixels = prim.windows(_padded(op), fill=0, **_geometry(op) | _NO_PADDING)
    products = prim.multiply(pixels, prim.reshape(y, shape=(*y.dims[:3], 1, 1, y.dims[3])))
    return rewriter.replace(prim.reshape(prim.reduce(products, combine="add", axes=(0, 1, 2)), shape=op.result().dims))


@rewrites(prim.conv_filter.ir_name)
def sum_filter_gradient_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    """A small filter has too few tiles for the threads, so they share out the pixels."""
    if compiled_kind(op) is Kind.HOST:
        return rewriter.decline(_ROUNDED_ONCE)
    y, dims = op.operand(1), op.result().dims
    most = min(_MAX_PARTS, _PARTIAL_SUMS // max(require_known(product(dims), "a filter's shape"), 1))
    parts = maximum(minimum(product(y.dims[:3]) // _PIXELS_PER_PART, most), 1)
    sums = prim.conv_filter_parts(_padded(op), y, parts=parts, **op.attrs | _NO_PADDING)
    return rewriter.replace(prim.reshape(prim.reduce(sums, combine="add", axes=(0,)), shape=dims))


@rewrites(prim.matmul.ir_name)
def sum_products_with_vector(op: Operation, rewriter: Rewriter) -> Outcome:
    x, y = op.operands
    if y.dims[-1] != 1:
        return rewriter.decline()
    if compiled_kind(op) is Kind.HOST:
        return rewriter.decline(_ROUNDED_ONCE)
    row = prim.reshape(y, shape=(*y.dims[:-2], 1, y.dims[-2]))
    return rewriter.replace(prim.reduce(prim.multiply(x, row), combine="add", axes=(x.ndim - 1,)))


@rewrites(prim.matmul.ir_name)
def store_transposed_rows(op: Operation, rewriter: Rewriter) -> Outcome:
    """Read across long rows, each step of a tile would meet a new cache line, and all would crowd into a few sets."""
    (x, y), transpose = op.operands, producer(op.operand(0), prim.transpose)
    if transpose is None or transpose.attr("perm")[-1] == x.ndim - 1 or compiled_kind(op) is Kind.HOST:
        return rewriter.decline()
    if min(map(lower_bound, (*x.dims[-2:], y.dims[-1]))) < _WORTH_TRANSPOSING:
        return rewriter.decline("the product may be too small to repay a copy")
    return rewriter.replace(prim.matmul(prim.copy(x), y))


def _rounded(x: Value, weights: Value, axis: int) -> tuple[Value, Value, dict[str, bool]]:
    return bfloat16.paired(x, x.ndim - 1), bfloat16.paired(weights, axis), {"pairs": True}


def choose_kernels(program: Program, machine: Machine) -> None:
    constants = constant_values(program)

    def rounds(weights: Value) -> bool:
        inputs, outputs = weights.shape[-2:]
        is_large = inputs >= bfloat16.FEWEST_INPUTS and outputs >= bfloat16.FEWEST_OUTPUTS
        return machine.bfloat16 and weights.dtype is float32 and is_large

    @rewrites(prim.conv.ir_name)
    def pack_filters(op: Operation, rewriter: Rewriter) -> Outcome:
        (x, weights), groups = op.operands, op.attr("groups")
        columns = weights.dims[3] // groups
        width = machine.panel_width(product(op.result().dims[:3]), columns, x.dtype, machine.choice_for(op))
        x, weights, pairs = _rounded(x, weights, 2) if groups == 1 and rounds(weights) else (x, weights, {})
        panels = split_last_axis(prim.reshape(weights, shape=(*weights.dims[:3], groups, columns)), width)
        packed = prim.transpose(panels, perm=(3, 4, 0, 1, 2, 5))
        return rewriter.replace(prim.packed_conv(x, packed, columns=columns, **pairs, **_geometry(op)))

    @rewrites(prim.matmul.ir_name)
    def pack_constant_matrix(op: Operation, rewriter: Rewriter) -> Outcome:
        x, y = op.operands
        if y not in constants or product(y.dims[:-2]) != 1 or y.dims[-1] == 0:
            return rewriter.decline("its right operand is not one constant matrix")
        width = machine.panel_width(product(x.dims[:-1]), y.dims[-1], x.dtype, machine.choice_for(op))
        x, y, pairs = _rounded(x, y, y.ndim - 2) if rounds(y) else (x, y, {})
        packed = prim.transpose(split_last_axis(prim.reshape(y, shape=y.dims[-2:]), width), perm=(1, 0, 2))
        return rewriter.replace(prim.packed_matmul(x, packed, columns=y.dims[-1], **pairs))

    @rewrites(prim.transpose.ir_name)
    def multiply_in_transposed_order(op: Operation, rewriter: Rewriter) -> Outcome:
        """Operands can be read in any order, but a result is stored along its rows."""
        matmul, perm = producer(op.operand(0), prim.matmul), op.attr("perm")
        swap = (*range(len(perm) - 2), len(perm) - 1, len(perm) - 2)
        if matmul is None or perm[-1] != swap[-1] or matmul.result().use_count > 1:
            return rewriter.decline()
        if upper_bound(op.result().dims[-1]) < _FEWEST_COLUMNS or not constants.isdisjoint(matmul.operands):
            return rewriter.decline()
        swapped = prim.matmul(*(prim.transpose(x, perm=swap) for x in reversed(matmul.operands)))
        return rewriter.replace(prim.transpose(swapped, perm=tuple(swap[axis] for axis in perm)))

    apply_rules(program, "attention", [fuse_attention], repeat=False, sweep=True)
    apply_rules(program, "Winograd", winograd_rules(constants, machine), repeat=False, sweep=True)
    rules = [use_depthwise_kernel, pad_shallow_image, pack_filters, sum_products_with_vector, pack_constant_matrix]
    rules += [sum_windows_by_channel, sum_filter_gradient_in_parts, multiply_in_transposed_order]
    apply_rules(program, "choose kernels", rules, sweep=True)
    apply_rules(program, "store operands", [store_transposed_rows], repeat=False, sweep=True)
    eliminate_common_subexpressions(program)
    apply_rules(
        program, "split long reductions", [reduce_all_in_parts, reduce_columns_in_parts], repeat=False, sweep=True
    )


@rewrites(prim.reduce.ir_name)
def reduce_all_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    """A reduction to one number is one task. In parts it is many, and a long sum loses less to rounding."""
    x, dims = op.operand(0), op.result().dims
    size = product(x.dims)
    if product(dims) != 1 or upper_bound(size) < _LONG_REDUCTION or compiled_kind(op) is Kind.HOST:
        return rewriter.decline()
    combine, parts = op.attr("combine"), maximum(size // _ELEMENTS_PER_PART, 1)
    partial = prim.reduce_parts(prim.reshape(x, shape=(size,)), combine=combine, axes=(0,), parts=parts)
    if combine == "add" and partial.dtype == float32:  # or this sum would add its error to that of the parts
        total = prim.cast(prim.reduce(prim.cast(partial, dtype=float64), combine=combine, axes=(0,)), dtype=float32)
    else:
        total = prim.reduce(partial, combine=combine, axes=(0,))
    return rewriter.replace(prim.reshape(total, shape=dims))


@rewrites(prim.reduce.ir_name)
def reduce_columns_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    """Sums down columns, as for a bias or a batch norm, have few strips. Parts give each thread its own rows."""
    x, long_axes = op.operand(0), [axis for axis, dim in enumerate(op.operand(0).dims) if dim != 1]
    axes = tuple(axis for axis in long_axes if axis in op.attr("axes"))
    rows = product(x.dims[axis] for axis in axes)
    if op.attr("combine") != "add" or list(axes) != long_axes[: len(axes)] or compiled_kind(op) is Kind.HOST:
        return rewriter.decline()
    if upper_bound(rows) < 2 * _ROWS_PER_PART or upper_bound(product(x.dims)) < _LONG_REDUCTION:
        return rewriter.decline()
    if x.defining_op and x.defining_op.name in prim.COSTLY and x.use_count > 1:
        return rewriter.decline("the passes of a softmax are best kept together")
    parts = maximum(minimum(rows // _ROWS_PER_PART, _MAX_ROW_PARTS), 1)
    partial = prim.reduce_parts(x, combine="add", axes=axes, parts=parts)
    return rewriter.replace(prim.reduce(partial, combine="add", axes=axes))


@rewrites(prim.concat.ir_name)
def write_pieces_in_place(op: Operation, rewriter: Rewriter) -> Outcome:
    if compiled_kind(op) is Kind.HOST:
        return rewriter.decline()
    axis = op.attr("axis")
    whole = prim.allocate(shape=op.result().dims, dtype=op.result().dtype)
    start: Dim = 0
    for piece in op.operands:
        whole = prim.update(whole, piece, axis=axis, start=start)
        start += piece.dims[axis]
    return rewriter.replace(whole)

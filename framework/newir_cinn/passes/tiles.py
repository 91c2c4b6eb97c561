"""Gives each matmul, convolution and reduction the form that its schedule runs best."""

from newir_cinn import prim
from newir_cinn.loops.machine import Machine
from newir_cinn.passes.constants import constant_values
from newir_cinn.prim import Kind, compiled_kind, producer
from newir_cinn.prim.accumulation import SHALLOW_IMAGE
from newir_cinn.prim.movement import inverse_permutation
from newir_core.ir import Operation, Outcome, Program, Rewriter, Value, apply_rules, rewrites
from newir_core.ir.dims import maximum, minimum, require_known, upper_bound
from newir_core.ir.shapes import product

_LONG_REDUCTION, _REDUCTION_CHUNK = 1 << 16, 1 << 12
_MAX_PARTS, _PIXELS_PER_PART, _PARTIAL_SUMS = 32, 512, 1 << 17
_NO_PADDING = {"low": (0, 0), "high": (0, 0)}


def _geometry(conv: Operation) -> dict[str, object]:
    return {name: setting for name, setting in conv.attrs.items() if name != "groups"}


def _split_last_axis(x: Value, width: int) -> Value:
    """[..., n] as [..., panels, width], filled up with zeros."""
    columns = require_known(x.dims[-1], "a weight's shape")
    zeros = (0,) * x.ndim
    padded = prim.pad(x, low=zeros, high=(*zeros[1:], -columns % width))
    return prim.reshape(padded, shape=(*x.dims[:-1], -(-columns // width), width))


@rewrites(prim.conv.ir_name)
def use_depthwise_kernel(op: Operation, rewriter: Rewriter) -> Outcome:
    """A filter with one output would fill one lane of each vector, so it too runs by channel and is summed after."""
    x, weights = op.operands
    *window, inputs, outputs = weights.dims
    if not (inputs == 1 and outputs == op.attr("groups")) and outputs != 1:
        return rewriter.decline()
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
    x, y = op.operands
    if op.result().dims[2] != 1 or y.dims[3] != op.attr("groups"):
        return rewriter.decline()
    pixels = prim.windows(x, fill=0, **_geometry(op))
    products = prim.multiply(pixels, prim.reshape(y, shape=(*y.dims[:3], 1, 1, y.dims[3])))
    return rewriter.replace(prim.reshape(prim.reduce(products, combine="add", axes=(0, 1, 2)), shape=op.result().dims))


@rewrites(prim.conv_filter.ir_name)
def sum_filter_gradient_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    """A small filter has too few tiles for the threads, so they share out the pixels."""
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
    row = prim.reshape(y, shape=(*y.dims[:-2], 1, y.dims[-2]))
    return rewriter.replace(prim.reduce(prim.multiply(x, row), combine="add", axes=(x.ndim - 1,)))


def choose_kernels(program: Program, machine: Machine) -> None:
    constants = constant_values(program)

    @rewrites(prim.conv.ir_name)
    def pack_filters(op: Operation, rewriter: Rewriter) -> Outcome:
        (x, weights), groups = op.operands, op.attr("groups")
        columns = weights.dims[3] // groups
        width = machine.panel_width(product(op.result().dims[:3]), columns, x.dtype)
        panels = _split_last_axis(prim.reshape(weights, shape=(*weights.dims[:3], groups, columns)), width)
        packed = prim.transpose(panels, perm=(3, 4, 0, 1, 2, 5))
        return rewriter.replace(prim.packed_conv(x, packed, columns=columns, **_geometry(op)))

    @rewrites(prim.matmul.ir_name)
    def pack_constant_matrix(op: Operation, rewriter: Rewriter) -> Outcome:
        x, y = op.operands
        if y not in constants or product(y.dims[:-2]) != 1 or y.dims[-1] == 0:
            return rewriter.decline("its right operand is not one constant matrix")
        width = machine.panel_width(product(x.dims[:-1]), y.dims[-1], x.dtype)
        packed = prim.transpose(_split_last_axis(prim.reshape(y, shape=y.dims[-2:]), width), perm=(1, 0, 2))
        return rewriter.replace(prim.packed_matmul(x, packed, columns=y.dims[-1]))

    rules = [use_depthwise_kernel, pad_shallow_image, pack_filters, sum_products_with_vector, pack_constant_matrix]
    rules += [sum_windows_by_channel, sum_filter_gradient_in_parts]
    apply_rules(program, "choose kernels", rules, sweep=True)
    apply_rules(program, "split long reductions", [reduce_in_chunks], repeat=False, sweep=True)


@rewrites(prim.reduce.ir_name)
def reduce_in_chunks(op: Operation, rewriter: Rewriter) -> Outcome:
    """A reduction to one number is one task. In chunks it is many, and a long sum loses less to rounding."""
    x, combine = op.operand(0), op.attr("combine")
    size = product(x.dims)
    if product(op.result().dims) != 1 or upper_bound(size) < _LONG_REDUCTION:
        return rewriter.decline()
    flat, chunks = prim.reshape(x, shape=(size,)), size // _REDUCTION_CHUNK
    head = prim.slice(flat, starts=(0,), sizes=(chunks * _REDUCTION_CHUNK,), steps=(1,))
    tail = prim.slice(flat, starts=(chunks * _REDUCTION_CHUNK,), sizes=(size % _REDUCTION_CHUNK,), steps=(1,))
    partial = prim.reduce(prim.reshape(head, shape=(chunks, _REDUCTION_CHUNK)), combine=combine, axes=(1,))
    totals = [prim.reduce(part, combine=combine, axes=(0,)) for part in (prim.reshape(partial, shape=(chunks,)), tail)]
    return rewriter.replace(prim.reshape(getattr(prim, combine)(*totals), shape=op.result().dims))


@rewrites(prim.concat.ir_name)
def write_pieces_in_place(op: Operation, rewriter: Rewriter) -> Outcome:
    if compiled_kind(op) is Kind.HOST:
        return rewriter.decline()
    axis = op.attr("axis")
    whole = prim.allocate(shape=op.result().dims, dtype=op.result().dtype)
    for count, piece in enumerate(op.operands):
        whole = prim.update(whole, piece, axis=axis, start=sum(x.dims[axis] for x in op.operands[:count]))
    return rewriter.replace(whole)

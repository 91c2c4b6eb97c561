"""Gives each product and reduction the form that keeps a GPU busy."""

from newir_cinn import prim
from newir_cinn.passes.tiles import sum_products_with_vector, sum_windows_by_channel, use_depthwise_kernel
from newir_cinn.prim import PRIMITIVES, Kind, compiled_kind
from newir_cinn.targets.cuda.arithmetic import HALVES
from newir_cinn.targets.cuda.schedules.threads import PROCESSORS
from newir_core.ir import Dim, Dims, Expr, Operation, Outcome, Program, Rewriter, Value, apply_rules, rewrites
from newir_core.ir.dims import ceil_divide, lower_bound, maximum, minimum, upper_bound
from newir_core.ir.shapes import product
from newir_core.ir.types import float32

_ENOUGH_BLOCKS = 8 * PROCESSORS
_LONG_REDUCTION, _ELEMENTS_PER_PART, _COLUMNS_PER_BLOCK = 1 << 16, 1 << 13, 32
_DEEP_PRODUCT, _STEPS_PER_PART, _TILE = 1 << 13, 256, 64


def _widened(x: Value) -> Value:
    return prim.cast(x, dtype=float32) if x.dtype in HALVES else x


def _narrowed(x: Value, like: Value) -> Value:
    return x if x.dtype is like.dtype else prim.cast(x, dtype=like.dtype)


@rewrites(*(x.ir_name for x in (prim.scatter_add, prim.add_windows, prim.conv_filter, prim.conv, prim.matmul)))
def sum_halves_in_float32(op: Operation, rewriter: Rewriter) -> Outcome:
    """These keep partial sums in their result's dtype. A product only does when it has one column."""
    is_product = op.name in (prim.conv.ir_name, prim.matmul.ir_name)
    if op.result().dtype not in HALVES or (is_product and op.result().dims[-1] != 1):
        return rewriter.decline()
    return rewriter.replace(_narrowed(PRIMITIVES[op.name](*map(_widened, op.operands), **op.attrs), op.result()))


def _filter_gradient_in_parts(x: Value, y: Value, shape: Dims, **settings: object) -> Value:
    """A small result has too few tiles for the GPU, so blocks share out the pixels."""
    tiles = ceil_divide(product(shape[:-1]), _TILE) * ceil_divide(shape[-1], _TILE)
    parts = maximum(minimum(product(y.dims[:3]) // _STEPS_PER_PART, _ENOUGH_BLOCKS // 2 // maximum(tiles, 1)), 1)
    sums = prim.conv_filter_parts(x, y, parts=parts, **settings)
    return prim.reshape(prim.reduce(sums, combine="add", axes=(0,)), shape=shape)


@rewrites(prim.conv_filter.ir_name)
def sum_filter_gradient_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    x, y = op.operands
    return rewriter.replace(_filter_gradient_in_parts(x, y, op.result().dims, **op.attrs))


@rewrites(prim.matmul.ir_name)
def sum_deep_product_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    """The gradient of a layer's weights is that of a filter of one pixel."""
    (x, y), (*batch, rows, columns) = op.operands, op.result().dims
    is_small = upper_bound(rows * columns) <= _TILE * _TILE * PROCESSORS // 2 and product(batch) == 1
    if x.dtype is not float32 or not is_small or min(upper_bound(x.dims[-1]), upper_bound(y.dims[-2])) < _DEEP_PRODUCT:
        return rewriter.decline()
    turned = prim.transpose(prim.reshape(x, shape=x.dims[-2:]), perm=(1, 0))
    x, y = (prim.reshape(z, shape=(1, 1, *z.dims[-2:])) for z in (turned, y))
    geometry = {"window": (1, 1), "strides": (1, 1), "dilations": (1, 1), "low": (0, 0), "high": (0, 0)}
    return rewriter.replace(_filter_gradient_in_parts(x, y, op.result().dims, groups=1, **geometry))


def _is_broadcast_back(result: Value) -> bool:
    """Whether elementwise ops spread it over more elements, as softmax and the norms do."""
    pending, seen = [result], set()
    while pending:
        for user in pending.pop().users:
            if compiled_kind(user) is Kind.ELEMENTWISE and user not in seen:
                if any(a == 1 != b for a, b in zip(result.dims, user.result().dims, strict=False)):
                    return True
                seen.add(user)
                pending.append(user.result())
    return False


def _parts_for(op: Operation, axes: list[int], kept: list[int]) -> Dim:
    dims = op.operand(0).dims
    length, results = (product(dims[axis] for axis in some) for some in (axes, kept))
    is_row = max(kept, default=-1) < axes[-1]
    # A second kernel is a sure cost. Rows mostly come in numbers, and one axis of unknown length is mostly short.
    if isinstance(results, Expr) and axes[0] > kept[-1] and lower_bound(length) < _LONG_REDUCTION:
        return 1
    if isinstance(length, Expr) and len(axes) == 1 and _is_broadcast_back(op.result()):
        return 1
    per_block = 1 if is_row else minimum(results, _COLUMNS_PER_BLOCK)
    blocks = results if is_row else ceil_divide(results, _COLUMNS_PER_BLOCK)
    if upper_bound(length * per_block) < _LONG_REDUCTION // 2 or lower_bound(blocks) >= 2 * PROCESSORS:
        return 1
    return maximum(minimum(length * per_block // _ELEMENTS_PER_PART, _ENOUGH_BLOCKS // maximum(blocks, 1)), 1)


@rewrites(prim.reduce.ir_name)
def reduce_in_parts(op: Operation, rewriter: Rewriter) -> Outcome:
    """A long reduction with few results would leave most of the GPU idle. A second kernel combines its parts."""
    x, combine = op.operand(0), op.attr("combine")
    long_axes = [axis for axis, dim in enumerate(x.dims) if dim != 1]
    axes = [axis for axis in long_axes if axis in op.attr("axes")]
    if compiled_kind(op) is Kind.HOST or not axes or 0 in x.dims:
        return rewriter.decline()
    parts = _parts_for(op, axes, [axis for axis in long_axes if axis not in axes])
    if parts == 1:
        return rewriter.decline()
    partial = prim.reduce_parts(_widened(x), combine=combine, axes=tuple(axes), parts=parts)
    return rewriter.replace(_narrowed(prim.reduce(partial, combine=combine, axes=tuple(axes)), x))


def choose_kernels(program: Program) -> None:
    rules = [sum_halves_in_float32, use_depthwise_kernel, sum_products_with_vector, sum_deep_product_in_parts]
    apply_rules(program, "choose kernels", [*rules, sum_windows_by_channel, sum_filter_gradient_in_parts], sweep=True)
    apply_rules(program, "split long reductions", [reduce_in_parts], repeat=False, sweep=True)

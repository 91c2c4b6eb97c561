"""Gradient rules, as static-only ops.

The rule for `f` is `f_grad`. It names what it needs among f's arguments, `out` and `out_grad`, and gives one gradient
for each of f's operands.
"""

from newir.ops.elementwise import cast, with_rank
from newir.ops.linalg import as_matrices, swap_last_axes
from newir.ops.record import Ints, op
from newir.ops.reduction import reduced_axes
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import broadcast_dims, product

gradient_rule = op(static_only=True)


def _sum_to(gradient: Value, x: Value) -> Value:
    """Undo the broadcasting and promotion of x."""
    axes = tuple(axis for axis, dim in enumerate(with_rank(x, gradient.ndim).dims) if dim == 1)
    return cast(prim.reshape(prim.reduce(gradient, combine="add", axes=axes), shape=x.dims), x.dtype)


@gradient_rule
def assign_grad(out_grad: Value) -> Value:
    """The gradient of `assign`."""
    return out_grad


@gradient_rule
def reshape_grad(x: Value, out_grad: Value) -> Value:
    """The gradient of `reshape`."""
    return prim.reshape(out_grad, shape=x.dims)


@gradient_rule
def add_grad(x: Value, y: Value, out_grad: Value) -> tuple[Value, Value]:
    """The gradients of `add`."""
    return _sum_to(out_grad, x), _sum_to(out_grad, y)


@gradient_rule
def subtract_grad(x: Value, y: Value, out_grad: Value) -> tuple[Value, Value]:
    """The gradients of `subtract`."""
    return _sum_to(out_grad, x), -_sum_to(out_grad, y)


@gradient_rule
def multiply_grad(x: Value, y: Value, out_grad: Value) -> tuple[Value, Value]:
    """The gradients of `multiply`."""
    return _sum_to(out_grad * y, x), _sum_to(out_grad * x, y)


@gradient_rule
def sum_grad(x: Value, out_grad: Value, axis: Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
    """The gradient of `sum`. `out_grad` may have the reduced axes or lack them, whatever `keepdim` says."""
    axes = reduced_axes(x, () if reduce_all else axis)
    spread = prim.reshape(out_grad, shape=tuple(1 if number in axes else dim for number, dim in enumerate(x.dims)))
    return prim.broadcast(cast(spread, x.dtype), shape=x.dims)


@gradient_rule
def mean_grad(x: Value, out_grad: Value, axis: Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
    """The gradient of `mean`."""
    count = product(x.dims[number] for number in reduced_axes(x, () if reduce_all else axis))
    return sum_grad(x, prim.divide(out_grad, count), axis, keepdim, reduce_all)


@gradient_rule
def matmul_grad(
    x: Value, y: Value, out_grad: Value, transpose_x: bool = False, transpose_y: bool = False
) -> tuple[Value, Value]:
    """The gradients of `matmul`."""
    left, right = as_matrices(x, y, transpose_x, transpose_y)
    batch = broadcast_dims(left.type, right.type, skip_last=2)
    upstream = prim.reshape(out_grad, shape=(*batch, left.dims[-2], right.dims[-1]))
    left_grad = _sum_to(prim.matmul(upstream, swap_last_axes(right)), left)
    right_grad = _sum_to(prim.matmul(swap_last_axes(left), upstream), right)
    return (
        prim.reshape(swap_last_axes(left_grad) if transpose_x else left_grad, shape=x.dims),
        prim.reshape(swap_last_axes(right_grad) if transpose_y else right_grad, shape=y.dims),
    )

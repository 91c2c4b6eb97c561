"""The gradient ops that have Paddle's own signatures. Those of other ops are derived, in `autograd.derive`."""

from newir.ops.elementwise import cast
from newir.ops.record import Ints, op
from newir.ops.reduction import reduced_axes
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import product


@op(static_only=True)
def sum_grad(x: Value, out_grad: Value, axis: Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
    """The gradient of `sum`. `out_grad` may have the reduced axes or lack them, whatever `keepdim` says."""
    axes = reduced_axes(x, () if reduce_all else axis)
    spread = prim.reshape(out_grad, shape=tuple(1 if number in axes else dim for number, dim in enumerate(x.dims)))
    if spread.dtype.kind == "c" and x.dtype.kind != "c":
        spread = prim.real(spread)
    return prim.broadcast(cast(spread, x.dtype), shape=x.dims)


@op(static_only=True)
def mean_grad(x: Value, out_grad: Value, axis: Ints = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
    """The gradient of `mean`."""
    count = product(x.dims[number] for number in reduced_axes(x, () if reduce_all else axis))
    share = out_grad if out_grad.dtype.itemsize > 2 else cast(out_grad, "float32")  # the count could overflow
    return sum_grad(x, prim.divide(share, count), axis, keepdim, reduce_all)

"""Basic indexing, and writing through a view."""

from collections.abc import Mapping
from typing import Any

from newir.ops.creation import positions
from newir.ops.manipulation import reshape, transpose
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim.movement import inverse_permutation
from newir_core.dispatch.bound import BoundOp
from newir_core.ir import Dims, TensorType, Value
from newir_core.ir.dims import lower_bound, minimum
from newir_core.ir.operand import Operand
from newir_core.ir.shapes import with_dim
from newir_core.ir.types import bool_


@op(view=True)
def subscript(x: Value, starts: Dims, sizes: Dims, steps: Ints, shape: Dims) -> Value:
    """On each axis, `size` elements from `start`, a `step` apart; and those in a new shape."""
    return prim.reshape(prim.slice(x, starts=starts, sizes=sizes, steps=steps), shape=shape)


def _subscript_recipe(type: TensorType, attrs: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Indexing has checked the bounds, and a loop over indices is too hot to trace the body for each."""
    return [(prim.slice.ir_name, attrs), (prim.reshape.ir_name, attrs)]


vars(subscript)["recipe"] = _subscript_recipe


@op()
def set_slice(x: Value, value: Value, starts: Dims, steps: Ints) -> Value:
    """x with `value` written from `starts` on, its elements `steps` apart."""
    if 0 in value.dims:
        return x
    inside = prim.full(shape=(), value=True, dtype=bool_)
    for axis, (start, size, step) in enumerate(zip(starts, value.dims, steps, strict=True)):
        if (start, size, step) == (0, x.dims[axis], 1):
            continue
        distance = prim.subtract(positions(x.dims[axis], axis, x.ndim), start)
        index = prim.divide(distance, step)
        is_hit = prim.multiply(prim.equal(prim.multiply(index, step), distance), prim.less_equal(0, index))
        inside = prim.multiply(inside, prim.multiply(is_hit, prim.less(index, size)))
        if size == 1:
            value = prim.broadcast(value, shape=with_dim(value.dims, axis, x.dims[axis]))
        else:
            if lower_bound(size) == 0:  # there must be something to take, though none of it is used
                nothing = (0,) * x.ndim
                value = prim.pad(value, low=nothing, high=with_dim(nothing, axis, 1 - minimum(size, 1)))
            value = prim.take(value, prim.reshape(index, shape=(x.dims[axis],)), axis=axis)
    return prim.select(inside, value, x)


@op()
def stop_gradient(x: Value) -> Value:
    """x, with no gradient passing back through it."""
    return prim.stop_gradient(x)


def with_shape(x: Operand, dims: Dims) -> Any:
    """Unlike in `reshape`, a 0 is a size."""
    return subscript(x, (0,) * x.ndim, x.dims, (1,) * x.ndim, dims) if 0 in dims else reshape(x, dims)


def write_through(parent: Operand, step: BoundOp, new: Operand) -> Operand:
    """What `parent` becomes when its view `step` is set to `new`."""
    recipe, stages = step.op.recipe(parent.type, step.attrs), [parent]
    for name, attrs in recipe[:-1]:
        if name == prim.slice.ir_name:
            stages.append(subscript(stages[-1], attrs["starts"], attrs["sizes"], attrs["steps"], attrs["sizes"]))
        elif name == prim.transpose.ir_name:
            stages.append(transpose(stages[-1], attrs["perm"]))
        else:
            stages.append(with_shape(stages[-1], attrs["shape"]))
    for (name, attrs), before in zip(reversed(recipe), reversed(stages), strict=False):
        if name == prim.slice.ir_name:
            new = set_slice(before, new, attrs["starts"], attrs["steps"])
        elif name == prim.transpose.ir_name:
            new = transpose(new, inverse_permutation(attrs["perm"]))
        else:
            new = with_shape(new, before.dims)
    return new

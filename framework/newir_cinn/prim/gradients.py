"""Gradients of the primitives that work on or move single elements.

Rules are written with primitives, so they have gradients too. A rule reads as few values as it can, since those are
kept for the backward pass. For complex numbers, the gradient is multiplied by the conjugate of the derivative.
"""

from collections.abc import Callable
from math import log, pi, sqrt

from newir_cinn.prim import elementwise as e
from newir_cinn.prim import movement
from newir_cinn.prim.accumulation import reduce
from newir_cinn.prim.elementwise import add, cast, divide, equal, less, multiply, negate, select, subtract
from newir_cinn.prim.movement import broadcast, concat, pad, reshape, scatter_add, take, transpose
from newir_cinn.prim.primitive import PRIMITIVES, Kind, Primitive
from newir_core.ir import Dim, Dims, Operation, Value
from newir_core.ir.dims import maximum
from newir_core.ir.shapes import with_dim
from newir_core.utils.errors import UnsupportedError


def operand_gradient(op: Operation, position: int, grad: Value) -> Value | None:
    """The gradient of one operand, with its type, given that of the op's result. None if none flows there."""
    operand, definition = op.operand(position), PRIMITIVES[op.name]
    if operand.dtype.kind not in "fc" or op.result().dtype.kind not in "fc":
        return None
    if definition.gradient is None:
        raise UnsupportedError(f"the primitive {definition.name} has no gradient")
    result = definition.gradient(op, position, grad)
    if result is None:
        return None
    if definition.kind is Kind.ELEMENTWISE:
        result = sum_to(result, operand.dims)
    # Sizes that a guard makes equal may be spelled differently.
    return result if result.dims == operand.dims else broadcast(result, shape=operand.dims)


def sum_to(grad: Value, dims: Dims) -> Value:
    """Undo broadcasting from `dims`."""
    axes = tuple(axis for axis, size in enumerate(grad.dims) if size != 1 and (not dims or dims[axis] == 1))
    total = reduce(grad, combine="add", axes=axes) if axes else grad
    return total if total.ndim == len(dims) else reshape(total, shape=())


def conjugate(x: Value) -> Value:
    return e.conj(x) if x.dtype.kind == "c" else x


def slice_axis(x: Value, axis: int, start: Dim, size: Dim, step: int = 1) -> Value:
    starts, steps = with_dim((0,) * x.ndim, axis, start), with_dim((1,) * x.ndim, axis, step)
    return movement.slice(x, starts=starts, sizes=with_dim(x.dims, axis, size), steps=steps)


def flip(x: Value, axis: int) -> Value:
    return slice_axis(x, axis, x.dims[axis] - 1, x.dims[axis], -1)


def _pad_axis(x: Value, axis: int, low: Dim, high: Dim) -> Value:
    return pad(x, low=with_dim((0,) * x.ndim, axis, low), high=with_dim((0,) * x.ndim, axis, high))


def _square(x: Value) -> Value:
    return multiply(x, x)


def _define_slope(function: Primitive, slope: Callable[[Value, Value], Value], is_inverse: bool = False) -> None:
    """`slope` is the derivative, or its inverse, from the operand and the result."""
    scale = divide if is_inverse else multiply
    function.define_gradient(lambda op, _, grad: scale(grad, conjugate(slope(op.operand(0), op.result()))))


_define_slope(e.exp, lambda x, y: y)
_define_slope(e.expm1, lambda x, y: add(y, 1))
_define_slope(e.tanh, lambda x, y: subtract(1, _square(y)))
_define_slope(e.erf, lambda x, y: multiply(e.exp(negate(_square(x))), 2 / sqrt(pi)))
_define_slope(e.sin, lambda x, y: e.cos(x))
_define_slope(e.cos, lambda x, y: negate(e.sin(x)))
_define_slope(e.tan, lambda x, y: add(_square(y), 1))
_define_slope(e.sqrt, lambda x, y: add(y, y), is_inverse=True)
_define_slope(e.log, lambda x, y: x, is_inverse=True)
_define_slope(e.log1p, lambda x, y: add(x, 1), is_inverse=True)
_define_slope(e.log2, lambda x, y: multiply(x, log(2)), is_inverse=True)
_define_slope(e.log10, lambda x, y: multiply(x, log(10)), is_inverse=True)
_define_slope(e.asin, lambda x, y: e.sqrt(subtract(1, _square(x))), is_inverse=True)
_define_slope(e.acos, lambda x, y: negate(e.sqrt(subtract(1, _square(x)))), is_inverse=True)
_define_slope(e.atan, lambda x, y: add(_square(x), 1), is_inverse=True)

for _flat in (e.floor, e.round, e.round_even, e.bitcast, movement.stop_gradient):
    _flat.define_gradient(lambda op, position, grad: None)

add.define_gradient(lambda op, position, grad: grad)
subtract.define_gradient(lambda op, position, grad: negate(sum_to(grad, op.operand(1).dims)) if position else grad)
negate.define_gradient(lambda op, _, grad: negate(grad))
multiply.define_gradient(lambda op, position, grad: multiply(grad, conjugate(op.operand(1 - position))))
cast.define_gradient(lambda op, _, grad: cast(grad, dtype=op.operand(0).dtype))
e.real.define_gradient(lambda op, _, grad: cast(grad, dtype=op.operand(0).dtype))
e.imag.define_gradient(lambda op, _, grad: e.make_complex(0, grad) if op.operand(0).dtype.kind == "c" else None)
e.conj.define_gradient(lambda op, _, grad: conjugate(grad))


@e.make_complex.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    return cast((e.real, e.imag)[position](grad), dtype=op.operand(position).dtype)


@divide.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    divisor = op.operand(1)
    if position:
        grad = negate(sum_to(multiply(grad, conjugate(op.result())), divisor.dims))
    return divide(grad, conjugate(divisor))


@e.fmod.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    x, y = op.operands
    return multiply(grad, e.round(divide(subtract(op.result(), x), y))) if position else grad


@e.pow.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    """Where the result does not change, at a base or an exponent of 0, the formulas alone would give NaN."""
    x, y = op.operands
    if position:
        slope = multiply(op.result(), e.log(select(equal(x, 0), 1, x)))
    else:
        slope = multiply(y, e.pow(select(multiply(equal(y, 0), equal(x, 0)), 1, x), subtract(y, 1)))
    return multiply(grad, conjugate(slope))


@e.atan2.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    y, x = op.operands
    return divide(multiply(grad, negate(y) if position else x), add(_square(x), _square(y)))


def _times_sign(grad: Value, x: Value) -> Value:
    return select(less(0, x), grad, select(less(x, 0), negate(grad), 0))


@e.absolute.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    x, size = op.operand(0), op.result()
    if x.dtype.kind != "c":
        return _times_sign(grad, x)
    return multiply(cast(divide(grad, select(equal(size, 0), 1, size)), dtype=x.dtype), x)


@e.copy_sign.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value | None:
    return None if position else _times_sign(_times_sign(grad, op.operand(0)), op.result())


@e.maximum.define_gradient
@e.minimum.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    """A tie gives half to each."""
    own, other = op.operand(position), op.operand(1 - position)
    wins = less(other, own) if op.name == e.maximum.ir_name else less(own, other)
    return select(wins, grad, select(equal(own, other), multiply(grad, 0.5), 0))


@select.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    return select(op.operand(0), grad, 0) if position == 1 else select(op.operand(0), 0, grad)


reshape.define_gradient(lambda op, _, grad: reshape(grad, shape=op.operand(0).dims))
transpose.define_gradient(lambda op, _, grad: transpose(grad, perm=movement.inverse_permutation(op.attr("perm"))))
broadcast.define_gradient(lambda op, _, grad: sum_to(grad, op.operand(0).dims))
scatter_add.define_gradient(lambda op, _, grad: take(grad, op.operand(1), axis=op.attr("axis")))


@take.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    return scatter_add(grad, op.operand(1), axis=op.attr("axis"), size=op.operand(0).dims[op.attr("axis")])


@pad.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    return movement.slice(grad, starts=op.attr("low"), sizes=op.operand(0).dims, steps=(1,) * grad.ndim)


@concat.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    axis = op.attr("axis")
    sizes = [piece.dims[axis] for piece in op.operands]
    return slice_axis(grad, axis, sum(sizes[:position]), sizes[position])


@movement.slice.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    if 0 in grad.dims:
        return movement.full(shape=op.operand(0).dims, value=0, dtype=grad.dtype)
    ranges = zip(op.operand(0).dims, op.attr("starts"), op.attr("sizes"), op.attr("steps"), strict=True)
    for axis, (whole, start, size, step) in enumerate(ranges):
        if step < 0:
            grad, start, step = flip(grad, axis), start + (size - 1) * step, -step
        if step > 1:
            before, after = grad.dims[:axis], grad.dims[axis + 1 :]
            spread = _pad_axis(reshape(grad, shape=(*before, size, 1, *after)), axis + 1, 0, step - 1)
            spread = reshape(spread, shape=(*before, size * step, *after))
            grad = slice_axis(_pad_axis(spread, axis, start, maximum(whole - start - size * step, 0)), axis, 0, whole)
        elif (start, size) != (0, whole):
            grad = _pad_axis(grad, axis, start, whole - start - size)
    return grad

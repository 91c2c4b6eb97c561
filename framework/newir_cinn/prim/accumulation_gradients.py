"""Gradients of reductions, products, convolutions and pools."""

from collections.abc import Mapping
from typing import Any

from newir_cinn.prim import movement
from newir_cinn.prim.accumulation import add_windows, conv, conv_filter, identity, matmul, pool, reduce, windows
from newir_cinn.prim.elementwise import add, cast, divide, equal, multiply, select, subtract
from newir_cinn.prim.gradients import conjugate, flip, slice_axis, sum_to
from newir_cinn.prim.movement import broadcast, iota, reshape, transpose
from newir_core.ir import Dims, Operation, Value
from newir_core.ir.dims import lower_bound, maximum, require_known
from newir_core.ir.shapes import product
from newir_core.ir.types import int32


def _settings(op: Operation, *names: str) -> dict[str, Any]:
    return {name: op.attr(name) for name in names}


def _product_of_others(x: Value, axes: tuple[int, ...]) -> Value:
    """Zeros are kept out of the division. One other zero counts as itself, so that the second derivative is right."""
    is_zero = equal(x, 0)
    nonzero, zeros, counted = select(is_zero, 1, x), select(is_zero, x, 0), cast(is_zero, dtype=int32)
    count, other_zero = (subtract(reduce(part, combine="add", axes=axes), part) for part in (counted, zeros))
    factor = select(equal(count, 0), 1, select(equal(count, 1), other_zero, 0))
    return multiply(divide(reduce(nonzero, combine="multiply", axes=axes), nonzero), factor)


@reduce.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    """Every element that ties for the extreme gets the whole gradient."""
    x, combine = op.operand(0), op.attr("combine")
    if combine == "add":
        return broadcast(grad, shape=x.dims)
    if combine == "multiply":
        return multiply(grad, conjugate(_product_of_others(x, op.attr("axes"))))
    return select(equal(x, op.result()), grad, 0)


def _adjoint(x: Value) -> Value:
    return transpose(conjugate(x), perm=(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


@matmul.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    x, y = op.operands
    if position == 0:
        return sum_to(matmul(grad, _adjoint(y)), x.dims)
    if x.ndim > 2 and product(y.dims[:-2]) == 1:  # the batch joins the sum
        x, grad = (reshape(z, shape=(*y.dims[:-2], product(z.dims[:-1]), z.dims[-1])) for z in (x, grad))
    return sum_to(matmul(_adjoint(x), grad), y.dims)


def conv_input(y: Value, weights: Value, size: Dims, groups: int, geometry: Mapping[str, Any]) -> Value:
    """The adjoint of `conv` in its input, an image of `size`. The geometry is `strides`, `dilations` and `low`."""
    *window, inputs, outputs = (require_known(dim, "a filter's shape") for dim in weights.dims)
    by_group = reshape(weights, shape=(*window, inputs, groups, outputs // groups))
    dilations, places = geometry["dilations"], y.dims[:3]
    low = tuple((window[n] - 1) * dilations[n] - geometry["low"][n] for n in range(2))
    high = tuple(maximum(size[n] + geometry["low"][n] - y.dims[n + 1], 0) for n in range(2))
    if tuple(geometry["strides"]) == (1, 1) and min(map(lower_bound, low)) >= 0 and 0 not in size:
        turned = transpose(flip(flip(by_group, 0), 1), perm=(0, 1, 4, 3, 2))
        turned = reshape(turned, shape=(*window, outputs // groups, groups * inputs))
        result = conv(y, turned, groups=groups, strides=(1, 1), dilations=dilations, low=low, high=high)
        return slice_axis(slice_axis(result, 1, 0, size[0]), 2, 0, size[1])

    # With a stride, each pixel of y makes a whole window, so that no product is with an inserted zero.
    if inputs == 1 and outputs == groups:
        each = reshape(y, shape=(*places, 1, 1, groups))
        spread = multiply(each, reshape(weights, shape=(1, 1, 1, *window, groups)))
    else:
        pointwise = transpose(by_group, perm=(4, 3, 0, 1, 2))
        pointwise = reshape(pointwise, shape=(1, 1, outputs // groups, groups * product(window) * inputs))
        spread = conv(y, pointwise, groups=groups, strides=(1, 1), dilations=(1, 1), low=(0, 0), high=(0, 0))
        spread = transpose(reshape(spread, shape=(*places, groups, *window, inputs)), perm=(0, 1, 2, 4, 5, 3, 6))
        spread = reshape(spread, shape=(*places, *window, groups * inputs))
    return add_windows(spread, size=size, **geometry)


def _conv_input_of(op: Operation, y: Value, weights: Value) -> Value:
    geometry = _settings(op, "strides", "dilations", "low")
    return conv_input(y, weights, op.operand(0).dims[1:3], op.attr("groups"), geometry)


@conv.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    x, weights = op.operands
    if position == 0:
        return _conv_input_of(op, grad, weights)
    x = broadcast(x, shape=(*x.dims[:3], weights.dims[2] * op.attr("groups")))
    return conv_filter(x, broadcast(grad, shape=op.result().dims), window=weights.dims[:2], **op.attrs)


@conv_filter.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    x, y = op.operands
    grad = broadcast(grad, shape=op.result().dims)
    if position == 0:
        return _conv_input_of(op, y, grad)
    return conv(x, grad, **_settings(op, "groups", "strides", "dilations", "low", "high"))


def _add_back(op: Operation, spread: Value) -> Value:
    return add_windows(spread, size=op.operand(0).dims[1:3], **_settings(op, "strides", "dilations", "low"))


def _first_windows(x: Value, places: Dims, **settings: Any) -> Value:
    every = windows(x, **settings)
    return movement.slice(every, starts=(0,) * 6, sizes=(every.dims[0], *places, *every.dims[3:]), steps=(1,) * 6)


windows.define_gradient(lambda op, _, grad: _add_back(op, grad))


@add_windows.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    dims, attrs = op.operand(0).dims, op.attrs
    ends = [
        maximum(dims[n + 1] - 1, 0) * attrs["strides"][n] + (dims[n + 3] - 1) * attrs["dilations"][n] for n in (0, 1)
    ]
    high = [maximum(ends[n] + 1 - attrs["low"][n] - grad.dims[n + 1], 0) for n in range(2)]
    geometry = _settings(op, "strides", "dilations", "low")
    return _first_windows(grad, dims[1:3], window=dims[3:5], high=high, fill=0, **geometry)


@pool.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    """The first of a window's extremes gets the gradient."""
    x, combine, window = op.operand(0), op.attr("combine"), op.attr("window")
    *places, channels = op.result().dims
    grad = reshape(grad, shape=(*grad.dims[:3], 1, 1, grad.dims[3]))
    if combine == "add":
        return _add_back(op, broadcast(grad, shape=(*places, *window, channels)))
    geometry = _settings(op, "window", "strides", "dilations", "low", "high")
    pixels = _first_windows(x, op.attr("sizes"), fill=identity(combine, x.dtype), **geometry)
    if combine == "multiply":
        return _add_back(op, multiply(grad, conjugate(_product_of_others(pixels, (3, 4)))))
    taps = cast(reshape(iota(size=product(window)), shape=(1, 1, 1, *window, 1)), dtype=int32)
    # Finding the extreme again costs less than reading it.
    is_extreme = add(equal(pixels, reduce(pixels, combine=combine, axes=(3, 4))), equal(equal(pixels, pixels), False))
    first = reduce(select(is_extreme, taps, product(window)), combine="minimum", axes=(3, 4))
    return _add_back(op, select(equal(first, taps), grad, 0))

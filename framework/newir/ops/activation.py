"""Activation functions. A kink is written with `select`, which settles whose slope its gradient is."""

from collections.abc import Callable
from math import pi, sqrt

from newir.ops.elementwise import cast, floating
from newir.ops.manipulation import along_channels, split_with_num
from newir.ops.record import op
from newir.ops.softmax import along, precise
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_equal, normalize_axis
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_GELU_LINEAR = sqrt(2 / pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR


def _between(x: Value, low: float, high: float) -> Value:
    """x limited to [low, high], with no gradient at the bounds."""
    return prim.select(prim.less_equal(x, low), low, prim.select(prim.less_equal(high, x), high, x))


def _below_zero(x: Value, negative: Callable[[Value], Value]) -> Value:
    """x where it is positive, and else `negative` of it. That never meets an x on which it could overflow."""
    is_positive = prim.less(0, x)
    return prim.select(is_positive, x, negative(prim.select(is_positive, 0, x)))


@op()
def relu(x: Value) -> Value:
    """max(x, 0)."""
    return prim.maximum(x, 0)


@relu.define_gradient
def _(out: Value, out_grad: Value) -> Value:
    return prim.select(prim.less(0, out), out_grad, 0)


@op()
def hardtanh(x: Value, t_min: float = -1.0, t_max: float = 1.0) -> Value:
    """x, limited to [t_min, t_max]."""
    return _between(floating(x), t_min, t_max)


@op()
def relu6(x: Value) -> Value:
    """x, limited to [0, 6]."""
    return _between(x, 0, 6)


@op()
def leaky_relu(x: Value, negative_slope: float = 0.02) -> Value:
    """x * negative_slope where x is negative, and else x."""
    x = floating(x)
    return prim.select(prim.less(x, 0), x * negative_slope, x)


@op()
def prelu(x: Value, alpha: Value, data_format: str = "NCHW", mode: str = "all") -> Value:
    """A leaky relu with one learned slope for "all", for each "channel", or for each "element" of a sample."""
    if mode == "channel":
        slope = along_channels(alpha, x, data_format)
    elif mode in ("all", "element"):
        slope = prim.reshape(alpha, shape=() if mode == "all" else (1, *x.dims[1:]))
    else:
        raise ArgumentError(f"the mode is all, channel or element, not {mode!r}")
    return prim.select(prim.less(0, x), x, x * slope)


@op()
def thresholded_relu(x: Value, threshold: float = 1.0, value: float = 0.0) -> Value:
    """x where it is above the threshold, and else `value`."""
    x = floating(x)
    return prim.select(prim.less_equal(x, threshold), value, x)


@op()
def elu(x: Value, alpha: float = 1.0) -> Value:
    """x where it is positive, and else alpha * (exp(x) - 1)."""
    return _below_zero(floating(x), lambda x: prim.expm1(x) * alpha)


@op()
def celu(x: Value, alpha: float = 1.0) -> Value:
    """x where it is positive, and else alpha * (exp(x / alpha) - 1)."""
    enforce(alpha != 0, ArgumentError, "alpha must not be 0")
    return _below_zero(floating(x), lambda x: prim.expm1(x / alpha) * alpha)


@op()
def selu(x: Value, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772) -> Value:
    """scale * elu(x, alpha). The defaults keep a mean of 0 and a variance of 1."""
    enforce(scale > 1 and alpha >= 0, ArgumentError, "it needs scale > 1 and alpha >= 0, not {} and {}", scale, alpha)
    return elu(x, alpha) * scale


@op()
def hardshrink(x: Value, threshold: float = 0.5) -> Value:
    """0 where x is nearer to 0 than the threshold, and else x."""
    x = floating(x)
    return prim.select(prim.less(prim.absolute(x), threshold), 0, x)


@op()
def softshrink(x: Value, threshold: float = 0.5) -> Value:
    """x, moved towards 0 by at most the threshold."""
    enforce(threshold >= 0, ArgumentError, "the threshold must not be negative, but it is {}", threshold)
    x = floating(x)
    moved = prim.select(prim.less(x, 0), x + threshold, x - threshold)
    return prim.select(prim.less_equal(prim.absolute(x), threshold), 0, moved)


@op()
def tanh_shrink(x: Value) -> Value:
    """x - tanh(x)."""
    x = floating(x)
    return x - prim.tanh(x)


@op()
def softsign(x: Value) -> Value:
    """x / (1 + |x|)."""
    x = floating(x)
    return x / (1 + prim.absolute(x))


@op()
def sigmoid(x: Value) -> Value:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + prim.exp(-floating(x)))


@sigmoid.define_gradient
def _(out: Value, out_grad: Value) -> Value:
    slope = out * (1 - out)
    return out_grad * (prim.conj(slope) if out.dtype.kind == "c" else slope)


@op()
def logsigmoid(x: Value) -> Value:
    """log(sigmoid(x))."""
    x = floating(x)
    is_negative = prim.less(x, 0)
    return prim.select(is_negative, x, 0) - prim.log1p(prim.exp(prim.select(is_negative, x, -x)))


@op()
def softplus(x: Value, beta: float = 1.0, threshold: float = 20.0) -> Value:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold."""
    x = floating(x)
    return prim.select(prim.less(threshold, x * beta), x, logsigmoid(x * -beta) / -beta)


@op()
def mish(x: Value, threshold: float = 20.0) -> Value:
    """x * tanh(softplus(x))."""
    return x * prim.tanh(softplus(x, 1.0, threshold))


@op()
def swish(x: Value, beta: float = 1.0) -> Value:
    """x * sigmoid(beta * x)."""
    return x / (1 + prim.exp(floating(x) * -beta))


@swish.define_gradient
def _(x: Value, out_grad: Value, beta: float) -> Value:
    gate = sigmoid(x * beta)
    slope = gate * (1 + x * beta * (1 - gate))
    return out_grad * (prim.conj(slope) if x.dtype.kind == "c" else slope)


@op()
def silu(x: Value) -> Value:
    """x * sigmoid(x)."""
    return swish(x)


@op()
def hardsigmoid(x: Value, slope: float = 0.2, offset: float = 0.5) -> Value:
    """x * slope + offset, limited to [0, 1]."""
    return prim.minimum(prim.maximum(floating(x) * slope + offset, 0), 1)


@hardsigmoid.define_gradient
def _(out: Value, out_grad: Value, slope: float) -> Value:
    return prim.select(prim.less(0, out * (1 - out)), out_grad * slope, 0)


@op()
def hardswish(x: Value, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0) -> Value:
    """x * clip(x + offset, 0, threshold) / scale."""
    return x * prim.minimum(prim.maximum(floating(x) * (1 / scale) + offset / scale, 0), threshold / scale)


@hardswish.define_gradient
def _(x: Value, out_grad: Value, threshold: float, scale: float, offset: float) -> Value:
    rising = prim.select(prim.less(x, threshold - offset), (x * 2 + offset) * (1 / scale), threshold / scale)
    return out_grad * prim.select(prim.less_equal(x, -offset), 0, rising)


def _gelu_odd_part(x: Value, approximate: bool) -> Value:
    return prim.tanh(x * (x * x * _GELU_CUBIC + _GELU_LINEAR)) if approximate else prim.erf(x * sqrt(0.5))


@op()
def gelu(x: Value, approximate: bool = False) -> Value:
    """x times the normal distribution's mass below x, or its approximation by tanh."""
    x = floating(x)
    return x * (_gelu_odd_part(x, approximate) * 0.5 + 0.5)


@gelu.define_gradient
def _(x: Value, out_grad: Value, approximate: bool) -> Value:
    wide = precise(x)
    odd = _gelu_odd_part(wide, approximate)
    if approximate:
        density = (1 - odd * odd) * (wide * wide * (1.5 * _GELU_CUBIC) + 0.5 * _GELU_LINEAR)
    else:
        density = prim.exp(wide * wide * -0.5) * (0.5 * _GELU_LINEAR)
    return out_grad * cast(odd * 0.5 + 0.5 + wide * density, x.dtype)


@op()
def glu(x: Value, axis: int = -1) -> Value:
    """The first half of x along an axis, times the sigmoid of the second."""
    values, gates = split_with_num(x, 2, axis)
    return values * sigmoid(gates)


@op()
def swiglu(x: Value, y: Value | None = None) -> Value:
    """silu(x) * y. Without y, the two are the halves of x's last axis."""
    gates, values = split_with_num(x, 2, -1) if y is None else (x, y)
    return swish(gates) * values


@op()
def maxout(x: Value, groups: int, axis: int = 1) -> Value:
    """The largest of each run of `groups` channels."""
    axis = normalize_axis(axis, x.ndim)
    fits = groups > 0 and assume_equal(x.dims[axis] % groups, 0)
    enforce(fits, ShapeError, "axis {} of {} does not divide into runs of {}", axis, x.type, groups)
    before, after = (*x.dims[:axis], x.dims[axis] // groups), x.dims[axis + 1 :]
    runs = prim.reshape(x, shape=(*before, groups, *after))
    return prim.reshape(along(runs, "maximum", axis + 1), shape=(*before, *after))

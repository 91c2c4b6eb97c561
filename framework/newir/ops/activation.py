"""Activation functions."""

from math import pi, sqrt

from newir.ops.elementwise import clip, floating, tanh
from newir.ops.manipulation import along_channels
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis
from newir_core.utils.errors import ArgumentError


@op()
def relu(x: Value) -> Value:
    """max(x, 0)."""
    return prim.maximum(x, 0)


@op()
def leaky_relu(x: Value, negative_slope: float = 0.02) -> Value:
    """x where it is positive, and else x * negative_slope."""
    x = floating(x)
    return prim.select(prim.less(0, x), x, x * negative_slope)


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
def sigmoid(x: Value) -> Value:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + prim.exp(-floating(x)))


@op()
def swish(x: Value, beta: float = 1.0) -> Value:
    """x * sigmoid(beta * x)."""
    return x / (1 + prim.exp(x * -beta))


@op()
def hardsigmoid(x: Value, slope: float = 0.2, offset: float = 0.5) -> Value:
    """x * slope + offset, limited to [0, 1]."""
    return clip(floating(x) * slope + offset, 0, 1)


@op()
def hardswish(x: Value, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0) -> Value:
    """x * clip(x + offset, 0, threshold) / scale."""
    return x * clip(x * (1 / scale) + offset / scale, 0, threshold / scale)


@op()
def gelu(x: Value, approximate: bool = False) -> Value:
    """x times the normal distribution's mass below x, or its approximation by tanh."""
    odd = tanh(x * (x * x * (0.044715 * sqrt(2 / pi)) + sqrt(2 / pi))) if approximate else prim.erf(x * sqrt(0.5))
    return x * (odd * 0.5 + 0.5)


@op()
def softmax(x: Value, axis: int = -1) -> Value:
    """exp(x), scaled to sum to 1 along an axis."""
    axes = (normalize_axis(axis, max(x.ndim, 1)),)[: x.ndim]
    powers = prim.exp(x - prim.reduce(x, combine="maximum", axes=axes))
    return powers * (1 / prim.reduce(powers, combine="add", axes=axes))

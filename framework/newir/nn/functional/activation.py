"""Activation functions."""

from typing import Any

from newir._generator import next_key
from newir._public import Operand, in_place, public
from newir.ops import activation as ops
from newir.ops import dropout as drawing
from newir.ops import elementwise
from newir.ops import softmax as softmaxes
from newir_core.ir.shapes import product
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "celu",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_sigmoid",
    "log_softmax",
    "logsigmoid",
    "maxout",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softmax_",
    "softplus",
    "softshrink",
    "softsign",
    "swiglu",
    "swish",
    "tanh",
    "tanh_",
    "tanhshrink",
    "thresholded_relu",
    "thresholded_relu_",
]

celu = public(ops.celu)
elu = public(ops.elu)
glu = public(ops.glu)
hardshrink = public(ops.hardshrink, aliases={"lambd": "threshold"})
log_sigmoid = logsigmoid = public(ops.logsigmoid, name="log_sigmoid")
maxout = public(ops.maxout)
relu = public(ops.relu)
relu6 = public(ops.relu6)
selu = public(ops.selu)
sigmoid = public(ops.sigmoid)
softplus = public(ops.softplus)
softshrink = public(ops.softshrink, aliases={"lambd": "threshold"})
softsign = public(ops.softsign)
swiglu = public(ops.swiglu)
tanh = public(elementwise.tanh)
tanhshrink = public(ops.tanh_shrink, name="tanhshrink")
thresholded_relu = public(ops.thresholded_relu)


@public
def gelu(x: Operand, approximate: bool | str = False) -> Any:
    """x times the normal distribution's mass below x. With True or "tanh", it is approximated by a tanh."""
    is_known = approximate in (False, True, "none", "tanh")
    enforce(is_known, ArgumentError, "approximate is a bool, 'none' or 'tanh', not {!r}", approximate)
    return ops.gelu(x, approximate in (True, "tanh"))


@public
def hardsigmoid(x: Operand, slope: float = 0.1666667, offset: float = 0.5) -> Any:
    """x * slope + offset, limited to [0, 1]."""
    return ops.hardsigmoid(x, slope, offset)


@public
def hardswish(x: Operand) -> Any:
    """x * relu6(x + 3) / 6."""
    return ops.hardswish(x)


@public
def hardtanh(x: Operand, min: float = -1.0, max: float = 1.0) -> Any:
    """x, limited to [min, max]."""
    return ops.hardtanh(x, min, max)


@public
def leaky_relu(x: Operand, negative_slope: float = 0.01) -> Any:
    """x * negative_slope where x is negative, and else x."""
    return ops.leaky_relu(x, negative_slope)


@public
def mish(x: Operand) -> Any:
    """x * tanh(softplus(x))."""
    return ops.mish(x)


@public
def swish(x: Operand) -> Any:
    """x * sigmoid(x)."""
    return ops.swish(x)


_swish_in_place = in_place(swish)


@public
def silu(x: Operand, inplace: bool = False) -> Any:
    """x * sigmoid(x)."""
    return _swish_in_place(x) if inplace else ops.silu(x)


@public
def prelu(x: Operand, weight: Operand, data_format: str = "NCHW") -> Any:
    """A leaky relu whose slope is a tensor, with one element or with one for each channel."""
    enforce(weight.ndim <= 1, ShapeError, "the weight must be a number or a vector, not {}", weight.type)
    return ops.prelu(x, weight, data_format, "all" if product(weight.dims) == 1 else "channel")


@public
def rrelu(x: Operand, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True) -> Any:
    """A leaky relu whose slopes are drawn from [lower, upper) in training, and are else the middle of that."""
    enforce(0 <= lower <= upper <= 1, ArgumentError, "it needs 0 <= lower <= upper <= 1, not {} and {}", lower, upper)
    return drawing.rrelu(x, next_key(), lower, upper) if training else ops.leaky_relu(x, (lower + upper) / 2)


@public
def softmax(x: Operand, axis: int = -1, dtype: object = None) -> Any:
    """exp(x), scaled to sum to 1 along an axis. With a dtype, x is cast first."""
    return softmaxes.softmax(x if dtype is None else elementwise.cast(x, dtype), axis)


@public
def log_softmax(x: Operand, axis: int = -1, dtype: object = None) -> Any:
    """log(softmax(x)), without its overflows. With a dtype, x is cast first."""
    return softmaxes.log_softmax(x if dtype is None else elementwise.cast(x, dtype), axis)


@public
def gumbel_softmax(x: Operand, temperature: float = 1.0, hard: bool = False, axis: int = -1) -> Any:
    """A soft draw from the logits x. With `hard` it is one-hot, but keeps the soft one's gradient."""
    enforce(temperature > 0, ArgumentError, "the temperature must be positive, not {}", temperature)
    return drawing.gumbel_softmax(x, next_key(), float(temperature), hard, axis)


elu_ = in_place(elu)
hardtanh_ = in_place(hardtanh)
leaky_relu_ = in_place(leaky_relu)
relu_ = in_place(relu)
softmax_ = in_place(softmax)
tanh_ = in_place(tanh)
thresholded_relu_ = in_place(thresholded_relu)

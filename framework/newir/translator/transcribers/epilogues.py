"""The steps that Paddle's optimiser folds into the op before them."""

from collections.abc import Callable

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce

_PLAIN = "abs", "exp", "gelu", "relu", "sigmoid", "silu", "sqrt", "square", "tanh"
# From a value and oneDNN's two parameters, which are zeros where a pass did not set them.
_ACTIVATIONS: dict[str, Callable[[Value, float, float], Value]] = {
    **dict.fromkeys(("", "identity", "none"), lambda x, alpha, beta: x),
    **dict.fromkeys(("hard_sigmoid", "hardsigmoid"), ops.hardsigmoid),
    **dict.fromkeys(("hard_swish", "hardswish"), lambda x, alpha, beta: ops.hardswish(x)),
    "clip": ops.hardtanh,
    "gelu_erf": lambda x, alpha, beta: ops.gelu(x),
    "gelu_tanh": lambda x, alpha, beta: ops.gelu(x, True),
    "leaky_relu": lambda x, alpha, beta: ops.leaky_relu(x, alpha),
    "mish": lambda x, alpha, beta: ops.mish(x),
    "relu6": lambda x, alpha, beta: ops.hardtanh(x, 0.0, beta or alpha or 6.0),
    "swish": lambda x, alpha, beta: ops.swish(x, alpha or 1.0),
}


def activated(x: Value, name: str, alpha: float = 0.0, beta: float = 0.0) -> Value:
    enforce(name in _PLAIN or name in _ACTIVATIONS, UnsupportedError, "its activation is {}", name)
    return getattr(ops, name)(x) if name in _PLAIN else _ACTIVATIONS[name](x, alpha, beta)


def with_epilogue(op: LegacyOp, x: Value, residual: Value | None = None) -> Value:
    """A residual, an activation, a factor and a new shape, as far as the op has them."""
    x = x if residual is None else ops.add(x, residual)
    x = ops.relu(x) if op.attr("fuse_relu", False) else x
    x = ops.hardtanh(x, 0.0, op.attr("fuse_brelu_threshold", 6.0)) if op.attr("fuse_brelu", False) else x
    x = activated(x, op.attr("fuse_activation", ""), op.attr("fuse_alpha", 0.0), op.attr("fuse_beta", 0.0))
    x = x if (factor := op.attr("fused_output_scale", 1.0)) == 1 else ops.scale(x, factor)
    x = ops.unsqueeze(x, axes) if (axes := op.attr("fused_unsqueeze2_axes", [])) else x
    return ops.reshape(x, shape) if (shape := op.attr("fused_reshape2_shape", [])) else x

"""Activations, normalisations and dense layers that ONNX has ops for."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np

from newir.onnx.arrays import arange, full, reshape, transpose, unsqueeze
from newir.onnx.conversion import converts
from newir.onnx.graph import Wire, need, node, opset, where
from newir.ops.manipulation import is_channels_last
from newir_core.ir import Dims
from newir_core.ir.shapes import normalize_axis


def need_usual_floats(*operands: Wire | None) -> None:
    """Runtimes seldom have these kernels for other dtypes."""
    dtypes = {x.dtype for x in operands if x}
    need(len(dtypes) == 1 and dtypes.pop() in (np.float16, np.float32))


def channels_first(function: Callable[[Wire], Wire], x: Wire, data_format: str) -> Wire:
    if not is_channels_last(data_format):
        return function(x)
    return transpose(function(transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])), [0, *range(2, x.ndim), 1])


def _activation(op_type: str, x: Wire, *inputs: float, **attrs: Any) -> Wire:
    need_usual_floats(x)
    return node(op_type, x, *inputs, **{name: x if isinstance(x, str) else float(x) for name, x in attrs.items()})


for _name, _op_type in {"relu": "Relu", "sigmoid": "Sigmoid", "softsign": "Softsign", "elu": "Elu"}.items():
    converts(f"pd_op.{_name}")(partial(_activation, _op_type))
converts("pd_op.relu6")(lambda x: _activation("Clip", x, 0, 6))
converts("pd_op.hardtanh")(lambda x, t_min, t_max: _activation("Clip", x, t_min, t_max))
converts("pd_op.leaky_relu")(lambda x, negative_slope: _activation("LeakyRelu", x, alpha=negative_slope))
converts("pd_op.selu")(lambda x, scale, alpha: _activation("Selu", x, alpha=alpha, gamma=scale))
converts("pd_op.hardsigmoid")(lambda x, slope, offset: _activation("HardSigmoid", x, alpha=slope, beta=offset))
converts("pd_op.gelu")(lambda x, approximate: _activation("Gelu", x, approximate="tanh" if approximate else "none"))


@converts("pd_op.hardswish")
def _hardswish(x: Wire, threshold: float, scale: float, offset: float) -> Wire:
    """Runtimes fuse this form with a convolution more often than they do HardSwish."""
    need(threshold == scale)
    return x * _activation("HardSigmoid", x, alpha=1 / scale, beta=offset / scale)


@converts("pd_op.prelu")
def _prelu(x: Wire, alpha: Wire, data_format: str, mode: str) -> Wire:
    need_usual_floats(x, alpha)
    need(mode == "channel" and x.ndim >= 2)
    return node("PRelu", x, reshape(alpha, [-1, *[1] * (0 if is_channels_last(data_format) else x.ndim - 2)]))


def _softmax(op_type: str, x: Wire, axis: int) -> Wire:
    """Before opset 13 it goes over all the axes from that one on."""
    need_usual_floats(x)
    need(x.ndim and (opset() >= 13 or axis in (-1, x.ndim - 1)))
    return node(op_type, x, axis=normalize_axis(axis, x.ndim))


converts("pd_op.softmax")(partial(_softmax, "Softmax"))
converts("pd_op.log_softmax")(partial(_softmax, "LogSoftmax"))


@converts("pd_op.attention_weights")
def _attention_weights(scores: Wire, scale: Wire, mask: Wire | None, causal: bool) -> Wire:
    need_usual_floats(scores)
    scaled = scores * scale.to(scores.dtype)
    if mask:
        scaled = scaled + mask.to(scores.dtype) if mask.dtype.kind == "f" else where(mask.to(bool), scaled, -inf)
    if causal:
        scaled = where(unsqueeze(arange(scores.dims[-2]), 1) < arange(scores.dims[-1]), -inf, scaled)
    weights = node("Softmax", scaled, axis=scores.ndim - 1)
    return where(node("ReduceMax", scaled, axes=[-1]).equals(-inf), 0, weights) if mask else weights


def _shaped(weight: Wire | None, default: float, shape: Dims, like: Wire) -> Wire:
    if weight is None:
        return full(shape, default, like.dtype)
    return weight if weight.dims == shape else reshape(weight, shape)


@converts("pd_op.batch_norm_infer")
def _batch_norm(
    x: Wire, mean: Wire, variance: Wire, scale: Wire | None, bias: Wire | None, epsilon: float, data_format: str
) -> Wire:
    need_usual_floats(x, mean, variance, scale, bias)
    need(mean.ndim == 1)
    vectors = [_shaped(v, default, mean.dims, x) for v, default in ((scale, 1), (bias, 0), (mean, 0), (variance, 1))]
    return channels_first(lambda x: node("BatchNormalization", x, *vectors, epsilon=float(epsilon)), x, data_format)


@converts("pd_op.layer_norm")
def _layer_norm(x: Wire, scale: Wire | None, bias: Wire | None, epsilon: float, begin_norm_axis: int) -> Wire:
    need_usual_floats(x, scale, bias)
    axis = normalize_axis(begin_norm_axis, x.ndim)
    weights = _shaped(scale, 1, x.dims[axis:], x), _shaped(bias, 0, x.dims[axis:], x)
    return node("LayerNormalization", x, *weights, axis=axis, epsilon=float(epsilon))


@converts("pd_op.group_norm")
def _group_norm(
    x: Wire, scale: Wire | None, bias: Wire | None, epsilon: float, groups: int | None, data_format: str
) -> Wire:
    def normalized(x: Wire, weights: Sequence[Wire]) -> Wire:
        return node("InstanceNormalization", x, *weights, epsilon=float(epsilon))

    def by_groups(x: Wire) -> Wire:
        if groups is None or groups == x.dims[1]:
            return normalized(x, [_shaped(scale, 1, x.dims[1:2], x), _shaped(bias, 0, x.dims[1:2], x)])
        plain = [full([groups], number, x.dtype) for number in (1, 0)]
        result = reshape(normalized(node("Reshape", x, [0, groups, -1]), plain), x.dims)
        per_channel = (x.dims[1], *[1] * (x.ndim - 2))
        return result * _shaped(scale, 1, per_channel, x) + _shaped(bias, 0, per_channel, x)

    need_usual_floats(x, scale, bias)
    need(x.ndim > 2)
    return channels_first(by_groups, x, data_format)


@converts("pd_op.linear")
def _linear(x: Wire, weight: Wire, bias: Wire | None) -> Wire:
    need_usual_floats(x, weight, bias)
    need(x.ndim >= 2 and weight.ndim == 2 and (bias is None or bias.dims == weight.dims[1:]))
    if bias is None:
        return node("MatMul", x, weight)
    return node("Gemm", x, weight, bias) if x.ndim == 2 else node("MatMul", x, weight) + bias


@converts("pd_op.matmul")
def _matmul(x: Wire, y: Wire, transpose_x: bool, transpose_y: bool) -> Wire:
    """Without the reshapes to one rank, which would hide a weight from a runtime's packing."""

    def turned(z: Wire, is_turned: bool) -> Wire:
        return transpose(z, [*range(z.ndim - 2), z.ndim - 1, z.ndim - 2]) if is_turned else z

    need_usual_floats(x, y)
    need(min(x.ndim, y.ndim) >= 2)
    return node("MatMul", turned(x, transpose_x), turned(y, transpose_y))

"""Convolutions, also with what Paddle's optimiser has fused into them."""

from typing import Any

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.epilogues import activated, with_epilogue
from newir.translator.transcribers.images import layout_of
from newir_core.ir import Expr, Value
from newir_core.ir.shapes import with_dim
from newir_core.utils.errors import UnsupportedError, enforce


def _geometry(op: LegacyOp, x: Value) -> dict[str, Any]:
    op.ignore("use_addto")
    rank = x.ndim - 2
    defaults = {"strides": [1] * rank, "paddings": [0] * rank, "dilations": [1] * rank}
    defaults_too = {"padding_algorithm": "EXPLICIT", "groups": 1}
    settings = {name: op.attr(name, None) or default for name, default in (defaults | defaults_too).items()}
    return settings | {"data_format": layout_of(op, x)}


def _by_computed_filters(x: Value, filter: Value, geometry: dict[str, Any]) -> Value:
    """Instance segmentation predicts one filter for each object, so only a run knows how many there are."""
    is_plain = geometry["groups"] == 1 and set(geometry["strides"]) == {1} and not any(geometry["paddings"])
    is_pointwise = is_plain and set(filter.dims[2:]) == {1}
    enforce(is_pointwise, UnsupportedError, "its filter, a {}, varies in shape and is not pointwise", filter.type)
    matrix = with_shape(filter, filter.dims[:2])
    if not geometry["data_format"].startswith("NC"):
        return ops.matmul(x, matrix, False, True)
    return with_shape(ops.matmul(matrix, ops.flatten(x, 2)), with_dim(x.dims, 1, filter.dims[0]))


def _convolved(op: LegacyOp) -> Value:
    x, filter, bias = op.input("Input"), op.input("Filter"), op.optional_input("Bias")
    x = ops.relu(x) if op.attr("fuse_relu_before_depthwise_conv", False) else x
    if bias is None and isinstance(filter.dims[0], Expr):
        return _by_computed_filters(x, filter, _geometry(op, x))
    if bias is None and x.ndim == 4:
        return ops.conv2d(x, filter, **_geometry(op, x))
    return ops.convolution(x, filter, bias, **_geometry(op, x))


@transcribes("conv2d", "conv3d", "depthwise_conv2d", "fused_conv2d", "fused_conv3d")
def convolution(op: LegacyOp) -> Value:
    residual = op.optional_input("ResidualData")
    return with_epilogue(op, _convolved(op), residual if op.attr("fuse_residual_connection", False) else None)


@transcribes("conv2d_fusion", "fused_conv2d_add_act")
def convolution_for_cudnn(op: LegacyOp) -> Outputs:
    result, residual = _convolved(op), op.optional_input("ResidualData")
    result = result if residual is None else ops.add(result, residual)
    result = activated(result, op.attr("activation", "relu"), op.attr("fuse_alpha", 0.0))
    sections, axis = op.attr("split_channels", []), 1 if layout_of(op, result) == "NCHW" else -1
    return {"Output": result} | ({"Outputs": ops.split(result, sections, axis)} if sections else {})


@transcribes("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose", "conv2d_transpose_bias")
def convolution_transpose(op: LegacyOp) -> Value:
    x, filter, bias = op.input("Input"), op.input("Filter"), op.optional_input("Bias")
    sizes = {"output_size": op.numbers("output_size", default=[]), "output_padding": op.attr("output_padding", [])}
    if bias is None and x.ndim == 4:
        return with_epilogue(op, ops.conv2d_transpose(x, filter, **sizes, **_geometry(op, x)))
    return with_epilogue(op, ops.convolution_transpose(x, filter, bias, **sizes, **_geometry(op, x)))


respells(
    {
        **{
            name: Respelling(name, "Input Filter Bias ResidualData")
            for name in ("conv2d", "conv3d", "depthwise_conv2d", "fused_conv2d", "fused_conv3d")
        },
        **{
            name: Respelling(name, "Input Filter output_size")
            for name in ("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose")
        },
        "conv2d_transpose_bias": Respelling("conv2d_transpose", "Input Filter Bias output_size"),
        "depthwise_conv2d_bias": Respelling("conv2d", "Input Filter Bias"),
        "depthwise_conv3d_bias": Respelling("conv3d", "Input Filter Bias"),
        "fused_conv2d_add_act": Respelling(
            "fused_conv2d_add_act", "Input Filter Bias ResidualData", outputs="Output Outputs"
        ),
    }
)

"""Convolutions, also with what Paddle's optimiser has fused into them."""

from typing import Any

from newir import _C_ops as ops
from newir.ops.image import spatial_axes
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.epilogues import activated, with_epilogue
from newir.translator.transcribers.images import layout_of
from newir.translator.transcribers.onednn import Kernel
from newir_core.ir import Expr, Value
from newir_core.ir.shapes import with_dim


def _geometry(op: LegacyOp, x: Value) -> dict[str, Any]:
    op.ignore("use_addto")
    rank = x.ndim - 2
    defaults = {"strides": [1] * rank, "paddings": [0] * rank, "dilations": [1] * rank}
    defaults_too = {"padding_algorithm": "EXPLICIT", "groups": 1}
    settings = {name: op.attr(name, None) or default for name, default in (defaults | defaults_too).items()}
    return settings | {"data_format": layout_of(op, x)}


def _negative_padding(x: Value, geometry: dict[str, Any]) -> list[int]:
    """Takes it out of the geometry, and gives it as paddings for all of x's axes."""
    paddings = geometry["paddings"]
    if geometry["padding_algorithm"] != "EXPLICIT" or min(paddings) >= 0:
        return []
    geometry["paddings"] = [max(width, 0) for width in paddings]
    pairs = [min(width, 0) for width in paddings for _ in range(2 if len(paddings) == x.ndim - 2 else 1)]
    return [0, 0, 0, 0, *pairs] if geometry["data_format"].startswith("NC") else [0, 0, *pairs, 0, 0]


def _is_pointwise(filter: Value, geometry: dict[str, Any]) -> bool:
    is_plain = geometry["groups"] == 1 and set(geometry["strides"]) == {1} and not any(geometry["paddings"])
    return is_plain and set(filter.dims[2:]) == {1}


def _by_computed_filters(x: Value, filter: Value, geometry: dict[str, Any]) -> Value:
    """Instance segmentation predicts one pointwise filter for each object. As a product, that needs no transposes."""
    matrix = with_shape(filter, filter.dims[:2])
    if not geometry["data_format"].startswith("NC"):
        return ops.matmul(x, matrix, False, True)
    return with_shape(ops.matmul(matrix, ops.flatten(x, 2)), with_dim(x.dims, 1, filter.dims[0]))


def _operands(op: LegacyOp) -> tuple[Value, Value, Value | None]:
    return op.input("Input"), op.input("Filter"), op.optional_input("Bias")


def _convolved(op: LegacyOp, x: Value, filter: Value, bias: Value | None) -> Value:
    x = ops.relu(x) if op.attr("fuse_relu_before_depthwise_conv", False) else x
    geometry = _geometry(op, x)
    x = ops.pad(x, cuts) if (cuts := _negative_padding(x, geometry)) else x
    if bias is None and isinstance(filter.dims[0], Expr) and _is_pointwise(filter, geometry):
        return _by_computed_filters(x, filter, geometry)
    if bias is None and x.ndim == 4:
        return ops.conv2d(x, filter, **geometry)
    return ops.convolution(x, filter, bias, **geometry)


@transcribes("conv2d", "conv3d", "depthwise_conv2d", "fused_conv2d", "fused_conv3d")
def convolution(op: LegacyOp) -> Value:
    (x, filter, bias), residual = _operands(op), op.optional_input("ResidualData")
    kernel, residual = Kernel(op, x), residual if op.attr("fuse_residual_connection", False) else None
    if not kernel.is_narrow:
        return with_epilogue(op, _convolved(op, x, filter, bias), residual)
    sums = _convolved(op, kernel.widened(x), kernel.weight(filter, 0), None)
    result = kernel.convolved(sums, bias, 1 if layout_of(op, x).startswith("NC") else x.ndim - 1)
    result = with_epilogue(op, result, None if residual is None else kernel.real(residual, "Scale_in_eltwise"))
    return kernel.stored(result, "relu" if op.attr("fuse_relu", False) else op.attr("fuse_activation", ""), residual)


@transcribes("conv2d_fusion", "fused_conv2d_add_act")
def convolution_for_cudnn(op: LegacyOp) -> Outputs:
    result, residual = _convolved(op, *_operands(op)), op.optional_input("ResidualData")
    result = result if residual is None else ops.add(result, residual)
    result = activated(result, op.attr("activation", "relu"), op.attr("fuse_alpha", 0.0))
    sections, axis = op.attr("split_channels", []), 1 if layout_of(op, result) == "NCHW" else -1
    return {"Output": result} | ({"Outputs": ops.split(result, sections, axis)} if sections else {})


@transcribes("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose", "conv2d_transpose_bias")
def convolution_transpose(op: LegacyOp) -> Value:
    x, filter, bias = _operands(op)
    kernel = Kernel(op, x)
    kernel.refuse_int8("Paddle has no kernel for it")
    return kernel.stored(with_epilogue(op, _spread(op, kernel.widened(x), kernel.widened(filter), bias)))


def _spread(op: LegacyOp, x: Value, filter: Value, bias: Value | None) -> Value:
    sizes = {"output_size": op.numbers("output_size", default=[]), "output_padding": op.attr("output_padding", [])}
    geometry = _geometry(op, x)
    if border := [-width for width in _negative_padding(x, geometry)]:
        axes = spatial_axes(x, geometry["data_format"])
        stated = zip(sizes["output_size"], axes, strict=False)
        sizes["output_size"] = [size - border[2 * axis] - border[2 * axis + 1] for size, axis in stated]
        result = ops.pad(ops.convolution_transpose(x, filter, None, **sizes, **geometry), border)
        shape = with_dim((1,) * x.ndim, 1 if axes[0] == 2 else x.ndim - 1, -1)
        return result if bias is None else result + ops.reshape(bias, shape)
    if bias is None and x.ndim == 4:
        return ops.conv2d_transpose(x, filter, **sizes, **geometry)
    return ops.convolution_transpose(x, filter, bias, **sizes, **geometry)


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

"""Convolutions.

A padding is one number, one for each axis, a (before, after) pair for each, "SAME" or "VALID".
"""

from newir._public import Operand, Sizes, public
from newir.nn.functional.geometry import Padding, per_axis, read_padding
from newir.ops.convolution import convolution, convolution_transpose
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["conv1d", "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


def convolve(
    rank: int,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    stride: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int,
    data_format: str,
) -> Operand:
    strides, dilations = per_axis(stride, rank, "the stride"), per_axis(dilation, rank, "the dilation")
    return convolution(
        x, weight, bias, strides, *read_padding(padding, rank, data_format), dilations, groups, data_format
    )


def convolve_transposed(
    rank: int,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    stride: Sizes,
    padding: Padding,
    output_padding: Sizes,
    dilation: Sizes,
    groups: int,
    output_size: Sizes | None,
    data_format: str,
) -> Operand:
    strides, dilations = per_axis(stride, rank, "the stride"), per_axis(dilation, rank, "the dilation")
    paddings, algorithm = read_padding(padding, rank, data_format)
    extra = per_axis(output_padding, rank, "output_padding")
    size = () if output_size is None else per_axis(output_size, rank, "output_size")
    enforce(not (size and any(extra)), ArgumentError, "give output_padding or output_size, but not both")
    settings = strides, paddings, extra, size, algorithm, groups, dilations, data_format
    return convolution_transpose(x, weight, bias, *settings)


@public
def conv1d(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCL",
) -> Operand:
    """Cross-correlate sequences with a weight of shape [outputs, inputs / groups, width]."""
    return convolve(1, x, weight, bias, stride, padding, dilation, groups, data_format)


@public
def conv2d(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Operand:
    """Cross-correlate images with a weight of shape [outputs, inputs / groups, height, width]."""
    return convolve(2, x, weight, bias, stride, padding, dilation, groups, data_format)


@public
def conv3d(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
) -> Operand:
    """Cross-correlate volumes with a weight of shape [outputs, inputs / groups, depth, height, width]."""
    return convolve(3, x, weight, bias, stride, padding, dilation, groups, data_format)


@public
def conv1d_transpose(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: Sizes | None = None,
    data_format: str = "NCL",
) -> Operand:
    """The adjoint of `conv1d`, with a weight of shape [inputs, outputs / groups, width]."""
    settings = stride, padding, output_padding, dilation, groups, output_size, data_format
    return convolve_transposed(1, x, weight, bias, *settings)


@public
def conv2d_transpose(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    output_size: Sizes | None = None,
    data_format: str = "NCHW",
) -> Operand:
    """The adjoint of `conv2d`, with a weight of shape [inputs, outputs / groups, height, width]."""
    settings = stride, padding, output_padding, dilation, groups, output_size, data_format
    return convolve_transposed(2, x, weight, bias, *settings)


@public
def conv3d_transpose(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: Sizes | None = None,
    data_format: str = "NCDHW",
) -> Operand:
    """The adjoint of `conv3d`, with a weight of shape [inputs, outputs / groups, depth, height, width]."""
    settings = stride, padding, output_padding, dilation, groups, output_size, data_format
    return convolve_transposed(3, x, weight, bias, *settings)

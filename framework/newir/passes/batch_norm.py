"""Folds a batch norm with fixed statistics into the convolution before it."""

from newir.ops.convolution import conv2d, convolution
from newir.ops.manipulation import is_channels_last, reshape
from newir.ops.normalization import batch_norm_coefficients, batch_norm_infer
from newir_core.ir import PARAMETER, Operation, Outcome, Rewriter, Value, rewrites


def _is_parameter(value: Value) -> bool:
    return value.defining_op is not None and value.defining_op.name == PARAMETER


@rewrites(batch_norm_infer.ir_name)
def fold_batch_norm_into_conv(op: Operation, rewriter: Rewriter) -> Outcome:
    norm = batch_norm_infer.arguments_of(op.operands, op.attrs)
    x, data_format = norm.pop("x"), norm.pop("data_format")
    conv = x.defining_op
    if conv is None or conv.name not in (conv2d.ir_name, convolution.ir_name):
        return rewriter.decline("its input is not a convolution")
    if x.use_count > 1:
        return rewriter.decline("another op uses the convolution")
    if is_channels_last(conv.attr("data_format")) != is_channels_last(data_format):
        return rewriter.decline("it normalises another axis than the convolution's channels")
    if not all(_is_parameter(value) and value.dtype is x.dtype for value in (*conv.operands[1:], *op.operands[1:])):
        return rewriter.decline("its statistics or the filter are not parameters of one dtype")
    if x.dtype.itemsize < 4:
        return rewriter.decline("in 16 bits, the scaled filter and the shift would lose too much")
    image, filter, *bias = conv.operands
    factor, shift = batch_norm_coefficients(**norm)
    scaled = filter * reshape(factor, [-1] + [1] * (filter.ndim - 1))
    shift = shift + reshape(bias[0], [-1]) * factor if bias else shift
    names = "strides", "paddings", "padding_algorithm", "dilations", "groups", "data_format"
    return rewriter.replace(convolution(image, scaled, shift, *map(conv.attr, names)))

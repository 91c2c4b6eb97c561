"""Neural-network layers, as they act at inference."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce


def _require_inference(is_inference: object) -> None:
    enforce(is_inference, UnsupportedError, "it is in training mode")


@transcribes("batch_norm")
def batch_norm(op: LegacyOp) -> Value:
    is_test = op.attr("is_test", False) and not op.attr("trainable_statistics", False)
    _require_inference(op.attr("use_global_stats", False) or is_test)
    op.ignore("momentum", "MomentumTensor", "trainable_statistics")
    statistics = op.input("Mean"), op.input("Variance"), op.optional_input("Scale"), op.optional_input("Bias")
    return ops.batch_norm_infer(op.input("X"), *statistics, op.attr("epsilon", 1e-5), op.data_format("data_layout"))


@transcribes("dropout")
def dropout(op: LegacyOp) -> Value:
    """Unless it scaled up in training, it scales down now."""
    x, rate = op.input("X"), op.number("dropout_prob", default=0.5)
    _require_inference(op.attr("is_test", False) or rate == 0)
    op.ignore("seed", "Seed", "fix_seed")
    if op.attr("dropout_implementation", "downgrade_in_infer") == "upscale_in_train":
        return ops.assign(x)
    return ops.scale(x, 1 - rate)


@transcribes("conv2d_transpose", "depthwise_conv2d_transpose")
def conv2d_transpose(op: LegacyOp) -> Value:
    names = "strides", "paddings", "output_padding", "padding_algorithm", "groups", "dilations"
    settings = {name: setting for name in names if (setting := op.attr(name, None))}
    size = op.numbers("output_size", default=[])
    x, filter = op.input("Input"), op.input("Filter")
    return ops.conv2d_transpose(x, filter, output_size=size, data_format=op.data_format(), **settings)


@transcribes("pool2d")
def pool2d(op: LegacyOp) -> Value:
    names = "strides", "paddings", "ceil_mode", "exclusive", "pooling_type", "global_pooling", "adaptive"
    settings = {name: setting for name in (*names, "padding_algorithm") if (setting := op.attr(name, None)) is not None}
    return ops.pool2d(op.input("X"), op.numbers("ksize"), data_format=op.data_format(), **settings)


@transcribes("nearest_interp", "nearest_interp_v2", "bilinear_interp", "bilinear_interp_v2")
def interpolate(op: LegacyOp) -> Value:
    """Sizes in tensors come first, then the scale, then the size attributes. Only v2 spaces samples by the scale."""
    x, layout, method = op.input("X"), op.data_format("data_layout"), op.type.partition("_")[0]
    enforce(op.attr("interp_method", method) == method, UnsupportedError, "its method is not {}", method)
    op.ignore("align_mode", "out_d")
    fixed, size = [op.attr("out_h", -1), op.attr("out_w", -1)], op.numbers("size", "SizeTensor", "OutSize", default=[])
    scale = [factor for factor in op.numbers("scale", "Scale", default=[]) if factor > 0]
    scale = [] if op.inputs("SizeTensor") else scale * 2 if len(scale) == 1 else scale
    corners, is_v2 = bool(op.attr("align_corners", True)), op.type.endswith("_v2")
    settings = size or ([] if scale else fixed), scale, corners, layout, is_v2
    if method == "nearest":
        return ops.nearest_interp(x, *settings)
    return ops.bilinear_interp(x, *settings, op.attr("align_mode", 1))


def _require_rounding_away_from_zero(op: LegacyOp) -> None:
    enforce(op.attr("round_type", 1) == 1, UnsupportedError, "it rounds halves to even")


@transcribes("fake_quantize_dequantize_moving_average_abs_max")
def fake_quantize_by_moving_average(op: LegacyOp) -> Outputs:
    _require_inference(op.attr("is_test", False))
    _require_rounding_away_from_zero(op)
    op.ignore("moving_rate", "InAccum", "InState")
    scale = op.input("InScale")
    return {"Out": ops.fake_quantize_dequantize(op.input("X"), scale, op.attr("bit_length", 8)), "OutScale": scale}


@transcribes("fake_channel_wise_quantize_dequantize_abs_max")
def fake_quantize_by_channel(op: LegacyOp) -> Outputs:
    _require_rounding_away_from_zero(op)
    settings = op.attr("bit_length", 8), op.attr("quant_axis", 0)
    result, scales = ops.fake_channel_wise_quantize_dequantize_abs_max(op.input("X"), *settings)
    return {"Out": result, "OutScale": scales}

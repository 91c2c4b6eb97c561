"""Quantised models. As on Paddle's CPU kernels, the levels are held as floats."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce


def _bit_length(op: LegacyOp) -> int:
    """Paddle 3 may state the range of the levels, which then counts."""
    bits = op.attr("bit_length", 8)
    lowest, top = op.attr("qmin", None), op.attr("qmax", None)
    if top is None:
        return int(bits)
    is_signed = top > 0 and top & (top + 1) == 0 and lowest in (-top, -top - 1)
    enforce(is_signed, UnsupportedError, "its levels from {} to {} are not those of a signed integer", lowest, top)
    return int(top.bit_length() + 1)


def _quantized(op: LegacyOp, scale: Value, axis: int | None = None, round_type: int = 1) -> Value:
    round_type = op.attr("round_type", round_type)
    enforce(round_type in (0, 1), UnsupportedError, "its round_type is {}", round_type)
    function = ops.fake_quantize_dequantize if "dequantize" in op.type else ops.fake_quantize
    return function(op.input("X"), scale, _bit_length(op), axis, round_type == 0)


@transcribes("fake_quantize_abs_max", "fake_quantize_dequantize_abs_max")
def by_largest(op: LegacyOp) -> Outputs:
    scale = ops.abs_max(op.input("X"))
    return {"Out": _quantized(op, scale), "OutScale": scale}


@transcribes("fake_channel_wise_quantize_abs_max", "fake_channel_wise_quantize_dequantize_abs_max")
def by_largest_of_channel(op: LegacyOp) -> Outputs:
    axis = op.attr("quant_axis", 0)
    scale = ops.abs_max(op.input("X"), axis)
    return {"Out": _quantized(op, scale, axis), "OutScale": scale}


def _moving_average(op: LegacyOp, is_test: bool = False) -> dict[str, Value]:
    """In training, the scale is the ratio of two decaying sums: of the batches' largest magnitudes, and of ones."""
    rate = op.attr("moving_rate", 0.9)
    op.ignore("InAccum", "InState")
    if op.attr("is_test", is_test):
        return {}
    total = ops.add(ops.scale(op.input("InAccum"), rate), ops.abs_max(op.input("X")))
    count = ops.scale(op.input("InState"), rate, 1.0)
    return {"OutAccum": total, "OutState": count, "OutScale": ops.divide(total, count)}


@transcribes("fake_quantize_moving_average_abs_max", "fake_quantize_dequantize_moving_average_abs_max")
def by_moving_average(op: LegacyOp) -> Outputs:
    outputs = {"OutScale": op.input("InScale")} | _moving_average(op)
    return outputs | {"Out": _quantized(op, outputs["OutScale"])}


@transcribes("moving_average_abs_max_scale")
def observe(op: LegacyOp) -> Outputs:
    return _moving_average(op) | {"Out": ops.assign(op.input("X"))}


@transcribes("fake_quantize_range_abs_max")
def by_largest_of_window(op: LegacyOp) -> Outputs:
    """In training, the scale only grows, until the batch that set it leaves a window of the latest batches."""
    op.ignore("Iter", "window_size")
    last = op.input("InScale")
    if op.attr("is_test", False):
        return {"Out": _quantized(op, last), "OutScale": last}
    size, step = op.attr("window_size", 10000), ops.reshape(op.input("Iter"), [1])
    window, latest = ops.flatten(op.input("InScales")), ops.reshape(ops.abs_max(op.input("X")), [1])
    places, place = ops.progression(0, 1, window.dims[0], step.dtype), step % size
    has_left = ops.abs(ops.gather(window, place) - last) < 1e-6
    window = ops.where(places == place, latest, window)
    largest = ops.max(ops.where(places < ops.minimum(step, size), ops.abs(window), 0))
    scale = ops.where(last < latest, latest, ops.where(has_left, largest, last))
    return {"Out": _quantized(op, scale), "OutScale": scale, "OutScales": window}


@transcribes("fake_dequantize_max_abs", "dequantize_abs_max")
def dequantize(op: LegacyOp) -> Value:
    return ops.fake_dequantize(op.input("X"), op.input("Scale"), op.attr("max_range"))


@transcribes("fake_channel_wise_dequantize_max_abs")
def dequantize_by_channel(op: LegacyOp) -> Value:
    """With two scales it follows a product: the weight's scales lie along the product's columns."""
    x, scales, bits = op.input("X"), op.inputs("Scales"), op.attr("quant_bits", [8])
    axis, columns = op.attr("quant_axis", 0), op.attr("x_num_col_dims", 1)
    fits = len(scales) in (1, 2) and len(bits) >= len(scales)
    enforce(fits, UnsupportedError, "it has {} scales, and the bit lengths {}", len(scales), bits)
    for scale, count, along in zip(scales, bits, [axis] if len(scales) == 1 else [columns, None], strict=False):
        x = ops.fake_dequantize(x, scale, 2 ** (count - 1) - 1, along)
    return x


@transcribes("dequantize_log")
def dequantize_by_table(op: LegacyOp) -> Value:
    """The low seven bits name a magnitude, and the top bit is the sign."""
    codes = ops.cast(op.input("X"), "int64")
    magnitudes = ops.reshape(ops.gather(op.input("Dict"), ops.flatten(ops.bitwise_and(codes, 127))), codes.dims)
    return ops.where(codes < 0, -magnitudes, magnitudes)


def _channel_axis(op: LegacyOp) -> int | None:
    """Paddle's kernels are symmetric, and never read the zero point."""
    op.ignore("ZeroPoint", "InAccum", "InState", "moving_rate", "round_type", "qmin", "qmax", "Scale")
    axis = op.attr("quant_axis", 0)
    return None if axis < 0 else int(axis)


@transcribes("quantize_linear")
def quantize_linear(op: LegacyOp) -> Outputs:
    x, axis, outputs = op.input("X"), _channel_axis(op), dict[str, Value]()
    if not op.attr("is_test", True):
        outputs = _moving_average(op) if axis is None else {"OutScale": ops.abs_max(x, axis)}
    if op.attr("only_observer", False):
        return outputs | {"Y": ops.assign(x)}
    return outputs | {"Y": _quantized(op, outputs.get("OutScale", op.input("Scale")), axis, round_type=0)}


@transcribes("dequantize_linear")
def dequantize_linear(op: LegacyOp) -> Value:
    x, axis, scale = op.input("X"), _channel_axis(op), op.input("Scale")
    if op.attr("only_observer", False):
        return ops.assign(x)
    return ops.fake_dequantize(x, scale, 2 ** (_bit_length(op) - 1) - 1, axis)


_AVERAGED = "Out OutScale OutState OutAccum"
_SLOTS = {
    "dequantize_abs_max": ("X Scale", "Out"),
    "dequantize_linear": ("X Scale ZeroPoint InAccum InState", "Y OutState OutAccum OutScale"),
    "dequantize_log": ("X Dict", "Out"),
    "fake_channel_wise_dequantize_max_abs": ("X Scales", "Out"),
    "fake_channel_wise_quantize_abs_max": ("X", "Out OutScale"),
    "fake_channel_wise_quantize_dequantize_abs_max": ("X", "Out OutScale"),
    "fake_dequantize_max_abs": ("X Scale", "Out"),
    "fake_quantize_abs_max": ("X", "Out OutScale"),
    "fake_quantize_dequantize_abs_max": ("X", "Out OutScale"),
    "fake_quantize_dequantize_moving_average_abs_max": ("X InScale InAccum InState", _AVERAGED),
    "fake_quantize_moving_average_abs_max": ("X InScale InAccum InState", _AVERAGED),
    "fake_quantize_range_abs_max": ("X InScale Iter", "Out OutScale"),
    "moving_average_abs_max_scale": ("X InAccum InState", _AVERAGED),
    "quantize_linear": ("X Scale ZeroPoint InAccum InState", "Y OutState OutAccum OutScale"),
}
respells({name: Respelling(name, inputs, outputs=outputs) for name, (inputs, outputs) in _SLOTS.items()})

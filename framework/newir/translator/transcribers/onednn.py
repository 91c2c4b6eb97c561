"""oneDNN's int8 and bfloat16 kernels. They are computed in float32, and rounded wherever the kernel stores a value.

An int8 tensor holds levels: real numbers times a scale, which only the attributes of the ops around it know.
"""

from collections.abc import Sequence
from itertools import zip_longest
from math import floor
from typing import Any

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.settings import as_integer, as_operand
from newir_core.ir import DType, Value
from newir_core.ir.shapes import normalize_axis, product, with_dim
from newir_core.ir.types import bfloat16, float32, int8, uint8
from newir_core.utils.errors import DTypeError, UnsupportedError, enforce

_RANGES = {int8: (-128.0, 127.0), uint8: (0.0, 255.0)}
_STORED_AS = {"fp32": float32, "bf16": bfloat16, "int8": int8, "uint8": uint8}
_RECTIFIERS = "relu", "relu6"


def _as(x: Value, dtype: DType) -> Value:
    return x if x.dtype is dtype else ops.cast(x, dtype)


def _levels(x: Value, dtype: DType) -> Value:
    """The nearest of an 8-bit dtype's values, still as a float. A half goes to the even one."""
    return ops.round(ops.hardtanh(x, *_RANGES[dtype]))


def converted(x: Value, dtype: DType, scale: float = 1.0, shift: float = 0.0) -> Value:
    """x * scale + shift, rounded and saturated."""
    x = x if (scale, shift) == (1, 0) else ops.scale(_as(x, float32), scale, shift)
    return _as(_levels(_as(x, float32), dtype) if dtype in _RANGES and x.dtype is not dtype else x, dtype)


def _times(x: Value, factors: Sequence[float], axis: int) -> Value:
    """One factor, or one for each place along the axis."""
    if len(factors) == 1:
        return x if factors[0] == 1 else ops.scale(x, factors[0])
    shape = with_dim((1,) * x.ndim, normalize_axis(axis, x.ndim), len(factors))
    return x * ops.assign_value(shape, float32, factors)


def _setting(op: LegacyOp, name: str, default: Any) -> Any:
    """Versions and passes differ in whether they capitalise a name. Where an op has both, the small letter counts."""
    return op.attr(name.lower(), op.attr(name, default))


def _scale(op: LegacyOp, name: str) -> float:
    scale = float(_setting(op, name, 1.0))
    enforce(scale != 0, UnsupportedError, "its {} is 0", name)
    return scale


class Kernel:
    """The steps around the arithmetic of an op whose first operand is x. On other dtypes they change nothing."""

    def __init__(self, op: LegacyOp, x: Value) -> None:
        marks = {op._attrs.get(f"{library}_data_type") for library in ("mkldnn", "onednn")}
        is_chosen = any(op._attrs.get(name) for name in ("use_mkldnn", "use_onednn"))
        has_no_other = op.type.startswith(("fus", "multi_gru")) or bool(op._attrs.get("force_fp32_output"))
        self.is_int8 = x.dtype in _RANGES and (is_chosen or has_no_other or "int8" in marks)
        self.is_bfloat16 = "bfloat16" in marks and (x.dtype is bfloat16 or "conv" in op.type)
        self.is_narrow = self.is_int8 or self.is_bfloat16
        self.is_onednn = is_chosen or self.is_narrow
        self._op, self.dtype = op, bfloat16 if self.is_bfloat16 else x.dtype

    def refuse_int8(self, reason: str) -> None:
        enforce(not self.is_int8, UnsupportedError, "in int8, {}", reason)

    def widened(self, x: Value) -> Value:
        return _as(_as(x, bfloat16) if self.is_bfloat16 else x, float32) if self.is_narrow else x

    def scale(self, name: str) -> float:
        return _scale(self._op, name) if self.is_int8 else 1.0

    def weight_scales(self, name: str) -> list[float]:
        scales = _setting(self._op, name, [1.0]) if self.is_int8 else [1.0]
        return list(scales) if isinstance(scales, list | tuple) else [scales]

    def real(self, x: Value, name: str) -> Value:
        """What x stands for, if this attribute is its scale."""
        return _times(self.widened(x), [1 / self.scale(name)], 0)

    def weight(self, weight: Value, axis: int, name: str = "Scale_weights") -> Value:
        """Files mostly hold floats, which the kernel quantises."""
        weight = _times(self.widened(weight), self.weight_scales(name), axis)
        return _levels(weight, int8) if self.is_int8 else weight

    def real_sums(self, sums: Value, axis: int, input: str = "Scale_in", weight: str = "Scale_weights") -> Value:
        """What sums of products of levels stand for. A channel whose weights are all 0 has a scale of 0."""
        return _times(sums, [1 / (self.scale(input) * (scale or 1)) for scale in self.weight_scales(weight)], axis)

    def convolved(self, sums: Value, bias: Value | None, axis: int) -> Value:
        """The real result of a convolution.

        A pass that stores the filter and the bias as integers leaves their scales only in `Output_shift_scale`.
        """
        op, filter = self._op, self._op.input("Filter")
        bias = None if bias is None else ops.reshape(bias, with_dim((1,) * sums.ndim, axis, -1))
        if self.is_int8:
            op.ignore("Output_shift_scale", "Activation_scale", "Sum_scale", "Bias_scales")  # made of the other scales
        if filter.dtype is int8 and self.weight_scales("Scale_weights") == [1] and op.attr("Output_shift_scale", []):
            op.ignore("Scale_in")
            rest = op.attr("Activation_scale", 1.0) / (1 if self.gives_floats else self.scale("Scale_out"))
            enforce(bias is None or bias.dtype.kind == "i", UnsupportedError, "its filter is int8, but not its bias")
            sums = sums if bias is None else sums + _as(bias, float32)
            return _times(sums, [factor * rest for factor in op.attr("Output_shift_scale")], axis)
        enforce(bias is None or bias.dtype.kind == "f", UnsupportedError, "its bias of integers has no scale")
        return self.real_sums(sums, axis) if bias is None else self.real_sums(sums, axis) + _as(bias, float32)

    @property
    def gives_floats(self) -> bool:
        return bool(self._op.attr("force_fp32_output", False))

    def stored(self, result: Value, activation: str = "", residual: Value | None = None) -> Value:
        """A product's real result as the kernel leaves it: unsigned after a rectifier, and in a residual's range."""
        if not self.is_narrow:
            return result
        scale, dtype = self.scale("Scale_out"), uint8 if activation in _RECTIFIERS else int8
        if self.is_int8 and residual is None:
            self._op.ignore("Scale_in_eltwise")
        if self.gives_floats:
            enforce(residual is None or not self.is_int8, UnsupportedError, "it has a residual, and gives float32")
            return result
        if residual is None:
            return converted(result, dtype if self.is_int8 else bfloat16, scale)
        result = converted(result, residual.dtype, scale)
        return _as(result, uint8) if result.dtype is int8 and dtype is uint8 else result

    def like_input(self, result: Value) -> Value:
        """For an op that keeps its operand's dtype."""
        return converted(result, self.dtype) if self.is_narrow else result

    def terms(self, x: Value, y: Value, name: str) -> tuple[Value, Value]:
        """The operands of an elementwise op, so that it gives levels. Only a sum has y on the result's scale.

        Paddle puts the operand with more elements first, and leaves the factors in their places.
        """
        out = self.scale("Scale_out")
        factors = out / self.scale("Scale_x"), (out if name == "add" else 1) / self.scale("Scale_y")
        sizes = list(zip_longest(reversed(x.dims), reversed(y.dims), fillvalue=1))
        may_swap = any(own != other != 1 for own, other in sizes)
        if name.startswith("div") and any(own == 1 != other for own, other in sizes):
            self.refuse_int8("its X broadcasts, and Paddle then divides Y by X")
        if may_swap and factors[0] != factors[1] and name.startswith(("add", "sub")):
            is_swapped = as_integer(product(x.dims)) < as_integer(product(y.dims))
            first, second = (as_operand(factor, float32) for factor in factors)
            first, second = ops.where(is_swapped, second, first), ops.where(is_swapped, first, second)
            return self.widened(x) * first, self.widened(y) * second
        return _times(self.widened(x), factors[:1], 0), _times(self.widened(y), factors[1:], 0)


def _shift(op: LegacyOp, name: str) -> int:
    shift = _setting(op, name, 0.0)
    enforce(0 <= shift <= _RANGES[uint8][1], UnsupportedError, "its {} is {}, which no uint8 is", name, shift)
    return int(shift)


def _narrow_input(op: LegacyOp) -> Value:
    x = op.input("Input")
    enforce(x.dtype in (*_RANGES, bfloat16), DTypeError, "it needs int8, uint8 or bfloat16, not {}", x.type)
    return x


@transcribes("quantize")
def quantize(op: LegacyOp) -> Value:
    op.ignore("output_format")  # the order in memory, and not that of the axes
    shift, is_signed = _shift(op, "Shift"), op.attr("is_negative_input", False)
    dtype = bfloat16 if op.attr("bfloat16", False) else int8 if is_signed and not shift else uint8
    return converted(op.input("Input"), dtype, _scale(op, "Scale"), shift)


def dequantized(x: Value, scale: float, shift: float) -> Value:
    return ops.scale(_as(x, float32), scale, -shift, False)


@transcribes("dequantize")
def dequantize(op: LegacyOp) -> Value:
    op.ignore("output_format", "is_negative_input", "bfloat16")  # the operand's dtype says so
    return dequantized(_narrow_input(op), 1 / _scale(op, "Scale"), _shift(op, "Shift"))


@transcribes("requantize")
def requantize(op: LegacyOp) -> Value:
    """The two shifts become one, which is itself rounded to a uint8."""
    x, factor = _narrow_input(op), _scale(op, "Scale_out") / _scale(op, "Scale_in")
    before, after = _shift(op, "Shift_in"), _shift(op, "Shift_out")
    enforce(x.dtype is uint8 or not before, UnsupportedError, "its signed input has a shift")
    shift = min(max(floor(after - factor * before + 0.5), 0), _RANGES[uint8][1])
    return converted(x, uint8 if before or after else x.dtype, factor, shift)


def reordered(op: LegacyOp, x: Value) -> Value:
    """With the `quantize` or `dequantize` that a pass has folded into a transposition."""
    name, scale, shift = op.attr("output_data_type", ""), op.attr("scale", 1.0), _shift(op, "shift")
    enforce(not name or name in _STORED_AS, UnsupportedError, "its result is {}", name)
    if name == "fp32":
        return dequantized(x, scale, shift)
    return converted(x, _STORED_AS.get(name, x.dtype), scale, shift)

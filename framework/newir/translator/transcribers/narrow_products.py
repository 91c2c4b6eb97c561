"""Products of int8, float8 and float16 matrices, and the steps into and out of those types."""

import itertools

from newir import _C_ops as ops
from newir.ops.elementwise import FLOAT8
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import dtype_of
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.custom_ops import custom_op
from newir.translator.transcribers.epilogues import activated
from newir.translator.transcribers.language_models import FLOAT8_BOUND, counting, quantized, widened
from newir_core.ir import Value
from newir_core.ir.types import float8_e4m3fn, float16, int8, int32
from newir_core.utils.errors import DTypeError, UnsupportedError, enforce

_BLOCK, _LEAST_RANGE = 128, 1e-6
_GATES = {"": "silu", "swiglu": "silu", "geglu": "gelu_tanh"}


@custom_op("quant_int8", "intput shift smooth", "output")  # so PaddleNLP spells it
def to_levels(op: LegacyOp) -> Value:
    """The shift and the smoothing count only together."""
    x, shift, smooth = op.input("intput"), op.optional_input("shift"), op.optional_input("smooth")
    x = x if shift is None or smooth is None else (x + shift) * smooth
    return ops.cast(quantized(op, widened(x), op.attr("scale"), prefix=""), int8)


@custom_op("dequant_int8", "input out_scale", "output")
def from_levels(op: LegacyOp) -> Value:
    return ops.cast(widened(op.input("input")) * ops.flatten(op.input("out_scale")), dtype_of(op.attr("dtype")))


@custom_op("gemm_dequant", "x y scale", "out")
def product_of_levels(op: LegacyOp) -> Value:
    sums = ops.matmul(ops.cast(op.input("x"), int32), ops.cast(op.input("y"), int32), False, True)
    return ops.cast(widened(sums) * ops.flatten(op.input("scale")), dtype_of(op.attr("out_dtype")))


def float8_input(op: LegacyOp, slot: str) -> Value:
    x = op.input(slot)
    enforce(x.dtype in FLOAT8, DTypeError, "its input {} must be float8, not {}", slot, x.type)
    return widened(x)


def scaled_by_blocks(x: Value, scales: Value, axes: list[int]) -> Value:
    """Along these axes, 128 places share a scale."""
    for axis in axes:
        scales = ops.gather(scales, counting(x.dims[axis]) // _BLOCK, axis)
    return x * scales


def _product(op: LegacyOp, x: Value, y: Value) -> Value:
    return ops.matmul(x, y, op.attr("transpose_x", False), op.attr("transpose_y", False))


def _finished(op: LegacyOp, product: Value, activation: str = "") -> Value:
    result = activated(sum(map(widened, op.inputs("bias")), product), activation, alpha=0.01)
    return ops.cast(result, dtype_of(op.attr("output_dtype", "float16")))


@transcribes("fp8_fp8_half_gemm_fused")
@custom_op("cutlass_fp8_fp8_half_gemm_fused", "x y bias", "out")
def float8_product(op: LegacyOp) -> Value:
    """Paddle's own op runs on cuBLASLt, whose GELU is the one with tanh."""
    is_custom = op.type.startswith("cutlass")
    name = op.attr("act" if is_custom else "activation_type", "")
    product = _product(op, float8_input(op, "x"), float8_input(op, "y")) * op.attr("scale", 1.0)
    return _finished(op, product, "gelu_tanh" if name == "gelu" and not is_custom else name)


@custom_op("cutlass_fp8_fp8_half_gemm_ptr_scale_fused", "x y x_scale y_scale bias", "out")
def float8_product_with_scales(op: LegacyOp) -> Value:
    product = _product(op, float8_input(op, "x"), float8_input(op, "y"))
    for scale in op.inputs("x_scale") + op.inputs("y_scale"):
        product = product * ops.reshape(scale, [])
    return _finished(op, product)


@custom_op("cutlass_fp8_fp8_half_block_gemm_fused", "x y x_sacle y_scale bias", "out")  # so PaddleNLP spells it
def float8_product_by_blocks(op: LegacyOp) -> Value:
    """x has a scale for each run of a row, in a transposed matrix, and y has one for each square."""
    x, y = float8_input(op, "x"), float8_input(op, "y")
    is_by_rows = not op.attr("transpose_x", False) and op.attr("transpose_y", False)
    enforce(is_by_rows, UnsupportedError, "its scales are laid out only for x times y transposed")
    x_scales = ops.transpose(op.input("x_sacle"), [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])
    x, y = scaled_by_blocks(x, x_scales, [-1]), scaled_by_blocks(y, op.input("y_scale"), [-2, -1])
    return _finished(op, _product(op, x, y), op.attr("act", ""))


@custom_op("cutlass_fp8_fp8_fp8_dual_gemm_fused", "x y0 y1 bias0 bias1", "out")
def gated_float8_product(op: LegacyOp) -> Value:
    """The first product is the gate. The biases count only together."""
    name, biases = op.attr("act", ""), op.inputs("bias0") + op.inputs("bias1")
    enforce(name in _GATES, UnsupportedError, "its activation is {}", name)
    gate, signal = (_product(op, float8_input(op, "x"), float8_input(op, f"y{n}")) * op.attr(f"scale{n}") for n in "01")
    if len(biases) == 2:
        gate, signal = gate + widened(biases[0]), signal + widened(biases[1])
    return ops.cast(activated(gate, _GATES[name]) * signal * op.attr("scale_out"), op.input("x").dtype)


def _by_groups(op: LegacyOp, least: float, low: float) -> tuple[Value, Value]:
    """Each run of a row is scaled so that its largest number, or else `least`, meets float8's bound."""
    x, size = op.input("x"), op._size("group_size")
    groups = ops.reshape(widened(x), [*x.dims[:-1], x.dims[-1] // size, size])
    scales = ops.maximum(ops.max(ops.abs(groups), [-1], True), least) / FLOAT8_BOUND
    levels = ops.cast(ops.hardtanh(groups / scales, low, FLOAT8_BOUND), float8_e4m3fn)
    order = [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2] if op._flag("transpose_scale") else range(x.ndim)
    return ops.reshape(levels, x.dims), ops.transpose(scales[..., 0], list(order))


@custom_op("group_quant", "x", "output scale")
def to_float8_by_groups(op: LegacyOp) -> Outputs:
    low, high = op.attr("quant_min_bound"), op.attr("quant_max_bound")
    enforce(high == FLOAT8_BOUND, UnsupportedError, "its bound is {}, not float8's", high)
    levels, scales = _by_groups(op, _LEAST_RANGE, low)
    return {"output": levels, "scale": scales}


def _to_float8_in_triton(op: LegacyOp) -> Outputs:
    levels, scales = _by_groups(op, op.attr("eps"), -FLOAT8_BOUND)
    return {"x_q": levels, "x_s": scales}


@custom_op("avx_weight_only", "x weight", "out")
def product_with_float16_weights(op: LegacyOp) -> Value:
    """Every `alog` but int8 means float16. A closed library chooses the levels for int8."""
    enforce(op.attr("alog") != "int8", UnsupportedError, "it quantises its weights to int8 as it runs")
    weight = op.input("weight")
    if op._flag("trans"):  # its shape is still the plain one
        weight = ops.transpose(ops.reshape(weight, weight.dims[::-1]), [1, 0])
    return ops.matmul(op.input("x"), widened(ops.cast(weight, float16)))


# PaddleNLP generates an op for each dtype and layout.
for _dtype, _is_transposed in itertools.product(("bf16", "fp16", "fp32"), (False, True)):
    _type = f"per_token_group_quant_fp8_api_{_dtype}_{_BLOCK}_{_is_transposed}"
    custom_op(_type, "x", "x_q x_s")(_to_float8_in_triton)
respells({"fp8_fp8_half_gemm_fused": Respelling("fp8_fp8_half_gemm_fused", "x y bias")})

"""Products of int8 and float8 matrices, and the steps into and out of those types."""

from newir import _C_ops as ops
from newir.ops.elementwise import FLOAT8
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import dtype_of
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.block_pools import ZERO_LEVEL
from newir.translator.transcribers.custom_ops import custom_op, generation_op
from newir.translator.transcribers.epilogues import activated
from newir.translator.transcribers.language_models import FLOAT8_BOUND, counting, quantized, widened
from newir.translator.transcribers.sequence_state import updated
from newir_core.ir import Value
from newir_core.ir.types import float8_e4m3fn, int8, int32
from newir_core.utils.errors import DTypeError, UnsupportedError, enforce

_BLOCK, _LEAST_RANGE, _STRIP_BYTES = 128, 1e-6, 16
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


def _over_start(old: Value, new: Value, axis: int) -> Value:
    """With `new` at the start of the first axis and of another. What does not fit is an error."""
    order = [0, axis, *(n for n in range(1, old.ndim) if n != axis)]
    indices = [ops.gather(counting(old.dims[n]), counting(new.dims[n])) for n in (0, axis)]
    whole = ops.index_put(ops.transpose(old, order), [indices[0][:, None], indices[1]], ops.transpose(new, order))
    return ops.transpose(whole, [order.index(n) for n in range(old.ndim)])


@generation_op("write_int8_cache_kv")
def fill_int8_cache(op: LegacyOp) -> Outputs:
    """Each head of each sequence gets its own scale. A strip of keys has as many features as 16 bytes of the input."""
    cache, (keys, values) = op.input("cache_kv"), (op.input(f"input_{name}") for name in "kv")
    scales = [127 / widened(ops.max(ops.abs(x), [2, 3], True)) for x in (keys, values)]
    key_levels, value_levels = (
        ops.cast(ops.hardtanh(ops.round_away(widened(x) * scale), -127.0, 127.0) + ZERO_LEVEL, cache.dtype)
        for x, scale in zip((keys, values), scales, strict=True)
    )
    (_, batch, heads, places, width), strip = cache.dims, _STRIP_BYTES // keys.dtype.itemsize
    strips = ops.transpose(ops.reshape(key_levels, [*keys.dims[:3], width // strip, strip]), [0, 1, 3, 2, 4])
    strips = _over_start(ops.reshape(cache[0], [batch, heads, width // strip, places, strip]), strips, 3)
    stored = ops.stack([ops.reshape(strips, cache.dims[1:]), _over_start(cache[1], value_levels, 2)])
    k, v = map(ops.flatten, scales)
    changed = updated(op, k_quant_scales=k, v_quant_scales=v, q_dequant_scales=1 / k, v_dequant_scales=1 / v)
    return changed | {"cache_kv_out": stored}


def _float8(op: LegacyOp, slot: str) -> Value:
    x = op.input(slot)
    enforce(x.dtype in FLOAT8, DTypeError, "its input {} must be float8, not {}", slot, x.type)
    return widened(x)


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
    product = _product(op, _float8(op, "x"), _float8(op, "y")) * op.attr("scale", 1.0)
    return _finished(op, product, "gelu_tanh" if name == "gelu" and not is_custom else name)


@custom_op("cutlass_fp8_fp8_half_gemm_ptr_scale_fused", "x y x_scale y_scale bias", "out")
def float8_product_with_scales(op: LegacyOp) -> Value:
    product = _product(op, _float8(op, "x"), _float8(op, "y"))
    for scale in op.inputs("x_scale") + op.inputs("y_scale"):
        product = product * ops.reshape(scale, [])
    return _finished(op, product)


@custom_op("cutlass_fp8_fp8_half_block_gemm_fused", "x y x_sacle y_scale bias", "out")  # so PaddleNLP spells it
def float8_product_by_blocks(op: LegacyOp) -> Value:
    """x has a scale for each run of a row, in a transposed matrix, and y has one for each square."""
    x, y = _float8(op, "x"), _float8(op, "y")
    is_by_rows = not op.attr("transpose_x", False) and op.attr("transpose_y", False)
    enforce(is_by_rows, UnsupportedError, "its scales are laid out only for x times y transposed")
    runs, order = counting(x.dims[-1]) // _BLOCK, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]
    x = x * ops.gather(ops.transpose(op.input("x_sacle"), order), runs, -1)
    y = y * ops.gather(ops.gather(op.input("y_scale"), counting(y.dims[-2]) // _BLOCK, -2), runs, -1)
    return _finished(op, _product(op, x, y), op.attr("act", ""))


@custom_op("cutlass_fp8_fp8_fp8_dual_gemm_fused", "x y0 y1 bias0 bias1", "out")
def gated_float8_product(op: LegacyOp) -> Value:
    """The first product is the gate. The biases count only together."""
    name, biases = op.attr("act", ""), op.inputs("bias0") + op.inputs("bias1")
    enforce(name in _GATES, UnsupportedError, "its activation is {}", name)
    gate, signal = (_product(op, _float8(op, "x"), _float8(op, f"y{n}")) * op.attr(f"scale{n}") for n in "01")
    if len(biases) == 2:
        gate, signal = gate + widened(biases[0]), signal + widened(biases[1])
    return ops.cast(activated(gate, _GATES[name]) * signal * op.attr("scale_out"), op.input("x").dtype)


@custom_op("group_quant", "x", "output scale")
def to_float8_by_groups(op: LegacyOp) -> Outputs:
    """Each run of a row is scaled so that its largest number meets the bound."""
    x, size, high = widened(op.input("x")), op.attr("group_size"), op.attr("quant_max_bound")
    enforce(high == FLOAT8_BOUND, UnsupportedError, "its bound is {}, not float8's", high)
    groups = ops.reshape(x, [*x.dims[:-1], x.dims[-1] // size, size])
    scales = ops.maximum(ops.max(ops.abs(groups), [-1], True), _LEAST_RANGE) / high
    levels = ops.cast(ops.hardtanh(groups / scales, op.attr("quant_min_bound"), high), float8_e4m3fn)
    order = [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2] if op.attr("transpose_scale") else range(x.ndim)
    return {"output": ops.reshape(levels, x.dims), "scale": ops.transpose(scales[..., 0], list(order))}


respells({"fp8_fp8_half_gemm_fused": Respelling("fp8_fp8_half_gemm_fused", "x y bias")})

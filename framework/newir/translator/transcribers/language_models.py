"""The fused and quantised steps of large language models. Paddle has kernels for them on GPUs only."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import optional_dtype
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.epilogues import activated
from newir_core.ir import Dim, DType, Value
from newir_core.ir.shapes import product
from newir_core.ir.types import bfloat16, float8_e4m3fn, float16, float32, float64, int8, int32, int64, uint8
from newir_core.utils.errors import UnsupportedError, enforce

_GATES = {"geglu": "gelu", "swiglu": "silu"}
COMPUTE_DTYPES = {"bf16": bfloat16, "fp16": float16, "fp32": float32}
_ROW_MAJOR_ARCH, _TILED_ARCHS = 70, (75, 80, 86, 89, 90)
FLOAT8_BOUND = 448


def widened(x: Value) -> Value:
    """The kernels compute in float32 at least."""
    return x if x.dtype in (float32, float64) else ops.cast(x, float32)


def counting(count: Dim) -> Value:
    return ops.even_offsets(count - 1, 1)


def below(indices: Value, count: Dim) -> Value:
    """The indices, or an error if one is negative or too large."""
    return ops.embedding(indices, ops.unsqueeze(counting(count), [1]))[:, 0]


def from_start(indices: Value) -> Value:
    """The indices, or an error if one is negative, which a gather would count from the end."""
    return ops.cast(indices, int64) + below(ops.minimum(indices, 0), 1)


def gated(x: Value, name: str) -> Value:
    """Any activation. In a gated one, the first half of the features is the gate."""
    if name not in _GATES:
        return activated(x, name)
    gate, signal = ops.split_with_num(x, 2, -1)
    return activated(gate, _GATES[name]) * signal


def normalized(x: Value, scale: Value | None, bias: Value | None, epsilon: float, axis: int, is_rms: bool) -> Value:
    wide, (scale, bias) = widened(x), (None if y is None else widened(y) for y in (scale, bias))
    if not is_rms:
        return ops.cast(ops.layer_norm(wide, scale, bias, epsilon, axis), x.dtype)
    result = ops.rms_norm(wide, scale, epsilon, axis % x.ndim)[0]
    return ops.cast(result if bias is None else result + ops.reshape(bias, x.dims[axis:]), x.dtype)


def rotated(x: Value, cos: Value, sin: Value, run: Dim) -> Value:
    """Each feature turned with the one `run` places away: 1 pairs neighbours, and half the width pairs the halves."""
    wide = widened(x)
    first, second = ops.split_with_num(ops.reshape(wide, [*x.dims[:-1], x.dims[-1] // (2 * run), 2, run]), 2, -2)
    turned = ops.reshape(ops.concat([-second, first], -2), x.dims)
    return ops.cast(wide * ops.cast(cos, wide.dtype) + turned * ops.cast(sin, wide.dtype), x.dtype)


def rotary_angles(places: Value, width: Dim, base: float) -> list[Value]:
    """The cosines and sines, along a new last axis. Neighbours share an angle."""
    exponents = ops.cast(counting(width) // 2 * 2, float32) / ops.full((), width, float32)
    angles = ops.cast(places, float32)[..., None] * base**-exponents
    return [ops.cos(angles), ops.sin(angles)]


def _angles(op: LegacyOp, x: Value) -> list[Value]:
    """The cosines and sines, as [batch or 1, length, 1, width]."""
    base, ids, (_, length, _, width) = op.attr("rotary_emb_base", 10000.0), op.optional_input("position_ids"), x.dims
    places = ops.unsqueeze(counting(length), [0]) if ids is None else ops.cast(ids, int64)
    if op.inputs("sin") or op.inputs("cos"):
        tables = (ops.reshape(y, [product(y.dims[:-1]), width]) for y in map(op.input, ("cos", "sin")))
        return [ops.unsqueeze(ops.embedding(places, table), [2]) for table in tables]
    return rotary_angles(ops.unsqueeze(places, [2]), width, base)


@transcribes("fused_rotary_position_embedding")
def rotary_embedding(op: LegacyOp) -> Outputs:
    """Here Paddle's "neox" style is the one that pairs neighbours."""
    order = [1, 0, 2, 3] if op.attr("time_major", False) else [0, 1, 2, 3]
    given = {slot: ops.transpose(x, order) for slot in "qkv" for x in op.inputs(slot)}
    (cos, sin), run = _angles(op, given["q"]), 1 if op.attr("use_neox_rotary_style", True) else given["q"].dims[3] // 2
    return {f"out_{slot}": ops.transpose(rotated(x, cos, sin, run), order) for slot, x in given.items()}


def quantized(op: LegacyOp, x: Value, scale: float, prefix: str = "quant_") -> Value:
    """Levels that fit int8, still as floats."""
    low, high = op.attr(f"{prefix}min_bound", 0.0), op.attr(f"{prefix}max_bound", 0.0)
    rounding = ops.round_away if op.attr(f"{prefix}round_type", 0) else ops.round
    enforce(high <= 127, UnsupportedError, "its levels go up to {}, which int8 cannot hold", high)
    return ops.hardtanh(rounding(x * (high * scale)), low, high)


def finished(op: LegacyOp, x: Value, dtype: DType, scale_name: str = "quant_scale") -> Value:
    """With a positive scale, the result is levels in int8, or float8 if the bound is that type's."""
    op.ignore("quant_min_bound", "quant_max_bound", "quant_round_type")  # they count only with one
    if (scale := op.attr(scale_name, -1.0)) <= 0:
        return ops.cast(x, dtype)
    if op.attr("quant_max_bound", 0.0) != FLOAT8_BOUND:
        return ops.cast(quantized(op, x, scale), int8)
    return ops.cast(ops.hardtanh(x * (FLOAT8_BOUND * scale), op.attr("quant_min_bound"), FLOAT8_BOUND), float8_e4m3fn)


@transcribes("fused_bias_act")
def bias_activation(op: LegacyOp) -> Value:
    x, stated = op.input("x"), op.attr("compute_dtype", "default")
    y = widened(x)
    for scales in op.inputs("dequant_scales"):
        y = y * scales
    y = gated(sum(map(widened, op.inputs("bias")), y), op.attr("act_method", "gelu"))
    if op.inputs("shift"):
        y = (y + widened(op.input("shift"))) * widened(op.input("smooth"))
    return finished(op, y, COMPUTE_DTYPES[stated] if x.dtype is int32 else x.dtype)


@transcribes("rms_norm", "fused_bias_residual_layernorm")
def residual_norm(op: LegacyOp) -> Outputs:
    """The bias counts only with a residual. A layer norm without weights is the sum alone."""
    x, bias, residual = op.input("x"), op.inputs("bias"), op.optional_input("residual")
    total, alpha = widened(x), op.attr("residual_alpha", 1.0)
    if residual is not None:
        total = sum((ops.reshape(widened(y), x.dims[x.ndim - 1 :]) for y in bias), total + widened(residual) * alpha)
    scale, shift = op.optional_input("norm_weight"), op.optional_input("norm_bias")
    settings = op.attr("epsilon"), op.attr("begin_norm_axis"), op.type == "rms_norm"
    result = total if scale is None and shift is None else normalized(total, scale, shift, *settings)
    return {"out": finished(op, result, x.dtype), "residual_out": ops.cast(total, x.dtype)}


def unpacked_levels(packed: Value, columns: Dim, bits: int, arch: int) -> Value:
    """The signed [rows, columns] that `weight_quantize` shuffled for a GPU's tensor cores."""
    enforce(arch in (_ROW_MAJOR_ARCH, *_TILED_ARCHS), UnsupportedError, "its weights are laid out for sm_{}", arch)
    codes = ops.cast(ops.view_dtype(packed, uint8), int32)
    codes = codes if bits == 8 else ops.stack([codes % 16, codes // 16], -1)
    rows, pairs = product(codes.dims) // columns, 16 // bits  # a word has its even places first, and then its odd ones
    if arch == _ROW_MAJOR_ARCH:
        codes = ops.transpose(ops.reshape(codes, [rows, columns // (2 * pairs), 2, pairs]), [0, 1, 3, 2])
    else:
        tiles = ops.reshape(codes, [columns // pairs, rows // 64, pairs, 8 // pairs, 4, 2, pairs])
        codes = ops.transpose(tiles, [1, 3, 6, 4, 5, 0, 2])
    return ops.reshape(codes, [rows, columns]) - 2 ** (bits - 1)


def _dequantized(op: LegacyOp, packed: Value, scales: Value, kind: str) -> Value:
    """There is a scale for each column, or for each group of rows in it."""
    enforce(kind in ("int8", "int4"), UnsupportedError, "its weights are {}", kind)
    levels, group = (
        unpacked_levels(packed, scales.dims[-1], int(kind[-1]), op.attr("arch", 80)),
        op.attr("group_size", -1),
    )
    scales = scales if group < 0 else ops.repeat_interleave(scales, group, 0)[: levels.dims[0]]
    return ops.cast(levels, float32) * ops.cast(scales, float32)


@transcribes("weight_dequantize")
def dequantized_weight(op: LegacyOp) -> Value:
    scales, kind = op.input("scale"), op.attr("algo", "weight_only_int8").removeprefix("weight_only_")
    return ops.cast(_dequantized(op, op.input("x"), scales, kind), optional_dtype(op, "out_dtype") or scales.dtype)


@transcribes("weight_only_linear")
def quantized_linear(op: LegacyOp) -> Value:
    x, weight = op.input("x"), _dequantized(op, op.input("weight"), op.input("weight_scale"), op.attr("weight_dtype"))
    return ops.cast(sum(map(widened, op.inputs("bias")), ops.matmul(ops.cast(x, float32), weight)), x.dtype)


@transcribes("llm_int8_linear")
def mixed_linear(op: LegacyOp) -> Value:
    """Each row is rounded to 127 levels of its largest ordinary value. A column with any outlier is not rounded."""
    x = op.input("x")
    rows, weight = widened(ops.reshape(x, [product(x.dims[:-1]), x.dims[-1]])), widened(op.input("weight"))
    is_outlier = ops.abs(rows) > op.attr("threshold", 6.0)
    largest = ops.max(ops.where(is_outlier, 0, ops.abs(rows)), [1], True)
    rounded = ops.round_away(rows * 127 * (1 / ops.where(largest > 0, largest, 1))) * (largest / 127)
    mixed = ops.where(ops.any(is_outlier, [0], True), rows, rounded)
    y = sum(map(widened, op.inputs("bias")), ops.matmul(mixed, weight, False, True) * widened(op.input("weight_scale")))
    return ops.cast(ops.reshape(y, [*x.dims[:-1], weight.dims[0]]), x.dtype)


RESIDUAL_RMS_NORM = Respelling("rms_norm", "x bias residual norm_weight norm_bias", outputs="out residual_out")
respells(
    {
        "fused_bias_act": Respelling("fused_bias_act", "x bias dequant_scales shift smooth"),
        "fused_bias_residual_layernorm": Respelling(
            "fused_bias_residual_layernorm", RESIDUAL_RMS_NORM.inputs, outputs=RESIDUAL_RMS_NORM.outputs
        ),
        "fused_rms_norm_quant": RESIDUAL_RMS_NORM,
        "fused_rotary_position_embedding": Respelling(
            "fused_rotary_position_embedding", "q k v sin cos position_ids", outputs="out_q out_k out_v"
        ),
        "llm_int8_linear": Respelling("llm_int8_linear", "x weight bias weight_scale"),
        "weight_dequantize": Respelling("weight_dequantize", "x scale"),
        "weight_only_linear": Respelling("weight_only_linear", "x weight bias weight_scale"),
    }
)

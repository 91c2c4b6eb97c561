"""SageAttention: queries and keys in int8, with a scale for each run of tokens, and values in float8.

PaddleNLP 3.0.0b4 exports its steps, which fill tensors that they are given. Later code has one op for all of them.
Inside, tensors are [batch, heads, tokens, width]. The softmax's weights stay float32, where the kernels round them too.
"""

from newir import _C_ops as ops
from newir.formats.custom_ops import GENERATION_OPS, SAGE_PRODUCT
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.block_pools import SWAP_HEADS
from newir.translator.transcribers.custom_ops import custom_op, generation_op
from newir.translator.transcribers.decoder_stack import attended
from newir.translator.transcribers.language_models import FLOAT8_BOUND, below, counting, widened
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_at_least, assume_equal, assume_same_dims, product
from newir_core.ir.types import float8_e4m3fn, int8
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_QUERY_RUN, _QUERY_TILE, _KEY_RUN, _VALUE_TILE = 16, 64, 128, 64  # in tokens, as for sm_90
_PER_WARP, _LEAST_RANGE, _LATENT_WIDTH, _PADDED_WIDTH = 2, 1e-7, 192, 256


def _relaid(op: LegacyOp, x: Value) -> Value:
    """Between the op's layout and ours. In layout 0 the heads are the third axis."""
    enforce(x.ndim == 4, ShapeError, "it takes tensors of four axes, not {}", x.type)
    return x if op._flag("tensor_layout") else ops.transpose(x, SWAP_HEADS)


def _heads(op: LegacyOp, slot: str) -> Value:
    return _relaid(op, op.input(slot))


def _fitting(x: Value, dims: list[Dim], what: str) -> Value:
    enforce(assume_same_dims(x.dims, dims), ShapeError, "its {} is {}, where {} is needed", what, x.type, dims)
    return with_shape(x, tuple(dims))  # for the sizes that only a call knows


def _in_runs(x: Value, run: int, tile: int) -> Value:
    """As [batch, heads, runs, run, width], with zeros up to a whole number of tiles."""
    batch, heads, tokens, width = x.dims
    tiles = (tokens + tile - 1) // tile
    padded = ops.pad(x, [0, 0, 0, 0, 0, tiles * tile - tokens, 0, 0])
    return ops.reshape(padded, [batch, heads, tiles * (tile // run), run, width])


def _in_int8(x: Value, run: int, tile: int) -> tuple[Value, Value]:
    """The levels, and each run's scale."""
    runs = _in_runs(widened(x), run, tile)
    largest = ops.maximum(ops.max(ops.abs(runs), [3, 4], True), _LEAST_RANGE)
    levels = ops.flatten(ops.round(runs * (127 / largest)), 2, 3)[:, :, : x.dims[2]]
    return ops.cast(levels, int8), ops.flatten(largest / 127, 2)


def _from_int8(levels: Value, scales: Value, run: int, tile: int) -> Value:
    runs = _in_runs(widened(levels), run, tile)
    scales = _fitting(scales, list(runs.dims[:3]), "table of scales")
    return ops.flatten(runs * scales[..., None, None], 2, 3)[:, :, : levels.dims[2]]


def _in_float8(x: Value, bound: float, axis: int) -> tuple[Value, Value]:
    """The levels, and each feature's scale. A feature of zeros stays so, where Paddle's becomes NaN."""
    largest = ops.max(ops.abs(widened(x)), [axis], True)
    levels = ops.hardtanh(widened(x) * (bound / ops.where(largest > 0, largest, 1)), -FLOAT8_BOUND, FLOAT8_BOUND)
    return ops.cast(levels, float8_e4m3fn), largest / bound


def _centered(keys: Value, mean: Value) -> Value:
    return widened(keys) - widened(_fitting(mean, [*keys.dims[:2], keys.dims[3]], "mean of the keys"))[:, :, None]


def _interleaved(x: Value, undoes: bool = False) -> Value:
    """Within each 16 of the last axis, the pairs of the two halves take turns."""
    pairs = ops.reshape(x, [*x.dims[:3], x.dims[3] // 16, *((4, 2) if undoes else (2, 4)), 2])
    return ops.reshape(ops.transpose(pairs, [0, 1, 2, 3, 5, 4, 6]), x.dims)


def _filled(op: LegacyOp, **new: Value) -> Outputs:
    """A step hands back all that it may write, changed or not."""
    results, slots = {}, GENERATION_OPS[op.type]
    for output, slot in zip(slots.outputs.split(), slots.written.split(), strict=False):
        old = op.input(slot)
        _fitting(old, list(new.get(slot, old).dims), slot)
        results[output] = ops.cast(new.get(slot, old), old.dtype)
    return results


def _lone_sequence(query: Value, offsets: Value) -> Value:
    """DeepSeek's kernel refuses a batch, and packed sequences too."""
    count, dims = product(offsets.dims) - 1, [1, *query.dims[1:]]
    enforce(assume_equal(count, 1), ShapeError, "it takes one sequence, but its offsets are {}", offsets.type)
    return ops.reshape(ops.gather(_fitting(query, dims, "query"), below(counting(count), 1)), dims)


def _attended(op: LegacyOp, query: Value, key: Value, value: Value) -> Value:
    """A causal mask lines the first query up with the first key."""
    op.ignore("return_lse")  # these kernels never write the sums
    return _relaid(op, attended(query, key, value, op.attr("sm_scale"), None, op._flag("is_causal")))


@generation_op("quant_per_warp_int8_cuda")
def quantize_queries(op: LegacyOp) -> Outputs:
    run, tile = op._size("warp_block_size"), op._size("block_size")
    enforce(not tile % run, UnsupportedError, "its blocks of {} are not made of runs of {}", tile, run)
    levels, scales = _in_int8(_heads(op, "input"), run, tile)
    return _filled(op, output=_relaid(op, levels), scale=scales)


@generation_op("quant_per_block_int8_fuse_sub_mean_cuda")
def quantize_keys(op: LegacyOp) -> Outputs:
    run = op._size("block_size")
    levels, scales = _in_int8(_centered(_heads(op, "input"), op.input("mean")), run, run)
    return _filled(op, output=_relaid(op, levels), scale=scales)


@generation_op("transpose_pad_permute_cuda")
def transpose_values(op: LegacyOp) -> Outputs:
    padded = ops.flatten(_in_runs(_heads(op, "input"), _VALUE_TILE, _VALUE_TILE), 2, 3)
    return _filled(op, output=_relaid(op, _interleaved(ops.transpose(padded, [0, 1, 3, 2]))))


@generation_op("scale_fuse_quant_cuda")
def quantize_values(op: LegacyOp) -> Outputs:
    """`v` says how many tokens there are before the padding of zeros, which changes no scale."""
    levels, scales = _in_float8(_heads(op, "input"), op.attr("scale_max"), 3)
    return _filled(op, output=_relaid(op, levels), scale=scales[..., 0])


@generation_op(SAGE_PRODUCT)
def attend_to_levels(op: LegacyOp) -> Outputs:
    """DeepSeek's queries and keys come in two parts, of which the second is rotated."""
    op.ignore("k_seq_indices")  # never read
    enforce(op.attr("qk_quant_gran") == _PER_WARP, UnsupportedError, "its scales are not for each warp")
    query, key = (ops.concat([_heads(op, slot), _heads(op, f"{slot}_pe")], 3) for slot in ("query", "key"))
    query = _from_int8(query, op.input("query_scale"), _QUERY_RUN, _QUERY_TILE)
    query = _lone_sequence(query, op.input("q_seq_indices"))
    key, levels = _from_int8(key, op.input("key_scale"), _KEY_RUN, _KEY_RUN), widened(_heads(op, "value"))
    enforce(assume_at_least(levels.dims[3], key.dims[2]), ShapeError, "its values {} lack some tokens", levels.type)
    scales = _fitting(op.input("value_scale"), list(levels.dims[:3]), "value_scale")
    value = ops.transpose(_interleaved(levels, undoes=True) * scales[..., None], [0, 1, 3, 2])
    return _filled(op, output=_attended(op, query, key, value[:, :, : key.dims[2]]))


@custom_op("sage_attention", "q k v km seq_len_this_time vm", "o")
@custom_op("sage_attention_dsk", "q k v km seq_len_this_time vm", "o")
def sage_attention(op: LegacyOp) -> Outputs:
    """DeepSeek's queries and keys are padded, and the padding counts only for their scales."""
    op.ignore("seq_len_this_time", "vm", "pv_accum_dtype", "smooth_k", "smooth_v")  # the kernel for sm_90 reads none
    enforce(op.attr("qk_quant_gran") != "per_thread", UnsupportedError, "its scales are not for each warp")
    query, key, value = (_heads(op, slot) for slot in "qkv")
    query = _from_int8(*_in_int8(query, _QUERY_RUN, _QUERY_TILE), _QUERY_RUN, _QUERY_TILE)
    key = _from_int8(*_in_int8(_centered(key, op.input("km")), _KEY_RUN, _KEY_RUN), _KEY_RUN, _KEY_RUN)
    if op.type.endswith("dsk"):
        query = _lone_sequence(query, op.input("seq_len_this_time"))
        query, key = (_fitting(x, [*x.dims[:3], _PADDED_WIDTH], "q or k")[..., :_LATENT_WIDTH] for x in (query, key))
    levels, scales = _in_float8(value, FLOAT8_BOUND, 2)
    return {"o": ops.cast(_attended(op, query, key, widened(levels) * scales), value.dtype)}

"""The fused parts of Transformers: attention, and layer norms with what comes before them."""

from math import inf

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.rings import Ring
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.epilogues import activated
from newir.translator.transcribers.fused import fully_connected
from newir.translator.transcribers.language_models import counting
from newir.translator.transcribers.layers import dropped
from newir_core.ir import Dim, Value
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce

_SWAP_HEADS = [0, 2, 1, 3]


def _plus(x: Value, other: Value | None) -> Value:
    return x if other is None else ops.add(x, other)


def _normalized(op: LegacyOp, x: Value, slots: str, epsilon: str = "epsilon", axis: int = -1) -> Value:
    """`slots` names the scale and the bias."""
    scale, bias = map(op.optional_input, slots.split())
    return ops.layer_norm(x, scale, bias, op.attr(epsilon, 1e-5), axis)


def _dropped(op: LegacyOp, x: Value, prefix: str) -> Value:
    op.ignore(*(prefix + name for name in ("_fix_seed", "_seed", "_seed_val")))
    mode = op.attr(f"{prefix}_implementation", "downgrade_in_infer")
    return dropped(op, x, op.attr(f"{prefix}_rate", 0.5), mode)["Out"]


def _by_head(packed: Value) -> list[Value]:
    """From [batch, length, 3, heads, width] to the queries, keys and values, each [batch, heads, length, width]."""
    return [ops.transpose(ops.squeeze(x, [2]), _SWAP_HEADS) for x in ops.split_with_num(packed, 3, 2)]


def _shares(query: Value, key: Value, factor: Value | float, mask: Value | None) -> Value:
    return ops.softmax(_plus(ops.matmul(query, key, False, True) * factor, mask))


def _blend(shares: Value, value: Value) -> Value:
    return ops.transpose(ops.matmul(shares, value), _SWAP_HEADS)


def _usual_factor(query: Value) -> Value:
    return ops.rsqrt(ops.full((), query.dims[-1], query.dtype))


@transcribes("multihead_matmul")
def multihead_matmul(op: LegacyOp) -> Value:
    flags = [op.attr(f"transpose_{name}", name == "K") for name in "QKV"]
    enforce(flags == [False, True, False], UnsupportedError, "it transposes more than the keys")
    x, heads = op.input("Input"), op.attr("head_number", 1)
    projected = ops.linear(x, ops.flatten(op.input("W"), 1), ops.flatten(op.input("Bias")))
    query, key, value = _by_head(ops.reshape(projected, [0, 0, 3, heads, projected.dims[2] // (3 * heads)]))
    return ops.flatten(_blend(_shares(query, key, op.attr("alpha", 1.0), op.optional_input("BiasQK")), value), 2)


@transcribes("self_dp_attention")
def self_attention(op: LegacyOp) -> Value:
    op.ignore("head_number")
    query, key, value = _by_head(op.input("X"))
    return _blend(_shares(query, key, op.attr("alpha", 1.0), None), value)


@transcribes("flash_attn")
def flash_attention(op: LegacyOp) -> Outputs:
    """Several heads of queries may share one of keys. A causal mask lines the last query up with the last key."""
    op.ignore("fixed_seed_offset", "rng_name", "return_softmax")
    query, key, value = (ops.transpose(op.input(slot), _SWAP_HEADS) for slot in "qkv")
    if query.dims[1] != key.dims[1]:
        key, value = (ops.repeat_interleave(x, query.dims[1] // key.dims[1], 1) for x in (key, value))
    scores = _plus(ops.matmul(query, key, False, True) * _usual_factor(query), op.optional_input("attn_mask"))
    seen = ops.band_mask(query.dims[2], key.dims[2], None, 0) if op.attr("causal", False) else None
    shares, rate = ops.attention_weights(scores, 1.0, seen), op.attr("dropout", 0.0)
    return {"out": _blend(dropped(op, shares, rate, "upscale_in_train")["Out"] if rate else shares, value)}


def packed_places(offsets: Value, rows: Dim) -> tuple[Value, Value]:
    """For each row, its sequence and its place in that."""
    owner = ops.searchsorted(ops.checked_offsets(offsets, rows), counting(rows), right=True) - 1
    return owner, counting(rows) - ops.gather(offsets, owner)


def _packed_mask(op: LegacyOp, queries: Dim, keys: Dim) -> Value:
    """A query sees the keys of its sequence. `seqlen_k` ends them early, and `causal_diagonal` lets it see ahead.

    Each sequence reads a bias from its first row and column on.
    """

    def integers(slot: str) -> Value:
        return ops.cast(ops.flatten(op.input(slot)), int64)

    (owner, place), offsets = packed_places(integers("cu_seqlens_q"), queries), integers("cu_seqlens_k")
    lengths = integers("seqlen_k") if op.inputs("seqlen_k") else ops.offsets_to_lengths(offsets)
    reach = place + ops.gather(integers("causal_diagonal"), owner) if op.inputs("causal_diagonal") else place
    key_place = counting(keys) - ops.gather(offsets, owner)[:, None]
    is_seen = (key_place >= 0) & (key_place < ops.gather(lengths, owner)[:, None])
    is_seen = is_seen & (key_place <= reach[:, None]) if op.attr("causal", False) else is_seen
    if (bias := op.optional_input("bias")) is None:
        return is_seen
    is_shared = bias.ndim == 2 or bias.dims[1] == 1 != op.input("query").dims[2] or offsets.dims == (2,)
    enforce(is_shared, UnsupportedError, "it has a bias for each head, which Paddle's kernel reads past the end of")
    entries = ops.flatten(place[:, None] * keys + ops.where(is_seen, key_place, 0))
    corners = ops.gather(ops.flatten(with_shape(bias, (*bias.dims[:-2], queries, keys)), -2), entries, -1)
    return ops.where(is_seen, with_shape(corners, bias.dims), float("-inf"))


@transcribes("memory_efficient_attention")
def efficient_attention(op: LegacyOp) -> Outputs:
    """A causal mask lines the first query up with the first key."""
    op.ignore("max_seqlen_q", "max_seqlen_k")  # the offsets of packed sequences say so too
    query, key, value = (ops.transpose(op.input(slot), _SWAP_HEADS) for slot in ("query", "key", "value"))
    factor, scores = op.attr("scale", -1.0), ops.matmul(query, key, False, True)
    factor, rate = _usual_factor(query) if factor < 0 else factor, op.attr("dropout_p", 0.0)
    if op.inputs("cu_seqlens_q"):
        shares = ops.attention_weights(scores, factor, _packed_mask(op, *scores.dims[2:]))
    else:
        shares = ops.attention_weights(scores, factor, op.optional_input("bias"), op.attr("causal", False))
    return {"output": _blend(dropped(op, shares, rate, "upscale_in_train")["Out"] if rate else shares, value)}


@transcribes("fused_softmax_mask")
def softmax_with_mask(op: LegacyOp) -> Value:
    return ops.softmax(ops.add(op.input("X"), op.input("Mask")))


@transcribes("fused_softmax_mask_upper_triangle")
def causal_softmax(op: LegacyOp) -> Value:
    x = op.input("X")
    return ops.softmax(ops.where(ops.band_mask(*x.dims[-2:], None, 0), x, -inf))


@transcribes("skip_layernorm")
def skip_layer_norm(op: LegacyOp) -> Value:
    op.ignore("begin_norm_axis")  # its kernel takes the last axis, whatever this says
    return _normalized(op, ops.add(op.input("X"), op.input("Y")), "Scale Bias")


@transcribes("fused_embedding_eltwise_layernorm")
def embeddings_layer_norm(op: LegacyOp) -> Value:
    ids = [ops.squeeze(x, [2]) if x.ndim == 3 else x for x in op.inputs("Ids")]
    rows = [ops.embedding(x, table) for x, table in zip(ids, op.inputs("Embs"), strict=True)]
    return _normalized(op, ops.add_n(rows), "Scale Bias")


@transcribes("fused_fc_elementwise_layernorm")
def fc_layer_norm(op: LegacyOp) -> Value:
    settings = op.attr("x_num_col_dims", 1), op.attr("activation_type", "")
    result = fully_connected(op.input("X"), op.input("W"), op.optional_input("Bias0"), *settings)
    return _normalized(op, ops.add(result, op.input("Y")), "Scale Bias1", axis=op.attr("begin_norm_axis", 1))


@transcribes("fused_bias_dropout_residual_layer_norm")
def dropout_layer_norm(op: LegacyOp) -> Outputs:
    total = ops.add(_dropped(op, _plus(op.input("X"), op.optional_input("Bias")), "dropout"), op.input("Residual"))
    return {"Y": _normalized(op, total, "LnScale LnBias", "ln_epsilon"), "BiasDropoutResidualOut": total}


@transcribes("fused_feedforward")
def feedforward(op: LegacyOp) -> Outputs:
    op.ignore(
        "Dropout1Seed", "Dropout2Seed", "Ln1Scale", "Ln1Bias", "Ln2Scale", "Ln2Bias", "ln1_epsilon", "ln2_epsilon"
    )
    x, is_norm_first, ring = op.input("X"), op.attr("pre_layer_norm", False), Ring(op)
    y = _normalized(op, x, "Ln1Scale Ln1Bias", "ln1_epsilon") if is_norm_first else x
    y = ops.linear(ring.shared(y), op.input("Linear1Weight"), op.optional_input("Linear1Bias"))
    y = _dropped(op, activated(y, op.attr("act_method", "gelu")), "dropout1")
    y = _dropped(op, ring.linear(y, op.input("Linear2Weight"), op.optional_input("Linear2Bias")), "dropout2")
    y = ops.add(x, y) if op.attr("add_residual", True) else y
    return {"Out": y if is_norm_first else _normalized(op, y, "Ln2Scale Ln2Bias", "ln2_epsilon"), **ring.outputs}


def _packed_heads(op: LegacyOp, x: Value) -> Value:
    """The weight is [3, heads, width, features], or with `transpose_qkv_wb`, [features, 3 * heads * width]."""
    weight, bias, heads = op.input("QKVW"), op.optional_input("QKVBias"), op.attr("num_heads", -1)
    bias = None if bias is None else ops.flatten(bias)
    if op.attr("transpose_qkv_wb", False):
        return ops.reshape(ops.linear(x, weight, bias), [0, 0, 3, heads, weight.dims[1] // (3 * heads)])
    return ops.reshape(ops.project(x, ops.flatten(weight, 0, 2), bias), [0, 0, *weight.dims[:3]])


@transcribes("fused_attention")
def attention_layer(op: LegacyOp) -> Outputs:
    op.ignore("LnScale", "LnBias", "Ln2Scale", "Ln2Bias", "epsilon", "ln_epsilon")
    x, is_norm_first, outputs = op.input("X"), op.attr("pre_layer_norm", False), {}
    ring, y = Ring(op), _normalized(op, x, "LnScale LnBias") if is_norm_first else x
    query, key, value = _by_head(_packed_heads(op, ring.shared(y)))
    if (cache := op.optional_input("CacheKV")) is not None:
        outputs["CacheKVOut"] = ops.concat([cache, ops.stack([key, value])], 3)
        key, value = (ops.squeeze(half, [0]) for half in ops.split_with_num(outputs["CacheKVOut"], 2))
    shares = _dropped(op, _shares(query, key, _usual_factor(query), op.optional_input("SrcMask")), "attn_dropout")
    y = ring.linear(ops.flatten(_blend(shares, value), 2), op.input("OutLinearW"), op.optional_input("OutLinearBias"))
    y = _plus(_dropped(op, y, "dropout"), x if op.attr("add_residual", True) else None)
    return outputs | ring.outputs | {"Y": y if is_norm_first else _normalized(op, y, "Ln2Scale Ln2Bias", "ln_epsilon")}


def _after(unused: int, slots: str) -> str:
    return "_ " * unused + slots


respells(
    {
        "flash_attn": Respelling("flash_attn", "q k v fixed_seed_offset attn_mask", outputs="out"),
        "fused_attention": Respelling(
            "fused_attention",
            "X LnScale LnBias QKVW QKVBias CacheKV SrcMask OutLinearW OutLinearBias Ln2Scale Ln2Bias",
            outputs=_after(18, "CacheKVOut Y"),
        ),
        "fused_bias_dropout_residual_layer_norm": Respelling(
            "fused_bias_dropout_residual_layer_norm", "X Residual Bias LnScale LnBias", {}, "Y BiasDropoutResidualOut"
        ),
        "fused_embedding_eltwise_layernorm": Respelling("fused_embedding_eltwise_layernorm", "Ids Embs Bias Scale"),
        "fused_fc_elementwise_layernorm": Respelling("fused_fc_elementwise_layernorm", "X W Y Bias0 Scale Bias1"),
        "fused_feedforward": Respelling(
            "fused_feedforward",
            """X Dropout1Seed Dropout2Seed Linear1Weight Linear1Bias Linear2Weight Linear2Bias Ln1Scale Ln1Bias Ln2Scale
            Ln2Bias""",
            {f"dropout{number}_prob": f"dropout{number}_rate" for number in (1, 2)},
        ),
        "fused_softmax_mask": Respelling("fused_softmax_mask", "X Mask"),
        "fused_softmax_mask_upper_triangle": Respelling("fused_softmax_mask_upper_triangle"),
        "memory_efficient_attention": Respelling(
            "memory_efficient_attention",
            "query key value bias cu_seqlens_q cu_seqlens_k causal_diagonal seqlen_k",
            outputs="output",
        ),
        "multihead_matmul": Respelling(
            "multihead_matmul", "Input W Bias BiasQK", {f"transpose_{x.lower()}": f"transpose_{x}" for x in "QKV"}
        ),
        "self_dp_attention": Respelling("self_dp_attention"),
        "skip_layernorm": Respelling("skip_layernorm", "X Y Scale Bias"),
    }
)

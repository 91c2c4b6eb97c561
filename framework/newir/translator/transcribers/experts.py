"""Mixtures of experts: the choice of experts for each token, their feed-forward steps, and the weighted sum."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from newir import _C_ops as ops
from newir.formats.custom_ops import EXPERT_PRODUCT
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.custom_ops import custom_op, generation_op
from newir.translator.transcribers.language_models import below, counting, gated, unpacked_levels, widened
from newir.translator.transcribers.narrow_products import float8_input, scaled_by_blocks
from newir.translator.transcribers.transformers import packed_places
from newir_core.ir import Dim, Value
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import product
from newir_core.ir.types import bfloat16, int8, int32, int64
from newir_core.utils.errors import DTypeError, ShapeError, UnsupportedError, enforce

_BITS, _ARCH = {"weight_only_int8": 8, "weight_only_int4": 4}, 80
_UNGROUPED = 2, 4, 8, 16, 32, 64, 128, 256  # these numbers of experts have kernels that never read `group_moe`
_ROUTES = "permute_input token_nums_per_expert permute_indices_per_token expert_scales_float top_k_indices"
_FFN = "ffn1_weight ffn2_weight ffn1_bias ffn1_scale ffn2_scale"
_REDUCE = "ffn_out expert_scales_float permute_indices_per_token top_k_indices ffn2_bias"


class _Routes(NamedTuple):
    rows: Value  # a copy of each token for each of its experts, by expert
    ends: Value  # of each expert's rows
    places: Value  # [choices, tokens], among the rows
    shares: Value  # [tokens, choices]
    experts: Value  # [tokens, choices]


def _by_expert(experts: Value, count: Dim) -> tuple[Value, Value]:
    """The choices in the order of their experts, and where each expert's end. An unknown expert is an error."""
    in_order, sources = ops.argsort(below(ops.cast(ops.flatten(experts), int64), count))
    return sources, ops.searchsorted(in_order, counting(count), right=True)


def _offsets(ends: Value) -> Value:
    return ops.concat([ops.full([1], 0, int64), ops.cast(ends, int64)])


def _batched(rows: Value, ends: Value, function: Callable[[Value], Value]) -> Value:
    """Each expert's rows are padded to the busiest one's number, which makes one batched product."""
    results = function(ops.sequence_pad(rows, _offsets(ends), ops.full([1], 0, rows.dtype)))
    return ops.index_get(results, list(packed_places(_offsets(ends), rows.dims[0])))


def _chosen(op: LegacyOp, scores: Value, count: int) -> tuple[Value, Value]:
    """Each token's shares and experts. By groups, a choice is the best of a run of experts, with its share of those."""
    (tokens, experts), is_by_groups = scores.dims, op.attr("group_moe", False)
    if op.attr("topk_only_mode", False):
        return ops.topk(scores, count)
    if not is_by_groups or require_known(experts, "the number of experts") in _UNGROUPED:
        return ops.topk(ops.softmax(scores), count)
    enforce(experts % count == 0, ShapeError, "{} experts do not make {} equal groups", experts, count)
    shares, places = ops.topk(ops.softmax(ops.reshape(scores, [tokens, count, experts // count])), 1)
    return shares[..., 0], places[..., 0] + counting(count) * (experts // count)


def _routed(op: LegacyOp, tokens: Value, scores: Value) -> _Routes:
    count, scores = op.attr("moe_topk", 2), ops.flatten(scores, 0, -2)
    shares, experts = _chosen(op, scores, count)
    sources, ends = _by_expert(experts, scores.dims[1])
    places = ops.transpose(with_shape(ops.argsort(sources)[1], experts.dims), [1, 0])
    rows = ops.gather(ops.flatten(tokens, 0, -2), sources // count)
    return _Routes(rows, ends, ops.cast(places, int32), shares, ops.cast(experts, int32))


def _weights(op: LegacyOp, name: str) -> Value:
    """[experts, rows, columns]. Quantised ones are what `weight_quantize` gives for each expert, end to end."""
    weights, method = op.input(f"{name}_weight"), op.attr("quant_method", "None")
    if method not in _BITS:
        enforce(weights.dtype.kind == "f", UnsupportedError, "its weights are {} by {}", weights.dtype.name, method)
        op.ignore(f"{name}_scale")
        return widened(weights)
    scales, group = widened(op.input(f"{name}_scale")), op.attr("weightonly_group_size", -1)
    fits = scales.ndim == (3 if group > 0 else 2)
    enforce(fits, UnsupportedError, "its scales are {}, and its weightonly_group_size is {}", scales.type, group)
    experts, columns = scales.dims[0], scales.dims[-1]
    levels = unpacked_levels(weights, experts * columns, _BITS[method], _ARCH)
    rows = levels.dims[0]
    scales = ops.gather(scales, counting(rows) // group, 1) if group > 0 else scales[:, None]
    return ops.transpose(widened(ops.reshape(levels, [rows, experts, columns])), [1, 0, 2]) * scales


def _fed_forward(op: LegacyOp, rows: Value, ends: Value) -> Value:
    op.ignore("weightonly_group_size")  # it counts only for quantised weights

    def layers(x: Value) -> Value:
        hidden = ops.matmul(x, _weights(op, "ffn1"))
        for bias in op.inputs("ffn1_bias"):
            hidden = hidden + ops.reshape(widened(bias), [hidden.dims[0], 1, hidden.dims[2]])
        return ops.matmul(gated(hidden, "swiglu"), _weights(op, "ffn2"))

    return ops.cast(_batched(widened(rows), ends, layers), rows.dtype)


def _combined(op: LegacyOp, rows: Value, places: Value, shares: Value, experts: Value, is_normalized: bool) -> Value:
    chosen = widened(ops.embedding(ops.transpose(places, [1, 0]), rows))
    for bias in op.inputs("ffn2_bias"):
        chosen = chosen + ops.embedding(experts, ops.flatten(widened(bias), 1))
    total = ops.sum(chosen * shares[..., None], [1])
    total = total / ops.sum(shares, [1], None, True) if is_normalized else total
    return ops.cast(total * op.attr("routed_scaling_factor", 1.0), rows.dtype)


@transcribes("fused_moe")
def mixture(op: LegacyOp) -> Value:
    x = op.input("x")
    rows, ends, places, shares, experts = _routed(op, x, ops.matmul(widened(x), widened(op.input("gate_weight"))))
    results = _fed_forward(op, rows, ends)
    return with_shape(_combined(op, results, places, shares, experts, op.attr("norm_topk_prob", True)), x.dims)


@transcribes("moe_dispatch")
@custom_op("moe_expert_dispatch", "input gating_output", _ROUTES)
def dispatch(op: LegacyOp) -> Outputs:
    """Despite its name, `token_nums_per_expert` is a running sum."""
    tokens = op.input("X" if op.type == "moe_dispatch" else "input")
    return dict(zip(_ROUTES.split(), _routed(op, tokens, widened(op.input("gating_output"))), strict=True))


@transcribes("moe_ffn")
@custom_op("moe_expert_ffn", f"permute_input token_nums_per_expert {_FFN}", "output_tensor")
def feed_forward(op: LegacyOp) -> Value:
    ends = op.optional_input("tokens_expert_prefix_sum")
    return _fed_forward(op, op.input("permute_input"), op.input("token_nums_per_expert") if ends is None else ends)


@transcribes("moe_reduce")
@custom_op("moe_expert_reduce", _REDUCE, "output")
def combine(op: LegacyOp) -> Value:
    rows, shares, places, experts = map(op.input, _REDUCE.split()[:4])
    return _combined(op, rows, places, shares, experts, op.attr("norm_topk_prob", False))


@custom_op("preprocess_for_moe", "topk_ids", "sorted_ids expert_ids num_tokens_post_pad")
def plan_blocks(op: LegacyOp) -> Outputs:
    """Each expert's choices fill whole blocks, in order. A spare place or block has the number past the last."""
    count, size = op._size("num_experts"), op._size("block_size")
    sources, ends = _by_expert(op.input("topk_ids"), count)
    (choices,), offsets = sources.dims, _offsets(ends)
    blocks = ops.lengths_to_offsets((ops.offsets_to_lengths(offsets) + (size - 1)) // size)
    (owners, steps), room = packed_places(offsets, choices), choices + count * (size - 1)
    lists = {
        "sorted_ids": ops.scatter(ops.full([room], choices, int64), ops.gather(blocks, owners) * size + steps, sources),
        "expert_ids": ops.searchsorted(blocks[1:], counting(room // size), right=True),
        "num_tokens_post_pad": blocks[-1:] * size,
    }
    return {slot: ops.cast(x, int32) for slot, x in lists.items()}


def _factors(op: LegacyOp) -> tuple[Value, Value, Value | None]:
    """A, B as [experts, columns, depth], and any scales for their products, as [experts, columns or 1]."""
    (experts, columns, _), is_float8 = op.input("B").dims, op._flag("use_fp8_w8a8")
    op.ignore("A_scale", "B_scale")  # they count only for what is quantised
    if op._flag("use_int8_w8a16"):
        enforce(op.input("B").dtype is int8, DTypeError, "its input B must be int8, not {}", op.input("B").type)
        return (
            widened(op.input("A")),
            widened(op.input("B")),
            with_shape(widened(op.input("B_scale")), (experts, columns)),
        )
    if not is_float8:
        return widened(op.input("A")), widened(op.input("B")), None
    x, weights, x_scales, scales = (
        float8_input(op, "A"),
        float8_input(op, "B"),
        op.input("A_scale"),
        op.input("B_scale"),
    )
    if product(x_scales.dims) == 1 and product(scales.dims) == experts:
        return x, weights, ops.reshape(scales, [experts, 1]) * ops.reshape(x_scales, [])
    is_by_blocks = x_scales.ndim == 2 and scales.ndim == 3
    enforce(is_by_blocks, UnsupportedError, "its scales are neither by blocks nor one for A and for each expert")
    return scaled_by_blocks(x, x_scales, [-1]), scaled_by_blocks(weights, scales, [-2, -1]), None


@generation_op(EXPERT_PRODUCT)
def expert_product(op: LegacyOp) -> Outputs:
    """It fills C with a row for each choice. `top_k` choices share a row of A."""
    op.ignore("sorted_token_ids", "expert_ids", "num_tokens_post_padded", "even_Ks")  # they plan a GPU's blocks
    (x, weights, scales), old = _factors(op), op.input("C")
    sources, ends = _by_expert(op.input("topk_ids"), weights.dims[0])
    rows = _batched(ops.gather(x, sources // op._size("top_k")), ends, lambda y: ops.matmul(y, weights, False, True))
    rows, shares = ops.gather(rows, ops.argsort(sources)[1]), widened(ops.flatten(op.input("topk_weights")))
    rows = rows * shares[:, None] if op._flag("mul_routed_weight") else rows
    rows = ops.cast(rows if scales is None else rows * ops.gather(scales, ops.flatten(op.input("topk_ids"))), bfloat16)
    return {"useless": ops.full([1], 0, int32), "C_out": ops.cast(ops.reshape(rows, old.dims), old.dtype)}


def _is_among_largest(x: Value, count: int) -> Value:
    return ops.any(ops.topk(x, count)[1][..., None] == counting(x.dims[1]), [1])


@custom_op("noaux_tc", "scores scores_with_bias", "output_tensor")
def shares_by_groups(op: LegacyOp) -> Value:
    """The biased scores choose the groups, by each one's best two, and then the experts. The others get zeros."""
    scores, biased, count = op.input("scores"), op.input("scores_with_bias"), op._size("n_group")
    groups = ops.reshape(biased, [biased.dims[0], count, biased.dims[1] // count])
    merits = ops.sum(ops.topk(groups, 1 if groups.dims[2] == 1 else 2)[0], [2])
    eligible = ops.where(_is_among_largest(merits, op._size("topk_group"))[..., None], groups, -inf)
    shares = ops.where(_is_among_largest(ops.flatten(eligible, 1), op._size("topk")), scores, 0)
    return shares / (ops.sum(shares, [1], None, True) + 1e-20) * op.attr("routed_scaling_factor")


respells(
    {
        "fused_moe": Respelling(
            "fused_moe", "x gate_weight ffn1_weight ffn1_scale ffn1_bias ffn2_weight ffn2_scale ffn2_bias"
        ),
        "moe_dispatch": Respelling("moe_dispatch", "X gating_output", outputs=_ROUTES),
        "moe_ffn": Respelling("moe_ffn", f"permute_input token_nums_per_expert {_FFN}"),
        "moe_reduce": Respelling("moe_reduce", _REDUCE),
    }
)

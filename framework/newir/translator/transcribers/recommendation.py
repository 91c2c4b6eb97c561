"""The layers of recommendation and matching models that have no other use."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import optional_dtype
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.packed_sequences import with_click_rates
from newir_core.ir import Value
from newir_core.ir.types import float32, int32, int64, uint8
from newir_core.utils.errors import UnsupportedError, enforce


def _columns(x: Value, start: int, end: int) -> Value:
    return ops.slice(x, [x.ndim - 1], [start], [end])


@transcribes("tdm_child")
def tree_children(op: LegacyOp) -> Outputs:
    """A node's row is its item, layer, parent and children. Node 0 is padding, and only a leaf has an item."""
    nodes, tree, dtype = op.input("X"), op.input("TreeInfo"), optional_dtype(op) or int32
    listed = _columns(ops.index_get(tree, [nodes]), 3, 3 + op.attr("child_nums", 1))
    has_children = ops.logical_and(ops.unsqueeze(nodes, [-1]) != 0, _columns(listed, 0, 1) != 0)
    children = ops.where(has_children, listed, 0)
    items = with_shape(ops.index_get(_columns(tree, 0, 1), [children]), children.dims)
    return {"Child": ops.cast(children, dtype), "LeafMask": ops.cast(ops.logical_and(has_children, items != 0), dtype)}


@transcribes("lookup_table_dequant")
def quantized_lookup(op: LegacyOp) -> Value:
    """A row is its lowest and its highest value, and then four levels of one byte in each float."""
    ids, table = ops.squeeze(op.input("Ids"), [-1]), op.input("W")
    rows = ops.index_get(table, [ids])
    low, high = _columns(rows, 0, 1), _columns(rows, 1, 2)
    levels = ops.cast(ops.view_dtype(ops.slice(rows, [ids.ndim], [2], [table.dims[1]]), uint8), float32)
    return ops.where(ops.unsqueeze(ids, [-1]) == op.attr("padding_idx", -1), 0, (high - low) / 256 * levels + low)


@transcribes("distributed_lookup_table")
def served_lookup(op: LegacyOp) -> Outputs:
    """A parameter server's lookup, in a model that was saved with its table."""
    op.ignore("table_id", "table_names", "endpoints", "height_sections", "pserver_num", "trainer_id", "dtype")
    table, (name,) = op.input("W"), op._described.inputs["W"]
    variable, version = op._translator.importer.variable(name), op.attr("lookup_table_version", "lookup_table")
    is_saved = variable.is_weight and not variable.is_sparse and not op.attr("is_distributed", False)
    enforce(is_saved, UnsupportedError, "its table is on a parameter server")
    slots = (ids if version == "lookup_table_v2" else ops.squeeze(ids, [-1]) for ids in op.inputs("Ids"))
    return {"Outputs": [ops.embedding(ids, table, op.attr("padding_idx", -1)) for ids in slots]}


@transcribes("rank_attention")
def rank_attention(op: LegacyOp) -> Outputs:
    """A row of `RankOffset` is an item's rank, and then the rank and the row of each item shown with it.

    Ranks count from 1, and each pair of them has a matrix.
    """
    op.ignore("MaxSize")  # it sizes a buffer
    x, table, most = op.input("X"), ops.cast(op.input("RankOffset"), int64), op.attr("MaxRank", 3)
    own, ranks, rows = table[:, :1], table[:, 1::2], table[:, 2::2]
    is_shown, weights = ops.logical_and(own > 0, ranks > 0), op.input("RankParam")
    neighbours = ops.where(ops.unsqueeze(is_shown, [2]), ops.embedding(ops.where(is_shown, rows, 0), x), 0)
    pairs = ops.where(is_shown, (own - 1) * most + ranks - 1, 0)
    matrices = ops.embedding(pairs, ops.reshape(weights, [most * most, x.dims[1] * weights.dims[1]]))
    joined = ops.flatten(neighbours, 1)
    result = ops.matmul(ops.unsqueeze(joined, [1]), ops.reshape(matrices, [*joined.dims, weights.dims[1]]))
    return {"Out": result[:, 0], "InputHelp": joined, "InsRank": ops.cast(own, x.dtype)}


def _slot_offsets(x: Value) -> Value:
    return (lod_of(x) or [ops.even_offsets(x.dims[0], 1)])[0]


@transcribes("fused_seqpool_cvm")
def pool_slots(op: LegacyOp) -> Outputs:
    """Each slot's sums, on top of the `pad_value`. Its first columns count shows and clicks, as for `cvm`."""
    op.ignore("CVM")
    enforce(op.attr("pooltype", "SUM") == "SUM", UnsupportedError, "it does not sum, which Paddle refuses too")
    pad, skipped = op.attr("pad_value", 0.0), op.attr("cvm_offset", 2)
    sums = [ops.sequence_pool(x, _slot_offsets(x), "SUM") + pad for x in op.inputs("X")]
    return list(map(with_click_rates, sums)) if op.attr("use_cvm", True) else [x[:, skipped:] for x in sums]


@transcribes("fused_seqpool_cvm_grad")
def pool_slots_grad(op: LegacyOp) -> Outputs:
    """Like `cvm_grad`, it is no derivative: the new counts take the place of their gradients."""
    op.ignore("pooltype", "pad_value")
    skipped = op.attr("cvm_offset", 2) if op.attr("use_cvm", True) else 0
    rows = [ops.concat([op.input("CVM"), grad[:, skipped:]], 1) for grad in op.inputs("Out@GRAD")]
    pairs = zip(op.inputs("X"), rows, strict=True)
    return {"X@GRAD": [ops.sequence_expand_as(grad, _slot_offsets(x), x.dims[0]) for x, grad in pairs]}


respells(
    {
        "fused_seqpool_cvm": Respelling("fused_seqpool_cvm", "X CVM"),
        "rank_attention": Respelling(
            "rank_attention",
            "X RankOffset RankParam",
            {"max_rank": "MaxRank", "max_size": "MaxSize"},
            "InputHelp Out InsRank",
        ),
        "lookup_table_dequant": Respelling("lookup_table_dequant", "W Ids"),
        "tdm_child": Respelling("tdm_child", "X TreeInfo", outputs="Child LeafMask"),
    }
)

"""The layers of recommendation and matching models that have no other use."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import optional_dtype
from newir.translator.table import Respelling, respells
from newir_core.ir import Value
from newir_core.ir.types import float32, int32, uint8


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


respells(
    {
        "lookup_table_dequant": Respelling("lookup_table_dequant", "W Ids"),
        "tdm_child": Respelling("tdm_child", "X TreeInfo", outputs="Child LeafMask"),
    }
)

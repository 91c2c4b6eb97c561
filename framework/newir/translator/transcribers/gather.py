"""Reading and writing at indices and under masks."""

from newir import _C_ops as ops
from newir import tensor
from newir.translator.axes import along_axis, axes_of
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Calling, Renaming, Respelling, in_both_spellings, renames, respells
from newir_core.ir import Dim, Value


@transcribes("gather")
def gather(op: LegacyOp) -> Value:
    """With `overwrite`, Paddle 1 lost the gradient of repeated indices. Later versions sum it, whatever that says."""
    op.ignore("overwrite")
    axis = axes_of(op, "axis", "Axis", default=0)
    return along_axis(op, axis, lambda axis, x, index: ops.gather(x, index, axis), op.input("X"), op.input("Index"))


@transcribes("scatter_grad")
def scatter_grad(op: LegacyOp) -> Outputs:
    """Every update gets its row's gradient, even one that a later update replaced."""
    op.ignore("overwrite", "Updates")
    grad, index = op.input("Out@GRAD"), op.input("Ids")
    rows = ops.gather(grad, index)
    return {"X@GRAD": ops.scatter(grad, index, ops.full(rows.dims, 0, rows.dtype)), "Updates@GRAD": rows}


@transcribes("take_along_axis")
def take_along_axis(op: LegacyOp) -> Value:
    return ops.take_along_axis(op.input("Input"), op.input("Index"), op.attr("Axis"), broadcast=False)


@transcribes("put_along_axis")
def put_along_axis(op: LegacyOp) -> Value:
    settings = op.attr("Axis"), op.attr("Reduce", "assign"), bool(op.attr("Include_self", True))
    return ops.put_along_axis(op.input("Input"), op.input("Index"), op.input("Value"), *settings, broadcast=False)


@transcribes("index_add")
def index_add(op: LegacyOp) -> Value:
    return tensor.index_add(op.input("X"), op.input("Index"), op.attr("axis", 0), op.input("AddValue"))


@transcribes("index_put")
def index_put(op: LegacyOp) -> Value:
    return tensor.index_put(op.input("x"), op.inputs("indices"), op.input("value"), op.attr("accumulate", False))


@transcribes("multiplex")
def multiplex(op: LegacyOp) -> Value:
    return tensor.multiplex(op.inputs("X"), op.input("Ids"))


def pooled_by_id(x: Value, ids: Value, count: Dim, pooling: str) -> Value:
    """Row i of the result pools the rows whose id is i, or is zero if there are none."""
    zeros = ops.full([count, *x.dims[1:]], 0, x.dtype)
    places = ops.expand(ops.reshape(ids, [-1] + [1] * (x.ndim - 1)), x.dims)
    reduce = {"SUM": "add", "MEAN": "mean", "MAX": "amax", "MIN": "amin"}[pooling]
    return ops.put_along_axis(zeros, places, x, 0, reduce, include_self=False, broadcast=False)


@transcribes("segment_pool")
def segment_pool(op: LegacyOp) -> Value:
    ids = op.input("SegmentIds")
    return pooled_by_id(op.input("X"), ids, ops.bincount(ops.flatten(ids)).dims[0], op.attr("pooltype", "SUM"))


in_both_spellings(
    {
        "gather_nd": Calling(tensor.gather_nd, "X Index"),
        "index_sample": Calling(tensor.index_sample, "X Index"),
        "masked_select": Calling(tensor.masked_select, "X Mask"),
        "scatter": Renaming("scatter", "X Ids Updates"),
        "scatter_nd_add": Calling(tensor.scatter_nd_add, "X Index Updates"),
        "shard_index": Calling(tensor.shard_index, attrs="index_num nshards shard_id ignore_value"),
    }
)
renames(
    {"index_select": Renaming("gather", "X Index", {"axis": "dim"}), "where_index": Renaming("nonzero", "Condition")}
)
_ALONG_NAMES = {"axis": "Axis", "reduce": "Reduce", "include_self": "Include_self"}
respells(
    {
        "gather": Respelling("gather", "X Index Axis"),
        "index_add": Respelling("index_add", "X Index AddValue"),
        "index_put": Respelling("index_put", "x indices value"),
        "index_select": Renaming("gather", "0 1"),
        "multiplex": Respelling("multiplex", "X Ids"),
        "nonzero": Renaming("nonzero", "0"),
        "put_along_axis": Respelling("put_along_axis", "Input Index Value", _ALONG_NAMES),
        "segment_pool": Respelling("segment_pool", "X SegmentIds"),
        "take_along_axis": Respelling("take_along_axis", "Input Index", _ALONG_NAMES),
    }
)

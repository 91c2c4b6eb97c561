"""Sorting, searching and counting."""

from newir import _C_ops as ops
from newir.tensor import counting
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import optional_dtype
from newir.translator.table import Renaming, Respelling, in_both_spellings, renames, respells
from newir_core.ir import Value
from newir_core.ir.types import int64


@transcribes("top_k", "top_k_v2")
def top_k(op: LegacyOp) -> Outputs:
    op.ignore("sorted")  # any order will do without it
    settings = op.number("k", "K", default=1), op.attr("axis", -1), bool(op.attr("largest", True))
    values, places = ops.topk(op.input("X"), *settings)
    return {"Out": values, "Indices": places}


@transcribes("unique", "unique_with_counts", "unique_consecutive")
def unique(op: LegacyOp) -> Outputs:
    """Without `is_sorted`, as in Paddle 1, the elements come in the order of their first appearance."""
    op.ignore("return_index", "return_inverse", "return_counts")
    x, axes, is_global = op.input("X"), op.attr("axis", []), op.type != "unique_consecutive"
    axis = axes[0] if axes else 0
    values, firsts, runs, counts = ops.distinct(x if axes else ops.flatten(x), axis, is_global)
    if is_global and not op.attr("is_sorted", False):
        order = ops.sorted_positions(firsts)
        values, runs = ops.gather(values, order, axis), ops.gather(ops.sorted_positions(order), runs)
        firsts, counts = ops.gather(firsts, order), ops.gather(counts, order)
    firsts, runs, counts = (ops.cast(detail, optional_dtype(op) or int64) for detail in (firsts, runs, counts))
    outputs = {"Out": values, "Index": runs, "Count" if op.type == "unique_with_counts" else "Counts": counts}
    return outputs | {"Indices": firsts} if op.type == "unique" else outputs


@transcribes("bincount")
def bincount(op: LegacyOp) -> Value:
    return ops.bincount(op.input("X"), op.optional_input("Weights"), op.number("minlength", default=0))


@transcribes("histogram")
def histogram(op: LegacyOp) -> Value:
    bins = op.attr("bins", 100), op.attr("min", 0), op.attr("max", 0)
    return counting.histogram(op.input("X"), *bins, op.optional_input("Weight"), op.attr("density", False))


in_both_spellings(
    {
        "argsort": Renaming("argsort", outputs="Out Indices"),
        "kthvalue": Renaming("kthvalue", outputs="Out Indices", defaults={"k": 1}),
        "mode": Renaming("mode", outputs="Out Indices"),
        "searchsorted": Renaming("searchsorted", "SortedSequence Values"),
    }
)
renames({"nanmedian": Renaming("nanmedian", outputs="Out MedianIndex", defaults={"keepdim": True})})
respells(
    {
        "bincount": Respelling("bincount", "X Weights minlength"),
        "histogram": Respelling("histogram", "X Weight"),
        **{name: Renaming(name, "0", outputs="0 1") for name in ("median", "nanmedian")},
        "topk": Respelling("top_k_v2", "X K", outputs="Out Indices"),
        "unique": Respelling("unique", outputs="Out Indices Index Counts"),
        "unique_consecutive": Respelling("unique_consecutive", outputs="Out Index Counts"),
    }
)

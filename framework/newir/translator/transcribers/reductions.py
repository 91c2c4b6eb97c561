"""Reductions, norms and scans."""

from typing import Any

from newir import _C_ops as ops
from newir.tensor.norms import dist
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import declares, optional_dtype
from newir.translator.table import Calling, Renaming, Respelling, in_both_spellings, renames, respells
from newir_core.ir import Value
from newir_core.ir.types import int32, int64

_REDUCTIONS = "sum mean max min prod amax amin all any".split()


def _axes(op: LegacyOp, name: str) -> list[Any]:
    """`reduce_all` overrides the list."""
    axes = op.numbers(name, "AxisTensor", "AxisTensorList", default=[0])
    return [] if op.attr("reduce_all", False) else axes


@transcribes(*(f"reduce_{name}" for name in _REDUCTIONS), "frobenius_norm")
def reduce(op: LegacyOp) -> Value:
    x, axes, keepdim = op.input("X"), _axes(op, "dim"), bool(op.attr("keep_dim", False))
    op.ignore("in_dtype")
    dtype = optional_dtype(op, "out_dtype")
    if op.type == "reduce_sum":
        stays_narrow = x.dtype is int32 and declares(op, "Out", int32)  # later versions widen it
        return ops.sum(x, axes, dtype or (int32 if stays_narrow else None), keepdim)
    x = x if dtype is None else ops.cast(x, dtype)
    if op.type == "frobenius_norm":
        return ops.vector_norm(x, 2.0, axes, keepdim)
    return getattr(ops, op.type.removeprefix("reduce_"))(x, axes, keepdim=keepdim)


@transcribes("logsumexp")
def logsumexp(op: LegacyOp) -> Value:
    return ops.logsumexp(op.input("X"), _axes(op, "axis"), bool(op.attr("keepdim", False)))


@transcribes("arg_max", "arg_min")
def arg_extreme(op: LegacyOp) -> Value:
    flags = [bool(op.attr(name, False)) for name in ("keepdims", "flatten")]
    function = ops.argmax if op.type == "arg_max" else ops.argmin
    return function(op.input("X"), op.number("axis", default=-1), *flags, optional_dtype(op) or int64)


@transcribes("p_norm")
def p_norm(op: LegacyOp) -> Value:
    """Its `epsilon` only keeps Paddle's gradient finite at zero."""
    op.ignore("epsilon", "axis")
    axes = [] if op.attr("asvector", False) else [op.attr("axis", -1)]
    return ops.vector_norm(op.input("X"), op.attr("porder", 2.0), axes, bool(op.attr("keepdim", False)))


@transcribes("norm")
def normalize(op: LegacyOp) -> Outputs:
    """Here epsilon goes under the root."""
    x = op.input("X")
    squares = ops.sum(ops.square(x), [op.attr("axis")], keepdim=True)
    length = ops.sqrt(ops.scale(squares, 1.0, op.attr("epsilon", 1e-10)))
    return {"Out": ops.divide(x, length), "Norm": length}


@transcribes("renorm")
def renorm(op: LegacyOp) -> Value:
    return ops.renorm(op.input("X"), op.attr("p"), op.attr("axis"), op.attr("max_norm"))


@transcribes("cumsum", "logcumsumexp")
def scan(op: LegacyOp) -> Value:
    flags = [bool(op.attr(name, False)) for name in ("flatten", "exclusive", "reverse")]
    return getattr(ops, op.type)(op.input("X"), op.number("axis", default=-1), *flags)


@transcribes("pd_op.var", "pd_op.std")
def spread(op: LegacyOp) -> Value:
    """`correction` already says what `unbiased` does."""
    op.ignore("unbiased")
    function = ops.var if op.type == "pd_op.var" else ops.std
    return function(op.input("0"), op.attr("axis", []), op.attr("keepdim", False), op.attr("correction", 1.0))


@transcribes("pd_op.nansum")
def nansum(op: LegacyOp) -> Value:
    return ops.nansum(op.input("0"), op.attr("axis", []), optional_dtype(op), op.attr("keepdim", False))


_NAMES = {"axis": "dim", "keepdim": "keep_dim", "dtype": "out_dtype"}

in_both_spellings(
    {
        "cummax": Renaming("cummax", "x", outputs="out indices"),
        "cummin": Renaming("cummin", "x", outputs="out indices"),
        "cumprod": Renaming("cumprod"),
        "dist": Calling(dist, "X Y", "p"),
        "l1_norm": Calling(lambda x: ops.sum(ops.abs(x))),
    }
)
renames({"mean": Renaming("mean")})
respells(
    {
        **{name: Respelling(f"reduce_{name}", "X dim", _NAMES) for name in _REDUCTIONS},
        **{name: Respelling(name) for name in "logcumsumexp logsumexp p_norm renorm".split()},
        "argmax": Respelling("arg_max", "X axis"),
        "argmin": Respelling("arg_min", "X axis"),
        "cumsum": Respelling("cumsum", "X axis"),
        "frobenius_norm": Respelling("frobenius_norm", "X dim", _NAMES),
        "mean_all": Respelling("mean"),
        "norm": Respelling("norm", outputs="Out Norm"),
        "reduce_as": Renaming("reduce_as", "0 1"),
    }
)

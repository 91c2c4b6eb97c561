"""Reductions, norms and scans."""

from math import isinf

from newir import _C_ops as ops
from newir.ops.pooling import lowest
from newir.tensor.norms import dist
from newir.translator.axes import Axes, along_axes, along_axis, axes_of
from newir.translator.gradient import differentiate_forward_op
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, by_slot, transcribes
from newir.translator.settings import declares, optional_dtype
from newir.translator.table import Calling, Renaming, Respelling, in_both_spellings, renames, respells
from newir_core.ir import Value
from newir_core.ir.types import int32, int64

_REDUCTIONS = "sum mean max min prod amax amin all any".split()


def _axes(op: LegacyOp, name: str) -> Axes:
    """`reduce_all` overrides the list."""
    axes = axes_of(op, name, "AxisTensor", "AxisTensorList", default=[0])
    return [] if op.attr("reduce_all", False) else axes


@transcribes(*(f"reduce_{name}" for name in _REDUCTIONS), "frobenius_norm")
def reduce(op: LegacyOp) -> Value:
    op.ignore("in_dtype")
    keepdim, dtype = bool(op.attr("keep_dim", False)), optional_dtype(op, "out_dtype")

    def reduced(axes: list[int], x: Value) -> Value:
        if op.type == "reduce_sum":
            stays_narrow = x.dtype is int32 and declares(op, "Out", int32)  # later versions widen it
            return ops.sum(x, axes, dtype or (int32 if stays_narrow else None), keepdim)
        x = x if dtype is None else ops.cast(x, dtype)
        if op.type == "frobenius_norm":
            return ops.vector_norm(x, 2.0, axes, keepdim)
        return getattr(ops, op.type.removeprefix("reduce_"))(x, axes, keepdim=keepdim)

    return along_axes(op, _axes(op, "dim"), reduced, op.input("X"))


@transcribes("logsumexp")
def logsumexp(op: LegacyOp) -> Value:
    keepdim = bool(op.attr("keepdim", False))
    return along_axes(op, _axes(op, "axis"), lambda axes, x: ops.logsumexp(x, axes, keepdim), op.input("X"))


@transcribes("arg_max", "arg_min")
def arg_extreme(op: LegacyOp) -> Value:
    settings = *(bool(op.attr(name, False)) for name in ("keepdims", "flatten")), optional_dtype(op) or int64
    function = ops.argmax if op.type == "arg_max" else ops.argmin
    return along_axis(op, axes_of(op, "axis", default=-1), lambda axis, x: function(x, axis, *settings), op.input("X"))


def _norm_axes(op: LegacyOp) -> list[int]:
    axis = op.attr("axis", -1)
    return [] if op.attr("asvector", False) else [axis]


@transcribes("p_norm")
def p_norm(op: LegacyOp) -> Value:
    """Its `epsilon` is for the gradient."""
    op.ignore("epsilon")
    return ops.vector_norm(op.input("X"), op.attr("porder", 2.0), _norm_axes(op), bool(op.attr("keepdim", False)))


@transcribes("p_norm_grad")
def p_norm_grad(op: LegacyOp) -> Outputs:
    """Paddle adds `epsilon` to the power of the norm that it divides by."""
    (grad,), order = by_slot(differentiate_forward_op(op), ["X@GRAD"])["X@GRAD"], op.attr("porder", 2.0)
    if order == 0 or isinf(order):
        return {"X@GRAD": grad}
    norm = ops.vector_norm(op.input("X"), order, _norm_axes(op), True)
    return {"X@GRAD": ops.where(ops.equal(norm, 0), 0, grad / (1 + op.attr("epsilon", 1e-12) / norm ** (order - 1)))}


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
    """For the logarithm of an empty sum, Paddle gives the lowest finite number."""
    flatten, exclusive, reverse = (bool(op.attr(name, False)) for name in ("flatten", "exclusive", "reverse"))
    function, axis = getattr(ops, op.type), axes_of(op, "axis", default=-1)
    sums = along_axis(op, axis, lambda axis, x: function(x, axis, flatten, exclusive, reverse), op.input("X"))
    return ops.maximum(sums, lowest(sums.dtype)) if exclusive and op.type == "logcumsumexp" else sums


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

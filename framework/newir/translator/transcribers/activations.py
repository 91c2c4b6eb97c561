"""Activations, and the other functions of one element."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Renaming, Respelling, in_both_spellings, renames, respells
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis
from newir_core.ir.types import int64


@transcribes("relu6")
def relu6(op: LegacyOp) -> Value:
    x, threshold = op.input("X"), op.attr("threshold", 6.0)
    return ops.relu6(x) if threshold == 6 else ops.hardtanh(x, 0.0, threshold)


@transcribes("selu")
def selu(op: LegacyOp) -> Value:
    """Only Paddle's Python function limits the scale and alpha."""
    x, scale, alpha = op.input("X"), op.attr("scale", 1.0507009873554805), op.attr("alpha", 1.6732632423543772)
    return ops.scale(ops.elu(x, alpha), scale)


@transcribes("soft_relu")
def soft_relu(op: LegacyOp) -> Value:
    """A softplus of x limited to the threshold on both sides."""
    threshold = op.attr("threshold", 40.0)
    return ops.softplus(ops.hardtanh(op.input("X"), -threshold, threshold))


@transcribes("hard_shrink")
def hard_shrink(op: LegacyOp) -> Value:
    """Before Paddle 3, an element on the threshold becomes 0 too."""
    x = op.input("X")
    return ops.where(ops.less_equal(ops.abs(x), op.attr("threshold", 0.5)), 0, x)


@transcribes("mish_grad")
def mish_grad(op: LegacyOp) -> Outputs:
    """Paddle takes softplus's slope from its value, also beyond the threshold, where it is x itself."""
    x = op.input("X")
    soft = ops.softplus(x, 1.0, op.attr("threshold", 20.0))
    gate = ops.tanh(soft)
    return {"X@GRAD": op.input("Out@GRAD") * (gate - x * (1 - gate * gate) * ops.expm1(-soft))}


@transcribes("maxout_grad")
def maxout_grad(op: LegacyOp) -> Outputs:
    """Of channels that tie, the first gets the gradient."""
    op.ignore("Out")
    x, groups = op.input("X"), op.attr("groups")
    axis = normalize_axis(op.attr("axis", 1), x.ndim)
    runs = with_shape(x, (*x.dims[:axis], x.dims[axis] // groups, groups, *x.dims[axis + 1 :]))
    places = ops.unsqueeze(ops.progression(0, 1, groups, int64), [-1] * (x.ndim - 1 - axis))
    is_first = ops.equal(places, ops.argmax(runs, axis + 1, True))
    return {"X@GRAD": with_shape(ops.where(is_first, ops.unsqueeze(op.input("Out@GRAD"), [axis + 1]), 0), x.dims)}


_SAME = """
    abs acos acosh angle as_complex as_real asin asinh atan atanh ceil celu conj cos cosh digamma elu erf erfinv exp
    expm1 floor gelu imag lgamma log log10 log1p log2 logsigmoid maxout real reciprocal relu rsqrt sigmoid sign
    silu sin sinh softplus softsign sqrt square stanh swish tan tanh tanh_shrink thresholded_relu trunc
""".split()

in_both_spellings(
    {
        **{name: Renaming(name) for name in _SAME},
        **{name: Renaming(name, "x") for name in ("i0", "i0e", "i1", "i1e", "polygamma")},
        "logit": Renaming("logit", defaults={"eps": 1e-6}),
        "prelu": Renaming("prelu", "X Alpha"),
    }
)
renames(
    {
        "brelu": Renaming("hardtanh", defaults={"t_min": 0.0, "t_max": 24.0}),
        "hard_sigmoid": Renaming("hardsigmoid"),
        "hard_swish": Renaming("hardswish"),
        "leaky_relu": Renaming("leaky_relu", attrs={"negative_slope": "alpha"}),
        "mish": Renaming("mish"),
        "round": Renaming("round_away"),
        "softshrink": Renaming("softshrink", attrs={"threshold": "lambda"}),
    }
)
respells(
    {
        **{
            name: Renaming(name, "0 1")
            for name in "hardshrink hardsigmoid hardswish hardtanh leaky_relu relu6 round softshrink swiglu".split()
        },
        "gammaln": Respelling("lgamma"),
        "mish": Respelling("mish", attrs={"lambda": "threshold"}),
        "rint": Renaming("round", "0"),
        "selu": Respelling("selu"),
        "soft_relu": Respelling("soft_relu"),
    }
)

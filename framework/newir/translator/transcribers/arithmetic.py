"""Elementwise arithmetic, reductions and matrix products."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.table import Renaming, Respelling, renames, respells
from newir.translator.transcribers.shapes import dtype_of
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import product
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_ELEMENTWISE = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "max": "maximum", "min": "minimum"}


def _reshaped(x: Value, dims: Sequence[Dim]) -> Value:
    return x if x.dims == tuple(dims) else ops.reshape(x, dims)


def _as_matrix(x: Value, row_axes: int) -> Value:
    enforce(0 < row_axes <= x.ndim, ShapeError, "{} has no {} leading axes to make rows of", x.type, row_axes)
    return _reshaped(x, [product(x.dims[:row_axes]), product(x.dims[row_axes:])])


@transcribes("mul")
def mul(op: LegacyOp) -> Value:
    """Flatten both sides to matrices, multiply, and restore the outer dimensions."""
    x, y = op.input("X"), op.input("Y")
    rows, columns = op.attr("x_num_col_dims", 1), op.attr("y_num_col_dims", 1)
    return _reshaped(ops.matmul(_as_matrix(x, rows), _as_matrix(y, columns)), x.dims[:rows] + y.dims[columns:])


@transcribes("matmul")
def matmul(op: LegacyOp) -> Value:
    result = ops.matmul(op.input("X"), op.input("Y"), op.attr("transpose_X", False), op.attr("transpose_Y", False))
    enforce(op.attr("head_number", 1) == 1, UnsupportedError, "it multiplies several heads at once")
    alpha = op.attr("alpha", 1.0)
    return result if alpha == 1 else ops.multiply(result, alpha)


def _starting_at(x: Value, axis: int, rank: int) -> Value:
    """The smaller operand, shaped so that its first axis meets `axis` of the larger."""
    if axis == -1 or x.ndim in (0, rank):
        return x
    dims = list(x.dims)
    while axis + len(dims) > rank and dims and dims[-1] == 1:
        dims.pop()
    enforce(0 <= axis <= rank - len(dims), ShapeError, "{} does not fit from axis {} of {}", x.type, axis, rank)
    return _reshaped(x, dims + [1] * (rank - axis - len(dims)))


@transcribes(*(f"elementwise_{name}" for name in _ELEMENTWISE))
def elementwise(op: LegacyOp) -> Value:
    x, y, name = op.input("X"), op.input("Y"), _ELEMENTWISE[op.type.removeprefix("elementwise_")]
    axis, rank = op.attr("axis", -1), max(x.ndim, y.ndim)
    function = ops.trunc_divide if name == "divide" and "f" not in (x.dtype.kind, y.dtype.kind) else getattr(ops, name)
    return function(_starting_at(x, axis, rank), _starting_at(y, axis, rank))


@transcribes("scale")
def scale(op: LegacyOp) -> Value:
    factor = op.number("scale", "ScaleTensor", default=1.0)
    return ops.scale(op.input("X"), factor, op.attr("bias", 0.0), bool(op.attr("bias_after_scale", True)))


@transcribes("clip")
def clip(op: LegacyOp) -> Value:
    x, bounds = op.input("X"), (op.number("min", "Min"), op.number("max", "Max"))
    return ops.clip(x, *(ops.full((), bound, x.dtype) for bound in bounds))


@transcribes("relu6")
def relu6(op: LegacyOp) -> Value:
    return ops.clip(op.input("X"), 0.0, op.attr("threshold", 6.0))


@transcribes("cast")
def cast(op: LegacyOp) -> Value:
    op.ignore("in_dtype")
    return ops.cast(op.input("X"), dtype_of(op.attr("out_dtype")))


@transcribes("mean")
def mean(op: LegacyOp) -> Value:
    return ops.mean(op.input("X"))


@transcribes("reduce_sum", "reduce_mean", "reduce_max", "reduce_min")
def reduce(op: LegacyOp) -> Value:
    """`reduce_all` overrides `dim`."""
    x, axes, code = op.input("X"), op.numbers("dim", default=[0]), op.attr("out_dtype", -1)
    op.ignore("in_dtype")
    code = -1 if str(code).startswith("Undefined") else code  # Paddle 3's word for it
    x = x if code == -1 else ops.cast(x, dtype_of(code))
    options = {"dtype": x.dtype} if op.type == "reduce_sum" and code != -1 else {}
    function = getattr(ops, op.type.removeprefix("reduce_"))
    return function(
        x, [] if op.attr("reduce_all", False) else axes, keepdim=bool(op.attr("keep_dim", False)), **options
    )


@transcribes("arg_max")
def arg_max(op: LegacyOp) -> Value:
    code, flags = op.attr("dtype", -1), [bool(op.attr(name, False)) for name in ("keepdims", "flatten")]
    return ops.argmax(op.input("X"), op.number("axis", default=-1), *flags, "int64" if code == -1 else dtype_of(code))


_SAME = "abs erf exp gelu log relu rsqrt sigmoid sqrt swish tanh".split()
_REDUCTION_NAMES = {"axis": "dim", "keepdim": "keep_dim", "dtype": "out_dtype"}
renames(
    {
        **{name: Renaming(name) for name in _SAME},
        "silu": Renaming("swish"),
        "hard_sigmoid": Renaming("hardsigmoid"),
        "hard_swish": Renaming("hardswish"),
        "leaky_relu": Renaming("leaky_relu", attrs={"negative_slope": "alpha"}),
        "prelu": Renaming("prelu", "X Alpha"),
        "matmul_v2": Renaming("matmul", "X Y", {"transpose_x": "trans_x", "transpose_y": "trans_y"}),
    }
)
respells(
    {
        **{name: Respelling(name) for name in (*_SAME, "relu6", "silu")},
        **{name: Respelling(f"elementwise_{old}", "X Y") for old, name in _ELEMENTWISE.items()},
        **{name: Respelling(f"reduce_{name}", "X dim", _REDUCTION_NAMES) for name in ("sum", "mean", "max", "min")},
        "argmax": Respelling("arg_max", "X axis"),
        "cast": Respelling("cast", attrs={"dtype": "out_dtype"}),
        "clip": Respelling("clip", "X Min Max"),
        "hardsigmoid": Respelling("hard_sigmoid"),
        "hardswish": Respelling("hard_swish"),
        "leaky_relu": Respelling("leaky_relu", attrs={"negative_slope": "alpha"}),
        "matmul": Respelling("matmul_v2", "X Y", {"transpose_x": "trans_x", "transpose_y": "trans_y"}),
        "prelu": Respelling("prelu", "X Alpha"),
        "scale": Respelling("scale", "X ScaleTensor"),
    }
)

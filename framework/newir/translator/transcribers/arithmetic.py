"""Elementwise arithmetic, comparisons and logic."""

from collections.abc import Sequence
from functools import partial

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_operand, dtype_of, number_or_tensor
from newir.translator.table import Renaming, Respelling, in_both_spellings, renames, respells
from newir.translator.transcribers.onednn import Kernel
from newir_core.ir import Dim, Expr, Value
from newir_core.ir.dims import upper_bound
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import float64
from newir_core.utils.errors import ShapeError, enforce

_EQUALITIES = "equal", "not_equal", "equal_all"
_COMPARISONS = "less_than less_equal greater_than greater_equal".split()
_BROADCASTING = {
    "elementwise_add": "add",
    "elementwise_sub": "subtract",
    "elementwise_mul": "multiply",
    "elementwise_div": "divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_pow": "elementwise_pow",
    "elementwise_floordiv": "floor_divide",
    "elementwise_mod": "remainder",
    "elementwise_fmax": "fmax",
    "elementwise_fmin": "fmin",
    "elementwise_heaviside": "heaviside",
    **{name: name for name in _COMPARISONS},
}
_OLD_ONLY = {"grad_add": "add", "minus": "subtract"}


def _starting_at(x: Value, axis: int, rank: int) -> Value:
    """The smaller operand, shaped so that its first axis meets `axis` of the larger."""
    if axis == -1 or x.ndim in (0, rank):
        return x
    dims = list(x.dims)
    while axis + len(dims) > rank and dims and dims[-1] == 1:
        dims.pop()
    enforce(0 <= axis <= rank - len(dims), ShapeError, "{} does not fit from axis {} of {}", x.type, axis, rank)
    dims += [1] * (rank - axis - len(dims))
    return x if x.dims == tuple(dims) else ops.reshape(x, dims)


def stretching_to(x: Value, others: Sequence[Dim]) -> Value:
    """x[i : i + 1] has one row or none. Where that may meet more, taking it for one saves running the program twice."""
    facing = [1] * x.ndim + list(others)
    dims = tuple(
        1 if isinstance(dim, Expr) and upper_bound(dim) <= 1 < upper_bound(facing[axis]) else dim
        for axis, dim in enumerate(x.dims, -x.ndim)
    )
    return x if dims == x.dims else with_shape(x, dims)


def aligned_operands(op: LegacyOp) -> tuple[Value, Value]:
    """X and Y, in shapes that broadcast as the attribute `axis` asks."""
    x, y = op.input("X"), op.input("Y")
    axis, rank = op.attr("axis", -1), max(x.ndim, y.ndim)
    x, y = _starting_at(x, axis, rank), _starting_at(y, axis, rank)
    return stretching_to(x, y.dims), stretching_to(y, x.dims)


@transcribes(*_BROADCASTING, *_OLD_ONLY)
def elementwise(op: LegacyOp) -> Value:
    """A quotient of integers is rounded towards zero."""
    (x, y), name = aligned_operands(op), (_BROADCASTING | _OLD_ONLY)[op.type]
    if name in ("add", "subtract", "multiply", "divide") and (kernel := Kernel(op, x)).is_int8:
        return kernel.like_input(getattr(ops, name)(*kernel.terms(x, y, name)))
    are_integers = x.dtype.kind in "iu" and y.dtype.kind in "iu"
    return getattr(ops, "trunc_divide" if name == "divide" and are_integers else name)(x, y)


@transcribes("elementwise_max_grad", "elementwise_min_grad")
def extreme_grad(op: LegacyOp) -> Outputs:
    """At a tie, Y gets the whole gradient."""
    (x, y), grad = aligned_operands(op), op.input("Out@GRAD")
    op.ignore("Out")
    x_wins = (ops.greater_than if op.type == "elementwise_max_grad" else ops.less_than)(x, y)
    shares = {"X": (x, ops.where(x_wins, grad, 0)), "Y": (y, ops.where(x_wins, 0, grad))}
    return {
        f"{slot}@GRAD": with_shape(ops.reduce_as(share, z), op.input(slot).dims) for slot, (z, share) in shares.items()
    }


@transcribes(*_EQUALITIES)
def equal(op: LegacyOp, within: float = 1e-8) -> Value:
    """Floats count as equal when they are very near."""
    x, y = aligned_operands(op)
    if op.type == "equal_all" and (x.dtype.kind != "f" or not assume_same_dims(x.dims, y.dims)):
        return ops.equal_all(x, y)
    if x.dtype.kind != "f":
        return getattr(ops, op.type)(x, y)
    is_near = ops.isclose(x, y, 0.0, as_operand(within, float64))
    return is_near if op.type == "equal" else ops.all(is_near) if op.type == "equal_all" else ops.logical_not(is_near)


@transcribes("scale")
def scale(op: LegacyOp) -> Value:
    """Paddle adds even a bias of 0, so x * 0 and -x make no negative zero, which a later division would show."""
    x, factor = op.input("X"), number_or_tensor(op, "scale", "ScaleTensor", default=1.0)
    bias, after = op.attr("bias", 0.0), bool(op.attr("bias_after_scale", True))
    if isinstance(factor, Value):
        return ops.scale_with_tensor(x, factor, as_operand(bias, float64), after)
    scaled = ops.scale(x, factor, bias, after)
    return ops.add(scaled, 0.0) if factor <= 0 and bias == 0 and after and x.dtype.kind == "f" else scaled


@transcribes("increment")
def increment(op: LegacyOp) -> Value:
    return ops.scale(op.input("X"), 1.0, op.attr("step", 1.0))


@transcribes("pow")
def power(op: LegacyOp) -> Value:
    x, exponent = op.input("X"), number_or_tensor(op, "factor", "FactorTensor", default=1.0)
    if isinstance(exponent, Value):
        return ops.elementwise_pow(x, as_operand(exponent, x.dtype))
    return ops.pow(x, exponent if x.dtype.kind in "fc" else int(exponent))


def _bounds(op: LegacyOp) -> list[Value]:
    return [as_operand(number_or_tensor(op, name, name.title()), op.input("X").dtype) for name in ("min", "max")]


@transcribes("clip")
def clip(op: LegacyOp) -> Value:
    return ops.clip(op.input("X"), *_bounds(op))


@transcribes("clip_grad")
def clip_grad(op: LegacyOp) -> Outputs:
    """An element on a bound gets no gradient."""
    x, (low, high) = op.input("X"), _bounds(op)
    is_inside = ops.logical_and(ops.greater_than(x, low), ops.less_than(x, high))
    return {"X@GRAD": ops.where(is_inside, op.input("Out@GRAD"), 0)}


@transcribes("cast", "transfer_dtype")
def cast(op: LegacyOp) -> Value:
    op.ignore("in_dtype")
    return ops.cast(op.input("X"), dtype_of(op.attr("out_dtype")))


@transcribes("isclose", "allclose")
def isclose(op: LegacyOp) -> Value:
    """As attributes, the tolerances are text."""
    settings = [number_or_tensor(op, name, name.title(), default=x) for name, x in [("rtol", 1e-5), ("atol", 1e-8)]]
    tolerances = [as_operand(float(x) if isinstance(x, str) else x, float64) for x in settings]
    is_close = ops.isclose(op.input("Input"), op.input("Other"), *tolerances, bool(op.attr("equal_nan", False)))
    return is_close if op.type == "isclose" else ops.all(is_close)


@transcribes("isinf", "isnan", "isfinite")
def overflow(op: LegacyOp) -> Value:
    """Version 1 gives one answer for the whole tensor."""
    return ops.reshape((ops.all if op.type == "isfinite" else ops.any)(getattr(ops, op.type)(op.input("X"))), [1])


_LOGIC = [f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor", "not")]
_TESTS = "isfinite", "isinf", "isnan"
_NEWER = "trunc_divide copysign bitwise_left_shift bitwise_right_shift gammaincc masked_fill".split()

in_both_spellings(
    {
        **{name: Renaming(name, "X Y") for name in (*_LOGIC, "complex")},
        "atan2": Renaming("atan2", "X1 X2"),
        "lerp": Renaming("lerp", "X Y Weight"),
        "nextafter": Renaming("nextafter", "x y"),
        "where": Renaming("where", "Condition X Y"),
    }
)
renames({"sum": Renaming("add_n"), **{f"{name}_v2": Renaming(name) for name in _TESTS}})
respells(
    {
        **{name: Respelling(old, "X Y") for old, name in _BROADCASTING.items()},
        **{name: Respelling(f"{name}_v2") for name in _TESTS},
        **{name: Renaming(name, "0 1 2") for name in _NEWER},
        **{name: Respelling(name, "X Y", transcriber=partial(equal, within=1e-15)) for name in _EQUALITIES},
        "add_n": Respelling("sum"),
        "allclose": Respelling("allclose", "Input Other Rtol Atol"),
        "cast": Respelling("cast", attrs={"dtype": "out_dtype"}),
        "clip": Respelling("clip", "X Min Max"),
        "increment": Respelling("increment", attrs={"value": "step"}),
        "isclose": Respelling("isclose", "Input Other Rtol Atol"),
        "pow": Respelling("pow", attrs={"y": "factor"}),
        "scale": Respelling("scale", "X ScaleTensor"),
    }
)

"""The softmax, and the sums along one axis that it shares with the losses."""

from newir.ops.elementwise import cast, floating, widened
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis


def precise(x: Value) -> Value:
    """x in a floating-point dtype that is fine enough to add up in."""
    return widened(floating(x))


def along(x: Value, combine: str, axis: int) -> Value:
    """A reduction along one axis, which stays. A 0-d tensor counts as one element."""
    return prim.reduce(x, combine=combine, axes=(normalize_axis(axis, max(x.ndim, 1)),)[: x.ndim])


def _shifted(x: Value, axis: int) -> Value:
    wide = precise(x)
    return wide - prim.stop_gradient(along(wide, "maximum", axis))


@op()
def softmax(x: Value, axis: int = -1) -> Value:
    """exp(x), scaled to sum to 1 along an axis."""
    powers = prim.exp(_shifted(x, axis))
    return cast(powers * (1 / along(powers, "add", axis)), floating(x).dtype)


@softmax.define_gradient
def _(out: Value, out_grad: Value, axis: int) -> Value:
    shares, upstream = precise(out), precise(out_grad)
    return cast(shares * (upstream - along(upstream * shares, "add", axis)), out.dtype)


@op()
def log_softmax(x: Value, axis: int = -1) -> Value:
    """log(softmax(x)), without its overflows."""
    shifted = _shifted(x, axis)
    return cast(shifted - prim.log(along(prim.exp(shifted), "add", axis)), floating(x).dtype)


@log_softmax.define_gradient
def _(out: Value, out_grad: Value, axis: int) -> Value:
    upstream = precise(out_grad)
    return cast(upstream - prim.exp(precise(out)) * along(upstream, "add", axis), out.dtype)


@op()
def bounded_log_softmax(x: Value, axis: int = -1, depth: float = 64.0) -> Value:
    """`log_softmax`, with no element further than `depth` below the largest. The gradient disregards that bound."""
    shifted = prim.maximum(_shifted(x, axis), -depth)
    return cast(shifted - prim.log(along(prim.exp(shifted), "add", axis)), floating(x).dtype)


bounded_log_softmax.rule = log_softmax.rule

"""Host primitives that work element by element: the functions that have no kernels, and checks of values."""

from collections.abc import Callable
from math import pi, sqrt
from typing import Any

import numpy as np

from newir_cinn.prim import elementwise as e
from newir_cinn.prim.elementwise import add, cast, divide, multiply, negate, same_dtype, select, subtract
from newir_cinn.prim.gradients import sum_to
from newir_cinn.prim.primitive import SLOW, Array, Kind, primitive
from newir_core.ir import Operation, TensorType, Value, tensor_type
from newir_core.ir.shapes import broadcast_dims
from newir_core.ir.types import float64
from newir_core.utils.errors import ArgumentError, enforce


def _scipy(name: str) -> Any:
    import scipy.special  # slow to import

    return getattr(scipy.special, name)


def _polygamma(x: Array, order: int) -> Any:
    if order == 0:
        return _scipy("digamma")(x)
    return (-1) ** (order + 1) * _scipy("gamma")(order + 1) * _scipy("zeta")(order + 1, x.astype(np.float64))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "bessel": lambda x, order: _scipy(f"i{order}")(x) if order < 2 else _scipy("iv")(order, x),
    "scaled_bessel": lambda x, order: _scipy(f"i{order}e")(x) if order < 2 else _scipy("ive")(order, x),
    "erfinv": lambda x: _scipy("erfinv")(x),
    "exponent": lambda x: np.frexp(x)[1],
    "gammainc": lambda x, y: _scipy("gammainc")(x, y),
    "gammaincc": lambda x, y: _scipy("gammaincc")(x, y),
    "gcd": np.gcd,
    "lgamma": lambda x: np.where(np.isinf(x), np.inf, _scipy("gammaln")(x)),
    "nextafter": np.nextafter,
    "polygamma": _polygamma,
}


@primitive(Kind.HOST, long_from=SLOW)
def special(*operands: TensorType, function: str, **settings: int) -> TensorType:
    """A function of real operands, which broadcast. Some take an `order`."""
    enforce(function in _FUNCTIONS, ArgumentError, "the function is one of {}, not {!r}", list(_FUNCTIONS), function)
    return tensor_type(broadcast_dims(*operands), same_dtype(*operands, kinds="fiu"))


special.define_reference(lambda *operands, function, **settings: _FUNCTIONS[function](*operands, **settings))


def _incomplete_gamma_slope(function: str, position: int, shape: Value, x: Value) -> Value:
    if position:
        log_power = multiply(subtract(shape, 1), e.log(select(multiply(e.equal(shape, 1), e.equal(x, 0)), 1, x)))
        density = e.exp(subtract(subtract(log_power, x), special(shape, function="lgamma")))
        return density if function == "gammainc" else negate(density)
    # The slope along the shape has no closed form. A central difference in float64 is good to about 1e-9.
    wide_shape, wide_x = cast(shape, dtype=float64), cast(x, dtype=float64)
    step = multiply(e.minimum(wide_shape, e.sqrt(wide_shape)), 1e-5)
    ahead, behind = (special(move(wide_shape, step), wide_x, function=function) for move in (add, subtract))
    return cast(divide(subtract(ahead, behind), add(step, step)), dtype=x.dtype)


@special.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value | None:
    function, x, y = op.attr("function"), op.operand(0), op.result()
    match function:
        case "lgamma" | "polygamma":
            slope = special(x, function="polygamma", order=op.attrs.get("order", -1) + 1)
        case "erfinv":
            slope = multiply(e.exp(multiply(y, y)), sqrt(pi) / 2)
        case "bessel" | "scaled_bessel":
            neighbours = (special(x, function=function, order=abs(op.attr("order") + step)) for step in (-1, 1))
            slope = multiply(add(*neighbours), 0.5)
            if function == "scaled_bessel":
                slope = subtract(slope, select(e.less(0, x), y, select(e.less(x, 0), negate(y), 0)))
        case "gammainc" | "gammaincc":
            slope = _incomplete_gamma_slope(function, position, x, op.operand(1))
        case _:
            return None
    return sum_to(multiply(grad, slope), op.operand(position).dims)


@primitive(Kind.HOST)
def require(x: TensorType, condition: TensorType, *, wanted: str) -> TensorType:
    """x itself, or an error that says what is `wanted` if the condition does not hold everywhere."""
    return x


@require.define_reference
def _require(x: Array, condition: Array, wanted: str) -> Array:
    if not condition.all():
        raise ArgumentError(f"{wanted}, but it got {x[~condition][0]}" if x.shape == condition.shape else wanted)
    return x


require.define_gradient(lambda op, position, grad: grad)

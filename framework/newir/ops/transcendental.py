"""Powers, logarithms, and circular and hyperbolic functions. Integers give float32."""

from math import inf, log, pi

from newir.ops.elementwise import aligned, cast, floating, in_floating_point, widened
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim.gradients import conjugate
from newir_core.ir import Value
from newir_core.ir.types import float64, int64

# Powers that a few products or a square root give faster than the general function does.
SIMPLE_EXPONENTS = frozenset({-0.5, 0.5, *range(-4, 9)})
_HUGE = 1e8  # from here on, x * x + 1 is x * x in every dtype


@op()
def elementwise_pow(x: Value, y: Value) -> Value:
    """x ** y. A negative power of an integer is rounded towards zero."""
    return prim.pow(*aligned(x, y))


def _whole_power(x: Value, exponent: int) -> Value:
    if exponent == 1:
        return x
    half = _whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


@op()
def pow(x: Value, y: float) -> Value:
    """x ** y for a fixed number y."""
    x = floating(x) if isinstance(y, float) else cast(x, int64) if x.dtype.kind == "b" else x
    wide = widened(x)
    if y not in SIMPLE_EXPONENTS or y == 0 or (y < 0 and x.dtype.kind in "iu"):
        return cast(prim.pow(wide, y), x.dtype)
    power = prim.sqrt(wide) if abs(y) == 0.5 else _whole_power(wide, int(abs(y)))
    return cast(1 / power if y < 0 else power, x.dtype)


@pow.define_gradient
def _(x: Value, y: float, out_grad: Value) -> Value | None:
    return out_grad * conjugate(pow(widened(x), y - 1) * y) if y else None


@op()
def expm1(x: Value) -> Value:
    """exp(x) - 1, accurate near 0."""
    return prim.expm1(floating(x))


@op()
def log1p(x: Value) -> Value:
    """log(1 + x), accurate near 0."""
    return prim.log1p(floating(x))


@op()
def log2(x: Value) -> Value:
    """The logarithm to the base 2."""
    return prim.log2(floating(x))


@op()
def log10(x: Value) -> Value:
    """The logarithm to the base 10."""
    return prim.log10(floating(x))


@op()
@in_floating_point
def logaddexp(x: Value, y: Value) -> Value:
    """log(exp(x) + exp(y)), without overflow."""
    return prim.maximum(x, y) + prim.log1p(prim.exp(prim.select(x == y, 0, -prim.absolute(x - y))))


@logaddexp.define_gradient
def _(x: Value, y: Value, out_grad: Value) -> tuple[Value, Value]:
    x, y = aligned(cast(x, out_grad.dtype), cast(y, out_grad.dtype))
    lead = prim.select((x == y) & (prim.absolute(x) == inf), 0, x - y)
    return out_grad / (1 + prim.exp(-lead)), out_grad / (1 + prim.exp(lead))


@op()
@in_floating_point
def logit(x: Value, eps: float = 0.0) -> Value:
    """log(x / (1 - x)), the inverse of the sigmoid. With `eps`, x is first limited to [eps, 1 - eps]."""
    if eps:
        x = prim.select(x < eps, eps, prim.select(x > 1 - eps, 1 - eps, x))
    return prim.log(x / (1 - x))


@op()
@in_floating_point
def hypot(x: Value, y: Value) -> Value:
    """sqrt(x * x + y * y), without overflow."""
    if x.dtype.kind == "c":
        return prim.sqrt(x * x + y * y)
    a, b = prim.absolute(x), prim.absolute(y)
    larger = prim.maximum(a, b)
    ratio = prim.minimum(a, b) / prim.select(larger == 0, 1, larger)
    return prim.select((a == inf) | (b == inf), inf, larger * prim.sqrt(ratio * ratio + 1))


@hypot.define_gradient
def _(x: Value, y: Value, out: Value, out_grad: Value) -> tuple[Value, ...]:
    return tuple(out_grad * conjugate(cast(z, out.dtype) / prim.select(out == 0, 1, out)) for z in (x, y))


@op()
def sin(x: Value) -> Value:
    """The sine."""
    return prim.sin(floating(x))


@op()
def cos(x: Value) -> Value:
    """The cosine."""
    return prim.cos(floating(x))


@op()
def tan(x: Value) -> Value:
    """The tangent."""
    return prim.tan(floating(x))


@op()
def asin(x: Value) -> Value:
    """The inverse of the sine."""
    return prim.asin(floating(x))


@op()
def acos(x: Value) -> Value:
    """The inverse of the cosine."""
    return prim.acos(floating(x))


@op()
def atan(x: Value) -> Value:
    """The inverse of the tangent."""
    return prim.atan(floating(x))


@op()
def atan2(x: Value, y: Value) -> Value:
    """The angle of the point with the ordinate x and the abscissa y. Integers give float64."""
    return prim.atan2(*(cast(z, float64) if z.dtype.kind in "biu" else z for z in aligned(x, y)))


@op()
@in_floating_point
def sinc(x: Value) -> Value:
    """sin(pi * x) / (pi * x), and 1 at 0 and, as in Paddle, where x is not finite."""
    is_plain = (x != 0) & (prim.absolute(x) < inf)
    angle = prim.select(is_plain, x, 1) * pi
    return prim.select(is_plain, prim.sin(angle) / angle, 1)


@op()
@in_floating_point
def cosh(x: Value) -> Value:
    """The hyperbolic cosine."""
    root = prim.exp(x * 0.5)  # exp(x) would overflow before the result does
    return root * 0.5 * root + 0.5 / root / root


@op()
@in_floating_point
def sinh(x: Value) -> Value:
    """The hyperbolic sine."""
    return prim.tanh(x) * cosh(x)


@op()
@in_floating_point
def asinh(x: Value) -> Value:
    """The inverse of the hyperbolic sine."""
    if x.dtype.kind == "c":
        turned = prim.asin(prim.make_complex(-prim.imag(x), prim.real(x)))
        return prim.make_complex(prim.imag(turned), -prim.real(turned))
    size = prim.absolute(x)
    near = size + size * size / (1 + prim.sqrt(size * size + 1))
    return prim.copy_sign(_log1p_or_doubled(near, size), x)


@op()
@in_floating_point
def acosh(x: Value) -> Value:
    """The inverse of the hyperbolic cosine."""
    near = x - 1 + _root_of_square_less_one(x)
    return prim.log1p(near) if x.dtype.kind == "c" else _log1p_or_doubled(near, x)


def _log1p_or_doubled(near: Value, x: Value) -> Value:
    """log(1 + near), which for a huge x is log(2 * x), where `near` may have overflowed."""
    return prim.log1p(prim.select(x > _HUGE, x, near)) + cast(x > _HUGE, x.dtype) * log(2)


def _root_of_square_less_one(x: Value) -> Value:
    return prim.sqrt(x - 1) * prim.sqrt(x + 1)


@op()
@in_floating_point
def atanh(x: Value) -> Value:
    """The inverse of the hyperbolic tangent."""
    return (prim.log1p(x) - prim.log1p(-x)) * 0.5


@op()
@in_floating_point
def stanh(x: Value, scale_a: float = 0.67, scale_b: float = 1.7159) -> Value:
    """scale_b * tanh(scale_a * x)."""
    return prim.tanh(x * scale_a) * scale_b


cosh.define_gradient(lambda x, out_grad: out_grad * conjugate(sinh(x)))
sinh.define_gradient(lambda x, out_grad: out_grad * conjugate(cosh(x)))
asinh.define_gradient(lambda x, out_grad: out_grad / conjugate(hypot(x, 1)))
acosh.define_gradient(lambda x, out_grad: out_grad / conjugate(_root_of_square_less_one(x)))

"""Gamma functions, Bessel functions and the inverse error function. Integers give float32."""

from math import log, pi

from newir.ops.elementwise import cast, in_floating_point
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim.special import require, special
from newir_core.ir import Value
from newir_core.utils.errors import ArgumentError, enforce


@op()
@in_floating_point
def lgamma(x: Value) -> Value:
    """The logarithm of the magnitude of the gamma function."""
    return special(x, function="lgamma")


@op()
@in_floating_point
def digamma(x: Value) -> Value:
    """The derivative of `lgamma`."""
    return special(x, function="polygamma", order=0)


@op()
@in_floating_point
def polygamma(x: Value, n: int) -> Value:
    """The n-th derivative of `digamma`."""
    enforce(isinstance(n, int) and n >= 0, ArgumentError, "n must be a whole number from 0 up, not {!r}", n)
    return special(x, function="polygamma", order=n)


@op()
@in_floating_point
def multigammaln(x: Value, p: int) -> Value:
    """The logarithm of the gamma function of p dimensions."""
    enforce(isinstance(p, int) and p >= 1, ArgumentError, "p must be a whole number from 1 up, not {!r}", p)
    terms = lgamma(prim.reshape(x, shape=(*x.dims, 1)) - cast(prim.iota(size=p), x.dtype) * 0.5)
    return prim.reshape(prim.reduce(terms, combine="add", axes=(x.ndim,)), shape=x.dims) + p * (p - 1) / 4 * log(pi)


def _not_negative(x: Value) -> Value:
    return require(x, ~(x < 0), wanted="the arguments cannot be negative")


@op()
@in_floating_point
def gammainc(x: Value, y: Value) -> Value:
    """The regularised lower incomplete gamma function, with the shape x, up to y."""
    return special(_not_negative(x), _not_negative(y), function="gammainc")


@op()
@in_floating_point
def gammaincc(x: Value, y: Value) -> Value:
    """The regularised upper incomplete gamma function, with the shape x, from y on."""
    return special(_not_negative(x), _not_negative(y), function="gammaincc")


@op()
@in_floating_point
def erfinv(x: Value) -> Value:
    """The inverse of the error function."""
    return special(x, function="erfinv")


@op()
@in_floating_point
def i0(x: Value) -> Value:
    """The modified Bessel function of the first kind and order 0."""
    return special(x, function="bessel", order=0)


@op()
@in_floating_point
def i1(x: Value) -> Value:
    """The modified Bessel function of the first kind and order 1."""
    return special(x, function="bessel", order=1)


@op()
@in_floating_point
def i0e(x: Value) -> Value:
    """i0(x) * exp(-|x|)."""
    return special(x, function="scaled_bessel", order=0)


@op()
@in_floating_point
def i1e(x: Value) -> Value:
    """i1(x) * exp(-|x|)."""
    return special(x, function="scaled_bessel", order=1)

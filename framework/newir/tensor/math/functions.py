"""Elementary and special functions."""

from typing import Any

from newir._public import Operand, in_place, public
from newir.ops import activation, elementwise, special, transcendental
from newir.ops.softmax import softmax as softmax_op

__all__ = [
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan2",
    "atan_",
    "atanh",
    "atanh_",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "digamma",
    "digamma_",
    "erf",
    "erf_",
    "erfinv",
    "exp",
    "expm1",
    "expm1_",
    "gammainc",
    "gammainc_",
    "gammaincc",
    "gammaincc_",
    "gammaln",
    "gammaln_",
    "hypot",
    "hypot_",
    "i0",
    "i0_",
    "i0e",
    "i1",
    "i1e",
    "lgamma",
    "lgamma_",
    "log",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log10",
    "log10_",
    "log_",
    "logaddexp",
    "logit",
    "logit_",
    "multigammaln",
    "multigammaln_",
    "polygamma",
    "polygamma_",
    "rsqrt",
    "sigmoid",
    "sin",
    "sin_",
    "sinc",
    "sinc_",
    "sinh",
    "sinh_",
    "softmax",
    "sqrt",
    "stanh",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
]

erf = public(elementwise.erf, method=True)
exp = public(elementwise.exp, method=True)
log = public(elementwise.log, method=True)
rsqrt = public(elementwise.rsqrt, method=True)
sqrt = public(elementwise.sqrt, method=True)
tanh = public(elementwise.tanh, method=True)
sigmoid = public(activation.sigmoid, method=True)
acos = public(transcendental.acos, method=True)
acosh = public(transcendental.acosh, method=True)
asin = public(transcendental.asin, method=True)
asinh = public(transcendental.asinh, method=True)
atan = public(transcendental.atan, method=True)
atan2 = public(transcendental.atan2, method=True)
atanh = public(transcendental.atanh, method=True)
cos = public(transcendental.cos, method=True)
cosh = public(transcendental.cosh, method=True)
expm1 = public(transcendental.expm1, method=True)
hypot = public(transcendental.hypot, method=True)
log10 = public(transcendental.log10, method=True)
log1p = public(transcendental.log1p, method=True)
log2 = public(transcendental.log2, method=True)
logaddexp = public(transcendental.logaddexp, method=True)
sin = public(transcendental.sin, method=True)
sinc = public(transcendental.sinc, method=True)
sinh = public(transcendental.sinh, method=True)
stanh = public(transcendental.stanh, method=True)
tan = public(transcendental.tan, method=True)
digamma = public(special.digamma, method=True)
erfinv = public(special.erfinv, method=True)
gammainc = public(special.gammainc, method=True)
gammaincc = public(special.gammaincc, method=True)
i0 = public(special.i0, method=True)
i0e = public(special.i0e, method=True)
i1 = public(special.i1, method=True)
i1e = public(special.i1e, method=True)
lgamma = public(special.lgamma, method=True)
multigammaln = public(special.multigammaln, method=True)
polygamma = public(special.polygamma, method=True)
gammaln = public(special.lgamma, method=True, name="gammaln")


@public(method=True)
def logit(x: Operand, eps: float | None = None) -> Any:
    """log(x / (1 - x)), the inverse of the sigmoid. With `eps`, x is first limited to [eps, 1 - eps]."""
    return transcendental.logit(x, eps or 0.0)


@public(method=True)
def softmax(input: Operand, dim: int | None = None, dtype: object = None) -> Any:
    """exp(input), scaled to sum to 1 along `dim`. By default that is 0 for a rank of 0, 1 or 3, and else 1."""
    dim = int(input.ndim not in (0, 1, 3)) if dim is None else dim
    return softmax_op(input if dtype is None else elementwise.cast(input, dtype), dim)


acos_ = in_place(acos)
acosh_ = in_place(acosh)
asin_ = in_place(asin)
asinh_ = in_place(asinh)
atan_ = in_place(atan)
atanh_ = in_place(atanh)
cos_ = in_place(cos)
cosh_ = in_place(cosh)
digamma_ = in_place(digamma)
erf_ = in_place(erf)
expm1_ = in_place(expm1)
gammainc_ = in_place(gammainc)
gammaincc_ = in_place(gammaincc)
gammaln_ = in_place(gammaln)
hypot_ = in_place(hypot)
i0_ = in_place(i0)
lgamma_ = in_place(lgamma)
log_ = in_place(log)
log10_ = in_place(log10)
log1p_ = in_place(log1p)
log2_ = in_place(log2)
logit_ = in_place(logit)
multigammaln_ = in_place(multigammaln)
polygamma_ = in_place(polygamma)
sin_ = in_place(sin)
sinc_ = in_place(sinc)
sinh_ = in_place(sinh)
tan_ = in_place(tan)
tanh_ = in_place(tanh)
# Paddle has these only as methods.
in_place(erfinv)
in_place(exp)
in_place(rsqrt)
in_place(sigmoid)
in_place(sqrt)

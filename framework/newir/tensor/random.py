"""Random tensors. All draw from one generator, which `seed` sets."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from newir._generator import Generator, as_state, next_key
from newir._public import Operand, Sizes, dtype_or_default, listed, public
from newir.ops import distributions, elementwise, transcendental
from newir.ops.manipulation import expand
from newir.tensor._arguments import operand, single, spread
from newir.tensor.conversion import to_tensor
from newir.tensor.creation import placed
from newir_core.dispatch.state import update
from newir_core.ir import DType, as_dtype
from newir_core.ir.shapes import broadcast_dims
from newir_core.ir.types import complex64, complex128, float32, float64, int64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

__all__ = [
    "bernoulli",
    "bernoulli_",
    "binomial",
    "cauchy_",
    "geometric_",
    "log_normal",
    "log_normal_",
    "multinomial",
    "normal",
    "normal_",
    "poisson",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "standard_gamma",
    "standard_normal",
    "uniform",
]


def _key(seed: int) -> Any:
    """A seed other than 0 gives the same draws each time, and leaves the generator alone."""
    return to_tensor(as_state(seed), int64) if seed else next_key()


def _numbers(dtype: DType, *numbers: Any) -> Sequence[Any]:
    """Beside a key, Python's floats would count as float32."""
    return [operand(number, float64) for number in numbers] if dtype in (float64, complex128) else numbers


def _filled(x: Operand, draws: Operand) -> Operand:
    update(x, draws)
    return x


def _uniform(shape: Any, dtype: DType, low: Any, high: Any, seed: int = 0) -> Any:
    return distributions.uniform(_key(seed), *_numbers(dtype, low, high), shape, dtype)


def _gaussian(shape: Any, dtype: DType, mean: Any, std: Any) -> Any:
    enforce(isinstance(std, Operand) or std >= 0, ArgumentError, "std cannot be negative, but it is {}", std)
    is_complex = isinstance(mean, complex)
    enforce(dtype.kind == "c" or not is_complex, DTypeError, "the mean of {} cannot be {}", dtype.name, mean)
    mean = operand(mean, dtype) if is_complex else mean
    return distributions.gaussian(next_key(), *_numbers(dtype, mean, std), shape, dtype)


def _range_of(dtype: DType) -> range:
    """Floating-point numbers are drawn as int64."""
    limits = np.iinfo(dtype.dtype if dtype.kind in "iu" else np.int64)
    return range(2) if dtype.kind == "b" else range(limits.min, limits.max + 1)


def _integers(shape: Any, dtype: DType, low: Any, high: Any, generator: Generator | None = None) -> Any:
    low, high = (0, int(low)) if high is None else (int(low), int(high))
    enforce(0 < high - low < 2**63, ArgumentError, "[{}, {}) must hold from 1 to 2 ** 63 - 1 numbers", low, high)
    fits = _range_of(dtype).start <= low and high <= _range_of(dtype).stop
    enforce(fits, ArgumentError, "[{}, {}) does not fit in {}", low, high, dtype.name)
    return distributions.randint(next_key(generator), low, as_state(high), shape, dtype)


def _shape_and_dtype(shape: Any, rest: Sequence[Any], dtype: object) -> tuple[Sequence[Any], DType]:
    """The sizes may be spelled out, as in `rand(2, 3)`. After a list of them come a dtype and a name."""
    if rest and (rest[0] is None or isinstance(rest[0], str | DType | np.dtype | type)):
        return listed(shape), dtype_or_default(rest[0])
    return spread(shape, rest), dtype_or_default(dtype)


@public
def uniform(
    shape: Sizes, dtype: object = None, min: float = 0.0, max: float = 1.0, seed: int = 0, **placement: Any
) -> Any:
    """Draws from [min, max). A seed other than 0 gives the same ones each time."""
    return placed(_uniform(listed(shape), dtype_or_default(dtype), min, max, seed), **placement)


@public
def rand(shape: Sizes, *sizes: Any, dtype: object = None, **placement: Any) -> Any:
    """Draws from [0, 1)."""
    return placed(_uniform(*_shape_and_dtype(shape, sizes, dtype), 0.0, 1.0), **placement)


@public
def rand_like(input: Operand, *, dtype: object = None, **placement: Any) -> Any:
    """Draws from [0, 1), in the shape and by default the dtype of the input."""
    return rand(input.dims, dtype=dtype or input.dtype, **placement)


@public
def randn(shape: Sizes, *sizes: Any, dtype: object = None, **placement: Any) -> Any:
    """Draws from the normal distribution with a mean of 0 and a variance of 1."""
    return placed(_gaussian(*_shape_and_dtype(shape, sizes, dtype), 0.0, 1.0), **placement)


@public
def standard_normal(shape: Sizes, dtype: object = None, **placement: Any) -> Any:
    """The same as `randn`."""
    return randn(shape, dtype=dtype, **placement)


@public
def randn_like(x: Operand, dtype: object = None, **placement: Any) -> Any:
    """`randn`, in the shape and by default the dtype of x."""
    return randn(x.dims, dtype=dtype or x.dtype, **placement)


@public
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Sizes | None = None) -> Any:
    """Draws from normal distributions. If the mean or std is a tensor, it gives the shape and gets a gradient."""
    tensors = [x for x in (mean, std) if isinstance(x, Operand)]
    enforce(tensors or shape is not None, ArgumentError, "it needs a shape, or a tensor as the mean or std")
    dtype = complex64 if isinstance(mean, complex) else tensors[0].dtype if tensors else dtype_or_default(None)
    if len(tensors) == 2 and mean.ndim != std.ndim and mean.size == std.size:
        std = std.reshape(mean.dims)
        tensors = [mean]
    return _gaussian(broadcast_dims(*(x.type for x in tensors)) if tensors else listed(shape), dtype, mean, std)


@public
def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Sizes | None = None) -> Any:
    """The exponentials of what `normal` draws."""
    return elementwise.exp(normal(mean, std, shape))


@public
def randint(low: int = 0, high: int | None = None, shape: Sizes = (1,), dtype: object = None) -> Any:
    """Whole numbers from [low, high), or without `high` from [0, low)."""
    return _integers(listed(shape), as_dtype(dtype or int64), low, high)


@public
def randint_like(x: Operand, low: int = 0, high: int | None = None, dtype: object = None) -> Any:
    """`randint`, in the shape and by default the dtype of x."""
    dtype = as_dtype(dtype or x.dtype)
    return elementwise.cast(_integers(x.dims, int64, low, high), dtype)


@public
def randperm(n: int, dtype: object = "int64", **placement: Any) -> Any:
    """The numbers from 0 to n - 1, shuffled."""
    return placed(distributions.randperm(next_key(), single(n), dtype), **placement)


@public
def bernoulli(x: Operand, p: float | None = None) -> Any:
    """1 with the probability x, or p if that is given, and else 0."""
    chances = x if p is None else expand(operand(p, float64), x.dims)
    return distributions.bernoulli(next_key(), chances.detach()).astype(x.dtype)


@public
def binomial(count: Operand, prob: Operand) -> Any:
    """How many of `count` trials succeed, if each does with the probability `prob`."""
    return distributions.binomial(next_key(), count, prob)


@public
def poisson(x: Operand) -> Any:
    """Counts from Poisson distributions with the means x."""
    return distributions.poisson(next_key(), x)


@public
def standard_gamma(x: Operand) -> Any:
    """Draws from gamma distributions with the shapes x and a scale of 1."""
    return distributions.standard_gamma(next_key(), x.detach())


@public(method=True)
def multinomial(x: Operand, num_samples: int = 1, replacement: bool = False) -> Any:
    """Positions along the last axis, drawn in proportion to the weights there."""
    return distributions.multinomial(next_key(), x, single(num_samples), replacement)


@public(method=True, aliases={"from": "min", "to": "max"})
def uniform_(x: Operand, min: float = 0.0, max: float = 1.0, seed: int = 0) -> Operand:
    """Fill x with draws from [min, max)."""
    return _filled(x, _uniform(x.dims, x.dtype, min, max, seed))


@public(method=True)
def normal_(x: Operand, mean: Any = 0.0, std: Any = 1.0) -> Operand:
    """Fill x with draws from a normal distribution."""
    return _filled(x, _gaussian(x.dims, x.dtype, mean, std))


@public(method=True)
def log_normal_(x: Operand, mean: Any = 1.0, std: Any = 2.0) -> Operand:
    """Fill x with the exponentials of normal draws."""
    return _filled(x, elementwise.exp(_gaussian(x.dims, x.dtype, mean, std)))


@public(method=True)
def bernoulli_(x: Operand, p: Any = 0.5) -> Operand:
    """Fill x with 1 with the probability p, and else 0. Beyond [0, 1], p counts as 0 or 1."""
    draws = _uniform(x.dims, float64 if x.dtype is float64 else float32, 0.0, 1.0)
    return _filled(x, (draws < p).astype(x.dtype))


@public(method=True, aliases={"lambd": "lam"})
def exponential_(x: Operand, lam: float = 1.0) -> Operand:
    """Fill x with draws from the exponential distribution with the rate `lam`."""
    enforce(lam > 0, ArgumentError, "the rate must be positive, not {}", lam)
    return _filled(x, distributions.exponential(next_key(), *_numbers(x.dtype, lam), x.dims, x.dtype))


@public(method=True)
def geometric_(x: Operand, probs: Any) -> Operand:
    """Fill x with waiting times for a success of this probability. As in Paddle, they are not rounded up."""
    is_valid = isinstance(probs, Operand) or 0 < probs <= 1
    enforce(is_valid, ArgumentError, "the probability must be in (0, 1], not {}", probs)
    rate = -transcendental.log1p(-operand(probs, float64))
    return _filled(x, distributions.exponential(next_key(), rate, x.dims, x.dtype))


@public(method=True)
def cauchy_(x: Operand, loc: Any = 0, scale: Any = 1) -> Operand:
    """Fill x with draws from a Cauchy distribution."""
    return _filled(x, distributions.cauchy(next_key(), *_numbers(x.dtype, loc, scale), x.dims, x.dtype))


@public(method=True, aliases={"from": "from_"})
def random_(x: Operand, from_: int = 0, to: int | None = None, *, generator: Generator | None = None) -> Operand:
    """Fill x with whole numbers from [from_, to), or from [0, from_), or with any that its dtype holds from 0 up."""
    if to is None and not from_:
        is_float = x.dtype.kind in "fc"
        to = 2 ** (ml_dtypes.finfo(x.dtype.dtype).nmant + 1) if is_float else min(_range_of(x.dtype).stop, 2**63 - 1)
    return _filled(x, _integers(x.dims, x.dtype, from_, to, generator))

"""Host primitives for the draws that take a varying number of steps. Each is a pure function of its key."""

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.movement import checked_dims
from newir_cinn.prim.primitive import SLOW, Array, Kind, primitive
from newir_core.ir import Dim, TensorType, tensor_type
from newir_core.ir.shapes import broadcast_dims
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_DISTRIBUTIONS = ("binomial", "poisson", "standard_gamma")


def _check_key(key: TensorType) -> None:
    enforce(key.ndim == 0, ShapeError, "the key must be one number, not a {}", key)


def _generator(key: Array) -> "np.random.Generator":
    return np.random.Generator(np.random.Philox(key=int(key) % 2**64))


@primitive(Kind.HOST, long_from=SLOW)
def shuffled_iota(key: TensorType, *, size: Dim) -> TensorType:
    """0, 1, 2 and so on, in a random order."""
    _check_key(key)
    return tensor_type(checked_dims((size,)), int64)


shuffled_iota.define_reference(lambda key, size: _generator(key).permutation(size))


@primitive(Kind.HOST, long_from=SLOW)
def draw(key: TensorType, *parameters: TensorType, distribution: str) -> TensorType:
    """One draw for each element of the parameters, which broadcast. No gradient passes to them."""
    _check_key(key)
    is_known = distribution in _DISTRIBUTIONS
    enforce(is_known, ArgumentError, "the distribution is one of {}, not {!r}", list(_DISTRIBUTIONS), distribution)
    return tensor_type(broadcast_dims(*parameters), same_dtype(*parameters, kinds="f"))


@draw.define_reference
def _draw(key: Array, first: Array, *others: Array, distribution: str) -> Array:
    first = first.astype(np.int64) if distribution == "binomial" else first
    return np.asarray(getattr(_generator(key), distribution)(first, *others))


draw.define_gradient(lambda op, position, grad: None)

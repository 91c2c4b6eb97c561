"""Parameters as one flat vector."""

from collections.abc import Iterable
from itertools import accumulate

from newir import _C_ops as ops
from newir._public import Operand, public
from newir.autograd import no_grad
from newir_core.utils.errors import DTypeError, ShapeError, enforce

__all__ = ["parameters_to_vector", "vector_to_parameters"]


@public
def parameters_to_vector(parameters: Iterable[Operand]) -> Operand:
    """A copy of the parameters' elements, one after the other. It is a leaf that takes a gradient of its own."""
    with no_grad():
        vector = ops.concat([ops.flatten(parameter) for parameter in parameters])
    vector.stop_gradient = False
    return vector


@public
def vector_to_parameters(vec: Operand, parameters: Iterable[Operand]) -> None:
    """Overwrite the parameters with the first elements of a vector, in order."""
    parameters = list(parameters)
    bounds = [0, *accumulate(parameter.size for parameter in parameters)]
    fits = vec.ndim == 1 and vec.shape[0] >= bounds[-1]
    enforce(fits, ShapeError, "the parameters need a vector of {} elements, not a {}", bounds[-1], vec.type)
    fits = all(parameter.dtype is vec.dtype for parameter in parameters)
    enforce(fits, DTypeError, "not all of the parameters have the vector's dtype, {}", vec.dtype.name)
    with no_grad():
        for parameter, start, end in zip(parameters, bounds, bounds[1:], strict=False):
            parameter.set_value(vec[start:end].reshape(parameter.shape))

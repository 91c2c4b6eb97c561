"""Clipping that changes `.grad` in place."""

import math
from functools import reduce
from typing import Any

from newir._checks import number
from newir.autograd.modes import no_grad
from newir.autograd.tensor_state import gradient_of
from newir.nn.clip import ClipGradByValue, squared_norm
from newir.ops import reduction
from newir.ops.elementwise import cast, maximum, minimum
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.state import update
from newir_core.ir.operand import Operand
from newir_core.utils.errors import GradientError

__all__ = ["clip_grad_norm_", "clip_grad_value_"]


def _gradients(parameters: Any) -> list[Any]:
    grads = map(gradient_of, [parameters] if isinstance(parameters, Operand) else parameters)
    return [grad for grad in grads if grad is not None]


def _joint_norm(grads: list[Any], order: float) -> Any:
    if order == 2:
        return squared_norm(grads) ** 0.5
    sizes = [abs(grad if grad.dtype.itemsize >= 4 else cast(grad, "float32")) for grad in grads if 0 not in grad.dims]
    if order == math.inf:
        return reduce(maximum, map(reduction.max, sizes))
    if order == 0:  # a norm of norms, so it counts the gradients that are not all zero
        return sum(cast(reduction.max(size) != 0, size.dtype) for size in sizes)
    return sum(reduction.sum(size**order) for size in sizes) ** (1 / order)


def clip_grad_norm_(parameters: Any, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False) -> Any:
    """Shrink the parameters' gradients in place to a joint norm of at most `max_norm`. Returns the norm before."""
    max_norm, order = number("max_norm", max_norm), number("norm_type", float(norm_type))
    if not (grads := _gradients(parameters)):
        return to_tensor(0.0)
    with no_grad():
        norm = _joint_norm(grads, order)
        if error_if_nonfinite and not math.isfinite(norm):
            raise GradientError(f"the gradients' norm is {float(norm)}, so it cannot be clipped")
        factor = minimum(max_norm / (norm + 1e-6), 1.0)
        for grad in grads:
            update(grad, grad * factor)
    return norm


def clip_grad_value_(parameters: Any, clip_value: float) -> None:
    """Limit each element of the parameters' gradients to [-clip_value, clip_value], in place."""
    for grad, clipped in ClipGradByValue(clip_value)((grad, grad) for grad in _gradients(parameters)):
        with no_grad():
            update(grad, clipped)

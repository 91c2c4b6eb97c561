"""Gradient clipping: objects to give an optimizer as `grad_clip`, and functions that change `.grad` in place."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

from newir._checks import number
from newir.autograd.modes import no_grad
from newir.ops import reduction
from newir.ops.clipping import add_squares, limit_norm
from newir.ops.elementwise import cast, maximum, minimum
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.state import update
from newir_core.ir.operand import Operand
from newir_core.utils.errors import GradientError, enforce

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

Pairs = list[tuple[Any, Any]]


class ClipGradBase:
    """Maps (parameter, gradient) pairs to clipped pairs. Parameters whose `need_clip` is False are left out of it."""

    def __call__(self, params_grads: Iterable[tuple[Any, Any]]) -> Pairs:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        chosen = [position for position, (param, _) in enumerate(pairs) if getattr(param, "need_clip", True)]
        with no_grad():
            for position, grad in zip(chosen, self._clip([pairs[position][1] for position in chosen]), strict=True):
                pairs[position] = pairs[position][0], grad
        return pairs

    def _clip(self, grads: list[Any]) -> list[Any]:
        raise NotImplementedError


class ClipGradByValue(ClipGradBase):
    """Limits each element to [min, max], where min is -max unless it is given."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = number("max", max, low=0 if min is None else min)
        self.min = -self.max if min is None else float(min)

    def _clip(self, grads: list[Any]) -> list[Any]:
        return [minimum(maximum(grad, self.min), self.max) for grad in grads]


class ClipGradByNorm(ClipGradBase):
    """Shrinks each gradient whose own L2 norm is above `clip_norm`."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = number("clip_norm", clip_norm)

    def _clip(self, grads: list[Any]) -> list[Any]:
        return [limit_norm(grad, add_squares(grad), self.clip_norm) for grad in grads]


class ClipGradByGlobalNorm(ClipGradBase):
    """Shrinks all gradients alike if their joint L2 norm is above `clip_norm`."""

    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        self.clip_norm = number("clip_norm", clip_norm)
        self.group_name, self.auto_skip_clip = group_name, auto_skip_clip  # neither changes a result

    def _clip(self, grads: list[Any]) -> list[Any]:
        total = None
        for grad in grads:
            total = add_squares(grad, total)
        return [limit_norm(grad, total, self.clip_norm) for grad in grads]


def _gradients(parameters: Any) -> list[Any]:
    grads = (param.grad for param in ([parameters] if isinstance(parameters, Operand) else parameters))
    return [grad for grad in grads if grad is not None]


def _joint_norm(grads: list[Any], order: float) -> Any:
    if order == 2:
        return reduce(lambda total, grad: add_squares(grad, total), grads, None) ** 0.5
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
        if error_if_nonfinite:
            enforce(
                math.isfinite(norm), GradientError, "the gradients' norm is {}, so it cannot be clipped", float(norm)
            )
        factor = minimum(max_norm / (norm + 1e-6), 1.0)
        for grad in grads:
            update(grad, grad * factor)
    return norm


def clip_grad_value_(parameters: Any, clip_value: float) -> None:
    """Limit each element of the parameters' gradients to [-clip_value, clip_value], in place."""
    for grad, clipped in ClipGradByValue(clip_value)((grad, grad) for grad in _gradients(parameters)):
        with no_grad():
            update(grad, clipped)

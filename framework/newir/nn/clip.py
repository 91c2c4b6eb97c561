"""Gradient clipping: objects to give an optimizer as `grad_clip`."""

from collections.abc import Iterable
from typing import Any

from newir._checks import number
from newir.autograd.modes import no_grad
from newir.ops.clipping import add_squares, limit_norm
from newir.ops.elementwise import maximum, minimum
from newir_core.dispatch.state import watch

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

Pairs = list[tuple[Any, Any]]


def squared_norm(grads: Iterable[Any]) -> Any:
    total = None
    for grad in grads:
        total = add_squares(grad, total)
    return total


class ClipGradBase:
    """Maps (parameter, gradient) pairs to clipped pairs. Parameters whose `need_clip` is False are left out of it."""

    def __call__(self, params_grads: Iterable[tuple[Any, Any]]) -> Pairs:
        for setting in vars(self):
            watch(self, setting)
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
        total = squared_norm(grads)
        return [limit_norm(grad, total, self.clip_norm) for grad in grads]

"""The gradients that `minimize` applies."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from newir.autograd.absent import complain_if_absent
from newir.autograd.functional import gradients_or_none
from newir.autograd.tensor_state import gradient_of
from newir.static.program import program_guard
from newir_core.dispatch.state import handle
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import current_trace
from newir_core.ir import Value
from newir_core.utils.errors import ArgumentError, enforce
from newir_core.utils.interrupts import WeakValues

Chosen = Iterable[Tensor | str] | None
# Their `_revised` gets the gradients that no `backward()` has seen. They are the DataParallel layers, oldest first.
REVISERS: WeakValues[int, Any] = WeakValues()


def pairs_for(loss: Any, known: Sequence[Tensor], parameters: Chosen, no_grad_set: Chosen) -> list[tuple[Any, Any]]:
    chosen, left_out = known if parameters is None else _by_name(parameters, known), _by_name(no_grad_set, known)
    params = [param for param in chosen if not param.stop_gradient and param not in left_out]
    if loss.stop_gradient or not params or any(map(_has_new_gradient, params)):
        grads = list(map(gradient_of, params))
    else:
        grads = gradients_or_none(loss, params, blocked=left_out)
        for reviser in REVISERS.values():
            grads = list(reviser._revised(dict(zip(params, grads, strict=True))).values())
    for grad in grads:
        complain_if_absent(grad, until_applied=True)
    return [(param, grad) for param, grad in zip(params, grads, strict=True) if grad is not None]


def in_program_of(x: object) -> AbstractContextManager[object]:
    """A static loss can be minimized after its `program_guard` has ended."""
    return program_guard(x.program) if isinstance(x, Value) and x.program is not None else nullcontext()


def _by_name(params: Chosen, known: Sequence[Tensor]) -> dict[Tensor, None]:
    named = {param.name: param for param in known} if params else {}
    for param in (params := list(params or ())):
        enforce(not isinstance(param, str) or param in named, ArgumentError, "there is no parameter {!r}", param)
    return dict.fromkeys(named[param] if isinstance(param, str) else param for param in params)


def _has_new_gradient(param: Tensor) -> bool:
    """Whether backward has reached it since it was cleared. A static program knows only of its own backward."""
    trace, own = current_trace(), handle(param)
    holders = [own] if trace is None or trace.gives_values else [own, param]
    return any(holder._leaf is not None and holder._leaf.grad is not None for holder in holders)

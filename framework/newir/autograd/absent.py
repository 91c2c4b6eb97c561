"""What users' code sees of a gradient that eager mode would not have made in this run."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from newir._trace_warning import warn
from newir.ops.comparison import where
from newir_core.dispatch.state import update
from newir_core.dispatch.tensor import Tensor, traced
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.ir.origin import caller_origin

_ZEROS_FOR_NONE = (
    "this line gets a gradient of zeros, and not None, when no branch or loop that uses the tensor runs; "
    "leave such a gradient to an optimizer, which passes over it as in eager mode"
)


def flag_of(grad: Any) -> Tensor | None:
    """A 0-d bool that says whether this run has the gradient. None if every run has."""
    trace = current_trace()
    return trace.presence.flags.get(trace.handle(grad)) if trace and trace.presence.flags else None


def marked(grad: Any, flag: Any) -> Any:
    """A gradient of a program, which holds zeros and counts as None in the runs where the flag is false."""
    trace = current_trace()
    assert trace is not None
    trace.presence.mark(trace.handle(grad), trace.handle(flag))
    return grad


def complain_if_absent(grad: Any, complaint: Callable[[], None] | None = None, until_applied: bool = False) -> None:
    """Have each call of a compiled function that lacks the gradient make the `complaint`, or else warn."""
    trace = current_trace()
    if trace is None or trace.gives_values or grad is None or (flag := flag_of(grad)) is None:
        return
    warning = partial(warn, _ZEROS_FOR_NONE, caller_origin()[:2])
    if trace.outer is None:
        trace.presence.complaints[trace.handle(grad) if until_applied else object()] = flag, complaint or warning
    else:  # the flag does not leave its region
        warning()


def call_if_any(grads: Iterable[Tensor | None], function: Callable[..., Any], *arguments: Any) -> Any:
    """Eager mode calls users' code only with a gradient. So in a run without one, outer tensors keep their elements."""
    trace = current_trace()
    flag = trace.presence.either(x for x in grads if x is not None) if trace and trace.presence.flags else None
    if trace is None or flag is None:
        return function(*arguments)
    before = {source: source.shadow._value for source in trace.inputs.values()}
    result = function(*arguments)
    for source in list(trace.inputs.values()):
        if source.shadow._value is not (old := before.get(source, source.value)):
            with GradMode(False):
                update(source.shadow, where(flag, source.shadow, traced(trace, old)))
    return result


def flag_for_update(grad: Any) -> Tensor | None:
    """Like `flag_of`, for an optimizer that heeds it."""
    if (trace := current_trace()) is None or (flag := flag_of(grad)) is None:
        return None
    trace.presence.complaints.pop(trace.handle(grad), None)
    return flag

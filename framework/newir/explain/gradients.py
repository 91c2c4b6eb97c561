"""Adds every gradient of a value to its program, to be looked at."""

from collections.abc import Iterator
from contextlib import contextmanager

from newir.ops.io import DATA
from newir.static.backward import gradients
from newir.static.program import INPUTS_WANT_GRADIENTS, program_guard
from newir_core.dispatch.state import captured_parameters
from newir_core.ir import Value
from newir_core.ir.operand import Operand
from newir_core.ir.origin import name_scope
from newir_core.utils.errors import DTypeError, GradientError, enforce


@contextmanager
def differentiable_inputs() -> Iterator[None]:
    """Floating-point inputs that are declared inside the block have `stop_gradient` off."""
    token = INPUTS_WANT_GRADIENTS.set(True)
    try:
        yield
    finally:
        INPUTS_WANT_GRADIENTS.reset(token)


def add_gradients(target: Value) -> list[Value]:
    """Those of the target's sum, by each input and parameter that wants one. That by `x` is named `x@GRAD`."""
    enforce(isinstance(target, Value), DTypeError, "gradients are of a static value, not {}", type(target).__name__)
    assert target.program is not None
    with program_guard(target.program), name_scope("gradients"):
        sources: dict[str, Operand] = {op.attr("name"): op.result() for op in target.program.ops if op.name == DATA}
        sources = {name: x for name, x in sources.items() if not x.stop_gradient}
        sources |= {x.name: x for x in captured_parameters() if not x.stop_gradient}
        found = gradients(target, list(sources.values())) if sources and not target.stop_gradient else []
    named = {name: gradient for name, gradient in zip(sources, found, strict=False) if gradient is not None}
    enforce(named, GradientError, "the value depends on no floating-point input or parameter that wants a gradient")
    for name, gradient in named.items():
        gradient.name = f"{name}@GRAD"
    return list(named.values())

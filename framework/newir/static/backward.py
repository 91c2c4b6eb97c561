"""Gradients in a static program. They come from the tape of its trace, as eager ones do."""

from collections.abc import Iterable, Sequence
from typing import Any

from newir._public import Operand
from newir.autograd.functional import Tensors, grad
from newir.autograd.tensor_state import as_list
from newir.static.program import program_guard
from newir_core.dispatch.state import captured_parameters
from newir_core.dispatch.tracer import GradMode
from newir_core.ir import Program, Value
from newir_core.utils.errors import ArgumentError, ModeError, ShapeError, UnsupportedError, enforce


def _program_of(target: Operand) -> Program:
    if not isinstance(target, Value) or target.program is None:
        raise ModeError("it needs a value of a static program; for a tensor, call newir.grad or backward()")
    return target.program


def _resolved(program: Program, members: Iterable[Operand | str]) -> list[Any]:
    named = {x.name: x for op in program.ops for x in op.results} | program.parameters.tensors
    missing = [x for x in members if isinstance(x, str) and x not in named]
    enforce(not missing, ArgumentError, "the program has nothing named {}", missing)
    return [named[x] if isinstance(x, str) else x for x in members]


def gradients(
    targets: Tensors,
    inputs: Tensors,
    target_gradients: Operand | Sequence[Operand | None] | None = None,
    no_grad_set: Iterable[Operand | str] | None = None,
) -> list[Any]:
    """Append the ops for the gradient of the targets' sum. An input that it does not reach gets None."""
    program = _program_of(as_list(targets)[0])
    with program_guard(program), GradMode(True):
        blocked = _resolved(program, list(no_grad_set or ()))
        return grad(targets, inputs, target_gradients, create_graph=True, allow_unused=True, no_grad_vars=blocked)


def append_backward(
    loss: Operand,
    parameter_list: Sequence[Operand | str] | None = None,
    no_grad_set: Iterable[Operand | str] | None = None,
    callbacks: Sequence[Any] | None = None,
    checkpoints: Sequence[Any] | None = None,
) -> list[tuple[Any, Any]]:
    """Append the ops for a loss's gradients, and return a (parameter, gradient) pair for each that it reaches."""
    enforce(not (callbacks or checkpoints), UnsupportedError, "append_backward takes no callbacks or checkpoints")
    program = _program_of(loss)
    enforce(set(loss.dims) <= {1}, ShapeError, "a loss is one number, not a {}", loss.type)
    with program_guard(program):
        parameters = captured_parameters() if parameter_list is None else _resolved(program, parameter_list)
    pairs = zip(parameters, gradients(loss, parameters, None, no_grad_set), strict=True)
    return [(parameter, gradient) for parameter, gradient in pairs if gradient is not None]

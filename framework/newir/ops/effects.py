"""Printing and asserting. Each op takes a turn and gives the next, and acts only if something needs that."""

from collections.abc import Sequence

from newir.ops.activation import hardtanh
from newir.ops.creation import full
from newir.ops.elementwise import cast
from newir.ops.record import op
from newir_cinn.prim import effects as prim
from newir_core.dispatch.tensor import scalar
from newir_core.ir import PARAMETER, Program, Value
from newir_core.ir.types import bool_, int64

# The parameter in which a translated program stores the turn. Those that count its prints start with this name.
TURN_NAME = "@effects"


def is_effect_state(name: str) -> bool:
    """Such a parameter is no part of what a model has learnt."""
    return name.startswith(TURN_NAME)


def reset_effect_state(program: Program) -> None:
    """It gets tensors, since storing an array would have the weights folded again after each run."""
    for name in filter(is_effect_state, [x.attr("name") for x in program.ops if x.name == PARAMETER]):
        program.parameters.follow(name, state := scalar(0, int64, is_placeless=True))
        state._name = name


@op()
def print_tensor(
    turn: Value,
    condition: Value,
    x: Value,
    lod: list[Value],
    name: str = "",
    message: str = "",
    details: Sequence[str] = ("shape", "dtype"),
    summarize: int = -1,
) -> Value:
    """The next turn. If the condition holds, it prints `summarize` elements of x, or with -1 all of them.

    `details` are among "lod", "shape", "layout" and "dtype".
    """
    settings = {"name": name, "message": message, "details": tuple(details), "summarize": summarize}
    return prim.print_tensor(turn, condition, x, *lod, **settings)


@op()
def assertion(
    turn: Value, condition: Value, data: list[Value], names: Sequence[str], message: str, summarize: int = -1
) -> Value:
    """The next turn, or if the condition fails an error that shows `summarize` elements of each named tensor."""
    return prim.assertion(turn, condition, *data, names=tuple(names), message=message, summarize=summarize)


@op(static_only=True)
def print_gradient(
    x: Value,
    turn: Value,
    counts: list[Value],
    lod: list[Value],
    limit: int,
    name: str,
    message: str,
    details: Sequence[str],
    summarize: int,
) -> list[Value]:
    """x, the turn and any count, unchanged. Their gradients stand for a turn and a count, and that of x is printed."""
    return [x, turn, *counts]


@print_gradient.define_gradient
def _(
    lod: list[Value], limit: int, name: str, message: str, details: Sequence[str], summarize: int, out_grad: list[Value]
) -> tuple[Value, Value, list[Value], list[None]]:
    grad, turn, *counts = out_grad
    is_due = counts[0] < limit if counts else full([], 1, bool_)
    following = print_tensor(cast(turn, int64), is_due, grad, lod, name, message, details, summarize)
    return grad, cast(following, turn.dtype), [count + 1 for count in counts], [None] * len(lod)


@op(static_only=True)
def clip_gradient(x: Value, min: float, max: float) -> Value:
    """x, with its gradient limited to [min, max]."""
    return x


@clip_gradient.define_gradient
def _(min: float, max: float, out_grad: Value) -> Value:
    return hardtanh(out_grad, min, max)

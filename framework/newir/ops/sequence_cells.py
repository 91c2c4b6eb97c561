"""Recurrent layers over packed sequences, as Paddle 1 had them. Their input is already projected to the gates."""

from collections.abc import Callable

from newir.ops.activation import relu, sigmoid
from newir.ops.gather import flat
from newir.ops.manipulation import concat, part, split_with_num
from newir.ops.record import op
from newir.ops.segments import count_of
from newir_cinn import prim
from newir_cinn.prim import recurrence
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda x: x,
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": prim.tanh,
}


def activated(x: Value, name: str) -> Value:
    enforce(name in _ACTIVATIONS, ArgumentError, "an activation is one of {}, not {!r}", list(_ACTIVATIONS), name)
    return _ACTIVATIONS[name](x)


def _or_zeros(state: Value | None, offsets: Value, weight: Value) -> Value:
    return prim.full(shape=(count_of(offsets), weight.dims[0]), value=0, dtype=weight.dtype) if state is None else state


@op()
def gru(
    input: Value,
    offsets: Value,
    weight: Value,
    h0: Value | None = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> Value:
    """A GRU's hidden state at each row. The gates are update, reset and candidate.

    With `origin_mode` the update gate weighs the old state, and otherwise the new one.
    """
    operands, names = (input, offsets, weight, _or_zeros(h0, offsets, weight)), (gate_activation, activation)
    return recurrence.gru(*operands, activations=names, is_reverse=is_reverse, origin_mode=origin_mode)


@gru.define_gradient
def _(
    input: Value,
    offsets: Value,
    weight: Value,
    h0: Value | None,
    activation: str,
    gate_activation: str,
    is_reverse: bool,
    origin_mode: bool,
    out: Value,
    out_grad: Value,
) -> tuple[Value | None, ...]:
    operands, names = (input, offsets, weight, _or_zeros(h0, offsets, weight)), (gate_activation, activation)
    settings = {"activations": names, "is_reverse": is_reverse, "origin_mode": origin_mode}
    input_grad, *others = recurrence.gru_backward.results(*operands, out, out_grad, **settings)
    return input_grad, None, *others


def _lstm_operands(
    input: Value, offsets: Value, weight: Value, peepholes: Value | None, *states: Value | None
) -> list[Value]:
    if peepholes is None:
        peepholes = prim.full(shape=(3, weight.dims[0]), value=0, dtype=weight.dtype)
    return [input, offsets, weight, peepholes, *(_or_zeros(state, offsets, weight) for state in states)]


@op()
def lstm(
    input: Value,
    offsets: Value,
    weight: Value,
    peepholes: Value | None = None,
    h0: Value | None = None,
    c0: Value | None = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
) -> tuple[Value, ...]:
    """An LSTM's hidden state and cell at each row. The gates are candidate, input, forget and output.

    The three rows of `peepholes` weigh the cell for the last three gates.
    """
    operands = _lstm_operands(input, offsets, weight, peepholes, h0, c0)
    names = gate_activation, cell_activation, candidate_activation
    return recurrence.lstm.results(*operands, is_reverse=is_reverse, activations=names)


@lstm.define_gradient
def _(
    input: Value,
    offsets: Value,
    weight: Value,
    peepholes: Value | None,
    h0: Value | None,
    c0: Value | None,
    is_reverse: bool,
    gate_activation: str,
    cell_activation: str,
    candidate_activation: str,
    out: tuple[Value, Value],
    out_grad: tuple[Value, Value],
) -> tuple[Value | None, ...]:
    operands = *_lstm_operands(input, offsets, weight, peepholes, h0, c0), *out, *out_grad
    names = gate_activation, cell_activation, candidate_activation
    input_grad, *others = recurrence.lstm_backward.results(*operands, is_reverse=is_reverse, activations=names)
    return input_grad, None, *others


@op()
def gru_unit(
    input: Value,
    hidden_prev: Value,
    weight: Value,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> tuple[Value, Value, Value]:
    """One step of `gru`: the gates, the old state after the reset gate, and the new state."""
    size = weight.dims[0]
    fits = assume_same_dims((*weight.dims, *input.dims[1:]), (size, 3 * size, 3 * size))
    enforce(fits, ShapeError, "the input {} does not fit the weight {}", input.type, weight.type)
    gate_weight = prim.reshape(part(flat(weight), 0, 0, 2 * size * size), shape=(size, 2 * size))
    candidate_weight = prim.reshape(part(flat(weight), 0, 2 * size * size, size * size), shape=(size, size))
    both = activated(part(input, 1, 0, 2 * size) + hidden_prev @ gate_weight, gate_activation)
    update, reset = split_with_num(both, 2, 1)
    candidate = activated(part(input, 1, 2 * size, size) + (reset * hidden_prev) @ candidate_weight, activation)
    kept = update if origin_mode else 1 - update
    return concat([both, candidate], 1), reset * hidden_prev, kept * hidden_prev + (1 - kept) * candidate

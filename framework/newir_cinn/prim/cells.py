"""The part of a recurrent layer that must go step by step. All its directions take their steps together.

`given` is the inputs' share of the gates, [steps, directions, samples, gates * size]. A state is the hidden one, and
for an LSTM the cell after it. The gates are also fed hidden @ weight + bias.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Operation, TensorType, Value, tensor_type


def _sigmoid(x: Array) -> Array:
    result: Array = np.tanh(x * 0.5)
    result *= 0.5
    result += 0.5
    return result


def _lstm_gates(given: Array, fed: Array) -> tuple[Array, Array, Array, Array]:
    total, size = given + fed, given.shape[-1] // 4
    gates, candidate = _sigmoid(total), np.tanh(total[..., 2 * size : 3 * size])
    return gates[..., :size], gates[..., size : 2 * size], candidate, gates[..., 3 * size :]


def _lstm(given: Array, fed: Array, old: Array, new: Array, *projection: Array) -> None:
    admit, keep, candidate, show = _lstm_gates(given, fed)
    width = old.shape[-1] - show.shape[-1]
    hidden = show * np.tanh(np.add(keep * old[..., width:], admit * candidate, out=new[..., width:]))
    new[..., :width] = hidden @ projection[0] if projection else hidden


def _lstm_back(given: Array, fed: Array, old: Array, new: Array, grad: Array, *projection: Array) -> list[Array]:
    admit, keep, candidate, show = _lstm_gates(given, fed)
    width = old.shape[-1] - show.shape[-1]
    shown, hidden_grad, others = np.tanh(new[..., width:]), grad[..., :width], []
    if projection:
        others, hidden_grad = [_turned(show * shown) @ hidden_grad], hidden_grad @ _turned(projection[0])
    cell_grad = grad[..., width:] + hidden_grad * show * (1 - shown * shown)
    gate_grads = (
        cell_grad * candidate * admit * (1 - admit),
        cell_grad * old[..., width:] * keep * (1 - keep),
        cell_grad * admit * (1 - candidate * candidate),
        hidden_grad * shown * show * (1 - show),
    )
    total_grad, old_grad = np.concatenate(gate_grads, -1), np.zeros_like(old)
    old_grad[..., width:] = cell_grad * keep
    return [total_grad, total_grad, old_grad, *others]


def _gru_gates(given: Array, fed: Array) -> tuple[Array, Array, Array]:
    size = given.shape[-1] // 3
    gates = _sigmoid(given[..., : 2 * size] + fed[..., : 2 * size])
    reset = gates[..., :size]
    return reset, gates[..., size:], np.tanh(given[..., 2 * size :] + reset * fed[..., 2 * size :])


def _gru(given: Array, fed: Array, old: Array, new: Array) -> None:
    _, update, candidate = _gru_gates(given, fed)
    np.add((old - candidate) * update, candidate, out=new)


def _gru_back(given: Array, fed: Array, old: Array, new: Array, grad: Array) -> list[Array]:
    reset, update, candidate = _gru_gates(given, fed)
    candidate_grad = grad * (1 - update) * (1 - candidate * candidate)
    reset_grad = candidate_grad * fed[..., -old.shape[-1] :] * reset * (1 - reset)
    update_grad = grad * (old - candidate) * update * (1 - update)
    grads = (np.concatenate([reset_grad, update_grad, last], -1) for last in (candidate_grad, candidate_grad * reset))
    return [*grads, grad * update]


class Cell(NamedTuple):
    """`step` writes the new state. `back` gives the gradients of `given`, `fed`, the old state and any projection."""

    gates: int
    step: Callable[..., object]
    back: Callable[..., list[Array]]


CELLS = {
    "LSTM": Cell(4, _lstm, _lstm_back),
    "GRU": Cell(3, _gru, _gru_back),
    "RNN_TANH": Cell(
        1,
        lambda given, fed, old, new: np.tanh(given + fed, out=new),
        lambda given, fed, old, new, grad: [*[grad * (1 - new * new)] * 2, np.zeros_like(old)],
    ),
    "RNN_RELU": Cell(
        1,
        lambda given, fed, old, new: np.maximum(given + fed, 0, out=new),
        lambda given, fed, old, new, grad: [*[grad * (new > 0)] * 2, np.zeros_like(old)],
    ),
}


def _turned(x: Array) -> Array:
    return x.swapaxes(-1, -2)


@primitive(Kind.HOST)
def recurrence(
    is_over: TensorType, given: TensorType, first: TensorType, *weights: TensorType, mode: str
) -> TensorType:
    """The first state and the one after each step. Where `is_over` holds, the state stays as it is.

    The weights are the matrix and the bias that feed the gates, and may be followed by an LSTM's projection.
    """
    return tensor_type((given.dims[0] + 1, *first.dims), same_dtype(given, first, *weights, kinds="f"))


@recurrence.define_reference
def _recurrence(is_over: Array, given: Array, first: Array, *weights: Array, mode: str) -> Array:
    weight, bias, *projection = weights
    states, step, width = np.empty((len(given) + 1, *first.shape), first.dtype), CELLS[mode].step, weight.shape[1]
    states[0] = first
    has_ended = np.asarray(is_over.any((1, 2, 3))).tolist()
    for share, old, new, stays, any_stays in zip(given, states, states[1:], is_over, has_ended, strict=False):
        step(share, old[..., :width] @ weight + bias, old, new, *projection)
        if any_stays:
            np.copyto(new, old, where=stays)
    return states


@primitive(Kind.HOST)
def recurrence_back(
    states: TensorType, grad: TensorType, is_over: TensorType, *operands: TensorType, mode: str
) -> list[TensorType]:
    """The gradients of the floating-point operands of `recurrence`, from its result and that result's gradient."""
    return list(operands)


@recurrence_back.define_reference
def _recurrence_back(
    states: Array, grad: Array, is_over: Array, given: Array, first: Array, *weights: Array, mode: str
) -> tuple[Array, ...]:
    weight, bias, *projection = weights
    width, carried = weight.shape[1], grad[-1]
    hidden = states[:-1, ..., :width]
    fed, given_grad, fed_grad = hidden @ weight + bias, np.empty_like(given), np.empty_like(given)
    projection_grad = [np.zeros_like(matrix) for matrix in projection]
    for time in reversed(range(len(given))):
        passed = np.where(is_over[time], 0, carried)
        given_grad[time], fed_grad[time], old_grad, *others = CELLS[mode].back(
            given[time], fed[time], states[time], states[time + 1], passed, *projection
        )
        old_grad[..., :width] += fed_grad[time] @ _turned(weight)
        carried = np.where(is_over[time], carried, old_grad) + grad[time]
        for total, other in zip(projection_grad, others, strict=True):
            total += other
    weight_grad = [np.tensordot(hidden[:, n], fed_grad[:, n], ((0, 1), (0, 1))) for n in range(len(weight))]
    return given_grad, carried, np.stack(weight_grad), fed_grad.sum((0, 2))[:, None], *projection_grad


@recurrence.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    """Each operand asks for the same op, and those merge."""
    return recurrence_back.results(op.result(), grad, *op.operands, **op.attrs)[position - 1]

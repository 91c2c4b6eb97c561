"""The GRU and the LSTM over packed sequences, and their gradients. `gates` are the inputs' share of the gates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import check_matrix, sequence_count, time_steps
from newir_core.ir import TensorType, tensor_type
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


class Activation(NamedTuple):
    apply: Callable[[Array], Any]
    slope: Callable[[Array], Any]  # from the result


ACTIVATIONS = {
    "identity": Activation(lambda x: x, lambda y: 1),
    "relu": Activation(lambda x: np.maximum(x, 0), lambda y: y > 0),
    "sigmoid": Activation(lambda x: 1 / (1 + np.exp(-x)), lambda y: y * (1 - y)),
    "tanh": Activation(np.tanh, lambda y: 1 - y * y),
}


def _state_type(
    gates: TensorType, count: int, offsets: TensorType, weight: TensorType, *initial: TensorType, **settings: Any
) -> TensorType:
    check_matrix(gates)
    enforce(weight.ndim == 2, ShapeError, "the weight must be a matrix, not {}", weight)
    size = weight.dims[0]
    fits = assume_same_dims((gates.dims[1], weight.dims[1]), (count * size,) * 2)
    enforce(fits, ShapeError, "the input {} does not fit the weight {}", gates, weight)
    for state in initial:
        fits = assume_same_dims(state.dims, (sequence_count(offsets), size))
        enforce(fits, ShapeError, "it needs one initial state of size {} for each sequence, not {}", size, state)
    for name in settings["activations"]:
        enforce(name in ACTIVATIONS, ArgumentError, "an activation is one of {}, not {!r}", list(ACTIVATIONS), name)
    return tensor_type((gates.dims[0], size), same_dtype(gates, weight, *initial, kinds="f"))


def _earlier(states: Array, initial: Array, offsets: Array, is_reverse: bool) -> Array:
    """The state that each row's step starts from."""
    earlier, filled = np.roll(states, -1 if is_reverse else 1, 0), np.diff(offsets) > 0
    earlier[(offsets[1:] - 1 if is_reverse else offsets[:-1])[filled]] = initial[filled]
    return earlier


class _GruCell:
    """The gates are update, reset and candidate. The weight's memory holds two matrices, one after the other."""

    def __init__(self, weight: Array, activations: tuple[str, ...], origin_mode: bool) -> None:
        self.size = size = len(weight)
        self.gate_weight = weight.ravel()[: 2 * size * size].reshape(size, 2 * size)
        self.candidate_weight = weight.ravel()[2 * size * size :].reshape(size, size)
        self.gate, self.candidate = map(ACTIVATIONS.__getitem__, activations)
        self.origin_mode = origin_mode

    def open(self, given: Array, state: Array) -> tuple[Array, Array, Array, Array]:
        """The three gates, and the share of the state that is kept."""
        both = self.gate.apply(given[:, : 2 * self.size] + state @ self.gate_weight)
        update, reset = both[:, : self.size], both[:, self.size :]
        candidate = self.candidate.apply(given[:, 2 * self.size :] + (reset * state) @ self.candidate_weight)
        return update, reset, candidate, update if self.origin_mode else 1 - update


@primitive(Kind.HOST)
def gru(gates: TensorType, offsets: TensorType, weight: TensorType, initial: TensorType, **settings: Any) -> TensorType:
    """The hidden state at each row. The `activations` are the gates' and the candidate's."""
    return _state_type(gates, 3, offsets, weight, initial, **settings)


@gru.define_reference
def _gru(gates: Array, offsets: Array, weight: Array, initial: Array, is_reverse: bool, **settings: Any) -> Array:
    cell, hidden = _GruCell(weight, **settings), np.empty((len(gates), len(weight)), gates.dtype)
    state = None
    for running, rows in time_steps(offsets, len(gates), is_reverse):
        state = initial[running] if state is None else state[: len(rows)]
        _, _, candidate, kept = cell.open(gates[rows], state)
        hidden[rows] = state = kept * state + (1 - kept) * candidate
    return hidden


@primitive(Kind.HOST)
def gru_backward(*operands: TensorType, **settings: Any) -> list[TensorType]:
    """From `gru`'s operands, its result and that one's gradient: the gradients of gates, weight and initial state."""
    return [operands[0], *operands[2:4]]


@gru_backward.define_reference
def _gru_backward(
    gates: Array, offsets: Array, weight: Array, h0: Array, hidden: Array, grad: Array, is_reverse: bool, **rest: Any
) -> tuple[Array, Array, Array]:
    cell, steps = _GruCell(weight, **rest), time_steps(offsets, len(gates), is_reverse)
    earlier, split = _earlier(hidden, h0, offsets, is_reverse), 2 * cell.size
    update, reset, candidate, kept = cell.open(gates, earlier)
    by_update = (earlier - candidate) * cell.gate.slope(update) * (1 if cell.origin_mode else -1)
    by_reset, by_candidate = earlier * cell.gate.slope(reset), (1 - kept) * cell.candidate.slope(candidate)
    gates_grad, carried = np.empty_like(gates), np.zeros_like(h0)
    for running, rows in reversed(steps):
        total = grad[rows] + carried[running]
        gates_grad[rows, split:] = into_candidate = total * by_candidate[rows]
        into_reset = into_candidate @ cell.candidate_weight.T
        gates_grad[rows, :split] = both = np.hstack([total * by_update[rows], into_reset * by_reset[rows]])
        carried[running] = total * kept[rows] + into_reset * reset[rows] + both @ cell.gate_weight.T
    weight_grad = np.append(earlier.T @ gates_grad[:, :split], (reset * earlier).T @ gates_grad[:, split:])
    return gates_grad, weight_grad.reshape(weight.shape), carried


class _LstmCell:
    """The gates are candidate, input, forget and output. The last three look at the cell through `peepholes`."""

    def __init__(self, weight: Array, peepholes: Array, activations: tuple[str, ...]) -> None:
        self.weight, self.peepholes = weight, peepholes
        self.gate, self.cell, self.candidate = map(ACTIVATIONS.__getitem__, activations)

    def open(self, given: Array, hidden: Array, cell: Array) -> tuple[Array, Array, Array, Array, Array]:
        """The four gates, and the next cell."""
        sums = (given + hidden @ self.weight).reshape(len(given), 4, len(self.weight)).swapaxes(0, 1)
        candidate = self.candidate.apply(sums[0])
        admit, keep = self.gate.apply(sums[1:3] + cell * self.peepholes[:2, None])
        cell = candidate * admit + cell * keep
        return candidate, admit, keep, self.gate.apply(sums[3] + cell * self.peepholes[2]), cell


@primitive(Kind.HOST)
def lstm(
    gates: TensorType, offsets: TensorType, weight: TensorType, peepholes: TensorType, *initial: TensorType, **rest: Any
) -> list[TensorType]:
    """The hidden state and the cell at each row. The `activations` are the gates', the cell's and the candidate's."""
    state = _state_type(gates, 4, offsets, weight, *initial, **rest)
    fits = assume_same_dims(peepholes.dims, (3, state.dims[1]))
    enforce(fits, ShapeError, "the peepholes {} do not fit the weight {}", peepholes, weight)
    return [state, state]


@lstm.define_reference
def _lstm(
    gates: Array, offsets: Array, weight: Array, peepholes: Array, h0: Array, c0: Array, is_reverse: bool, **rest: Any
) -> tuple[Array, Array]:
    unit, (hidden, cells) = _LstmCell(weight, peepholes, **rest), np.empty((2, len(gates), len(weight)), gates.dtype)
    for time, (running, rows) in enumerate(time_steps(offsets, len(gates), is_reverse)):
        if not time:
            state, cell = h0[running], c0[running]
        *_, show, cell = unit.open(gates[rows], state[: len(rows)], cell[: len(rows)])
        state = show * unit.cell.apply(cell)
        hidden[rows], cells[rows] = state, cell
    return hidden, cells


@primitive(Kind.HOST)
def lstm_backward(*operands: TensorType, **settings: Any) -> list[TensorType]:
    """From `lstm`'s operands, its results and their gradients: the gradients of all operands but the offsets."""
    return [operands[0], *operands[2:6]]


@lstm_backward.define_reference
def _lstm_backward(*operands: Array, is_reverse: bool, activations: tuple[str, ...]) -> tuple[Array, ...]:
    gates, offsets, weight, peepholes, h0, c0, hidden, cells, hidden_grad, cells_grad = operands
    unit, steps = _LstmCell(weight, peepholes, activations), time_steps(offsets, len(gates), is_reverse)
    old_hidden, old_cells = _earlier(hidden, h0, offsets, is_reverse), _earlier(cells, c0, offsets, is_reverse)
    candidate, admit, keep, show, _ = unit.open(gates, old_hidden, old_cells)
    shown, slope = unit.cell.apply(cells), unit.gate.slope
    by_show = shown * slope(show)
    by_cell = show * unit.cell.slope(shown) + by_show * peepholes[2]
    by_gate = np.stack([admit * unit.candidate.slope(candidate), candidate * slope(admit), old_cells * slope(keep)], 1)
    by_old_cell = keep + by_gate[:, 1] * peepholes[0] + by_gate[:, 2] * peepholes[1]
    gates_grad, h0_grad, c0_grad = np.empty(gates.shape, gates.dtype), np.zeros_like(h0), np.zeros_like(c0)
    parts = gates_grad.reshape(len(gates), 4, len(weight))
    for running, rows in reversed(steps):
        into_hidden = hidden_grad[rows] + h0_grad[running]
        into_cell = cells_grad[rows] + c0_grad[running] + into_hidden * by_cell[rows]
        parts[rows, :3], parts[rows, 3] = into_cell[:, None] * by_gate[rows], into_hidden * by_show[rows]
        h0_grad[running], c0_grad[running] = gates_grad[rows] @ weight.T, into_cell * by_old_cell[rows]
    peepholes_grad = (parts[:, 1:] * np.stack([old_cells, old_cells, cells], 1)).sum(0)
    return gates_grad, old_hidden.T @ gates_grad, peepholes_grad, h0_grad, c0_grad

"""Recurrent cells, by the step and by the sequence. Their weights are [gates * hidden, inputs]."""

from collections.abc import Sequence

from newir.ops.activation import sigmoid
from newir.ops.creation import positions
from newir.ops.dense import linear, without_axis
from newir.ops.elementwise import cast, widened
from newir.ops.manipulation import concat, part, split_with_num, stack
from newir.ops.rearrangement import flip
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim import cells
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


@op()
def project(x: Value, weight: Value, bias: Value | None = None) -> Value:
    """x @ weight.T + bias."""
    return linear(x, prim.transpose(weight, perm=(1, 0)), bias)


@op()
def lstm_gates(from_input: Value, from_hidden: Value, cell: Value) -> tuple[Value, Value]:
    """An LSTM's next hidden and cell states. The gates are in the order input, forget, candidate, output."""
    admit, keep, candidate, show = split_with_num(from_input + from_hidden, 4, -1)
    cell = sigmoid(keep) * cell + sigmoid(admit) * prim.tanh(candidate)
    return sigmoid(show) * prim.tanh(cell), cell


@op()
def gru_gates(from_input: Value, from_hidden: Value, hidden: Value) -> Value:
    """A GRU's next state. The gates are in the order reset, update, candidate."""
    new, old = split_with_num(from_input, 3, -1), split_with_num(from_hidden, 3, -1)
    candidate = prim.tanh(new[2] + sigmoid(new[0] + old[0]) * old[2])
    return (hidden - candidate) * sigmoid(new[1] + old[1]) + candidate


@op()
def keep_finished(is_running: Value, new: Value, old: Value) -> Value:
    """The new state of the samples that are running, and the old one of the others."""
    spread = prim.reshape(is_running, shape=(*is_running.dims, *[1] * (new.ndim - is_running.ndim)))
    return prim.select(spread, new, old)


def _check_recurrence(projected: list[Value], states: list[Value], weights: list[list[Value]], mode: str) -> None:
    enforce(mode in cells.CELLS, ArgumentError, "the mode is one of {}, not {!r}", list(cells.CELLS), mode)
    count = 2 if mode == "LSTM" else 1
    fits = len(states) == count and projected and all(x.ndim == 3 for x in (*projected, *states))
    enforce(fits, ShapeError, "{} needs {} states, and they and the inputs need 3 dimensions", mode, count)
    (steps, samples, _), width, size = projected[0].dims, states[0].dims[2], states[-1].dims[2]
    directions, gates = len(projected), cells.CELLS[mode].gates * size
    wanted: list[tuple[Dim, ...]] = [(steps, samples, gates)] * directions
    wanted += [(directions, samples, width), (directions, samples, size)][:count]
    wanted += [(gates, width)] * directions + [(gates,)] * directions
    is_projected = mode == "LSTM" and bool(weights[2])
    wanted += [(size, width)] * directions * is_projected
    found = [x.dims for group in (projected, states, *weights) for x in group]
    fits = len(found) == len(wanted) and all(map(assume_same_dims, found, wanted))
    fits = fits and (is_projected or assume_same_dims([width], [size]))
    enforce(fits, ShapeError, "the inputs, states and weights should have the shapes {}, not {}", wanted, found)


@op()
def recurrence(
    projected: list[Value],
    states: list[Value],
    weight_hh: list[Value],
    bias_hh: list[Value],
    weight_ho: list[Value],
    lengths: Value | None,
    mode: str,
    is_reverse: Sequence[bool],
) -> list[Value]:
    """A layer of cells over whole sequences: the outputs, with the directions side by side, and the last states.

    Each direction has its weights and its projected inputs, which are [steps, samples, gates * hidden]. A state is
    [directions, samples, size]. Beyond a sample's length, the outputs are zeros and the states stay.
    """
    _check_recurrence(projected, states, [weight_hh, bias_hh, weight_ho], mode)
    (steps, samples, _), width, dtype = projected[0].dims, states[0].dims[2], projected[0].dtype

    def in_order(sequences: Sequence[Value]) -> list[Value]:
        return [flip(x, [0]) if reverse else x for x, reverse in zip(sequences, is_reverse, strict=True)]

    is_over = prim.full(shape=(steps, samples, 1), value=False, dtype=bool_)
    if lengths is not None:
        fits = assume_same_dims(lengths.dims, [samples])
        enforce(fits, ShapeError, "it needs a length for each of {} samples, not {}", samples, lengths.type)
        is_over = prim.less_equal(prim.reshape(cast(lengths, int64), shape=(1, samples, 1)), positions(steps, 0, 3))
    operands = [
        stack(in_order(projected), 1),
        concat(states, 2),
        prim.transpose(stack(weight_hh), perm=(0, 2, 1)),
        stack([prim.reshape(bias, shape=(1, *bias.dims)) for bias in bias_hh]),
        *([stack(weight_ho)] if weight_ho else []),
    ]
    masks = stack(in_order([is_over] * len(projected)), 1)
    history = cast(cells.recurrence(masks, *map(widened, operands), mode=mode), dtype)
    hidden, last = part(part(history, 0, 1, steps), 3, 0, width), without_axis(part(history, 0, steps, 1), 0)
    outputs = concat(in_order([without_axis(part(hidden, 1, n, 1), 1) for n in range(len(projected))]), 2)
    last_states = [part(last, 2, start, state.dims[2]) for start, state in zip((0, width), states, strict=False)]
    return [outputs if lengths is None else prim.select(is_over, 0, outputs), *last_states]

"""The steps of recurrent cells. Their weights are [gates * hidden, inputs]."""

from newir.ops.activation import sigmoid
from newir.ops.dense import linear
from newir.ops.manipulation import split_with_num
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value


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

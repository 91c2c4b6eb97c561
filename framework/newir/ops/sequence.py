"""Ops over packed sequences: the rows of one matrix, with `offsets` saying where each sequence starts."""

from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value


@op()
def gru(
    input: Value,
    offsets: Value,
    weight: Value,
    h0: Value | None = None,
    bias: Value | None = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> Value:
    """A GRU's hidden state at each row. `input` is already projected to the three gates.

    With `origin_mode` the update gate weighs the old state, and otherwise the new one.
    """
    if h0 is None:
        h0 = prim.full(shape=(offsets.dims[0] - 1, weight.dims[0]), value=0, dtype=input.dtype)
    return prim.gru(
        *(input if bias is None else input + bias, offsets, weight, h0),
        activation=activation,
        gate_activation=gate_activation,
        is_reverse=is_reverse,
        origin_mode=origin_mode,
    )


@op()
def crf_decoding(emission: Value, offsets: Value, transition: Value) -> Value:
    """The most likely tag of each row under a linear-chain CRF."""
    return prim.viterbi(emission, offsets, transition)

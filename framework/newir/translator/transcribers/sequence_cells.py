"""The dynamic GRU and LSTM, with their fused forms and their single steps."""

from collections.abc import Callable

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import offsets_of, required_lod
from newir.translator.region_draft import RegionDraft
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_integer
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.control_flow import _repeat
from newir.translator.transcribers.onednn import Kernel
from newir_core.ir import Value
from newir_core.ir.types import float32, int64, uint8
from newir_core.utils.errors import UnsupportedError, enforce

_ACTIVATION_CODES = ["identity", "sigmoid", "tanh", "relu"]
# From what brings an outer value into the loop, the gates' inputs and the states, to the next states.
_Step = Callable[..., list[Value]]

respells(
    {
        "gru": Respelling("gru", "Input H0 Weight Bias", outputs="BatchGate BatchResetHiddenPrev BatchHidden Hidden"),
        "gru_unit": Respelling("gru_unit", "Input HiddenPrev Weight Bias", outputs="Gate ResetHiddenPrev Hidden"),
        "lstm": Respelling("lstm", "Input H0 C0 Weight Bias", outputs="Hidden Cell"),
    }
)


def _gates_and_weight(op: LegacyOp) -> tuple[Value, Value]:
    """A fused op also projects its input. Its scales are for int8 kernels, which floats do not use."""
    if not op.type.startswith("fus"):
        return op.input("Input"), op.input("Weight")
    op.ignore("use_seq", "Scale_data", "Shift_data")
    if op.type == "fused_embedding_fc_lstm":
        return ops.embedding(ops.flatten(op.input("Ids")), op.input("Embeddings")), op.input("WeightH")
    x = op.input("X")
    return ops.matmul(ops.flatten(x, 1), op.input("WeightX")), op.input("WeightH")


def _over_time(op: LegacyOp, gates: Value, states: list[Value], step: _Step) -> Value:
    """The first state at each row, from a loop over the padded sequences."""
    offsets, is_reverse = offsets_of(op.input("X")), op.attr("is_reverse", False)
    gates = ops.sequence_reverse(gates, offsets) if is_reverse else gates
    padded = ops.sequence_pad(gates, offsets, ops.full([1], 0, float32))
    count, length = padded.dims[:2]
    first, end = as_integer(0), as_integer(length)
    times = ops.reshape(ops.progression(first, as_integer(1), length, int64), [1, length, 1])

    def turn(draft: RegionDraft, old: dict[str, Value]) -> dict[str, Value | None]:
        time, given = old["time"], ops.gather(draft.capture(padded), old["time"], 1)
        new = step(draft.capture, given, *(old[str(number)] for number in range(len(states))))
        results = ops.where(draft.capture(times) == time, ops.unsqueeze(new[0], [1]), old["results"])
        return variables(time + 1, draft.capture(end), results, new)

    def variables(time: Value, end: Value, results: Value, states: list[Value]) -> dict[str, Value | None]:
        return {"time": time, "goes on": time < end, "results": results, **{str(n): x for n, x in enumerate(states)}}

    initial = variables(first, end, ops.full([count, length, states[0].dims[1]], 0, float32), states)
    rows, _ = ops.sequence_unpad(_repeat(op, initial, "goes on", turn, initial)["results"], offsets[1:] - offsets[:-1])
    rows = with_shape(rows, (gates.dims[0], rows.dims[1]))
    return ops.with_lod(ops.sequence_reverse(rows, offsets) if is_reverse else rows, required_lod(op.input("X")))


def _narrow_cell(op: LegacyOp, kernel: Kernel) -> Outputs:
    """oneDNN's GRU and LSTM, which round the hidden state at each step, so that they need a loop."""
    op.ignore("use_seq")
    x, weight, bias = op.input("X"), op.input("WeightH"), op.optional_input("Bias")
    enforce(x.dtype is uint8 or kernel.is_bfloat16, UnsupportedError, "Paddle has no kernel for {}", x.dtype)
    for name, setting in op.given("activation gate_activation cell_activation candidate_activation").items():
        is_usual = setting == ("sigmoid" if name == "gate_activation" else "tanh")
        enforce(is_usual, UnsupportedError, "oneDNN has no kernel for its {}, {}", name, setting)
    size, is_gru = weight.dims[0], op.type == "fusion_gru"
    if is_gru:
        pieces = ops.split(ops.flatten(weight), [2 * size * size, size * size], 0)
        weight = ops.concat([ops.reshape(piece, [size, -1]) for piece in pieces], 1)
    order = [0, 1, 2] if is_gru else [2, 0, 1, 3]  # oneDNN has an LSTM's candidate third, and reads the scales so
    weight, width = kernel.rounded_gates(weight, order), weight.dims[1]
    gates = ops.matmul(kernel.real_state(ops.flatten(x, 1)), kernel.rounded_gates(op.input("WeightX"), order))
    gates = gates if bias is None else gates + ops.flatten(bias)[:width]

    def gru_step(inside: Callable[[Value], Value], given: Value, hidden: Value) -> list[Value]:
        both = ops.sigmoid(given[:, : 2 * size] + ops.matmul(hidden, inside(weight)[:, : 2 * size]))
        update, reset = ops.split_with_num(both, 2, 1)
        recalled = ops.matmul(kernel.rounded_state(reset * hidden), inside(weight)[:, 2 * size :])
        kept = update if op.attr("origin_mode", False) else 1 - update
        return [kernel.rounded_state(kept * hidden + (1 - kept) * ops.tanh(given[:, 2 * size :] + recalled))]

    def lstm_step(inside: Callable[[Value], Value], given: Value, hidden: Value, cell: Value) -> list[Value]:
        candidate, admit, keep, show = ops.split_with_num(given + ops.matmul(hidden, inside(weight)), 4, 1)
        has_peepholes = op.attr("use_peepholes", True)
        peeps = ops.split_with_num(ops.flatten(inside(op.input("Bias")))[width:], 3, 0) if has_peepholes else [0] * 3
        cell = ops.sigmoid(keep + peeps[1] * cell) * cell + ops.sigmoid(admit + peeps[0] * cell) * ops.tanh(candidate)
        return [kernel.rounded_state(ops.sigmoid(show + peeps[2] * cell) * ops.tanh(cell)), cell]

    zeros = ops.full([offsets_of(x).dims[0] - 1, size], 0, float32)
    hidden, *cell = (ops.cast([*op.inputs(slot), zeros][0], float32) for slot in (["H0"] if is_gru else ["H0", "C0"]))
    states = _over_time(op, gates, [kernel.rounded_state(hidden), *cell], gru_step if is_gru else lstm_step)
    return {"Hidden": kernel.stored_states(states)}


@transcribes("gru", "fusion_gru")
def gru(op: LegacyOp) -> Outputs:
    if op.type == "fusion_gru" and (kernel := Kernel(op, op.input("X"))).is_narrow:
        return _narrow_cell(op, kernel)
    gates, weight = _gates_and_weight(op)
    settings = op.given("activation gate_activation is_reverse origin_mode")
    return {
        "Hidden": ops.gru(sum(op.inputs("Bias"), gates), offsets_of(gates), weight, op.optional_input("H0"), **settings)
    }


@transcribes("lstm", "fusion_lstm", "fused_embedding_fc_lstm")
def lstm(op: LegacyOp) -> Outputs:
    """The peepholes follow the bias in one tensor. A fused embedding already holds the bias."""
    if op.type == "fusion_lstm" and (kernel := Kernel(op, op.input("X"))).is_narrow:
        return _narrow_cell(op, kernel)
    (gates, weight), bias = _gates_and_weight(op), ops.flatten(op.input("Bias"))
    offsets, width = offsets_of(gates), weight.dims[1]
    peepholes = ops.reshape(bias[width:], [3, -1]) if op.attr("use_peepholes", True) else None
    gates = gates if op.type == "fused_embedding_fc_lstm" else gates + bias[:width]
    settings = op.given("is_reverse gate_activation cell_activation candidate_activation")
    hidden, cell = ops.lstm(gates, offsets, weight, peepholes, *map(op.optional_input, ("H0", "C0")), **settings)
    return {"Hidden": hidden, "Cell": cell}


@transcribes("gru_unit")
def gru_unit(op: LegacyOp) -> Outputs:
    names = _ACTIVATION_CODES[op.attr("activation", 2)], _ACTIVATION_CODES[op.attr("gate_activation", 1)]
    operands = sum(op.inputs("Bias"), op.input("Input")), op.input("HiddenPrev"), op.input("Weight")
    results = ops.gru_unit(*operands, *names, bool(op.attr("origin_mode", False)))
    return dict(zip(("Gate", "ResetHiddenPrev", "Hidden"), results, strict=True))


@transcribes("lstm_unit")
def lstm_unit(op: LegacyOp) -> Outputs:
    admit, keep, show, candidate = ops.split_with_num(op.input("X"), 4, 1)
    cell = ops.sigmoid(keep + op.attr("forget_bias", 0.0)) * op.input("C_prev") + ops.sigmoid(admit) * ops.tanh(
        candidate
    )
    return {"C": cell, "H": ops.sigmoid(show) * ops.tanh(cell)}

"""The dynamic GRU and LSTM, with their fused forms and their single steps."""

from math import inf

from newir import _C_ops as ops
from newir.ops.sequence_cells import activated
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import offsets_of
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.onednn import Kernel
from newir.translator.transcribers.onednn_cells import narrow_gru, narrow_lstm
from newir.translator.transcribers.sequence_loops import Inside, over_time, padded
from newir_core.ir import Value

_ACTIVATION_CODES = ["identity", "sigmoid", "tanh", "relu"]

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


@transcribes("gru", "fusion_gru")
def gru(op: LegacyOp) -> Outputs:
    if op.type == "fusion_gru" and Kernel(op, op.input("X")).is_narrow:
        return narrow_gru(op)
    gates, weight = _gates_and_weight(op)
    settings = op.given("activation gate_activation is_reverse origin_mode")
    return {
        "Hidden": ops.gru(sum(op.inputs("Bias"), gates), offsets_of(gates), weight, op.optional_input("H0"), **settings)
    }


@transcribes("lstm", "fusion_lstm", "fused_embedding_fc_lstm")
def lstm(op: LegacyOp) -> Outputs:
    """The peepholes follow the bias in one tensor. A fused embedding already holds the bias."""
    if op.type == "fusion_lstm" and Kernel(op, op.input("X")).is_narrow:
        return narrow_lstm(op)
    (gates, weight), bias = _gates_and_weight(op), ops.flatten(op.input("Bias"))
    offsets, width = offsets_of(gates), weight.dims[1]
    peepholes = ops.reshape(bias[width:], [3, -1]) if op.attr("use_peepholes", True) else None
    gates = gates if op.type == "fused_embedding_fc_lstm" else gates + bias[:width]
    settings = op.given("is_reverse gate_activation cell_activation candidate_activation")
    hidden, cell = ops.lstm(gates, offsets, weight, peepholes, *map(op.optional_input, ("H0", "C0")), **settings)
    return {"Hidden": hidden, "Cell": cell}


@transcribes("attention_lstm")
def attention_lstm(op: LegacyOp) -> Outputs:
    """Each step's input is a mean of the whole sequence, weighted by scores that depend on the cell."""
    x, cell, weight = op.input("X"), op.input("C0"), op.input("LSTMWeight")
    offsets, width, size = offsets_of(x), x.dims[1], weight.dims[1] // 4
    scoring, factor = op.input("AttentionWeight"), op.optional_input("AttentionScalar")
    row_scores = sum(map(ops.flatten, op.inputs("AttentionBias")), ops.matmul(x, scoring[:width]))
    sequences, scores, is_row = (padded(z, offsets) for z in (x, row_scores, ops.full([x.dims[0], 1], 1, x.dtype)))

    def step(inside: Inside, _: Value, state: Value) -> list[Value]:
        hidden, cell = ops.split_with_num(state, 2, 1)
        logits = ops.relu(inside(scores) + ops.unsqueeze(ops.matmul(cell, inside(scoring)[width:]), [1]))
        if factor is not None:
            logits = ops.relu(sum(map(inside, op.inputs("AttentionScalarBias")), logits * inside(factor)))
        shares = ops.softmax(ops.where(inside(is_row) > 0, logits, -inf), 1)
        given = ops.concat([hidden, ops.sum(shares * inside(sequences), [1])], 1)
        gates = ops.matmul(given, inside(weight)) + ops.flatten(inside(op.input("LSTMBias")))
        opened = activated(gates[:, : 3 * size], op.attr("gate_activation", "sigmoid"))
        keep, admit, show = ops.split_with_num(opened, 3, 1)
        cell = keep * cell + admit * activated(gates[:, 3 * size :], op.attr("candidate_activation", "tanh"))
        return [ops.concat([show * activated(cell, op.attr("cell_activation", "tanh")), cell], 1)]

    hidden = [*op.inputs("H0"), ops.full(cell.dims, 0, cell.dtype)][0]
    first = with_shape(ops.concat([hidden, cell], 1), (sequences.dims[0], 2 * size))
    return dict(zip(("Hidden", "Cell"), ops.split_with_num(over_time(op, x, [first], step), 2, 1), strict=True))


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

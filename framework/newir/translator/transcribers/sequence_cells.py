"""The dynamic GRU and LSTM, with their fused forms and their single steps."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import offsets_of
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce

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
    is_float = op.attr("mkldnn_data_type", "float32") != "int8"
    enforce(is_float, UnsupportedError, "it computes in int8")
    x = op.input("X")
    return ops.matmul(ops.flatten(x, 1), op.input("WeightX")), op.input("WeightH")


@transcribes("gru", "fusion_gru")
def gru(op: LegacyOp) -> Outputs:
    gates, weight = _gates_and_weight(op)
    settings = op.given("activation gate_activation is_reverse origin_mode")
    return {
        "Hidden": ops.gru(sum(op.inputs("Bias"), gates), offsets_of(gates), weight, op.optional_input("H0"), **settings)
    }


@transcribes("lstm", "fusion_lstm", "fused_embedding_fc_lstm")
def lstm(op: LegacyOp) -> Outputs:
    """The peepholes follow the bias in one tensor. A fused embedding already holds the bias."""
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

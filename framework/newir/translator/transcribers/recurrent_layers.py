"""Stacks of recurrent layers over padded batches, which are [steps, samples, features]."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce


def _run_stack(op: LegacyOp, mode: str, first: list[Value]) -> tuple[Value, list[Value]]:
    """The list holds two matrices for each layer and direction, and after all those their biases."""
    op.ignore("input_size", "hidden_size", "seed", "DropoutState")
    x, weights, lengths = op.input("Input"), op.inputs("WeightList"), op.optional_input("SequenceLength")
    layers, is_reverse = op.attr("num_layers", 1), [False, True] if op.attr("is_bidirec", False) else [False]
    rate, directions, ends = op.attr("dropout_prob", 0.0), len(is_reverse), []
    count = 2 * layers * directions
    enforce(len(weights) == 2 * count > 0, UnsupportedError, "it has {} weights, not {}", len(weights), 2 * count)
    for layer in range(layers):
        if layer and rate and not op.attr("is_test", False):
            x = ops.dropout(x, op.random_key(), rate)
        start, end = layer * directions, (layer + 1) * directions
        matrices, biases = weights[2 * start : 2 * end], weights[count:][2 * start : 2 * end]
        projected = [ops.project(x, matrix, bias) for matrix, bias in zip(matrices[::2], biases[::2], strict=True)]
        states = [ops.slice(state, [0], [start], [end]) for state in first]
        x, *last = ops.recurrence(projected, states, matrices[1::2], biases[1::2], [], lengths, mode, is_reverse)
        ends.append(last)
    return x, [ops.concat(list(parts)) for parts in zip(*ends, strict=True)]


@transcribes("rnn")
def rnn(op: LegacyOp) -> Outputs:
    outputs, states = _run_stack(op, op.attr("mode"), op.inputs("PreState"))
    return {"Out": outputs, "State": states}


@transcribes("cudnn_lstm")
def cudnn_lstm(op: LegacyOp) -> Outputs:
    op.ignore("W", "max_len")  # W is the list again, in one block
    outputs, (hidden, cell) = _run_stack(op, "LSTM", [op.input("InitH"), op.input("InitC")])
    return {"Out": outputs, "LastH": hidden, "LastC": cell}


respells(
    {
        "rnn": Respelling(
            "rnn", "Input PreState WeightList SequenceLength DropoutState", outputs="Out DropoutState State"
        )
    }
)

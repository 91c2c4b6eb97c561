"""oneDNN's GRU and LSTM. In int8 and bfloat16 they round the hidden state at each step, so that they need a loop."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.ops.record import unrolled
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import offsets_of
from newir.translator.registry import Outputs, transcribes
from newir.translator.transcribers.onednn import Kernel, converted, dequantized
from newir.translator.transcribers.sequence_loops import Inside, over_time
from newir_core.ir import Dim, Value
from newir_core.ir.types import float32, int8, uint8
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce


class _CellKernel(Kernel):
    """It holds its input and its hidden state with one scale and one shift."""

    def __init__(self, op: LegacyOp) -> None:
        super().__init__(op, op.input("X"))
        op.ignore("use_seq", "Scale_data", "Shift_data")
        has_kernel = self.dtype in (float32, uint8) or self.is_bfloat16
        enforce(has_kernel, UnsupportedError, "Paddle has no kernel for {}", self.dtype)
        for name, setting in op.given("activation gate_activation cell_activation candidate_activation").items():
            is_usual = setting == ("sigmoid" if name == "gate_activation" else "tanh")
            enforce(is_usual, UnsupportedError, "oneDNN has no kernel for its {}, {}", name, setting)
        self._scale, self._shift = self.scale("Scale_data"), op.attr("Shift_data", 0.0) if self.is_int8 else 0.0

    def stated_scales(self, order: Sequence[int]) -> Value:
        """The scales of the weights' columns, from the attribute. `order` finds those of each gate."""
        scales = self.weight_scales("Scale_weights")
        if size := len(scales) // len(order):
            scales = [scale for gate in order for scale in scales[gate * size : (gate + 1) * size]]
        return ops.assign_value([len(scales)], float32, scales)

    def rounded_weight(self, weight: Value, scales: Value) -> Value:
        """As real numbers, after it has been levels."""
        if not self.is_int8:
            return self.widened(weight)
        return ops.cast(converted(weight * scales, int8), float32) / ops.where(scales == 0, 1, scales)

    def real_state(self, x: Value) -> Value:
        return dequantized(x, 1 / self._scale, self._shift) if self.is_narrow else x

    def rounded_state(self, x: Value) -> Value:
        return self.real_state(converted(x, self.dtype, self._scale, self._shift))

    def stored_states(self, states: Value) -> Value:
        return states if self.gives_floats else converted(states, self.dtype, self._scale, self._shift)


def _first_state(op: LegacyOp, given: Value | None, weight: Value) -> Value:
    if given is None:
        return ops.full([offsets_of(op.input("X")).dims[0] - 1, weight.dims[0]], 0, float32)
    return ops.cast(given, float32)


def _gates(x: Value, weight: Value, bias: Value | None) -> Value:
    """An LSTM's peepholes follow its bias."""
    gates = ops.matmul(x, weight)
    return gates if bias is None else gates + ops.flatten(bias)[: weight.dims[1]]


def _gru_scales(op: LegacyOp, scales: Value, size: Dim) -> Value:
    """Outside `origin_mode`, Paddle negates the update gate's weights, which moves where their levels saturate."""
    if op.attr("origin_mode", False):
        return scales
    return scales * ops.concat([ops.full([size], -1, float32), ops.full([2 * size], 1, float32)], 0)


def _rounding_gru(
    op: LegacyOp, kernel: _CellKernel, gates: Value, weight: Value, scales: Value, first: Value | None, is_reverse: bool
) -> Value:
    """The weight holds one matrix for the two gates, and after it one for the candidate."""
    size = weight.dims[0]
    pieces = ops.split(ops.flatten(weight), [2 * size * size, size * size], 0)
    weight = kernel.rounded_weight(ops.concat([ops.reshape(piece, [size, -1]) for piece in pieces], 1), scales)

    def step(inside: Inside, given: Value, hidden: Value) -> list[Value]:
        both = ops.sigmoid(given[:, : 2 * size] + ops.matmul(hidden, inside(weight)[:, : 2 * size]))
        update, reset = ops.split_with_num(both, 2, 1)
        recalled = ops.matmul(kernel.rounded_state(reset * hidden), inside(weight)[:, 2 * size :])
        kept = update if op.attr("origin_mode", False) else 1 - update
        return [kernel.rounded_state(kept * hidden + (1 - kept) * ops.tanh(given[:, 2 * size :] + recalled))]

    return over_time(op, gates, [kernel.rounded_state(_first_state(op, first, weight))], step, is_reverse)


def _gates_of_one_layer(op: LegacyOp, kernel: _CellKernel, scales: Value) -> Value:
    x = kernel.real_state(ops.flatten(op.input("X"), 1))
    return _gates(x, kernel.rounded_weight(op.input("WeightX"), scales), op.optional_input("Bias"))


def narrow_gru(op: LegacyOp) -> Outputs:
    kernel, first, is_reverse = _CellKernel(op), op.optional_input("H0"), op.attr("is_reverse", False)
    weight = op.input("WeightH")
    scales = _gru_scales(op, kernel.stated_scales([0, 1, 2]), weight.dims[0])
    states = _rounding_gru(op, kernel, _gates_of_one_layer(op, kernel, scales), weight, scales, first, is_reverse)
    return {"Hidden": kernel.stored_states(states)}


def narrow_lstm(op: LegacyOp) -> Outputs:
    """oneDNN has the candidate third among the gates, and reads the scales so."""
    kernel = _CellKernel(op)
    scales = kernel.stated_scales([2, 0, 1, 3])
    gates, weight = _gates_of_one_layer(op, kernel, scales), kernel.rounded_weight(op.input("WeightH"), scales)

    def step(inside: Inside, given: Value, hidden: Value, cell: Value) -> list[Value]:
        candidate, admit, keep, show = ops.split_with_num(given + ops.matmul(hidden, inside(weight)), 4, 1)
        has_peepholes, width = op.attr("use_peepholes", True), weight.dims[1]
        peeps = ops.split_with_num(ops.flatten(inside(op.input("Bias")))[width:], 3, 0) if has_peepholes else [0] * 3
        cell = ops.sigmoid(keep + peeps[1] * cell) * cell + ops.sigmoid(admit + peeps[0] * cell) * ops.tanh(candidate)
        return [kernel.rounded_state(ops.sigmoid(show + peeps[2] * cell) * ops.tanh(cell)), cell]

    hidden, cell = (_first_state(op, op.optional_input(slot), weight) for slot in ("H0", "C0"))
    states = over_time(op, gates, [kernel.rounded_state(hidden), cell], step, op.attr("is_reverse", False))
    return {"Hidden": kernel.stored_states(states)}


@transcribes("multi_gru")
def stacked_gru(op: LegacyOp) -> Outputs:
    """Each layer joins a forward and a backward GRU. The slots list their tensors in that order, layer by layer."""
    kernel, layers = _CellKernel(op), op.attr("layers", 1)
    has_bias, offsets = bool(op.inputs("Bias")), offsets_of(op.input("X"))
    op.ignore("Scale_weights")  # floats do not use them
    for slot in ["WeightX", "WeightH"] + ["Bias"] * has_bias + ["Scale_weights"] * kernel.is_int8:
        count = len(op.inputs(slot))
        enforce(0 < count == 2 * layers, ShapeError, "it has {} layers, but {} tensors in {}", layers, count, slot)
    enforce(not kernel.is_bfloat16, UnsupportedError, "Paddle has no kernel for {}", kernel.dtype)

    def direction(x: Value, number: int) -> Value:
        entry, weight, is_reverse = op.inputs("WeightX")[number], op.inputs("WeightH")[number], number % 2 == 1
        bias = op.inputs("Bias")[number] if has_bias else None
        if not kernel.is_int8:
            origin_mode = bool(op.attr("origin_mode", False))
            return ops.gru(_gates(x, entry, bias), offsets, weight, is_reverse=is_reverse, origin_mode=origin_mode)
        scales = _gru_scales(op, ops.flatten(op.inputs("Scale_weights")[number]), weight.dims[0])
        gates = _gates(x, kernel.rounded_weight(entry, scales), bias)
        return _rounding_gru(op, kernel, gates, weight, scales, None, is_reverse)

    states = kernel.real_state(ops.flatten(op.input("X"), 1))
    for layer in unrolled(layers, "layers"):
        states = ops.concat([direction(states, 2 * layer), direction(states, 2 * layer + 1)], 1)
    return {"Hidden": kernel.stored_states(states)}

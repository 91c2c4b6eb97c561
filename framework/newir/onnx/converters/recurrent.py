"""Recurrent layers, and the decoders that go step by step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from newir.onnx.arrays import (
    arange,
    clip,
    concat,
    flip,
    full,
    owners,
    part,
    reshape,
    squeeze,
    take,
    unsqueeze,
)
from newir.onnx.conversion import converts
from newir.onnx.converters.layers import need_usual_floats
from newir.onnx.graph import INT64, Wire, constant, need, node, nodes, repeat, where
from newir_core.ir import Dim

# The ONNX op, our gates in its order, and its attributes.
_CELLS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "LSTM": ("LSTM", [0, 3, 1, 2], {}),
    "GRU": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "RNN_TANH": ("RNN", [0], {}),
    "RNN_RELU": ("RNN", [0], {"activations": ["Relu"]}),
}


def _before_projection(projected: Wire, width: int) -> tuple[Wire, Wire, Wire | None]:
    """ONNX's cells project their inputs themselves."""
    name, arguments = projected.maker
    if name == "pd_op.project" and (arguments["bias"] is None or arguments["bias"].dims == (width,)):
        return arguments["x"], arguments["weight"], arguments["bias"]
    return projected, constant(np.eye(width), projected.dtype), None


@converts("pd_op.recurrence")
def _recurrent_layer(
    projected: list[Wire],
    states: list[Wire],
    weight_hh: list[Wire],
    bias_hh: list[Wire],
    weight_ho: list[Wire],
    lengths: Wire | None,
    mode: str,
    is_reverse: Sequence[bool],
) -> list[Wire]:
    """One node for each direction."""
    need_usual_floats(*projected, *states, *weight_hh, *bias_hh)
    (op_type, gates, attrs), size, steps = _CELLS[mode], states[0].dims[2], projected[0].dims[0]
    need(isinstance(size, int) and not weight_ho and steps != 0)
    assert isinstance(size, int)
    rows = constant([gate * size + n for gate in gates for n in range(size)])
    counts = lengths and clip(lengths.to(INT64), 0, steps).to(np.int32)

    def in_order(weight: Wire | None) -> Wire:
        return unsqueeze(take(weight or full([len(gates) * size], 0, states[0].dtype), rows), 0)

    def direction(n: int) -> list[Wire]:
        x, weight, bias = _before_projection(projected[n], len(gates) * size)
        first = [part(state, n, n + 1) for state in states]
        weights = in_order(weight), in_order(weight_hh[n]), concat(in_order(bias), in_order(bias_hh[n]), axis=1)
        settings = {"hidden_size": size, "direction": "reverse" if is_reverse[n] else "forward", **attrs}
        outputs, *last = nodes(op_type, x, *weights, counts, *first, dtypes=[x.dtype] * (1 + len(first)), **settings)
        if counts:  # for a sequence of no steps, ONNX Runtime gives zeros
            last = [where(unsqueeze(counts, 1) > 0, new, old) for new, old in zip(last, first, strict=True)]
        return [squeeze(outputs, 1), *last]

    outputs, *last = zip(*map(direction, range(len(projected))), strict=True)
    return [concat(*outputs, axis=2), *(concat(*state) for state in last)]


def _next_state(mode: str, given: Wire, fed: Wire, old: Wire, size: Dim, projection: Sequence[Wire]) -> Wire:
    def gate(x: Wire, number: int) -> Wire:
        return part(x, number * size, (number + 1) * size, 2)

    total = given + fed
    opened = node("Sigmoid", total)
    if mode == "GRU":
        candidate = node("Tanh", gate(given, 2) + gate(opened, 0) * gate(fed, 2))
        return (old - candidate) * gate(opened, 1) + candidate
    if mode != "LSTM":
        return node("Tanh" if mode == "RNN_TANH" else "Relu", total)
    cell = gate(opened, 1) * part(old, -size, axis=2) + gate(opened, 0) * node("Tanh", gate(total, 2))
    hidden = gate(opened, 3) * node("Tanh", cell)
    return concat(node("MatMul", hidden, *projection) if projection else hidden, cell, axis=2)


@converts("prim.recurrence")
def _recurrence(
    is_over: Wire, given: Wire, first: Wire, weight: Wire, bias: Wire, *projection: Wire, mode: str
) -> Wire:
    """For the cells that ONNX lacks, such as an LSTM with a projection."""

    def step(time: Wire, old: Wire) -> list[Wire]:
        fed = node("MatMul", part(old, 0, weight.dims[1], 2), weight) + bias
        new = _next_state(mode, take(given, time), fed, old, given.dims[3] // len(_CELLS[mode][1]), projection)
        return [where(take(is_over, time), old, new)] * 2

    return concat(unsqueeze(first, 0), reshape(repeat(given.dims[0], [first], step)[1], [given.dims[0], *first.dims]))


@converts("prim.viterbi")
def _viterbi(emission: Wire, offsets: Wire, transition: Wire) -> list[Wire]:
    """All sequences in one pass over the rows, and one back."""
    rows, tags = emission.dims
    starts, ends, owner = part(offsets, 0, -1), part(offsets, 1), owners(offsets, rows)
    is_first, is_last = take(starts, owner).equals(arange(rows)), take(ends, owner).equals(arange(rows) + 1)

    def forward(row: Wire, before: Wire) -> list[Wire]:
        moves = unsqueeze(before, 1) + part(transition, 2)
        best = node("ReduceMax", moves, axes=[0], keepdims=0)
        score = where(take(is_first, row), take(transition, 0), best) + take(emission, row)
        return [score, score + take(transition, 1), node("ArgMax", moves, axis=0, keepdims=0)]

    _, endings, previous = repeat(rows, [full([tags], 0, emission.dtype)], forward)
    endings = reshape(endings, [rows, tags])

    def backward(turn: Wire, wanted: Wire) -> list[Wire]:
        row = -1 - turn
        tag = where(take(is_last, row), node("ArgMax", take(endings, row), axis=0, keepdims=0), wanted)
        return [take(take(previous, row), tag), tag]

    best = concat(full([1], 0, emission.dtype), node("ReduceMax", endings, axes=[1], keepdims=0))
    path = flip(reshape(repeat(rows, [constant(0)], backward)[1], [rows]))
    return [path, take(best, where(starts < ends, ends, 0))]


@converts("prim.gather_tree")
def _gather_tree(ids: Wire, parents: Wire) -> Wire:
    def step(turn: Wire, beams: Wire) -> list[Wire]:
        return [node("GatherElements", take(x, -1 - turn), beams, axis=1) for x in (parents.to(INT64), ids)]

    last = node("Expand", arange(ids.dims[2]), ids.dims[1:])
    return flip(reshape(repeat(ids.dims[0], [last], step)[1], ids.dims))

"""Running a cell along a sequence: step by step if its length is known, and else as one op or in a loop."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from newir._nest import flatten, rebuild
from newir._public import Operand
from newir.nn.functional.common import sequence_mask
from newir.nn.layer.cells import GatedCell
from newir.nn.layer.nested import leaves, map_nested
from newir.ops import creation, manipulation
from newir.ops.recurrent import keep_finished, recurrence
from newir.ops.views import with_shape
from newir.static.control_flow import while_loop
from newir.tensor import concat, index_select, stack, unbind
from newir_core.ir import Dim
from newir_core.ir.shapes import assume_at_least, assume_equal, with_dim
from newir_core.utils.errors import ShapeError, enforce

_FEW_STEPS = 4

# From one slice of each sequence and the states, to the outputs and the next states.
Step = Callable[[list[Operand], Any], tuple[Any, Any]]


def _slices(x: Operand, axis: int, count: int) -> list[Operand]:
    """It cuts in halves, since a slice's gradient is as large as what it is cut from."""
    if count <= _FEW_STEPS:
        return unbind(x, axis)
    halves = pairwise((0, count // 2, count))
    return [
        y for start, end in halves for y in _slices(manipulation.slice(x, [axis], [start], [end]), axis, end - start)
    ]


def _unrolled(step: Step, sequences: list[Operand], states: Any, axis: int, count: int, stride: int) -> tuple[Any, Any]:
    outputs = []
    for slices in list(zip(*(_slices(x, axis, count) for x in sequences), strict=True))[::stride]:
        output, states = step(list(slices), states)
        outputs.append(output)
    return map_nested(lambda *steps: stack(steps, axis), *outputs[::stride]), states


def _looped(step: Step, sequences: list[Operand], states: Any, axis: int, count: Dim, stride: int) -> tuple[Any, Any]:
    """The first step is taken before the loop, to learn what the outputs look like."""

    def take_step(time: Any, states: Any) -> tuple[Any, Any]:
        output, states = step([index_select(x, time, axis).squeeze(axis) for x in sequences], states)
        return map_nested(lambda x: x.unsqueeze(axis), output), states

    def turn(time: Any, outputs: Any, states: Any) -> tuple[Any, Any, Any]:
        output, states = take_step(time, states)
        return time + stride, map_nested(lambda *both: concat(both[::stride], axis), outputs, output), states

    first, end = (creation.full([1], time, "int64") for time in ((0, count) if stride == 1 else (count - 1, -1)))
    _, outputs, states = while_loop(lambda time, *_: time != end, turn, [first + stride, *take_step(first, states)])
    return map_nested(lambda x: with_shape(x, with_dim(x.dims, axis, count)), outputs), states


def _as_one_op(
    cell: GatedCell, projected: Operand, states: Any, lengths: Operand | None, axis: int, is_reverse: bool
) -> tuple[Any, Any]:
    """Unlike the loop, it does not copy the earlier outputs at each step."""
    order, projection = [axis, 1 - axis, 2], [cell.weight_ho] if getattr(cell, "proj_size", 0) else []
    projected, first = projected.transpose(order), [state.unsqueeze(0) for state in leaves(states)]
    weights = [cell.weight_hh], [cell.bias_hh], projection
    outputs, *ends = recurrence([projected], first, *weights, lengths, cell._mode, [is_reverse])
    last = tuple(state.squeeze(0) for state in ends) if len(ends) > 1 else ends[0].squeeze(0)
    if lengths is not None:
        beyond, _ = cell.advance(projected, states if is_reverse else last)
        outputs = keep_finished(sequence_mask(lengths, projected.dims[0], "bool").transpose([1, 0]), outputs, beyond)
    return outputs.transpose(order), last


def scan(
    cell: Any,
    inputs: Any,
    states: Any,
    lengths: Operand | None,
    time_major: bool,
    is_reverse: bool,
    kwargs: dict[str, Any],
) -> tuple[Any, Any]:
    """The outputs of all steps, and the last states."""
    axis, advance = int(not time_major), cell
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 - axis)
    if type(cell).forward is GatedCell.forward and not (cell._forward_pre_hooks or cell._forward_post_hooks):
        inputs, advance = cell.project(inputs), cell.advance
        if not isinstance(inputs.dims[axis], int) and not kwargs:
            return _as_one_op(cell, inputs, states, lengths, axis, is_reverse)
    sequences, outline = flatten(inputs)
    counts = [x.dims[axis] for x in sequences]
    fits = assume_at_least(counts[0], 1) and all(assume_equal(count, counts[0]) for count in counts)
    enforce(fits, ShapeError, "the inputs need one positive length, not {}", counts)
    if lengths is not None:
        sequences.append(sequence_mask(lengths, counts[0], "bool").transpose([1 - axis, axis]))

    def step(slices: list[Operand], states: Any) -> tuple[Any, Any]:
        output, new = advance(rebuild(outline, slices), states, **kwargs)
        return output, new if lengths is None else map_nested(partial(keep_finished, slices[-1]), new, states)

    run = _unrolled if isinstance(counts[0], int) else _looped
    return run(step, sequences, states, axis, counts[0], -1 if is_reverse else 1)

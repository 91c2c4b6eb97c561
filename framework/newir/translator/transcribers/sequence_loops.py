"""A loop over packed sequences, for the recurrences that have no op of their own."""

from collections.abc import Callable

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import offsets_of, required_lod
from newir.translator.region_draft import RegionDraft
from newir.translator.settings import as_integer
from newir.translator.transcribers.control_flow import repeat_while
from newir_core.ir import Value
from newir_core.ir.types import int64

Inside = Callable[[Value], Value]  # brings an outer value into the loop


def padded(rows: Value, offsets: Value) -> Value:
    return ops.sequence_pad(rows, offsets, ops.full([1], 0, rows.dtype))


def over_time(
    op: LegacyOp, rows: Value, states: list[Value], step: Callable[..., list[Value]], is_reverse: bool = False
) -> Value:
    """The first state at each row of the op's `X`.

    `step` gives the next states, from an `Inside`, one of the rows for each sequence, and the states.
    """
    offsets = offsets_of(op.input("X"))
    steps = padded(ops.sequence_reverse(rows, offsets) if is_reverse else rows, offsets)
    count, length = steps.dims[:2]
    first, end = as_integer(0), as_integer(length)
    times = ops.reshape(ops.progression(first, as_integer(1), length, int64), [1, length, 1])

    def turn(draft: RegionDraft, old: dict[str, Value]) -> dict[str, Value | None]:
        time, given = old["time"], ops.gather(draft.capture(steps), old["time"], 1)
        new = step(draft.capture, given, *(old[str(number)] for number in range(len(states))))
        history = ops.where(draft.capture(times) == time, ops.unsqueeze(new[0], [1]), old["history"])
        return variables(time + 1, draft.capture(end), history, new)

    def variables(time: Value, end: Value, history: Value, states: list[Value]) -> dict[str, Value | None]:
        return {"time": time, "goes on": time < end, "history": history, **{str(n): x for n, x in enumerate(states)}}

    width = states[0].dims[1]
    initial = variables(first, end, ops.full([count, length, width], 0, rows.dtype), states)
    history = repeat_while(op, initial, "goes on", turn, initial)["history"]
    result = with_shape(ops.sequence_unpad(history, offsets[1:] - offsets[:-1])[0], (rows.dims[0], width))
    return ops.with_lod(ops.sequence_reverse(result, offsets) if is_reverse else result, required_lod(op.input("X")))

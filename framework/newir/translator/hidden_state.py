"""Some of Paddle's kernels use other variables than their slots say. These rewrites bring the slots in line."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace

from newir.formats.legacy import BlockDesc, LegacyProgram, OpDesc, VarDesc, names_in, walk
from newir.ops.effects import TURN_NAME, is_effect_state
from newir.translator.gradient_blocks import with_hooks_in_forward_blocks
from newir.translator.hashed_tables import with_table_updates
from newir.translator.rings import with_rings


def _with_window(op: OpDesc) -> list[OpDesc]:
    """In training, the quantiser reads the scales that it has written before."""
    if op.attrs.get("is_test"):
        return [op]
    return [replace(op, inputs=op.inputs | {"InScales": op.outputs.get("OutScales", [])})]


def _with_true_condition(op: OpDesc) -> list[OpDesc]:
    """Without a scalar condition, Paddle looks at the block's inputs, and not at `Cond`."""
    if op.attrs.get("is_scalar_condition"):
        return [op]
    return [replace(op, inputs=op.inputs | {"Cond": op.inputs.get("Input", [])})]


def _with_turn(op: OpDesc) -> list[OpDesc]:
    """A variable that each of these ops reads and writes keeps them all, and in their order."""
    state = {"Turn": [TURN_NAME]}
    if isinstance(limit := op.attrs.get("first_n"), int) and limit > 0:
        state["Count"] = [f"{TURN_NAME}@{op.position}"]
    return [replace(op, inputs=op.inputs | state, outputs=state)]


def _with_print_aside(op: OpDesc) -> list[OpDesc]:
    """Its result is a plain copy, so whatever computes that again prints nothing."""
    source, results = names_in(op.inputs), names_in(op.outputs)
    copies = [OpDesc("assign", {"X": source}, {"Out": [name]}, {}, position=op.position) for name in results]
    return [*_with_turn(replace(op, inputs={"In": source})), *copies]


_REWRITES: dict[str, Callable[[OpDesc], list[OpDesc]]] = {
    **{f"conditional_block{form}": _with_true_condition for form in ("", "_infer", "_grad")},
    **dict.fromkeys(("assert", "pd_op.assert"), _with_turn),
    **dict.fromkeys(("print", "pd_op.print", "print_grad"), _with_print_aside),
    "fake_quantize_range_abs_max": _with_window,
}


def _rewritten(ops: Sequence[OpDesc]) -> list[OpDesc]:
    result = []
    for op in ops:
        op = replace(op, blocks=[BlockDesc(_rewritten(x.ops), x.local) for x in op.blocks]) if op.blocks else op
        result += _REWRITES[op.type](op) if op.type in _REWRITES else [op]
    return result


def with_hidden_state(legacy: LegacyProgram) -> LegacyProgram:
    legacy = with_rings(legacy)
    is_plain = all(_REWRITES[op.type](op) == [op] for op in walk(legacy.ops) if op.type in _REWRITES)
    ops = with_table_updates(legacy.ops if is_plain else _rewritten(legacy.ops))
    rewritten = copy(legacy)
    rewritten.ops = with_hooks_in_forward_blocks(ops)
    if rewritten.ops is legacy.ops:
        return legacy
    state = {name for op in walk(ops) for name in names_in(op.outputs) if is_effect_state(name)}
    rewritten.variables = legacy.variables | {name: VarDesc(name, "int64", is_weight=True) for name in state}
    return rewritten

"""Paddle 2's `pylayer` and its gradient op each run a block once, so the block's ops take their place."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

from newir.formats.legacy import GRAD, NO_VARIABLE, BlockDesc, LegacyProgram, OpDesc, walk
from newir.translator.pairing import without_grad


def _renamed(op: OpDesc, names: Mapping[str, str]) -> OpDesc:
    inputs, outputs = ({slot: [names.get(x, x) for x in xs] for slot, xs in y.items()} for y in (op.inputs, op.outputs))
    blocks = [replace(block, ops=[_renamed(x, names) for x in block.ops]) for block in op.blocks]
    return replace(op, inputs=inputs, outputs=outputs, blocks=blocks)


def _backward_ops(op: OpDesc) -> list[OpDesc]:
    """The block has the plain name for a gradient that is outside only a part of a sum."""
    outer = [*op.inputs.get("Out" + GRAD, ()), *op.outputs.get("Input" + GRAD, ())]
    names = {name: f"{name}@{op.position}" for name in op.blocks[0].local if GRAD in name}
    names |= {without_grad(name) + GRAD: name for name in outer if name != NO_VARIABLE}
    return [_renamed(x, names) for x in op.blocks[0].ops]


def _inlined(ops: Sequence[OpDesc], local: frozenset[str] = frozenset()) -> BlockDesc:
    result = []
    for op in ops:
        blocks = [_inlined(block.ops, block.local) for block in op.blocks]
        if op.type == "pylayer" and blocks:
            result += blocks[0].ops
            local |= blocks[0].local
        else:
            result.append(replace(op, blocks=blocks))
    return BlockDesc(result, local)


def with_pylayers_inlined(legacy: LegacyProgram) -> LegacyProgram:
    """A gradient op in a branch or a loop stays, and is reported."""
    if not any(op.type in ("pylayer", "pylayer_grad") for op in walk(legacy.ops)):
        return legacy
    inlined = copy(legacy)
    parts = (_backward_ops(op) if op.type == "pylayer_grad" and op.blocks else [op] for op in legacy.ops)
    inlined.ops = _inlined([op for part in parts for op in part]).ops
    return inlined

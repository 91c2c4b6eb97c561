"""Paddle 2's `pylayer` and its gradient op each run a block once, so the block's ops take their place.

In a branch or a loop, the gradient op does not run. There a `custom_gradient` op follows the forward function's ops,
and `gradient_blocks` gives it the backward function.
"""

from collections.abc import Mapping, Sequence, Set
from copy import copy
from dataclasses import replace

from newir.formats.legacy import GRAD, NO_VARIABLE, BlockDesc, LegacyProgram, OpDesc, walk
from newir.translator.pairing import without_grad
from newir.translator.variables import access_of

CUSTOM_GRADIENT = "custom_gradient"
BACKWARD_BLOCK = "backward_block"


def _renamed(op: OpDesc, names: Mapping[str, str]) -> OpDesc:
    inputs, outputs = ({slot: [names.get(x, x) for x in xs] for slot, xs in y.items()} for y in (op.inputs, op.outputs))
    blocks = [replace(block, ops=[_renamed(x, names) for x in block.ops]) for block in op.blocks]
    return replace(op, inputs=inputs, outputs=outputs, blocks=blocks)


def _backward_ops(op: OpDesc) -> list[OpDesc]:
    """The block has the plain name for a gradient that is outside only a part of a sum. What it leaves out is zero."""
    block, given = op.blocks[0], op.inputs.get("Out" + GRAD, ())
    written = access_of(replace(block, local=frozenset())).written
    names = {name: f"{name}@{op.position}" for name in (*block.local, *written) if GRAD in name}
    names |= {without_grad(name) + GRAD: name for name in given if name != NO_VARIABLE}
    result = [_renamed(x, names) for x in block.ops]
    for name in op.outputs.get("Input" + GRAD, ()):
        if name != NO_VARIABLE:
            owner = without_grad(name)
            type, source = ("assign", names[owner + GRAD]) if owner + GRAD in written else ("fill_zeros_like", owner)
            result.append(OpDesc(type, {"X": [source]}, {"Out": [name]}, {}, position=op.position))
    return result


def backward_key(op: OpDesc) -> int | str | None:
    """What a `custom_gradient` op and its `pylayer_grad` have in common."""
    key = op.attrs.get(BACKWARD_BLOCK)
    return key if isinstance(key, int | str) else None


def custom_gradient(op: OpDesc, inputs: list[str], results: Mapping[str, str], key: object) -> OpDesc:
    """It copies each value of `results` to its key. The `pylayer_grad` whose block is `key` differentiates that."""
    slots = {"X": inputs, "Value": list(results.values())}
    return OpDesc(CUSTOM_GRADIENT, slots, {"Out": list(results)}, {BACKWARD_BLOCK: key}, position=op.position)


def _forward_ops(op: OpDesc, block: BlockDesc, nested: Set[object]) -> BlockDesc:
    """A function that overwrites an input has lost the value that the gradient is for, and so is reported."""
    inputs, numbers = op.inputs.get("Input", []), op.attrs.get("blocks")
    key = numbers[1] if isinstance(numbers, list) and len(numbers) > 1 else None
    if key not in nested or not set(inputs).isdisjoint(access_of(block).written):
        return block
    results = {name: f"{name}@{op.position}" for name in op.outputs.get("Out", ())}
    ops = [*(_renamed(x, results) for x in block.ops), custom_gradient(op, inputs, results, key)]
    return BlockDesc(ops, block.local.union(results.values()))


def _inlined(ops: Sequence[OpDesc], local: frozenset[str], nested: Set[object]) -> BlockDesc:
    """`nested` has the numbers of the backward blocks that gradient blocks run."""
    result = []
    for op in ops:
        blocks = [_inlined(block.ops, block.local, nested) for block in op.blocks]
        if op.type == "pylayer" and blocks:
            function = _forward_ops(op, blocks[0], nested)
            result += function.ops
            local |= function.local
        else:
            result.append(replace(op, blocks=blocks))
    return BlockDesc(result, local)


def with_pylayers_inlined(legacy: LegacyProgram) -> LegacyProgram:
    if not any(op.type in ("pylayer", "pylayer_grad") for op in walk(legacy.ops)):
        return legacy
    inlined = copy(legacy)
    ops = [x for op in legacy.ops for x in (_backward_ops(op) if op.type == "pylayer_grad" and op.blocks else [op])]
    nested = {backward_key(op) for op in walk(ops) if op.type == "pylayer_grad"} - {None}
    inlined.ops = _inlined(ops, frozenset(), nested).ops
    return inlined

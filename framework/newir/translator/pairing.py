"""Finds the forward op of each gradient op. Files do not say, but the names of the variables do."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from newir.formats.legacy import GRAD, NO_VARIABLE, OpDesc

_LATER_PASS = re.compile("^(grad/)+")
_QUANTIZERS = (
    "fake_channel_wise_quantize_dequantize_abs_max",
    "fake_quantize_dequantize_abs_max",
    "fake_quantize_dequantize_moving_average_abs_max",
    "moving_average_abs_max_scale",
)
_IRREGULAR = {
    "cross_entropy_grad2": ("cross_entropy2",),
    "stright_throuth_estimator_grad": _QUANTIZERS,
    "straight_through_estimator_grad": _QUANTIZERS,
}


def is_higher_gradient(type: str) -> bool:
    return type.removesuffix("_").endswith(("_grad_grad", "_double_grad", "_triple_grad"))


def forward_types(type: str) -> tuple[str, ...]:
    """The types of op that this type can be the first gradient of."""
    if is_higher_gradient(type):
        return ()
    return _IRREGULAR.get(type) or ((type.removesuffix("_grad"),) if type.endswith("_grad") else ())


def without_grad(name: str) -> str:
    """The variable or the slot that a gradient belongs to, such as x for x@GRAD@RENAME@1.

    Where the name is taken, a later backward pass puts grad/ before it.
    """
    return _LATER_PASS.sub("", name.partition(GRAD)[0]) if GRAD in name else name


def as_gradient_op(op: OpDesc) -> OpDesc:
    """The gradient of `select_input` is saved as a `select_output`."""
    if op.type != "select_output" or not any(GRAD in name for name in op.outputs.get("Out", ())):
        return op
    inputs = {"Mask": op.inputs.get("Mask", []), "Out" + GRAD: op.inputs.get("X", [])}
    return replace(op, type="select_input_grad", inputs=inputs, outputs={"X" + GRAD: op.outputs["Out"]})


def _mentions(op: OpDesc) -> Iterator[tuple[str, str]]:
    for slot, names in (*op.inputs.items(), *op.outputs.items()):
        yield from ((without_grad(slot), without_grad(name)) for name in names if name != NO_VARIABLE)


def _agree(forward: OpDesc, backward: OpDesc) -> bool:
    """Whether what the gradient op has kept is this op's."""
    slots, attrs = forward.outputs | forward.inputs, forward.attrs
    kept = [(slots[slot], names) for slot, names in backward.inputs.items() if names and slot in slots]
    return all(set(names) <= set(own) for own, names in kept) and all(
        name.startswith("op_") or repr(attrs.get(name, setting)) == repr(setting)
        for name, setting in backward.attrs.items()
    )


def find_forward_ops(ops: Iterable[OpDesc]) -> dict[OpDesc, OpDesc]:
    """By gradient op. Of equal candidates, the last one that is still free is taken, since gradients run backward."""
    ops = list(ops)
    wanted = {type for op in ops for type in forward_types(op.type)}
    mentioning: dict[tuple[str, str, str], list[OpDesc]] = {}
    found: dict[OpDesc, OpDesc] = {}
    taken: set[OpDesc] = set()
    for op in ops:
        if types := forward_types(op.type):
            mentions = set(_mentions(op))
            groups = [group for type in types for key in mentions if (group := mentioning.get((type, *key)))]
            # Shared weights have long lists, and the others say as much.
            fewest = min(map(len, groups), default=0)
            candidates = {x for group in groups if len(group) <= 2 * fewest for x in group if _agree(x, op)}
            if candidates:
                found[op] = max(candidates, key=lambda x: (len(mentions & {*_mentions(x)}), x not in taken, x.position))
                taken.add(found[op])
        if op.type in wanted:
            for key in set(_mentions(op)):
                mentioning.setdefault((op.type, *key), []).append(op)
    return found

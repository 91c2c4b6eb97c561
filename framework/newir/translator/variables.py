"""Which outer variables the blocks of a branch or a loop read and write. The op's own lists cannot be trusted."""

from typing import NamedTuple

from newir.formats.legacy import BlockDesc, OpDesc, names_in
from newir.ops.effects import is_effect_state

# The slots that branches and loops need for themselves.
CONTROL_SLOTS = {
    "while": ("Condition",),
    "conditional_block": ("Cond",),
    "conditional_block_infer": ("Cond",),
    "recurrent": ("inputs", "initial_states"),
}


class Access(NamedTuple):
    """`read` are those whose value from before matters."""

    read: list[str]
    written: list[str]


def is_idle(op: OpDesc) -> bool:
    """A loop assigns each variable that it does not change to itself."""
    return op.type == "assign" and op.inputs.get("X") == op.outputs.get("Out")


def access_of_op(op: OpDesc) -> Access:
    if op.type == "clip_gradient":  # as a write, it would have a loop clip the sum over its turns
        return Access(names_in(op.inputs), [])
    if op.type not in CONTROL_SLOTS:
        changed = names_in(op.outputs) if op.type == "write_to_array" else []
        return Access([*names_in(op.inputs), *changed], names_in(op.outputs))
    own, inner = [x for slot in CONTROL_SLOTS[op.type] for x in op.inputs.get(slot, ())], map(access_of, op.blocks)
    read, written = ([name for names in lists for name in names] for lists in zip(Access(own, []), *inner, strict=True))
    if op.type == "recurrent":
        written = [*op.outputs.get("outputs", []), *filter(is_effect_state, written)]
    return Access(list(dict.fromkeys(read)), list(dict.fromkeys(written)))


def access_of(block: BlockDesc) -> Access:
    read: dict[str, None] = {}
    written: dict[str, None] = {}
    surely_written: set[str] = set()
    for op in block.ops:
        if not is_idle(op):
            access = access_of_op(op)
            read |= {name: None for name in access.read if name not in surely_written}
            written |= dict.fromkeys(access.written)
            surely_written.update(access.written)
    return Access(*([name for name in names if name not in block.local] for names in (read, written)))

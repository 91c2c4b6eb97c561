"""`pyramid_hash_grad` gives no gradient, but takes a step of SGD on its table. That leaves out the forward op's factor.

In a branch or a loop, the forward op reads a copy of the table. The step follows the outermost gradient op, which
gives that copy's gradient, summed over all turns.
"""

from collections.abc import Mapping
from dataclasses import replace

from newir.formats.legacy import GRAD, BlockDesc, OpDesc, walk
from newir.translator.pairing import find_forward_ops
from newir.translator.pylayers import BACKWARD_BLOCK, custom_gradient
from newir.translator.variables import access_of_op

_TABLES = "Tables"


def _assign(source: str, result: str, beside: OpDesc) -> OpDesc:
    return OpDesc("assign", {"X": [source]}, {"Out": [result]}, {}, position=beside.position)


def _step(op: OpDesc, grad: list[str]) -> list[OpDesc]:
    table = op.inputs["W"]
    return [
        OpDesc("scale", {"X": grad}, {"Out": grad}, {"scale": op.attrs.get("lr", 0.0)}, position=op.position),
        OpDesc("elementwise_sub", {"X": table, "Y": grad}, {"Out": table}, {}, position=op.position),
    ]


def _with_update(op: OpDesc) -> list[OpDesc]:
    if op.type != "pyramid_hash_grad" or len(op.inputs.get("W", ())) != 1:
        return [op]
    if not op.attrs.get("is_training"):
        op = replace(op, inputs={f"Unscaled{GRAD}" if x == f"Out{GRAD}" else x: y for x, y in op.inputs.items()})
    grad = [f"{op.inputs['W'][0]}{GRAD}@HASHED"]
    return [replace(op, outputs={"W" + GRAD: grad}), *_step(op, grad)]


def _as_pylayer(forward: OpDesc, backward: OpDesc, table: str) -> dict[OpDesc, list[OpDesc]]:
    """What the two ops become, so that the result's gradient reaches the unscaled rows as it is."""
    (result,), key = forward.outputs["Out"], f"hash {forward.position}"
    scaled, rows = f"{result}@scaled", f"{result}@rows"
    outputs = forward.outputs | {"Out": [scaled], "Unscaled": [rows]}
    reading = replace(forward, inputs=forward.inputs | {"W": [table]}, outputs=outputs)
    function = BlockDesc([_assign(result + GRAD, rows + GRAD, backward)], frozenset([rows + GRAD]))
    slots = {"Out" + GRAD: backward.inputs.get("Out" + GRAD, [])}, {"Input" + GRAD: [rows + GRAD]}
    return {
        forward: [reading, custom_gradient(forward, [rows], {result: scaled}, key)],
        backward: [OpDesc("pylayer_grad", *slots, {BACKWARD_BLOCK: key}, [function], backward.position)],
    }


def _with_replaced(op: OpDesc, new: Mapping[OpDesc, list[OpDesc]]) -> OpDesc:
    def block(old: BlockDesc) -> BlockDesc:
        added = (y.inputs["X"] + y.inputs["Value"] for x in old.ops for y in new.get(x, ()) if "Value" in y.inputs)
        return BlockDesc([y for x in old.ops for y in new.get(x) or [_with_replaced(x, new)]], old.local.union(*added))

    return replace(op, blocks=list(map(block, op.blocks))) if op.blocks else op


def with_table_updates(ops: list[OpDesc]) -> list[OpDesc]:
    """One whose table the forward block writes or declares stays in its gradient block, and is reported."""
    if not any(op.type == "pyramid_hash_grad" for op in walk(ops)):
        return ops
    forwards = find_forward_ops(op for op in walk(ops) if op.blocks or op.type.startswith("pyramid_hash"))
    nested: dict[OpDesc, list[OpDesc]] = {}
    before: dict[OpDesc, list[OpDesc]] = {}
    steps: dict[OpDesc, dict[str, OpDesc]] = {}
    for outer in (op for op in ops if op.blocks and op in forwards):
        access, inside = access_of_op(forwards[outer]), set(walk([forwards[outer]]))
        for op in (x for x in walk([outer]) if x.type == "pyramid_hash_grad" and forwards.get(x) in inside):
            table, forward = op.inputs.get("W", []), forwards[op]
            if len(table) == len(forward.outputs.get("Out", ())) == 1 and table[0] in {*access.read} - {
                *access.written
            }:
                copy = f"{table[0]}@for {forward.position}"
                nested |= _as_pylayer(forward, op, copy)
                before.setdefault(forwards[outer], []).append(_assign(table[0], copy, forward))
                steps.setdefault(outer, {})[copy] = op
    result = []
    for op in ops:
        own, copies = _with_replaced(op, nested), steps.get(op, {})
        if copies:
            grads = {_TABLES + GRAD: [x + GRAD for x in copies]}
            own = replace(own, inputs=own.inputs | {_TABLES: list(copies)}, outputs=own.outputs | grads)
        result += [*before.get(op, ()), *_with_update(own), *(x for y in copies for x in _step(copies[y], [y + GRAD]))]
    return result

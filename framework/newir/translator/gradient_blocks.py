"""The gradient block of a branch or a loop is not translated, since the forward block is differentiated.

So an op in it that clips or prints a gradient moves to the forward block, as one that does so to the gradient of its
result. A `pylayer`'s backward function moves there too, as the block of its `custom_gradient` op.
State cannot flow backward, but a gradient does. So a print's turn and count travel as those of stand-ins.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from newir.formats.legacy import DTYPE_NAMES, GRAD, BlockDesc, OpDesc, names_in, walk
from newir.ops.effects import is_effect_state
from newir.translator.pairing import find_forward_ops, without_grad
from newir.translator.pylayers import CUSTOM_GRADIENT, backward_key
from newir.translator.variables import access_of, access_of_op, is_idle

STAND_INS = "StandIns"
_CODES = {name: code for code, name in DTYPE_NAMES.items()}


def _is_hook(op: OpDesc) -> bool:
    """Paddle clips a gradient in place."""
    return op.type in ("print", "print_grad") or (op.type == "clip" and op.inputs.get("X") == op.outputs.get("Out"))


def lost_ops(op: OpDesc) -> list[OpDesc]:
    """Those in a gradient op's block that do more than to differentiate."""
    return [x for x in walk([op]) if _is_hook(x) or x.type in ("pyramid_hash_grad", "pylayer_grad")]


def _has_lost_ops(op: OpDesc) -> bool:
    return bool(op.blocks and op.type.endswith("_grad") and lost_ops(op))


def _forward_blocks(ops: Sequence[OpDesc]) -> Iterator[BlockDesc]:
    for op in ops:
        for block in () if op.type.endswith("_grad") else op.blocks:
            yield block
            yield from _forward_blocks(block.ops)


def _temporaries(ops: Sequence[OpDesc]) -> set[str]:
    """The variables that one op in a forward block makes, and so those whose gradient has one place."""
    writers = Counter(name for op in walk(ops) if not op.blocks for name in names_in(op.outputs))
    names: set[str] = set()
    for block in _forward_blocks(ops):
        written = {name for op in block.ops if not op.blocks for name in names_in(op.outputs) if writers[name] == 1}
        names |= written.difference(access_of(block).read)
    return names


def _gradients_in(op: OpDesc) -> list[str]:
    return [name for name in names_in(op.inputs) + names_in(op.outputs) if GRAD in name]


def _hooked_gradient(op: OpDesc) -> str:
    return next(iter(op.inputs.get("X") or op.inputs.get("In") or ()), "")


def _places_beside_blocks(ops: Sequence[OpDesc]) -> dict[OpDesc, tuple[int, str]]:
    """A variable that an inner loop or branch overwrites has a gradient before that op's gradient op, and one after.

    A hook on either belongs on the other side of the forward op, which is given by its position.
    """
    blocked = [op for op in walk(ops) if op.blocks]
    forwards, places = find_forward_ops(blocked), {}
    for block in (block for op in blocked if op in forwards for block in op.blocks):
        for side, order in [("after", block.ops[::-1]), ("before", block.ops)]:
            neighbours: dict[str, OpDesc] = {}
            for op in order:
                if not _is_hook(op):
                    neighbours |= {} if is_idle(op) else dict.fromkeys(map(without_grad, _gradients_in(op)), op)
                elif (other := neighbours.get(without_grad(grad := _hooked_gradient(op)))) in forwards:
                    is_beside = grad in names_in(other.inputs if side == "after" else other.outputs)
                    if is_beside and without_grad(grad) in access_of_op(forwards[other]).written:
                        places[op] = forwards[other].position, side
    return places


def _last_clips(forward: BlockDesc, backward: BlockDesc) -> list[OpDesc]:
    """Those on the finished gradient of a variable as it came into the forward block."""
    incoming, clips = set(access_of(replace(forward, local=frozenset())).read), []
    for op in reversed(backward.ops):
        owners = set(map(without_grad, _gradients_in(op)))
        if op.type == "clip" and _is_hook(op) and len(owners) == 1 and owners <= incoming:
            clips.append(op)
        else:
            incoming -= owners
    return clips


def _move_outer_clips(ops: Sequence[OpDesc], moved: dict[BlockDesc, list[OpDesc]]) -> None:
    """`moved` gains the new ops of each block that changes."""
    for backward, forward in find_forward_ops(op for op in ops if op.blocks).items():
        for source, target in zip(backward.blocks, forward.blocks, strict=False):
            clips = _last_clips(target, source)
            slots = [{"X": [without_grad(op.inputs["X"][0])]} for op in clips]
            hooks = [replace(op, type="clip_gradient", inputs=x, outputs=x) for op, x in zip(clips, slots, strict=True)]
            moved[source], moved[target] = [op for op in source.ops if op not in clips], hooks + target.ops
            _move_outer_clips([*target.ops, *source.ops], moved)


def _with_blocks(ops: Sequence[OpDesc], moved: Mapping[BlockDesc, list[OpDesc]]) -> list[OpDesc]:
    def block(old: BlockDesc) -> BlockDesc:
        return replace(old, ops=_with_blocks(moved.get(old, old.ops), moved))

    return [replace(op, blocks=list(map(block, op.blocks))) if op.blocks else op for op in ops]


def _made(type: str, inputs: list[str], result: str, beside: OpDesc, **attrs: object) -> OpDesc:
    return OpDesc(type, {"X": inputs} if inputs else {}, {"Out": [result]}, attrs, position=beside.position)


def _casts(pairs: Iterable[tuple[str, str]], dtype: str, beside: OpDesc) -> list[OpDesc]:
    return [_made("cast", [source], result, beside, out_dtype=_CODES[dtype]) for source, result in pairs]


def _with_function(op: OpDesc, function: BlockDesc, stand_ins: Mapping[str, str]) -> OpDesc:
    """The `custom_gradient` op with its backward function, and with all that this reads in its slots."""
    grads, names = {state: name + GRAD for state, name in stand_ins.items()}, list(stand_ins.values())
    taking = _casts(zip(grads.values(), grads, strict=True), "int64", op)
    block = replace(function, ops=[*taking, *function.ops, *_casts(grads.items(), "float64", op)])
    outputs = [*op.outputs["Out"], *names]
    saved = [x for x in access_of(block).read if x not in outputs and x.removesuffix(GRAD) not in outputs]
    inputs = {slot: [*xs, *names] for slot, xs in op.inputs.items()} | {"Saved": saved}
    return replace(op, inputs=inputs, outputs={"Out": outputs}, blocks=[block])


class _Mover:
    def __init__(self, ops: Sequence[OpDesc]) -> None:
        self._temporaries, self._places = _temporaries(ops), _places_beside_blocks(ops)
        self._hooks: dict[str | tuple[int, str], list[OpDesc]] = {}  # by temporary or by place
        self._waiting = {backward_key(op): op for op in walk(ops) if op.type == CUSTOM_GRADIENT}
        self._completed: dict[object, OpDesc] = {}
        self.starts: list[OpDesc] = []

    def _stripped(self, op: OpDesc, stand_ins: dict[str, str], suffix: str) -> list[OpDesc]:
        """The op of a gradient block, or nothing if it moves. `stand_ins` gains the state that it needs."""
        if op.type == "pylayer_grad":
            if not op.blocks or (key := backward_key(op)) not in self._waiting:
                return [op]
            states = filter(is_effect_state, access_of(op.blocks[0]).written)
            own = {state: stand_ins.setdefault(state, state + suffix) for state in states}
            self._completed[key] = _with_function(self._waiting[key], op.blocks[0], own)
            return [replace(op, type=CUSTOM_GRADIENT + "_grad", blocks=[])]  # it still tells what has a gradient
        if op.blocks:
            blocks = [[y for x in block.ops for y in self._stripped(x, stand_ins, suffix)] for block in op.blocks]
            return [replace(op, blocks=[replace(old, ops=new) for old, new in zip(op.blocks, blocks, strict=True)])]
        name = without_grad(grad := _hooked_gradient(op))
        if not _is_hook(op) or GRAD not in grad or (name not in self._temporaries and op not in self._places):
            return [op]
        slots = {"X": [name]}
        for slot in filter(op.outputs.get, ("Turn", "Count")):
            slots[slot] = [stand_ins.setdefault(x, x + suffix) for x in op.outputs[slot]]
        if op.type == "clip":
            hook = OpDesc("clip_gradient", slots, slots, op.attrs, position=op.position)
        else:
            attrs = op.attrs | {"gradient_name": grad, "is_forward": False}
            hook = OpDesc("print_gradient", slots, slots, attrs, position=op.position)
        self._hooks.setdefault(name if name in self._temporaries else self._places[op], []).insert(0, hook)
        return []

    def taken_from(self, op: OpDesc) -> list[OpDesc]:
        """The gradient op without its hooks, between the ops that hand it the state and take that back."""
        stand_ins: dict[str, str] = {}
        (op,) = self._stripped(op, stand_ins, f"@for {op.position}")
        grads = {state: name + GRAD for state, name in stand_ins.items()}
        self.starts += [
            _made("fill_constant", [], x, op, shape=[], dtype=_CODES["float64"]) for x in stand_ins.values()
        ]
        slot = {STAND_INS + GRAD: list(grads.values())}
        inputs = op.inputs | slot | {STAND_INS: list(stand_ins.values())}
        return [
            *_casts(grads.items(), "float64", op),
            replace(op, inputs=inputs, outputs=op.outputs | slot) if grads else op,
            *_casts(zip(grads.values(), grads, strict=True), "int64", op),
        ]

    def placed_in(self, ops: Sequence[OpDesc]) -> list[OpDesc]:
        result = []
        for op in ops:
            if op.blocks:
                before, after = (self._hooks.get((op.position, side), ()) for side in ("before", "after"))
                result += [
                    *before,
                    replace(op, blocks=[replace(x, ops=self.placed_in(x.ops)) for x in op.blocks]),
                    *after,
                ]
            else:
                own = self._completed.get(backward_key(op), op) if op.type == CUSTOM_GRADIENT else op
                result += [own, *(hook for name in names_in(op.outputs) for hook in self._hooks.get(name, ()))]
        return result


def with_hooks_in_forward_blocks(ops: list[OpDesc]) -> list[OpDesc]:
    """Prints must have their turns already. A hook that has no one place in a forward block stays, and is reported."""
    if not any(map(_has_lost_ops, ops)):
        return ops
    mover, moved = _Mover(ops), dict[BlockDesc, list[OpDesc]]()
    _move_outer_clips(ops, moved)
    ops = [new for op in _with_blocks(ops, moved) for new in (mover.taken_from(op) if _has_lost_ops(op) else [op])]
    return [*mover.starts, *mover.placed_in(ops)]

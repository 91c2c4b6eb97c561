"""`coalesce_tensor` makes tensors pieces of one buffer, so that a write to either shows in the other.

Values do not share memory. So the buffer is put together before each read, and taken apart after each write.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from math import prod
from typing import Any

from newir.formats.legacy import DTYPE_NAMES, BlockDesc, OpDesc, VarDesc, names_in, walk
from newir.ops.io import declared_type
from newir.translator.growth import Growth
from newir.translator.harmless import is_harmless

OBSTACLE = "@obstacle"
_TYPES = ("coalesce_tensor", "pd_op.coalesce_tensor")
_WIDTHS = ("size_of_dtype", "user_defined_size_of_dtype")
_CPU_ALIGNMENT = 4096
_SETTINGS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("copy_data", "set_constant", "persist_output", "check_name", "use_align", "align_size"), int),
    **dict.fromkeys(_WIDTHS, int),
    **dict.fromkeys(("concated_shapes", "concated_ranks"), list),  # they repeat the pieces' shapes
    "constant": (int, float),
    "dtype": (int, str),
}


def _mentioned(op: OpDesc) -> list[str]:
    return names_in(op.inputs) + names_in(op.outputs)


def _outputs(op: OpDesc) -> tuple[list[str], list[str]]:
    """The pieces and the buffer."""
    pieces, whole = ("0", "1") if op.type.startswith("pd_op.") else ("Output", "FusedOutput")
    return op.outputs.get(pieces, []), op.outputs.get(whole, [])


class _Buffer:
    def __init__(self, op: OpDesc, pieces: Sequence[VarDesc]) -> None:
        self.op, self._pieces, (self.name,) = op, pieces, _outputs(op)[1]
        width = max(op.attrs.get(name) or -1 for name in _WIDTHS)
        width = width if width > 0 else declared_type((), pieces[0].dtype).dtype.itemsize
        step = (op.attrs.get("align_size") or -1) if op.attrs.get("use_align", True) else 1
        step = step if step > 0 else _CPU_ALIGNMENT
        self._starts = list(accumulate((-(-prod(x.shape) * width // step) * step // width for x in pieces), initial=0))

    def _made(self, type: str, inputs: dict[str, list[str]], result: str, **attrs: Any) -> OpDesc:
        return OpDesc(type, inputs, {"Out": [result]}, attrs, position=self.op.position)

    def _part(self, result: str, start: int, end: int) -> OpDesc:
        return self._made("slice", {"Input": [self.name]}, result, axes=[0], starts=[start], ends=[end])

    @property
    def temporaries(self) -> list[str]:
        """For each piece, its elements and the padding after them."""
        return [f"{self.name}@PART{number}" for number in range(2 * len(self._pieces))]

    def created(self) -> Iterator[OpDesc]:
        """What Paddle leaves unwritten is zeros."""
        attrs, keeps = self.op.attrs, self.op.attrs.get("copy_data")
        fills = attrs.get("set_constant") and not keeps
        value = attrs.get("constant", 0.0) if fills else 0.0
        shape, dtype = self._starts[-1:], self._pieces[0].dtype
        yield self._made("fill_constant", {}, self.name, shape=shape, value=value, dtype=dtype)
        if keeps:
            for source, piece in zip(names_in(self.op.inputs), self._pieces, strict=True):
                yield self._made("assign", {"X": [source]}, piece.name)
        else:
            yield from self.taken_apart(keeps_weights=bool(attrs.get("persist_output")) and not fills)

    def taken_apart(self, keeps_weights: bool = False) -> Iterator[OpDesc]:
        for piece, start, part in zip(self._pieces, self._starts, self.temporaries[::2], strict=False):
            if not (keeps_weights and piece.is_weight):
                yield self._part(part, start, start + prod(piece.shape))
                yield self._made("reshape", {"X": [part]}, piece.name, shape=list(piece.shape))

    def put_together(self) -> Iterator[OpDesc]:
        parts = self.temporaries
        for number, piece in enumerate(self._pieces):
            yield self._made("reshape", {"X": [piece.name]}, parts[2 * number], shape=[prod(piece.shape)])
            yield self._part(parts[2 * number + 1], self._starts[number] + prod(piece.shape), self._starts[number + 1])
        yield self._made("concat", {"X": parts}, self.name, axis=0)


class _Rewriter:
    def __init__(self, ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> None:
        self.buffers: dict[str, _Buffer] = {}
        self._variables, self._growth = variables, Growth(ops, "keeping its buffers and their pieces the same")
        self._used = {name for op in walk(ops) if op.type not in _TYPES for name in _mentioned(op)}
        self._makers = Counter(name for op in walk(ops) if op.type in _TYPES for name in names_in(op.outputs))

    def _obstacle(self, op: OpDesc) -> str:
        """Why the op's buffer cannot be shared with its pieces, if it cannot."""
        names, whole = _outputs(op)
        pieces = [self._variables[name] for name in names if name in self._variables]
        if len(whole) != 1 or not 0 < len(pieces) == len(names) == len(names_in(op.inputs)):
            return "it does not have one buffer, and a piece for each input"
        if any(self._makers[name] > 1 for name in names):
            return "a piece is in a second buffer"
        if any(size <= 0 for x in pieces for size in x.shape):
            return "a piece is empty or has an unknown size"
        stated = op.attrs.get("dtype", pieces[0].dtype)
        stated = DTYPE_NAMES.get(stated, stated) if isinstance(stated, int) else stated
        if any(x.dtype != stated for x in pieces):
            return f"its pieces are not all {stated}"
        odd = (x for x in op.attrs.items() if not (isinstance(x[1], _SETTINGS.get(x[0], ())) or is_harmless(*x)))
        return next((f"it has {name}={setting!r}" for name, setting in odd), "")

    def _in(self, names: Sequence[str]) -> list[_Buffer]:
        return [self.buffers[name] for name in dict.fromkeys(names) if name in self.buffers]

    def _block(self, block: BlockDesc) -> BlockDesc:
        ops = list(self.rewritten(block.ops, is_nested=True))
        buffers = self._in([name for op in block.ops if not op.blocks for name in _mentioned(op)])
        return BlockDesc(ops, block.local | {name for buffer in buffers for name in buffer.temporaries})

    def _created(self, op: OpDesc, is_nested: bool) -> Iterator[OpDesc]:
        if obstacle := "it is made inside a block" if is_nested else self._obstacle(op):
            yield replace(op, attrs=op.attrs | {OBSTACLE: obstacle})
        else:
            buffer = _Buffer(op, [self._variables[name] for name in _outputs(op)[0]])
            self.buffers[buffer.name] = buffer
            yield from buffer.created()

    def _counted(self, steps: Iterable[Iterable[OpDesc]]) -> list[OpDesc]:
        added = list(chain.from_iterable(steps))
        self._growth.add(len(added))
        return added

    def rewritten(self, ops: Sequence[OpDesc], is_nested: bool = False) -> Iterator[OpDesc]:
        for op in ops:
            if op.blocks:
                yield replace(op, blocks=list(map(self._block, op.blocks)))
                continue
            read, written = self._in(names_in(op.inputs)), self._in(names_in(op.outputs))
            yield from self._counted(buffer.put_together() for buffer in read)
            if op.type in _TYPES and not self._used.isdisjoint(_outputs(op)[1]):
                yield from self._created(op, is_nested)
            else:
                yield op
                yield from self._counted(buffer.taken_apart() for buffer in written)


def with_shared_buffers(ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> Sequence[OpDesc]:
    """Only for buffers that the program uses. The op of one that cannot be shared stays, with its `OBSTACLE`."""
    if not any(op.type in _TYPES for op in walk(ops)):
        return ops
    rewriter = _Rewriter(ops, variables)
    result = list(rewriter.rewritten(ops))
    return [*result, *(op for buffer in rewriter.buffers.values() for op in buffer.put_together())]

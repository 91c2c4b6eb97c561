"""`coalesce_tensor` makes tensors pieces of one buffer, so that a write to either shows in the other.

Values do not share memory. So the buffer is put together before each read, and taken apart after each write.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from math import prod
from typing import Any

from newir.formats.legacy import BlockDesc, OpDesc, VarDesc, names_in, walk
from newir.ops.io import declared_type

_TYPES = ("coalesce_tensor", "pd_op.coalesce_tensor")
_WIDTHS = ("size_of_dtype", "user_defined_size_of_dtype")
_CPU_ALIGNMENT = 4096


def _outputs(op: OpDesc) -> tuple[list[str], list[str]]:
    """The pieces and the buffer."""
    pieces, whole = ("0", "1") if op.type.startswith("pd_op.") else ("Output", "FusedOutput")
    return op.outputs.get(pieces, []), op.outputs.get(whole, [])


class _Buffer:
    def __init__(self, op: OpDesc, pieces: Sequence[VarDesc]) -> None:
        self.op, self._pieces, (self.name,) = op, pieces, _outputs(op)[1]
        width = max(op.attrs.get(name, -1) for name in _WIDTHS)
        width = width if width > 0 else declared_type((), pieces[0].dtype).dtype.itemsize
        step = op.attrs.get("align_size", -1) if op.attrs.get("use_align", True) else 1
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


def _rewritten(ops: Sequence[OpDesc], buffers: Sequence[_Buffer]) -> Iterator[OpDesc]:
    for op in ops:
        if op.blocks:
            local = {name for buffer in buffers for name in buffer.temporaries}
            yield replace(op, blocks=[BlockDesc(list(_rewritten(x.ops, buffers)), x.local | local) for x in op.blocks])
            continue
        yield from (new for buffer in buffers if buffer.name in names_in(op.inputs) for new in buffer.put_together())
        yield op
        yield from (new for buffer in buffers if buffer.name in names_in(op.outputs) for new in buffer.taken_apart())


def with_shared_buffers(ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> Sequence[OpDesc]:
    """Only for buffers that the program uses, whose pieces have known sizes and are in no other."""
    makers = [op for op in ops if op.type in _TYPES]
    if not makers:
        return ops
    used = {name for op in walk(ops) if op.type not in _TYPES for name in names_in(op.inputs) + names_in(op.outputs)}
    shared = Counter(name for op in makers for name in names_in(op.outputs))
    buffers: list[_Buffer] = []
    result: list[OpDesc] = []
    for op in ops:
        names, whole = _outputs(op) if op.type in _TYPES else ([], [])
        pieces = [variables[name] for name in names if name in variables and shared[name] == 1]
        is_known = 0 < len(pieces) == len(names) == len(names_in(op.inputs))
        is_known = is_known and all(isinstance(op.attrs.get(name, 0), int) for name in ("align_size", *_WIDTHS))
        if is_known and len(whole) == 1 and whole[0] in used and all(size > 0 for x in pieces for size in x.shape):
            buffers.append(_Buffer(op, pieces))
            result += buffers[-1].created()
        else:
            result += _rewritten([op], buffers)
    return [*result, *(op for buffer in buffers for op in buffer.put_together())]

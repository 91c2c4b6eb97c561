"""Beam search keeps its history in the LoDs of tensor arrays' elements, which our arrays do not hold.

So in such a program each array gets a twin, whose elements are those LoDs as matrices.
"""

from collections.abc import Iterator, Sequence, Set
from copy import copy
from dataclasses import replace

from newir.formats.legacy import BlockDesc, LegacyProgram, OpDesc, VarDesc, names_in, walk

_TWIN = "@LOD"


def with_array_lods(legacy: LegacyProgram) -> LegacyProgram:
    ops = list(walk(legacy.ops))
    if not any(op.type.startswith("beam_search") for op in ops):
        return legacy
    filled = {name for op in ops if op.type == "write_to_array" for name in names_in(op.outputs)}
    # What another op makes has no twin to go with it.
    filled -= {name for op in ops if op.type != "write_to_array" and not op.blocks for name in names_in(op.outputs)}
    twinned = copy(legacy)
    twinned.variables = legacy.variables | {x + _TWIN: VarDesc(x + _TWIN, "int64", is_array=True) for x in filled}
    twinned.ops = _rewritten(legacy.ops, filled)
    return twinned


def _rewritten(ops: Sequence[OpDesc], arrays: Set[str]) -> list[OpDesc]:
    return [new for op in ops for new in _with_twin(op, arrays)]


def _with_twin(op: OpDesc, arrays: Set[str]) -> Iterator[OpDesc]:
    def made(type: str, result: str, **inputs: list[str]) -> OpDesc:
        return OpDesc(type, inputs, {"Out": [result]}, {}, position=op.position)

    def block(old: BlockDesc) -> BlockDesc:
        return BlockDesc(_rewritten(old.ops, arrays), old.local | {name + _TWIN for name in old.local} | {_TWIN})

    x, out, index = (slots.get(slot, []) for slots, slot in [(op.inputs, "X"), (op.outputs, "Out"), (op.inputs, "I")])
    if op.type == "write_to_array" and not arrays.isdisjoint(out):
        yield from (made("pack_lod", _TWIN, X=x), made(op.type, out[0] + _TWIN, X=[_TWIN], I=index), op)
    elif op.type == "read_from_array" and out and not arrays.isdisjoint(x):
        yield from (made(op.type, _TWIN, X=[x[0] + _TWIN], I=index), op, made("unpack_lod", out[0], X=out, LoD=[_TWIN]))
    elif op.type == "beam_search_decode":
        yield replace(
            op, inputs=op.inputs | {"LoDs": [name + _TWIN for name in op.inputs.get("Ids", ()) if name in arrays]}
        )
    else:
        yield replace(op, blocks=list(map(block, op.blocks))) if op.blocks else op

"""Beam search, loops over sequences of sequences and fetches need the LoDs of arrays' elements, which ours do not hold.

So in such a program each array gets a twin, whose elements are those LoDs as matrices. A gradient has its owner's LoDs.
"""

from collections.abc import Iterator, Sequence, Set
from copy import copy
from dataclasses import replace

from newir.formats.legacy import GRAD, BlockDesc, LegacyProgram, OpDesc, VarDesc, names_in, walk
from newir.translator.pairing import without_grad

TWIN = "@LOD"
_WRITERS = ("write_to_array", "lod_tensor_to_array")


def _needs_twins(legacy: LegacyProgram, ops: Sequence[OpDesc]) -> bool:
    """A dynamic RNN's steps have LoDs if its input has two levels, or if it is given whole sequences."""
    if any(op.type.startswith("beam_search") for op in ops):
        return True
    whole = {name for op in ops if op.type == "reorder_lod_tensor_by_rank" for name in op.inputs.get("X", ())}
    has_inner_levels = any(x.lod_level > (0 if name in whole else 1) for name, x in legacy.variables.items())
    return has_inner_levels and any(op.type == "lod_rank_table" for op in ops)


def with_array_lods(legacy: LegacyProgram, fetched: Set[str]) -> LegacyProgram:
    ops = list(walk(legacy.ops))
    if not (_needs_twins(legacy, ops) or any(legacy.variables[name].lod_level for name in fetched)):
        return legacy
    filled = {name for op in ops if op.type in _WRITERS for name in op.outputs.get("Out", ()) if GRAD not in name}
    # What another op makes has no twin to go with it.
    filled -= {name for op in ops if op.type not in _WRITERS and not op.blocks for name in names_in(op.outputs)}
    twinned = copy(legacy)
    twinned.variables = legacy.variables | {x + TWIN: VarDesc(x + TWIN, "int64", is_array=True) for x in filled}
    twinned.ops = _rewritten(legacy.ops, filled)
    return twinned


def _rewritten(ops: Sequence[OpDesc], arrays: Set[str]) -> list[OpDesc]:
    return [new for op in ops for new in _with_twin(op, arrays)]


def _with_twin(op: OpDesc, arrays: Set[str]) -> Iterator[OpDesc]:
    def made(type: str, result: str, **inputs: list[str]) -> OpDesc:
        return OpDesc(type, inputs, {"Out": [result]}, {}, position=op.position)

    def block(old: BlockDesc) -> BlockDesc:
        return BlockDesc(_rewritten(old.ops, arrays), old.local | {name + TWIN for name in old.local} | {TWIN})

    def twins(names: Sequence[str]) -> list[str]:
        return [name + TWIN for name in map(without_grad, names) if name in arrays]

    x, out, index = (slots.get(slot, []) for slots, slot in [(op.inputs, "X"), (op.outputs, "Out"), (op.inputs, "I")])
    if op.type == "write_to_array" and not arrays.isdisjoint(out):
        yield from (made("pack_lod", TWIN, X=x), made(op.type, out[0] + TWIN, X=[TWIN], I=index), op)
    elif op.type == "read_from_array" and out and not arrays.isdisjoint(x):
        yield from (made(op.type, TWIN, X=[x[0] + TWIN], I=index), op, made("unpack_lod", out[0], X=out, LoD=[TWIN]))
    elif op.type == "lod_tensor_to_array" and not arrays.isdisjoint(out):
        yield replace(op, outputs=op.outputs | {"LoDs": twins(out)})
    elif op.type in ("lod_tensor_to_array", "reorder_lod_tensor_by_rank_grad"):
        yield replace(op, inputs=op.inputs | {"Owner": [without_grad(name) for name in x if GRAD in name]})
    elif op.type in ("beam_search_decode", "array_to_lod_tensor"):
        yield replace(op, inputs=op.inputs | {"LoDs": twins(op.inputs.get("Ids", x))})
    else:
        yield replace(op, blocks=list(map(block, op.blocks))) if op.blocks else op

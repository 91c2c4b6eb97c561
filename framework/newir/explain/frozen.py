"""A program as it was, noted down in a fraction of the time of a copy. Most snapshots are never looked at."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from newir.explain.case import Sources
from newir_core.ir import Block, Operation, Program, Region, TensorType, Value
from newir_core.ir.origin import Origin
from newir_core.utils.progress import tracked


class Note(NamedTuple):
    """Of one op. Its values may be erased by now, and serve only as keys."""

    id: int
    name: str
    origin: Origin
    operands: tuple[Value, ...]
    attrs: dict[str, Any]
    results: tuple[Value, ...]
    types: tuple[TensorType, ...]
    names: tuple[str | None, ...]
    regions: tuple[list["_BlockNote"], ...]


class _BlockNote(NamedTuple):
    arguments: list[tuple[Value, TensorType, str | None]]
    ops: list[Note]


class Thawed(NamedTuple):
    program: Program
    ids: Mapping[Operation, int]
    sources: Mapping[Operation, Sources]


def _note(op: Operation) -> Note:
    results = op.results
    types, names = tuple([x.type for x in results]), tuple([x.name for x in results])
    regions = tuple([list(map(_note_block, region.blocks)) for region in op.regions]) if op.regions else ()
    return Note(op.id, op.name, op.origin, op.operands, op.attrs, results, types, names, regions)


def _note_block(block: Block) -> _BlockNote:
    return _BlockNote([(x, x.type, x.name) for x in block.arguments], list(map(_note, block.ops)))


def all_notes(notes: Sequence[Note]) -> Iterator[Note]:
    for note in notes:
        yield note
        for blocks in note.regions:
            for block in blocks:
                yield from all_notes(block.ops)


class Frozen:
    """`sources` are by the ops' ids."""

    def __init__(self, program: Program) -> None:
        self.notes = [_note(op) for op in tracked(program.ops, "note the program down", len(program.body))]
        self.sources: dict[int, Sources] = {}
        self._thawed: Thawed | None = None
        self._lock = threading.Lock()

    def thaw(self) -> Thawed:
        """Every thread gets the same program."""
        if self._thawed is None:
            with self._lock:
                self._thawed = self._thawed or self._rebuild()
        return self._thawed

    def _rebuild(self) -> Thawed:
        values: dict[Value, Value] = {}
        ids: dict[Operation, int] = {}

        def make_block(note: _BlockNote) -> Block:
            block = Block()
            for old, type, name in note.arguments:
                values[old] = new = block.add_argument(type)
                new.name = name
            for inner in note.ops:
                block.insert(make(inner))
            return block

        def make(note: Note) -> Operation:
            regions = [Region(*map(make_block, blocks)) for blocks in note.regions]
            op = Operation(note.name, [values[x] for x in note.operands], note.attrs, note.types, regions, note.origin)
            for old, new, name in zip(note.results, op.results, note.names, strict=True):
                values[old], new.name = new, name
            ids[op] = note.id
            return op

        program = Program()
        for note in tracked(self.notes, "copy the program", len(self.notes)):
            program.body.insert(make(note))
        return Thawed(program, ids, {op: self.sources.get(number, frozenset()) for op, number in ids.items()})

"""Copies of a program between its passes, in which each op knows the user's ops that it descends from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from newir.explain.case import Sources
from newir.explain.difference import Line, difference
from newir.explain.frozen import Frozen, Note, Thawed, all_notes
from newir_cinn.prim import PRIMITIVES, Kind
from newir_core.ir import PARAMETER, Operation, Program
from newir_core.ir.journal import Entry, Stage

AS_WRITTEN = "as written"
_NONE: Sources = frozenset()


@dataclass(eq=False)
class Snapshot:
    """The program after `stage`. An op that a pass leaves alone has the same number in `ids` before and after.

    `op_count` leaves out the weights.
    """

    stage: Stage
    op_count: int
    thaw: Callable[[], Thawed]

    @property
    def program(self) -> Program:
        return self.thaw().program

    @property
    def ids(self) -> Mapping[Operation, int]:
        return self.thaw().ids

    @property
    def sources(self) -> Mapping[Operation, Sources]:
        return self.thaw().sources

    @property
    def name(self) -> str:
        return self.stage.name

    @property
    def rewrites(self) -> list[Entry]:
        return rewrites_of(self.stage)

    @property
    def entries(self) -> list[Entry]:
        """The pass's part of the journal: its rewrites, and what its rules declined."""
        return self.stage.entries

    def difference_from(self, before: "Snapshot") -> list[Line]:
        return difference(before, self)


def rewrites_of(stage: Stage) -> list[Entry]:
    return [entry for entry in stage.entries if entry.declined is None]


def _computes(name: str) -> bool:
    """A transpose that a pass pushes through the whole program must not make every op a descendant of all before it."""
    is_free = name in PRIMITIVES and PRIMITIVES[name].kind in (Kind.SOURCE, Kind.VIEW)
    return not is_free and name not in (PARAMETER, "pd_op.full")


def _likeness(note: Note) -> Hashable:
    return id(note.origin), note.name, note.types


class Recorder:
    """Observes the driver. `sources` has an entry for the id of every op that the program has had."""

    def __init__(self, program: Program, sources: Mapping[Operation, Sources]) -> None:
        self.program, self.sources = program, {op.id: found for op, found in sources.items()}
        self.snapshots: list[Snapshot] = []
        self._noted: list[Note] = []
        self._take(Stage(AS_WRITTEN, len(program.body), len(program.body)))

    def after_stage(self, stage: Stage) -> None:
        rewrites = rewrites_of(stage)
        for entry in rewrites:
            self._hand_down(entry)
        last = self.snapshots[-1]
        if rewrites:
            self._take(stage)
        else:
            self.snapshots.append(Snapshot(stage, last.op_count, last.thaw))

    def _hand_down(self, entry: Entry) -> None:
        absorbed = [op for op in entry.removed if op == entry.subject or _computes(op.name)]
        sources = _NONE.union(*(self.sources.get(op.id, ()) for op in absorbed))
        self.sources |= dict.fromkeys((op.id for op in entry.added), sources)
        if (heir := entry.merged_into) and heir.name == entry.subject.name and _computes(heir.name):
            self.sources[heir.id] = self.sources.get(heir.id, _NONE) | sources

    def _take(self, stage: Stage) -> None:
        # Fusion copies ops into regions, where the journal does not follow them. They keep their origins.
        frozen, alike = Frozen(self.program), defaultdict[Hashable, list[int]](list)
        noted = list(all_notes(frozen.notes))
        unfollowed = [note for note in noted if note.id not in self.sources]
        for note in self._noted if unfollowed else ():
            alike[_likeness(note)].append(note.id)
        for note in unfollowed:
            self.sources[note.id] = _NONE.union(*(self.sources[x] for x in alike.get(_likeness(note), ())))
        self._noted, frozen.sources = noted, {note.id: self.sources[note.id] for note in noted}
        count = sum(note.name != PARAMETER for note in frozen.notes)
        self.snapshots.append(Snapshot(stage, count, frozen.thaw))

"""The record of what rewrote a program, and of what declined to. The driver writes it and everything else reads it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from newir_core.ir.origin import Origin


class OpRef(NamedTuple):
    """Names an op, and outlives it."""

    id: int
    name: str


class Entry(NamedTuple):
    """`merged_into` is the op that took the subject's place, if the rule added none. A rule may leave a `note`."""

    rule: str
    origin: Origin
    subject: OpRef
    removed: tuple[OpRef, ...] = ()
    added: tuple[OpRef, ...] = ()
    declined: str | None = None
    merged_into: OpRef | None = None
    note: object = None

    def __str__(self) -> str:
        outcome = f"kept, as {self.declined}" if self.declined else ", ".join(op.name for op in self.added)
        return f"{self.subject.name} -> {outcome or 'nothing'}"


@dataclass
class Stage:
    """One run of the driver."""

    name: str
    ops_before: int
    ops_after: int = 0
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Journal:
    stages: list[Stage] = field(default_factory=list)

    def __str__(self) -> str:
        lines = []
        for stage in self.stages:
            lines.append(f"{stage.name}: {stage.ops_before} ops -> {stage.ops_after} ops")
            lines += [f"  [{entry.rule}] {entry}" for entry in stage.entries]
        return "\n".join(lines)

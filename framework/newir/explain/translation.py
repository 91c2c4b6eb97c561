"""Reads from a program's journal what became of each legacy op."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from newir.formats.legacy import OpDesc
from newir.translator.report import Transcription
from newir_core.ir import PARAMETER, Operation, Program
from newir_core.ir.origin import LegacyOrigin
from newir_core.ir.rewrite import walk

_SCOPE_ATTRIBUTES = "struct_name", "op_namescope"
_ALIKE = 0.4


class AttributeFate(NamedTuple):
    """The fate is "kept", "renamed", "used" (it decided which ops were built) or "dropped"."""

    name: str
    value: Any
    fate: str
    new_name: str | None = None


class TranslatedOp(NamedTuple):
    """`ops` are what is in the program now. If there is a `problem`, that is the legacy op itself."""

    position: int
    legacy: OpDesc
    rule: str
    ops: list[Operation]
    problem: str | None = None
    consulted: frozenset[str] = frozenset()

    @property
    def scope(self) -> tuple[str, ...]:
        """The layers around it, if Paddle saved them."""
        path = next((self.legacy.attrs[name] for name in _SCOPE_ATTRIBUTES if name in self.legacy.attrs), "")
        return tuple(filter(None, str(path).split("/")))

    @property
    def attributes(self) -> list[AttributeFate]:
        if self.problem:
            return []
        new = {name: value for op in self.ops for name, value in op.attrs.items()}
        read = {name: value for name, value in self.legacy.attrs.items() if name in self.consulted}
        renamed = _renamings({k: v for k, v in read.items() if k not in new}, {k: new[k] for k in new.keys() - read})

        def fate(name: str) -> str:
            return (
                "dropped" if name not in read else "kept" if name in new else "renamed" if name in renamed else "used"
            )

        return [AttributeFate(name, value, fate(name), renamed.get(name)) for name, value in self.legacy.attrs.items()]


def _renamings(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """A transcriber is code, so a renaming is known by its value. One as common as 0 or 1 also needs a like name."""
    pairs = []
    for old_name, value in old.items():
        setting = tuple(value) if isinstance(value, list) else value
        for new_name, other in new.items():
            if type(other) is type(setting) and other == setting:
                likeness = SequenceMatcher(None, old_name, new_name).ratio()
                if likeness >= _ALIKE or setting not in (0, 1, -1, "", ()):
                    pairs.append((likeness, old_name, new_name))
    found: dict[str, str] = {}
    for _, old_name, new_name in sorted(pairs, reverse=True):
        if new_name not in found.values():
            found.setdefault(old_name, new_name)
    return found


def _boundary(position: int, type: str, ops: Sequence[Operation]) -> TranslatedOp:
    """Feeds and fetches are imported as they are, by no rule."""
    names = {"X" if type == "fetch" else "Out": [str(op.attrs.get("name")) for op in ops]}
    return TranslatedOp(
        position, OpDesc(type, *((names, {}) if type == "fetch" else ({}, names)), {}), "import", [*ops]
    )


def translated_ops(program: Program) -> list[TranslatedOp]:
    """In the order of the file. There are none for a program that was not translated."""
    entries = [x for stage in program.journal.stages for x in stage.entries if isinstance(x.note, Transcription)]
    descendants: defaultdict[object, list[Operation]] = defaultdict(list)
    for op in walk(program.body) if entries else ():
        if op.name != PARAMETER and isinstance(op.origin, LegacyOrigin):
            descendants[op.origin].append(op)
    rows = {}
    for entry in entries:
        if isinstance(entry.origin, LegacyOrigin) and isinstance(entry.note, Transcription):
            position, (legacy, consulted) = entry.origin.position, entry.note
            ops = descendants[entry.origin]
            rows[position] = TranslatedOp(position, legacy, entry.rule, ops, entry.declined, frozenset(consulted))
    for origin, ops in descendants.items():
        if isinstance(origin, LegacyOrigin) and origin.position not in rows:
            rows[origin.position] = _boundary(origin.position, origin.type, ops)
    return [rows[position] for position in sorted(rows)]

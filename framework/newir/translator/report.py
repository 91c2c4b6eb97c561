"""What a translation could not do."""

import re
from collections.abc import Set
from dataclasses import dataclass, field
from textwrap import dedent, indent
from typing import NamedTuple

from newir.formats.legacy import OpDesc
from newir_core.utils.errors import UnsupportedError

_PADDLES_OWN = re.compile(r'-packages[\\/]+(paddle|decorator)\b|<decorator|["\\/](framework|layer_helper)\.py"')


class Transcription(NamedTuple):
    """The journal's note on a legacy op: the op as it was saved, and the attributes that its transcriber read."""

    op: OpDesc
    consulted: Set[str] = frozenset()


class Gap(NamedTuple):
    """A legacy op that was not translated."""

    type: str
    position: int
    reason: str
    call_stack: str = ""  # the Python calls that made the op, or in JSON its layers, if the file has kept them

    @property
    def made_at(self) -> str:
        """The innermost call that is not Paddle's own."""
        frames = [" ".join(frame.split()) for frame in re.split(r"(?m)^(?=\s*File )", self.call_stack) if frame.strip()]
        own = [frame for frame in frames if not _PADDLES_OWN.search(frame)]
        return (own or frames or [""])[-1]

    @classmethod
    def of(cls, op: OpDesc, reason: str) -> "Gap":
        stack = op.attrs.get("op_callstack") or op.attrs.get("struct_name") or []
        text = "\n".join(str(line).rstrip() for line in (stack if isinstance(stack, list) else [stack]))
        return cls(op.type, op.position, reason, text.encode(errors="replace").decode())


@dataclass(repr=False)
class Report:
    """A position counts the program's ops in the order of the file, nested blocks last."""

    gaps: list[Gap] = field(default_factory=list)

    @property
    def unsupported(self) -> dict[str, list[int]]:
        """The positions of the ops that were not translated, by their type."""
        positions: dict[str, list[int]] = {}
        for gap in self.gaps:
            positions.setdefault(gap.type, []).append(gap.position)
        return positions

    def __repr__(self) -> str:
        lines = []
        for type, positions in self.unsupported.items():
            gaps = [gap for gap in self.gaps if gap.type == type]
            reasons = "; ".join(dict.fromkeys(gap.reason for gap in gaps))
            places = ", ".join(map(str, positions[:8])) + (", ..." if len(positions) > 8 else "")
            lines.append(f"  {type} ({len(positions)}, at {places}): {reasons}")
            lines += [f"    made at {place}" for place in dict.fromkeys(gap.made_at for gap in gaps[:3]) if place]
        return "\n".join(["these ops were not translated:", *lines]) if lines else "every op was translated"

    def details(self) -> str:
        """Every gap, with its whole call stack. Printing the report gives a summary."""
        return "\n".join(
            f"{gap.type} at {gap.position}: {gap.reason}\n{indent(dedent(gap.call_stack), '    ')}".rstrip()
            for gap in self.gaps
        )

    def raise_if_incomplete(self) -> None:
        if self.gaps:
            raise UnsupportedError(f"{self}\nRegister a transcriber for each with newir.translator.transcribes.")

"""Nested blocks of C, and the names that each declares."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from newir_cinn.targets.cuda import helpers
from newir_cinn.targets.cuda.arithmetic import Code


@dataclass
class _Block:
    lines: list[str] = field(default_factory=list)
    names: dict[object, str] = field(default_factory=dict)


class Writer:
    """A block joins its parent only when it ends. Until then, what is added to the parent comes before it."""

    def __init__(self) -> None:
        self._blocks = [_Block()]

    @property
    def lines(self) -> list[str]:
        return self._blocks[0].lines

    def line(self, text: str, depth: int = -1) -> None:
        self._blocks[depth].lines.append(text)

    @contextmanager
    def block(self, head: str, unroll: bool = False) -> Iterator[None]:
        self._blocks.append(inner := _Block())
        yield
        self._blocks.pop()
        self._blocks[-1].lines += [*["#pragma unroll"] * unroll, f"{head} {{", *(f"  {x}" for x in inner.lines), "}"]

    def find(self, thing: object) -> str | None:
        return next((block.names[thing] for block in reversed(self._blocks) if thing in block.names), None)

    def depth_of(self, thing: object) -> int:
        return max(depth for depth, block in enumerate(self._blocks) if thing in block.names)

    def unused_name(self, hint: str) -> str:
        """A hint of one letter always gets a number."""
        taken = helpers.NAMES.union(*(block.names.values() for block in self._blocks))
        names = (f"{hint}{number}" if number or len(hint) == 1 else hint for number in count())
        return next(name for name in names if name not in taken)

    def bind(self, thing: object, name: str, depth: int = -1) -> str:
        self._blocks[depth].names[thing] = name
        return name

    def declare(self, thing: object, hint: str, type: str, value: Code, depth: int = -1) -> str:
        name = self.bind(thing, self.unused_name(hint), depth)
        self.line(f"const {type} {name} = {value.text};", depth)
        return name

"""Writes the text of one LLVM function.

LLVM's own passes would double the compile time, so the two that matter happen here: equal instructions are written
once, and an instruction without side effects goes into the outermost loop that has its operands.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

FLOATS = {"float": "f32", "double": "f64"}


class Operand(NamedTuple):
    """An SSA value or a constant. `depth` is the loop level that defines it."""

    text: str
    element: str
    lanes: int = 1
    depth: int = 0

    @property
    def type(self) -> str:
        return vector_type(self.element, self.lanes)

    @property
    def is_constant(self) -> bool:
        return self.text[0] != "%"

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def vector_type(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


def mangle(element: str, lanes: int) -> str:
    return (f"v{lanes}" if lanes > 1 else "") + FLOATS.get(element, element)


def constant(value: float, element: str) -> Operand:
    if element not in FLOATS:
        return Operand(str(int(value)), element)
    with np.errstate(over="ignore"):
        exact = float(np.float32(value)) if element == "float" else value
    return Operand(f"0x{struct.pack('>d', exact).hex()}", element)


def constant_vector(values: Sequence[int], element: str) -> Operand:
    if len(values) == 1:
        return constant(values[0], element)
    return Operand(f"<{', '.join(f'{element} {int(value)}' for value in values)}>", element, len(values))


@dataclass
class _Level:
    label: str
    lines: list[str] = field(default_factory=list)
    written: dict[str, Operand] = field(default_factory=dict)


class Assembler:
    def __init__(self) -> None:
        self.declarations: dict[str, None] = {}
        self._levels = [_Level("entry")]
        self._numbers = count()

    @property
    def depth(self) -> int:
        return len(self._levels) - 1

    @property
    def lines(self) -> list[str]:
        return self._levels[0].lines

    def statement(self, text: str) -> None:
        self._levels[-1].lines.append(f"  {text}")

    def _name(self) -> str:
        return f"%v{next(self._numbers)}"

    def define(self, text: str, element: str, lanes: int, depth: int) -> Operand:
        result = Operand(self._name(), element, lanes, depth)
        self._levels[depth].lines.append(f"  {result.text} = {text}")
        return result

    def pure(self, text: str, element: str, lanes: int, *operands: Operand) -> Operand:
        """An instruction that is safe to run early, or needlessly."""
        depth = max([operand.depth for operand in operands], default=0)
        written = self._levels[depth].written
        if text not in written:
            written[text] = self.define(text, element, lanes, depth)
        return written[text]

    def pinned(self, text: str, element: str, lanes: int) -> Operand:
        """An instruction that always gives the same result, but may only run where it stands."""
        for level in self._levels:
            if text in level.written:
                return level.written[text]
        result = self._levels[-1].written[text] = self.define(text, element, lanes, self.depth)
        return result

    def intrinsic(self, result_type: str, name: str, *arguments: Operand) -> str:
        """The text of a call."""
        self.declarations[f"declare {result_type} @llvm.{name}({', '.join(x.type for x in arguments)})"] = None
        return f"call {result_type} @llvm.{name}({', '.join(map(str, arguments))})"

    def splat(self, value: Operand, lanes: int) -> Operand:
        if value.lanes == lanes:
            return value
        if value.is_constant:
            return Operand(f"splat ({value})", value.element, lanes)
        type = vector_type(value.element, lanes)
        first = self.pure(f"insertelement {type} poison, {value}, i32 0", value.element, lanes, value)
        text = f"shufflevector {first}, {type} poison, <{lanes} x i32> zeroinitializer"
        return self.pure(text, value.element, lanes, first)

    def align(self, *values: Operand) -> list[Operand]:
        """The values, as vectors if one of them is."""
        lanes = max([value.lanes for value in values])
        return [self.splat(value, lanes) for value in values]

    def binary(self, opcode: str, left: Operand, right: Operand) -> Operand:
        left, right = self.align(left, right)
        element = "i1" if opcode.startswith(("icmp", "fcmp")) else left.element
        return self.pure(f"{opcode} {left}, {right.text}", element, left.lanes, left, right)

    def convert(self, opcode: str, value: Operand, element: str) -> Operand:
        return self.pure(f"{opcode} {value} to {vector_type(element, value.lanes)}", element, value.lanes, value)

    def select(self, condition: Operand, chosen: Operand, other: Operand) -> Operand:
        condition, chosen, other = self.align(condition, chosen, other)
        text = f"select {condition}, {chosen}, {other}"
        return self.pure(text, chosen.element, chosen.lanes, condition, chosen, other)

    def call(self, name: str, *arguments: Operand) -> Operand:
        """An intrinsic whose arguments and result have one type."""
        first, *_ = aligned = self.align(*arguments)
        text = self.intrinsic(first.type, f"{name}.{mangle(first.element, first.lanes)}", *aligned)
        return self.pure(text, first.element, first.lanes, *aligned)

    def call_by_lane(self, name: str, *arguments: Operand) -> Operand:
        """A function of the C library whose arguments and result have one type."""
        first, *_ = aligned = self.align(*arguments)
        element, lanes = first.element, first.lanes
        if lanes == 1:
            self.declarations[f"declare {element} @{name}({', '.join(x.type for x in aligned)}) nounwind"] = None
            return self.pure(f"call {element} @{name}({', '.join(map(str, aligned))})", element, 1, *aligned)
        result = Operand("poison", element, lanes)
        for lane in range(lanes):
            one = self.call_by_lane(
                name, *(self.pure(f"extractelement {x}, i32 {lane}", element, 1, x) for x in aligned)
            )
            result = self.pure(f"insertelement {result}, {one}, i32 {lane}", element, lanes, result, one)
        return result

    @contextmanager
    def loop(self, start: Operand, stop: Operand, carried: list[Operand]) -> Iterator[Operand]:
        """Count from `start` to `stop`. The body finds its variables in `carried` and leaves their new values there."""
        outer, number, initial = self._levels[-1], next(self._numbers), list(carried)
        head, done = f"loop{number}", f"done{number}"
        enters = self.binary("icmp slt", start, stop)
        self._levels.append(body := _Level(head))
        counter, *variables = [x._replace(text=self._name(), depth=self.depth) for x in (start, *carried)]
        carried[:] = variables
        yield counter
        following = self.binary("add nsw", counter, constant(1, "i64"))
        self.statement(f"br {self.binary('icmp slt', following, stop)}, label %{head}, label %{done}")
        self._levels.pop()

        def merge(name: str, first: Operand, later: Operand) -> str:
            return f"  {name} = phi {first.type} [{first.text}, %{outer.label}], [{later.text}, %{body.label}]"

        results = [x._replace(text=self._name(), depth=self.depth) for x in initial]
        outer.lines += [
            f"  br {enters}, label %{head}, label %{done}",
            f"{head}:",
            merge(counter.text, start, following),
        ]
        outer.lines += map(merge, [x.text for x in variables], initial, carried)
        outer.lines += [*body.lines, f"{done}:", *map(merge, [x.text for x in results], initial, carried)]
        outer.label, carried[:] = done, results

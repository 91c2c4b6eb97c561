"""Walks a pickle without building it, since Python's reader believes what it is told.

One damaged number makes that allocate gigabytes, and hashing a deeply nested key overflows its stack.
"""

import io
import pickletools
from typing import BinaryIO, NamedTuple

from newir_core.utils.errors import FormatError

_OPCODES = {opcode.code.encode("latin1"): opcode for opcode in pickletools.opcodes}
# By pickletools' code for an argument that starts with its length.
_LENGTH_BYTES = {-2: 1, -3: 4, -4: 4, -5: 8}
_KEEP_THEIR_FIRST = {"APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD", "MEMOIZE", "DUP"}
# Which of the objects that an opcode takes are hashed.
_KEYS = {
    **dict.fromkeys(["SETITEM", "SETITEMS"], slice(1, None, 2)),
    **{"DICT": slice(0, None, 2), "ADDITEMS": slice(1, None), "FROZENSET": slice(None)},
}
_MAX_DEPTH, _MAX_PARTS = 1000, 100_000_000


class _Extent(NamedTuple):
    """What hashing an object would walk through."""

    depth: int
    parts: int


_LEAF = _Extent(0, 1)


class Allowance:
    """Keeps the work in proportion to the file's size, since two bytes of a pickle can use any large object again."""

    def __init__(self, size: int, per_byte: int) -> None:
        self._left = size * per_byte + 500_000

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise ValueError("it builds far more than it holds")

    def spend_on(self, *objects: object) -> None:
        """What it takes to copy, hash or print them."""
        waiting = list(objects)
        while waiting:
            part = waiting.pop()
            if isinstance(part, str | bytes | bytearray | memoryview | tuple | list | set | frozenset | dict):
                self.spend(len(part))
            if isinstance(part, tuple | list | set | frozenset | dict):
                waiting += part.items() if isinstance(part, dict) else part


def check_bounds(file: BinaryIO) -> int:
    """Of the next pickle in the file, whose position stays as it is. Returns its size."""
    place = start = file.tell()
    walk = _Walk(file, file.seek(0, io.SEEK_END))
    file.seek(start)
    try:
        while walk.step() != "STOP":
            place = file.tell()
    except (ValueError, LookupError) as error:
        raise FormatError(f"it is cut off, damaged or not a checkpoint (at byte {place}: {error})") from None
    return file.tell() - file.seek(start)


class _Walk:
    def __init__(self, file: BinaryIO, end: int) -> None:
        self._file, self._end = file, end
        self._stacks: list[list[_Extent]] = [[]]  # each mark starts one
        self._memo: dict[int, _Extent] = {}
        self._hashing = Allowance(end, per_byte=32)

    def step(self) -> str:
        """Returns the opcode's name."""
        opcode = _OPCODES.get(self._file.read(1))
        if opcode is None:
            raise ValueError("there is no opcode")
        name, argument, stack = opcode.name, self._argument(opcode), self._stacks[-1]
        if name == "MARK":
            self._stacks.append([])
        elif name.endswith("GET"):
            stack.append(self._memo[argument])
        elif name.endswith("PUT"):
            if argument > self._file.tell():
                raise ValueError(f"there cannot be an object number {argument}")
            self._memo[argument] = stack[-1]
        elif name == "FRAME":
            self._check_length(argument)
        else:
            self._move_stack(opcode)
        if name == "MEMOIZE":
            self._memo[len(self._memo)] = stack[-1]
        return name

    def _check_length(self, length: int) -> int:
        if length > self._end - self._file.tell():
            raise ValueError(f"the file ends before {length} more bytes")
        return length

    def _argument(self, opcode: pickletools.OpcodeInfo) -> int:
        """0 for one that is no number."""
        if opcode.arg is None:
            return 0
        if opcode.arg.n in _LENGTH_BYTES:
            length = int.from_bytes(self._file.read(_LENGTH_BYTES[opcode.arg.n]), "little")
            self._file.seek(self._check_length(length), io.SEEK_CUR)
            return 0
        if opcode.arg.n == pickletools.UP_TO_NEWLINE and not opcode.name.endswith(("GET", "PUT")):
            for _ in range(2 if opcode.arg is pickletools.stringnl_noescape_pair else 1):
                self._file.readline()
            return 0
        return int(value) if isinstance(value := opcode.arg.reader(self._file), int) else 0

    def _move_stack(self, opcode: pickletools.OpcodeInfo) -> None:
        wanted, taken = opcode.stack_before, []
        if pickletools.markobject in wanted:
            wanted, taken = wanted[: wanted.index(pickletools.markobject)], self._stacks.pop()
        stack = self._stacks[-1]
        taken = [*reversed([stack.pop() for _ in wanted]), *taken]
        if opcode.name in _KEYS:
            self._hashing.spend(sum(key.parts for key in taken[_KEYS[opcode.name]]))
        extent = taken[0] if opcode.name in _KEEP_THEIR_FIRST else _LEAF
        if taken and opcode.name not in _KEEP_THEIR_FIRST:
            extent = _Extent(1 + max(x.depth for x in taken), 1 + sum(x.parts for x in taken))
            if extent.depth > _MAX_DEPTH or extent.parts > _MAX_PARTS:
                raise ValueError("its tuples nest too deeply")
        stack += [extent] * len(opcode.stack_after)

"""Programs as text. The parser reads it back exactly."""

import json
import math
import re
import struct
from itertools import count

from newir_core.ir.dims import Expr, format_dim
from newir_core.ir.graph import Block, Operation, Program, Value
from newir_core.ir.types import DType, TensorType

PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.@]*")
QUIET_NAN_BITS = 0x7FF8 << 48


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _name(text: str) -> str:
    return text if PLAIN_NAME.fullmatch(text) else quote(text)


def _float(number: float) -> str:
    (bits,) = struct.unpack("<Q", struct.pack("<d", number))
    return f"nan({bits:#x})" if math.isnan(number) and bits != QUIET_NAN_BITS else repr(number)


class SymbolNames:
    """Gives each symbol a name of its own: its hint if that is free, and else a number."""

    def __init__(self) -> None:
        self.names: dict[Expr, str] = {}
        self._taken = {"min", "max", "common"}
        self._numbers = count()

    def __call__(self, symbol: Expr) -> str:
        if symbol not in self.names:
            name = symbol.name
            while name is None or name in self._taken:
                name = f"{symbol.name or 's'}{next(self._numbers)}"
            self.names[symbol] = name
            self._taken.add(name)
        return self.names[symbol]


class Printer:
    """Numbers values and symbols in the order in which it meets them."""

    def __init__(self) -> None:
        self.symbol_names = SymbolNames()
        self._value_names: dict[Value, str] = {}
        self._taken: set[str] = set()
        self._numbers = count()

    def value(self, value: Value) -> str:
        if value not in self._value_names:
            if value.name is None or value.name in self._taken:
                self._value_names[value] = f"%{next(self._numbers)}"
            else:
                self._value_names[value] = f"%{_name(value.name)}"
                self._taken.add(value.name)
        return self._value_names[value]

    def size(self, dim: Expr) -> str:
        return f"{{{format_dim(dim, self.symbol_names)}}}"

    def type(self, type: TensorType) -> str:
        return type.format(self.size)

    def attribute(self, value: object) -> str:
        match value:
            case None | bool():
                return str(value).lower()
            case float():
                return _float(value)
            case str():
                return quote(value)
            case DType():
                return value.short_name
            case Expr():
                return self.size(value)
            case tuple():
                return f"[{', '.join(map(self.attribute, value))}]"
        return str(value)

    def op(self, op: Operation, indent: str = "") -> str:
        text = indent + (f"{', '.join(map(self.value, op.results))} = " if op.results else "")
        text += f"{_name(op.name)}({', '.join(map(self.value, op.operands))})"
        if attrs := op.attrs:
            text += f" {{{', '.join(f'{_name(key)} = {self.attribute(value)}' for key, value in attrs.items())}}}"
        if op.results:
            text += f" : {', '.join(self.type(result.type) for result in op.results)}"
        for region in op.regions:
            for position, block in enumerate(region.blocks):
                text += f" {'block' if position else 'region'}{self.block(block, indent)}"
        return text

    def block(self, block: Block, indent: str = "") -> str:
        arguments = ", ".join(f"{self.value(argument)}: {self.type(argument.type)}" for argument in block.arguments)
        body = "".join(f"{self.op(op, indent + '  ')}\n" for op in block.ops)
        return f"{f'({arguments})' if arguments else ''} {{\n{body}{indent}}}"


def to_text(subject: Program | Operation) -> str:
    return Printer().op(subject) if isinstance(subject, Operation) else f"program{Printer().block(subject.body)}"

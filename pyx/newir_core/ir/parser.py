"""Reads the printer's text. Result types may be left out where a type rule gives them, and `//` starts a comment."""

import json
import operator
import re
import struct
from collections import ChainMap
from collections.abc import Callable
from itertools import islice
from typing import Any, NoReturn, TypeVar

from newir_core.ir.builder import Builder
from newir_core.ir.dims import Expr, common, maximum, minimum, symbol
from newir_core.ir.graph import Block, Program, Region, Value
from newir_core.ir.origin import TextOrigin
from newir_core.ir.printer import PLAIN_NAME
from newir_core.ir.shapes import Dim
from newir_core.ir.types import DTYPES_BY_SHORT_NAME, TensorType, tensor_type
from newir_core.ir.verifier import verify
from newir_core.utils.errors import DTypeError, Error, ParseError, enforce
from newir_core.utils.limits import (
    MAX_EXTREMES,
    MAX_FORMULA_PARTS,
    MAX_NESTING,
    MAX_OPS,
    MAX_PROGRAM_BYTES,
    MAX_RANK,
    TOO_LARGE,
    TOO_MANY_OPS,
)

T = TypeVar("T")

_BLANK = re.compile(r"(?:[\s\ufeff]++|//[^\r\n]*)*+")
_BLANK_IN_SIZE = re.compile(r"\s*")  # where `//` divides
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_MAX_DIGITS = 30
_INTEGER = re.compile(rf"[0-9]{{1,{_MAX_DIGITS}}}")
_NUMBER = re.compile(r"-?(?:inf\b|[0-9]{1,400}(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)|nan\b")
_NAN_BITS = re.compile(r"nan\(0x[0-9a-f]{16}\)")
_SIZE_FUNCTIONS = {"min": minimum, "max": maximum, "common": common}
_SYMBOL = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_REGION = re.compile(r"region(?=\s*[({])")
_BLOCK = re.compile(r"block(?=\s*[({])")
_OPERANDS = re.compile(r"\(\s*+(?:\)|%[^():]*+\))")  # each op has one such list, and a block's arguments have colons
_WORDS: dict[str, object] = {"true": True, "false": False, "none": None, **DTYPES_BY_SHORT_NAME}


def parse_unverified(text: str) -> Program:
    """For text that newir has just printed itself."""
    return _Parser(text).program()


def parse(text: str) -> Program:
    """The verified program that `text` describes. Its parameters have names but no values."""
    enforce(isinstance(text, str), DTypeError, "it needs a program's text, not a {}", type(text).__name__)
    parser = _Parser(text)
    try:
        program = parser.program()
        verify(program)
    except ParseError:
        raise
    except Error as error:
        place, error.origin = error.origin if isinstance(error.origin, TextOrigin) else parser.place(), None
        raise ParseError(str(error), *place) from None
    return program


def _in_pairs(combine: Callable[[Dim, Dim], Dim], dims: list[Dim]) -> Dim:
    """One at a time would build a longer formula for each."""
    if len(dims) == 1:
        return dims[0]
    middle = len(dims) // 2
    return combine(_in_pairs(combine, dims[:middle]), _in_pairs(combine, dims[middle:]))


def _check_formula(formula: Dim, place: TextOrigin) -> None:
    """Arithmetic without brackets can make numbers and nests that no text could spell."""
    waiting: list[tuple[Dim, int]] = [(formula, 0)]
    while waiting:
        dim, depth = waiting.pop()
        if depth > 2 * (MAX_NESTING + 1):  # a level of brackets holds a sum and one of its factors
            raise ParseError(f"the size nests more than {MAX_NESTING} levels deep", *place)
        if isinstance(dim, Expr):
            parts = [x for atoms, factor in dim.args for x in (*atoms, factor)] if dim.kind == "sum" else dim.args
            waiting += [(part, depth + 1) for part in parts]
        elif abs(dim) >= 10**_MAX_DIGITS:
            raise ParseError(f"a number in a size can have at most {_MAX_DIGITS} digits", *place)


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.position, self.blank = text, 0, _BLANK
        self._line, self._line_start, self._counted = 1, 0, 0

    def skip_blank(self) -> int:
        if blank := self.blank.match(self.text, self.position):
            self.position = blank.end()
        return self.position

    def place(self) -> TextOrigin:
        """Each call counts the lines since the last."""
        text, start, end = self.text, self._counted, self.skip_blank()
        if (last_break := max(text.rfind("\n", start, end), text.rfind("\r", start, end))) >= 0:
            self._line += text.count("\n", start, end) + text.count("\r", start, end) - text.count("\r\n", start, end)
            self._line_start = last_break + 1
        self._counted = end
        return TextOrigin(self._line, end - self._line_start + 1)

    def fail(self, wanted: str) -> NoReturn:
        place = self.place()
        found = self.text[self.position : self.position + 20].split()
        raise ParseError(f"expected {wanted}, but found {repr(found[0]) if found else 'the end of the text'}", *place)

    def sees(self, token: str) -> bool:
        return self.text.startswith(token, self.skip_blank())

    def accept(self, token: str) -> bool:
        if found := self.sees(token):
            self.position += len(token)
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(repr(token))

    def match(self, pattern: re.Pattern[str]) -> str:
        """The text that matches here, which is consumed, or ""."""
        found = pattern.match(self.text, self.skip_blank())
        self.position = found.end() if found else self.position
        return found.group() if found else ""

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        self.expect(opening)
        items = [] if self.sees(closing) else self.separated(item)
        self.expect(closing)
        return items


class _Parser(_Scanner):
    def __init__(self, text: str) -> None:
        if len(text) > MAX_PROGRAM_BYTES:
            raise ParseError(TOO_LARGE, 1, 1)
        if any(islice(_OPERANDS.finditer(text), MAX_OPS, None)):
            raise ParseError(TOO_MANY_OPS, 1, 1)
        super().__init__(text)
        self.values: ChainMap[str | int, Value] = ChainMap()
        self.symbols: dict[str, Expr] = {}
        self.depth = self.formula_parts = 0

    def nested(self, item: Callable[[], T]) -> T:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ParseError(f"the text nests more than {MAX_NESTING} levels deep", *self.place())
        result = item()
        self.depth -= 1
        return result

    def program(self) -> Program:
        program = Program()
        self.expect("program")
        if not self.sees("{"):
            self.fail("'{'")
        self.block(program.body)
        if self.skip_blank() < len(self.text):
            self.fail("the end of the text")
        return program

    def block(self, block: Block) -> Block:
        self.values = self.values.new_child()
        if self.sees("("):
            self.enclosed("(", lambda: self.argument(block), ")")
        self.expect("{")
        while not self.accept("}"):
            self.op(block)
        self.values = self.values.parents
        return block

    def argument(self, block: Block) -> None:
        place, name = self.place(), self.value_name()
        self.expect(":")
        self.define(name, block.add_argument(self.type()), place)

    def op(self, block: Block) -> None:
        place = self.place()
        names = self.separated(self.value_name) if self.sees("%") else []
        if names:
            self.expect("=")
        name = self.name("an op's name" if names else "an op or '}'")
        operands = self.enclosed("(", self.operand, ")")
        attrs = dict(self.enclosed("{", self.named_attribute, "}")) if self.sees("{") else {}
        types = self.separated(self.type) if self.accept(":") else None
        regions = []
        while self.match(_REGION):
            blocks = [self.nested(lambda: self.block(Block()))]
            while self.match(_BLOCK):
                blocks.append(self.nested(lambda: self.block(Block())))
            regions.append(Region(*blocks))
        op = Builder(block, origin=place).create(name, operands, attrs, types if names else (), regions)
        if len(names) != len(op.results):
            raise ParseError(f"{name} has {len(op.results)} results, but {len(names)} are named", *place)
        for result_name, result in zip(names, op.results, strict=True):
            self.define(result_name, result, place)

    def define(self, name: str | int, value: Value, place: TextOrigin) -> None:
        if name in self.values:
            raise ParseError(f"%{name} is defined twice", *place)
        self.values[name] = value
        value.name = name if isinstance(name, str) else None

    def operand(self) -> Value:
        place, name = self.place(), self.value_name()
        if name not in self.values:
            raise ParseError(f"%{name} is not defined", *place)
        return self.values[name]

    def value_name(self) -> str | int:
        self.expect("%")
        digits = self.match(_INTEGER)
        return int(digits) if digits else self.name("a value's name")

    def name(self, wanted: str) -> str:
        return self.string() if self.sees('"') else self.match(PLAIN_NAME) or self.fail(wanted)

    def string(self) -> str:
        place = self.place()
        try:
            return str(json.loads(self.match(_STRING) or self.fail("a string that ends on its line")))
        except json.JSONDecodeError as error:
            raise ParseError(f"the string is malformed: {error.msg}", *place) from None

    def named_attribute(self) -> tuple[str, Any]:
        name = self.name("an attribute's name")
        self.expect("=")
        return name, self.attribute()

    def attribute(self) -> Any:
        if self.sees("["):
            return tuple(self.nested(lambda: self.enclosed("[", self.attribute, "]")))
        if self.sees("{"):
            return self.size()
        if self.sees('"'):
            return self.string()
        if text := self.match(_NAN_BITS):
            return struct.unpack(">d", bytes.fromhex(text[6:-1]))[0]
        if text := self.match(_NUMBER):
            return int(text) if text.lstrip("-").isdigit() else float(text)
        return self.word(_WORDS, "an attribute's value")

    def word(self, meanings: dict[str, T], wanted: str) -> T:
        start = self.skip_blank()
        word = self.match(_SYMBOL)
        if word not in meanings:
            self.position = start
            self.fail(wanted)
        return meanings[word]

    def type(self) -> TensorType:
        self.expect("tensor<")
        dims: list[Dim] = []
        while True:
            if digits := self.match(_INTEGER):
                dims.append(int(digits))
            elif self.accept("?"):
                dims.append(symbol())
            elif self.sees("{"):
                place = self.place()
                dims.append(size := self.size())
                if isinstance(size, int) and size < 0:
                    raise ParseError(f"a size cannot be {size}", *place)
            else:
                break
            self.expect("x")
            if len(dims) > MAX_RANK:
                raise ParseError(f"a tensor can have at most {MAX_RANK} dimensions", *self.place())
        dtype = self.word(DTYPES_BY_SHORT_NAME, "a size, or an element type such as f32")
        self.expect(">")
        return tensor_type(dims, dtype)

    def size(self) -> Dim:
        place = self.place()
        self.expect("{")
        self.blank, self.formula_parts = _BLANK_IN_SIZE, 0
        _check_formula(dim := self.sum(), place)
        self.expect("}")
        self.blank = _BLANK
        return dim

    def sum(self) -> Dim:
        terms = [self.product()]
        while self.sees("+") or self.sees("-"):
            terms.append(self.product() if self.accept("+") else self.negated(self.product))
        return _in_pairs(operator.add, terms)

    def negated(self, item: Callable[[], Dim]) -> Dim:
        self.expect("-")
        return -self.nested(item)

    def product(self) -> Dim:
        factors = [self.factor()]
        while self.sees("*") or self.sees("//"):
            if self.accept("*"):
                factors.append(self.factor())
            else:
                self.expect("//")
                place, divisor = self.place(), self.factor()
                if divisor == 0:
                    raise ParseError("a size cannot be divided by 0", *place)
                factors = [_in_pairs(operator.mul, factors) // divisor]
        return _in_pairs(operator.mul, factors)

    def factor(self) -> Dim:
        if self.sees("-"):
            return self.negated(self.factor)
        self.formula_parts += not self.sees("(")
        if self.formula_parts > MAX_FORMULA_PARTS:
            raise ParseError(f"the formula for a size has more than {MAX_FORMULA_PARTS} parts", *self.place())
        if digits := self.match(_INTEGER):
            return int(digits)
        name = self.match(_SYMBOL)
        if name and name not in _SIZE_FUNCTIONS:
            return self.symbols.setdefault(name, symbol(name))
        if not self.accept("("):
            self.fail("'('" if name else "a size")
        arguments = self.nested(lambda: self.separated(self.sum) if name else [self.sum()])
        self.expect(")")
        if name in ("min", "max"):  # each argument is compared with all others
            count = sum(len(x.args) if isinstance(x, Expr) and x.kind == name else 1 for x in arguments)
            if count > MAX_EXTREMES:
                self.fail(f"at most {MAX_EXTREMES} sizes in a {name}")
        return _SIZE_FUNCTIONS[name](*arguments) if name else arguments[0]

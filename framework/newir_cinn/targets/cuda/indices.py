"""Symbolic integers as C. An index is an int where its bounds show that it fits, and else 64 bits wide."""

from collections import defaultdict
from functools import partial, reduce
from math import gcd, prod

from newir_cinn.targets.cuda.arithmetic import Code, call, converted
from newir_cinn.targets.cuda.writer import Writer
from newir_core.ir import Dim, Dims, Expr, symbol
from newir_core.ir.dims import lower_bound, maximum, symbols_of, terms_of, upper_bound
from newir_core.ir.shapes import product

_WIDE = "long long"
_LETTERS = {"floordiv": "q", "min": "m", "max": "m"}


def _magnitude(dim: Dim) -> float:
    return max(abs(lower_bound(dim)), abs(upper_bound(dim)))


def type_of(*dims: Dim) -> str:
    return "int" if max(map(_magnitude, dims)) < 2**31 - 1 else _WIDE


class Indices:
    """A size that depends on no loop becomes an argument. A quotient is named as far out as its operands allow."""

    def __init__(self, out: Writer) -> None:
        self._out = out
        self._loop_symbols: set[Expr] = set()
        self._remainders: dict[Expr, Expr] = {}
        self.arguments: dict[Expr, str] = {}

    def define(self, index: Expr, name: str) -> None:
        self._loop_symbols.add(index)
        self._out.bind(index, name)

    def let(self, index: Expr, value: Code) -> None:
        self.define(index, self._out.declare(index, index.name or "i", type_of(index), value))

    def name(self, index: Expr, dim: Dim) -> None:
        """Like `let`. What would else be named by a letter goes by this name too."""
        if isinstance(dim, Expr) and dim.kind in _LETTERS and not self._is_size((dim,)) and not self._out.find(dim):
            self.let(index, self._operation(dim))
            if type_of(index) == type_of(dim):
                self._out.bind(dim, str(self._out.find(index)))
        else:
            self.let(index, self.spell(dim))

    def condition(self, margins: Dims) -> Code | None:
        """That no margin is negative, or None if that is sure."""
        plain = dict.fromkeys(self._with_remainders(margin) for margin in margins if lower_bound(margin) < 0)
        tests = [self._comparison(margin) for margin in plain if lower_bound(margin) < 0]
        return Code(" && ".join(tests), False) if tests else None

    def _comparison(self, margin: Dim) -> str:
        terms = terms_of(margin)
        subtracted = sum(product((-n, *atoms)) for atoms, n in terms.items() if n < 0 and not self._is_size(atoms))
        if subtracted == 0:
            return f"{self.spell(margin - terms.get((), 0))} >= {-terms.get((), 0)}"
        return f"{self.spell(subtracted).text} < {self.spell(margin + subtracted + 1).text}"

    def spell(self, dim: Dim) -> Code:
        terms = self._terms(self._with_remainders(dim))
        largest = sum(abs(n) * prod(max(_magnitude(factor), 1) for factor in factors) for n, factors in terms)
        text = ""
        for n, factors in terms:
            parts = [self._factor(factor) for factor in sorted(factors, key=self._is_wide, reverse=True)]
            is_narrow = largest >= 2**31 and not any(map(self._is_wide, factors))
            if abs(n) != 1 or not parts:
                parts.insert(0, f"{abs(n)}{'LL' if is_narrow and (parts or not text) else ''}")
            elif is_narrow and (len(parts) > 1 or not text):
                parts[0] = converted(Code(parts[0]), _WIDE).text
            text += ((" - " if n < 0 else " + ") if text else "-" * (n < 0)) + " * ".join(parts)
        return Code(text or "0", not text or text.isalnum())

    def _is_size(self, atoms: Dims) -> bool:
        return all(self._loop_symbols.isdisjoint(symbols_of(atom)) for atom in atoms)

    def _is_wide(self, factor: Expr) -> bool:
        return self._is_size((factor,)) or type_of(factor) == _WIDE

    def _with_remainders(self, dim: Dim) -> Dim:
        """A polynomial has `a - n * (a // n)`, where a reader would look for `a % n`."""
        for atoms, n in terms_of(dim).items():
            if len(atoms) == 1 and atoms[0].kind == "floordiv" and not self._is_size(atoms):
                dividend, divisor = atoms[0].args
                if isinstance(divisor, int) and n % divisor == 0 and lower_bound(dividend) >= 0:
                    rest = dim + n // divisor * (dividend - divisor * atoms[0])
                    if len(terms_of(rest)) + 1 < len(terms_of(dim)):
                        return self._with_remainders(rest) - n // divisor * self._remainder(atoms[0])
        return dim

    def _remainder(self, quotient: Expr) -> Expr:
        dividend, divisor = quotient.args
        remainder = self._remainders.setdefault(quotient, symbol("r", divisor))
        self._loop_symbols.add(remainder)
        if not self._out.find(remainder):
            value = Code(f"{self.spell(dividend)} % {divisor}")
            self._out.declare(remainder, "r", type_of(remainder), value, self._depth(quotient))
        return remainder

    def _depth(self, dim: Expr) -> int:
        return max(self._out.depth_of(index) for index in symbols_of(dim) & self._loop_symbols)

    def _terms(self, dim: Dim) -> list[tuple[int, list[Expr]]]:
        """Coefficients and factors. The sizes that multiply the same indices are gathered into one."""
        sizes: defaultdict[tuple[Expr, ...], Dim] = defaultdict(int)
        for atoms, n in terms_of(dim).items():
            indices = tuple(atom for atom in atoms if not self._is_size((atom,)))
            sizes[indices] += product((n, *(atom for atom in atoms if atom not in indices)))
        terms: list[tuple[int, list[Expr]]] = []
        for indices, size in sizes.items():
            coefficients = list(terms_of(size).values())
            n = gcd(*coefficients) * (1 if coefficients[-1] > 0 else -1)
            rest = size // n
            terms.append((n, [rest, *indices] if isinstance(rest, Expr) else [*indices]))
        return sorted(terms, key=lambda term: (not term[1], term[0] < 0, -abs(term[0]), -len(term[1])))

    def _factor(self, factor: Expr) -> str:
        if self._is_size((factor,)):
            return self.arguments.setdefault(factor, f"size{len(self.arguments)}")
        return self._out.find(factor) or self._out.declare(
            factor, _LETTERS[factor.kind], type_of(factor), self._operation(factor), self._depth(factor)
        )

    def _operation(self, atom: Expr) -> Code:
        if atom.kind == "floordiv":
            return self._quotient(*atom.args)
        return reduce(partial(call, f"{atom.kind}imum<{type_of(*atom.args)}>"), map(self.spell, atom.args))

    def _quotient(self, dividend: Dim, divisor: Dim) -> Code:
        if isinstance(divisor, int) and divisor & (divisor - 1) == 0 and divisor < 2**31:
            return Code(f"{self.spell(dividend)} >> {divisor.bit_length() - 1}", False)
        if self._is_size((divisor,)):
            divisor = maximum(divisor, 1)  # the division may have left a loop over an empty axis
        if lower_bound(dividend) >= 0:
            return Code(f"{self.spell(dividend)} / {self.spell(divisor)}", False)
        return call(f"floor_divide<{type_of(dividend, divisor)}>", self.spell(dividend), self.spell(divisor))

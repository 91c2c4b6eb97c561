"""Symbolic integers as C. An index is an int where its bounds show that it fits, and else 64 bits wide."""

from collections import defaultdict
from math import gcd, prod

from newir_cinn.targets.cuda.arithmetic import Code, call, converted
from newir_cinn.targets.cuda.writer import Writer
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import lower_bound, maximum, symbols_of, terms_of, upper_bound
from newir_core.ir.shapes import product

_WIDE = "long long"


def _magnitude(dim: Dim) -> float:
    return max(abs(lower_bound(dim)), abs(upper_bound(dim)))


def type_of(*dims: Dim) -> str:
    return "int" if max(map(_magnitude, dims)) < 2**31 - 1 else _WIDE


class Indices:
    """A size that depends on no loop becomes an argument. A quotient is named as far out as its operands allow."""

    def __init__(self, out: Writer) -> None:
        self._out = out
        self._loop_symbols: set[Expr] = set()
        self.arguments: dict[Expr, str] = {}

    def define(self, index: Expr, name: str) -> None:
        self._loop_symbols.add(index)
        self._out.bind(index, name)

    def let(self, index: Expr, value: Code) -> None:
        self.define(index, self._out.declare(index, index.name or "i", type_of(index), value))

    def condition(self, margins: Dims) -> Code | None:
        """That no margin is negative, or None if that is sure."""
        tests = [self._comparison(margin) for margin in dict.fromkeys(margins) if lower_bound(margin) < 0]
        return Code(" && ".join(tests), False) if tests else None

    def _comparison(self, margin: Dim) -> str:
        terms = terms_of(margin)
        subtracted = sum(product((-n, *atoms)) for atoms, n in terms.items() if n < 0 and not self._is_size(atoms))
        if subtracted == 0:
            return f"{self.spell(margin - terms.get((), 0))} >= {-terms.get((), 0)}"
        return f"{self.spell(subtracted).text} < {self.spell(margin + subtracted + 1).text}"

    def spell(self, dim: Dim) -> Code:
        terms = self._terms(dim)
        largest = sum(abs(n) * prod(max(_magnitude(factor), 1) for factor in factors) for n, factors in terms)
        text = ""
        for n, factors in terms:
            parts = [self._factor(factor) for factor in factors]
            is_narrow = largest >= 2**31 and not any(x in self.arguments or type_of(x) == _WIDE for x in factors)
            if abs(n) != 1 or not parts:
                parts.insert(0, f"{abs(n)}{'LL' if is_narrow and (parts or not text) else ''}")
            elif is_narrow and (len(parts) > 1 or not text):
                parts[0] = converted(Code(parts[0]), _WIDE).text
            text += ((" - " if n < 0 else " + ") if text else "-" * (n < 0)) + " * ".join(parts)
        return Code(text or "0", not text or text.isalnum())

    def _is_size(self, atoms: Dims) -> bool:
        return all(self._loop_symbols.isdisjoint(symbols_of(atom)) for atom in atoms)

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
        if name := self._out.find(factor):
            return name
        depth = max(self._out.depth_of(index) for index in symbols_of(factor) & self._loop_symbols)
        if factor.kind == "floordiv":
            return self._out.declare(factor, "q", type_of(factor), self._quotient(*factor.args), depth)
        first, *others = map(self.spell, factor.args)
        for other in others:
            first = call(f"{factor.kind}imum<{type_of(*factor.args)}>", first, other)
        return self._out.declare(factor, "m", type_of(factor), first, depth)

    def _quotient(self, dividend: Dim, divisor: Dim) -> Code:
        if isinstance(divisor, int) and divisor & (divisor - 1) == 0 and divisor < 2**31:
            return Code(f"{self.spell(dividend)} >> {divisor.bit_length() - 1}", False)
        if self._is_size((divisor,)):
            divisor = maximum(divisor, 1)  # the division may have left a loop over an empty axis
        if lower_bound(dividend) >= 0:
            return Code(f"{self.spell(dividend)} / {self.spell(divisor)}", False)
        return call(f"floor_divide<{type_of(dividend, divisor)}>", self.spell(dividend), self.spell(divisor))

"""Symbolic integers as LLVM values, and addresses built from them."""

from collections.abc import Iterable
from functools import partial, reduce
from math import inf

from newir_cinn.targets.cpu.assembler import Assembler, Operand, constant
from newir_core.ir import Dim, Expr
from newir_core.ir.dims import lower_bound, substitute, symbols_of, terms_of, upper_bound
from newir_core.ir.shapes import product


def integer(value: int) -> Operand:
    return constant(value, "i64")


class Indices:
    """`fixed` holds what unrolled and vector loops put in place of their index, and `values` the other loop indices.

    A product of sizes that depends on no loop becomes one argument of the kernel, so kernels that differ only there are
    the same, as one elementwise op is for every rank.
    """

    def __init__(self, out: Assembler) -> None:
        self.out = out
        self.fixed: dict[Expr, Dim] = {}
        self.values: dict[Expr, Operand] = {}
        self.arguments: dict[Dim, Operand] = {}

    def resolve(self, dim: Dim) -> Dim:
        return substitute(dim, self.fixed)

    def varying(self, dim: Dim) -> list[Expr]:
        """The symbols in `dim` that differ between lanes."""
        return [x for x in symbols_of(dim) if x in self.values and self.values[x].lanes > 1]

    def value(self, dim: Dim) -> Operand:
        terms = [value for value, _ in self.terms(dim)] or [integer(0)]
        return reduce(partial(self.out.binary, "add"), terms)

    def terms(self, dim: Dim) -> list[tuple[Operand, float]]:
        """Each term with its largest value (inf if it can be negative), the outermost first and the constant last."""
        terms = []
        for atoms, coefficient in terms_of(dim).items():
            sizes = [atom for atom in atoms if self.values.keys().isdisjoint(symbols_of(atom))]
            factors = [self._argument(product(sizes))] if sizes else []
            factors += (self._atom(atom) for atom in atoms if atom not in sizes)
            factors.sort(key=lambda factor: (factor.lanes, factor.depth))
            if coefficient != 1 or not factors:
                factors.insert(0, integer(coefficient))
            largest: float = coefficient if coefficient > 0 else inf
            for atom in atoms:
                largest *= max(upper_bound(atom), 1) if lower_bound(atom) >= 0 else inf
            terms.append((reduce(partial(self.out.binary, "mul"), factors), largest))
        return sorted(terms, key=lambda term: (term[0].lanes, term[0].is_constant, term[0].depth))

    def offset(self, pointer: Operand, element: str, terms: Iterable[Operand], index: Dim = 0) -> Operand:
        """The terms are some of those of `index`.

        With unknown sizes, each loop starts from an opaque pointer. Else LLVM's strength reduction spends half of the
        compile time on taking it apart.
        """
        has_unknown_sizes = not symbols_of(index) <= self.values.keys()
        for term in terms:
            if has_unknown_sizes and 0 < pointer.depth < term.depth:
                pointer = self._opaque(pointer)
            lanes = max(pointer.lanes, term.lanes)
            pointer = self.out.pure(f"getelementptr {element}, {pointer}, {term}", "ptr", lanes, pointer, term)
        return pointer

    def _argument(self, size: Dim) -> Operand:
        if size not in self.arguments:
            address = self.offset(Operand("%sizes", "ptr"), "i64", [integer(len(self.arguments))])
            self.arguments[size] = self.out.pure(f"load i64, {address}", "i64", 1)
        return self.arguments[size]

    def _atom(self, atom: Expr) -> Operand:
        if atom in self.values:
            return self.values[atom]
        if atom.kind == "floordiv":
            return self._floor_divide(*atom.args)
        return reduce(partial(self.out.call, f"s{atom.kind}"), map(self.value, atom.args))

    def _floor_divide(self, dividend: Dim, divisor: Dim) -> Operand:
        out, x, y = self.out, self.value(dividend), self.value(divisor)
        if isinstance(divisor, Expr):
            y = out.call("smax", y, integer(1))  # a division may be hoisted out of a loop over an empty axis
        elif divisor & (divisor - 1) == 0:
            return out.binary("ashr", x, integer(divisor.bit_length() - 1))
        if lower_bound(dividend) >= 0:
            return self._unsigned_divide(x, y)
        # For a negative x, x // y is ~(~x // y).
        sign = out.binary("ashr", x, integer(63))
        return out.binary("xor", self._unsigned_divide(out.binary("xor", x, sign), y), sign)

    def _unsigned_divide(self, x: Operand, y: Operand) -> Operand:
        """Unless the quotient is opaque, LLVM's strength reduction may compute it again in the innermost loop."""
        quotient = self.out.binary("udiv", x, y)
        return quotient if y.is_constant else self._opaque(quotient)

    def _opaque(self, x: Operand) -> Operand:
        return self.out.pure(f"freeze {x}", x.element, x.lanes, x)

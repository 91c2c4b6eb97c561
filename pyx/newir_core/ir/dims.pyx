"""Symbolic integers, for sizes that are unknown until a call and for loop indices.

A dimension is an int or an interned `Expr`. An Expr is kept as a polynomial over atoms (symbols, floor divisions,
minima, maxima and common sizes), so sizes that were computed in different ways are usually the same object.
"""

cimport cython

from newir_core.ir.interning cimport InternTable

from math import gcd, inf
from operator import attrgetter

from newir_core.utils.errors import ShapeError

cdef InternTable table = InternTable()
cdef Py_ssize_t next_serial = 0
cdef frozenset NO_SYMBOLS = frozenset()
cdef object serial_of = attrgetter("order")

cdef enum:  # each op can double an expression, so a short program could otherwise take for ever
    MAX_PARTS = 20_000


@cython.auto_pickle(False)
cdef class Expr:
    """`kind` is symbol, sum, floordiv, min, max or common. A sum's `args` are (atoms, coefficient) pairs."""

    def __init__(self):
        raise TypeError("use symbol() and arithmetic to make an Expr")

    @property
    def order(self):
        return self.serial

    def __add__(self, other):
        return combine(self, other, 1) if is_dim(other) else NotImplemented

    def __radd__(self, other):
        return combine(self, other, 1) if is_dim(other) else NotImplemented

    def __sub__(self, other):
        return combine(self, other, -1) if is_dim(other) else NotImplemented

    def __rsub__(self, other):
        return combine(other, self, -1) if is_dim(other) else NotImplemented

    def __neg__(self):
        return combine(0, self, -1)

    def __mul__(self, other):
        return multiply(self, other) if is_dim(other) else NotImplemented

    def __rmul__(self, other):
        return multiply(self, other) if is_dim(other) else NotImplemented

    def __floordiv__(self, other):
        return floor_divide(self, other) if is_dim(other) else NotImplemented

    def __rfloordiv__(self, other):
        return floor_divide(other, self) if is_dim(other) else NotImplemented

    def __mod__(self, other):
        return self - self // other * other

    def __rmod__(self, other):
        return other - other // self * self

    def __repr__(self):
        return format_dim(self, lambda symbol: symbol.name or "?")


@cython.final
@cython.auto_pickle(False)
cdef class Compound(Expr):
    """Any but a symbol. `parts` counts the symbols, numbers and operations in a size's text."""

    cdef Py_ssize_t parts


cdef int check_parts(Py_ssize_t parts) except -1:
    if parts > MAX_PARTS:
        raise ShapeError(f"the formula for a size has more than {MAX_PARTS} parts; give the inputs known sizes")
    return 0


cdef inline bint is_dim(value):
    return isinstance(value, (int, Expr))


cdef Expr allocate(str kind, tuple args):
    global next_serial
    cdef Expr expr = Expr.__new__(Expr) if kind == "symbol" else Compound.__new__(Compound)
    next_serial += 1
    expr.kind, expr.args, expr.serial = kind, args, next_serial
    return expr


def symbol(str name=None, bound=None):
    """A new unknown in [0, bound). The name is only a hint for printing."""
    cdef Expr expr = allocate("symbol", ())
    expr.name, expr.bound = name, bound
    expr.low, expr.high = 0, inf if bound is None else max(upper_bound(bound) - 1, 0)
    return expr


cpdef frozenset symbols_of(dim):
    if not isinstance(dim, Expr):
        return NO_SYMBOLS
    return frozenset((dim,)) if (<Expr>dim).below is None else (<Expr>dim).below


cpdef lower_bound(dim):
    return (<Expr>dim).low if isinstance(dim, Expr) else dim


cpdef upper_bound(dim):
    return (<Expr>dim).high if isinstance(dim, Expr) else dim


cdef times(a, b):
    return 0 if a == 0 or b == 0 else a * b  # 0 * inf is 0 here


cdef tuple bounds_of(str kind, tuple args):
    cdef Expr atom
    if kind == "sum":
        total_low = total_high = 0
        for atoms, coefficient in args:
            low = high = coefficient
            for atom in atoms:
                corners = (times(low, atom.low), times(low, atom.high), times(high, atom.low), times(high, atom.high))
                low, high = min(corners), max(corners)
            total_low, total_high = total_low + low, total_high + high
        return total_low, total_high
    lows, highs = [lower_bound(arg) for arg in args], [upper_bound(arg) for arg in args]
    if kind == "min":
        return min(lows), min(highs)
    if kind == "max":
        return max(lows), max(highs)
    if kind == "common":
        return max(lows) if max(lows) > 1 else min(lows), max(highs)
    if isinstance(args[1], int):
        return tuple([end if abs(end) == inf else end // args[1] for end in (lows[0], highs[0])])
    return min(lows[0], 0), max(highs[0], 0)


cdef Expr intern_expr(str kind, tuple args):
    key = (kind, args)
    cdef Expr expr = table.find(key)
    if expr is not None:
        return expr
    expr = allocate(kind, args)
    parts = [atom for atoms, _ in args for atom in atoms] if kind == "sum" else args
    expr.below = NO_SYMBOLS.union(*[symbols_of(part) for part in parts])
    if all([(<Expr>unknown).bound is None for unknown in expr.below]):  # it is a size, and no loop's index
        (<Compound>expr).parts = len(args) + sum([(<Compound>x).parts if type(x) is Compound else 1 for x in parts])
        check_parts((<Compound>expr).parts)
    try:
        expr.low, expr.high = bounds_of(kind, args)
    except OverflowError:
        raise ShapeError("a size does not fit in 64 bits") from None
    return table.add(key, expr)


cpdef dict terms_of(dim):
    """The polynomial as {atoms: coefficient}. The constant term's atoms are ()."""
    if not isinstance(dim, Expr):
        return {(): dim} if dim else {}
    return dict((<Expr>dim).args) if (<Expr>dim).kind == "sum" else {(dim,): 1}


def monomial_order(tuple atoms):
    return len(atoms), [(<Expr>atom).serial for atom in reversed(atoms)]


cdef from_terms(dict terms):
    cdef list kept = [atoms for atoms, coefficient in terms.items() if coefficient]
    if not kept:
        return 0
    if len(kept) == 1:
        atoms = kept[0]
        if not atoms:
            return terms[atoms]
        if len(atoms) == 1 and terms[atoms] == 1:
            return atoms[0]
    kept.sort(key=monomial_order)
    return intern_expr("sum", tuple([(atoms, terms[atoms]) for atoms in kept]))


cdef void add_terms(dict total, dict terms, factor):
    for atoms, coefficient in terms.items():
        total[atoms] = total.get(atoms, 0) + factor * coefficient


cdef dict multiply_terms(dict left, dict right):
    cdef dict product = {}
    check_parts(len(left) * len(right))
    for a, m in left.items():
        for b, n in right.items():
            atoms = tuple(sorted(a + b, key=serial_of)) if a and b else a + b
            product[atoms] = product.get(atoms, 0) + m * n
    return product


cdef combine(a, b, sign):
    if b == 0:
        return a
    cdef dict terms = terms_of(a)
    add_terms(terms, terms_of(b), sign)
    return from_terms(terms)


cdef multiply(a, b):
    return a if b == 1 else from_terms(multiply_terms(terms_of(a), terms_of(b)))


cdef tuple split_multiples(dim, divisor):
    """(quotient, rest) with dim = quotient * divisor + rest, taking the terms that divide evenly."""
    cdef dict quotient = {}, rest = {}
    for atoms, coefficient in terms_of(dim).items():
        if not atoms or coefficient % divisor == 0:
            quotient[atoms], rest[atoms] = divmod(coefficient, divisor)
        else:
            rest[atoms] = coefficient
    return from_terms(quotient), from_terms(rest)


cdef divide_by_constant(dim, divisor):
    quotient, rest = split_multiples(dim, divisor)
    if lower_bound(rest) >= 0 and upper_bound(rest) < divisor:
        return quotient
    cdef dict terms = terms_of(rest)
    # (16 * q + lane) // 64 is q // 4 when lane < 16, which keeps a vector's lanes together.
    for factor in sorted({gcd(divisor, coefficient) for coefficient in terms.values()} - {1}, reverse=True):
        coarse, fine = split_multiples(rest, factor)
        if lower_bound(fine) >= 0 and upper_bound(fine) < factor:
            return quotient + coarse // (divisor // factor)
    constant = terms.pop((), 0)
    inner = from_terms(terms)
    if isinstance(inner, Expr) and inner.kind == "floordiv" and isinstance(inner.args[1], int):
        return quotient + (inner.args[0] + constant * inner.args[1]) // (inner.args[1] * divisor)
    return quotient + intern_expr("floordiv", (rest, divisor))


cdef tuple long_division(dim, divisor):
    cdef dict remaining = terms_of(dim), by = terms_of(divisor), quotient = {}, rest = {}
    lead = max(by, key=monomial_order)
    while remaining:
        atoms = max(remaining, key=monomial_order)
        others = list(atoms)
        for atom in lead:
            if atom in others:
                others.remove(atom)
        if remaining[atoms] and len(others) + len(lead) == len(atoms) and remaining[atoms] % by[lead] == 0:
            factor = quotient[tuple(others)] = remaining[atoms] // by[lead]
            add_terms(remaining, multiply_terms({tuple(others): factor}, by), -1)
        rest[atoms] = remaining.pop(atoms)
    return from_terms(quotient), from_terms(rest)


cdef bint is_index_below(dim, limit):
    """Whether 0 <= dim < limit follows from the bounds of the indices in dim."""
    cdef Expr atom
    largest = 0
    for atoms, term in terms_of(dim).items():
        if term < 0:
            return False
        for atom in atoms:
            if atom.low < 0:
                return False
            term = term * (atom if atom.bound is None else atom.bound - 1)
        largest = largest + term
    return lower_bound(limit - 1 - largest) >= 0


cdef floor_divide(dim, divisor):
    if isinstance(divisor, Expr):
        quotient, rest = long_division(dim, divisor)
        return quotient if rest == 0 or is_index_below(rest, divisor) else intern_expr("floordiv", (dim, divisor))
    if divisor <= 0:
        # Only an empty tensor divides by a size of zero, and none of its indices is ever used.
        return floor_divide(-dim, -divisor) if divisor else 0
    return divide_by_constant(dim, divisor) if isinstance(dim, Expr) else dim // divisor


def ceil_divide(dim, divisor):
    return floor_divide(dim + divisor - 1, divisor)


cdef bint beats(str kind, a, b):
    """Whether the `kind` of a and b is surely a."""
    larger, smaller = (a, b) if kind == "max" else (b, a)
    if symbols_of(a).isdisjoint(symbols_of(b)):
        return lower_bound(larger) >= upper_bound(smaller)
    return lower_bound(larger - smaller) >= 0


cdef extremum(str kind, tuple dims):
    first, *others = [list(dim.args) if isinstance(dim, Expr) and dim.kind == kind else [dim] for dim in dims]
    cdef list kept = first
    for candidates in others:
        for candidate in candidates:
            if candidate not in kept and not any([beats(kind, other, candidate) for other in kept]):
                kept = [other for other in kept if not beats(kind, candidate, other)] + [candidate]
    if len(kept) == 1:
        return kept[0]
    constants = [dim for dim in kept if not isinstance(dim, Expr)]
    return intern_expr(kind, tuple(sorted([dim for dim in kept if isinstance(dim, Expr)], key=serial_of) + constants))


def minimum(*dims):
    return extremum("min", dims)


def maximum(*dims):
    return extremum("max", dims)


def common(*dims):
    """The size that these broadcast to."""
    kept = {part for dim in dims for part in (dim.args if isinstance(dim, Expr) and dim.kind == "common" else [dim])}
    kept.discard(1)
    known = [dim for dim in kept if not isinstance(dim, Expr)]
    if known:
        return max(known)
    if len(kept) < 2:
        return kept.pop() if kept else 1
    return intern_expr("common", tuple(sorted(kept, key=serial_of)))


def spelled_out(Expr size):
    """A common size in plain arithmetic."""
    return maximum(*size.args) * minimum(*size.args, 1)


cpdef substitute(dim, dict mapping):
    """Replace symbols and simplify. With an int for every symbol, this evaluates."""
    if not isinstance(dim, Expr):
        return dim
    cdef Expr expr = dim
    if expr.below is None:
        return mapping.get(expr, expr)
    for unknown in expr.below:
        if unknown in mapping:
            break
    else:
        return expr
    cdef dict total = {}, term
    if expr.kind == "sum":
        for atoms, coefficient in expr.args:
            term = {(): 1}
            for atom in atoms:
                term = multiply_terms(term, terms_of(substitute(atom, mapping)))
            add_terms(total, term, coefficient)
        return from_terms(total)
    args = tuple([substitute(arg, mapping) for arg in expr.args])
    if expr.kind == "common":
        return common(*args)
    return floor_divide(args[0], args[1]) if expr.kind == "floordiv" else extremum(expr.kind, args)


def stride_of(dim, Expr index):
    """How much `dim` grows with each step of `index`, or None if that varies."""
    cdef dict stride = {}
    for atoms, coefficient in terms_of(dim).items():
        others = tuple([atom for atom in atoms if atom is not index])
        if len(atoms) - len(others) > 1 or any([index in symbols_of(atom) for atom in others]):
            return None
        if len(others) < len(atoms):
            stride[others] = coefficient
    return from_terms(stride)


def require_known(dim, str what):
    """`dim` as an int, for the few things that cannot be sized per call."""
    if isinstance(dim, Expr):
        raise ShapeError(f"{what} must be known when the program is built")
    return dim


cdef str format_factor(dim, name_of):
    text = format_dim(dim, name_of)
    return f"({text})" if isinstance(dim, Expr) and dim.kind in ("sum", "floordiv") else text


def format_dim(dim, name_of):
    """Python's notation. Parts are sorted by their text, so the result does not depend on when symbols were made."""
    if not isinstance(dim, Expr):
        return str(dim)
    cdef Expr expr = dim
    if expr.kind == "symbol":
        return name_of(expr)
    if expr.kind == "floordiv":
        return f"{format_factor(expr.args[0], name_of)} // {format_factor(expr.args[1], name_of)}"
    if expr.kind != "sum":
        return f"{expr.kind}({', '.join(sorted([format_dim(arg, name_of) for arg in expr.args]))})"
    terms = []
    for atoms, coefficient in expr.args:
        factors = sorted([format_factor(atom, name_of) for atom in atoms])
        text = " * ".join(factors if atoms and abs(coefficient) == 1 else [str(abs(coefficient)), *factors])
        terms.append((not atoms, coefficient < 0, text))
    joined = "".join([(" - " if negative else " + ") + text for _, negative, text in sorted(terms)])
    return joined[3:] if joined[1] == "+" else "-" + joined[3:]

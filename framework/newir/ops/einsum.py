"""Einstein summation, as matrix products."""

from collections.abc import Sequence
from itertools import combinations
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from newir.ops.creation import positions
from newir.ops.rearrangement import diagonal
from newir.ops.record import op
from newir.ops.reduction import sum as summed
from newir_cinn import prim
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_equal, product
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


class _Term(NamedTuple):
    """A tensor with one letter for each axis."""

    value: Value
    labels: str

    def sizes(self, labels: str) -> tuple[Dim, ...]:
        return tuple(self.value.dims[self.labels.index(label)] for label in labels)

    def grouped(self, *groups: str) -> Value:
        """The tensor with one axis for each group of labels."""
        ordered = prim.transpose(self.value, perm=tuple(map(self.labels.index, "".join(groups))))
        return prim.reshape(ordered, shape=tuple(product(self.sizes(group)) for group in groups))

    def keeping(self, wanted: str) -> "_Term":
        """The sum over all other labels."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        return _Term(summed(self.value, axes, self.value.dtype), _among(self.labels, wanted)) if axes else self


def _among(labels: str, others: str) -> str:
    return "".join(label for label in labels if label in others)


def _without(labels: str, others: str) -> str:
    return "".join(label for label in labels if label not in others)


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result. As in Paddle, case is ignored. Capitals stand for `...`."""
    left, arrow, result = equation.replace(" ", "").lower().partition("->")
    terms = left.split(",")
    are_letters = all(set(term.replace("...", "", 1)) <= set(ascii_lowercase) for term in (*terms, result))
    enforce(are_letters, ArgumentError, "each term of {!r} may hold only letters and one ellipsis", equation)
    enforce(
        len(terms) == len(ranks), ArgumentError, "{!r} is for {} operands, not {}", equation, len(terms), len(ranks)
    )
    spares = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    batch = ascii_uppercase[: max(spares)]
    for term, rank, spare in zip(terms, ranks, spares, strict=True):
        fits = spare == 0 or (spare > 0 and "..." in term)
        enforce(fits, ShapeError, "the term {!r} does not label {} axes", term, rank)
    if not arrow:
        result = "..." + "".join(letter for letter in ascii_lowercase if left.count(letter) == 1)
    enforce(set(result) <= {*left, "."}, ArgumentError, "the result of {!r} has a label that no operand has", equation)
    enforce("..." in result or not batch, ArgumentError, "the result of {!r} needs an ellipsis too", equation)
    labels = [term.replace("...", batch[len(batch) - spare :]) for term, spare in zip(terms, spares, strict=True)]
    return labels, result.replace("...", batch)


def _simplified(x: Value, labels: str) -> _Term:
    """x without its axes of size 1, which broadcast, and with the diagonal for a label that it has twice."""
    labels = "".join(label for label, dim in zip(labels, x.dims, strict=True) if dim != 1)
    x = prim.reshape(x, shape=tuple(dim for dim in x.dims if dim != 1))
    while twice := next((label for label in labels if labels.count(label) > 1), None):
        first, last = labels.index(twice), labels.rindex(twice)
        x, labels = diagonal(x, 0, first, last), labels[:first] + labels[first + 1 : last] + labels[last + 1 :] + twice
    return _Term(x, labels)


def _contracted(x: _Term, y: _Term, wanted: str) -> _Term:
    x, y = x.keeping(wanted + y.labels), y.keeping(wanted + x.labels)
    shared = _among(x.labels, y.labels)
    batch, inner = _among(shared, wanted), _without(shared, wanted)
    rows, columns = _without(x.labels, shared), _without(y.labels, shared)
    multiply = prim.matmul if inner else prim.multiply
    result = multiply(x.grouped(batch, rows, inner), y.grouped(batch, inner, columns))
    return _Term(prim.reshape(result, shape=(*x.sizes(batch + rows), *y.sizes(columns))), batch + rows + columns)


def _spread(term: _Term, labels: str) -> Value:
    """The term with the result's axes. A label that the result has twice puts it on a diagonal."""
    dims = [term.sizes(label)[0] if label in term.labels else 1 for label in labels]
    firsts = [labels.index(label) for label in labels]
    result = term.grouped(*(_among(label, term.labels) * (firsts[axis] == axis) for axis, label in enumerate(labels)))
    for axis, first in enumerate(firsts):
        if first != axis:
            is_on_diagonal = positions(dims[axis], axis, len(dims)) == positions(dims[axis], first, len(dims))
            result = prim.select(is_on_diagonal, result, 0)
    return result


@op()
def einsum(x: list[Value], equation: str) -> Value:
    """Products of the operands, summed over the labels that the result lacks: "ij,jk->ik" multiplies matrices."""
    labels, result = _parse(equation, [operand.ndim for operand in x])
    sizes: dict[str, Dim] = {}
    for operand, own in zip(x, labels, strict=True):
        for label, dim in zip(own, operand.dims, strict=True):
            fits = dim == 1 or assume_equal(sizes.setdefault(label, dim), dim)
            name = "..." if label.isupper() else label
            enforce(fits, ShapeError, "{!r} has the sizes {} and {} in {!r}", name, sizes.get(label), dim, equation)
    terms = list(map(_simplified, x, labels))

    def wanted(pair: tuple[int, int]) -> str:
        return result + "".join(term.labels for number, term in enumerate(terms) if number not in pair)

    def rank_after(pair: tuple[int, int]) -> int:
        return len(set(_among(terms[pair[0]].labels + terms[pair[1]].labels, wanted(pair))))

    while len(terms) > 1:
        # The sizes may be unknown, so the pair that leaves the fewest axes goes first.
        first, second = pair = min(combinations(range(len(terms)), 2), key=rank_after)
        terms[first] = _contracted(terms[first], terms[second], wanted(pair))
        del terms[second]
    return _spread(terms[0].keeping(result), result)

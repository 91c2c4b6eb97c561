"""Products of vectors, matrices and tensors."""

import itertools
from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase
from typing import Any

import numpy as np

from newir._public import Operand, in_place, listed, public
from newir.ops import einsum as summation
from newir.ops import linalg, manipulation, rearrangement
from newir.ops.gather import index_get
from newir.ops.views import with_shape
from newir.tensor._arguments import known_size, operand
from newir.tensor.creation import arange, meshgrid
from newir_core.ir.shapes import assume_at_least, assume_equal, assume_same_dims
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "addmm",
    "addmm_",
    "baddbmm",
    "baddbmm_",
    "bmm",
    "cartesian_prod",
    "combinations",
    "cross",
    "dot",
    "einsum",
    "ger",
    "inner",
    "kron",
    "matmul",
    "mm",
    "mv",
    "outer",
    "tensordot",
    "vander",
    "vecdot",
]

# What `multi_dot` takes a size for that differs between calls, such as a batch's.
_UNKNOWN_SIZE_GUESS = 64

matmul = public(linalg.matmul, method=True)


def _check_ranks(x: Operand, y: Operand, ranks: tuple[int, int]) -> None:
    fits = (x.ndim, y.ndim) == ranks
    enforce(fits, ShapeError, "it needs operands with {} and {} axes, not {} and {}", *ranks, x.type, y.type)


@public(method=True)
def mm(input: Operand, mat2: Operand) -> Operand:
    """The matrix product."""
    return linalg.matmul(input, mat2)


@public(method=True, aliases={"mat2": "y"})
def bmm(x: Operand, y: Operand) -> Operand:
    """The products of two equally long batches of matrices."""
    _check_ranks(x, y, (3, 3))
    enforce(assume_equal(x.dims[0], y.dims[0]), ShapeError, "the batches differ: {} and {}", x.type, y.type)
    return linalg.matmul(x, y)


@public(method=True)
def mv(x: Operand, vec: Operand) -> Operand:
    """The product of a matrix and a vector."""
    _check_ranks(x, vec, (2, 1))
    return linalg.matmul(x, vec)


@public(method=True, aliases={"mat1": "x", "mat2": "y"})
def addmm(input: Operand, x: Operand, y: Operand, beta: float = 1.0, alpha: float = 1.0) -> Operand:
    """beta * input + alpha * x @ y, for matrices x and y."""
    _check_ranks(x, y, (2, 2))
    return linalg.addmm(input, x, y, operand(beta, x.dtype), operand(alpha, x.dtype))


@public(method=True, aliases={"batch1": "x", "batch2": "y"})
def baddbmm(input: Operand, x: Operand, y: Operand, beta: float = 1.0, alpha: float = 1.0) -> Operand:
    """beta * input + alpha * x @ y, for batches of matrices x and y."""
    _check_ranks(x, y, (3, 3))
    return linalg.addmm(input, x, y, operand(beta, x.dtype), operand(alpha, x.dtype))


addmm_, baddbmm_ = in_place(addmm), in_place(baddbmm)


@public(method=True, aliases={"tensor": "y"})
def dot(x: Operand, y: Operand) -> Operand:
    """The dot product of two vectors, or of each pair of rows of two matrices."""
    fits = x.ndim <= 2 and assume_same_dims(x.dims, y.dims)
    enforce(fits, ShapeError, "it needs two vectors or two matrices of one shape, not {} and {}", x.type, y.type)
    return summation.einsum([x, y], "...i,...i" if x.ndim else ",")


@public(method=True)
def vecdot(x: Operand, y: Operand, axis: int = -1) -> Operand:
    """The sum of conj(x) * y along an axis."""
    return (x.conj() * y).sum(axis)


@public(method=True)
def inner(x: Operand, y: Operand) -> Operand:
    """The dot product of each vector along x's last axis with each along y's."""
    if not (x.ndim and y.ndim):
        return x * y
    enforce(assume_equal(x.dims[-1], y.dims[-1]), ShapeError, "the last sizes differ: {} and {}", x.type, y.type)
    return tensordot(x, y, [[-1], [-1]])


@public(method=True, aliases={"vec2": "y"})
def outer(x: Operand, y: Operand) -> Operand:
    """The matrix of each element of x times each element of y."""
    return x.flatten().unsqueeze(1) * y.flatten()


ger = public(outer, name="ger", method=True)


@public(method=True)
def kron(x: Operand, y: Operand) -> Operand:
    """The Kronecker product: a copy of y for each element of x, scaled by it."""
    rank = max(x.ndim, y.ndim)
    x, y = (manipulation.unsqueeze(side, [0] * (rank - side.ndim)) for side in (x, y))
    blocks = x.unsqueeze(list(range(1, 2 * rank, 2))) * y.unsqueeze(list(range(0, 2 * rank, 2)))
    return with_shape(blocks, tuple(a * b for a, b in zip(x.dims, y.dims, strict=True)))


@public(method=True)
def cross(x: Operand, y: Operand, axis: int | None = 9) -> Operand:
    """The cross products of the vectors along an axis of size 3. The default, 9, means the first such axis."""
    if axis in (None, 9):
        axis = x.dims.index(3) if 3 in x.dims and not x.type.symbols else None
    return linalg.cross(x, y, axis)


@public()
def einsum(equation: str, *operands: Operand) -> Operand:
    """Products of the operands, summed over the labels that the result lacks: "ij,jk->ik" multiplies matrices."""
    return summation.einsum(operands, equation)


@public(method=True)
def tensordot(x: Operand, y: Operand, axes: Any = 2) -> Operand:
    """The sum of products over x's last and y's first so many axes, over listed axes, or over a list for each.

    A list that is too short is completed from the other.
    """
    axes = axes.tolist() if isinstance(axes, Operand | np.ndarray) else axes
    if isinstance(axes, int | np.integer):
        enforce(0 <= axes <= min(x.ndim, y.ndim), ShapeError, "{} and {} cannot share {} axes", x.type, y.type, axes)
        axes = [list(range(x.ndim - axes, x.ndim)), list(range(axes))]
    lists = [axes] if all(isinstance(axis, int | np.integer) for axis in axes) else axes[:2]
    first, second = list(listed(lists[0])), list(listed(lists[-1]))
    x_axes = rearrangement.distinct_axes(first + second[len(first) :], x.ndim)
    y_axes = rearrangement.distinct_axes(second + first[len(second) :], y.ndim)
    x_labels, y_labels = ascii_lowercase[: x.ndim], list(ascii_lowercase[x.ndim : x.ndim + y.ndim])
    for x_axis, y_axis in zip(x_axes, y_axes, strict=True):
        y_labels[y_axis] = x_labels[x_axis]
    return einsum(f"{x_labels},{''.join(y_labels)}", x, y)


@public(method=True)
def multi_dot(x: Sequence[Operand]) -> Operand:
    """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
    fits = len(x) > 1 and {x[0].ndim, x[-1].ndim} <= {1, 2} and all(matrix.ndim == 2 for matrix in x[1:-1])
    enforce(fits, ShapeError, "it needs a chain of at least two matrices, not {}", [matrix.type for matrix in x])
    edges = [(1, *x[0].dims)[-2], *(matrix.dims[0] for matrix in x[1:]), (*x[-1].dims, 1)[1]]
    sizes = [size if isinstance(size, int) else _UNKNOWN_SIZE_GUESS for size in edges]

    @cache
    def cheapest(start: int, end: int) -> tuple[int, int]:
        """The cost of multiplying x[start:end], and where to cut it."""
        costs = [
            (cheapest(start, cut)[0] + cheapest(cut, end)[0] + sizes[start] * sizes[cut] * sizes[end], cut)
            for cut in range(start + 1, end)
        ]
        return min(costs, default=(0, start))

    def multiplied(start: int, end: int) -> Operand:
        cut = cheapest(start, end)[1]
        return x[start] if cut == start else linalg.matmul(multiplied(start, cut), multiplied(cut, end))

    return multiplied(0, len(x))


@public()
def cartesian_prod(x: Sequence[Operand]) -> Operand:
    """Every way to take one element from each vector, one to a row. A single vector stays as it is."""
    return x[0].clone() if len(x) == 1 else manipulation.stack([grid.flatten() for grid in meshgrid(x)], 1)


@public(method=True)
def combinations(x: Operand, r: int = 2, with_replacement: bool = False) -> Operand:
    """Every way to take r elements of a vector in their order, one to a row."""
    enforce(x.ndim == 1, ShapeError, "it needs a vector, not {}", x.type)
    enforce(r >= 0, ArgumentError, "r cannot be negative, but it is {}", r)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    choices = np.fromiter(itertools.chain(*choose(range(known_size(x.dims[0])), r)), np.int64)
    return index_get(x, [operand(choices.reshape(-1, r) if r else choices, int64)])


@public(method=True)
def vander(x: Operand, n: int | None = None, increasing: bool = False) -> Operand:
    """The powers of a vector as columns, from n - 1 down to 0, or upwards. It is square by default."""
    enforce(x.ndim == 1, ShapeError, "it needs a vector, not {}", x.type)
    count = x.dims[0] if n is None else n
    enforce(assume_at_least(count, 0), ArgumentError, "n cannot be negative, but it is {}", n)
    powers = x.unsqueeze(1).masked_fill(arange(count) == 0, 1).cumprod(1).astype(x.dtype)
    return powers if increasing else powers.flip(1)

"""Matrix products."""

import numpy as np

from newir.ops.elementwise import cast, stretching, with_rank
from newir.ops.manipulation import expand
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value, as_dtype
from newir_core.ir.shapes import assume_at_least, assume_equal, assume_same_dims, normalize_axis
from newir_core.utils.errors import ShapeError, enforce


def swap_last_axes(x: Value) -> Value:
    enforce(x.ndim >= 2, ShapeError, "it needs a matrix, or a batch of them, not {}", x.type)
    return prim.transpose(x, perm=(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def conjugate(x: Value) -> Value:
    return prim.conj(x) if x.dtype.kind == "c" else x


def real_part(x: Value) -> Value:
    return prim.real(x) if x.dtype.kind == "c" else x


def adjoint(x: Value) -> Value:
    return conjugate(swap_last_axes(x))


def as_matrices(x: Value, y: Value, transpose_x: bool, transpose_y: bool) -> tuple[Value, Value]:
    """The operands of a product, transposed as asked and with one rank. A vector becomes a row in x, a column in y."""
    left = swap_last_axes(x) if transpose_x and x.ndim > 1 else x
    right = prim.reshape(y, shape=(*y.dims, 1)) if y.ndim == 1 else swap_last_axes(y) if transpose_y else y
    left, right = stretching(left, (*right.dims[:-2], 1, 1)), stretching(right, (*left.dims[:-2], 1, 1))
    rank = max(left.ndim, right.ndim)
    return with_rank(left, rank), with_rank(right, rank)


def _in_complex(x: Value, y: Value) -> tuple[Value, Value]:
    dtype = as_dtype(np.result_type(x.dtype.dtype, y.dtype.dtype))
    return cast(x, dtype), cast(y, dtype)


@op()
def matmul(x: Value, y: Value, transpose_x: bool = False, transpose_y: bool = False) -> Value:
    """The matrix product, as in NumPy. Axes before the last two broadcast."""
    enforce(x.ndim and y.ndim, ShapeError, "a 0-d tensor is no matrix: {} @ {}", x.type, y.type)
    left, right = as_matrices(x, y, transpose_x, transpose_y)
    fits = assume_equal(left.dims[-1], right.dims[-2])
    enforce(fits, ShapeError, "the inner dimensions differ: {} @ {}", x.type, y.type)
    result = prim.matmul(*(_in_complex(left, right) if "c" in (x.dtype.kind, y.dtype.kind) else (left, right)))
    *batch, rows, columns = result.dims
    return prim.reshape(result, shape=(*batch, *[rows][: x.ndim - 1], *[columns][: y.ndim - 1]))


@op()
def cross(x: Value, y: Value, axis: int | None = None) -> Value:
    """The cross products of the vectors along an axis of size 3, by default the first such."""
    enforce(assume_same_dims(x.dims, y.dims), ShapeError, "the shapes differ: {} and {}", x.type, y.type)
    if axis is None:
        # An unknown size is taken for larger than 3, under a guard.
        axis = next(
            (n for n, dim in enumerate(x.dims) if dim == 3 or not (dim in (0, 1, 2) or assume_at_least(dim, 4))), 0
        )
    axis = normalize_axis(axis, x.ndim)
    enforce(assume_equal(x.dims[axis], 3), ShapeError, "{} has no size 3 on axis {}", x.type, axis)

    def turned(z: Value, shift: int) -> Value:
        return prim.take(z, (prim.iota(size=3) + shift) % 3, axis=axis)

    return turned(x, 1) * turned(y, 2) - turned(x, 2) * turned(y, 1)


@op()
def addmm(input: Value, x: Value, y: Value, beta: Value, alpha: Value) -> Value:
    """beta * input + alpha * x @ y. The input broadcasts to the product's shape, and a beta of 0 ignores it."""
    product = matmul(x, y)
    return prim.select(beta == 0, 0, beta * expand(input, product.dims)) + alpha * product

"""Ops that hold the size of a weight in check."""

from newir.ops.record import op, unrolled
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims, normalize_axis, product, with_dim
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _length(x: Value, axes: tuple[int, ...]) -> Value:
    return prim.sqrt(prim.reduce(x * x, combine="add", axes=axes))


@op()
def slice_lengths(x: Value, dim: int | None) -> Value:
    """The Euclidean length of each slice along `dim`, or without one of all of x."""
    lengths = _length(x, tuple(axis for axis in range(x.ndim) if axis != dim))
    return prim.reshape(lengths, shape=() if dim is None else (x.dims[dim],))


@op()
def weight_norm(v: Value, g: Value, dim: int | None) -> Value:
    """v, scaled so that its `slice_lengths` are g. A slice of zeros stays one."""
    squares = prim.reduce(v * v, combine="add", axes=tuple(axis for axis in range(v.ndim) if axis != dim))
    return v * (prim.reshape(g, shape=squares.dims) / prim.sqrt(prim.select(prim.equal(squares, 0), 1, squares)))


def _as_matrix(weight: Value, u: Value, v: Value, dim: int) -> tuple[Value, Value, Value]:
    """The weight with axis `dim` for rows, u as a column, and v as a row."""
    dim = normalize_axis(dim, weight.ndim)
    rows, columns = weight.dims[dim], product(with_dim(weight.dims, dim, 1))
    fits = assume_same_dims((*u.dims, *v.dims), (rows, columns))
    enforce(fits, ShapeError, "{} and {} do not fit the rows and columns of {}", u.type, v.type, weight.type)
    moved = prim.transpose(weight, perm=(dim, *(axis for axis in range(weight.ndim) if axis != dim)))
    return (
        prim.reshape(moved, shape=(rows, columns)),
        prim.reshape(u, shape=(rows, 1)),
        prim.reshape(v, shape=(1, columns)),
    )


@op()
def power_iteration(
    weight: Value, u: Value, v: Value, dim: int, steps: int, eps: float, adds_eps: bool = False
) -> tuple[Value, Value]:
    """u and v, some steps nearer to the first singular vectors of the weight with axis `dim` for rows.

    A vector is divided by its length, which is at least `eps`, or with `adds_eps` is that much more.
    """
    enforce(steps >= 0, ArgumentError, "the number of steps cannot be {}", steps)
    matrix, column, row = _as_matrix(weight, u, v, dim)

    def unit_product(vector: Value, axis: int) -> Value:
        result = prim.reduce(matrix * vector, combine="add", axes=(axis,))
        length = _length(result, (0, 1))
        return result / (length + eps if adds_eps else prim.maximum(length, eps))

    for _ in unrolled(steps, "steps"):
        row = unit_product(column, 0)
        column = unit_product(row, 1)
    return prim.reshape(column, shape=u.dims), prim.reshape(row, shape=v.dims)


@op()
def divide_by_singular_value(weight: Value, u: Value, v: Value, dim: int) -> Value:
    """weight / (u @ weight @ v), with axis `dim` for rows."""
    matrix, column, row = _as_matrix(weight, u, v, dim)
    return weight / prim.reshape(prim.reduce(matrix * column * row, combine="add", axes=(0, 1)), shape=())

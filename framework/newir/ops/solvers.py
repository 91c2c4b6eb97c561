"""Solvers, inverses and determinants, on the matrices in the last two axes. Each brings its gradient."""

from newir.ops.creation import eye
from newir.ops.elementwise import cast, with_rank
from newir.ops.linalg import adjoint, conjugate, swap_last_axes
from newir.ops.manipulation import part, unsqueeze
from newir.ops.rearrangement import tril, triu
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dim, Value


def _sum_to(gradient: Value, x: Value) -> Value:
    """Undo the broadcasting of x's batch."""
    axes = tuple(axis for axis, dim in enumerate(with_rank(x, gradient.ndim).dims[:-2]) if dim == 1)
    return prim.reshape(prim.reduce(gradient, combine="add", axes=axes) if axes else gradient, shape=x.dims)


def _identity(size: Dim, like: Value) -> Value:
    return eye(size, size, like.dtype)


def columns_of(x: Value, start: Dim, size: Dim) -> Value:
    return part(x, x.ndim - 1, start, size)


def rows_of(x: Value, start: Dim, size: Dim) -> Value:
    return part(x, x.ndim - 2, start, size)


def _for_each_matrix(number: Value, like: Value) -> Value:
    return cast(unsqueeze(number, [-1, -1]), like.dtype)


@op()
def solve(x: Value, y: Value) -> Value:
    """The matrix that gives y when x multiplies it."""
    return prim.linalg(x, y, routine="solve")


@solve.define_gradient
def _(x: Value, y: Value, out: Value, out_grad: Value) -> tuple[Value, Value]:
    y_grad = solve(adjoint(x), out_grad)
    return _sum_to(-(y_grad @ adjoint(out)), x), _sum_to(y_grad, y)


@op()
def triangular_solve(
    x: Value, y: Value, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Value:
    """`solve` with one triangle of x, transposed if asked. With `unitriangular`, its diagonal counts as ones."""
    x = swap_last_axes(x) if transpose else x
    return prim.linalg(x, y, routine="triangular_solve", upper=upper != transpose, unit=unitriangular)


@triangular_solve.define_gradient
def _(
    x: Value, y: Value, upper: bool, transpose: bool, unitriangular: bool, out: Value, out_grad: Value
) -> tuple[Value, Value]:
    y_grad = triangular_solve(conjugate(x), out_grad, upper, not transpose, unitriangular)
    x_grad = -(y_grad @ adjoint(out))
    x_grad = swap_last_axes(x_grad) if transpose else x_grad
    x_grad = triu(x_grad, int(unitriangular)) if upper else tril(x_grad, -int(unitriangular))
    return _sum_to(x_grad, x), _sum_to(y_grad, y)


def over_adjoint(y: Value, x: Value, upper: bool, unitriangular: bool = False) -> Value:
    """y times the inverse of the adjoint of the triangular x."""
    return adjoint(triangular_solve(x, adjoint(y), upper, False, unitriangular))


@op()
def inverse(x: Value) -> Value:
    """The inverse of each square matrix."""
    return prim.linalg(x, routine="inverse")


@inverse.define_gradient
def _(out: Value, out_grad: Value) -> Value:
    return -(adjoint(out) @ out_grad @ adjoint(out))


@op()
def matrix_exp(x: Value) -> Value:
    """The matrix exponential: the sum of x to the power of n over n factorial."""
    return prim.linalg(x, routine="exponential")


@matrix_exp.define_gradient
def _(x: Value, out_grad: Value) -> Value:
    # The derivative in a direction is a corner of the exponential of a block matrix.
    size, zeros = x.dims[-1], prim.full(shape=x.dims, value=0, dtype=x.dtype)
    halves = [prim.concat(*half, axis=x.ndim - 1) for half in ((adjoint(x), out_grad), (zeros, adjoint(x)))]
    return columns_of(rows_of(matrix_exp(prim.concat(*halves, axis=x.ndim - 2)), 0, size), size, size)


@op()
def det(x: Value) -> Value:
    """The determinant of each square matrix."""
    return prim.linalg(x, routine="det")


@det.define_gradient
def _(x: Value, out: Value, out_grad: Value) -> Value:
    # A singular matrix has no inverse. As in Paddle, its gradient is 0.
    invertible = prim.select(_for_each_matrix(out, x) == 0, with_rank(_identity(x.dims[-1], x), x.ndim), x)
    return _for_each_matrix(out_grad * conjugate(out), x) * adjoint(inverse(invertible))


@op()
def slogdet(x: Value) -> tuple[Value, Value]:
    """The sign of each determinant, and the logarithm of its magnitude."""
    sign, logarithm = prim.linalg.results(x, routine="slogdet")
    return sign, logarithm


@slogdet.define_gradient
def _(x: Value, out: tuple[Value, Value], out_grad: tuple[Value, Value]) -> Value:
    sign, sign_grad = out[0], out_grad[0]
    factor = out_grad[1] / abs(sign)  # infinite for a singular matrix
    if x.dtype.kind == "c":
        factor = prim.make_complex(factor, prim.imag(sign_grad * conjugate(sign)))
    invertible = prim.select(_for_each_matrix(sign, x) == 0, with_rank(_identity(x.dims[-1], x), x.ndim), x)
    return _for_each_matrix(factor, x) * adjoint(inverse(invertible))

"""Decompositions, inverses and solvers, on the matrices in the last two axes."""

from typing import Any

import numpy as np

from newir._public import Operand, public
from newir.ops import creation, manipulation, solvers
from newir.ops import decomposition as ops
from newir.tensor._arguments import known_size, operand
from newir.tensor.manipulation import narrow
from newir_core.ir import DType, as_dtype
from newir_core.ir.dims import maximum, minimum
from newir_core.ir.shapes import assume_at_least, assume_equal, assume_same_dims
from newir_core.ir.types import bool_, float32, float64, int32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["cholesky", "eigvalsh", "inverse"]

inverse, cholesky = public(solvers.inverse, method=True), public(ops.cholesky, method=True)
inv = public(inverse, name="inv", method=True)
det = public(solvers.det)
svd, svdvals, triangular_solve = public(ops.svd), public(ops.svdvals), public(solvers.triangular_solve)
eig, eigh = public(ops.eig, method=True), public(ops.eigh)


def _adjoint(x: Operand) -> Operand:
    return (x.conj() if x.dtype.kind == "c" else x).matrix_transpose()


def _check_matrices(x: Operand, square: bool = False) -> None:
    fits = x.ndim >= 2 and (not square or assume_equal(*x.dims[-2:]))
    enforce(fits, ShapeError, "it needs a {}matrix, or a batch of them, not {}", "square " * square, x.type)


def _real_dtype(x: Operand) -> DType:
    return as_dtype(np.finfo(x.dtype.dtype).dtype) if x.dtype.kind == "c" else x.dtype


def _nothing(dtype: DType) -> Operand:
    """What stands for a result that was not asked for."""
    return creation.full([0], 0, dtype)


@public()
def matrix_exp(x: Operand) -> Operand:
    """The matrix exponential: the sum of x to the power of n over n factorial."""
    return solvers.matrix_exp(x) if x.ndim else x.exp()


@public(method=True)
def matrix_power(x: Operand, n: int) -> Operand:
    """Square matrices to a whole power, which may be negative."""
    _check_matrices(x, square=True)
    if n == 0:
        return x.masked_fill(operand(True, bool_), creation.eye(*x.dims[-2:], x.dtype))  # so that x gets a gradient
    result = base = solvers.inverse(x) if n < 0 else x.clone()
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


@public(method=True)
def slogdet(x: Operand) -> Operand:
    """The sign of each determinant and the logarithm of its magnitude, stacked along a new first axis."""
    sign, logarithm = solvers.slogdet(x)
    return manipulation.stack([sign, logarithm.astype(x.dtype)])


@public(method=True, aliases={"A": "x", "B": "y"})
def solve(x: Operand, y: Operand, left: bool = True) -> Operand:
    """The z with x @ z = y, or without `left` with z @ x = y. y holds vectors if its shape is x.shape[:-1]."""
    _check_matrices(x, square=True)
    if not left:
        return solvers.solve(x.matrix_transpose(), y.matrix_transpose()).matrix_transpose()
    if y.ndim == 1 or y.shape == x.shape[:-1]:
        return solvers.solve(x, y.unsqueeze(-1)).squeeze(-1)
    return solvers.solve(x, y)


@public(method=True)
def cholesky_solve(x: Operand, y: Operand, upper: bool = False) -> Operand:
    """The z with A @ z = x, where y is the Cholesky factor of A."""
    lower = _adjoint(y) if upper else y
    return solvers.triangular_solve(_adjoint(lower), solvers.triangular_solve(lower, x, upper=False))


@public(method=True)
def cholesky_inverse(x: Operand, upper: bool = False) -> Operand:
    """The inverse of the matrix whose Cholesky factor is x."""
    _check_matrices(x, square=True)
    return cholesky_solve(creation.eye(*x.dims[-2:], x.dtype), x, upper)


@public(method=True)
def eigvals(x: Operand) -> Operand:
    """The complex eigenvalues of square matrices."""
    return ops.eig(x)[0]


@public(method=True)
def eigvalsh(x: Operand, UPLO: str = "L") -> Operand:
    """The rising eigenvalues of Hermitian matrices, of which it reads the triangle "L" or "U"."""
    return ops.eigh(x, UPLO)[0]


@public(method=True)
def qr(x: Operand, mode: str = "reduced") -> Any:
    """Q with orthonormal columns and an upper triangular R, with x = Q @ R. "complete" makes Q square; "r" gives R."""
    return ops.qr(x)[1] if mode == "r" else ops.qr(x, mode)


@public(method=True)
def lu(x: Operand, pivot: bool = True, get_infos: bool = False) -> tuple[Operand, ...]:
    """L and U in one matrix, and the row swaps counted from 1. `get_infos` adds the first zero pivot, or 0."""
    return ops.lu(x, pivot)[: 3 if get_infos else 2]


@public(method=True)
def lu_unpack(x: Operand, y: Operand, unpack_ludata: bool = True, unpack_pivots: bool = True) -> tuple[Operand, ...]:
    """P, L and U from the results of `lu`. Those that are not asked for are empty."""
    wanted = (unpack_pivots, unpack_ludata, unpack_ludata)
    return tuple(
        z if is_wanted else _nothing(x.dtype) for z, is_wanted in zip(ops.lu_unpack(x, y), wanted, strict=True)
    )


@public()
def lu_solve(b: Operand, lu: Operand, pivots: Operand, trans: str = "N") -> Operand:
    """The z with A @ z = b, from the results of `lu` for A. With `trans` "T" or "C", A is transposed or the adjoint."""
    enforce(trans in ("N", "T", "C"), ArgumentError, 'trans is "N", "T" or "C", not {!r}', trans)
    permutation, lower, upper = ops.lu_unpack(lu.conj() if trans == "C" else lu, pivots)
    if trans == "N":
        return solvers.triangular_solve(
            upper, solvers.triangular_solve(lower, permutation.matrix_transpose() @ b, False)
        )
    return permutation @ solvers.triangular_solve(lower, solvers.triangular_solve(upper, b, True, True), False, True)


@public(method=True)
def pinv(x: Operand, rcond: Any = 1e-15, hermitian: bool = False) -> Operand:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    return ops.pinv(x, operand(rcond, float64), hermitian)


def _count_above(values: Operand, atol: Any, rtol: Any) -> Operand:
    absolute, relative = (
        operand(tolerance, values.dtype).astype(values.dtype).unsqueeze(-1) for tolerance in (atol, rtol)
    )
    return (values > absolute.maximum(relative * values.max(-1, keepdim=True))).sum(-1)


@public()
def matrix_rank(x: Operand, tol: Any = None, hermitian: bool = False, atol: Any = None, rtol: Any = None) -> Operand:
    """How many singular values exceed both `atol` (or `tol`) and `rtol` times the largest. The default is rounding."""
    enforce(tol is None or (atol is None and rtol is None), ArgumentError, "give either tol, or atol and rtol")
    values = abs(ops.eigh(x)[0]) if hermitian else ops.svdvals(x)
    atol = 0 if tol is None and atol is None else atol if tol is None else tol
    if rtol is None:
        rounding = operand(np.finfo(values.dtype.dtype).eps, values.dtype) * operand(
            maximum(*x.dims[-2:]), values.dtype
        )
        rtol = rounding * (operand(atol, values.dtype) <= 0).astype(values.dtype) if tol is None else 0
    return _count_above(values, atol, rtol)


@public(method=True)
def lstsq(x: Operand, y: Operand, rcond: float | None = None, driver: str | None = None) -> tuple[Operand, ...]:
    """The shortest z that brings x @ z nearest to y, its squared errors, and x's rank and singular values.

    As with LAPACK's drivers, "gelsy" leaves the errors and the singular values empty, and "gels" the last two results.
    """
    driver, drivers = driver or "gelsy", ("gels", "gelsy", "gelsd", "gelss")
    enforce(driver in drivers, ArgumentError, "the driver is one of {}, not {!r}", drivers, driver)
    _check_matrices(x)
    _check_matrices(y)
    (m, n), real = x.dims[-2:], _real_dtype(x)
    cutoff = operand(1e-7 if real is float32 else 1e-15, float64) * operand(maximum(m, n), float64)
    cutoff = cutoff if rcond is None else operand(rcond, float64)
    solution, values = pinv(x, 0 if driver == "gels" else cutoff) @ y, ops.svdvals(x)
    has_errors = driver != "gelsy" and known_size(m) > known_size(n)
    return (
        solution,
        (abs(x @ solution - y) ** 2).sum(-2) if has_errors else _nothing(real),
        _nothing(int64) if driver == "gels" else _count_above(values, 0, cutoff).astype(int32),
        values if driver in ("gelsd", "gelss") else _nothing(real),
    )


def _reflections(x: Operand, tau: Operand) -> tuple[Operand, Operand]:
    """V and W, for which I - V @ W is the product of the Householder reflections that x's columns and tau hold."""
    _check_matrices(x)
    m, n = x.dims[-2:]
    fits = tau.ndim and assume_same_dims(x.dims[:-2], tau.dims[:-1]) and assume_at_least(minimum(m, n), tau.dims[-1])
    enforce(fits, ShapeError, "{} does not hold the reflections that {} scales", x.type, tau.type)
    vectors = narrow(x, -1, 0, tau.dims[-1]).tril(-1) + creation.eye(m, tau.dims[-1], x.dtype)
    scaled = tau.unsqueeze(-1) * _adjoint(vectors)
    return vectors, solvers.triangular_solve(scaled @ vectors, scaled, unitriangular=True)


@public(method=True)
def householder_product(x: Operand, tau: Operand) -> Operand:
    """The first columns of Q, the product of the Householder reflections below x's diagonal with the scales tau."""
    vectors, weights = _reflections(x, tau)
    enforce(assume_at_least(*x.dims[-2:]), ShapeError, "{} has more columns than rows", x.type)
    return creation.eye(*x.dims[-2:], x.dtype) - vectors @ narrow(weights, -1, 0, x.dims[-1])


@public(method=True)
def ormqr(x: Operand, tau: Operand, y: Operand, left: bool = True, transpose: bool = False) -> Operand:
    """Q @ y, or without `left` y @ Q, for the square Q of `householder_product`. `transpose` takes Q's adjoint."""
    first, second = _reflections(x, tau)
    if transpose:
        first, second = _adjoint(second), _adjoint(first)
    return y - (first @ (second @ y) if left else y @ first @ second)


@public(method=True)
def svd_lowrank(x: Operand, q: int | None = None, niter: int = 2, M: Operand | None = None) -> tuple[Operand, ...]:
    """U, S and V for about the q largest singular values of x - M, from a random sketch refined `niter` times."""
    _check_matrices(x)
    most = minimum(*x.dims[-2:])
    rank = minimum(6, most) if q is None else q
    enforce(
        assume_at_least(rank, 0) and assume_at_least(most, rank), ArgumentError, "q is from 0 to {}, not {}", most, q
    )
    enforce(niter >= 0, ArgumentError, "niter cannot be negative, but it is {}", niter)
    x = x if M is None else x - M
    basis = ops.qr(x @ creation.full([x.dims[-1], rank], 0, _real_dtype(x)).normal_().astype(x.dtype))[0]
    for _ in range(niter):
        basis = ops.qr(x @ ops.qr(_adjoint(x) @ basis)[0])[0]
    u, s, vh = ops.svd(_adjoint(basis) @ x)
    return basis @ u, s, _adjoint(vh)


@public(method=True)
def pca_lowrank(x: Operand, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Operand, ...]:
    """`svd_lowrank` of rows less their mean, unless `center` is false. V's columns are the principal directions."""
    _check_matrices(x)
    return svd_lowrank(x, q, niter, x.mean(-2, keepdim=True) if center else None)

# `make docs` writes this file, with tests/stubs.py.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Sequence
from typing import Any, Final

from numpy.typing import NDArray

from newir_core.dispatch.arguments import Float, Int, TensorLike
from newir_core.dispatch.tensor import Tensor as Tensor
from newir_core.ir.types import DType

def cholesky(x: TensorLike, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The lower triangular L with x = L @ L.H, or with `upper` its adjoint. Only that triangle of x is read."""
def cholesky_inverse(x: TensorLike, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is x."""
def cholesky_solve(x: TensorLike, y: TensorLike, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The z with A @ z = x, where y is the Cholesky factor of A."""
def cond(x: TensorLike, p: Float | str | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """The condition number of each matrix: its norm times that of its inverse. The default norm is the 2-norm."""
def corrcoef(x: TensorLike, rowvar: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """Pearson's correlations of x's rows, or else its columns."""
def cov(x: TensorLike, rowvar: builtins.bool = True, ddof: builtins.bool = True, fweights: TensorLike | None = None, aweights: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """The covariances of x's rows, or else its columns. Observations may have counts, `fweights`, and weights."""
def cross(x: TensorLike, y: TensorLike, axis: Int | None = 9, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The cross products of the vectors along an axis of size 3. The default, 9, means the first such axis."""
def det(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The determinant of each square matrix."""
def diagonal(x: TensorLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, dim1: Any = ..., dim2: Any = ..., out: Any = ...) -> Tensor:
    """A diagonal of the matrices that two axes span, as the last axis. It is a view if `flatten` of the two is."""
def eig(x: TensorLike, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues of square matrices, and the eigenvectors as columns of length 1."""
def eigh(x: TensorLike, UPLO: str = 'L', name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
    """The rising eigenvalues of Hermitian matrices, and the eigenvectors as columns. It reads the triangle L or U."""
def eigvals(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The complex eigenvalues of square matrices."""
def eigvalsh(x: TensorLike, UPLO: str = 'L', name: Any = None, *, out: Any = ...) -> Tensor:
    """The rising eigenvalues of Hermitian matrices, of which it reads the triangle "L" or "U"."""
def fp8_fp8_half_gemm_fused(x: TensorLike, y: TensorLike, transpose_x: builtins.bool = False, transpose_y: builtins.bool = False, bias: TensorLike | None = None, scale: Float = 1.0, output_dtype: Any = 'float16', act: str = 'identity', name: Any = None, *, out: Any = ...) -> Tensor:
    """act(scale * (x @ y) + bias) for float8 matrices. It is computed in float32, and rounded to 16 bits."""
def householder_product(x: TensorLike, tau: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The first columns of Q, the product of the Householder reflections below x's diagonal with the scales tau."""
def inv(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of each square matrix."""
def lstsq(x: TensorLike, y: TensorLike, rcond: Float | None = None, driver: str | None = None, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
    """The shortest z that brings x @ z nearest to y, its squared errors, and x's rank and singular values.

    As with LAPACK's drivers, "gelsy" leaves the errors and the singular values empty, and "gels" the last two results."""
def lu(x: TensorLike, pivot: builtins.bool = True, get_infos: builtins.bool = False, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
    """L and U in one matrix, and the row swaps counted from 1. `get_infos` adds the first zero pivot, or 0."""
def lu_solve(b: TensorLike, lu: TensorLike, pivots: TensorLike, trans: str = 'N', name: Any = None, *, out: Any = ...) -> Tensor:
    """The z with A @ z = b, from the results of `lu` for A. With `trans` "T" or "C", A is transposed or the adjoint."""
def lu_unpack(x: TensorLike, y: TensorLike, unpack_ludata: builtins.bool = True, unpack_pivots: builtins.bool = True, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
    """P, L and U from the results of `lu`. Those that are not asked for are empty."""
def matmul(x: TensorLike, y: TensorLike, transpose_x: builtins.bool = False, transpose_y: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The matrix product, as in NumPy. Axes before the last two broadcast."""
def matrix_exp(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The matrix exponential: the sum of x to the power of n over n factorial."""
def matrix_norm(x: TensorLike, p: Float | str = 'fro', axis: Any = ..., keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., ord: Any = ..., A: Any = ..., out: Any = ...) -> Tensor:
    """A norm of the matrices that two axes span: "fro", "nuc", or the operator norm for a p of ±1, ±2 or ±inf."""
def matrix_power(x: TensorLike, n: Int, name: Any = None, *, out: Any = ...) -> Tensor:
    """Square matrices to a whole power, which may be negative."""
def matrix_rank(x: TensorLike, tol: Any = None, hermitian: builtins.bool = False, atol: Any = None, rtol: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """How many singular values exceed both `atol` (or `tol`) and `rtol` times the largest. The default is rounding."""
def matrix_transpose(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with its last two axes swapped."""
def multi_dot(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
def norm(x: TensorLike, p: Float | str | None = None, axis: Any = None, keepdim: builtins.bool = False, *, dtype: Any = None, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., ord: Any = ..., A: Any = ..., out: Any = ...) -> Tensor:
    """`matrix_norm` if two axes are named or p is "nuc", and else `vector_norm`. The default p is 2 for both."""
def ormqr(x: TensorLike, tau: TensorLike, y: TensorLike, left: builtins.bool = True, transpose: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Q @ y, or without `left` y @ Q, for the square Q of `householder_product`. `transpose` takes Q's adjoint."""
def pca_lowrank(x: TensorLike, q: Int | None = None, center: builtins.bool = True, niter: Int = 2, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
    """`svd_lowrank` of rows less their mean, unless `center` is false. V's columns are the principal directions."""
def pinv(x: TensorLike, rcond: Any = 1e-15, hermitian: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
def qr(x: TensorLike, mode: str = 'reduced', name: Any = None, *, out: Any = ...) -> Any:
    """Q with orthonormal columns and an upper triangular R, with x = Q @ R. "complete" makes Q square; "r" gives R."""
def slogdet(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The sign of each determinant and the logarithm of its magnitude, stacked along a new first axis."""
def solve(x: TensorLike, y: TensorLike, left: builtins.bool = True, name: Any = None, *, A: Any = ..., B: Any = ..., out: Any = ...) -> Tensor:
    """The z with x @ z = y, or without `left` with z @ x = y. y holds vectors if its shape is x.shape[:-1]."""
def svd(x: TensorLike, full_matrices: builtins.bool = False, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor, Tensor]:
    """U, the falling singular values S, and VH, with x = U @ diag(S) @ VH. `full_matrices` makes U and VH square."""
def svd_lowrank(x: TensorLike, q: Int | None = None, niter: Int = 2, M: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
    """U, S and V for about the q largest singular values of x - M, from a random sketch refined `niter` times."""
def svdvals(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The singular values, from the largest down."""
def triangular_solve(x: TensorLike, y: TensorLike, upper: builtins.bool = True, transpose: builtins.bool = False, unitriangular: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """`solve` with one triangle of x, transposed if asked. With `unitriangular`, its diagonal counts as ones."""
def vecdot(x: TensorLike, y: TensorLike, axis: Int = -1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The sum of conj(x) * y along an axis."""
def vector_norm(x: TensorLike, p: Float = 2.0, axis: Any = None, keepdim: builtins.bool = False, *, dtype: Any = None, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., ord: Any = ..., A: Any = ..., out: Any = ...) -> Tensor:
    """The p-norm of the elements along some axes, or of all. For a p of 0 it counts those that are not 0."""

__all__ = ['cholesky', 'cholesky_inverse', 'cholesky_solve', 'cond', 'corrcoef', 'cov', 'cross', 'det', 'diagonal', 'eig', 'eigh', 'eigvals', 'eigvalsh', 'fp8_fp8_half_gemm_fused', 'householder_product', 'inv', 'lstsq', 'lu', 'lu_solve', 'lu_unpack', 'matmul', 'matrix_exp', 'matrix_norm', 'matrix_power', 'matrix_rank', 'matrix_transpose', 'multi_dot', 'norm', 'ormqr', 'pca_lowrank', 'pinv', 'qr', 'slogdet', 'solve', 'svd', 'svd_lowrank', 'svdvals', 'triangular_solve', 'vecdot', 'vector_norm']

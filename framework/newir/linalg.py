"""Linear algebra: products, norms, decompositions and solvers."""

from newir.tensor.decomposition import (
    cholesky,
    cholesky_inverse,
    cholesky_solve,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    householder_product,
    inv,
    lstsq,
    lu,
    lu_solve,
    lu_unpack,
    matrix_exp,
    matrix_power,
    matrix_rank,
    ormqr,
    pca_lowrank,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svd_lowrank,
    svdvals,
    triangular_solve,
)
from newir.tensor.diagonals import diagonal
from newir.tensor.manipulation import matrix_transpose
from newir.tensor.norms import cond, corrcoef, cov, matrix_norm, norm, vector_norm
from newir.tensor.products import cross, matmul, multi_dot, vecdot

__all__ = [name for name in dir() if not name.startswith("_")]

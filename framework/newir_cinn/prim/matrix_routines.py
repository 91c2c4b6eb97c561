"""Routines of linear algebra that NumPy lacks, or whose usual call keeps the GIL, so that Ctrl-C would have to wait.

NumPy keeps it for a result of up to 500 numbers, however large the matrix, and SciPy in `trsm` and `expm`.
"""

from functools import partial
from math import comb, perm
from typing import Any

import numpy as np

from newir_cinn.prim.primitive import CUBIC, Array

_FLOPS_AT_ONCE = 2**32
# The Padé approximant of degree 13, and the norm up to which it is exact in float64 (Higham, 2005).
_PADE, _PADE_REACH = [comb(13, power) / perm(26, power) for power in range(14)], 5.37


def _is_large(x: Array) -> bool:
    return x.size >= CUBIC and x.shape[-2] * x.shape[-1] >= CUBIC // 4


def _in_double(x: Array) -> Array:
    return x.astype(np.result_type(x.dtype, np.float64), copy=False)


def triangular_solve(x: Array, y: Array, upper: bool, unit: bool) -> Array:
    from scipy.linalg import get_blas_funcs  # slow to import

    solve = get_blas_funcs("trsm", (x, y))
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, result = np.broadcast_to(x, batch + x.shape[-2:]), np.broadcast_to(y, batch + y.shape[-2:]).copy()
    for index in np.ndindex(batch if result.size else 0):
        triangle, step = np.asfortranarray(x[index]), max(16, _FLOPS_AT_ONCE // x[index].size)  # trsm keeps the GIL
        for columns in np.split(result[index], range(step, result.shape[-1], step), 1):
            columns[...] = solve(1, triangle, columns, lower=not upper, diag=unit)
    return result


def lu(x: Array) -> tuple[Array, Array, Array]:
    from scipy.linalg import get_lapack_funcs

    factorize, batch = get_lapack_funcs("getrf", (x,)), x.shape[:-2]
    factors, pivots, infos = (
        np.empty_like(x),
        np.empty((*batch, min(x.shape[-2:])), np.int32),
        np.zeros(batch, np.int32),
    )
    for index in np.ndindex(batch if x.size else 0):
        factors[index], pivots[index], infos[index] = factorize(x[index])
    return factors, pivots + 1, infos


def lu_without_swaps(x: Array) -> tuple[Array, Array, Array]:
    factors, count, infos = x.copy(), min(x.shape[-2:]), np.zeros(x.shape[:-2], np.int32)
    for k in range(count):
        pivot = factors[..., k, k, None]
        infos = np.where((infos == 0) & (pivot[..., 0] == 0), np.int32(k + 1), infos)
        factors[..., k + 1 :, k] /= np.where(pivot == 0, 1, pivot)
        factors[..., k + 1 :, k + 1 :] -= factors[..., k + 1 :, k, None] * factors[..., None, k, k + 1 :]
    return factors, np.tile(np.arange(1, count + 1, dtype=np.int32), (*infos.shape, 1)), infos


def slogdet(x: Array) -> Any:
    if not _is_large(x):
        return np.linalg.slogdet(x)
    factors, pivots, _ = lu(_in_double(x))
    diagonal, swaps = factors.diagonal(0, -2, -1), (pivots != np.arange(1, x.shape[-1] + 1)).sum(-1)
    return (-1) ** swaps * np.sign(diagonal).prod(-1), np.log(abs(diagonal)).sum(-1)


def det(x: Array) -> Any:
    if not _is_large(x):
        return np.linalg.det(x)
    sign, logarithm = slogdet(x)
    return sign * np.exp(logarithm)


def qr(x: Array, is_full: bool = False) -> Any:
    if not _is_large(x):
        return np.linalg.qr(x, "complete" if is_full else "reduced")
    import scipy.linalg

    factorize = partial(scipy.linalg.qr, mode="full" if is_full else "economic", check_finite=False)
    return np.vectorize(factorize, signature="(m,n)->(m,k),(k,n)")(_in_double(x))


def svd(x: Array, is_full: bool = False) -> Any:
    """A matrix with an infinity has NaNs for factors. LAPACK might never return from it."""
    is_infinite = np.isinf(x).any((-2, -1))
    factors = np.linalg.svd(np.where(np.expand_dims(is_infinite, (-2, -1)), 0, x), is_full)
    for factor in factors:
        factor[is_infinite] = np.nan
    return factors


def singular_values(x: Array) -> Any:
    if _is_large(x) and min(x.shape[-2:]) <= 500 and np.isfinite(x).all():
        import scipy.linalg

        reduce = partial(scipy.linalg.qr, mode="raw", check_finite=False)
        tall = _in_double(x if x.shape[-2] >= x.shape[-1] else x.mT)
        x = np.vectorize(lambda matrix: reduce(matrix)[1], signature="(m,k)->(k,k)")(tall)
    return np.linalg.svd(x, compute_uv=False)


def _by_squaring(x: Array) -> Any:
    halvings = max(int(np.frexp(np.linalg.norm(x, 1) / _PADE_REACH)[1]), 0)
    x = x * 0.5**halvings
    powers = [np.eye(len(x)), square := x @ x, fourth := square @ square, sixth := fourth @ square]

    def in_squares(weights: list[float]) -> Any:
        return sum(map(np.multiply, weights, powers)) + sixth @ sum(map(np.multiply, weights[4:], powers[1:]))

    even, odd = in_squares(_PADE[::2]), x @ in_squares(_PADE[1::2])
    return _squared(np.linalg.solve(even - odd, 2 * odd), halvings)


def _squared(rest: Array, times: int) -> Any:
    """The identity plus `rest`. One large element halves the others until a 1 beside them would round them away.

    So each 1 stays apart, until the sum falls towards 0.
    """
    ones = np.ones(len(rest))
    for _ in range(times):
        falling = ones * (abs(ones + rest.diagonal()) < 0.5)
        rest, ones = rest + np.diag(falling), ones - falling
        rest = rest @ rest + np.add.outer(ones, ones) * rest
    return rest + np.diag(ones)


def exponential(x: Array) -> Any:
    if _is_large(x):
        return np.vectorize(_by_squaring, signature="(m,m)->(m,m)")(_in_double(x))
    from scipy.linalg import expm

    return expm(x) if x.size else x

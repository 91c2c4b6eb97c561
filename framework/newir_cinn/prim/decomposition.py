"""The host primitive for decompositions and solvers, over NumPy's and SciPy's LAPACK."""

from collections.abc import Callable
from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType, as_dtype, tensor_type
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import assume_equal, assume_same_dims, broadcast_dims
from newir_core.ir.types import complex64, complex128, float32, float64, int32
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def _triangular_solve(x: Array, y: Array, upper: bool, unit: bool) -> Array:
    from scipy.linalg import get_blas_funcs  # slow to import

    solve = get_blas_funcs("trsm", (x, y))
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, result = np.broadcast_to(x, batch + x.shape[-2:]), np.broadcast_to(y, batch + y.shape[-2:]).copy()
    for index in np.ndindex(batch if result.size else 0):
        result[index] = solve(1, x[index], result[index], lower=not upper, diag=unit)
    return result


def _lu(x: Array) -> tuple[Array, Array, Array]:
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


def _lu_without_swaps(x: Array) -> tuple[Array, Array, Array]:
    factors, count, infos = x.copy(), min(x.shape[-2:]), np.zeros(x.shape[:-2], np.int32)
    for k in range(count):
        pivot = factors[..., k, k, None]
        infos = np.where((infos == 0) & (pivot[..., 0] == 0), np.int32(k + 1), infos)
        factors[..., k + 1 :, k] /= np.where(pivot == 0, 1, pivot)
        factors[..., k + 1 :, k + 1 :] -= factors[..., k + 1 :, k, None] * factors[..., None, k, k + 1 :]
    return factors, np.tile(np.arange(1, count + 1, dtype=np.int32), (*infos.shape, 1)), infos


def _exponential(x: Array) -> Any:
    from scipy.linalg import expm

    return expm(x) if x.size else x


# For each routine: its function, its results, and whether the matrix must be square. A result is spelled as its sizes
# after the batch, and then its dtype if that is not the matrix's. The matrix is m by n, the smaller of those is k,
# and the right-hand side has r columns.
_ROUTINES: dict[str, tuple[Callable[..., Any], list[str], bool]] = {
    "solve": (np.linalg.solve, ["mr"], True),
    "triangular_solve": (_triangular_solve, ["mr"], True),
    "inverse": (np.linalg.inv, ["mm"], True),
    "exponential": (_exponential, ["mm"], True),
    "det": (np.linalg.det, [""], True),
    "slogdet": (np.linalg.slogdet, ["", ":real"], True),
    "cholesky": (np.linalg.cholesky, ["mm"], True),
    "eigh": (np.linalg.eigh, ["m:real", "mm"], True),
    "eig": (np.linalg.eig, ["m:complex", "mm:complex"], True),
    "lu": (_lu, ["mn", "k:int", ":int"], False),
    "lu_without_swaps": (_lu_without_swaps, ["mn", "k:int", ":int"], False),
    "qr": (np.linalg.qr, ["mk", "kn"], False),
    "full_qr": (lambda x: np.linalg.qr(x, "complete"), ["mm", "mn"], False),
    "svd": (lambda x: np.linalg.svd(x, full_matrices=False), ["mk", "k:real", "kn"], False),
    "full_svd": (np.linalg.svd, ["mm", "k:real", "nn"], False),
    "singular_values": (lambda x: np.linalg.svd(x, compute_uv=False), ["k:real"], False),
}


@primitive(Kind.HOST)
def linalg(x: TensorType, *right: TensorType, routine: str, **settings: Any) -> list[TensorType]:
    """A routine of linear algebra on the matrices in x's last two axes. A solver also takes right-hand sides."""
    _, results, is_square = _ROUTINES[routine]
    is_supported = x.dtype in (float32, float64, complex64, complex128)
    enforce(is_supported, DTypeError, "it needs float32, float64 or complex matrices, not {}", x)
    enforce(x.ndim >= 2, ShapeError, "it needs a matrix, or a batch of them, not {}", x)
    m, n = x.dims[-2:]
    enforce(not is_square or assume_equal(m, n), ShapeError, "it needs square matrices, not {}", x)
    sizes = {"m": m, "n": n, "k": minimum(m, n)}
    for y in right:
        enforce(assume_same_dims(y.dims[-2:-1], [m]), ShapeError, "{} is no right-hand side for {}", y, x)
        sizes["r"] = y.dims[-1]
    dtypes = {
        "": same_dtype(x, *right, kinds="fc"),
        "real": as_dtype(np.finfo(x.dtype.dtype).dtype),
        "complex": as_dtype(np.result_type(x.dtype.dtype, np.complex64)),
        "int": int32,
    }
    batch = broadcast_dims(x, *right, skip_last=2)
    spellings = [result.partition(":") for result in results]
    return [tensor_type((*batch, *(sizes[size] for size in dims)), dtypes[dtype]) for dims, _, dtype in spellings]


@linalg.define_reference
def _linalg(*operands: Array, routine: str, **settings: Any) -> tuple[Array, ...]:
    try:
        results = _ROUTINES[routine][0](*operands, **settings)
    except np.linalg.LinAlgError as error:
        raise ArgumentError(f"the matrix does not allow it: {str(error).lower()}") from None
    return tuple(map(np.asarray, results if isinstance(results, tuple) else [results]))


@primitive(Kind.HOST)
def row_order(pivots: TensorType, *, rows: Any) -> TensorType:
    """Where each row comes from, after the swaps that LAPACK's pivots stand for. They count from 1."""
    enforce(
        pivots.ndim and pivots.dtype.kind == "i", DTypeError, "the pivots must be lists of integers, not {}", pivots
    )
    return pivots.with_dims((*pivots.dims[:-1], rows))


@row_order.define_reference
def _row_order(pivots: Array, rows: int) -> Array:
    are_valid = pivots.shape[-1] <= rows and ((pivots >= 1) & (pivots <= rows)).all()
    enforce(are_valid, ArgumentError, "it needs at most {0} pivots from 1 to {0}, not {1}", rows, pivots)
    order = np.tile(np.arange(rows), (*pivots.shape[:-1], 1))
    for *batch, row in np.ndindex(pivots.shape):
        here, there = (*batch, row), (*batch, pivots[(*batch, row)] - 1)
        order[here], order[there] = order[there], order[here]
    return order

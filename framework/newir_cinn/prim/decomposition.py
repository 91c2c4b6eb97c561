"""The host primitive for decompositions and solvers, over NumPy's and SciPy's LAPACK."""

from collections.abc import Callable
from typing import Any

import numpy as np

from newir_cinn.prim import matrix_routines as routines
from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import CUBIC, Array, Kind, primitive
from newir_core.ir import TensorType, as_dtype, tensor_type
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import assume_equal, assume_same_dims, broadcast_dims
from newir_core.ir.types import complex64, complex128, float32, float64, int32
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

# For each routine: its function, its results, and whether the matrix must be square. A result is spelled as its sizes
# after the batch, and then its dtype if that is not the matrix's. The matrix is m by n, the smaller of those is k,
# and the right-hand side has r columns.
_ROUTINES: dict[str, tuple[Callable[..., Any], list[str], bool]] = {
    "solve": (np.linalg.solve, ["mr"], True),
    "triangular_solve": (routines.triangular_solve, ["mr"], True),
    "inverse": (np.linalg.inv, ["mm"], True),
    "exponential": (routines.exponential, ["mm"], True),
    "det": (routines.det, [""], True),
    "slogdet": (routines.slogdet, ["", ":real"], True),
    "cholesky": (np.linalg.cholesky, ["mm"], True),
    "eigh": (np.linalg.eigh, ["m:real", "mm"], True),
    "eig": (np.linalg.eig, ["m:complex", "mm:complex"], True),
    "lu": (routines.lu, ["mn", "k:int", ":int"], False),
    "lu_without_swaps": (routines.lu_without_swaps, ["mn", "k:int", ":int"], False),
    "qr": (routines.qr, ["mk", "kn"], False),
    "full_qr": (lambda x: routines.qr(x, is_full=True), ["mm", "mn"], False),
    "svd": (routines.svd, ["mk", "k:real", "kn"], False),
    "full_svd": (lambda x: routines.svd(x, is_full=True), ["mm", "k:real", "nn"], False),
    "singular_values": (routines.singular_values, ["k:real"], False),
}


@primitive(Kind.HOST, long_from=CUBIC)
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

"""Norms, distances and covariances."""

from collections.abc import Sequence
from math import inf

from newir._public import Axes, Operand, listed, public
from newir.ops import decomposition, measures, rearrangement, solvers
from newir.tensor.diagonals import triu_indices
from newir.tensor.manipulation import atleast_2d, moveaxis
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

__all__ = ["cdist", "dist", "norm", "pdist"]

_ORDER = {"ord": "p", "A": "x"}
_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, inf, -inf)
_DISTANCE_MODES = ("use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")
# Above this many points, Paddle finds Euclidean distances through a matrix product, which is faster and less exact.
_FEW_POINTS = 25


@public(aliases=_ORDER)
def vector_norm(
    x: Operand, p: float = 2.0, axis: Axes = None, keepdim: bool = False, *, dtype: object = None
) -> Operand:
    """The p-norm of the elements along some axes, or of all. For a p of 0 it counts those that are not 0."""
    enforce(not isinstance(p, str), ArgumentError, "the order of a vector norm is a number, not {!r}", p)
    return measures.vector_norm(x if dtype is None else x.astype(dtype), float(p), listed(axis), keepdim)


@public(aliases=_ORDER)
def matrix_norm(x: Operand, p: float | str = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False) -> Operand:
    """A norm of the matrices that two axes span: "fro", "nuc", or the operator norm for a p of ±1, ±2 or ±inf."""
    enforce(p in _MATRIX_ORDERS, ArgumentError, "the order of a matrix norm is one of {}, not {!r}", _MATRIX_ORDERS, p)
    enforce(len(listed(axis)) == 2, ArgumentError, "a matrix norm needs two axes, not {}", axis)
    axes = rearrangement.distinct_axes(listed(axis), x.ndim)
    if p == "fro":
        return vector_norm(x, 2, axes, keepdim)
    matrices = moveaxis(x, axes, [-2, -1])
    parts = (
        decomposition.svdvals(matrices) if p in ("nuc", 2, -2) else vector_norm(matrices, 1, -2 if p in (1, -1) else -1)
    )
    result = vector_norm(parts, 1 if isinstance(p, str) else p * inf, -1)
    return result.unsqueeze(sorted(axes)) if keepdim else result


@public(method=True, aliases=_ORDER)
def norm(
    x: Operand, p: float | str | None = None, axis: Axes = None, keepdim: bool = False, *, dtype: object = None
) -> Operand:
    """`matrix_norm` if two axes are named or p is "nuc", and else `vector_norm`. The default p is 2 for both."""
    x = x if dtype is None else x.astype(dtype)
    p = 2 if p is None else p
    if p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    if len(listed(axis)) == 2 or isinstance(p, str):
        return matrix_norm(x, p, list(range(x.ndim)) if axis is None else axis, keepdim)
    return vector_norm(x, p, axis, keepdim)


@public(method=True)
def dist(x: Operand, y: Operand, p: float = 2) -> Operand:
    """The p-norm of x - y."""
    return vector_norm(x - y, p)


@public(method=True, aliases={"x1": "x", "x2": "y"})
def cdist(x: Operand, y: Operand, p: float = 2.0, compute_mode: str = _DISTANCE_MODES[0]) -> Operand:
    """The p-norm distance from each row of x to each row of y. The mode says when a matrix product may find it."""
    enforce(
        compute_mode in _DISTANCE_MODES, ArgumentError, "the mode is one of {}, not {!r}", _DISTANCE_MODES, compute_mode
    )
    enforce(p >= 0, ArgumentError, "p cannot be negative, but it is {}", p)
    fits = min(x.ndim, y.ndim) >= 2 and assume_equal(x.dims[-1], y.dims[-1])
    enforce(fits, ShapeError, "it needs rows of one length, not {} and {}", x.type, y.type)
    are_many = any(isinstance(count, int) and count > _FEW_POINTS for count in (x.dims[-2], y.dims[-2]))
    if p == 2 and (compute_mode == _DISTANCE_MODES[1] or (compute_mode == _DISTANCE_MODES[0] and are_many)):
        return measures.euclidean_distances(x, y)
    return measures.distances(x, y, float(p))


@public()
def pdist(x: Operand, p: float = 2.0) -> Operand:
    """The p-norm distance of each pair of rows, in the order of `triu_indices`."""
    enforce(x.ndim == 2, ShapeError, "it needs a matrix, not {}", x.type)
    first, second = triu_indices(x.dims[0], offset=1).unbind()
    return vector_norm(x.gather(first) - x.gather(second), p, -1)


@public(method=True)
def cond(x: Operand, p: float | str | None = None) -> Operand:
    """The condition number of each matrix: its norm times that of its inverse. The default norm is the 2-norm."""
    if p in (None, 2, -2):
        values = decomposition.svdvals(x)
        largest, smallest = values.max(-1), values.min(-1)
        return smallest / largest if p == -2 else largest / smallest
    return matrix_norm(x, p) * matrix_norm(solvers.inverse(x), p)


@public(method=True)
def cov(
    x: Operand, rowvar: bool = True, ddof: bool = True, fweights: Operand | None = None, aweights: Operand | None = None
) -> Operand:
    """The covariances of x's rows, or else its columns. Observations may have counts, `fweights`, and weights."""
    enforce(x.ndim in (1, 2), ShapeError, "it needs a vector or a matrix, not {}", x.type)
    enforce(fweights is None or fweights.dtype.kind in "iuf", DTypeError, "fweights must be counts")
    rows = atleast_2d(x if rowvar else x.t())
    for given in (fweights, aweights):
        fits = given is None or assume_same_dims(given.dims, rows.dims[1:])
        enforce(fits, ShapeError, "it needs one weight for each of {} observations", rows.dims[1])
    counts, shares = (
        rows.new_ones(rows.dims[1:]) if w is None else measures.checked_weights(w).astype(x.dtype)
        for w in (fweights, aweights)
    )
    weights = counts * shares
    total = weights.sum()
    centred = rows - (rows * weights).sum(1, keepdim=True) / total
    freedom = total - (weights * shares).sum() / total if ddof else total
    result = (centred * weights) @ centred.conj().t() / freedom
    return result.squeeze()


@public(method=True)
def corrcoef(x: Operand, rowvar: bool = True) -> Operand:
    """Pearson's correlations of x's rows, or else its columns."""
    covariances = cov(x, rowvar)
    if not covariances.ndim:
        return covariances / covariances
    deviations = covariances.diagonal().sqrt()
    result = covariances / deviations / deviations.unsqueeze(1)
    return result if x.dtype.kind == "c" else result.clip(-1, 1)

"""Decompositions, on the matrices in the last two axes. Each brings its gradient."""

from newir.ops.creation import eye, positions
from newir.ops.elementwise import cast
from newir.ops.linalg import adjoint, conjugate, matmul, real_part, swap_last_axes
from newir.ops.manipulation import unsqueeze
from newir.ops.rearrangement import diag_embed, diagonal, tril, triu
from newir.ops.record import op
from newir.ops.solvers import columns_of, over_adjoint, rows_of, solve, triangular_solve
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.dims import minimum
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, enforce


def _as_row(vector: Value, like: Value) -> Value:
    return cast(unsqueeze(vector, [-2]), like.dtype)


def _diagonal_part(x: Value) -> Value:
    return tril(triu(x))


def _over_gaps(x: Value, values: Value) -> Value:
    """x[i, j] / (values[j] - values[i]), and 0 on the diagonal. So is 0 / 0: a loss may ignore tied vectors."""
    gaps = cast(unsqueeze(values, [-2]) - unsqueeze(values, [-1]), x.dtype)
    x = x - _diagonal_part(x)
    return x / prim.select(prim.multiply(x == 0, gaps == 0), 1, gaps)


@op()
def cholesky(x: Value, upper: bool = False) -> Value:
    """The lower triangular L with x = L @ L.H, or with `upper` its adjoint. Only that triangle of x is read."""
    return adjoint(prim.linalg(adjoint(x), routine="cholesky")) if upper else prim.linalg(x, routine="cholesky")


@cholesky.define_gradient
def _(upper: bool, out: Value, out_grad: Value) -> Value:
    lower, lower_grad = (adjoint(out), adjoint(out_grad)) if upper else (out, out_grad)
    middle = tril(adjoint(lower) @ lower_grad)
    middle = (middle + adjoint(tril(middle, -1))) / 2
    gradient = over_adjoint(triangular_solve(adjoint(lower), middle), adjoint(lower), upper=True)
    return (gradient + adjoint(gradient)) / 2


@op()
def eigh(x: Value, UPLO: str = "L") -> tuple[Value, Value]:
    """The rising eigenvalues of Hermitian matrices, and the eigenvectors as columns. It reads the triangle L or U."""
    enforce(UPLO in ("L", "U"), ArgumentError, 'UPLO is "L" or "U", not {!r}', UPLO)
    values, vectors = prim.linalg.results(x, routine="eigh", UPLO=UPLO)
    return values, vectors


@eigh.define_gradient
def _(out: tuple[Value, Value], out_grad: tuple[Value, Value]) -> Value:
    (values, vectors), (values_grad, vectors_grad) = out, out_grad
    turn = adjoint(vectors) @ vectors_grad
    middle = _over_gaps((turn - adjoint(turn)) / 2, values) + diag_embed(cast(values_grad, vectors.dtype))
    return vectors @ middle @ adjoint(vectors)


@op()
def eig(x: Value) -> tuple[Value, Value]:
    """The complex eigenvalues of square matrices, and the eigenvectors as columns of length 1."""
    values, vectors = prim.linalg.results(x, routine="eig")
    return values, vectors


@eig.define_gradient
def _(x: Value, out: tuple[Value, Value], out_grad: tuple[Value, Value]) -> Value:
    (values, vectors), (values_grad, vectors_grad) = out, out_grad
    turn = adjoint(vectors) @ vectors_grad
    turn = turn - adjoint(vectors) @ (vectors * _as_row(prim.real(diagonal(turn, 0, -2, -1)), vectors))
    middle = _over_gaps(turn, conjugate(values)) + diag_embed(values_grad)
    gradient = solve(adjoint(vectors), middle @ adjoint(vectors))
    return gradient if x.dtype.kind == "c" else prim.real(gradient)


@op()
def qr(x: Value, mode: str = "reduced") -> tuple[Value, Value]:
    """Q with orthonormal columns and an upper triangular R, with x = Q @ R. In the mode "complete", Q is square."""
    enforce(mode in ("reduced", "complete"), ArgumentError, "the mode is reduced, complete or r, not {!r}", mode)
    q, r = prim.linalg.results(x, routine="qr" if mode == "reduced" else "full_qr")
    return q, r


@qr.define_gradient
def _(x: Value, mode: str, out: tuple[Value, Value], out_grad: tuple[Value, Value]) -> Value:
    # The first k columns of x settle the first k of Q. Any further columns of a complete Q count as constants.
    k, n = minimum(*x.dims[-2:]), x.dims[-1]
    (q, q_grad), (r, r_grad) = (
        (columns_of(z, 0, k) for z in (out[0], out_grad[0])),
        (rows_of(z, 0, k) for z in (out[1], out_grad[1])),
    )
    rest_grad, square = columns_of(r_grad, k, n - k), columns_of(r, 0, k)
    q_grad = q_grad + columns_of(x, k, n - k) @ adjoint(rest_grad)
    middle = square @ adjoint(columns_of(r_grad, 0, k)) - adjoint(q_grad) @ q
    middle = tril(middle, -1) + adjoint(tril(middle, -1)) + cast(real_part(_diagonal_part(middle)), x.dtype)
    return prim.concat(over_adjoint(q_grad + q @ middle, square, upper=True), q @ rest_grad, axis=x.ndim - 1)


@op()
def svd(x: Value, full_matrices: bool = False) -> tuple[Value, Value, Value]:
    """U, the falling singular values S, and VH, with x = U @ diag(S) @ VH. `full_matrices` makes U and VH square."""
    u, s, vh = prim.linalg.results(x, routine="full_svd" if full_matrices else "svd")
    return u, s, vh


@svd.define_gradient
def _(out: tuple[Value, Value, Value], out_grad: tuple[Value, Value, Value]) -> Value:
    # The further vectors of full matrices count as constants.
    s, k = out[1], out[1].dims[-1]
    u, u_grad, v, v_grad = (columns_of(z, 0, k) for z in (out[0], out_grad[0], adjoint(out[2]), adjoint(out_grad[2])))
    row, column = _as_row(s, u), swap_last_axes(_as_row(s, u))
    u_turn, v_turn = adjoint(u) @ u_grad, adjoint(v) @ v_grad
    u_skew, v_skew = u_turn - adjoint(u_turn), v_turn - adjoint(v_turn)
    middle = _over_gaps(u_skew * row + column * v_skew, s * s) + diag_embed(cast(out_grad[1], u.dtype))
    divisor = prim.select(row == 0, 1, row)
    if u.dtype.kind == "c":
        middle = middle + _diagonal_part(u_skew) / (2 * divisor)
    left = u @ middle + (u_grad - u @ u_turn) / divisor
    return left @ adjoint(v) + u @ adjoint((v_grad - v @ v_turn) / divisor)


@op()
def svdvals(x: Value) -> Value:
    """The singular values, from the largest down."""
    return prim.linalg(x, routine="singular_values")


@svdvals.define_gradient
def _(x: Value, out_grad: Value) -> Value:
    u, _, vh = svd(x)
    return (u * _as_row(out_grad, x)) @ vh


def _inverted_spectrum(x: Value, rcond: Value, hermitian: bool) -> tuple[Value, Value, Value, Value]:
    """U, S, VH, and 1 / S with 0 for the values that are too small."""
    if hermitian:
        s, u = eigh(x)
        vh = adjoint(u)
    else:
        u, s, vh = svd(x)
    largest = prim.reduce(abs(s), combine="maximum", axes=(s.ndim - 1,))
    is_kept = abs(s) > largest * cast(unsqueeze(rcond, [-1]), s.dtype)
    return u, s, vh, prim.select(is_kept, 1 / prim.select(is_kept, s, 1), 0)


@op()
def pinv(x: Value, rcond: Value, hermitian: bool = False) -> Value:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    u, _, vh, inverted = _inverted_spectrum(x, rcond, hermitian)
    return (adjoint(vh) * _as_row(inverted, x)) @ adjoint(u)


@pinv.define_gradient
def _(x: Value, rcond: Value, hermitian: bool, out_grad: Value) -> tuple[Value, None]:
    # Unlike the way through `svd`, this divides by no gap between two values that are both kept or both dropped.
    u, s, vh, f = _inverted_spectrum(x, rcond, hermitian)
    (s_i, f_i), (s_j, f_j) = ((unsqueeze(s, [axis]), unsqueeze(f, [axis])) for axis in (-1, -2))
    is_mixed = (f_i == 0) != (f_j == 0)

    def slopes(sign: int) -> Value:
        mixed = (f_i + sign * f_j) / prim.select(is_mixed, s_i + sign * s_j, 1)
        return cast(prim.select(is_mixed, mixed, sign * f_i * f_j), x.dtype)

    by_v, by_u = adjoint(vh @ out_grad), adjoint(out_grad @ u)
    turn = by_u @ adjoint(vh)
    middle = (turn + adjoint(turn)) / 2 * slopes(-1)
    if hermitian:
        return u @ middle @ vh, None
    middle, squares = middle + (turn - adjoint(turn)) / 2 * slopes(1), _as_row(f * f, x)
    return (u @ middle + (by_v - u @ turn) * squares) @ vh + (u * squares) @ (by_u - turn @ vh), None


@op()
def lu(x: Value, pivot: bool = True) -> tuple[Value, Value, Value]:
    """L and U in one matrix, the row swaps counted from 1, and for each matrix its first zero pivot or 0."""
    factors, pivots, infos = prim.linalg.results(x, routine="lu" if pivot else "lu_without_swaps")
    return factors, pivots, infos


@op()
def lu_unpack(x: Value, y: Value) -> tuple[Value, Value, Value]:
    """P, L and U, whose product is the matrix for which `lu` gave the factors x and the pivots y."""
    upper = triu(x)
    m, k = x.dims[-2], minimum(*x.dims[-2:])
    order = unsqueeze(cast(prim.row_order(y, rows=m), int64), [-2])
    permutation = cast(order == positions(m, 0, 2), x.dtype)
    return permutation, columns_of(tril(x, -1), 0, k) + eye(m, k, x.dtype), rows_of(upper, 0, k)


@lu.define_gradient
def _(out: tuple[Value, Value, Value], out_grad: tuple[Value, Value, Value]) -> Value:
    # The matrix is a square of k rows, with further columns beside it or further rows below it.
    (permutation, lower, upper), gradient = lu_unpack(out[0], out[1]), out_grad[0]
    (m, k), n, axis = lower.dims[-2:], upper.dims[-1], lower.ndim - 2
    square_lower, square_upper = rows_of(lower, 0, k), columns_of(upper, 0, k)
    lower_grad, upper_grad = columns_of(tril(gradient, -1), 0, k), rows_of(triu(gradient), 0, k)
    beside = triangular_solve(adjoint(square_lower), columns_of(upper_grad, k, n - k))
    below = over_adjoint(rows_of(lower_grad, k, m - k), square_upper, upper=True)
    lower_grad = rows_of(lower_grad, 0, k) - beside @ adjoint(columns_of(upper, k, n - k))
    upper_grad = columns_of(upper_grad, 0, k) - adjoint(rows_of(lower, k, m - k)) @ below
    middle = tril(adjoint(square_lower) @ tril(lower_grad, -1), -1) + triu(triu(upper_grad) @ adjoint(square_upper))
    square = over_adjoint(triangular_solve(adjoint(square_lower), middle), square_upper, upper=True)
    below = prim.pad(below, low=(0,) * lower.ndim, high=(*(0,) * (axis + 1), n - k))
    return matmul(permutation, prim.concat(prim.concat(square, beside, axis=axis + 1), below, axis=axis))

"""Each case is a function of a tensor, beside the same function of an array."""

import numpy as np
import pytest
import scipy.linalg
from scipy.spatial.distance import pdist

import newir as paddle
from newir import linalg
from support import assert_close, check, random

X = random(4, 3, dtype="float64")
COUNTS = np.array([1, 2, 1, 3])


def gram(x):
    return x.T @ x


def reflected(x):
    (factors, scales), _ = scipy.linalg.qr(x, mode="raw")
    return paddle.to_tensor(factors), paddle.to_tensor(scales)


CASES = {
    "kron": (lambda x: x.kron(x[0]), lambda x: np.kron(x, x[0])),
    "inner": (lambda x: x.inner(x), lambda x: np.inner(x, x)),
    "tensordot": (lambda x: x.tensordot(x.T, [[0], [1]]), gram),
    "einsum": (lambda x: paddle.einsum("...j,kj,k", x, x, x[:, 0]), lambda x: x @ x.T @ x[:, 0]),
    "multi_dot": (lambda x: linalg.multi_dot([x[0], x.T, x]), lambda x: x[0] @ gram(x)),
    "addmm": (lambda x: paddle.addmm(x[0] / 0, x.T, x, beta=0, alpha=2), lambda x: 2 * gram(x)),
    "real times complex": (lambda x: x.T @ (x * 1j), lambda x: gram(x) * 1j),
    "vander": (lambda x: x[0].vander(), lambda x: np.vander(x[0])),
    "norm": (linalg.norm, np.linalg.norm),
    "norm of two axes": (lambda x: x.norm(axis=[0, 1]), lambda x: np.linalg.norm(x, 2)),
    "matrix_norm": (lambda x: linalg.matrix_norm(x, -1), lambda x: np.linalg.norm(x, -1)),
    "pdist": (paddle.pdist, pdist),
    "cond": (linalg.cond, np.linalg.cond),
    "cov": (lambda x: x.cov(False, fweights=paddle.to_tensor(COUNTS)), lambda x: np.cov(x.T, fweights=COUNTS)),
    "solve for a vector": (lambda x: linalg.solve(x[:3], x[3]), lambda x: np.linalg.solve(x[:3], x[3])),
    "matrix_power": (lambda x: x[:3].matrix_power(-3), lambda x: np.linalg.matrix_power(x[:3], -3)),
    "matrix_rank": (lambda x: linalg.matrix_rank(x @ x.T), lambda x: 3),
    "cholesky_inverse": (lambda x: gram(x).cholesky().cholesky_inverse(), lambda x: np.linalg.inv(gram(x))),
    "lu_solve": (lambda x: linalg.lu_solve(x.T, *x[:3].lu(), "T"), lambda x: np.linalg.solve(x[:3].T, x.T)),
    "lstsq": (lambda x: x[:, :2].lstsq(x[:, 2:], driver="gelsd")[1], lambda x: np.linalg.lstsq(x[:, :2], x[:, 2:])[1]),
    "pca_lowrank": (lambda x: x.pca_lowrank()[1], lambda x: np.linalg.svdvals(x - x.mean(0))),
}


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    function, reference = CASES[name]
    assert_close(function(paddle.to_tensor(X)), reference(X))


def test_reflections_give_q_and_keep_their_input():
    factors, scales = reflected(X)
    assert_close(factors.householder_product(scales), np.linalg.qr(X)[0])
    assert_close(factors.ormqr(scales, paddle.to_tensor(X), transpose=True), np.linalg.qr(X, "complete")[1])
    assert_close(factors, reflected(X)[0])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: gram(x).cholesky(upper=True),
        lambda x: linalg.eigh(gram(x))[1] ** 2,
        lambda x: abs(linalg.eig(x[:3])[1]),
        lambda x: abs(linalg.svd(x + 1j * x.flip(0) ** 2)[0]),
        lambda x: gram(x).pinv(0.5, hermitian=True),
        lambda x: x.T.cholesky_solve(x[:3], upper=True),
        lambda x: linalg.lu_solve(x.T, *x[:3].lu(), "T"),
        lambda x: gram(x).eigvalsh(),
        lambda x: x[0].masked_fill(x > 0, x[1, 1]),
        lambda x: linalg.triangular_solve(x[:3], x.T, False, True, True),
    ],
)
def test_gradients_match_differences(function):
    def loss(x):
        y = function(x)
        return (y * paddle.to_tensor(random(*y.shape, dtype="float64", seed=1))).sum()

    x, step = paddle.to_tensor(X, stop_gradient=False), 1e-6 * random(4, 3, dtype="float64", seed=2)
    loss(x).backward()
    ahead, behind = (loss(paddle.to_tensor(X + sign * step)).item() for sign in (1, -1))
    assert np.vdot(x.grad.numpy(), step) == pytest.approx((ahead - behind) / 2, rel=1e-5)


@pytest.mark.parametrize(("rows", "axis"), [(2, 1), (3, 0), (4, 1)])
def test_cross_takes_the_first_size_of_three_even_if_that_is_unknown(rows, axis):
    x, y = X[:rows], X[:rows] ** 2
    assert_close(check(paddle.cross, x, y, unknown=[0])[0], np.cross(x, y, axis=axis))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (linalg.inv, paddle.ShapeError),
        (lambda x: linalg.inv(0 * x[:3]), paddle.ArgumentError),
        (lambda x: linalg.cholesky(-gram(x)), paddle.ArgumentError),
        (lambda x: linalg.det(x[:3].astype("int64")), paddle.DTypeError),
        (lambda x: x.cov(False, fweights=paddle.to_tensor(-COUNTS)), paddle.ArgumentError),
        (lambda x: paddle.einsum("ij,jk", x, x), paddle.ShapeError),
        (lambda x: paddle.einsum("ij->k", x), paddle.ArgumentError),
    ],
)
def test_bad_arguments(function, error):
    with pytest.raises(error):
        function(paddle.to_tensor(X))


@pytest.mark.parametrize("is_full", [False, True])
def test_a_matrix_with_an_infinity_has_nans_for_singular_values(is_full):
    x = random(2, 3, 3, dtype="float64")
    x[0, 0, 0] = np.inf
    factors = [x.numpy() for x in linalg.svd(paddle.to_tensor(x), is_full)]
    assert all(np.isnan(factor[0]).all() for factor in factors)
    assert_close(factors[0][1] * factors[1][1] @ factors[2][1], x[1])


def test_the_covariance_of_one_row_is_a_number_also_if_the_rows_are_unknown():
    with paddle.static.program_guard(program := paddle.static.Program()):
        result = linalg.cov(paddle.static.data("x", [None, None], "float64"))
    for x in X, X[:1]:
        assert_close(paddle.static.Executor().run(program, {"x": x}, [result])[0], np.cov(x))

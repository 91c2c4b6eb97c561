"""Large matrices take other calls than small ones, and must give what NumPy and SciPy do."""

import numpy as np
import pytest
import scipy.linalg

import newir
from support import assert_close

DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])


def matrices(dtype, *shape):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape)) / np.sqrt(shape[-1])
    return (real + 1j * imaginary if dtype == "complex128" else real).astype(dtype)


@DTYPES
def test_determinants(dtype):
    x = matrices(dtype, 2, 2, 300, 300) / 4 + np.eye(300, dtype=dtype)[::-1]
    x[0, 0, 7], x[0, 1, 0] = 0, -x[0, 1, 0]
    assert_close(newir.linalg.det(newir.to_tensor(x)).numpy(), np.linalg.det(x))
    for got, want in zip(newir.linalg.slogdet(newir.to_tensor(x)).numpy(), np.linalg.slogdet(x), strict=True):
        assert_close(got, want.astype(dtype))


@DTYPES
@pytest.mark.parametrize("shape", [(2, 1500, 90), (90, 3000)])
def test_qr_and_singular_values(dtype, shape):
    x = matrices(dtype, *shape)
    assert_close(newir.linalg.svdvals(newir.to_tensor(x)).numpy(), np.linalg.svdvals(x))
    for mode in ("reduced", "complete"):
        for got, want in zip(newir.linalg.qr(newir.to_tensor(x), mode), np.linalg.qr(x, mode), strict=True):
            assert_close(got.numpy(), want)


@DTYPES
@pytest.mark.parametrize("scale", [0, 0.1, 5])
def test_exponential(dtype, scale):
    x = matrices(dtype, 3, 300, 300) * scale
    assert_close(newir.linalg.matrix_exp(newir.to_tensor(x)).numpy(), scipy.linalg.expm(x))


def test_a_large_element_costs_the_others_of_an_exponential_no_accuracy():
    rates, x = -np.logspace(-3, 14, 512), np.eye(512) * 0.3
    x[0, -1] = 1e12
    np.testing.assert_allclose(
        newir.linalg.matrix_exp(newir.to_tensor(np.diag(rates))), np.diag(np.exp(rates)), 1e-10, 1e-300
    )
    np.testing.assert_allclose(newir.linalg.matrix_exp(newir.to_tensor(x)), scipy.linalg.expm(x), 1e-12)


def test_a_triangular_solve_in_pieces():
    x, y = np.tril(matrices("float64", 2100, 2100)) / 4 + np.eye(2100), matrices("float64", 2100, 1000)
    got = newir.linalg.triangular_solve(newir.to_tensor(x), newir.to_tensor(y), upper=False)
    assert_close(x @ got.numpy(), y)


@pytest.mark.parametrize("routine", ["det", "qr", "matrix_exp"])
@pytest.mark.parametrize("stray", [np.nan, np.inf])
def test_what_is_not_finite_stays_so(routine, stray):
    x = matrices("float64", 512, 512)
    x[0, 0] = stray
    result = getattr(newir.linalg, routine)(newir.to_tensor(x))
    assert not newir.isfinite(result[1] if routine == "qr" else result).all()

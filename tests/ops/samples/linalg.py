import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist

from op_samples import same, sample
from support import random


def real(*shape):
    return random(*shape, dtype="float64")


def complex_(*shape):
    return real(*shape) + 1j * random(*shape, dtype="float64", seed=1)


SQUARES, TALL, WIDE, RIGHT = real(2, 3, 3), real(4, 3), real(2, 3), real(3, 2)
COMPLEX, POSITIVE = complex_(3, 3), TALL.T @ TALL
PERMUTATION, LOWER, UPPER = scipy.linalg.lu(TALL)
FACTORS, PIVOTS = scipy.linalg.lu_factor(TALL)

# The gradients of cholesky and eigh hold for symmetric changes only, and the vectors of eig have arbitrary phases.
# tests/api/test_linalg.py checks those.
SAMPLES = {
    "addmm": [sample(real(2), TALL, RIGHT, np.float64(2), np.float64(3), want=2 * real(2) + 3 * TALL @ RIGHT)],
    "einsum": [
        sample([SQUARES, TALL, RIGHT], "bii,ji,ik->kbj", want=np.einsum("bii,ji,ik->kbj", SQUARES, TALL, RIGHT))
    ],
    "fft": [
        sample(complex_(4, 3), [0, -1], want=np.fft.fft2(complex_(4, 3))),
        sample(COMPLEX, [0], False, want=3 * np.fft.ifft(COMPLEX, axis=0)),
    ],
    "vector_norm": [sample(TALL, p, [1], want=np.linalg.norm(TALL, p, 1)) for p in (2.0, 3.0, -np.inf)],
    "checked_weights": [sample(abs(TALL), want=abs(TALL))],
    "cross": [same(np.cross, TALL, TALL[::-1].copy())],
    "distances": [sample(TALL, WIDE, 1.0, want=cdist(TALL, WIDE, "cityblock"))],
    "euclidean_distances": [same(cdist, TALL, WIDE)],
    "solve": [same(np.linalg.solve, SQUARES, RIGHT)],
    "triangular_solve": [
        sample(COMPLEX, complex_(3, 2), False, True, want=np.linalg.solve(np.tril(COMPLEX).T, complex_(3, 2)))
    ],
    "inverse": [same(np.linalg.inv, COMPLEX)],
    "matrix_exp": [same(scipy.linalg.expm, SQUARES)],
    "det": [same(np.linalg.det, SQUARES)],
    "slogdet": [same(np.linalg.slogdet, COMPLEX)],
    "cholesky": [same(np.linalg.cholesky, POSITIVE, constant=[0])],
    "eigh": [same(np.linalg.eigh, POSITIVE, constant=[0])],
    "eig": [same(np.linalg.eig, COMPLEX, constant=[0])],
    "qr": [same(np.linalg.qr, TALL), same(np.linalg.qr, WIDE)],
    "svd": [same(np.linalg.svd, TALL, False), same(np.linalg.svd, WIDE, False)],
    "svdvals": [same(np.linalg.svdvals, SQUARES)],
    "pinv": [
        same(np.linalg.pinv, x, np.float64(cutoff), constant=[1]) for x, cutoff in [(TALL, 0.6), (complex_(2, 3), 0)]
    ],
    "lu": [sample(TALL, want=[FACTORS, PIVOTS + 1, np.int32(0)]), sample(WIDE)],
    "lu_unpack": [sample(FACTORS, PIVOTS + 1, want=[PERMUTATION, LOWER, UPPER])],
}

"""Samples for the ops that normalise activations and weights."""

import numpy as np
from scipy import ndimage

from op_samples import sample
from support import random

X, MATRIX = random(2, 4, 3), random(4, 3)
SCALE, BIAS, MEAN, VARIANCE = (np.abs(random(4, seed=seed)) for seed in range(4))
U, V = random(4), random(3)
BATCH = [X.mean((0, 2)), X.var((0, 2))]
INVERSE_ROOT = ((X * X).mean(2) + 1e-5) ** -0.5


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def unit(x):
    return x / np.linalg.norm(x)


SAMPLES = {
    "batch_norm_train": [
        sample(
            *(X, MEAN, VARIANCE, SCALE, BIAS, 0.75),
            want=[
                standardized(X, (0, 2)) * SCALE[:, None] + BIAS[:, None],
                (3 * MEAN + BATCH[0]) / 4,
                (3 * VARIANCE + BATCH[1]) / 4,
                *BATCH,
            ],
        ),
        sample(MEAN[None], MEAN, VARIANCE, None, BIAS, want=[MEAN[None], MEAN, VARIANCE, MEAN, VARIANCE]),
    ],
    "rms_norm": [sample(X, V, 1e-5, 2, want=[X * INVERSE_ROOT[..., None] * V, INVERSE_ROOT])],
    "group_norm": [
        sample(X, SCALE, None, 1e-5, 2, want=standardized(X.reshape(2, 2, 6), 2).reshape(X.shape) * SCALE[:, None]),
        sample(X, None, None, 1e-5, None, "NLC", want=standardized(X, 1)),
    ],
    "local_response_norm": [
        sample(
            X, 3, 0.5, 0.75, 2.0, want=X / (2 + 0.5 * ndimage.uniform_filter1d(X * X, 3, 1, mode="constant")) ** 0.75
        )
    ],
    "slice_lengths": [sample(MATRIX, 1, want=np.linalg.norm(MATRIX, axis=0))],
    "weight_norm": [sample(MATRIX, V, 1, want=MATRIX / np.linalg.norm(MATRIX, axis=0) * V)],
    "power_iteration": [sample(MATRIX, U, V, 0, 1, 1e-12, want=[unit(MATRIX @ (U @ MATRIX)), unit(U @ MATRIX)])],
    "divide_by_singular_value": [sample(MATRIX, V, U, 1, want=MATRIX / (U @ MATRIX @ V))],
}

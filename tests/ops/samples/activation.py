"""Samples for activations, and for the ops that draw among them."""

import numpy as np
from scipy import special

from op_samples import same, sample
from support import random

X, Y, KEY = random(3, 6) * 3, random(3, 6, seed=1), np.array(7)
SOFTPLUS = np.logaddexp(0, X)

SAMPLES = {
    "alpha_dropout": [sample(X, KEY, 0.3), sample(X, KEY, 0.0, [0], want=X)],
    "celu": [sample(X, 2.0, want=np.where(X > 0, X, 2 * np.expm1(X / 2)))],
    "dropout": [sample(X, KEY, np.float32(0.4), constant=[2]), sample(X, KEY, 1.0, [1], want=X * 0)],
    "elu": [sample(X, 0.5, want=np.where(X > 0, X, np.expm1(X) / 2))],
    "glu": [sample(X, want=X[:, :3] * special.expit(X[:, 3:]))],
    "gumbel_softmax": [sample(X, KEY, 2.0)],
    "hardshrink": [sample(X, 1.0, want=X * (abs(X) > 1))],
    "hardtanh": [same(np.clip, X, -1.0, 2.0)],
    "log_softmax": [same(special.log_softmax, X * 30, 0)],
    "logsigmoid": [same(special.log_expit, X * 40)],
    "maxout": [sample(X, 2, want=X.reshape(3, 3, 2).max(2))],
    "mish": [sample(X, want=X * np.tanh(SOFTPLUS))],
    "relu6": [sample(X * 2, want=np.clip(X * 2, 0, 6))],
    "rrelu": [sample(X, KEY), sample(X, KEY, 0.25, 0.25, want=np.maximum(X, X / 4))],
    "selu": [sample(X, 2.0, 3.0, want=2 * np.where(X > 0, X, 3 * np.expm1(X)))],
    "silu": [sample(X, want=X * special.expit(X))],
    "softplus": [sample(X, 1.0, 3.0, want=np.where(X > 3, X, SOFTPLUS))],
    "softshrink": [sample(X, 1.0, want=X - np.clip(X, -1, 1))],
    "softsign": [sample(X, want=X / (1 + abs(X)))],
    "swiglu": [sample(X, Y, want=X * special.expit(X) * Y)],
    "tanh_shrink": [sample(X, want=X - np.tanh(X))],
    "thresholded_relu": [sample(X, 1.0, -2.0, want=np.where(X > 1, X, -2))],
}

"""Samples for the ops of dense layers, embeddings, recurrent cells and attention."""

import numpy as np
from scipy.special import expit, softmax

from op_samples import sample
from support import random

X, Y, Z = (random(4, 6, seed=seed) for seed in range(3))
CUBE, WEIGHT, BIAS, FORMS = random(2, 4, 6), random(6, 3), random(3), random(3, 6, 6)
IDS, LENGTHS = np.int64([[3, 0], [3, 1]]), np.linalg.norm(X, axis=1, keepdims=True)
GATES, STATE = random(2, 4, 12), random(4, 3)
ADMIT, KEEP, CANDIDATE, SHOW = np.split(GATES.sum(0), 4, 1)
CELL = expit(KEEP) * STATE + expit(ADMIT) * np.tanh(CANDIDATE)
RESET, UPDATE, _ = np.split(expit(X + Y), 3, 1)
IS_SEEN = np.tri(4, 6, dtype=bool)

SAMPLES = {
    "attention_weights": [
        sample(CUBE, 0.5, X, want=softmax(CUBE / 2 + X, -1)),
        sample(X, 1.0, None, True, want=softmax(np.where(IS_SEEN, X, -np.inf), -1)),
        sample(X, 1.0, np.zeros(6, bool), want=X * 0),
    ],
    "band_mask": [sample(4, 6, 1, 0, want=np.tri(4, 6, 2, bool) & ~IS_SEEN)],
    "csr_mask": [
        sample(
            np.int32([[0, 2, 2, 3]]), np.int32([[0, 2, 1, 0]]), 3, want=np.bool_([[[1, 0, 1], [0, 0, 0], [0, 1, 0]]])
        )
    ],
    "row_range_mask": [sample(np.int32([[[[2, 0], [3, 1]]]]), 3, False, want=np.bool_([[[[1, 0], [1, 1], [0, 1]]]]))],
    "bilinear": [sample(X, Y, FORMS, BIAS[None], want=np.einsum("ni,kij,nj->nk", X, FORMS, Y) + BIAS)],
    "cosine_similarity": [sample(X, Y[:1], want=(X / LENGTHS) @ Y[0] / np.linalg.norm(Y[0]))],
    "embedding_renorm": [sample(IDS, X, 1.0, want=np.where([[1], [1], [0], [1]], X / LENGTHS, X), constant=[1])],
    "gather_tree": [
        sample(
            np.int64([[[1, 2]], [[3, 4]], [[5, 6]]]),
            np.int64([[[0, 0]], [[1, 1]], [[1, 0]]]),
            want=np.int64([[[2, 2]], [[4, 3]], [[5, 6]]]),
        )
    ],
    "gru_gates": [sample(X, Y, Z[:, :2], want=UPDATE * Z[:, :2] + (1 - UPDATE) * np.tanh(X[:, 4:] + RESET * Y[:, 4:]))],
    "keep_finished": [sample(BIAS > 0, WEIGHT.T, X[:3], want=np.where(BIAS[:, None] > 0, WEIGHT.T, X[:3]))],
    "label_smooth": [sample(X, None, 0.3, want=X * 0.7 + 0.05), sample(X, Y[:1], 0.5, want=(X + Y[0]) / 2)],
    "linear": [sample(CUBE, WEIGHT, BIAS, want=CUBE @ WEIGHT + BIAS)],
    "lstm_gates": [sample(*GATES, STATE, want=[expit(SHOW) * np.tanh(CELL), CELL])],
    "normalize": [sample(X, want=X / LENGTHS)],
    "one_hot": [
        sample(IDS, 5, want=np.eye(5, dtype="float32")[IDS]),
        sample(IDS, want=np.eye(4, dtype="float32")[IDS]),
    ],
    "packed_mask": [
        sample(
            *np.int32([[0, 1], [1, 2], [0, 2], [2, 2]]),
            3,
            4,
            None,
            0,
            want=np.bool_([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]]),
        )
    ],
    "pairwise_distance": [sample(X, Y, 3.0, want=np.linalg.norm(X - Y + 1e-6, 3, axis=1))],
    "project": [sample(X, Y, want=X @ Y.T)],
    "sequence_mask": [sample(IDS, want=np.int64(np.arange(3) < IDS[..., None]))],
}

"""Samples for losses."""

from itertools import groupby, product

import numpy as np
from scipy import special, stats

from op_samples import sample
from support import random

X, Y, Z = (random(4, 5, seed=seed) for seed in range(3))
P, SHARES, LOGS = special.expit(X), special.softmax(Y, 1), special.log_softmax(X, 1)
SIGNS, YES, WEIGHT = np.sign(Z), np.float32(Z > 0), np.float32([1, 2, 0.5, 3, 1.5])
IDS = np.int64([3, 0, 2, 3])
HOT = np.eye(5, dtype="float32")[IDS]
PICKED, BINARY = (LOGS * HOT).sum(1), -(YES * np.log(P) + (1 - YES) * np.log1p(-P))
COSINES = (X * Y).sum(1) / np.linalg.norm(X, axis=1) / np.linalg.norm(Y, axis=1)
ALIKE = np.float32(IDS[:, None] == IDS)
LATTICE, STEPS = special.log_softmax(random(1, 2, 2, 3), -1), random(4, 1, 3)
ONE, TWO, FOUR = np.int32([1]), np.int32([2]), np.int32([4])


def relu(x):
    return np.maximum(x, 0)


def ctc(logits, labels):
    """Every path, one by one."""
    shares = special.softmax(logits, -1)
    paths = product(range(shares.shape[1]), repeat=len(shares))
    spelling = [path for path in paths if [k for k, _ in groupby(path) if k] == labels]
    return np.float32([-np.log(sum(shares[range(len(shares)), path].prod() for path in spelling))])


def transducer(grid):
    """The label 2 comes at the first of two steps, or at the second."""
    paths = grid[0, 0, 2] + grid[0, 1, 0], grid[0, 0, 0] + grid[1, 0, 2]
    return np.float32([-np.logaddexp(*paths) - grid[1, 1, 0]])


def multi_label_margin(x, classes):
    return sum(relu(1 - x[own] + x[other]) for own in classes for other in range(5) if other not in classes) / 5


def tree_loss(x, label):
    """In a tree of 4 leaves, the root is fork 0, and forks 1 and 2 are its children."""
    turns = [(0, label // 2), (1 + label // 2, label % 2)]
    return [sum(np.logaddexp(0, x @ Y[fork]) - turn * (x @ Y[fork]) for fork, turn in turns)]


SAMPLES = {
    "arc_margin": [sample(P, IDS, 1.0, 0.5, 0.1, 2.0, want=2 * np.where(HOT, np.cos(np.arccos(P) + 0.5) - 0.1, P))],
    "bce_loss": [sample(P, YES, want=BINARY)],
    "binary_cross_entropy": [sample(P, YES, WEIGHT, want=(BINARY * WEIGHT).mean())],
    "binary_cross_entropy_with_logits": [sample(X, YES, None, "none", WEIGHT, want=BINARY * np.where(YES, WEIGHT, 1))],
    "cosine_embedding_loss": [
        sample(X, Y, np.int64([1, -1, -1, 1]), -1.0, "none", want=1 - COSINES * np.float32([1, -1, -1, 1]))
    ],
    "cross_entropy": [
        sample(X, IDS, want=-PICKED.mean()),
        sample(X, IDS, 3, want=-PICKED[1:3].mean()),
        sample(X.T.copy(), IDS[None], -100, "none", 0, want=-PICKED[None]),
    ],
    "dice_loss": [sample(P, IDS[:, None], 0.0, want=(1 - 2 * (P * HOT).sum(1) / (P.sum(1) + 1)).mean())],
    "gaussian_nll_loss": [sample(X, Y, P, True, want=np.float32(-stats.norm.logpdf(Y, X, P**0.5).mean()))],
    "hinge_embedding_loss": [sample(X, SIGNS, want=np.where(YES, X, relu(1 - X)).mean(), constant=[1])],
    "hsigmoid_loss": [sample(X, IDS, 4, Y[:3], want=np.float32(list(map(tree_loss, X, IDS))))],
    "kl_div": [sample(LOGS, SHARES, "batchmean", want=special.rel_entr(SHARES, np.exp(LOGS)).sum() / 4)],
    "l1_loss": [sample(X, Y, want=abs(X - Y).mean())],
    "log_loss": [sample(P, YES, 0.0, want=BINARY)],
    "margin_ranking_loss": [sample(X, Y, SIGNS, 0.5, want=relu(0.5 - SIGNS * (X - Y)).mean())],
    "mse_loss": [sample(X, Y, "sum", want=((X - Y) ** 2).sum())],
    "multi_label_margin_loss": [
        sample(
            X[:2],
            np.int64([[3, 0, -1, 1, 0], [2, -1, -1, 0, 0]]),
            "none",
            want=np.float32([multi_label_margin(X[0], [3, 0]), multi_label_margin(X[1], [2])]),
        )
    ],
    "multi_label_soft_margin_loss": [sample(X, YES, None, "none", want=BINARY.mean(1))],
    "multi_margin_loss": [sample(X, IDS, 2, want=(relu(1 + X - X[HOT > 0][:, None]) ** 2 * (1 - HOT)).mean())],
    "nll_loss": [sample(LOGS, IDS, WEIGHT, 0, want=-np.average(PICKED, weights=WEIGHT[IDS] * (IDS != 0)))],
    "npair_loss": [
        sample(X, Y, IDS, 0.0, want=-(special.log_softmax(X @ Y.T, 1) * ALIKE / ALIKE.sum(1, keepdims=True)).sum() / 4)
    ],
    "poisson_nll_loss": [sample(X, P, want=(np.exp(X) - P * X).mean())],
    "reduce_loss": [sample(X, want=X.mean())],
    "sigmoid_focal_loss": [sample(X, YES, want=(BINARY * (0.75 - YES / 2) * (YES - P) ** 2).sum())],
    "smooth_l1_loss": [sample(X, Y, "none", 0.5, want=special.huber(np.float32(0.5), X - Y))],
    "soft_cross_entropy": [
        sample(X, SHARES, want=-(LOGS * SHARES).sum() / 4),
        sample(X, IDS, None, -100, "sum", -1, True, 0.25, want=-(LOGS * (HOT * 0.75 + 0.05)).sum()),
    ],
    "soft_margin_loss": [sample(X, SIGNS, want=BINARY.mean())],
    "square_error_cost": [sample(X, Y, want=(X - Y) ** 2)],
    "triplet_hinge": [sample(X, Y, Z, 1.0, want=relu(X - np.minimum(Y, Z) + 1).mean())],
    "warpctc": [sample(STEPS, np.int32([[1, 1]]), FOUR, TWO, want=ctc(STEPS[:, 0], [1, 1]))],
    "warprnnt": [sample(LATTICE, TWO[None], TWO, ONE, want=transducer(LATTICE[0]))],
}

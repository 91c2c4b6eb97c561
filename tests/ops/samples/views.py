import numpy as np

from op_samples import sample
from support import random

X, PATCH = random(4, 5), random(2, 3, seed=1)
PATCHED = X.copy()
PATCHED[1::2, 4::-2] = PATCH

SAMPLES = {
    "subscript": [sample(X, [1, 4], [1, 3], [1, -2], [3, 1], want=X[1, 4::-2, None])],
    "set_slice": [
        sample(X, PATCH, [1, 4], [2, -2], want=PATCHED),
        sample(X, X[:1], [2, 0], [1, 1], want=X[[0, 1, 0, 3]]),
    ],
    "stop_gradient": [sample(X, want=np.array(X), constant=[0])],
}

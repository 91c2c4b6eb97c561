"""tests/translator/test_print_and_assert.py and test_gradient_blocks.py check how they act."""

import numpy as np

from op_samples import sample
from support import random

TURN, X = np.array(4), random(2, 3)

SAMPLES = {
    "print_tensor": [sample(TURN, np.array(False), X, [np.int64([0, 2])], "x", "hello", want=TURN, constant=[2])],
    "assertion": [sample(TURN, np.array(True), [X], ["x"], "it fails", 2, want=TURN, constant=[2])],
    "print_gradient": [sample(X, np.array(4.0), [], [], -1, "x", "hello", (), 2, want=[X, np.array(4.0)])],
    "clip_gradient": [sample(X, -0.5, 0.5, want=X)],
}

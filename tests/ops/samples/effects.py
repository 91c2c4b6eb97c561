"""tests/translator/test_effects.py checks what they print and raise."""

import numpy as np

from op_samples import sample
from support import random

TURN, X = np.array(4), random(2, 3)

SAMPLES = {
    "print_tensor": [sample(TURN, np.array(False), X, [np.int64([0, 2])], "x", "hello", want=TURN, constant=[2])],
    "assertion": [sample(TURN, np.array(True), [X], ["x"], "it fails", 2, want=TURN, constant=[2])],
}

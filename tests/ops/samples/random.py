"""These check that every mode draws the same numbers. tests/api/test_random.py checks their distributions."""

import numpy as np

from op_samples import sample

KEY = np.array(7)
CHANCES = np.linspace(0, 1, 12, dtype="float32").reshape(3, 4)

SAMPLES = {
    "advance_key": [sample(KEY, want=np.array(7 + 0x9E3779B97F4A7C15 - 2**64))],
    "uniform": [sample(KEY, -1.0, 2.0, [3, 21])],
    "gaussian": [sample(KEY, CHANCES, CHANCES[0], [3, 4], "float64"), sample(KEY, 0.0, 1.0, [5], "complex64")],
    "randint": [sample(KEY, -3, 10, [2, 9], "int32")],
    "randperm": [sample(KEY, 9)],
    "exponential": [sample(KEY, 2.0, [20])],
    "cauchy": [sample(KEY, 1.0, 2.0, [20], "float64")],
    "bernoulli": [sample(KEY, CHANCES, constant=[1])],
    "binomial": [sample(KEY, np.arange(4), CHANCES, constant=[2])],
    "poisson": [sample(KEY, CHANCES * 9, constant=[1])],
    "standard_gamma": [sample(KEY, CHANCES * 9, constant=[1])],
    "multinomial": [sample(KEY, CHANCES, 3, replacement, constant=[1]) for replacement in (False, True)],
}

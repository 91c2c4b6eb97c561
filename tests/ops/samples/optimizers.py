"""The optimizers' numbers are compared with Paddle's in tests/api."""

import numpy as np

from op_samples import sample
from support import random

x, g, m = (random(5, seed=seed) for seed in range(3))
v, rate, power = 1 + m * m, np.float32(0.1), np.array([0.5], "float32")
norm = np.sqrt((x * x).sum())


def update(*arguments, want=None):
    """Optimizers step without gradients. The one for `grad` stands for the rest."""
    return [sample(*arguments, want=want, constant=[0, *range(2, len(arguments))])]


SAMPLES = {
    "sgd_update": update(x, g, rate, 0.2, 0.3, want=x - rate * (g + 0.2 * np.sign(x) + 0.3 * x)),
    "momentum_update": update(x, g, rate, m, 0.9, want=[x - rate * (0.9 * m + g), 0.9 * m + g]),
    "adam_update": update(x, g, rate, m, v, power, power, v, 0.9, 0.99, 1e-8, 0.1),
    "adamax_update": update(x, g, rate, m, v, power, 0.9, 0.99, 1e-8),
    "nadam_update": update(x, g, rate, power, power, power, m, v, 0.9, 0.99, 1e-8, 0.004),
    "radam_update": update(x, g, rate, power, power, power * 100, m, v, 0.9, 0.99, 1e-8),
    "lamb_update": update(x, g, rate, m, v, power, power, 0.9, 0.99, 1e-6, 0.01),
    "adagrad_update": update(x, g, rate, v, 0.0, want=[x - rate * g / np.sqrt(v + g * g), v + g * g]),
    "adadelta_update": update(x, g, rate, v, v, 0.9, 1e-6),
    "rmsprop_update": update(x, g, rate, m, v, m, 0.9, 1e-6, 0.5, True),
    "rprop_update": update(x, g, m, v, 0.1, 2.0, 0.5, 1.2),
    "asgd_update": update(x, g, rate, m, random(3, 5), np.array([4])),
    "add_squares": [sample(x, rate, want=rate + norm**2)],
    "limit_norm": [sample(x, norm**2, 0.5, want=x * 0.5 / norm)],
}

import numpy as np

from op_samples import sample
from support import random

x, y, eight = random(5), random(5, seed=1), np.float32(8)
yes, no, one, zero = np.True_, np.False_, np.int64(1), np.int64(0)
RULE = 2, 2, 2.0, 0.5

SAMPLES = {
    "unscale": [
        sample(x, eight, no, want=(x / 8, no)),
        sample(x, eight, yes, want=(x / 8, yes)),
        sample(np.float32([1, np.inf]), eight, no, want=(np.float32([1 / 8, np.inf]), yes), constant=[0, 1]),
    ],
    "keep_if": [sample(yes, [x], [y], want=[x]), sample(no, [x], [y], want=[y])],
    "next_loss_scale": [
        sample(no, eight, zero, one, *RULE, want=(eight, one, zero)),
        sample(no, eight, one, zero, *RULE, want=(2 * eight, zero, zero)),
        sample(yes, eight, one, zero, *RULE, want=(eight, zero, one)),
        sample(yes, eight, zero, one, *RULE, want=(eight / 2, zero, zero)),
        sample(no, np.float32(2e38), one, zero, *RULE, want=(np.float32(2e38), zero, zero), constant=[1]),
    ],
}

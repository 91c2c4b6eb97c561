import numpy as np

from op_samples import sample

KEY = np.array(7)

SAMPLES = {
    "advance_key": [sample(KEY, want=np.array(7 + 0x9E3779B97F4A7C15 - 2**64))],
}

import numpy as np

from op_samples import sample

SAMPLES = {
    "read_sizes": [sample(np.int32([3, 0]), want=[np.empty((0, 3), bool), np.empty((0, 0), bool)])],
}

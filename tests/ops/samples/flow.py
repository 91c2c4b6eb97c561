import numpy as np

from op_samples import sample

# A 1x2 element, one that was skipped, and a 2x2 one that overwrote the first two numbers.
DATA, TABLE = np.arange(8, dtype="float32"), np.int64([[2, 1, 2], [-1, -1, -1], [4, 2, 2]])

SAMPLES = {
    "read_sizes": [sample(np.int32([3, 0]), want=[np.empty((0, 3), bool), np.empty((0, 0), bool)])],
    "find_axes": [sample(np.int32([-1, 0]), 3, [3, 5, 6], want=np.int64(1))],
    "array_write": [
        sample(DATA[:4], TABLE[:1], np.int64([2]), DATA[4:].reshape(2, 2), want=[DATA, TABLE]),
    ],
    "array_read": [sample(DATA, TABLE, np.int32([-1]), (None, 2), want=np.float32([[4, 5], [6, 7]]))],
    "array_join": [sample(DATA, TABLE[[2, 0]], (None, 2), want=np.float32([[4, 5], [6, 7], [2, 3]]))],
    "array_like": [
        sample(DATA, TABLE, np.int64([[1, 1, 2], [0, 1, 1]]), 3, want=np.float32([0, 2, 3])),
    ],
    "array_add": [
        sample(
            *(DATA, TABLE, DATA, np.int64([[0, 1, 2], [7, 1, 1]])),
            want=[np.float32([2, 4, 7, 4, 5, 6, 7]), np.int64([[0, 1, 2], [2, 1, 1], [3, 2, 2]])],
        )
    ],
}

"""Matching, tokens and polygons. The translator's tests have their answers."""

import struct

import numpy as np

from op_samples import sample
from support import random

ROWS, COLUMNS = np.int64([0, 2, 3]), np.int64([0, 3, 5])
TOKENS = [b"[UNK]", b"[PAD]", b"[CLS]", b"[SEP]", b"a"]
VOCABULARY = struct.pack("<Q", 5) + b"".join(struct.pack(f"<Q{len(x)}si", len(x), x, n) for n, x in enumerate(TOKENS))
TEXTS = [np.frombuffer(b"a ba", "uint8").copy(), np.int64([0, 3, 4])]
SQUARE = np.float32([0, 0, 2, 0, 2, 2, 0, 2])

SAMPLES = {
    "hash_rows": [sample(np.int64([[1, 2], [3, 4]]), 2, 97)],
    "match_matrix_tensor": [sample(random(3, 2), ROWS, random(5, 4), COLUMNS, random(2, 3, 4))],
    "polygon_nms": [
        sample(
            np.stack([[SQUARE, SQUARE + 0.1, SQUARE + 1]]),
            np.float32([[[0.5, 0.9, 0.7]]]),
            0.1,
            -1,
            -1,
            0.3,
            1.0,
            -1,
            constant=[0, 1],
        )
    ],
    "pyramid_hash": [sample(np.int32([[3], [1], [4]]), ROWS, random(12, 1), 4, 10, 2, 3)],
    "sequence_topk_avg_pooling": [sample(random(16), ROWS, COLUMNS, 3, [1, 3], 2)],
    "var_conv_2d": [sample(random(16), ROWS, COLUMNS, random(3, 2, 2, 3), [1, 2])],
    "word_pieces": [
        sample(
            np.frombuffer(VOCABULARY, "uint8").copy(),
            TEXTS,
            want=[np.int64([[2, 4, 0, 3], [2, 4, 3, 1]]), np.int64([[0, 0, 0, 0], [0, 0, 0, 1]])],
        )
    ],
}

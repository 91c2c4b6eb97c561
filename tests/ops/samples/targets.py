"""One image with one object, whose box is the first anchor. The second anchor lies a pixel to the right."""

import numpy as np

from op_samples import sample

f32, i32, i64 = np.float32, np.int32, np.int64
BOXES, INFO, ONE = f32([[0, 0, 9, 9], [1, 0, 10, 9], [20, 20, 29, 29]]), f32([[40, 40, 1]]), i64([0, 1])
DELTAS, ALL = f32([[0, 0, 0, 0], [-0.1, 0, 0, 0]]), range(20)
WEIGHTS = f32([[0] * 4 + [1] * 4] * 2 + [[0] * 8])
LEFT_HALF = f32([[0, 0], [4, 0], [4, 8], [0, 8]])

SAMPLES = {
    "anchor_targets": [
        sample(
            *(None, BOXES, BOXES[:1], i32([7]), i32([0]), ONE, INFO, 0.5, 0.4),
            want=[i32([0, 1]), DELTAS, np.ones((2, 4), f32), i32([0, 1, 2]), i32([[7], [7], [0]]), ONE * 2, ONE * 3],
            constant=ALL,
        )
    ],
    "mask_targets": [
        sample(
            *(f32([[0, 0, 8, 8]]), i32([1]), ONE, i32([1]), i32([0]), LEFT_HALF, [ONE, ONE, ONE * 4], INFO, 2, 2),
            want=[f32([[0, 0, 8, 8]]), i32([[0]]), i32([[-1] * 4 + [1, 0, 1, 0]]), ONE],
            constant=ALL,
        )
    ],
    "mine_hard_examples": [
        sample(
            *(f32([[9, 1, 3, 8, 2]]), i32([[0, -1, -1, -1, -1]]), f32([[1, 0, 0, 0.6, 0]]), 2.0, 0.5),
            want=[i32([[2], [4]]), ONE * 2, i32([[0, -1, -1, -1, -1]])],
            constant=ALL,
        )
    ],
    "region_targets": [
        sample(
            *(None, BOXES[1:], None, ONE * 2, BOXES[:1], i32([1]), i32([0]), ONE, INFO),
            *(4, 0.5, 0.5, 0.0, 0.5, [1.0] * 4, 2),
            want=[BOXES, i32([[1], [1], [0]]), np.pad(DELTAS, [(0, 1), (4, 0)]), WEIGHTS, f32([1, 9 / 11, 0]), ONE * 3],
            constant=ALL,
        )
    ],
    "target_assign": [
        sample(
            *(BOXES[:2, None], ONE * 2, i32([[1, -1, -1]]), i32([[2]]), ONE, 5),
            want=[f32([[BOXES[1], [5] * 4, [5] * 4]]), f32([[[1], [0], [1]]])],
            constant=ALL,
        )
    ],
}

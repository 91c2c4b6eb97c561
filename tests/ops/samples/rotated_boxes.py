"""A square, the same turned by 45 degrees, and a far one."""

import numpy as np

from op_samples import sample

BOXES = np.float32([[5, 5, 2, 2, 0], [5, 5, 2, 2, np.pi / 4], [50, 5, 2, 2, 1]])

SAMPLES = {
    "matched_rbox_iou": [sample(BOXES[:2], BOXES[1:], want=np.float32([0.5**0.5, 0]), constant=[0, 1])],
    "nms_rotated": [sample(BOXES, np.float32([0.2, 0.3, 0.9]), 0.5, want=np.int64([2, 1]), constant=[0, 1])],
    "rbox_iou": [sample(BOXES[:1], BOXES, want=np.float32([[1, 0.5**0.5, 0]]), constant=[0, 1])],
}

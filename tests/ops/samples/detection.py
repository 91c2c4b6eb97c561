"""Anchors, boxes and regions, small enough to work out by hand."""

from math import log

import numpy as np

from op_samples import sample
from support import random

f32, i32 = np.float32, np.int32
BOXES, ONE_PIXEL, ZEROS = f32([[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 6, 6]]), f32([[[[0]]]]), np.zeros((3, 4), f32)
SCORES, INFO = f32([[0.9, 0.8, 0.5]]), f32([[9, 9, 2]])
# A pixel is 10 * row + column, so a mean of bilinear samples is the value at their centre.
RAMP = f32(np.add.outer(np.arange(4) * 10, np.arange(4)))[None, None]
IMAGE, FILTER = random(1, 2, 3, 3), random(2, 2, 1, 1)
HALF_A_ROW_DOWN = (IMAGE + np.pad(IMAGE, [(0, 0), (0, 0), (0, 1), (0, 0)])[:, :, 1:]) / 2
SPREAD = f32([0.1, 0.1, 0.2, 0.2])

SAMPLES = {
    "anchor_generator": [
        sample(ONE_PIXEL, [32.0], [1.0], want=[f32([[[[-8, -8, 23, 23]]]]), SPREAD.reshape(1, 1, 1, 4)], constant=[0])
    ],
    "bipartite_match": [
        sample(
            *(f32([[0.9, 0.8, 0.6], [0.7, 0.1, 0]]), np.int64([0, 2]), "per_prediction"),
            want=[i32([[0, 1, 0]]), f32([[0.9, 0.1, 0.6]])],
            constant=[0],
        )
    ],
    "box_clip": [
        sample(BOXES, np.int64([0, 3]), f32([[11, 9, 2]]), want=np.minimum(BOXES, f32([4, 5, 4, 5])), constant=[0, 2])
    ],
    "box_coder": [
        sample(BOXES[:1], None, BOXES[1:2], want=f32([[[0, -1 / 8, 0, log(3 / 4)]]])),
        sample(BOXES[:1], None, f32([[[0, -1 / 8, 0, log(3 / 4)]]]), "decode_center_size", want=BOXES[None, 1:2]),
    ],
    "box_decoder_and_assign": [
        sample(
            *(BOXES[:1], f32([1, 1, 1, 1]), f32([[0, 0, 0, 0, 0.2, 0, 0, 0]]), f32([[0.9, 0.1]])),
            want=[f32([[0, 0, 4, 4, 1, 0, 5, 4]]), f32([[1, 0, 5, 4]])],
            constant=[0, 1, 2, 3],
        )
    ],
    "collect_fpn_proposals": [
        sample(
            *([BOXES[:2], BOXES[2:]], [f32([0.1, 0.8]), f32([0.5])], [i32([1, 1]), i32([1, 0])], 2),
            want=[BOXES[[2, 1]], i32([1, 1])],
            constant=[0, 1],
        )
    ],
    "deformable_conv": [
        sample(
            *(IMAGE, np.broadcast_to(f32([0.5, 0])[:, None, None], IMAGE.shape).copy(), FILTER),
            want=np.einsum("nchw,oc->nohw", HALF_A_ROW_DOWN, FILTER[:, :, 0, 0]),
            constant=[1],
        )
    ],
    "density_prior_box": [
        sample(
            *(ONE_PIXEL, np.zeros((1, 1, 8, 8), f32), [2], [4.0], [1.0]),
            want=[
                f32([[[[x, y, x + 0.5, y + 0.5] for y in (0, 0.5) for x in (0, 0.5)]]]),
                np.tile(SPREAD, (1, 1, 4, 1)),
            ],
            constant=[0, 1],
        )
    ],
    "distribute_fpn_proposals": [
        sample(
            BOXES,
            i32([1, 2]),
            1,
            2,
            2,
            4,
            want=[BOXES[2:], BOXES[:2], i32([0, 1]), i32([1, 1]), i32([[1], [2], [0]])],
            constant=[0],
        )
    ],
    "generate_proposals": [
        sample(
            *(SCORES.reshape(1, 3, 1, 1), ZEROS.reshape(1, 12, 1, 1), f32([[9, 9]]), BOXES, ZEROS, 3, 3),
            want=[BOXES[[0, 2]], f32([[0.9], [0.5]]), i32([2])],
            constant=range(5),
        )
    ],
    "iou_similarity": [sample(BOXES[:1], BOXES, want=f32([[1, 0.75, 0]]), constant=[0, 1])],
    "matrix_nms": [
        sample(
            *(BOXES[None], SCORES[None], 0.1, -1, -1, 0.0, False, 2.0, -1),
            want=[np.hstack([f32([[0, 0.9], [0, 0.5], [0, 0.2]]), BOXES[[0, 2, 1]]]), i32([[0], [2], [1]]), i32([3])],
            constant=[0, 1],
        )
    ],
    "multiclass_nms3": [
        sample(
            *(BOXES[:, None], SCORES.T, i32([1, 2]), 0.1, -1, 1, 0.5, True, 1.0, -1),
            want=[np.hstack([f32([[0, 0.9], [0, 0.8]]), BOXES[:2]]), i32([[0], [1]]), i32([1, 1])],
            constant=[0, 1],
        )
    ],
    "nms": [sample(BOXES, 0.5, want=np.int64([0, 2]), constant=[0])],
    "polygon_box_transform": [sample(IMAGE, want=f32(np.mgrid[:3, :3][::-1] * 4) - IMAGE)],
    "psroi_pool": [
        sample(np.hstack([RAMP, -RAMP]), f32([[0, 0, 3, 1]]), i32([1]), 1, 2, want=f32([[[[5.5, -7.5]]]]), constant=[1])
    ],
    "retinanet_detection_output": [
        sample(
            *([ZEROS[None]], [SCORES.T[None]], [BOXES], INFO, 0.1, 3, 3, 0.5),
            want=[np.hstack([f32([[1, 0.9], [1, 0.5]]), BOXES[[0, 2]] / 2]), i32([2])],
            constant=range(4),
        )
    ],
    "roi_align": [
        sample(
            RAMP,
            f32([[0, 0, 3, 2], [9, 9, 12, 12]]),
            i32([2]),
            1,
            2,
            want=f32([[[[10.75, 12.25]]], [[[0, 0]]]]),
            constant=[1],
        )
    ],
    "roi_pool": [
        sample(
            RAMP, f32([[0, 0, 2, 1]]), i32([1]), 1, 2, want=[f32([[[[11, 12]]]]), np.int64([[[[5, 6]]]])], constant=[1]
        )
    ],
    "yolo_box": [
        sample(
            np.zeros((1, 6, 1, 1), f32), i32([[64, 32]]), [8, 8], 1, want=[f32([[[12, 24, 20, 40]]]), f32([[[0.25]]])]
        )
    ],
    "yolo_loss": [
        # The box has its anchor's size. The centre costs 2 log 2 at a weight of 2 less its area; the rest, log 2 each.
        sample(
            *(np.zeros((1, 6, 1, 1), f32), f32([[[0.25, 0.5, 0.25, 0.25]]]), i32([[0]]), None, [8, 8], [0], 1),
            want=[f32([log(2) * (2 * (2 - 1 / 16) + 2)]), f32([[[[1]]]]), i32([[0]])],
            constant=[1],
        )
    ],
}

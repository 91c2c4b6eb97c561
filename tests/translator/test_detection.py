"""Detection ops, in each way that Paddle has divided boxes among images."""

import numpy as np
import pytest

from legacy_programs import run_op
from newir import LoDTensor
from support import assert_close

# The second box overlaps the first, and the third neither.
BOXES = np.float32([[0, 0, 4, 4], [0, 0, 4, 5], [10, 10, 12, 12]])
# By image, class and box. Class 0 is the background.
SCORES = np.float32([[[1, 1, 1], [0.7, 0.9, 0.6]], [[1, 1, 1], [0.8, 0, 0]]])
NMS = {"score_threshold": 0.5, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.5, "background_label": 0}
FOUND = np.float32([[1, 0.9, *BOXES[1]], [1, 0.6, *BOXES[2]], [1, 0.8, *BOXES[0]]])


def suppressed(type, scores, outputs="Out"):
    return run_op(type, {"BBoxes": np.stack([BOXES, BOXES]), "Scores": scores}, outputs, **NMS)


def test_the_first_nms_divides_its_rows_by_a_lod_and_the_third_by_counts():
    rows = suppressed("multiclass_nms", SCORES)
    assert_close(rows, FOUND)
    assert rows.lod == [[0, 2, 3]]
    rows, index, counts = suppressed("multiclass_nms3", SCORES, "Out Index NmsRoisNum")
    assert_close(rows, FOUND)
    assert (index.tolist(), counts.tolist()) == ([[1], [2], [3]], [2, 1])


def test_only_the_first_nms_marks_that_it_found_nothing():
    rows = suppressed("multiclass_nms", SCORES * 0)
    assert (np.asarray(rows).tolist(), rows.lod) == ([[-1]], [[0, 1]])
    rows, counts = suppressed("multiclass_nms3", SCORES * 0, "Out NmsRoisNum")
    assert (rows.shape, counts.tolist()) == ((0, 6), [0, 0])


def test_plain_nms_keeps_every_box_without_area():
    boxes = np.float32([*BOXES, [4, 4, 4, 4], [4, 4, 4, 4], [4, 0, 4, 9]])
    assert run_op("nms", {"Boxes": boxes}, "KeepBoxesIdxs", iou_threshold=0.5).tolist() == [0, 2, 3, 4, 5]


REGIONS = np.float32([[0, 0, 2, 2], [1, 1, 3, 3], [0, 1, 2, 3]])


@pytest.mark.parametrize(
    "regions",
    [
        {"ROIs": LoDTensor(REGIONS, [[0, 1, 3]])},
        {"ROIs": REGIONS, "RoisLod": np.int64([0, 1, 3])},
        {"ROIs": REGIONS, "RoisNum": np.int32([1, 2])},
    ],
)
def test_a_region_is_pooled_from_its_own_image(regions):
    ramps = np.arange(32, dtype="f").reshape(2, 1, 4, 4)  # so a region's mean is the value at its centre
    got = run_op("roi_align", {"X": ramps, **regions}, pooled_height=1, pooled_width=1, sampling_ratio=2)
    assert_close(got, ramps[[0, 1, 1], 0, [1, 2, 2], [1, 2, 1]].reshape(3, 1, 1, 1))


def test_boxes_decode_to_what_was_encoded():
    priors = {"PriorBox": BOXES[:2], "PriorBoxVar": np.full((2, 4), 0.1, "f")}
    codes = run_op("box_coder", {**priors, "TargetBox": BOXES}, "OutputBox", code_type="encode_center_size")
    assert_close(codes[1, 0], np.float32([0, 0.5 / 4, 0, np.log(5 / 4)]) * 10)
    decoded = run_op("box_coder", {**priors, "TargetBox": codes}, "OutputBox", code_type="decode_center_size")
    assert_close(decoded, BOXES[:, None].repeat(2, 1))


def test_each_image_clips_its_own_boxes():
    boxes, sizes = LoDTensor(BOXES, [[0, 1, 3]]), np.float32([[3, 4, 1], [22, 24, 2]])
    got = run_op("box_clip", {"Input": boxes, "ImInfo": sizes}, "Output")
    assert_close(got, np.float32([[0, 0, 3, 2], [0, 0, 4, 5], [10, 10, 11, 10]]))
    assert got.lod == boxes.lod


def test_prior_boxes_are_centred_on_the_cells():
    maps = {"Input": np.zeros((1, 1, 1, 2), "f"), "Image": np.zeros((1, 3, 10, 20), "f")}
    boxes, _ = run_op("prior_box", maps, "Boxes Variances", min_sizes=[4.0], aspect_ratios=[1.0], variances=[0.1] * 4)
    assert_close(boxes, np.float32([[3, 3, 7, 7], [13, 3, 17, 7]]).reshape(1, 2, 1, 4) / np.float32([20, 10, 20, 10]))


def test_yolo_scales_its_boxes_to_the_image_and_drops_the_unsure():
    x = np.zeros((1, 6, 2, 2), "f")
    x[0, 4] = [[-9, 9], [-9, -9]]
    inputs = {"X": x, "ImgSize": np.int32([[128, 128]])}
    settings = {"anchors": [8, 16], "class_num": 1, "conf_thresh": 0.5, "downsample_ratio": 32}
    boxes, scores = run_op("yolo_box", inputs, "Boxes Scores", **settings)
    assert_close(boxes[0], np.float32([[0] * 4, [88, 16, 104, 48], [0] * 4, [0] * 4]))
    assert_close(scores.ravel(), np.float32([0, 0.5, 0, 0]), 1e-3)


def test_rotated_boxes_are_suppressed_as_polygons():
    diamond, dart = np.float32([2, 0, 4, 2, 2, 4, 0, 2]), np.float32([0, 0, 2, 3.5, 4, 0, 2, 4])
    # The first overlaps the second by 9/23, and the concave third hardly at all, though their bounds are the same.
    polygons = np.stack([diamond, diamond + np.float32([1, 0] * 4), dart])[None]
    inputs = {"BBoxes": polygons, "Scores": np.float32([[[0.9, 0.8, 0.7]]])}
    limits = {"score_threshold": 0.1, "nms_top_k": -1, "keep_top_k": -1, "background_label": -1}
    for threshold, kept in (0.38, [0, 2]), (0.4, [0, 1, 2]):
        rows, index, _ = run_op("multiclass_nms3", inputs, "Out Index NmsRoisNum", nms_threshold=threshold, **limits)
        assert index[:, 0].tolist() == kept
        assert_close(rows[:, 2:], polygons[0, kept])

"""Detection ops, in each way that Paddle has divided boxes among images."""

import numpy as np
import pytest

from json_writer import JsonWriter
from legacy_programs import run_op
from newir import LoDTensor, ShapeError, to_tensor
from newir import _C_ops as ops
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


# A square, the same turned by 45 degrees, a bar through both that is turned by 90, a far one, and one that is too thin.
ROTATED = np.float32(
    [[5, 5, 2, 2, 0], [5, 5, 2, 2, np.pi / 4], [5, 5.5, 1, 8, np.pi / 2], [50, 5, 2, 2, 1], [5, 5, 2, 0.005, 0]]
)


@pytest.mark.parametrize("slots", [("RBox1", "RBox2"), ("RBOX1", "RBOX2")])
def test_the_overlap_of_rotated_boxes(slots):
    got = run_op("rbox_iou", dict(zip(slots, [ROTATED[[0, 4]], ROTATED], strict=True)), "Output")
    assert_close(got, np.float32([[1, 0.5**0.5, 2 / 10, 0, 0], [0] * 5]))


def test_the_overlap_of_rotated_boxes_is_the_share_of_points_in_both():
    generator = np.random.default_rng(0)
    pairs = np.float32(generator.uniform([-1, -1, 0.5, 0.5, -4], [1, 1, 3, 3, 4], (2, 12, 5)))
    line = np.linspace(-3.5, 3.5, 701)
    x, y, width, height, angle = np.moveaxis(pairs, -1, 0)[..., None]
    points = (np.add.outer(line, 1j * line).ravel() - x - 1j * y) * np.exp(-1j * angle)
    is_inside = (abs(points.real) < width / 2) & (abs(points.imag) < height / 2)
    got = run_op("matched_rbox_iou", {"RBOX1": pairs[0], "RBOX2": pairs[1]}, "Output")
    np.testing.assert_allclose(got, is_inside.all(0).sum(1) / is_inside.any(0).sum(1), atol=2e-3)
    with pytest.raises(ShapeError, match="pairs"):
        ops.matched_rbox_iou(to_tensor(pairs[0]), to_tensor(pairs[1, :3]))


@pytest.mark.parametrize(
    ("threshold", "kept"), [(0.8, [4, 1, 3, 0, 2]), (0.5, [4, 1, 3, 2]), (0.1, [4, 1, 3]), (-1.0, [4])]
)
def test_suppression_among_rotated_boxes(threshold, kept):
    inputs = {"Boxes": ROTATED, "Scores": np.float32([0.5, 0.8, 0.1, 0.7, 0.9])}
    assert run_op("nms_rotated", inputs, "Output", threshold=threshold).tolist() == kept


def test_rotated_boxes_in_json_and_none_at_all(tmp_path):
    writer = JsonWriter()
    boxes, scores = writer.data("boxes", -1, 5), writer.data("scores", -1)
    results = [writer.op(f"3.{name}", boxes, boxes) for name in ("rbox_iou", "matched_rbox_iou")]
    model = writer.load(tmp_path, *results, writer.op("3.nms_rotated", boxes, scores, threshold=0.5))
    overlaps, own, kept = model(ROTATED[:2], np.float32([0.1, 0.2]))
    assert_close(overlaps, np.float32([[1, 0.5**0.5], [0.5**0.5, 1]]))
    assert (own.tolist(), kept.tolist()) == ([1, 1], [1])
    assert [x.shape for x in model(ROTATED[:0], np.float32([]))] == [(0, 0), (0,), (0,)]

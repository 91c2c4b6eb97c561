"""The ops that choose what detectors learn from. The second image is the first at twice the scale."""

import numpy as np
import pytest

import newir
from legacy_programs import run_op
from newir import LoDTensor
from support import assert_close

f32, i32 = np.float32, np.int32
LOD = [[0, 2, 3]]
# The second box of the first image is a crowd.
TRUTH = {
    "GtBoxes": LoDTensor(f32([[0, 0, 9, 9], [20, 20, 29, 29], [10, 10, 14.5, 14.5]]), LOD),
    "IsCrowd": LoDTensor(i32([[0], [1], [0]]), LOD),
    "ImInfo": f32([[40, 40, 1], [40, 40, 2]]),
}
CLASSES = LoDTensor(i32([[1], [1], [2]]), LOD)
ANCHORS = f32([[0, 0, 9, 9], [1, 0, 10, 9], [20, 20, 29, 29], [30, 0, 39, 9], [35, 0, 44, 9]])
ANCHOR_SLOTS = "LocationIndex ScoreIndex TargetLabel TargetBBox BBoxInsideWeight"


def flat(x):
    return np.asarray(x).ravel().tolist()


def test_an_rpn_samples_the_anchors_inside_each_image():
    settings = {"rpn_batch_size_per_im": 3, "rpn_fg_fraction": 0.7, "use_random": False}
    located, scored, labels, deltas, weights = run_op(
        "rpn_target_assign", TRUTH | {"Anchor": ANCHORS}, ANCHOR_SLOTS, **settings
    )
    assert (flat(located), located.lod) == ([0, 1, 7], [[0, 2, 3]])
    assert (flat(scored), flat(labels), labels.lod) == ([0, 1, 2, 7, 5, 6], [1, 1, 0, 1, 0, 0], [[0, 3, 6]])
    assert_close(deltas, f32([[0, 0, 0, 0], [-0.1, 0, 0, 0], [0, 0, 0, 0]]))
    assert flat(weights) == [1] * 12


def test_a_random_sample_is_of_any_anchors_and_follows_the_seed():
    def sampled(seed):
        newir.seed(seed)
        settings = {"rpn_batch_size_per_im": 2, "rpn_fg_fraction": 0.5}
        return tuple(flat(run_op("rpn_target_assign", TRUTH | {"Anchor": ANCHORS}, ANCHOR_SLOTS, **settings)[1])[:2])

    samples = list(map(sampled, range(16)))
    assert set(samples) == {(0, 2), (0, 3), (1, 2), (1, 3)}
    assert sampled(3) == samples[3]


def test_the_closest_anchor_of_a_retinanet_has_no_weight_if_it_is_background_too():
    inputs = TRUTH | {"Anchor": f32([[6, 0, 15, 9], [20, 20, 29, 29]]), "GtLabels": CLASSES}
    located, scored, labels, _, weights, counts = run_op(
        "retinanet_target_assign", inputs, f"{ANCHOR_SLOTS} ForegroundNumber"
    )
    assert (flat(located), flat(weights), flat(counts)) == ([0, 3], [0] * 4 + [1] * 4, [2, 2])
    assert (flat(scored), flat(labels)) == ([0, 1, 3, 2], [0, 0, 2, 0])


REGIONS = LoDTensor(ANCHORS[[1, 3, 2]], LOD)
SAMPLING = {"batch_size_per_im": 3, "fg_fraction": 0.7, "fg_thresh": 0.5, "bg_thresh_hi": 0.5, "bg_thresh_lo": 0.0}
SAMPLING |= {"bbox_reg_weights": [0.1, 0.1, 0.2, 0.2], "class_nums": 3, "use_random": False}
REGION_SLOTS = "Rois LabelsInt32 BboxTargets BboxInsideWeights BboxOutsideWeights"


def test_true_boxes_join_the_regions_and_each_learns_the_deltas_of_its_class():
    inputs = TRUTH | {"RpnRois": REGIONS, "GtClasses": CLASSES}
    rois, labels, deltas, inside, outside = run_op("generate_proposal_labels", inputs, REGION_SLOTS, **SAMPLING)
    assert_close(rois, ANCHORS[[0, 1, 3, 2, 2]])
    assert (flat(labels), rois.lod) == ([1, 1, 0, 2, 2], [[0, 3, 5]])
    assert_close(deltas, -np.outer(np.eye(5, dtype="f")[1], np.eye(12, dtype="f")[4]))
    assert flat(inside) == flat(outside) == flat(np.diag([0, 1, 1])[[1, 1, 0, 2, 2]].repeat(4, 1))


def test_a_cascade_drops_the_true_boxes_of_the_stage_before():
    inputs = TRUTH | {"RpnRois": REGIONS, "GtClasses": CLASSES, "MaxOverlap": LoDTensor(f32([1, 0, 0.9]), LOD)}
    rois, *_ = run_op("generate_proposal_labels", inputs, REGION_SLOTS, **SAMPLING, is_cascade_rcnn=True)
    assert_close(rois, ANCHORS[[0, 3, 2, 2]])


def test_a_class_that_the_targets_have_no_place_for_is_an_error():
    inputs = TRUTH | {"RpnRois": REGIONS, "GtClasses": CLASSES}
    with pytest.raises(newir.OutOfRangeError):
        run_op("generate_proposal_labels", inputs, REGION_SLOTS, **SAMPLING | {"class_nums": 2})
    with pytest.raises(newir.ArgumentError, match="from 0 to 1"):
        run_op("generate_proposal_labels", inputs, REGION_SLOTS, **SAMPLING | {"fg_fraction": float("nan")})


def test_a_mask_is_the_union_of_its_polygons_and_an_image_without_one_gets_a_blank():
    triangle, corner = [[0, 0], [8.5, 0], [0, 8.5]], [[6, 6], [8, 6], [8, 8], [6, 8]]
    outlines = LoDTensor(f32(triangle + corner + triangle * 2), [*LOD, [0, 2, 3, 4], [0, 3, 7, 10, 13]])
    inputs = {"GtClasses": CLASSES, "IsCrowd": TRUTH["IsCrowd"], "ImInfo": TRUTH["ImInfo"], "GtSegms": outlines}
    inputs["Rois"] = LoDTensor(f32([[9, 9, 20, 20], [0, 0, 8, 8], [2, 2, 6, 6]]), LOD)
    inputs["LabelsInt32"] = LoDTensor(i32([[0], [1], [0]]), LOD)
    slots = "MaskRois RoiHasMaskInt32 MaskInt32"
    rois, places, masks = run_op("generate_mask_labels", inputs, slots, num_classes=2, resolution=4)
    assert (flat(rois), flat(places), masks.lod) == ([0, 0, 8, 8, 2, 2, 6, 6], [1, 0], [[0, 1, 2]])
    assert flat(masks) == [-1] * 16 + flat([[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 1]]) + [-1] * 32


def test_hard_examples_are_mined_among_matches_too():
    inputs = {"ClsLoss": f32([[1, 5, 2, 0]]), "LocLoss": f32([[0, 0, 0, 9]]), "MatchDist": np.zeros((1, 4), f32)}
    inputs["MatchIndices"] = i32([[0, -1, -1, 1]])
    negatives, matches = run_op(
        "mine_hard_examples", inputs, "NegIndices UpdatedMatchIndices", mining_type="hard_example", sample_size=2
    )
    assert (flat(negatives), negatives.lod, flat(matches)) == ([1], [[0, 1]], [-1, -1, -1, 1])


def test_each_prior_gets_its_own_column_of_its_images_targets():
    inputs = {"X": LoDTensor(np.arange(6).reshape(3, 2, 1), LOD), "NegIndices": LoDTensor(i32([[0]]), [[0, 0, 1]])}
    got, weights = run_op(
        "target_assign", inputs | {"MatchIndices": i32([[1, -1], [-1, 0]])}, "Out OutWeight", mismatch_value=9
    )
    assert (flat(got), flat(weights)) == ([2, 9, 9, 5], [1, 0, 1, 1])
    with pytest.raises(newir.OutOfRangeError):
        run_op("target_assign", inputs | {"MatchIndices": i32([[1, -1], [-1, 1]])}, "Out OutWeight")


def test_target_assign_checks_its_offsets():
    x, offsets, matches = newir.ones([2, 1, 1]), newir.to_tensor([0, 50]), newir.zeros([1, 2], "int32")
    with pytest.raises(newir.Error, match="50"):
        newir._C_ops.target_assign(x, offsets, matches, None, None)

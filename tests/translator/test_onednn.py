"""oneDNN's int8 and bfloat16 kernels, against what Paddle's predictor gave."""

from copy import copy

import numpy as np
import pytest

import newir
from legacy_programs import run_op
from legacy_writer import LegacyWriter
from onednn_cases import CASES, LOD, RECORD
from support import assert_close

LEVELS, INT8 = np.int8([[100, -50], [3, 127]]), {"mkldnn_data_type": "int8"}
IMAGE = LEVELS[..., None, None]


@pytest.mark.parametrize("name", CASES)
def test_a_kernel_gives_paddles_result(name, tmp_path):
    case = CASES[name]
    case.save(tmp_path / "model")
    feed = {slot: newir.LoDTensor(x, lod=LOD) if case.has_lod else x for slot, x in case.feed.items()}
    (got,) = newir.load_model(tmp_path / "model").run(feed)
    with np.load(RECORD) as recorded:
        assert_close(got, recorded[name], 2**-8 if case.is_bfloat16 else 2e-5)
    assert not case.has_lod or got.lod == LOD


@pytest.mark.parametrize(
    ("attrs", "want"),
    [
        ({"Output_shift_scale": [0.5, 0.25], "Scale_out": 4.0}, np.int8([[30, 64], [70, -29]])),
        ({"Output_shift_scale": [0.5, 0.25], "force_fp32_output": True}, np.float32([[30, 63.75], [70, -29]])),
        (
            {"Output_shift_scale": [0.5, 0.25], "Scale_out": 4.0, "Activation_scale": 4.0, "fuse_activation": "relu"},
            np.uint8([[120, 255], [255, 0]]),
        ),
    ],
)
def test_a_filter_and_a_bias_of_integers_have_their_scales_in_one_attribute(attrs, want):
    inputs = {"Input": IMAGE, "Filter": np.int8([[1, 1], [2, -1]])[..., None, None], "Bias": np.int32([10, 5])}
    got = run_op("conv2d", inputs, "Output", **INT8, Scale_in=7.0, Scale_weights=[1.0], **attrs)
    assert_close(got[..., 0, 0], want)


def test_the_scales_of_older_files_count_on_ops_that_are_not_fused():
    scales = {"Scale_x": 2.0, "Scale_y": 4.0, "Scale_out": 1.5}
    assert run_op("elementwise_add", {"X": LEVELS, "Y": LEVELS}, **INT8, **scales).tolist() == [[112, -56], [3, 127]]
    got = run_op("matmul_v2", {"X": LEVELS, "Y": LEVELS}, **INT8, **scales, force_fp32_output=True)
    assert_close(got, LEVELS.astype("float32") @ LEVELS / 8)


def test_a_channel_of_zeros_keeps_its_bias():
    inputs = {"Input": LEVELS, "W": np.float32([[0, 1], [0, 0]]), "Bias": np.float32([3, 0])}
    assert run_op("fc", inputs, **INT8, Scale_weights=[0.0, 127.0]).tolist() == [[3, 100], [3, 3]]


def test_integers_that_are_no_levels_still_wrap_around():
    assert run_op("elementwise_add", {"X": LEVELS, "Y": LEVELS}).tolist() == (LEVELS + LEVELS).tolist()


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "reason"),
    [
        ("fused_matmul", {"X": LEVELS, "Y": LEVELS, "ResidualData": LEVELS}, {}, "residual"),
        ("fc", {"Input": LEVELS, "W": LEVELS, "ResidualData": LEVELS}, {"fuse_residual_connection": True}, "residual"),
        ("fused_elementwise_div", {"X": LEVELS[0], "Y": LEVELS}, {}, "divides Y by X"),
        ("fused_conv2d", {"Input": IMAGE, "Filter": IMAGE, "Bias": np.int32([1, 2])}, {}, "bias"),
        ("conv2d_transpose", {"Input": IMAGE, "Filter": IMAGE}, {}, "no kernel"),
        ("elementwise_max", {"X": LEVELS, "Y": LEVELS}, {"Scale_x": 2.0}, "Scale_x"),
        ("pool2d", {"X": IMAGE}, {"ksize": [1, 1], "Scale_out": 2.0}, "Scale_out"),
        ("dequantize", {"Input": LEVELS}, {"Scale": 0.0}, "Scale is 0"),
        ("requantize", {"Input": LEVELS}, {"Shift_in": 3.0}, "signed"),
    ],
)
def test_what_paddle_has_no_consistent_result_for_is_reported(type, inputs, attrs, reason):
    with pytest.raises(newir.UnsupportedError, match=reason):
        run_op(type, inputs, **INT8, **attrs)


def test_the_fed_sizes_decide_which_operand_of_a_sum_comes_first(tmp_path):
    writer = LegacyWriter()
    inputs = {slot: writer.feed(slot, [-1, 1], "int8", col=col) for col, slot in enumerate("XY")}
    writer.fetch(writer.op("fused_elementwise_add", inputs, "sum", **INT8, scale_x=0.5))
    writer.save_as_paddle_2(tmp_path / "model")
    model, one, two = newir.load_model(tmp_path / "model"), np.int8([[1]]), np.int8([[10], [20]])
    assert model(two, two + 1)[0].ravel().tolist() == [31, 61]
    assert model(one, two)[0].ravel().tolist() == [21, 41]


def test_a_stacked_gru_needs_weights_for_each_direction(tmp_path):
    case = copy(CASES["stacked gru"])
    case.attrs = case.attrs | {"layers": 3}
    case.save(tmp_path / "model")
    with pytest.raises(newir.UnsupportedError, match="3 layers, but 4 tensors in WeightX"):
        newir.load_model(tmp_path / "model")(newir.LoDTensor(case.feed["X"], lod=LOD))


def test_weights_that_a_pass_made_integers_load_although_declared_as_floats(tmp_path):
    writer = LegacyWriter()
    inputs = {"Input": writer.feed("x", IMAGE.shape, "int8")}
    for slot, levels in {"Filter": np.int8([1, 1]).reshape(1, 2, 1, 1), "Bias": np.int32([10])}.items():
        inputs[slot] = writer.weight(slot, levels.astype("float32"))
        writer.weights[slot] = levels
    scales = {"Scale_weights": [1.0], "Bias_scales": [1.0], "Output_shift_scale": [0.5]}
    writer.fetch(writer.op("fused_conv2d", inputs, {"Output": "y"}, **scales))
    writer.save_as_paddle_2(tmp_path / "model")
    assert newir.load_model(tmp_path / "model")(IMAGE)[0].ravel().tolist() == [30, 70]

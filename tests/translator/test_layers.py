"""Convolutions, pooling, norms, resizing and losses, where Paddle's versions and layouts differ."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

import newir
from legacy_programs import run_op, translated
from legacy_writer import LegacyWriter
from support import assert_close, random

IMAGE, FILTER, ROWS = random(1, 2, 5, 6), random(3, 2, 2, 2), random(4, 3)
RAMP = np.arange(4, dtype="f").reshape(1, 1, 1, 4)


def windows(x, size, stride=1, padding=((0, 0), (0, 0)), fill=0):
    padded = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


def convolved(*geometry):
    return np.einsum("nchwij,ocij->nohw", windows(IMAGE, 2, *geometry), FILTER)


@pytest.mark.parametrize(
    ("attrs", "want"),
    [
        ({"data_format": "AnyLayout"}, convolved()),
        ({"strides": [2, 2], "paddings": [1, 0, 0, 2]}, convolved(2, [(1, 0), (0, 2)])),
        ({"padding_algorithm": "SAME", "paddings": [3, 3], "dilations": [2, 2]}, convolved(1, [(0, 1), (0, 1)])),
    ],
)
def test_a_convolution_pads_as_its_attributes_say(attrs, want):
    assert_close(run_op("conv2d", {"Input": IMAGE, "Filter": FILTER}, "Output", **attrs), want)


def test_a_filter_keeps_its_layout_when_the_channels_come_last():
    got = run_op("conv2d", {"Input": IMAGE.transpose(0, 2, 3, 1), "Filter": FILTER}, "Output", data_format="NHWC")
    assert_close(got, convolved().transpose(0, 2, 3, 1))


PADDED = windows(IMAGE, 2, 2, [(1, 1), (1, 1)], np.nan)


@pytest.mark.parametrize(
    ("attrs", "want"),
    [
        ({"pooling_type": "avg", "paddings": [1, 1]}, np.nanmean(PADDED, (4, 5))),
        ({"pooling_type": "avg", "paddings": [1, 1], "exclusive": False}, np.nansum(PADDED, (4, 5)) / 4),
        ({"pooling_type": "max", "ceil_mode": True}, windows(IMAGE, 2, 2, [(0, 1), (0, 0)], -np.inf).max((4, 5))),
        ({"pooling_type": "max", "global_pooling": True}, IMAGE.max((2, 3), keepdims=True)),
        ({"pooling_type": "avg", "adaptive": True}, windows(IMAGE, 3)[:, :, ::2, ::3].mean((4, 5))),
        # Paddle's kernel slides these windows as usual, and drops the padding.
        ({"pooling_type": "max", "adaptive": True, "paddings": [1, 1]}, windows(IMAGE, 2, 2)[:, :, :, :2].max((4, 5))),
    ],
)
def test_pooling(attrs, want):
    assert_close(run_op("pool2d", {"X": IMAGE}, ksize=[2, 2], strides=[2, 2], **attrs), want)


@pytest.mark.parametrize(("ceil_mode", "window"), [(False, 7), (True, 9)])
def test_a_lone_window_may_be_larger_than_the_image(ceil_mode, window):
    writer = LegacyWriter()
    settings = {"ksize": [window] * 2, "strides": [3, 3], "pooling_type": "avg", "ceil_mode": ceil_mode}
    writer.op("pool2d", {"X": writer.variable("x", [1, 2, -1, -1])}, "y", **settings)
    program, executor = translated(writer), newir.static.Executor()
    for x in (random(1, 2, window, window), IMAGE):
        assert_close(executor.run(program, {"x": x}, ["y"])[0], x.mean((2, 3), keepdims=True))


@pytest.mark.parametrize("type", ["pixel_shuffle", "pixel_unshuffle", "shuffle_channel"])
def test_a_shuffle_without_its_factor_moves_nothing(type):
    assert_close(run_op(type, {"X": IMAGE}), IMAGE)


@pytest.mark.parametrize(
    ("attrs", "axes"), [({"data_layout": "NCHW"}, (1, 2)), ({"data_layout": "AnyLayout"}, ()), ({}, ())]
)
def test_an_affine_channel_is_the_last_unless_it_says_otherwise(attrs, axes):
    x, (scale, bias) = random(1, 3, 3, 3), ROWS[:2]
    got = run_op("affine_channel", {"X": x, "Scale": scale, "Bias": bias}, **attrs)
    assert_close(got, x * np.expand_dims(scale, axes) + np.expand_dims(bias, axes))


@pytest.mark.parametrize(
    ("type", "x", "name", "attrs"),
    [
        ("bilinear_interp_v2", IMAGE, "data_layout", {"out_h": 3, "out_w": 7}),
        ("nearest_interp", IMAGE, "data_layout", {"scale": 2.0}),
        ("temporal_shift", random(4, 4, 4, 4), "data_format", {"seg_num": 2}),
    ],
)
def test_some_ops_take_any_layout_to_have_the_channels_last(type, x, name, attrs):
    got, want = (run_op(type, {"X": x}, **attrs, **{name: layout}) for layout in ("AnyLayout", "NHWC"))
    assert_close(got, want)


@pytest.mark.parametrize(
    ("type", "x", "output", "attrs"),
    [
        ("group_norm", IMAGE, "Y", {"groups": 2, "data_layout": "AnyLayout"}),
        ("pad3d", IMAGE[None], "Out", {"paddings": [1, 0, 0, 2, 0, 0], "data_format": "AnyLayout"}),
    ],
)
def test_some_ops_need_a_definite_layout(type, x, output, attrs):
    with pytest.raises(newir.UnsupportedError, match="its layout is AnyLayout"):
        run_op(type, {"X": x}, output, **attrs)


def test_a_spectral_norm_adds_its_epsilon_to_each_length():
    def shortened(x):
        return x / (np.linalg.norm(x) + 0.25)

    v = shortened(ROWS[:, 0] @ ROWS)
    got = run_op("spectral_norm", {"Weight": ROWS, "U": ROWS[:, 0], "V": ROWS[0]}, eps=0.25)
    assert_close(got, ROWS / (shortened(ROWS @ v) @ ROWS @ v))


def test_the_maximum_with_an_index_does_adapt():
    maxima, places = run_op("max_pool2d_with_index", {"X": IMAGE}, "Out Mask", ksize=[2, 2], adaptive=True)
    assert_close(maxima, windows(IMAGE, 3)[:, :, ::2, ::3].max((4, 5)))
    assert_close(np.take_along_axis(IMAGE.reshape(2, -1), places.reshape(2, -1), 1), maxima.reshape(2, -1))


@pytest.mark.parametrize(
    ("type", "size", "attrs", "want"),
    [
        ("bilinear_interp", {}, {"out_h": 1, "out_w": 7}, np.arange(7) / 2),
        ("bilinear_interp_v2", {"OutSize": [1, 2]}, {"out_w": 9, "align_corners": False, "align_mode": 0}, [0.5, 2.5]),
        ("bilinear_interp_v2", {"OutSize": [1, 2]}, {"align_corners": False, "align_mode": 1}, [0, 2]),
        ("nearest_interp", {}, {"scale": 1.5, "align_corners": False}, [0, 0, 1, 2, 2, 3]),
    ],
)
def test_resizing(type, size, attrs, want):
    got = run_op(type, {"X": RAMP} | {slot: np.int32(x) for slot, x in size.items()}, **attrs)
    assert_close(got, np.float32([[[want]]]))


def test_a_batch_norm_in_training_moves_its_statistics_and_saves_the_inverse_deviation():
    scale, bias, mean, variance = np.abs(random(4, 3, seed=1))
    inputs = {"X": ROWS, "Scale": scale, "Bias": bias, "Mean": mean, "Variance": variance}
    got = run_op("batch_norm", inputs, "Y MeanOut VarianceOut SavedVariance", momentum=0.75, epsilon=0.5)
    inverse = 1 / np.sqrt(ROWS.var(0) + 0.5)
    moved = [0.75 * mean + 0.25 * ROWS.mean(0), 0.75 * variance + 0.25 * ROWS.var(0)]
    for x, want in zip(got, [(ROWS - ROWS.mean(0)) * inverse * scale + bias, *moved, inverse], strict=True):
        assert_close(x, want)


@pytest.mark.parametrize(("mode", "factor"), [("downgrade_in_infer", 0.75), ("upscale_in_train", 1)])
def test_dropout_may_scale_at_inference(mode, factor):
    assert_close(
        run_op("dropout", {"X": ROWS}, dropout_prob=0.25, is_test=1, dropout_implementation=mode), ROWS * factor
    )


def test_an_ignored_label_has_no_loss():
    inputs = {"Logits": ROWS, "Label": np.int64([[2], [-100], [0], [1]])}
    _, loss = run_op("softmax_with_cross_entropy", inputs, "Softmax Loss", ignore_index=-100)
    assert_close(loss[:, 0], -special.log_softmax(ROWS, 1)[range(4), [2, 0, 0, 1]] * np.float32([1, 0, 1, 1]))


def test_the_first_lookup_drops_the_last_axis_of_its_ids():
    got = run_op("lookup_table", {"W": ROWS, "Ids": np.int64([[3], [1]])}, padding_idx=1)
    assert_close(got, np.float32([ROWS[3], [0, 0, 0]]))

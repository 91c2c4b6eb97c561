"""Convolutions, pooling, padding and resizing, as functions and layers."""

import numpy as np
import pytest

import newir as paddle
from newir import nn
from newir.nn import functional as F
from newir.static import InputSpec
from support import assert_close, check, random

T = paddle.to_tensor
IMAGE, WEIGHT = random(2, 4, 6, 7), random(6, 4, 3, 3)
RAMP = np.arange(16, dtype="float32").reshape(1, 1, 4, 4)


def test_the_ways_to_write_a_padding_agree():
    def convolved(x, padding, **settings):
        return F.conv2d(T(x), T(WEIGHT), None, 2, padding, **settings).numpy()

    want = convolved(np.pad(IMAGE, [(0, 0), (0, 0), (0, 1), (1, 1)]), "valid")
    for padding in "SAME", [0, 1, 1, 1], [[0, 0], [0, 0], [0, 1], [1, 1]]:
        assert_close(convolved(IMAGE, padding), want)
    last = convolved(IMAGE.transpose(0, 2, 3, 1), [[0, 0], [0, 1], [1, 1], [0, 0]], data_format="NHWC")
    assert_close(last.transpose(0, 3, 1, 2), want)


@pytest.mark.parametrize("rank", [1, 3])
def test_a_transposed_convolution_is_the_adjoint(rank):
    x, weight = T(random(2, 4, *[6] * rank)), T(random(6, 2, *[3] * rank))
    settings = {"stride": 2, "padding": 1, "groups": 2}
    y = getattr(F, f"conv{rank}d")(x, weight, **settings)
    back = getattr(F, f"conv{rank}d_transpose")(y, weight, output_size=x.shape[2:], **settings)
    assert np.vdot(back, x) == pytest.approx(np.vdot(y, y), rel=1e-5)


def test_convolutions_have_paddles_weights():
    paddle.seed(0)
    conv = nn.Conv2D(32, 16, 3, padding=1, groups=2)
    assert {key: value.shape for key, value in conv.state_dict().items()} == {"weight": [16, 16, 3, 3], "bias": [16]}
    assert conv.weight.numpy().std() == pytest.approx((2 / (32 * 9)) ** 0.5, rel=0.1)
    assert repr(conv) == "Conv2D(32, 16, kernel_size=[3, 3], padding=1, groups=2, data_format=NCHW)"
    assert nn.Conv1DTranspose(4, 6, 3, 1, 0, 0, 2).weight.shape == [4, 3, 3]
    assert nn.Conv3d(1, 1, 1, bias=False).bias is None


def test_a_convolution_can_pad_with_its_input():
    conv = nn.Conv2D(4, 2, 3, padding=1, padding_mode="circular")
    wrapped = np.pad(IMAGE, [(0, 0), (0, 0), (1, 1), (1, 1)], "wrap")
    assert_close(conv(input=T(IMAGE)), F.conv2d(T(wrapped), conv.weight, conv.bias))


def test_a_mask_puts_the_maxima_back():
    x = T(IMAGE)
    maxima, mask = nn.MaxPool2D(2, return_mask=True)(x)
    assert_close(maxima, F.max_pool2d(x, 2))
    restored = nn.MaxUnPool2D(2)(maxima, mask, output_size=x.shape).numpy()
    assert np.count_nonzero(restored) == maxima.size
    assert_close(restored, np.where(restored != 0, IMAGE, 0))


def test_of_equal_maxima_the_first_takes_the_gradient():
    for pool in nn.MaxPool2D(2), nn.AdaptiveMaxPool2D(1):
        x = T(np.ones((1, 1, 2, 2), "float32"), stop_gradient=False)
        pool(x).backward()
        assert x.grad.numpy().ravel().tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("layer", "want"),
    [
        (nn.AvgPool2D(3, 3, 1), [[2.5, 4.5], [10.5, 12.5]]),
        (nn.AvgPool2D(3, 3, 1, exclusive=False), [[10 / 9, 2], [42 / 9, 50 / 9]]),
        (nn.AvgPool2D(2, divisor_override=1), [[10, 18], [42, 50]]),
        (nn.MaxPool2D(3, 2, ceil_mode=True), [[10, 11], [14, 15]]),
        (nn.LPPool2D(1, 3, 3, True), [[45, 21], [39, 15]]),
        (nn.AdaptiveAvgPool2D([1, None]), [[6, 7, 8, 9]]),
        (nn.FractionalMaxPool2D([1, 3], random_u=0.6), [[13, 14, 15]]),
        (nn.Upsample([2, 1], mode="area"), [[3.5], [11.5]]),
        (nn.Upsample(scale_factor=0.6), [[0, 1], [4, 5]]),
        (nn.Upsample(scale_factor=0.6, recompute_scale_factor=True), [[0, 2], [8, 10]]),
        (nn.Upsample(T([2, 2]), mode="bilinear"), [[2.5, 4.5], [10.5, 12.5]]),
        (nn.UpsamplingBilinear2D([2, 3]), [[0, 1.5, 3], [12, 13.5, 15]]),
        (nn.ConstantPad2D([1, -3, 0, -2], 9), [[9, 0], [9, 4]]),
        (nn.ReplicationPad2D([-2, 1, -3, 1]), [[14, 15, 15], [14, 15, 15]]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_small_cases(layer, want):
    assert_close(layer(T(RAMP)), np.float32([[want]]))


def test_fractional_windows_are_drawn_from_the_seed():
    def draws():
        paddle.seed(1)
        return [F.fractional_max_pool2d(T(IMAGE), 4).numpy().tobytes() for _ in range(6)]

    assert draws() == draws()
    assert len(set(draws())) > 1


@pytest.mark.parametrize(
    ("widths", "settings", "want"),
    [
        ([1, 2], {}, [(0, 0), (0, 0), (1, 2)]),
        ([1, 2], {"data_format": "NLC"}, [(0, 0), (1, 2), (0, 0)]),
        ([1, 2, 3, 4], {}, [(0, 0), (3, 4), (1, 2)]),
        ([1, 2, 3, 4, 0, 0], {}, [(1, 2), (3, 4), (0, 0)]),
        ([1, 2, 3, 4, 0, 0], {"pad_from_left_axis": False}, [(0, 0), (3, 4), (1, 2)]),
    ],
)
def test_the_number_of_widths_decides_the_axes(widths, settings, want):
    assert_close(F.pad(T(IMAGE[0]), widths, **settings), np.pad(IMAGE[0], want))


def test_rearrangements_undo_each_other():
    x = T(IMAGE[..., :6])
    assert_close(nn.PixelUnshuffle(2)(nn.PixelShuffle(2)(x)), x)
    assert_close(nn.Fold(output_size=6, kernel_size=2, stride=2)(nn.Unfold(2, strides=2)(x)), x)
    assert_close(F.grid_sample(x, F.affine_grid(T(np.float32([np.eye(2, 3)] * 2)), x.shape)), x)


def test_one_program_serves_every_size():
    down, up = nn.Conv2D(4, 4, 3, 2, "same"), nn.Conv2DTranspose(4, 2, 3, 2, 1)

    def network(x):
        y = F.max_unpool2d(*F.max_pool2d(down(x), 2, 2, 0, True, True), 2)
        y = F.interpolate(up(F.pad(y, [1, 1, 0, 1], "reflect")), paddle.shape(x)[2:], mode="bilinear")
        return F.adaptive_avg_pool2d(F.interpolate(y, scale_factor=1.3), [3, None])

    compiled = paddle.jit.to_static(network, [InputSpec([None, 4, None, None])])
    inputs = [T(random(2, 4, 7, 8)), T(random(3, 4, 12, 15))]
    results = [compiled(x) for x in inputs]
    assert compiled._trace_count == 1
    for x, got in zip(inputs, results, strict=True):
        assert_close(got, network(x))
    assert_close(check(network, inputs[0].numpy(), unknown=[0, 2, 3])[0], results[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.conv2d(x[0], T(WEIGHT)), "has 4 dimensions"),
        (lambda x: F.conv2d(x, T(WEIGHT[:, :3])), "has 4 channels, but the filter is for 3"),
        (lambda x: F.conv2d(x, T(WEIGHT), T(WEIGHT[0, 0, 0])), "one element for each channel"),
        (lambda x: F.conv2d(x, T(WEIGHT), dilation=3), "does not fit"),
        (lambda x: F.conv2d(x, T(WEIGHT), stride=0), "positive strides"),
        (lambda x: F.conv2d(x, T(WEIGHT), stride=1.5), "whole number"),
        (lambda x: F.conv2d(x, T(WEIGHT), padding=-1), "cannot be negative"),
        (lambda x: F.conv2d(x, T(WEIGHT), padding=[[1, 0]] * 4), "take no padding"),
        (lambda x: F.conv1d(x, T(WEIGHT), data_format="NCHW"), "NCL or NLC"),
        (lambda x: F.conv2d_transpose(x, T(WEIGHT[:4]), output_size=20), "out of reach"),
        (lambda x: F.conv2d_transpose(x, T(WEIGHT[:4]), stride=2, output_padding=1, output_size=14), "not both"),
        (lambda x: nn.Conv2D(4, 5, 3, groups=2), "do not make 2 groups"),
        (lambda x: F.max_pool2d(x, 2, padding="valid", ceil_mode=True), "ceil_mode"),
        (lambda x: F.max_pool2d(x, 2, return_mask=True, data_format="NHWC"), "need the data format NCHW"),
        (lambda x: F.max_unpool2d(x, (x * 0 + 999).astype("int32"), 2), "999 is out of range"),
        (lambda x: F.adaptive_avg_pool2d(x, 0), "cannot spread 0 windows"),
        (lambda x: F.fractional_max_pool2d(x, 2, random_u=1.5), "between 0 and 1"),
        (lambda x: F.pad(x, [7, 0, 0, 0], "reflect"), "less than the size 7"),
        (lambda x: F.pad(x, [1, 2, 3]), "pairs of widths"),
        (lambda x: F.interpolate(x), "exactly one of"),
        (lambda x: F.interpolate(x, 3, mode="trilinear"), "needs 5 dimensions"),
        (lambda x: F.pixel_shuffle(x, 3), "do not divide by 9"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(paddle.Error, match=message):
        call(T(IMAGE))


def test_half_precision_is_convolved_in_float32():
    x, weight = (T(array.astype("float16"), stop_gradient=False) for array in (IMAGE, WEIGHT))
    half, wide = F.conv2d(x, weight), F.conv2d(x.astype("float32"), weight.astype("float32"))
    assert_close(half, wide.astype("float16"))
    assert_close(paddle.grad(half, weight)[0], paddle.grad(wide, weight)[0])
    with pytest.raises(TypeError, match="float32, but the filter is float16"):
        F.conv2d(T(IMAGE), weight)


def test_places_outside_an_image_read_nothing_of_it():
    image = T(np.full((1, 1, 2, 2), np.inf, "float32"))
    assert F.grid_sample(image, T([[[[9.0, 0.0], [-1e30, 1e30]]]])).numpy().ravel().tolist() == [0, 0]

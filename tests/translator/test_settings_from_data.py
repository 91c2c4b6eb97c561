"""Axes, strides, scales and windows that only a run knows. One translation serves all their values."""

import numpy as np
import pytest

import newir
from legacy_programs import declare, run_op, translated
from legacy_writer import LegacyWriter
from support import assert_close, random

X = random(2, 3, 4)
IMAGE = random(2, 2, 6, 7)


def ints(*numbers):
    return np.int32(numbers)


def runner(writer, *fetches):
    program, executor = translated(writer), newir.static.Executor()
    return lambda **feed: executor.run(program, feed, fetches)


@pytest.mark.parametrize("shape", [X.shape, [-1, -1, -1]])
def test_a_mean_along_any_axis_broadcasts_and_has_a_gradient(shape):
    writer = LegacyWriter()
    inputs = {"X": writer.variable("x", shape), "dim": writer.variable("axis", [1], "int64")}
    writer.op("reduce_mean", inputs, "mean", keep_dim=True)
    writer.op("elementwise_sub", {"X": "x", "Y": "mean"}, "centred")
    writer.op("reduce_mean_grad", {"X": "x", "Out@GRAD": "mean"}, {"X@GRAD": "x@GRAD"}, keep_dim=True)
    run = runner(writer, "centred", "x@GRAD")
    for axis in 0, 1, -1:
        centred, grad = run(x=X, axis=np.int64([axis]))
        assert_close(centred, X - X.mean(axis, keepdims=True))
        assert_close(grad, np.broadcast_to(X.mean(axis, keepdims=True) / X.shape[axis], X.shape))


def test_a_loop_counts_through_the_axes_of_a_saved_model(tmp_path):
    writer = LegacyWriter()
    writer.op("assign", {"X": writer.feed("x", [-1, 3, 4])}, "y")
    for name, value in ("axis", 0.0), ("rank", 3.0):
        writer.op("fill_constant", {}, name, shape=[1], value=value, dtype=3)
    writer.op("less_than", {"X": "axis", "Y": "rank"}, "goes on")
    with writer.block("while", {"Condition": "goes on"}, "y"):
        writer.op("reduce_max", {"X": "y", "dim": "axis"}, "top", keep_dim=True)
        writer.op("elementwise_mul", {"X": "y", "Y": "top"}, "y")
        writer.op("increment", {"X": "axis"}, "axis", step=1.0)
        writer.op("less_than", {"X": "axis", "Y": "rank"}, "goes on")
    writer.fetch("y")
    writer.save_as_paddle_2(tmp_path / "m")
    model = newir.load_model(tmp_path)
    for x in X, X[:1]:
        want = x
        for axis in range(3):
            want = want * want.max(axis, keepdims=True)
        assert_close(model(x)[0], want)
        assert_close(model.run_reference({"x": x})[0], want)


def test_a_chosen_size_that_is_not_1_does_not_broadcast():
    writer, feed = LegacyWriter(), {"x": X, "y": random(5, 3, 4), "axis": ints(1)}
    declare(writer, feed)
    writer.op(
        "elementwise_add",
        {"X": writer.op("reduce_max", {"X": "x", "dim": "axis"}, "top", keep_dim=True), "Y": "y"},
        "z",
    )
    with pytest.raises(newir.ShapeError):
        runner(writer, "z")(**feed)


@pytest.mark.parametrize(
    ("type", "inputs", "want"),
    [
        ("reduce_sum", {"X": X, "dim": ints(2, 0)}, X.sum((0, 2))),
        ("reduce_max", {"X": X, "dim": [ints(-2), ints(0)]}, X.max((0, 1))),
        ("arg_min", {"X": X, "axis": ints(1)}, X.argmin(1)),
        ("cumsum", {"X": X, "axis": ints(-2)}, X.cumsum(1)),
        ("reverse", {"X": X, "axis": ints(2, 0)}, X[::-1, :, ::-1]),
        ("concat", {"X": [X, X[:, :2]], "AxisTensor": ints(1)}, np.concatenate([X, X[:, :2]], 1)),
        ("gather", {"X": X, "Index": ints(1, 0), "Axis": ints(2)}, X[..., [1, 0]]),
        ("unsqueeze2", {"X": X, "AxesTensor": ints(-1, 1)}, X[:, None, :, :, None]),
        ("squeeze2", {"X": X[:1, :, :1], "axes": ints(2)}, X[:1, :, 0]),
        ("reshape2", {"X": X, "Shape": ints(0, -1, 2)}, X.reshape(2, 6, 2)),
        ("reshape2", {"X": X[:0], "Shape": ints(3, 0, 2)}, X[:0].reshape(3, 0, 2)),
        ("expand_v2", {"X": X[0, :1], "Shape": ints(3, -1)}, X[0, [0, 0, 0]]),
        ("crop_tensor", {"X": X, "Shape": ints(1, -1, 2), "Offsets": ints(1, 1, 0)}, X[1:, 1:, :2]),
        ("roll", {"X": X, "ShiftsTensor": ints(-29)}, np.roll(X, -29)),
        ("pad2d", {"X": IMAGE, "Paddings": ints(-1, 0, 0, 2)}, np.pad(IMAGE[:, :, 1:], [(0, 0)] * 3 + [(0, 2)])),
        ("eye", {"num_rows": ints(3), "num_columns": ints(-1)}, np.eye(3, dtype="float32")),
    ],
)
def test_axes_and_special_sizes(type, inputs, want):
    assert_close(run_op(type, inputs), want)


@pytest.mark.parametrize(
    ("type", "inputs", "message"),
    [
        ("concat", {"X": [X, X[:, :2]], "AxisTensor": ints(0)}, "must suit the shapes"),
        ("squeeze2", {"X": X[:1], "axes": ints(1)}, "must suit the shapes"),
        ("cumsum", {"X": X, "axis": ints(3)}, "from -3 to 2, but it got 3"),
        ("reduce_sum", {"X": X, "dim": ints(1, -2)}, "named twice"),
    ],
)
def test_wrong_axes_fail_in_the_run(type, inputs, message):
    with pytest.raises(newir.ArgumentError, match=message):
        run_op(type, inputs)


def test_any_number_of_axes_needs_the_rank_to_stay():
    def written(keep_dim):
        writer = LegacyWriter()
        inputs = {"X": writer.variable("x", X.shape), "dim": writer.variable("axes", [-1], "int32")}
        writer.op("reduce_sum", inputs, "y", keep_dim=keep_dim)
        return writer

    run = runner(written(True), "y")
    for axes in (1,), (2, 0):
        assert_close(run(x=X, axes=ints(*axes))[0], X.sum(axes, keepdims=True))
    with pytest.raises(newir.UnsupportedError, match="rank of its result"):
        translated(written(False))


def test_split_with_a_rest_along_any_axis():
    writer, feed = LegacyWriter(), {"x": X, "axis": ints(0), "first": ints(1), "rest": ints(-1)}
    declare(writer, feed)
    writer.op("split", {"X": "x", "AxisTensor": "axis", "SectionsTensorList": ["first", "rest"]}, {"Out": ["a", "b"]})
    run = runner(writer, "a", "b")
    for axis in 0, 2:
        for got, want in zip(run(**feed | {"axis": ints(axis)}), np.split(X, [1], axis), strict=True):
            assert_close(got, want)


def test_slices_with_any_bounds_and_stride():
    writer = LegacyWriter()
    declare(writer, {"x": X, "row": X[0, :, :1], "start": ints(0), "end": ints(0), "step": ints(0)})
    inputs = {"Input": "x", "StartsTensor": "start", "EndsTensor": "end"}
    writer.op("strided_slice", inputs | {"StridesTensor": "step"}, "read", axes=[2])
    writer.op("set_value", inputs | {"StepsTensor": "step", "ValueTensor": "row"}, "written", axes=[2])
    run, row = runner(writer, "read", "written"), X[0, :, :1]
    for start, end, step in (0, 4, 2), (-1, 0, -2), (3, -1, -1), (-3, 9, 1), (-9, -1, 5), (3, 1, 1):
        read, written = run(x=X, row=row, start=ints(start), end=ints(end), step=ints(step))
        want, places = X.copy(), slice(start, None if step < 0 and end == -1 else end, step)
        want[..., places] = row
        assert_close(read, X[..., places])
        assert_close(written, want)
    with pytest.raises(newir.ArgumentError, match="cannot be 0"):
        run(x=X, row=row, start=ints(0), end=ints(1), step=ints(0))


@pytest.mark.parametrize("type", ["nearest_interp", "nearest_interp_v2", "bilinear_interp_v2", "bicubic_interp_v2"])
def test_a_scale_does_what_the_attribute_does(type):
    want = run_op(type, {"X": IMAGE}, scale=[1.7] if type.endswith("v2") else 1.7, align_corners=False)
    assert want.shape == (2, 2, 10, 11)
    assert_close(run_op(type, {"X": IMAGE, "Scale": np.float32([1.7])}, align_corners=False), want)


def test_a_scale_must_be_positive():
    with pytest.raises(newir.ArgumentError, match="must be positive"):
        run_op("nearest_interp_v2", {"X": IMAGE, "Scale": np.float32([0]), "OutSize": ints(2, 2)}, align_corners=False)


@pytest.mark.parametrize("kind", ["max", "avg"])
@pytest.mark.parametrize("attrs", [{"paddings": [1, 1], "ceil_mode": True}, {"padding_algorithm": "SAME"}])
def test_a_window_does_what_the_attribute_does(kind, attrs):
    attrs = attrs | {"pooling_type": kind, "strides": [2, 2]}
    want = run_op("pool2d", {"X": IMAGE}, ksize=[3, 2], **attrs)
    assert_close(run_op("pool2d", {"X": IMAGE, "ksize": ints(3, 2)}, **attrs), want)


def test_the_first_maximum_of_such_a_window_gets_the_gradient():
    inputs = {"X": np.float32([[[[0, 1], [1, 1]]]]), "ksize": ints(2, 2), "Out@GRAD": np.ones((1, 1, 1, 1), "float32")}
    assert run_op("pool2d_grad", inputs, "X@GRAD", pooling_type="max").ravel().tolist() == [0, 1, 0, 0]


def test_a_pyramid_over_an_image_of_any_size():
    writer, attrs = LegacyWriter(), {"pyramid_height": 2, "pooling_type": "avg"}
    writer.op("spp", {"X": writer.variable("x", [-1, 2, -1, -1])}, "y", **attrs)
    assert_close(runner(writer, "y")(x=IMAGE)[0], run_op("spp", {"X": IMAGE}, **attrs))


@pytest.mark.parametrize(("type", "filters"), [("conv2d", (6, 1)), ("conv2d_transpose", (2, 3))])
def test_filters_of_any_shape(type, filters):
    writer, attrs = LegacyWriter(), {"groups": 2, "strides": [2, 3], "paddings": [1, 0], "dilations": [2, 1]}
    inputs = {"Input": writer.variable("x", IMAGE.shape), "Filter": writer.variable("w", [-1] * 4)}
    writer.op(type, inputs, {"Output": "y"}, **attrs)
    run = runner(writer, "y")
    for w in random(*filters, 3, 2), random(*filters, 2, 4):
        assert_close(run(x=IMAGE, w=w)[0], run_op(type, {"Input": IMAGE, "Filter": w}, "Output", **attrs))


def test_a_momentum_and_a_dropout_rate():
    state, quarter = {slot: np.ones(2, "float32") for slot in ("Scale", "Bias", "Mean", "Variance")}, np.float32([0.25])
    mean, variance = run_op("batch_norm", {"X": IMAGE, "MomentumTensor": quarter} | state, "MeanOut VarianceOut")
    assert_close(mean, 0.25 + 0.75 * IMAGE.mean((0, 2, 3)))
    assert_close(variance, 0.25 + 0.75 * IMAGE.var((0, 2, 3)))
    assert_close(run_op("dropout", {"X": X, "dropout_prob": quarter}, is_test=True), X * 0.75)

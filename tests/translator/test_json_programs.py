"""Paddle 3's programs."""

import numpy as np
import pytest

import newir
from json_writer import ARRAY, JsonWriter, tensor
from support import assert_close, random

X = random(3, 4)


@pytest.mark.parametrize("bits", [32, 64])
def test_attributes_of_either_width(tmp_path, bits):
    writer = JsonWriter(bits)
    y = writer.op("leaky_relu", writer.op("transpose", writer.data("x", -1, 4), perm=[1, 0]), negative_slope=0.25)
    got = writer.load(tmp_path, y, *map(writer.full, [-np.inf, np.nan])).run({"x": X})
    np.testing.assert_equal(got, [np.maximum(X, X / 4).T, -np.inf, np.nan])


def test_a_branch_whose_arms_differ_in_size(tmp_path):
    writer = JsonWriter()
    x = writer.data("x", -1, 4)
    is_positive = writer.op("greater_than", writer.op("mean_all", x), writer.full(0))
    with writer.block() as (then,):
        writer.give(writer.op("concat", writer.op("0.combine", x, x), writer.full(0, "int32", [1])))
    with writer.block() as (otherwise,):
        writer.give(x)
    model = writer.load(tmp_path, writer.op("if", is_positive, blocks=[then, otherwise]))
    assert_close(model(abs(X))[0], np.tile(abs(X), (2, 1)))
    assert_close(model(-abs(X))[0], -abs(X))


def test_a_loop_that_swaps_its_variables_and_fills_an_array(tmp_path):
    writer = JsonWriter()
    a, b, turns = writer.data("a", 4), writer.data("b", 4), writer.data("turns", dtype="i64")
    array, zero = writer.op("create_array", results=[ARRAY], dtype="float32"), writer.full(0, "int64")
    types = [tensor(4), tensor(4), tensor(dtype="i64")]
    with writer.block(*types) as (body, first, second, turn):
        writer.op("array_write_", array, first, turn, results=[ARRAY])
        following = writer.op("increment", turn, value=1.0)
        writer.give(writer.op("less_than", following, turns), second, first, following)
    last, *_ = writer.op("while", writer.op("less_than", zero, turns), a, b, zero, results=types, blocks=[body])
    stacked, _ = writer.op("array_to_tensor", array, results=[tensor()] * 2, axis=0, use_stack=True)
    model = writer.load(tmp_path, last, stacked)
    np.testing.assert_equal(model(X[0], X[1], 3), [X[1], X[[0, 1, 0]]])
    np.testing.assert_equal(model(X[0], X[1], 2), [X[0], X[:2]])


def test_an_op_in_place_changes_what_later_ops_read(tmp_path):
    writer = JsonWriter()
    y = writer.op("abs", writer.data("x", 3, 4))
    before = writer.op("assign", y)
    writer.op("sqrt_", y)
    for got, want in zip(writer.load(tmp_path, before, y)(X), [abs(X), abs(X) ** 0.5], strict=True):
        assert_close(got, want)


def test_a_pylayer_is_its_forward_function(tmp_path):
    writer = JsonWriter()
    x = writer.data("x", 3, 4)
    with writer.block() as (forward,):
        writer.give(writer.op("abs", x))
    assert_close(writer.load(tmp_path, writer.op("pylayer", x, blocks=[forward], backward_function_id=3))(X)[0], abs(X))


def test_the_dropout_state_of_a_recurrent_layer_is_not_in_the_file(tmp_path):
    writer, matrices = JsonWriter(), [random(2, 4), random(2, 2), np.zeros(2, "float32"), random(2)]
    state = writer.parameter("rnn_0.dropout_state__non_persistable", np.uint8(0), "ui8", persistable=False)
    weights = writer.op("0.combine", *(writer.parameter(f"w{n}", x) for n, x in enumerate(matrices)))
    first = writer.op("0.combine", writer.full(0, shape=[1, 3, 2]))
    operands = writer.data("x", 1, 3, 4), first, weights, 0, state
    y, *_ = writer.op("rnn", *operands, results=[tensor()] * 4, mode="RNN_TANH", is_test=True)
    assert_close(writer.load(tmp_path, y)(X[None])[0][0], np.tanh(X @ matrices[0].T + matrices[3]))


def test_the_gaps_of_both_arms_are_reported_with_their_layers(tmp_path):
    writer, arms = JsonWriter(), []
    x = writer.data("x", 3, 4)
    for type in ("warp", "weft"):
        with writer.block() as (arm,):
            writer.give(writer.op(type, x, struct_name=f"/Loom/{type}/"))
        arms.append(arm)
    report = writer.load(tmp_path, writer.op("if", writer.data("flag", dtype="bool"), blocks=arms)).report
    assert [(gap.type, gap.call_stack) for gap in report.gaps] == [
        (f"pd_op.{x}", f"/Loom/{x}/") for x in ("warp", "weft")
    ]


def test_linear_algebra_and_images(tmp_path):
    writer, tall, image = JsonWriter(), X.T.copy(), random(1, 1, 6, 6)
    x, y, pixels = writer.data("x", 4, 3), writer.data("y", 3, 3), writer.data("image", 1, 1, 6, 6)
    two = [tensor()] * 2
    solution, *_ = writer.op("lstsq", x, x, writer.full(1e-7), results=two * 2, driver="gelsd")
    rank = writer.op("matrix_rank_atol_rtol", x, writer.full(0), writer.full(0.999), hermitian=False)
    pooled, _ = writer.op(
        "fractional_max_pool2d", pixels, results=two, output_size=[4, 4], kernel_size=[0, 0], random_u=0.3
    )
    small = writer.op("interp_antialias", pixels, out_h=2, out_w=3, interp_method="bilinear", align_corners=False)
    got = writer.load(tmp_path, solution, rank, *writer.op("slogdet_v2", y, results=two), pooled, small)(
        tall, tall[:3], image
    )
    functional, image = newir.nn.functional, newir.to_tensor(image)
    want = [np.eye(3, dtype="float32"), np.int64(1), *np.linalg.slogdet(tall[:3])]
    want += [functional.fractional_max_pool2d(image, 4, random_u=0.3)]
    want += [functional.interpolate(image, [2, 3], mode="bilinear", antialias=True)]
    for pair in zip(got, want, strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("trans", ["N", "T"])
def test_solving_with_lu_factors(tmp_path, trans):
    writer, matrix = JsonWriter(), random(3, 3) + 3 * np.eye(3, dtype="f")[::-1]
    factors, pivots, _ = writer.op("lu", writer.data("a", 3, 3), results=[tensor()] * 3, pivot=True)
    solution = writer.op("lu_solve", writer.data("b", 3, 4), factors, pivots, trans=trans)
    (got,) = writer.load(tmp_path, solution)(matrix, X)
    assert_close(got, np.linalg.solve(matrix.T if trans == "T" else matrix, X))


def test_a_trace_minds_the_order_of_its_axes(tmp_path):
    writer = JsonWriter()
    total = writer.op("trace", writer.data("x", 3, 4), offset=1, axis1=1, axis2=0)
    assert_close(writer.load(tmp_path, total)(X)[0], np.trace(X, -1))


def test_fractional_pooling_of_a_volume(tmp_path):
    writer, volume = JsonWriter(), np.arange(5**3, dtype="f").reshape(1, 1, 5, 5, 5)
    settings = {"output_size": [2, 2, 2], "kernel_size": [0, 0, 0], "random_u": 0.3, "return_mask": True}
    results = writer.op("fractional_max_pool3d", writer.data("x", *volume.shape), results=[tensor()] * 2, **settings)
    maxima, places = writer.load(tmp_path, *results)(volume)
    assert maxima.tolist() == places.tolist() == volume[:, :, 1::3, 1::3, 1::3].tolist()


def test_anchors_lie_a_stride_apart(tmp_path):
    writer, spread = JsonWriter(), [0.25, 0.25, 0.5, 0.5]
    settings = {"anchor_sizes": [32.0], "aspect_ratios": [1.0], "stride": [16.0, 16.0], "offset": 0.5}
    x = writer.data("x", 1, 1, 1, 2)
    results = writer.op("anchor_generator", x, results=[tensor()] * 2, variances=spread, **settings)
    anchors, variances = writer.load(tmp_path, *results)(random(1, 1, 1, 2))
    assert anchors.tolist() == [[[[-8, -8, 23, 23]], [[8, -8, 39, 23]]]]
    assert variances.tolist() == [[[spread]] * 2]

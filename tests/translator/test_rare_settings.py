"""Corners of the ops' contracts that models seldom reach."""

import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import declare, deserialized, run_op, translated
from legacy_writer import LegacyWriter
from newir import LoDTensor
from support import assert_close, random

IMAGE, FILTER = random(2, 2, 6, 7), random(2, 2, 3, 3, seed=1)


def convolved(x, type="conv2d", **attrs):
    return run_op(type, {"Input": x, "Filter": FILTER}, "Output", **attrs)


def test_negative_padding_crops_an_image():
    assert_close(convolved(IMAGE, paddings=[-1, 0, 1, -2]), convolved(IMAGE[:, :, 1:, :-2], paddings=[0, 0, 1, 0]))
    attrs = {"ksize": [2, 2], "strides": [2, 2], "pooling_type": "max"}
    want = IMAGE[:, :, 1:5, :4].reshape(2, 2, 2, 2, 2, 2).max((3, 5))
    assert_close(run_op("pool2d", {"X": IMAGE}, paddings=[-1, -1, 0, -2], **attrs), want)


def test_negative_padding_widens_a_transposed_convolution():
    want = np.pad(
        convolved(IMAGE, "conv2d_transpose", strides=[2, 2], paddings=[0, 1]), [(0, 0)] * 2 + [(1, 2), (0, 0)]
    )
    assert_close(convolved(IMAGE, "conv2d_transpose", strides=[2, 2], paddings=[-1, 1], output_size=[16, 13]), want)


def test_a_lone_window_may_overhang_by_less_than_a_stride():
    writer = LegacyWriter()
    inputs = {"Input": writer.variable("x", [2, 2, -1, -1]), "Filter": writer.variable("w", FILTER.shape)}
    writer.op("conv2d", inputs, {"Output": "y"}, strides=[2, 2])
    program, executor = translated(writer), newir.static.Executor()
    (got,) = executor.run(program, {"x": IMAGE[:, :, :2, :3], "w": FILTER}, ["y"])
    assert_close(got[..., 0, 0], np.einsum("nchw,ochw->no", IMAGE[:, :, :2, :3], FILTER[:, :, :2]))
    with pytest.raises(newir.ShapeError, match="does not fit"):
        executor.run(program, {"x": IMAGE[:, :, :1, :3], "w": FILTER}, ["y"])


def test_a_global_and_adaptive_average_is_the_image():
    attrs = {"ksize": [2, 2], "adaptive": True, "global_pooling": True, "pooling_type": "avg"}
    assert_close(run_op("pool2d", {"X": IMAGE}, **attrs), IMAGE)


@pytest.mark.parametrize(("shape", "axis"), [((4, 5), 0), ((2, 6), 1)])
def test_matmul_by_heads(shape, axis):
    x, y = random(2, 3, 4), random(*shape)
    want = np.concatenate([a @ b for a, b in zip(np.split(x, 2, 2), np.split(y, 2, axis), strict=True)], 2)
    assert_close(run_op("matmul", {"X": x, "Y": y.T}, head_number=2, transpose_Y=True, alpha=0.5), want / 2)


def test_a_block_runs_unless_its_part_of_the_batch_is_empty():
    writer = LegacyWriter()
    writer.op("fill_constant", {}, "y", shape=[1], value=-1.0)
    with writer.block("conditional_block", {"Cond": "y", "Input": writer.variable("part", [-1, 2])}, "y"):
        writer.op("fill_constant", {}, "y", shape=[1], value=1.0)
    program, executor = translated(writer), newir.static.Executor()
    assert [executor.run(program, {"part": random(rows, 2)}, ["y"])[0].item() for rows in (0, 3)] == [-1, 1]


def test_sampling_within_a_range():
    shares = np.tile(np.float32([0.1, 0.5, 0.15, 0.25]), (4000, 1))
    counts = np.bincount(run_op("sampling_id", {"X": shares}, min=0.5, max=1.5, seed=1))
    assert counts / 4000 == pytest.approx([0, 0.1, 0.15, 0.75], abs=0.02)


def test_a_quantiser_forgets_the_scale_that_leaves_its_window():
    writer, executor = LegacyWriter(), newir.static.Executor()
    state = {"scale": np.float32([0.001]), "window": np.zeros(2, "float32")}
    declare(writer, state | {"x": np.float32([0]), "step": np.int64([0])})
    outputs = {"Out": "y", "OutScale": "scale", "OutScales": "window"}
    writer.op("fake_quantize_range_abs_max", {"X": "x", "InScale": "scale", "Iter": "step"}, outputs, window_size=2)
    program, seen = deserialized(writer), []
    for step, x in enumerate([-4, 1, 2, 3, 1]):
        feed = state | {"x": np.float32([x]), "step": np.int64([step])}
        y, state["scale"], state["window"] = executor.run(program, feed, ["y", "scale", "window"])
        seen.append((y.item(), state["scale"].item()))
    assert seen == [(-127, 4), (32, 4), (127, 2), (127, 3), (42, 3)]


TABLE = np.arange(1, 53, dtype="float32")[:, None]
PYRAMID = {"num_emb": 4, "rand_len": 2, "space_len": 50, "pyramid_layer": 3, "is_training": 1}


def test_pyramid_hash_trains_its_own_table():
    """The losses are those of Paddle 2.6.2."""
    writer, executor = LegacyWriter(), newir.static.Executor()
    inputs = {"X": writer.variable("x", [-1, 1], "int32", 1), "W": writer.weight("w", TABLE)}
    writer.op("pyramid_hash", inputs, "y", lr=0.25, **PYRAMID)
    writer.op("pyramid_hash_grad", inputs | {"Out@GRAD": "y"}, {"X@GRAD": "x@GRAD"}, lr=0.25, **PYRAMID)
    program, x = deserialized(writer), LoDTensor(np.int32([[5], [9], [2], [7], [1], [4]]), [[0, 3, 4, 6]])
    results = [executor.run(program, {"x": x} | table, ["y"])[0] for table in ({"w": TABLE}, {})]
    assert [np.square(y).sum() / 2 for y in results] == [5818, 3272.625]


@pytest.mark.parametrize(
    ("share", "want"), [(0.0, [(10, 1374), (10, 1370)]), (0.5, [(1654.5, 1326.5), (1267.1953125, 1281.4375)])]
)
def test_outside_training_the_step_on_the_table_lacks_the_share(share, want):
    """The losses and the table's sums are those of Paddle 2.6.2."""
    writer, executor = LegacyWriter(), newir.static.Executor()
    inputs = {"X": writer.variable("x", [-1, 1], "int32", 1), "W": writer.weight("w", TABLE)}
    attrs = PYRAMID | {"is_training": 0, "drop_out_percent": share, "lr": 0.25}
    writer.op("scale", {"X": writer.op("pyramid_hash", inputs, "y", **attrs)}, "y@GRAD", bias=1.0)
    writer.op("pyramid_hash_grad", inputs | {"Out@GRAD": "y@GRAD"}, {"X@GRAD": "x@GRAD"}, **attrs)
    program, x = deserialized(writer), LoDTensor(np.int32([[5], [9], [2], [7], [1], [4]]), [[0, 3, 4, 6]])
    results = [executor.run(program, {"x": x} | table, ["y@GRAD", "w"]) for table in ({"w": TABLE}, {})]
    assert [(np.square(y).sum() / 2, w.sum()) for y, w in results] == want


def test_pyramid_hash_drops_rows_in_training():
    inputs = {"X": LoDTensor(np.tile(np.int32([[5], [9], [2]]), (1000, 1)), [range(0, 3001, 3)]), "W": TABLE}
    got = run_op("pyramid_hash", inputs, drop_out_percent=0.25, seed=1, **PYRAMID)
    sequences = [x[:, 0].tolist() for x in np.split(np.asarray(got), got.lod[0][1:-1])]
    assert all(x == [0] or x == [first for first in (19, 47, 10) if first in x] != [] for x in sequences)
    assert np.count_nonzero(np.asarray(got)[:, 0]) / 3000 == pytest.approx(0.75, abs=0.03)
    assert [0] in sequences


def test_the_rcond_of_least_squares_may_be_data(tmp_path):
    writer, x, y = JsonWriter(), np.float32([[4, 0], [0, 0.1], [0, 0]]), random(3, 2)
    operands = writer.data("x", 3, 2), writer.data("y", 3, 2), writer.data("rcond", 1)
    solution, _, rank, _ = writer.op("lstsq", *operands, results=[tensor()] * 4, driver="gelsd")
    model = writer.load(tmp_path, solution, rank)
    for rcond, want in (1e-3, 2), (0.1, 1):
        solution, rank = model(x, y, np.float32([rcond]))
        assert_close(solution, np.linalg.lstsq(x, y, rcond)[0])
        assert rank == want


@pytest.mark.parametrize("mode", ["upscale_in_train", "downgrade_in_infer"])
@pytest.mark.parametrize("is_test", [False, True])
def test_the_rate_of_a_fused_dropout_may_be_data(mode, is_test):
    writer, feed = LegacyWriter(), {"x": np.ones((100, 100), "f"), "y": random(100, 100), "p": np.zeros(1, "f")}
    declare(writer, feed)
    writer.op("fused_dropout_add", {"x": "x", "y": "y", "PTensor": "p"}, "sum", p=0.0, mode=mode, is_test=is_test)
    program, executor = translated(writer), newir.static.Executor()
    newir.seed(0)
    for rate in 0.25, 0.75:
        dropped = executor.run(program, feed | {"p": np.float32([rate])}, ["sum"])[0] - feed["y"]
        kept, expected = dropped[dropped != 0], 1 if mode == "upscale_in_train" else 1 - rate
        assert kept.size / dropped.size == pytest.approx(1 if is_test else 1 - rate, abs=0.02)
        assert_close(kept, np.full_like(kept, expected if is_test else expected / (1 - rate)))

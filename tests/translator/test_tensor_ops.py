"""Where Paddle's tensor ops have quirks."""

import numpy as np
import pytest

import newir
from legacy_programs import run_op, translated
from legacy_writer import DTYPE_CODES, LegacyWriter
from newir.translator.registry import TRANSCRIBERS
from newir.translator.table import Renaming, Respelling
from newir_core.dispatch.op import OPS
from support import assert_close, compile_events, random

X, CUBE = random(5, 3), random(4, 3, 2)
EDGES = np.float32([-2.5, -1, -0.5, 0, 0.5, 1, 2.5])
INT64 = DTYPE_CODES["int64"]


def written(x, index, value):
    x = x.copy()
    x[index] = value
    return x


def test_every_row_of_the_table_names_something_that_exists():
    for name, row in TRANSCRIBERS.items():
        assert not isinstance(row, Renaming) or row.op in OPS, name
        assert not isinstance(row, Respelling) or row.transcriber or row.type in TRANSCRIBERS, name


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "want"),
    [
        ("round", {"X": EDGES}, {}, np.float32([-3, -1, -1, 0, 1, 1, 3])),
        ("hard_shrink", {"X": EDGES}, {}, np.float32([-2.5, -1, 0, 0, 0, 1, 2.5])),
        ("brelu", {"X": EDGES * 20}, {}, np.clip(EDGES * 20, 0, 24)),
        ("equal", {"X": np.float32([0, 0, np.inf]), "Y": np.float32([1e-9, 1e-7, np.inf])}, {}, [True, False, True]),
        ("elementwise_div", {"X": np.int64([-7, 7]), "Y": np.int64([2])}, {}, [-3, 3]),
        ("elementwise_floordiv", {"X": np.int64([-7, 7]), "Y": np.int64([2])}, {}, [-4, 3]),
        ("scale", {"X": X, "ScaleTensor": np.float32([3])}, {"scale": 7.0, "bias": 1.0}, X * 3 + 1),
        ("matmul", {"X": X[0], "Y": X[1:2]}, {"transpose_X": True}, np.outer(X[0], X[1])),
        ("selu", {"X": EDGES}, {"scale": 0.5, "alpha": 2.0}, np.where(EDGES > 0, EDGES / 2, np.expm1(EDGES))),
        ("trace", {"Input": X}, {"offset": 1, "axis1": -1, "axis2": 0}, np.trace(X, 1)),
        ("logcumsumexp", {"X": EDGES[:2]}, {"exclusive": True}, np.float32([np.finfo("f").min, -2.5])),
        ("seed", {}, {"seed": 7, "deterministic": False}, np.int32([7])),
        ("expand_as", {"X": X, "target_tensor": random(10, 3)}, {}, np.tile(X, (2, 1))),
        ("pad_constant_like", {"X": X, "Y": X[:4, :1]}, {}, np.pad(X[:4, :1], [(0, 1), (0, 2)])),
        (
            "one_hot",
            {"X": np.int64([[1], [7]])},
            {"depth": 2, "allow_out_of_range": True},
            np.float32([[0, 1], [0, 0]]),
        ),
        ("strided_slice", {"Input": X}, {"axes": [0], "starts": [3], "ends": [-1], "strides": [-1]}, X[3::-1]),
        (
            "set_value",
            {"Input": X},
            {"axes": [0], "starts": [4], "ends": [-1], "steps": [-2], "fp32_values": [9.0], "shape": [1]},
            written(X, np.s_[::-2], 9),
        ),
        (
            "set_value",
            {"Input": CUBE, "ValueTensor": X[:1, :, None, None]},
            {"axes": [0], "starts": [1], "ends": [2], "steps": [1], "decrease_axes": [0], "none_axes": [0, 2]},
            written(CUBE, 1, X[0, :, None]),
        ),
    ],
)
def test_an_op_means_what_it_did_in_paddle(type, inputs, attrs, want):
    assert_close(run_op(type, inputs, **attrs), want)


def test_gradients_at_ties_and_bounds_are_paddles():
    ones = np.ones_like(EDGES)
    clipped = run_op("clip_grad", {"X": EDGES, "Out@GRAD": ones}, "X@GRAD", min=-1.0, max=1.0)
    assert clipped.tolist() == [0, 0, 1, 1, 1, 0, 0]
    x, y = run_op("elementwise_max_grad", {"X": EDGES, "Y": np.float32([0]), "Out@GRAD": ones}, "X@GRAD Y@GRAD")
    assert (x.tolist(), y.tolist()) == ([0, 0, 0, 0, 1, 1, 1], [4])


@pytest.mark.parametrize("factor", [0.0, -1.0])
def test_scaling_makes_no_negative_zero(factor):
    got = run_op("scale", {"X": EDGES}, scale=factor)
    assert np.signbit(got).tolist() == (EDGES * factor < 0).tolist()


@pytest.mark.parametrize("order", [1.0, 2.0, 3.0])
def test_epsilon_damps_the_gradient_of_a_norm(order):
    x, upstream = written(X, 1, 0), random(5)
    got = run_op("p_norm_grad", {"X": x, "Out@GRAD": upstream}, "X@GRAD", porder=order, epsilon=0.5)
    norms = np.linalg.norm(x, order, 1, keepdims=True)
    assert_close(got, upstream[:, None] * np.sign(x) * abs(x) ** (order - 1) / (norms ** (order - 1) + 0.5))


def test_a_scale_without_a_bit_length_is_not_dropped():
    inputs = {"X": X, "Scales": [random(3), random(1)]}
    with pytest.raises(newir.UnsupportedError, match=r"2 scales, and the bit lengths \[8\]"):
        run_op("fake_channel_wise_dequantize_max_abs", inputs, quant_bits=[8])


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_sum_of_int32_is_as_wide_as_the_file_says(dtype):
    writer = LegacyWriter()
    writer.op("reduce_sum", {"X": writer.variable("x", [2, 3], "int32")}, writer.variable("y", [3], dtype))
    assert translated(writer).ops[-1].result().dtype.name == dtype


def test_unique_keeps_the_order_of_first_appearance():
    results = run_op("unique_with_counts", {"X": np.int64([7, 2, 7, 5, 2, 7])}, "Out Index Count", dtype=INT64)
    assert [x.tolist() for x in results] == [[7, 2, 5], [0, 1, 0, 2, 1, 0], [3, 2, 1]]


def test_an_index_that_is_data_may_be_negative_and_compiles_nothing_new():
    writer = LegacyWriter()
    x, start = writer.variable("x", [-1, 3]), writer.variable("i", [1], "int64")
    bounds = {"StartsTensorList": start, "EndsTensorList": writer.op("scale", {"X": start}, "end", bias=1.0)}
    row = writer.op("slice", {"Input": x, **bounds}, "row", axes=[0], decrease_axis=[0])
    doubled = writer.op("scale", {"X": row}, "doubled", scale=2.0)
    writer.op("set_value", {"Input": x, "ValueTensor": doubled, **bounds}, "y", axes=[0], steps=[1], decrease_axes=[0])
    program, executor = translated(writer), newir.static.Executor()
    executor.run(program, {"x": X, "i": np.int64([0])}, ["y"])
    with newir.profile() as profile:
        for index in (2, -1):
            (y,) = executor.run(program, {"x": X, "i": np.int64([index])}, ["y"])
            assert_close(y, written(X, index, X[index] * 2))
    assert not compile_events(profile)
    with pytest.raises(IndexError):
        executor.run(program, {"x": X, "i": np.int64([5])}, ["y"])


def test_a_range_up_to_a_size_has_that_size():
    writer = LegacyWriter()
    shape = writer.op("shape", {"Input": writer.variable("x", [-1])}, "shape")
    start, step = (writer.op("fill_constant", {}, str(n), shape=[1], value=float(n), dtype=2) for n in (0, 1))
    writer.op("range", {"Start": start, "End": shape, "Step": step}, "places")
    program = translated(writer)
    assert program.ops[-1].result().dims == program.ops[0].result().dims
    for size in (1, 4):
        assert_close(
            newir.static.Executor().run(program, {"x": random(size)}, ["places"])[0], np.arange(size, dtype="i")
        )


def test_random_ops_have_their_distributions():
    shape = [4000]
    uniform = run_op("uniform_random", {}, shape=shape, min=2.0, max=4.0, diag_num=2, diag_step=3, diag_val=9.0)
    assert np.flatnonzero((uniform < 2) | (uniform >= 4)).tolist() == [0, 4]
    normal = run_op("gaussian_random", {}, shape=shape, mean=5.0, std=2.0, seed=1)
    np.testing.assert_allclose([normal.mean(), normal.std()], [5, 2], atol=0.1)
    truncated = run_op("truncated_gaussian_random", {}, shape=shape, mean=5.0, std=2.0, seed=1)
    np.testing.assert_allclose([truncated.min(), truncated.max(), truncated.std()], [1, 9, 2 * 0.8796], atol=0.1)
    assert run_op("sampling_id", {"X": np.float32([[0, 0, 1], [0, 1, 0]])}).tolist() == [2, 1]
    shuffled, order = run_op("shuffle_batch", {"X": X}, "Out ShuffleIdx")
    assert sorted(order) == list(range(5))
    assert_close(shuffled, X[order])


@pytest.mark.parametrize("seed", [0, 7])
def test_only_an_op_with_its_own_seed_repeats_its_draws(seed):
    writer = LegacyWriter()
    writer.op("randint", {}, "x", shape=[8], low=0, high=1000, seed=seed)
    program, executor = translated(writer), newir.static.Executor()
    first, second = (executor.run(program, {}, ["x"])[0].tolist() for _ in range(2))
    assert (first == second) == bool(seed)

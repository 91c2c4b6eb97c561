"""Dtypes that are mostly for storage, and the smaller of Paddle's functions."""

import signal

import numpy as np
import pytest

import newir as paddle
from newir.nn import functional as F
from support import assert_close, random

MODES = pytest.mark.parametrize("compiled", [lambda f: f, paddle.jit.to_static], ids=["eager", "compiled"])
NUMBERS = [0.3, 1, 500, -1e6, float("inf")]


@MODES
@pytest.mark.parametrize(
    ("dtype", "want"),
    [("float8_e4m3fn", [0.3125, 1, 448, -448, 448]), ("float8_e5m2", [0.3125, 1, 512, -57344, 57344])],
)
def test_a_float8_rounds_and_saturates(compiled, dtype, want):
    x = compiled(lambda x: x.astype(dtype))(paddle.to_tensor([*NUMBERS, float("nan")]))
    assert x[:5].tolist() == paddle.to_tensor(NUMBERS, dtype).tolist() == want
    assert np.isnan(x[5].item())
    assert (x.nbytes, paddle.finfo(dtype).max) == (6, want[-1])
    assert "0.3125" in repr(x)


@MODES
@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_unsigned_integers_use_their_whole_range(compiled, dtype):
    top = paddle.iinfo(dtype).max
    x = paddle.to_tensor(np.array([top, 2], dtype), dtype)
    results = compiled(lambda x: (x + 1, x // 2, x >> 1, x > 2, x.max(), x.flip(0), x.astype("float64")))(x)
    want = [[0, 3], [top // 2, 1], [top // 2, 1], [True, False], top, [2, top], [float(top), 2]]
    assert [y.tolist() for y in results] == want


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"])
def test_they_are_stored_whole(dtype, tmp_path):
    x = paddle.to_tensor([1, 2, 48]).astype(dtype)
    paddle.save({"x": x}, tmp_path / "x.safetensors")
    paddle.jit.save(lambda y: paddle.concat([x, y]), tmp_path / "f", [x])
    for y in (paddle.load(tmp_path / "x.safetensors")["x"], paddle.jit.load(tmp_path / "f")(x)[:3]):
        assert (y.dtype, y.tolist()) == (x.dtype, [1, 2, 48])


@pytest.mark.parametrize("dtype", ["uint16", "float8_e5m2"])
def test_what_paddles_files_would_turn_into_another_dtype_is_refused(dtype, tmp_path):
    with pytest.raises(paddle.DTypeError, match="safetensors"):
        paddle.save({"x": paddle.ones([1], dtype)}, tmp_path / "x.pdparams")


def test_a_product_of_float8():
    x, y = (paddle.to_tensor(random(3, 4, seed=n)).astype("float8_e4m3fn") for n in range(2))
    got = paddle.linalg.fp8_fp8_half_gemm_fused(x, y, False, True, paddle.ones([3], "float16"), 0.5, act="relu")
    want = np.maximum(np.array(x, "float32") @ np.array(y, "float32").T * 0.5 + 1, 0)
    assert got.tolist() == want.astype("float16").tolist()


@pytest.mark.parametrize("shape", [(3, 3), (2, 4, 3), (2, 3)])
def test_lu_without_swaps(shape):
    x = paddle.to_tensor(random(*shape).astype("float64"), stop_gradient=False)
    swaps, lower, upper = paddle.linalg.lu_unpack(*paddle.linalg.lu(x, pivot=False))
    assert (swaps == paddle.eye(shape[-2], dtype="float64")).all()
    assert_close(lower @ upper, x)
    assert_close(paddle.grad(lower @ upper, x)[0], np.ones(shape))
    assert paddle.linalg.lu(paddle.eye(2).flip(0), False, True)[2] == 1


@MODES
def test_tokens_go_to_their_experts_and_back(compiled):
    x, routes = paddle.to_tensor([[1.0], [2.0], [3.0]]), paddle.to_tensor([[2, 0], [-1, 2], [2, -1]], "int32")
    chances = paddle.to_tensor([[0.25, 0.75], [0, 1], [0.5, 0]])

    @compiled
    def both_ways(x):
        sent = F.moe_permute(x, x * 10, routes, chances, 3, [1, 0, 3], 2, return_expert_indices=True)
        return sent, F.moe_unpermute(sent[0], sent[1], routes, sent[2], 3, 3, using_weighted_combine=True)

    (rows, rowmap, row_chances, scales, experts), (back, back_chances) = both_ways(x)
    assert rows.flatten().tolist() == (scales / 10).flatten().tolist() == [1, 0, 1, 2, 3, 0]
    assert rowmap.tolist() == [[0, -1, 2], [-1, -1, 3], [-1, -1, 4]]
    assert (row_chances.tolist(), experts.tolist()) == ([0.75, 0, 0.25, 1, 0.5, 0], [0, -1, 2, 2, 2, -1])
    assert (back.tolist(), back_chances.tolist()) == ([[1], [2], [1.5]], chances.tolist())
    with pytest.raises(paddle.OutOfRangeError):
        F.moe_permute(x, None, routes, chances, 3, [1, 0, 2], 2)


@pytest.mark.parametrize("override", [-1, 40])
def test_experts_match_a_loop_over_the_tokens(override):
    draws, experts, alignment = np.random.default_rng(0), 4, 4
    x, chances = draws.random((2, 9, 3), "float32")
    routes = draws.integers(-1, experts, (9, 3), "int32")
    assert any(len(set(route)) < 3 and min(route) >= 0 for route in routes)
    wanted, rowmap, counts = [], np.full((9, experts), -1), [int((routes == n).any(1).sum()) for n in range(experts)]
    for expert in range(experts):
        for token in np.flatnonzero((routes == expert).any(1)):
            rowmap[token, expert] = len(wanted)
            wanted.append([*x[token], chances[token][routes[token] == expert][-1], expert])
        wanted += [[0, 0, 0, 0, -1]] * (-len(wanted) % alignment)
    wanted = np.array(wanted + [[0, 0, 0, 0, -1]] * (override - len(wanted)), "float32")

    given = [paddle.to_tensor(x), None, paddle.to_tensor(routes), paddle.to_tensor(chances), experts]
    settings = {"return_expert_indices": True, "override_buffer_size": override}
    rows, places, shares, _, owners = F.moe_permute(*given, counts if override < 0 else [], alignment, **settings)
    np.testing.assert_array_equal(np.column_stack([rows, shares, owners]), wanted)
    np.testing.assert_array_equal(places, rowmap)
    back, back_chances = F.moe_unpermute(rows, places, given[2], shares, 9, experts)
    np.testing.assert_allclose(back, x * (rowmap >= 0).sum(1, keepdims=True), rtol=1e-6)
    row_of_each = np.take_along_axis(rowmap, routes, 1)
    np.testing.assert_array_equal(back_chances, np.where(routes < 0, 0, wanted[row_of_each, 3]))
    with pytest.raises(paddle.OutOfRangeError):
        F.moe_permute(*given, [], alignment, override_buffer_size=4)


@pytest.mark.parametrize("dtype", [paddle.pstring, paddle.raw])
def test_no_tensor_has_a_dtype_without_numbers(dtype):
    x = paddle.ones([1])
    assert x.dtype != dtype
    for make in (lambda: paddle.zeros([1], dtype), lambda: paddle.to_tensor([1], dtype), lambda: x.astype(dtype)):
        with pytest.raises(paddle.DTypeError, match=f"must be one of bool, .* not newir.{dtype.name}"):
            make()


def test_disable_static_takes_a_place():
    paddle.enable_static()
    paddle.disable_static(paddle.CPUPlace())
    assert paddle.in_dynamic_mode()
    with pytest.raises(paddle.Error, match="moon"):
        paddle.disable_static("moon")


def test_a_dump_of_the_tape_is_refused():
    x = paddle.to_tensor(1.0, stop_gradient=False)
    for call in (x.backward, lambda **settings: paddle.grad(x, x, **settings)):
        call(dump_backward_graph_path=None)
        with pytest.raises(paddle.UnsupportedError, match="cannot be dumped"):
            call(dump_backward_graph_path="graph")


@pytest.mark.parametrize(
    ("name", "periodic", "symmetric"),
    [
        ("hann", [0, 0.5], [0, 0.75]),
        ("hamming", [0.08, 0.54], [0.08, 0.77]),
        ("kaiser", [5.2773437e-05, 0.21567266], [5.2773437e-05, 0.51884454]),
        ("blackman", [0, 0.34], [0, 0.63]),
        ("bartlett", [0, 0.5], [0, 2 / 3]),
    ],
)
def test_windows_are_paddles(name, periodic, symmetric):
    window = getattr(paddle, f"{name}_window")
    got = [*window(4).tolist(), *window(4, False).tolist(), *window(1).tolist()]
    assert got == pytest.approx([*periodic, 1, periodic[1], *symmetric, *symmetric[::-1], 1], abs=1e-6)


def test_a_mapped_file_is_read_and_never_written(tmp_path):
    np.arange(4, dtype="float32").tofile(path := tmp_path / "numbers")
    storage = paddle.MmapStorage(path, 16)
    assert storage.get_slice("float32", 4, 6).tolist() == [1, 2]
    assert storage.get_slice().zero_().shape == [16]
    assert np.fromfile(path, "float32").tolist() == [0, 1, 2, 3]
    with pytest.raises(paddle.OutOfRangeError):
        storage.get_slice("float32", 0, 5)


def test_small_questions_get_true_answers():
    x = paddle.ones([2, 1, 3])
    with paddle.autocast("cpu", "bfloat16"):
        assert (x @ x.mT).dtype is paddle.bfloat16
    assert (x.strides, x[:, 0].T.stride(), x.is_dense(), x.is_sparse()) == ([3, 3, 1], [1, 3], True, False)
    paddle.check_shape([2, paddle.to_tensor(3)], "zeros")
    for shape in (2, [2.0], x):
        with pytest.raises(TypeError, match="zeros"):
            paddle.check_shape(shape, "zeros")
    handlers = list(map(signal.getsignal, signal.Signals))
    paddle.disable_signal_handler()
    assert list(map(signal.getsignal, signal.Signals)) == handlers
    assert not (paddle.is_compiled_with_xpu() or paddle.device.is_compiled_with_rocm())
    with pytest.raises(paddle.DeviceError, match="no XPUPlace"):
        paddle.XPUPlace(0)

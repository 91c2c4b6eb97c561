"""Programs on sparse tensors, against the same work on dense arrays."""

import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import deserialized
from legacy_writer import LegacyWriter
from support import assert_close, random
from voxel_cases import GRID, backbone, convolved, entries, scattered, windows

SHAPE = [3, 4, 5]
X, Y = entries(SHAPE, 25), entries(SHAPE, 20, seed=1)
WIDE = entries(SHAPE[:2], 7, 5)
REPEATED = np.int32([[2, 0, 2, 2], [1, 3, 1, 1]]), random(4, 5)
A, B, W = scattered(*X, SHAPE), scattered(*Y, SHAPE), scattered(*WIDE, SHAPE)


class Program(JsonWriter):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.feed = folder, []

    def given(self, array, axis=None):
        self.feed.append(array)
        shape = (-1 if number == axis else size for number, size in enumerate(array.shape))
        return self.data(f"x{len(self.feed)}", *shape, dtype=f"{array.dtype.kind}{8 * array.itemsize}")

    def coo(self, indices, values, shape=SHAPE):
        return self.op("sparse_coo_tensor_sp", self.given(values, 0), self.given(indices, 1), shape=list(shape))

    def integers(self, *values):
        return self.op("full_int_array", value=list(values), dtype="int64")

    def run(self, *fetches):
        return self.load(self.folder, *fetches)(*self.feed)

    def dense(self, x):
        return self.run(self.op("coo_to_dense_sp", x))[0]

    def parts(self, x):
        return self.run(self.op("indices_sp", x), self.op("values_coo_sp", x))


@pytest.fixture
def p(tmp_path):
    return Program(tmp_path)


def softmax(x, axis):
    powers = np.exp(x) * (x != 0)
    return powers / powers.sum(axis, keepdims=True).clip(1e-30)


@pytest.mark.parametrize(
    ("x", "name", "settings", "attrs", "want"),
    [
        (X, "tanh", [], {}, np.tanh(A)),
        (X, "leaky_relu", [], {"alpha": 0.25}, np.maximum(A, A / 4)),
        (X, "pow", [], {"factor": 3.0}, A**3),
        (X, "isnan", [], {}, np.isnan(A)),
        (X, "scale", [], {"scale": 2.0, "bias": 1.0, "bias_after_scale": False}, (A + 1) * 2 * (A != 0)),
        (X, "divide_scalar", [], {"scalar": 4.0}, A / 4),
        (X, "cast", [], {"index_dtype": "int64", "value_dtype": "float64"}, A.astype("float64")),
        (X, "transpose", [], {"perm": [2, 0, 1]}, A.transpose(2, 0, 1)),
        (WIDE, "transpose", [], {"perm": [1, 0, 2]}, W.transpose(1, 0, 2)),
        (X, "reshape", [[0, 2, -1]], {}, A.reshape(3, 2, 10)),
        (WIDE, "reshape", [[12, 5]], {}, W.reshape(12, 5)),
        (X, "slice", [[1, -3], [9, -1]], {"axes": [0, -1]}, A[1:, :, -3:-1]),
        (WIDE, "slice", [[1, 2], [3, 4]], {"axes": [1, 2]}, W[:, 1:3, 2:4]),
        (X, "softmax", [], {"axis": 1}, softmax(A, 1)),
        (WIDE, "softmax", [], {"axis": -1}, softmax(W, -1)),
        (X, "sum", [[1]], {"keepdim": False}, A.sum(1)),
        (WIDE, "sum", [[0]], {"keepdim": True}, W.sum(0, keepdims=True)),
        (WIDE, "sum", [[-1]], {"keepdim": False}, W.sum(-1)),
        (WIDE, "sum", [[]], {"keepdim": False}, W.sum()[None]),
    ],
)
def test_an_op_on_one_tensor(p, x, name, settings, attrs, want):
    assert_close(p.dense(p.op(f"{name}_coo_sp", p.coo(*x), *(p.integers(*x) for x in settings), **attrs)), want)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_two_patterns(p, name):
    with np.errstate(all="ignore"):
        want = getattr(np, name)(A, B)
    indices, values = p.parts(p.op(f"{name}_coo_coo_sp", p.coo(*X), p.coo(*Y)))
    assert indices.T.tolist() == np.argwhere((A != 0) | (B != 0) | (name == "divide")).tolist()
    assert_close(values, want[tuple(indices)])


def test_a_reshape_of_the_dense_axes(p):
    indices, values = WIDE[0], random(7, 2, 3)
    x = p.op("reshape_coo_sp", p.coo(indices, values, [3, 4, 2, 3]), p.integers(6, 2, 3, -1))
    assert_close(p.dense(x), scattered(indices, values, [3, 4, 2, 3]).reshape(6, 2, 3, 2))


def test_totals_go_into_other_ops(p):
    x, y = (p.op("sum_coo_sp", p.coo(*z), p.integers(), keepdim=False) for z in (X, Y))
    wants = {
        p.op("values_coo_sp", p.op("add_coo_coo_sp", x, y)): A.sum() + B.sum(),
        p.op("coo_to_dense_sp", p.op("add_coo_coo_sp", x, p.coo(np.int32([[0]]), np.float32([2]), [1]))): [A.sum() + 2],
        p.op("coo_to_dense_sp", p.op("transpose_coo_sp", x, perm=[0])): [A.sum()],
        p.op("coo_to_dense_sp", p.op("softmax_coo_sp", x, axis=0)): [1],
    }
    for got, want in zip(p.run(*wants), wants.values(), strict=True):
        assert_close(got, np.float32(want))


def test_entries_at_one_place(p):
    x, values = p.coo(*REPEATED), REPEATED[1]
    merged = p.op("coalesce_sp", x)
    dense, indices, sums = p.run(p.op("coo_to_dense_sp", x), p.op("indices_sp", merged), p.op("values_coo_sp", merged))
    assert_close(dense[2, 1], values[3])
    assert_close(indices, np.int32([[0, 2], [3, 1]]))
    assert_close(sums, np.stack([values[1], values[[0, 2, 3]].sum(0)]))


def test_from_a_dense_tensor(p):
    indices, values = p.parts(p.op("dense_to_coo_sp", p.given(W, 0), sparse_dim=2))
    assert indices.T.tolist() == np.argwhere(W.any(2)).tolist()
    assert_close(values, W[W.any(2)])


def test_products(p):
    other, dense, vector, addend = entries([3, 5, 4], 22), random(3, 5, 4), random(5), entries([3, 4, 4], 9)
    x, y, flat = p.coo(*X), p.coo(*other, [3, 5, 4]), p.op("reshape_coo_sp", p.coo(*Y), p.integers(12, 5))
    right, start = scattered(*other, [3, 5, 4]), scattered(*addend, [3, 4, 4])
    sparse_sum = p.op("addmm_coo_coo_sp", p.coo(*addend, [3, 4, 4]), x, y, alpha=2.0, beta=0.5)
    wanted = {
        p.op("matmul_coo_dense_sp", x, p.given(dense)): A @ dense,
        p.op("mv_coo_sp", flat, p.given(vector)): B.reshape(12, 5) @ vector,
        p.op("addmm_coo_dense_sp", p.given(start), x, p.given(dense), alpha=2.0, beta=0.5): start / 2 + 2 * A @ dense,
        p.op("coo_to_dense_sp", p.op("matmul_coo_coo_sp", x, y)): A @ right,
        p.op("coo_to_dense_sp", sparse_sum): start / 2 + 2 * A @ right,
    }
    for got, want in zip(p.run(*wanted), wanted.values(), strict=True):
        assert_close(got, want)


@pytest.mark.parametrize(
    ("grid", "taps", "paddings", "dilations", "strides"),
    [([2, 7, 8], [2, 3], [0, 2], [2, 1], [1, 3]), ([2, 5, 6, 7], [3, 1, 2], [1, 0, 1], [1, 1, 2], [2, 1, 2])],
)
def test_a_convolution_and_a_pool(p, grid, taps, paddings, dilations, strides):
    points, kernel = entries(grid, 14, 3), random(*taps, 3, 4)
    x, image = p.coo(*points, [*grid, 3]), scattered(*points, [*grid, 3])
    attrs = {"paddings": paddings, "dilations": dilations, "strides": strides}
    y = p.op("conv3d_sp", x, p.parameter("w", kernel), groups=1, subm=False, key="", **attrs)
    largest = p.op("coo_to_dense_sp", p.op("maxpool_sp", x, kernel_sizes=taps, **attrs))
    indices, values, pooled = p.run(p.op("indices_sp", y), p.op("values_coo_sp", y), largest)
    patches = windows(image, taps, **attrs)
    assert indices.T.tolist() == np.argwhere(patches.any((-2, -1))).tolist()
    assert_close(values, convolved(image, kernel, **attrs)[tuple(indices)])
    assert_close(pooled, np.nan_to_num(np.where(patches == 0, -np.inf, patches).max(-2), neginf=0))


def test_a_backbone_at_any_number_of_voxels(tmp_path):
    want = backbone(tmp_path / "m")
    model = newir.load_model(tmp_path)
    for count in 40, 1, 0:
        assert_close(model(*entries(GRID, count, 3))[0], want(*entries(GRID, count, 3)))
    indices, values = entries(GRID, 5, 3)
    for stray in -1, GRID[2]:
        indices[2, 3] = stray
        with pytest.raises(newir.OutOfRangeError, match=f"index {stray} "):
            model(indices, values)
    with pytest.raises(newir.ShapeError):
        model(entries(GRID, 5, 3)[0], values[:1])


def test_a_backbone_has_gradients(tmp_path):
    want, (indices, values) = backbone(tmp_path / "m"), entries(GRID, 40, 3)
    layer, features = newir.jit.load(str(tmp_path / "m")), newir.to_tensor(values, stop_gradient=False)
    layer(newir.to_tensor(indices), features).sum().backward()
    (kernel,) = (x for x in layer.parameters() if x.shape == [3, 3, 3, 3, 3])
    nudge, turn = (1e-6 * random(*x.shape, dtype="float64", seed=3) for x in (values, kernel))
    slope = (want(indices, values + nudge, turn) - want(indices, values - nudge, -turn)).sum() / 2
    assert (features.grad.numpy() * nudge).sum() + (kernel.grad.numpy() * turn).sum() == pytest.approx(slope, 1e-3)


def test_nothing_is_as_large_as_the_grid(p):
    shape, values, kernel = [2, *[10**6] * 3, 1], np.float32([[1], [10]]), random(1, 1, 3, 1, 1)
    x = p.coo(np.int32([[1, 1], [999_999] * 2, [7, 7], [999_999, 999_998]]), values, shape)
    ones = {name: [1, 1, 1] for name in ("paddings", "dilations", "strides")}
    y = p.op("add_coo_coo_sp", p.op("conv3d_sp", x, p.parameter("w", kernel), subm=True, **ones), x)
    (before, centre, after), (indices, got) = kernel.ravel(), p.parts(y)
    assert indices[3].tolist() == [999_998, 999_999]
    assert_close(got, np.float32([[10 + 10 * centre + after], [1 + centre + 10 * before]]))


def test_indices_never_wrap(p):
    with pytest.raises(newir.UnsupportedError, match="int32 cannot reach"):
        p.parts(p.op("reshape_coo_sp", p.coo(*X, [10**4] * 3), p.integers(-1)))


def test_a_batch_norm_leaves_its_input(p):
    x, state = p.coo(*WIDE), [p.parameter(name, np.full(5, n, "float32")) for n, name in enumerate("mvsb", 3)]
    attrs = {"is_test": True, "epsilon": 0.0, "data_format": "NHWC"}
    y = p.op("batch_norm_sp_", x, *state, results=[tensor()] * 6, **attrs)[0]
    after, before = p.run(p.op("values_coo_sp", y), p.op("values_coo_sp", x))
    assert_close(after, (WIDE[1] - 3) / 2 * 5 + 6)
    assert_close(before, WIDE[1])


def test_a_branch_reads_one(p):
    x, arms = p.coo(*X), []
    for name in "abs", "square":
        with p.block() as (arm,):
            p.give(p.op("coo_to_dense_sp", p.op(f"{name}_coo_sp", x)))
        arms.append(arm)
    assert_close(p.run(p.op("if", p.op("cast", p.given(np.int32([0])), dtype="bool"), blocks=arms))[0], A * A)


WINDOW = {"subm": True, "paddings": [0, 0], "dilations": [1, 1], "strides": [1, 1]}


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "reason"),
    [
        ("sparse_relu", {"x": "x"}, {}, "cannot be fetched"),
        ("sparse_to_dense", {"x": "values"}, {}, "none can be fed"),
        ("sparse_add", {"x": "x", "y": "values"}, {}, "needs a sparse tensor"),
        ("shape", {"Input": "x"}, {}, "is given a sparse tensor"),
        ("sparse_to_sparse_csr", {"x": "x"}, {}, "no transcriber"),
        ("sparse_sparse_coo_tensor", {"indices": "at", "values": "values"}, {"shape": [-1, 4, 4, 1]}, "every size"),
        ("sparse_sparse_coo_tensor", {"indices": "at", "values": "values"}, {"shape": [2**30] * 3 + [1]}, "2 ** 62"),
        ("sparse_conv3d", {"x": "x", "kernel": "w"}, WINDOW, "even or dilated"),
        ("sparse_conv3d", {"x": "x", "kernel": "w"}, WINDOW | {"groups": 2}, "groups"),
        ("sparse_sum", {"x": "x"}, {"axis": [0, 1]}, "several axes"),
        ("sparse_reshape", {"x": "x"}, {"shape": [4, 4]}, "dense axes"),
        ("sparse_transpose", {"x": "x"}, {"perm": [3, 1, 2, 0]}, "sparse axis with a dense one"),
    ],
)
def test_a_gap(type, inputs, attrs, reason):
    writer = with_a_sparse_tensor()
    writer.weight("w", random(2, 2, 1, 1))
    writer.fetch(writer.op(type, inputs, {"out": "y"}, **attrs))
    with pytest.raises(newir.UnsupportedError) as error:
        newir.pir.translate_to_pir(deserialized(writer))
    assert reason in str(error.value)


def with_a_sparse_tensor():
    writer = LegacyWriter()
    parts = {"indices": writer.feed("at", [3, -1], "int64"), "values": writer.feed("values", [-1, 1], col=1)}
    writer.op("sparse_sparse_coo_tensor", parts, {"out": "x"}, shape=[1, 4, 4, 1])
    return writer


def test_a_gradient_op_is_a_gap():
    writer = with_a_sparse_tensor()
    writer.op("sparse_values", {"x": "x"}, {"out": "y"})
    writer.op("sparse_values_grad", {"x": "x", "out@GRAD": "values"}, {"x@GRAD": "x@GRAD"})
    with pytest.raises(newir.UnsupportedError, match="gradient of a sparse tensor"):
        newir.pir.translate_to_pir(deserialized(writer))


def test_one_cannot_leave_a_block():
    writer = with_a_sparse_tensor()
    with writer.block("conditional_block", {"Cond": writer.feed("go", [1], "bool", col=2)}, "x"):
        writer.op("sparse_relu", {"x": "x"}, {"out": "x"})
    with pytest.raises(newir.UnsupportedError, match="cannot leave its block"):
        newir.pir.translate_to_pir(deserialized(writer))

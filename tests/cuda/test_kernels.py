"""Each schedule at the edges of its tiles and in each dtype, against the reference kernels."""

import os
from functools import partial

import ml_dtypes
import numpy as np
import pytest

from compiler import test_random_gradients as gradients
from compiler import test_random_programs as programs
from cuda_plans import check, check_primitives, run, target
from newir import _C_ops as ops
from newir_cinn import prim
from newir_cinn.compiler import compile_program
from newir_cinn.targets.cuda.schedules import tiles
from newir_core.ir import as_dtype
from primitives import backward, build, reference
from support import constant, random

ALL = [0, 1, 2, 3]
SEEDS = range(int(os.environ.get("NEWIR_TEST_SEEDS", 5)))
HALVES = [np.float16, ml_dtypes.bfloat16]
AWKWARD = np.array([0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -3, 1e-9, 0.3, 7, 40, np.inf, -np.inf, np.nan, -2.5])
UNARY = "negate absolute floor round round_even sqrt exp expm1 log log1p log2 log10 tanh erf sin cos tan asin acos atan"
BINARY = "add subtract multiply divide fmod pow maximum minimum less less_equal equal"
BITWISE = "bitwise_and bitwise_or bitwise_xor"


def noise(*shape, dtype):
    return random(*shape).astype(dtype) if dtype in HALVES else random(*shape, dtype=dtype)


def check_functions(functions, values):
    """Applies each function to all pairs of the values, in few kernels. An odd count keeps them short."""
    count = len(functions) | 1
    x, y = (np.repeat(z[..., None], count, -1) for z in np.meshgrid(values, values, indexing="ij"))

    def function(x, y):
        which, result = prim.reshape(prim.iota(size=count), shape=(1, 1, count)), x
        for number, each in enumerate(functions):
            chosen = prim.equal(prim.broadcast(which, shape=x.dims), number)
            result = prim.select(chosen, prim.cast(each(x, y), dtype=x.dtype), result)
        return result

    compiled = compile_program(build(function, [x, y]), target())
    assert all(step.label.endswith("by elementwise") for step in compiled.spec.steps)
    (got,), (want,) = run(compiled, [x, y], {}), reference(function, x, y)
    if values.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want)
    else:
        ulp = float(ml_dtypes.finfo(values.dtype).eps)
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=8 * ulp if values.itemsize > 2 else ulp)


def named(names):
    return [getattr(prim, name) for name in names.split()]


def round_trips(*dtypes):
    return [lambda x, y, dtype=dtype: prim.cast(x, dtype=as_dtype(dtype)) for dtype in dtypes]


@pytest.mark.parametrize("dtype", [*HALVES, np.float32, np.float64])
def test_every_function_of_floats(dtype):
    unary = [lambda x, y, function=function: function(x) for function in named(UNARY)]
    casts = round_trips("bool", "float16", "bfloat16", "float32", "float64")
    integer = as_dtype(f"int{8 * np.dtype(dtype).itemsize}")
    masked = [lambda x, y: prim.bitcast(prim.bitwise_and(prim.bitcast(x, dtype=integer), -4), dtype=x.dtype)]
    cut_off = [lambda x, y: prim.cast(prim.select(prim.less(prim.absolute(x), 99), x, 0), dtype=as_dtype("int8"))]
    check_functions(unary + named(f"{BINARY} atan2 copy_sign") + casts + masked + cut_off, AWKWARD.astype(dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64"])
def test_every_function_of_integers(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, -1, 3, 7, 8, -8, 31, 32, 63, 64, 100, limits.min, limits.max]).astype(dtype)
    others = [lambda x, y: prim.negate(x), lambda x, y: prim.absolute(x), lambda x, y: prim.add(x, limits.min)]
    others += round_trips("bool", "uint8", "int16", "int64")
    check_functions(named(f"{BINARY} {BITWISE} shift_left shift_right") + others, values)


def test_every_function_of_bools():
    functions = named(f"add multiply maximum minimum less less_equal equal {BITWISE}")
    check_functions(functions + round_trips("float16", "int32"), np.array([False, True]))


def test_vectors_at_every_length_and_alignment():
    for rows, length in (2, 0), (3, 2), (5, 4), (7, 67), (3, 1028):
        x, bias = random(rows, length + 2), random(1, length + 2)
        assert check(lambda x, b: ops.relu(x + b)[:, 1:-1], x, bias, unknown=ALL) == ["elementwise"]


@pytest.mark.parametrize("unknown", [[], ALL])
def test_tiled_transpose(unknown):
    x, y = random(2, 70, 67), random(2, 67, 70, dtype="float16")
    function = lambda x, y: ops.transpose(x, [0, 2, 1]) + ops.cast(y, "float32")  # noqa: E731
    assert check(function, x, y, unknown=unknown) == ["tiled_transpose"]


def test_gather_reads_rows_and_single_elements():
    for axis in 0, 1:
        check_primitives(partial(prim.take, axis=axis), random(9, 12), random(30, dtype="int64"))


def layer_norm(x, scale, bias):
    return ops.layer_norm(x, scale, bias, 1e-5, 1)


def test_softmax_is_one_kernel_at_every_length():
    for rows, length in (3, 0), (70, 3), (300, 8), (9, 100), (5, 1001), (2, 5000), (2, 8192), (2, 8200):
        assert check(partial(ops.softmax, axis=1), random(rows, length), unknown=ALL) == ["row_reduction"]


@pytest.mark.parametrize(("dtype", "length", "unknown"), [("float32", 9001, []), (ml_dtypes.bfloat16, 768, [0])])
def test_layer_norm_is_one_kernel(dtype, length, unknown):
    x, scale, bias = noise(5, length, dtype=dtype), noise(1, length, dtype=dtype), noise(1, length, dtype=dtype)
    function = lambda x, scale, bias: layer_norm(x, scale[0], bias[0])  # noqa: E731
    assert check(function, x, scale, bias, unknown=unknown) == ["row_reduction"]


def test_softmax_down_columns():
    for shape in (2, 3, 50), (2, 700, 5), (3, 40, 64):
        assert check(partial(ops.softmax, axis=1), random(*shape), unknown=ALL) == ["column_reduction"]


@pytest.mark.parametrize(
    ("axes", "first", "second"),
    [((0, 1, 2), "whole", "whole"), ((0, 1), "column", "column"), ((0, 2), "row", "column")],
)
def test_long_reductions_run_in_parts(axes, first, second):
    for shape in (2, 3, 0), (2, 3, 5), (900, 3, 37):
        function = partial(prim.reduce, combine="add", axes=axes)
        assert check_primitives(function, random(*shape), unknown=ALL) == [f"{first}_reduction", f"{second}_reduction"]


@pytest.mark.parametrize(
    ("dtype", "combine"), [("bool", "minimum"), ("int8", "multiply"), ("int64", "maximum"), ("float64", "add")]
)
def test_reductions_of_other_dtypes(dtype, combine):
    x = random(3, 200, dtype=dtype)
    check_primitives(partial(prim.reduce, combine=combine, axes=(1,)), x | 1 if dtype == "int8" else x)


def test_a_nan_wins_a_maximum():
    x = np.where(np.eye(70, 90, dtype=bool), np.float32("nan"), random(70, 90))
    check(lambda x: ops.max(x, [0]), x)


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_are_summed_in_float32(dtype):
    def function(x, y):
        scattered = prim.scatter_add(x, prim.full(shape=(4096,), value=0, dtype=as_dtype("int64")), axis=1, size=2)
        return prim.reduce(x, combine="add", axes=(1,)), prim.matmul(x, y), scattered

    arrays = np.ones((2, 4096), dtype), np.ones((4096, 2), dtype)
    for result in run(compile_program(build(function, arrays), target()), arrays, {}):
        assert (result.dtype, float(result[0, 0])) == (dtype, 4096)


@pytest.mark.parametrize("tile", tiles._TILES, ids=str)
def test_each_tile_with_ragged_edges(tile, monkeypatch, tmp_path):
    monkeypatch.setattr(tiles, "_TILES", [tile])
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path))
    number = len(str(tile)) + tile.depth // 16
    transposes = bool(number % 2), bool(number // 2 % 2)
    rows, columns, depth = tile.rows + 3, tile.columns + 5, 2 * tile.depth + 1
    x, y = (
        random(*(rows, depth)[:: -1 if transposes[0] else 1]),
        random(*(depth, columns)[:: -1 if transposes[1] else 1]),
    )
    assert check(lambda x, y: ops.relu(ops.matmul(x, y, *transposes) + 1), x, y) == [f"tiled_matmul_{tile}"]


def test_unknown_sizes_choose_between_two_tiles():
    for batch, rows, depth, columns in (2, 0, 3, 4), (2, 3, 0, 4), (3, 17, 130, 33), (40, 130, 5, 132):
        (schedule,) = check(ops.matmul, random(batch, rows, depth), random(batch, depth, columns), unknown=ALL)
        assert "_or_" in schedule


@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_matmul_of_other_dtypes(dtype):
    check(ops.matmul, random(2, 13, 70, dtype=dtype), random(1, 70, 9, dtype=dtype))


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_a_tall_and_narrow_product_of_wide_elements(dtype):
    check(ops.matmul, random(16, 1025, 1, dtype=dtype), random(16, 1, 2, dtype=dtype))


def test_a_deep_product_runs_in_parts():
    schedules = check(lambda x, y: ops.matmul(x, y, True), random(9000, 5), random(9000, 6))
    assert schedules[0].startswith("tiled_filter_gradient") and schedules[1:] == ["column_reduction"]


@pytest.mark.parametrize(
    ("channels", "outputs", "groups", "window", "stride", "schedule"),
    [(3, 16, 1, 3, 2, "tiled_convolution"), (24, 36, 3, 3, 1, "tiled_convolution"), (10, 10, 10, 5, 1, "depthwise")],
)
def test_convolution_with_its_epilogue(channels, outputs, groups, window, stride, schedule):
    weight = constant(outputs, channels // groups, window, window)

    def function(x):
        return ops.hardswish(ops.conv2d(x, weight, [stride] * 2, [window // 2] * 2, groups=groups, data_format="NHWC"))

    for width in 2, 7, 31:
        (used,) = check(function, random(2, 3, width, channels), unknown=[0, 1, 2])
        assert used.startswith(schedule)


@pytest.mark.parametrize(("groups", "stride", "dtype"), [(2, 2, "float32"), (8, 1, np.float16)])
def test_gradients_of_convolution(groups, stride, dtype):
    geometry = {"strides": (stride, stride), "dilations": (1, 2), "low": (1, 2), "high": (1, 2)}
    side = -(-17 // stride)
    arrays = (
        noise(7, side, side, 8, dtype=dtype),
        noise(7, 17, 17, 8, dtype=dtype),
        noise(3, 3, 8 // groups, 8, dtype=dtype),
    )
    assert "host" not in check_primitives(backward(partial(prim.conv, groups=groups, **geometry)), *arrays)


def test_max_pooling_and_its_gradient():
    geometry = {"window": (3, 3), "strides": (2, 2), "dilations": (1, 1), "low": (1, 1), "high": (1, 1)}
    pool = partial(prim.pool, combine="maximum", sizes=(4, 5), **geometry)
    x = random(2, 7, 9, 6) - 9
    assert check_primitives(pool, x, unknown=[0]) == ["pooling"]
    check_primitives(backward(pool), random(2, 4, 5, 6), x, unknown=[0])


def test_scatter_adds_in_the_order_of_its_indices():
    def function(x, indices):
        return prim.scatter_add(x, indices, axis=1, size=17)

    for shape in (2, 0, 3), (2, 5, 3), (3, 300, 35):
        arrays = random(*shape), random(shape[1], dtype="int64")
        compiled = compile_program(build(function, arrays, ALL), target())
        np.testing.assert_array_equal(run(compiled, arrays, {})[0], reference(function, *arrays)[0])


def test_complex_numbers_run_on_the_host():
    function = lambda x: prim.exp(prim.absolute(prim.make_complex(x, x)))  # noqa: E731
    assert check_primitives(function, random(5)) == ["host", "host", "elementwise"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(seed):
    function, array, unknown = programs.random_case(seed)
    check(function, array, unknown=unknown, tolerance=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_gradients(seed):
    function, arrays, unknown = gradients.random_case(seed)
    check_primitives(function, *arrays, unknown=unknown, tolerance=2e-4)

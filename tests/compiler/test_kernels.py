"""Each schedule at the edges of its tiles, each dtype, and the polynomials."""

import numpy as np
import pytest
from scipy.special import erf

import newir
from newir import _C_ops as ops
from newir_cinn.fusion import GROUP
from newir_cinn.loops.group import Group
from newir_cinn.loops.printer import format_kernel
from newir_cinn.loops.schedules import schedule
from newir_cinn.targets.cpu import native
from newir_cinn.targets.cpu.emitter import emit
from newir_cinn.targets.cpu.target import find_target
from support import TARGETS, check, constant, groups, lowered, random

each_target = pytest.mark.parametrize("target", TARGETS)
SPECIAL = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, 1e-38, 3e38, -3e38, 88.7, 88.8, -87.3, -104, 0.5, -2.5])


@each_target
@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (3, 5), (64, 64), (70, 129), (700, 200), (0, 4), (4, 0)])
def test_matmul_at_every_height(target, depth, columns):
    weight, bias = constant(depth, columns), constant(columns)
    for rows in (0, 2, 5, 12, 13, 50):
        check(lambda x: ops.relu(x @ weight + bias), random(rows, depth), unknown=[0], target=target)
    check(ops.matmul, random(2, 13, depth), random(1, depth, columns), unknown=[0, 1, 2], target=target)


@each_target
@pytest.mark.parametrize(
    ("channels", "outputs", "groups", "window", "stride"),
    [
        (3, 16, 1, 3, 2),
        (24, 40, 1, 3, 1),
        (24, 72, 1, 1, 1),
        (40, 40, 40, 5, 1),
        (8, 8, 8, 3, 2),
        (24, 36, 3, 3, 1),
        (20, 1, 1, 5, 1),
    ],
)
def test_convolution_at_every_width(target, channels, outputs, groups, window, stride):
    weight = constant(outputs, channels // groups, window, window)

    def function(x):
        return ops.hardswish(ops.conv2d(x, weight, [stride] * 2, [window // 2] * 2, groups=groups))

    for width in (2, 7, 8, 9, 31):
        check(function, random(2, channels, 3, width), unknown=[0, 2, 3], target=target)
    check(function, random(1, channels, 14, 30), target=target)


@each_target
def test_panels_too_large_for_the_cache(target):
    weight, filters = constant(20_000, 70), constant(64, 2000, 3, 3)
    for rows in (1, 3, 131, 300):
        check(lambda x: ops.relu(x @ weight), random(rows, 20_000), unknown=[0], target=target)
    check(lambda x: ops.conv2d(x, filters, paddings=[1, 1]), random(1, 2000, 13, 11), target=target)


@each_target
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64", "float16", "float64"])
def test_dtypes(target, dtype):
    def function(x, y):
        arithmetic = ops.maximum(x * y + x, -y) - ops.abs(ops.minimum(x, y))
        quotient = x / y if dtype.startswith("float") else ops.trunc_divide(x, y)
        casts = [ops.cast(ops.cast(x, "bool"), dtype), ops.cast(x, "float32"), ops.cast(ops.abs(x), "int32")]
        return arithmetic, quotient, *casts, ops.sum(x, [0]), ops.max(x, [1]), ops.matmul(x, y, False, True)

    x, y = random(5, 37, dtype=dtype), random(5, 37, dtype=dtype, seed=1)
    y[0, :2] = 0, np.array(-1).astype(dtype)
    x[0, 1] = np.iinfo(dtype).min if x.dtype.kind in "iu" else 1
    check(function, x, y, target=target)


@each_target
@pytest.mark.parametrize("name", "exp expm1 log log1p sin cos tanh erf".split())
def test_polynomials_are_within_four_ulps(target, name):
    exact = erf if name == "erf" else getattr(np, name)
    every_size = np.random.default_rng(0).integers(0, 2**32, 200_000, np.uint32).view(np.float32)
    x = np.concatenate([SPECIAL, every_size, np.linspace(-90, 90, 200_001), np.linspace(-4, 4, 200_001)], dtype="f4")
    (got,) = check(getattr(ops, name), x, target=target)
    with np.errstate(all="ignore"):
        want = exact(x.astype(np.float64))
        rounded = want.astype(np.float32)
    normal = np.isfinite(rounded) & (np.abs(want) > 1.2e-38)
    assert (np.abs(got[normal] - want[normal]) / np.spacing(np.abs(rounded[normal]))).max() <= 4
    np.testing.assert_allclose(got[~normal], rounded[~normal], rtol=0, atol=1.3e-38)


def test_sine_and_cosine_reach_one():
    quarters = np.arange(5, dtype="float32") * np.float32(np.pi / 2)
    sines, cosines = check(lambda x: (ops.sin(x), ops.cos(x)), quarters)
    assert (sines[1::2].tolist(), cosines[::2].tolist()) == ([1, -1], [1, -1, 1])


@each_target
def test_nan_and_infinity_come_through(target):
    def function(x, y):
        return (
            ops.maximum(x, y),
            ops.minimum(x, y),
            ops.relu(x),
            ops.sigmoid(x),
            ops.max(x + y, [0]),
            ops.min(x * y, [1]),
        )

    check(function, SPECIAL[:, None], SPECIAL[None], target=target)


def test_a_long_sum_is_accurate():
    x = np.full(3_000_001, 0.1, np.float32)
    (total,) = check(ops.sum, x, unknown=[0])
    assert total == pytest.approx(x.sum(dtype=np.float64), rel=2e-6)


def conv_kernel(target):
    weight = constant(64, 64, 5, 5)
    program = lowered(
        lambda x: ops.relu(ops.conv2d(x, weight, data_format="NHWC")), random(1, 26, 26, 64), target=target
    )
    (group,) = [op for op in program.ops if op.name == GROUP]
    return schedule(Group(group), find_target(target).machine)


@pytest.mark.parametrize(
    ("target", "instruction", "register", "absent"),
    [("avx512", "vfmadd", "zmm", "call"), ("avx2", "vfmadd", "ymm", "zmm"), ("neon", "fmla", ".4s", "\tbl\t")],
)
def test_each_target_gets_its_own_vectors(target, instruction, register, absent):
    assembly = native.assembly(emit(conv_kernel(target)).text, find_target(target))
    multiply_adds = [line for line in assembly.splitlines() if instruction in line and register in line]
    assert find_target(target).machine.registers // 2 < len(multiply_adds) < find_target(target).machine.registers
    assert absent not in assembly


def test_loops_print():
    text = format_kernel(conv_kernel("avx2"))
    for expected in ("parallel for tile in range(", "vector[8] for lane", "multiply_add(", "= maximum("):
        assert expected in text


def test_a_target_that_cannot_run_here_is_refused():
    foreign = next(name for name in ("neon", "avx2") if name not in TARGETS)
    with pytest.raises(newir.UnsupportedError, match=f"cannot run code for the target '{foreign}'"):
        check(ops.exp, random(3), target=foreign)
    with pytest.raises(newir.ArgumentError, match="host, avx512, avx2"):
        find_target("z80")


@each_target
def test_a_long_transposed_operand_is_stored_once(target):
    def function(x, y, z):
        return ops.matmul(x, y, True), ops.matmul(x, z, True)

    operands = random(200, 197), random(200, 193), random(200, 201)
    assert sum("copy" in group for group in groups(lowered(function, *operands))) == 1
    check(function, *operands, target=target)


@each_target
def test_a_filter_is_updated_from_its_transposed_gradient(target):
    operands = random(50, 21, 3, 3), random(3, 3, 21, 50)
    check(lambda weight, grad: weight - ops.transpose(grad, [3, 2, 0, 1]), *operands, target=target)

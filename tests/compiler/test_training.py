"""The kernels that training needs: how many there are, and their numbers at the edges of their tiles."""

from functools import partial

import numpy as np
import pytest

import newir
from newir_cinn import prim
from newir_cinn.compiler import compile_program, lower
from newir_cinn.passes.tiles import choose_kernels
from newir_cinn.prim.interpreter import interpret
from newir_cinn.targets.cpu.target import find_target
from newir_core.runtime.spec import HostStep
from primitives import backward, build, check, reference
from support import TARGETS, assert_close, groups, random

each_target = pytest.mark.parametrize("target", TARGETS)
EVERY_AXIS = range(4)
PADDED = {"strides": (1, 1), "dilations": (1, 1), "low": (1, 1), "high": (1, 1)}
column_sums = partial(prim.reduce, combine="add", axes=(0,))


def kernels(function, *arrays, unknown=EVERY_AXIS):
    check(function, *arrays, unknown=unknown)
    program = build(function, arrays, unknown)
    lower(program, find_target())
    program.verify()
    return [[name for name in group if name not in ("full", "reshape")] for group in groups(program)]


def test_an_update_stores_its_moments_in_the_same_pass():
    def function(weight, grad, moment, square):
        moment, square = prim.add(moment, grad), prim.add(square, prim.multiply(grad, grad))
        return prim.subtract(weight, prim.multiply(moment, square)), moment, square

    assert len(kernels(function, *(random(5, 37, seed=seed) for seed in range(4)))) == 1


def test_a_value_that_an_earlier_kernel_needs_is_not_stored_late():
    def function(x, y):
        total = prim.add(x, y)
        return prim.matmul(total, y), prim.exp(total)

    assert kernels(function, random(9, 9), random(9, 9, seed=1)) == [["add"], ["matmul"], ["exp"]]


def test_a_norm_stores_its_statistics_in_the_same_kernel():
    def function(x):
        mean = prim.reduce(x, combine="add", axes=(1,))
        centred = prim.subtract(x, mean)
        spread = prim.reduce(prim.multiply(centred, centred), combine="add", axes=(1,))
        return prim.divide(centred, spread), centred, mean, spread

    assert len(kernels(function, random(5, 70))) == 1


def test_two_column_sums_share_their_passes_and_recompute_what_is_cheap():
    def function(x, grad, mean):
        centred = prim.subtract(x, mean)
        first, second = column_sums(grad), column_sums(prim.multiply(grad, centred))
        return prim.add(prim.multiply(centred, second), first)

    assert kernels(function, random(700, 70), random(700, 70, seed=1), random(1, 70)) == [
        ["subtract", "multiply", "reduce_parts", "reduce_parts"],
        ["reduce", "reduce"],
        ["subtract", "multiply", "add"],
    ]


@each_target
def test_column_sums_at_every_height(target):
    for rows in (0, 2, 127, 256, 1001):
        check(column_sums, random(rows, 67), unknown=EVERY_AXIS, target=target)


def test_a_long_column_sum_is_accurate():
    x = np.full((400_000, 3), 0.1, np.float32)  # NumPy's own sum is off by 21
    (total,) = compile_program(build(column_sums, [x], EVERY_AXIS), find_target()).bind({}).run([x], 2)
    np.testing.assert_allclose(total, 40_000, rtol=2e-5)


@each_target
def test_products_of_two_variables_in_every_order(target):
    def function(x, y, grad):
        return prim.matmul(x, y), *backward(prim.matmul)(grad, x, y)

    for rows, depth, columns in [(2, 3, 5), (7, 129, 17), (300, 600, 70), (5, 0, 3)]:
        arrays = random(rows, depth), random(depth, columns), random(rows, columns)
        check(function, *arrays, unknown=EVERY_AXIS, target=target)


@pytest.mark.parametrize("perm", [(0, 2, 1), (2, 0, 1)])
def test_a_transposed_product_is_one_kernel(perm):
    def function(x, y):
        return prim.transpose(prim.matmul(x, y), perm=perm)

    assert len(kernels(function, random(3, 20, 7), random(3, 7, 33))) == 1


@each_target
@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
def test_transposes_at_every_size(target, dtype):
    def function(x, y):
        flipped = prim.slice(x, starts=(0, x.dims[1] - 1), sizes=x.dims, steps=(1, -1))
        return prim.maximum(prim.transpose(x, perm=(1, 0)), y), prim.transpose(flipped, perm=(1, 0))

    for rows, columns in [(2, 3), (16, 32), (33, 15), (130, 70)]:
        x, y = (
            random(rows, columns) > 0 if dtype == "bool" else random(rows, columns, dtype=dtype),
            random(columns, rows),
        )
        check(function, x, y.astype(dtype), unknown=EVERY_AXIS, target=target)


@pytest.mark.parametrize(("inputs", "count"), [(24, 1), (1, 24)])
def test_a_filter_gradient_in_parts(inputs, count):
    function = partial(prim.conv_filter, window=(3, 3), groups=count, **PADDED)
    arrays = random(3, 23, 19, 24), random(3, 23, 19, 24, seed=1)
    check(function, *arrays, unknown=[0, 1, 2])
    program = build(function, arrays)
    choose_kernels(program, find_target().having(winograd=False).machine)
    assert "_parts" in str(program)
    assert_close(interpret(program, arrays, {})[0], reference(function, *arrays)[0])


def test_a_max_pool_gradient_stores_only_the_places():
    geometry = PADDED | {"strides": (2, 2)}
    pool = partial(prim.pool, combine="maximum", window=(3, 3), sizes=(4, 5), **geometry)
    first, second = kernels(backward(pool), random(2, 4, 5, 20), random(2, 8, 9, 20), unknown=[0])[-2:]
    assert (first.count("reduce"), second[-1]) == (2, "add_windows")


@pytest.mark.parametrize("stray", [-1, 5, 2**40, -(2**63)])
def test_indices_are_checked_in_a_kernel(stray):
    def function(table, indices):
        return prim.take(table, prim.check_indices(indices, size=table.dims[0]), axis=0)

    table, indices = random(5, 3), np.arange(70) % 5
    plan = compile_program(build(function, [table, indices], [0]), find_target()).bind({})
    assert [step.alarm >= 0 for step in plan.spec.steps if isinstance(step, HostStep)] == [True]
    for place in (0, 69):
        wrong = np.where(np.arange(70) == place, stray, indices)
        with pytest.raises(newir.OutOfRangeError, match=f"the index {stray} is out of range for a size of 5"):
            plan.run([table, wrong], 1)
        with pytest.raises(newir.OutOfRangeError, match=f"the index {stray} is out of range"):
            newir.nn.functional.embedding(newir.to_tensor(wrong), newir.to_tensor(table))
    np.testing.assert_array_equal(plan.run([table, indices], 1)[0], table[indices])


UNPADDED = {"strides": (1, 1), "dilations": (1, 1), "low": (0, 0), "high": (0, 0)}


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (prim.matmul, [(1, 2048), (2048, 1)]),
        (partial(prim.conv, groups=1, **UNPADDED), [(1, 1, 1, 2048), (1, 1, 2048, 1)]),
        (partial(prim.conv_filter, window=(1, 1), groups=1, **UNPADDED), [(2048, 1, 1, 1)] * 2),
        (partial(prim.conv_filter, window=(1, 1), groups=1, **UNPADDED), [(2048, 1, 1, 2)] * 2),
    ],
)
def test_a_sum_of_float16_products_is_rounded_once(function, shapes):
    """Each product would overflow, and so would the sum of either half of them."""
    x, y = (np.full(shape, 300, "float16") for shape in shapes)
    y.reshape(2, -1)[1] *= -1
    (result,) = check(function, x, y)
    assert not result.any()


def test_the_reference_of_a_filter_gradients_parts_keeps_an_infinity_in_its_own():
    x = np.float32([np.inf, 2, 3, 4]).reshape(4, 1, 1, 1)
    sums = prim.conv_filter_parts.reference(x, np.ones_like(x), 2, window=(1, 1), groups=1, **UNPADDED)
    assert sums.ravel().tolist() == [np.inf, 7]

"""Branches and loops give the same results and gradients eagerly, in a static program and under to_static."""

import numpy as np
import pytest

import newir
from newir import static
from newir.static.nn import case, cond, switch_case, while_loop
from support import assert_close, random


def branch(x, w):
    return cond(x.sum() > 0, lambda: (x * w).tanh(), lambda: x - 1)


def nested_structures(x, w):
    found = cond(x.sum() > 0, lambda: {"a": (x * w, 2), "b": None}, lambda: {"a": (w * w + x, 0.5), "b": None})
    return found["a"][0] * found["a"][1]


def sizes_differ(x, w):
    return cond(x.sum() > 0, lambda: x[:1] * w, lambda: newir.concat([x, x * w])).sum(0)


def writes_in_a_branch(x, w):
    y = x * 1
    cond(x.sum() > 0, lambda: (y.multiply_(w), None)[1])
    return y


def writes_without_recording(x, w):
    y = x * w
    head, doubled = y[:1], newir.no_grad()(lambda z: z.scale_(2))
    y = cond(x.sum() > 0, lambda: doubled(y) * head, lambda: y)
    return while_loop(lambda i, _: i < 2, lambda i, z: (i + 1, doubled(z)), [0, y * w])[1]


def detaches_in_a_branch(x, w):
    return cond(x.sum() > 0, lambda: x * (x * w).detach(), lambda: x * w)


def first_that_holds(x, w):
    return case([(x.sum() > 100, lambda: x * 0), (x.sum() > 0, lambda: x * w)], default=lambda: x + w)


def by_index(x, w):
    return switch_case((x.sum() > 0).astype("int32") * 2, {2: lambda: x * w, 1: lambda: x, 5: lambda: x / w})


def counted_loop(x, w):
    return while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, (y * w).sin() + x), [newir.zeros([], "int64"), x])[1]


def loop_on_data(x, w):
    return while_loop(lambda y: y.abs().sum() < 30, lambda y: y * (1.5 + w * w), [x])[0]


def loop_that_never_runs(x, w):
    return while_loop(lambda y: y.sum() > 1e9, lambda y: y * w, [x])[0] * w


def growing_loop(x, w):
    return while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, newir.concat([y, y[-1:] * w])), [0, x])[1].sum(0)


def loop_with_a_branch(x, w):
    def body(i, total):
        return i + 1, total + cond(i % 2 == 0, lambda: x[i] * w, lambda: total * w)

    return while_loop(lambda i, _: i < x.shape[0] if x.shape[0] != -1 else i < 2, body, [newir.to_tensor(0), w * 0])[1]


def loop_that_fills(x, w):
    rows = newir.zeros([3, 2])

    def body(i):
        rows[i] = x.sum(0) * w * i.astype("float32")
        return newir.increment(i)

    (count,) = while_loop(lambda i: i < 3, body, [start := newir.to_tensor(0)])
    return rows * (count + start).astype("float32")


def loop_that_detaches_its_state(x, w):
    state = newir.ones([2])

    def body(i):
        state.copy_((state.detach() + 1) * w + (state + 1) * x[0])
        return i + 1

    while_loop(lambda i: i < 3, body, [0])
    return state


def loop_that_draws(x, w):
    return while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * newir.rand([2]) * w), [0, x])[1] + newir.rand([2])


FUNCTIONS = [
    *(branch, nested_structures, sizes_differ, writes_in_a_branch, detaches_in_a_branch, first_that_holds, by_index),
    *(counted_loop, loop_on_data, loop_that_never_runs, growing_loop, loop_with_a_branch, loop_that_fills),
    *(loop_that_draws, loop_that_detaches_its_state, writes_without_recording),
]
INPUTS = [abs(random(2, 2)), -abs(random(2, 2))]


def with_gradients(function, array):
    newir.seed(1)
    x, w = newir.to_tensor(array, stop_gradient=False), newir.to_tensor(random(2), stop_gradient=False)
    y = function(x, w)
    grads = newir.grad((y * y).sum(), [x, w], allow_unused=True)
    return y, *(newir.zeros_like(source) if grad is None else grad for grad, source in zip(grads, (x, w), strict=True))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_mode_agrees(function):
    program = static.Program()
    with static.program_guard(program):
        x, w = static.data("x", [None, 2]), static.data("w", [2])
        x.stop_gradient = w.stop_gradient = False
        y = function(x, w)
        fetches = [y, *static.gradients((y * y).sum(), [x, w])]
    program.verify()
    assert str(newir.pir.parse(str(program))) == str(program)
    assert any(op.regions for op in program.ops)
    compiled, executor = newir.jit.to_static(function), static.Executor()
    for array in INPUTS:
        newir.seed(1)
        fetched = executor.run(program, {"x": array, "w": random(2)}, fetches)
        for want, *others in zip(
            with_gradients(function, array), fetched, with_gradients(compiled, array), strict=True
        ):
            for got in others:
                assert_close(got, want)


def test_a_branch_has_second_derivatives():
    def second(function):
        x = newir.to_tensor(INPUTS[0], stop_gradient=False)
        (first,) = newir.grad(function(x, x * 2), x, create_graph=True)
        return newir.grad(first, x)[0]

    assert_close(second(newir.jit.to_static(branch)), second(branch))


def test_a_branch_that_is_not_taken_need_not_fit_the_sizes():
    @newir.jit.to_static(input_spec=[static.InputSpec([None])])
    def f(x):
        return cond(newir.shape(x)[0] == 4, lambda: x.reshape([2, 2]).sum(0), lambda: x * 2)

    assert [f(newir.ones([size])).tolist() for size in (4, 3, 1)] == [[2, 2], [2, 2, 2], [2]]


def test_the_reference_kernels_run_regions_too(tmp_path):
    newir.jit.save(
        counted_loop, tmp_path / "loop", [static.InputSpec([None, 2], name="x"), static.InputSpec([2], name="w")]
    )
    model, feed = newir.load_model(tmp_path / "loop"), {"x": random(3, 2), "w": random(2)}
    with newir.profile() as profile:
        (want,) = model.run_reference(feed)
    assert not [event for event in profile.events if event.category == "kernel"]
    assert_close(model.run(feed)[0], want)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: cond(x > 0, lambda: x, lambda: x), newir.ShapeError, "one element"),
        (lambda x: cond(x[0] > 0, x, x), newir.DTypeError, "lambda"),
        (lambda x: cond(x[0] > 0, lambda: x, lambda: (x, x)), newir.ArgumentError, "different structures"),
        (lambda x: cond(x[0] > 0, lambda: x, lambda: x > 0), newir.DTypeError, "differ in dtype or rank"),
        (lambda x: cond(x[0] > 0, lambda: x.sum().backward()), newir.UnsupportedError, "call it outside"),
        (lambda x: while_loop(lambda y: y.sum() > 0, lambda y: y[0], [x]), newir.ShapeError, "dtype or rank"),
        (lambda x: while_loop(lambda y, z: y[0] > 0, lambda y, z: y, [x, x]), newir.ArgumentError, "1 variables"),
        (lambda x: switch_case(x[0], [lambda: x]), newir.DTypeError, "integer"),
    ],
)
def test_misuse_is_explained(function, error, message):
    with pytest.raises(error, match=message):
        newir.jit.to_static(function)(newir.to_tensor(np.ones(2, "float32"), stop_gradient=False))


@pytest.mark.parametrize(
    "region",
    [
        lambda x, n: cond(n == 0, lambda: x, lambda: x + 1),
        lambda x, n: cond(n == 0, lambda: x.reshape([2]), lambda: x + 1),
        lambda x, n: while_loop(lambda n, x: n > 0, lambda n, x: (n - 1, x + 1), [n, x])[1],
        lambda x, n: while_loop(lambda n, y: n < 1, lambda n, y: (n + 1, x), [n, x * 2])[1],
    ],
)
@pytest.mark.parametrize("mode", [lambda function: function, newir.jit.to_static])
def test_a_write_to_a_result_leaves_the_operand(region, mode):
    x = newir.ones([2])
    result = mode(lambda x, n: region(x, n).scale_(3))(x, newir.to_tensor(0))
    assert (x.tolist(), result.tolist()) == ([1, 1], [3, 3])


@pytest.mark.parametrize("turns", [0, 2])
@pytest.mark.parametrize("mode", [lambda function: function, newir.jit.to_static])
def test_a_variable_that_is_changed_in_place_comes_back_as_a_copy(turns, mode):
    def function(x, n):
        return while_loop(lambda n, x: n > 0, lambda n, x: (n - 1, x.add_(x)), [n, x])[1].scale_(3)

    x = newir.ones([])
    result = mode(function)(x, newir.to_tensor(turns))
    assert (x.item(), result.item()) == (2**turns, 3 * 2**turns)


def writes_a_view(x):
    head = x[:1]
    return cond(x.sum() > 0, lambda: (head.scale_(3), x * 1)[1], lambda: (x.scale_(5), head.tile([2]))[1])


def writes_the_base_of_a_result(x):
    head = x[:1]
    return cond(x.sum() > 0, lambda: (x.scale_(3), head)[1], lambda: head)


def writes_a_view_in_a_branch_in_a_loop(x):
    head, tail = x[:1], x[1:]

    def body(n, total):
        cond(n > 0, lambda: (head.add_(tail), None)[1])
        return n + 1, total + x

    return while_loop(lambda n, _: n < 3, body, [newir.to_tensor(0), x * 0])[1]


def writes_a_variable_by_its_outer_name(x):
    return while_loop(lambda y, _: y.abs().sum() < 20, lambda y, z: (x.scale_(2), z + y), [x, x * 0])[1]


def reads_a_written_variable_by_its_outer_name(x):
    return while_loop(lambda y, _: y.abs().sum() < 20, lambda y, z: (y.scale_(2), z + x), [x, x * 0])[1]


@pytest.mark.parametrize(
    "function",
    [
        *(writes_a_view, writes_the_base_of_a_result, writes_a_view_in_a_branch_in_a_loop),
        *(writes_a_variable_by_its_outer_name, reads_a_written_variable_by_its_outer_name),
    ],
)
def test_a_write_in_a_region_shows_under_every_name(function):
    def whole(x):
        y = function(hidden := x * 1)
        return y, hidden, newir.grad(y.sum() + hidden.sum(), x)[0]

    with static.program_guard(program := static.Program()):
        x = static.data("x", [2])
        x.stop_gradient = False
        fetches = whole(x)
    compiled = newir.jit.to_static(whole)
    for array in np.float32([[1, 2], [-1, -2]]):
        x = newir.to_tensor(array, stop_gradient=False)
        fetched = static.Executor().run(program, {"x": array}, fetches)
        for want, *others in zip(whole(x), compiled(x), fetched, strict=True):
            for got in others:
                assert_close(got, want)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: while_loop(lambda z: z < 9, lambda z: x.scale_(2) + z, [x]),
        lambda x: while_loop(lambda z: z < 9, lambda z: (x.scale_(2), z.add_(x), x)[2], [x * 1]),
        lambda x: while_loop(lambda a, b: a < 9, lambda a, b: (a.scale_(2), b * 1), [x, x]),
        lambda x: while_loop(lambda a, b: a < 9, lambda a, b: (a.scale_(2).add_(b), a), [x, x * 1]),
        lambda x: (twin := x.detach(), cond(x > 0, lambda: x.scale_(2) + twin, lambda: x))[1],
    ],
)
def test_a_write_that_a_region_could_not_show_is_refused(function):
    with pytest.raises(newir.UnsupportedError, match=r"no other name|detach\(\) inside"):
        newir.jit.to_static(function)(newir.ones([]))


def test_a_loop_that_only_fills_a_tensor_makes_its_layers_once():
    with static.program_guard(program := static.Program()):
        x, rows = static.data("x", [1, 2]), newir.zeros([3, 1, 2])
        while_loop(lambda i: i < 3, lambda i: (rows.__setitem__(i, static.nn.fc(x, 2)), i + 1)[1], [0])
    assert len(program.all_parameters()) == 2


def test_a_number_among_a_loops_variables_is_rounded_alike_in_every_mode():
    def turns(limit):
        return while_loop(lambda n, total: total < limit, lambda n, total: (n + 1, total + 0.1), [0, 0.0])[0]

    limit = newir.to_tensor(1.0, "float64")
    assert turns(limit).item() == newir.jit.to_static(turns)(limit).item() == 10  # in float64 it would take 11


def test_a_branch_that_rounds_a_number_warns():
    with pytest.warns(newir.jit.TraceWarning, match=r"0\.1, which is rounded"):
        newir.jit.to_static(lambda x: cond(x > 0, lambda: 0.1, lambda: 0.5))(newir.ones([]))

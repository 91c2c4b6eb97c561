"""Eagerly `x[i]` with a 0-d tensor is a view. A program copies, and keeps the copy in step."""

import pytest

import newir
from newir import static
from newir.jit import to_static
from newir.static.nn import cond, while_loop
from support import assert_close, random


def arguments():
    return newir.to_tensor(random(3, 2)), newir.to_tensor(1)


def writes_to_the_row(x, i):
    x[i].scale_(2)


def writes_to_a_row_of_its_own(x, i):
    y = x + 1
    y[:, i].scale_(2)
    return y


def swaps(x, i):
    row = x[i]
    x[i] = x[0]
    x[0] = row


@pytest.mark.parametrize("function", [writes_to_the_row, writes_to_a_row_of_its_own, swaps])
def test_a_write_reaches_the_caller(function):
    eager, compiled = arguments(), arguments()
    want, got = function(*eager), to_static(function)(*compiled)
    assert_close(compiled[0], eager[0])
    if want is not None:
        assert_close(got, want)


def twice(body, *variables):
    return while_loop(lambda k, *_: k < 2, lambda k, *x: [k + 1, *body(k, *x)], [newir.to_tensor(0), *variables])[-1]


def reads_after_a_write(y, i):
    row = y[i]
    tail, element = row[1:], row[i]
    y.scale_(2)
    return row * tail + element


def returns_after_a_write(y, i):
    row = y[i]
    y.scale_(2)
    return row


def writes_through_two_indices(y, i):
    y[i][i] = y[0, 0] * 3
    y[:, i][2:].zero_()
    return y * y


def writes_off_the_tape(y, i):
    y[i].detach().scale_(2)
    with newir.no_grad():
        row = y[i - 1].scale_(3)
    y.scale_(2)
    return y * row


def gains_a_gradient(y, i):
    zeros = newir.zeros([3, 2])
    row = zeros[i]
    zeros.add_(y)
    return row * row


def is_left_behind(y, i):
    row = y[i]
    y.flatten_().scale_(2)
    return row * row


def branch_writes_to_the_row(y, i):
    row = y[i]
    return cond(i > 0, lambda: (row.scale_(2), y * y)[1], lambda: y * 1)


def loop_writes_to_the_source(y, i):
    row = y[i]
    return twice(lambda k, total: [total + y.scale_(2)[0] + row], newir.zeros([2]))


def loop_writes_to_rows(y, i):
    return twice(lambda k, y: [(y[k + 1].add_(y[k]), y)[1]], y) ** 2


def loop_carries_a_row(y, i):
    def body(k, row):
        y[k + 1] = row * 2
        return [y[k + 1]]

    return twice(body, y[i]) + y


@pytest.mark.parametrize(
    "function",
    [
        reads_after_a_write,
        returns_after_a_write,
        writes_through_two_indices,
        writes_off_the_tape,
        gains_a_gradient,
        is_left_behind,
        branch_writes_to_the_row,
        loop_writes_to_the_source,
        loop_writes_to_rows,
        loop_carries_a_row,
    ],
)
def test_values_and_gradients_are_as_eagerly(function):
    def with_gradient(call):
        x, i = arguments()
        x.stop_gradient = False
        return (y := call(x, i)), newir.grad(y.sum(), x)[0]

    def on_a_copy(x, i):
        return function(x * 1, i)

    with static.program_guard(program := static.Program()):
        x = static.data("x", [3, 2])
        x.stop_gradient = False
        y = on_a_copy(x, static.data("i", [], "int64"))
        fetches = [y, *static.gradients(y.sum(), x)]
    feed = {name: x.numpy() for name, x in zip("xi", arguments(), strict=True)}
    for found in with_gradient(to_static(on_a_copy)), static.Executor().run(program, feed, fetches):
        for got, want in zip(found, with_gradient(on_a_copy), strict=True):
            assert_close(got, want)


@pytest.mark.parametrize("is_initial", [False, True])
def test_a_loop_variable_that_a_write_would_change_raises(is_initial):
    def function(x, i):
        def body(k, row, total):
            x.scale_(2)
            return row * 1 if is_initial else x[k], total + row

        return twice(body, x[i] if is_initial else newir.zeros([2]), newir.zeros([2]))

    with pytest.raises(newir.ModeError, match=r"x\[i\] with a traced i is a copy"):
        to_static(function)(*arguments())


def test_other_writes_are_as_eagerly():
    def function(x, i):
        row = x[i].clone()
        x[i] += x[i - 1]
        x[i - 1] = row
        return x[i] * 2

    eager, compiled = arguments(), arguments()
    assert_close(to_static(function)(*compiled), function(*eager))
    assert_close(compiled[0], eager[0])


@pytest.mark.parametrize("wrap", [lambda function: function, to_static])
def test_a_saved_row_may_not_be_written_over(wrap):
    def function(x, i):
        rows, w = x * 1, newir.to_tensor(2.0, stop_gradient=False)
        rows[i] = rows[i - 1] * w
        return newir.grad(rows.sum(), w)

    with pytest.raises(newir.GradientError, match="multiply saved its operand 0"):
        wrap(function)(*arguments())


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, i: x[i],
        lambda x, i: x[1:, i],
        lambda x, i: x[i][i - 1],
        lambda x, i: x[i[None].nonzero().shape[0] :].T,
    ],
)
def test_a_view_at_a_traced_place_is_returned_as_a_view(pick):
    eager, compiled = arguments(), arguments()
    assert_close(to_static(pick)(*compiled).scale_(2), pick(*eager).scale_(2))
    assert_close(compiled[0], eager[0])


def test_gradients_pass_a_returned_row():
    def function(x, i):
        return (row := x[i]), (row * row).sum()

    found = []
    for call in function, to_static(function):
        x, i = arguments()
        x.stop_gradient = False
        row, total = call(x, i)
        found.append(newir.grad(total + row.sum(), [x, row]))
    for got, want in zip(*found, strict=True):
        assert_close(got, want)

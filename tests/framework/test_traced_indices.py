"""Eagerly `x[i]` with a 0-d tensor is a view. A program copies, and raises wherever that would show."""

import pytest

import newir
from newir.jit import to_static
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
def test_a_write_that_a_view_would_show_raises(function):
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

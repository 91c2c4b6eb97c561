"""A write to what a gradient reads raises under `to_static` exactly where it does eagerly."""

import pytest

import newir
from newir.autograd import PyLayer
from newir.jit import to_static

pytestmark = pytest.mark.parametrize("wrap", [lambda function: function, to_static], ids=["eager", "compiled"])


def leaf():
    return newir.to_tensor([1.0, 2.0], stop_gradient=False)


class Square(PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * ctx.saved_tensor()[0] * grad


@pytest.mark.parametrize("is_whole_step", [True, False])
@pytest.mark.parametrize(("op", "name"), [(newir.sin, "sin"), (lambda x: x[:1].sin(), "sin"), (Square.apply, "Square")])
def test_a_write_inside(wrap, op, name, is_whole_step):
    def loss(x):
        hidden = x + 1
        total = op(hidden).sum()
        hidden[0] = 5
        return total

    step = wrap(lambda x: loss(x).backward()) if is_whole_step else lambda x: wrap(loss)(x).backward()
    with pytest.raises(newir.GradientError, match=f"{name} saved its operand 0"):
        step(leaf())


@pytest.mark.parametrize(("written", "words"), [(0, "multiply saved"), (1, "multiply saved"), (2, "exp saved")])
def test_a_write_after_the_call(wrap, written, words):
    argument, captured = leaf() * 1, leaf()
    function = wrap(lambda x: (x * captured).exp())
    function(argument).sum().backward(retain_graph=True)
    result = function(argument)
    with newir.no_grad():
        (argument, captured, result)[written].scale_(2)
    with pytest.raises(newir.GradientError, match=words):
        result.sum().backward()


def test_writes_that_no_gradient_reads(wrap):
    @wrap
    def function(x, factor):
        factor.scale_(3)
        hidden = (x * factor).reshape([2, 1])
        hidden += 1
        return hidden

    x, factor = leaf(), newir.ones([2])
    result = function(x, factor)
    with newir.no_grad():
        x.scale_(2)
    result.scale_(2).sum().backward()
    assert x.grad.tolist() == [6, 6]

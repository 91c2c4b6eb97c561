import gc
import weakref

import numpy as np
import pytest

import newir
from newir.autograd import PyLayer, hessian, jacobian
from support import assert_close, random


def leaf(*shape, seed=0):
    return newir.to_tensor(random(*shape, seed=seed), stop_gradient=False)


def test_gradients_add_up_and_clear():
    x, constant = leaf(2), newir.ones([2])
    for _ in range(2):
        (x * x + x * constant).sum().backward()
    assert_close(x.grad, 4 * random(2) + 2)
    x.clear_grad()
    assert (x.grad.tolist(), constant.grad) == ([0, 0], None)
    x.clear_grad(False)
    assert x.grad is None


def test_derivatives_of_any_order():
    x = leaf(2)
    y = x.sin()
    for want in (np.cos(random(2)), -np.sin(random(2)), -np.cos(random(2))):
        (y,) = newir.grad(y, x, create_graph=True)
        assert_close(y, want)
    assert x.grad is None


def test_jacobian_and_hessian():
    x, a = leaf(3), random(2, 3)
    assert_close(jacobian(newir.to_tensor(a) @ x, x)[:], a)
    assert_close(hessian((x**3).sum(), x)[:], np.diag(6 * random(3)))
    batch = leaf(2, 3)
    assert_close(jacobian(batch * batch, batch, batch_axis=0)[1], np.diag(2 * random(2, 3)[1]))


def test_no_grad_is_a_block_and_a_decorator():
    x = leaf(2)
    with newir.no_grad():
        with newir.enable_grad():
            assert not (x * 2).stop_gradient
        assert (x * 2).stop_gradient
    assert newir.no_grad()(lambda: x * 2)().stop_gradient
    assert newir.is_grad_enabled()


@pytest.mark.parametrize(
    ("forward", "name"),
    [(lambda h: (h * h, h), "multiply"), (lambda h: (y := h.exp(), y), "exp"), (lambda h: (h.sin(), h[:1]), "sin")],
)
def test_changing_a_saved_value_raises_and_names_the_op(forward, name):
    y, saved = forward(leaf(2) * 1)
    saved.scale_(2)
    with pytest.raises(newir.GradientError, match=f"{name} saved .* changed in place"):
        y.backward()


def test_changing_a_value_that_no_gradient_reads_is_fine():
    x = leaf(2)
    h = x * 1
    y = h + 1
    h.multiply_(h)
    (y + h).backward()
    assert_close(x.grad, 1 + 2 * random(2))
    with pytest.raises(newir.GradientError, match="leaf"):
        x.scale_(2)


def test_gradients_pass_through_writes_to_views():
    x, v = leaf(2, 3), leaf(2, seed=1)
    h = x * 1
    row = h[0]
    h.T[1] = v
    (row * newir.to_tensor([1.0, 2, 3])).sum().backward()
    assert (x.grad.tolist(), v.grad.tolist()) == ([[1, 0, 3], [0, 0, 0]], [2, 0])


def test_a_second_backward_needs_retain_graph():
    y = leaf(2).exp()
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(newir.GradientError, match="retain_graph"):
        y.backward()


def test_hooks_see_and_replace_gradients():
    x, seen = leaf(2), []
    h = x * 2
    h.retain_grads()
    h.register_hook(lambda grad: seen.append(grad.tolist()))
    removed = x.register_hook(lambda grad: grad * 0)
    x.register_hook(lambda grad: grad + 1)
    removed.remove()
    (h * 3).backward()
    assert (seen, h.grad.tolist(), x.grad.tolist()) == ([[3, 3]], [3, 3], [7, 7])


class Cube(PyLayer):
    @staticmethod
    def forward(context, x, factor):
        context.save_for_backward(x)
        context.factor = factor
        return x**3

    @staticmethod
    def backward(context, grad):
        return grad * context.saved_tensor()[0] ** 2 * context.factor


@pytest.mark.parametrize("compiled", [lambda f: f, newir.jit.to_static])
def test_a_py_layer_brings_its_own_gradient(compiled):
    x = leaf(2)
    (first,) = newir.grad(compiled(lambda x: Cube.apply(x, 5))(x), x, create_graph=True)
    assert_close(first, 5 * random(2) ** 2)
    assert_close(newir.grad(first, x)[0], 10 * random(2))


def test_saved_tensors_can_be_packed():
    x, store = leaf(2), []
    hooks = newir.autograd.saved_tensors_hooks(
        lambda saved: store.append(saved.numpy()) or len(store) - 1, lambda place: newir.to_tensor(store[place])
    )
    with hooks:
        y = x.sin() + Cube.apply(x, 3)
    (x * x).sum()
    assert len(store) == 2
    y.backward()
    assert_close(x.grad, np.cos(random(2)) + 3 * random(2) ** 2)


def test_a_long_tape_is_walked_and_freed_without_recursion():
    x = leaf(1)
    for walk in (True, False):
        y = view = x
        for _ in range(100_000):
            y, view = y * 1.0, view.reshape([1])
        if walk:
            y.backward()
        del y, view
    assert x.grad.item() == 1


def test_a_tape_holds_no_cycle():
    gc.disable()
    try:
        x = leaf(2)
        y = x.exp().tanh()
        alive = weakref.ref(y), weakref.ref(x)
        del x, y
        assert [reference() for reference in alive] == [None, None]
    finally:
        gc.enable()


@pytest.mark.parametrize("compiled", [lambda f: f, newir.jit.to_static])
def test_a_gradient_that_is_held_follows_its_tensor_as_in_paddle(compiled):
    x = leaf(2)
    backward, clear = compiled(lambda: (x * 3).backward()), compiled(x.clear_grad)
    backward()
    held, seen = x.grad, []
    for step in (backward, clear, backward):
        step()
        seen.append(held.tolist())
    assert seen == [[6, 6], [0, 0], [0, 0]]

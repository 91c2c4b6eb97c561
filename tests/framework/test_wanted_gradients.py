"""What comes out of a branch or a loop wants a gradient in the runs in which it does eagerly."""

import pytest

import newir
from newir import static
from newir.jit import TraceWarning, to_static
from newir.static.nn import cond, while_loop
from support import assert_close

pytestmark = pytest.mark.filterwarnings("error::newir.jit.TraceWarning")


def tensors(*wants):
    return [newir.to_tensor([1.0 + n, 2.0], stop_gradient=not want) for n, want in enumerate(wants)]


def sometimes(n, a, b):
    return cond(n > 0, lambda: a * b, lambda: b * 2)


def repeated(n, body, y):
    return while_loop(lambda i, _: i < n, lambda i, y: (i + 1, *body(i, y)), [n * 0, y])[1:]


def test_an_attribute_and_a_written_argument():
    def flags(mode):
        layer, found = newir.nn.Identity(), []
        layer.inside = layer.after = newir.zeros([2])

        def function(n, a, b):
            cond(n > 1, lambda: setattr(layer, "inside", a * 2), lambda: setattr(layer, "inside", b * 2))
            layer.after = sometimes(n, a, b) + 1
            cond(n == 1, lambda: b.add_(a).ndim, lambda: b.ndim)

        function = mode(function)
        for n in (0, 1, 2, 0):
            function(newir.to_tensor(n), *(given := tensors(1, 0)))
            found.append([x.stop_gradient for x in (layer.inside, layer.after, given[1])])
        return found

    assert flags(to_static) == flags(lambda function: function)


def test_a_loaded_branch(tmp_path):
    newir.jit.save(sometimes, tmp_path / "f", [static.InputSpec([], "int64"), *[static.InputSpec([2])] * 2])
    loaded = newir.jit.load(tmp_path / "f")
    assert [loaded(newir.to_tensor(n), *tensors(1, 0)).stop_gradient for n in (0, 1)] == [True, False]


def test_results_on_which_all_runs_agree_may_be_asked_in_every_mode():
    def asked(n, a, b):
        def body(i, x, y):
            assert not x.stop_gradient
            return i + 1, x * y, y + 1

        found = [*cond(n > 0, lambda: (a * b, b), lambda: (a, b * 2)), sometimes(n, a, b) * a]
        found += while_loop(lambda i, *_: i < n, body, [n * 0, a, b])[1:]
        assert [x.stop_gradient for x in found] == [False, True, False, False, True]

    to_static(asked)(newir.to_tensor(0), *tensors(1, 0))
    with static.program_guard(static.Program()):
        asked(static.data("n", [], "int64"), *tensors(1, 0))


@pytest.mark.parametrize(
    "look", [lambda y: y.stop_gradient, lambda y: y.is_leaf, lambda y: y.grad_fn is None, lambda y: y.requires_grad_()]
)
def test_code_that_looks_is_warned_in_the_runs_where_it_was_misled(look):
    function = to_static(lambda *arguments: look(sometimes(*arguments) + 1))
    function(newir.to_tensor(1), *tensors(1, 0))
    with pytest.warns(TraceWarning, match="stop_gradient for False|clears the stop_gradient") as caught:
        function(newir.to_tensor(0), *tensors(1, 0))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda n, a, b: repeated(n, lambda _, y: [y * a * y.stop_gradient], b), "for False"),
        (lambda n, a, b: (y := sometimes(n, a, b), cond(n > 1, lambda: y.stop_gradient, lambda: False)), "for False"),
        (lambda n, a, b: repeated(n, lambda _, y: [y.requires_grad_().detach()], b), "clear that of its detach"),
        (lambda n, a, b: cond(n > 0, lambda: (b * 2).requires_grad_() * 2, lambda: b), "sets stop_gradient"),
        (lambda n, a, b: cond(n > 0, lambda: a.requires_grad_(False) * 2, lambda: b), "sets stop_gradient"),
    ],
)
def test_in_a_region_the_warning_comes_while_tracing(function, words):
    with pytest.warns(TraceWarning, match=words):
        to_static(function)(newir.to_tensor(1), *tensors(1, 0))


def test_a_static_program_warns_of_a_look_and_follows_a_setting():
    with static.program_guard(program := static.Program()):
        y = sometimes(static.data("n", [], "int64"), *tensors(1, 0))
        with pytest.warns(TraceWarning, match="for False"):
            assert not y.stop_gradient
        y.stop_gradient = False
        fetches = static.gradients(y * 3, y)
    assert_close(static.Executor().run(program, {"n": newir.to_tensor(0).numpy()}, fetches)[0], newir.full([2], 3.0))


@pytest.mark.parametrize("mode", [lambda function: function, to_static])
@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda y, loss: (y.register_hook(lambda grad: grad), None)[1], newir.GradientError),
        (lambda y, loss: newir.grad(loss, y), newir.ArgumentError),
    ],
)
def test_what_needs_a_gradient_raises_in_a_run_without(mode, use, error):
    function = mode(lambda n, a, b: use(y := sometimes(n, a, b), y * a))
    function(newir.to_tensor(1), *tensors(1, 0))
    with pytest.raises(error):
        function(newir.to_tensor(0), *tensors(1, 0))


@pytest.mark.parametrize("mode", [lambda function: function, to_static])
def test_a_gradient_is_retained_only_where_it_is_wanted(mode):
    @mode
    def function(n, a, b):
        (y := sometimes(n, a, b)).retain_grads()
        (y * a).sum().backward()
        return y

    assert [function(newir.to_tensor(n), *tensors(1, 0)).grad is None for n in (0, 1)] == [True, False]


@pytest.mark.parametrize("mode", [lambda function: function, to_static])
def test_a_leaf_inside_a_region_cuts_the_gradient(mode):
    def descend(_, y):
        inner = y.detach().requires_grad_()
        return [y - newir.grad(inner * inner, inner)[0] / 4]

    (a,) = tensors(1)
    mode(lambda n, a: repeated(n, descend, a)[0])(newir.to_tensor(2), a).sum().backward()
    assert a.grad.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("function", "is_stopped"),
    [(lambda x: x * 2, True), (lambda x: (x + 1).reshape([2, 1]), True), (lambda x: x * x, False), (newir.exp, False)],
)
def test_a_gradient_wants_one_only_if_it_reads_something_that_does(function, is_stopped):
    def slope(x, inner=function):
        return newir.grad(inner(x), x, create_graph=True)[0]

    x = newir.to_tensor([1.0, 2.0], stop_gradient=False)
    found = slope(x), to_static(slope)(x), slope(x, to_static(function))
    assert [y.stop_gradient for y in found] == [is_stopped] * 3

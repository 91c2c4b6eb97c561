"""What only a branch or a loop that does not run uses has no gradient, in any mode, and no optimizer moves it."""

from functools import partial
from itertools import product

import numpy as np
import pytest

import newir
from newir import static
from newir.jit import TraceWarning, to_static
from newir.static.nn import cond, switch_case, while_loop
from newir_core.ir import STORE
from newir_core.ir.clone import ops_needed_for
from support import assert_close, random

pytestmark = pytest.mark.filterwarnings("error::newir.jit.TraceWarning")


def repeated(n, body, *variables):
    return while_loop(lambda i, *_: i < n, lambda i, *xs: (i + 1, *body(i, *xs)), [n * 0, *variables])[1:]


def branch(n, a, b, c):
    return cond(n > 0, lambda: a * b, lambda: a * c)


def steep_before_the_branch(n, a, b, c):
    root = (b - b.detach()).sqrt()
    return cond(n > 5, lambda: root, lambda: a * 2) + cond(n == 1, lambda: root.detach() + b * c, lambda: a)


def unused_result(n, a, b, c):
    return cond(n > 0, lambda: (a * b, c), lambda: (c * 2, a))[0]


def one_after_another(n, a, b, c):
    first = cond(n > 1, lambda: a * 2, lambda: b * 3)
    return cond(n % 2 == 0, lambda: first.exp(), lambda: c.sin())


def nested(n, a, b, c):
    return switch_case(n, [lambda: a * a, lambda: b * b, lambda: cond(a.sum() < 99, lambda: a * c, lambda: b * 1)])


def detached(n, a, b, c):
    return cond(n > 0, lambda: a.detach() * b, lambda: a * c.detach())


def written(n, a, b, c):
    y = a * 1
    cond(n > 1, lambda: (y.multiply_(b), None)[1])
    return y


def overwritten(n, a, b, c):
    y = a * 1
    cond(n > 1, lambda: (y.copy_(b.detach()), None)[1])
    return y + c


def loop(n, a, b, c):
    return repeated(n, lambda _, y: [(y * b).sin()], a)[0]


def loop_that_shifts(n, a, b, c):
    return repeated(n, lambda _, x, y, z: (y * 2, z * 2, z.detach()), a, b, c)[0]


def loop_with_a_branch(n, a, b, c):
    return repeated(n, lambda i, y: [cond(i == 1, lambda: y * b, lambda: cond(i == 2, lambda: c * 1, lambda: y))], a)[0]


def loop_in_a_loop(n, a, b, c):
    return repeated(n, lambda i, y: repeated(i, lambda _, z: [z * b], y), a)[0]


FUNCTIONS = [
    *(branch, steep_before_the_branch, unused_result, one_after_another, nested, detached, written, overwritten),
    *(loop, loop_that_shifts, loop_with_a_branch, loop_in_a_loop),
]


def weights():
    return [newir.nn.Parameter(newir.to_tensor(random(2) + shift)) for shift in range(3)]


def assert_same_gradients(got, want):
    assert [grad is None for grad in got] == [grad is None for grad in want]
    for a, b in zip(got, want, strict=True):
        if b is not None:
            assert_close(a, b)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_gradients_are_none_where_eager_ones_are(function):
    def whole(*arguments):
        function(*arguments).sum().backward()

    compiled = to_static(function)
    modes = [whole, to_static(whole), lambda *arguments: compiled(*arguments).sum().backward()]
    for n in range(4):
        found = []
        for mode in modes:
            mode(newir.to_tensor(n), *(params := weights()))
            found.append([param.grad for param in params])
        for got in found[1:]:
            assert_same_gradients(got, found[0])


def under_no_grad(n, a, b, c):
    return cond(n > 0, newir.no_grad()(lambda: a * b), lambda: b * c)


def loop_after_a_loop(n, a, b, c):
    (first,) = repeated(n - 1, lambda _, y: [y * b], a)
    return repeated(n, lambda i, y: [cond(i == 2, lambda: y.detach() + c, lambda: y * 2)], first)[0]


@pytest.mark.parametrize("function", [*FUNCTIONS, under_no_grad, loop_after_a_loop])
def test_results_want_a_gradient_where_eager_ones_do(function):
    def whole(n, a, b, c):
        y = function(n, a, b, c)
        return y, y[:1], y.exp() + b

    compiled = to_static(whole)
    for trained, n in product(range(3), range(4)):
        given = [x if number == trained else x.detach() for number, x in enumerate(weights())]
        want, got = ([y.stop_gradient for y in f(newir.to_tensor(n), *given)] for f in (whole, compiled))
        assert got == want, (trained, n)


def test_a_loop_is_not_run_again_for_flags_that_one_turn_settles():
    def loss(n, a, b, c):
        return repeated(n, lambda _, x, y: (x * a + y, y * b), c.detach(), c.detach())[0].sum()

    a, b, c = weights()
    with static.program_guard(program := static.Program()):
        newir.optimizer.SGD(0.1, [a]).minimize(loss(static.data("n", [], "int64"), a, b, c))
    stores = [op.operand(0) for op in program.ops if op.name == STORE]
    assert [op.name for op in ops_needed_for(program, stores)].count("pd_op.while_grad") == 1


def test_second_derivatives_are_none_where_eager_ones_are():
    def function(n, a, b, c):
        inner = b.sin()
        return cond(n > 0, lambda: inner * c, lambda: a * a) + b.cos() * a.detach()

    def second(function, n):
        params = weights()
        first = newir.grad(function(newir.to_tensor(n), *params), params, create_graph=True, allow_unused=True)
        return newir.grad([grad for grad in first if grad is not None], params, allow_unused=True)

    compiled = to_static(function)
    for n in range(2):
        assert_same_gradients(second(compiled, n), second(function, n))


def with_step(optimizer, loss, set_to_zero):
    loss.backward()
    optimizer.step()
    optimizer.clear_grad(set_to_zero)


def with_clipping(optimizer, loss):
    loss.backward()
    newir.nn.utils.clip_grad_norm_(optimizer._parameter_list, 0.1)
    optimizer.minimize(loss)
    optimizer.clear_grad(False)


def with_minimize(optimizer, loss):
    optimizer.minimize(loss)


OPTIMIZERS = [
    partial(newir.optimizer.AdamW, 0.1, weight_decay=0.5, grad_clip=newir.nn.ClipGradByGlobalNorm(0.5)),
    partial(newir.optimizer.Momentum, 0.1, weight_decay=0.5),
]
CHOICES = [0, 0, 1, 0, 3, 2, 0]


def trained(new_optimizer, update, mode):
    params = weights()
    optimizer = new_optimizer(parameters=params)
    step = mode(lambda n: update(optimizer, one_after_another(n, *params).sum()))
    history = []
    for n in CHOICES:
        step(newir.to_tensor(n))
        history.append((newir.stack(params).numpy(), [param.grad is None for param in params]))
    return history


def as_program(step):
    with static.program_guard(program := static.Program()):
        step(static.data("n", [], "int64"))
    return lambda n: static.Executor().run(program, {"n": n.numpy()}, [])


@pytest.mark.parametrize("new_optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    ("update", "mode"),
    [
        (partial(with_step, set_to_zero=True), to_static),
        (partial(with_step, set_to_zero=False), to_static),
        (with_clipping, to_static),
        (with_minimize, to_static),
        (with_minimize, as_program),
    ],
)
def test_an_optimizer_passes_over_them(new_optimizer, update, mode):
    eager = trained(new_optimizer, update, lambda step: step)
    assert_close(eager[1][0][[0, 2]], newir.stack(weights())[[0, 2]])
    for got, want in zip(trained(new_optimizer, update, mode), eager, strict=True):
        assert_close(got[0], want[0])
        assert got[1] == want[1]


def test_a_loss_scaler_passes_over_them():
    params, scaler = weights(), newir.amp.GradScaler()
    optimizer = OPTIMIZERS[0](parameters=params)

    @to_static
    def step(n):
        scaler.scale(branch(n, *params).sum()).backward()
        scaler.step(optimizer)
        scaler.update()

    step(newir.to_tensor(0))
    assert [np.array_equal(a, b) for a, b in zip(params, weights(), strict=True)] == [False, True, False]


def test_gradients_add_up_over_calls_and_a_hook_makes_none_appear():
    def gradients(mode):
        params = weights()
        params[1].register_hook(lambda grad: grad + 1)
        step = mode(lambda n: branch(n, *params).sum().backward())
        for n in (0, 1, 0):
            step(newir.to_tensor(n))
            yield [None if param.grad is None else param.grad.clone() for param in params]

    for got, want in zip(gradients(to_static), gradients(lambda step: step), strict=True):
        assert_same_gradients(got, want)


def read_grad(loss, params):
    loss.backward()
    return params[1].grad


def with_new_pairs(loss, params, optimizer):
    optimizer.apply_gradients([(param, grad * 2) for param, grad in optimizer.backward(loss, parameters=params[:2])])


@pytest.mark.parametrize(
    "look",
    [
        lambda loss, params, _: read_grad(loss, params),
        lambda loss, params, _: newir.grad(loss, params[1], allow_unused=True),
        with_new_pairs,
    ],
)
def test_code_that_could_have_seen_none_is_warned_in_that_run(look):
    params = weights()
    optimizer = newir.optimizer.SGD(0.1, parameters=params)
    step = to_static(lambda n: look(branch(n, *params).sum(), params, optimizer))
    step(newir.to_tensor(1))
    optimizer.clear_grad(False)
    with pytest.warns(TraceWarning, match="zeros, and not None") as caught:
        step(newir.to_tensor(0))
    assert caught[0].filename == __file__


class Pair(newir.autograd.PyLayer):
    @staticmethod
    def forward(context, x):
        context.set_materialize_grads(False)
        return x * 1, x * 2

    @staticmethod
    def backward(context, first, second):
        return first if second is None else first + 2 * second


def test_a_py_layer_that_could_have_seen_none_is_warned_in_that_run():
    def function(n, x):
        first, second = Pair.apply(x)
        return cond(n > 0, lambda: first + second, lambda: first)

    compiled, x = to_static(function), weights()[0]
    compiled(newir.to_tensor(1), x).backward()
    with pytest.warns(TraceWarning, match="zeros, and not None"):
        compiled(newir.to_tensor(0), x).backward()
    assert x.grad.tolist() == [4, 4]


@pytest.mark.parametrize("mode", [lambda function: function, to_static])
def test_grad_refuses_an_input_that_this_run_does_not_use(mode):
    params = weights()
    function = mode(lambda n: newir.grad(branch(n, *params), params[:2]))
    assert_close(function(newir.to_tensor(1))[1], params[0])
    with pytest.raises(newir.ArgumentError, match="input 1 does not affect"):
        function(newir.to_tensor(0))


def test_a_hook_writes_only_in_runs_with_its_gradient():
    params, calls = weights(), newir.zeros([])
    params[1].register_hook(lambda grad: grad + 0 * calls.add_(newir.ones([])))
    step = to_static(lambda n: branch(n, *params).sum().backward())
    for n in (0, 1, 0, 1):
        step(newir.to_tensor(n))
    assert calls.item() == 2

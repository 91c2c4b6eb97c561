"""In a static program, a branch or a loop, a write to what a gradient reads raises where it does eagerly."""

import numpy as np
import pytest

import newir
from newir import nn, static
from newir.jit import to_static
from newir.static.nn import cond, while_loop
from support import assert_close


def twice(body, *variables):
    return while_loop(lambda i, *_: i < 2, lambda i, *xs: (i + 1, *body(*xs)), [0, *variables])[1:]


def taken(x, function):
    return cond(x.sum() > 0, function, lambda: x)


def plain(x, c):
    return x * c, c.scale_(2)


def inside_a_branch(x, c):
    return [taken(x, lambda: x.exp().scale_(2))]


def after_a_branch(x, c):
    return taken(x, lambda: x * c[:1]), c.scale_(2)


def in_a_later_branch(x, c):
    return taken(x, lambda: x * c), taken(x, lambda: c.scale_(2))


def after_a_branch_in_a_loop(x, c):
    return *twice(lambda y: [taken(y, lambda: y * c)], x), c.scale_(2)


def in_the_next_turn(x, c):
    return twice(lambda y: [y * c.scale_(2)], x)


def a_variable_in_the_next_turn(x, c):
    return twice(lambda y, z: [y * z.scale_(2), z], x, c)


def a_first_variable(x, c):
    return *twice(lambda y, z: [y * z, z + 1], x, c), c.scale_(2)


def a_later_variable(x, c):
    return *twice(lambda y, z: [y * z, c], x, c + 1), c.scale_(2)


def holding(x):
    layer = nn.Identity()
    layer.state = x
    return layer


def an_attribute_that_a_loop_has_made(x, c):
    layer = holding(x * 1)
    twice(lambda: setattr(layer, "state", layer.state.exp()) or ())
    return [layer.state.scale_(2)]


def an_attribute_that_a_loop_has_replaced(x, c):
    layer = holding(first := x * 1)
    twice(lambda: setattr(layer, "state", layer.state.sin()) or ())
    return layer.state, first.scale_(2)


def before_a_second_derivative(x, c):
    return *newir.grad((hidden := x * 1).sin(), x, create_graph=True), hidden.scale_(2)


def before_a_branchs_second_derivative(x, c):
    hidden = x * 1
    return *newir.grad(taken(x, hidden.sin), x, create_graph=True), hidden.scale_(2)


FAULTS = {
    **dict.fromkeys([plain, after_a_branch, in_a_later_branch, after_a_branch_in_a_loop], "multiply"),
    **dict.fromkeys([in_the_next_turn, a_variable_in_the_next_turn, a_first_variable, a_later_variable], "multiply"),
    **dict.fromkeys([inside_a_branch, an_attribute_that_a_loop_has_made], "exp"),
    **dict.fromkeys([an_attribute_that_a_loop_has_replaced, before_a_second_derivative], "sin"),
    before_a_branchs_second_derivative: "sin",
}


def not_read(x, c):
    return taken(x, lambda: (x + c).scale_(2)), c.scale_(2)


def written_first(x, c):
    return [taken(x, lambda: x * c.scale_(2))]


def in_the_other_branch(x, c):
    return [cond(x.sum() > 0, lambda: x * c, lambda: x + c.scale_(2))]


def a_result(x, c):
    return [taken(x, x.exp).scale_(2)]


def an_unused_result(x, c):
    return twice(lambda y, _: cond(y.sum() > 0, lambda: (y * 2, y.exp().scale_(2)), lambda: (y, y)), x, x * 1)


def only_the_last_turn_counts(x, c):
    return twice(lambda _, z: [x * z.scale_(2), z], x * 1, c)


def a_factor_that_wants_no_gradient(x, c):
    return twice(lambda total, y, z: [total + taken(y, lambda: y * z), y.add_(x), z + 1], x * 0, x * 1, c)


def an_index_that_counts_on(x, c):
    return twice(lambda y, i: [y * x[i], newir.increment(i)], x, newir.zeros([], "int64"))


def an_assignment(x, c):
    layer = holding(x * 1)
    twice(lambda: setattr(layer, "state", layer.state.sin() * x) or ())
    return [layer.state.scale_(2)]


HARMLESS = [
    *(not_read, written_first, in_the_other_branch, a_result, an_unused_result, only_the_last_turn_counts),
    *(a_factor_that_wants_no_gradient, an_index_that_counts_on, an_assignment),
]


def leaf():
    return newir.to_tensor([1.0, 2.0], stop_gradient=False)


def eagerly(function):
    return newir.grad(function(x := leaf(), newir.full([2], 3.0))[0], x)[0]


def as_a_step(function):
    return to_static(eagerly)(function)


def as_a_call(function):
    return eagerly(to_static(function))


def as_a_program(function):
    with static.program_guard(program := static.Program()):
        x = static.data("x", [None])
        x.stop_gradient = False
        fetches = static.gradients(function(x, newir.full([2], 3.0))[0], x)
    return static.Executor().run(program, {"x": leaf().numpy()}, fetches)[0]


@pytest.mark.parametrize("mode", [eagerly, as_a_step, as_a_call, as_a_program])
@pytest.mark.parametrize("function", FAULTS)
def test_every_mode_names_the_op(function, mode):
    with pytest.raises(newir.GradientError, match=rf"{FAULTS[function]}(_grad)? saved"):
        mode(function)


@pytest.mark.parametrize("mode", [as_a_step, as_a_call, as_a_program])
@pytest.mark.parametrize("function", HARMLESS)
def test_what_works_eagerly_works_in_every_mode(function, mode):
    assert_close(mode(function), eagerly(function))


@pytest.mark.parametrize("mode", [lambda function: function, to_static])
def test_a_write_after_the_call(mode):
    x, read, unread = leaf(), newir.ones([2]), newir.ones([2])
    (y,) = mode(lambda x: twice(lambda y: [y * read + unread], x))(x)
    unread.scale_(2)
    y.backward(retain_graph=True)
    read.scale_(2)
    with pytest.raises(newir.GradientError, match="multiply saved its operand 1"):
        y.backward()


def trained(in_program, steps):
    newir.seed(1)
    net = nn.Sequential(nn.Linear(2, 2), nn.Dropout(0.5), nn.BatchNorm1D(2), nn.Linear(2, 2))
    first, second = (newir.optimizer.SGD(0.1, net[n].parameters()) for n in (0, 3))
    x = np.float32([[1, 2], [4, 3], [0, 5]])

    def loss():
        return twice(lambda y: [net(y)], newir.to_tensor(x))[0].square().mean()

    if in_program:
        with static.program_guard(program := static.Program()):
            steps(loss, first, second)
        static.Executor().run(program, {}, [])
    else:
        steps(loss, first, second)
    return net.state_dict().values()


def test_each_minimize_after_a_forward_pass_of_its_own():
    def steps(loss, first, second):
        first.minimize(loss())
        second.minimize(loss())

    for got, want in zip(trained(True, steps), trained(False, steps), strict=True):
        assert_close(got, want)


def test_two_steps_after_both_gradients():
    def steps(loss, first, second):
        pairs = first.backward(loss()), second.backward(loss())
        second.apply_gradients(pairs[1])
        first.apply_gradients(pairs[0])

    for got, want in zip(trained(True, steps), trained(False, steps), strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("in_program", [False, True])
def test_a_minimize_that_needs_weights_from_before_another(in_program):
    def steps(loss, first, second):
        one, other = loss(), loss()
        second.minimize(one)
        first.minimize(other)

    with pytest.raises(newir.GradientError, match="linear saved"):
        trained(in_program, steps)


@pytest.mark.parametrize(("function", "name"), [(newir.sin, "sin"), (lambda x: taken(x, x.sin), "if")])
def test_the_ops_of_a_parsed_program(function, name):
    with static.program_guard(program := static.Program()):
        function(static.data("x", [2]) + 1)
    with static.program_guard(parsed := newir.pir.parse(str(program))):
        x, y = parsed.ops[0].result(), parsed.ops[-1].result()
        y.scale_(2)
        static.gradients(y, x)
        next(op for op in parsed.ops if op.name == "pd_op.add").result().scale_(2)
        with pytest.raises(newir.GradientError, match=f"{name} saved its operand"):
            static.gradients(y, x)

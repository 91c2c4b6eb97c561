"""A compiled function must do all that the eager one does, or say that it cannot."""

import copy
import dataclasses
import gc
import weakref
from collections import namedtuple

import numpy as np
import pytest

import newir
from newir import nn
from newir.jit import TraceWarning, to_static
from newir.nn import functional as F
from newir.static import InputSpec
from support import assert_close, compile_events, random


def tensor(*shape, seed=0, grad=False):
    return newir.to_tensor(random(*shape, seed=seed), stop_gradient=not grad)


def network():
    newir.seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1D(8), nn.ReLU(), nn.Dropout(0.25), nn.Linear(8, 3))


def both_ways(scenario):
    """The scenario gets a decorator, and returns what it saw."""
    got, want = scenario(to_static), scenario(lambda function, *_: function)
    assert len(got) == len(want)
    for a, b in zip(got, want, strict=True):
        assert_close(a, b) if b is not None else np.testing.assert_equal(a, None)


def test_one_program_serves_every_size_of_an_unknown_dimension():
    f = to_static(lambda x: (x.reshape([x.shape[0], 2, 2]).sum(1) / x.shape[0], x.shape[0]), [InputSpec([None, 4])])
    f(tensor(2, 4))
    with newir.profile() as profile:
        y, rows = f(tensor(5, 4))
    assert_close(y, random(5, 4).reshape(5, 2, 2).sum(1) / 5)
    assert (rows, compile_events(profile)) == (5, [])


def test_python_that_needs_a_size_gets_the_real_one():
    f = to_static(lambda x: sum(x[n] * n for n in range(x.shape[0])), [InputSpec([None, 2])])
    for rows in (2, 3):
        assert_close(f(tensor(rows, 2)), (random(rows, 2) * np.arange(rows, dtype="float32")[:, None]).sum(0))


def test_an_unknown_size_is_an_int_to_users_code():
    @to_static(input_spec=[InputSpec([None])])
    def scaled(x):
        return x * x.shape[0] if isinstance(x.shape[0], int) else x

    assert [scaled(newir.ones([size])).sum().item() for size in (2, 3)] == [4, 9]


def test_an_except_hides_no_error_of_tracing():
    def guarded(risky):
        def function(x):
            try:
                return risky(x)
            except Exception:
                return -x

        return to_static(function, [InputSpec([None])])

    assert guarded(lambda x: x * len(range(x.shape[0])))(newir.ones([2])).tolist() == [2, 2]
    for risky, message in [(lambda x: x if x.sum() > 0 else None, "cond"), (lambda x: x * x.sum().item(), "elements")]:
        with pytest.raises(newir.ModeError, match=message):
            guarded(risky)(newir.ones([2]))


def test_an_unknown_size_may_be_a_one_that_broadcasts():
    def scenario(compiled):
        f = compiled(lambda x, y: x * y, [InputSpec([None]), InputSpec([None])])
        x, y = tensor(1, grad=True), tensor(3, grad=True)
        f(x, y).sum().backward()
        return f(y, y + 1), x.grad, y.grad

    both_ways(scenario)


def test_an_input_that_does_not_fit_its_spec_is_pointed_out():
    with pytest.warns(TraceWarning, match="does not fit"):
        assert to_static(lambda x: x + 1, [InputSpec([None, 4])])(tensor(3)).shape == [3]


Pair = namedtuple("Pair", "a b")


@dataclasses.dataclass
class Box:
    content: object


def test_arguments_and_results_keep_their_structure():
    f = to_static(lambda pair, box, scale=1: {"p": Pair(pair.b * scale, None), "b": Box([box.content + 1, "text"])})
    for scale in (2, 3.5):
        result = f(Pair(None, tensor(2)), Box(random(2)), scale=scale)
        assert_close(result["p"].a, random(2) * np.float32(scale))
        assert_close(result["b"].content[0], random(2) + 1)
        assert (result["p"].b, result["b"].content[1]) == (None, "text")


def test_writes_to_arguments_and_views_reach_the_caller():
    def scenario(compiled):
        @compiled
        def f(x, y):
            x.add_(y)
            x[0] = 7
            return x, x[1], y.detach()

        base, y = tensor(2, 3, 2), tensor(2, seed=1)
        x = base[1]
        same, row, twin = f(x, y)
        assert same is x
        row.scale_(2)
        twin.zero_()
        return base, y

    both_ways(scenario)


def test_one_tensor_under_two_names_stays_one():
    def scenario(compiled):
        w, other = tensor(2), tensor(2, seed=1)
        f, g = compiled(lambda a, b: a.add_(b) * b), compiled(lambda a: a.scale_(2) + w)
        return f(other, other), f(other, w), g(other), g(w), g(other), w, other

    both_ways(scenario)


def test_writing_to_one_of_two_overlapping_inputs_is_refused():
    x = tensor(2, 2)
    with pytest.raises(newir.UnsupportedError, match="shares its elements"):
        to_static(lambda a, b: a.add_(b) + b)(x, x[0])
    assert_close(x, random(2, 2))


def test_a_whole_training_step_follows_rates_modes_and_reloaded_weights():
    def scenario(compiled):
        net = network()
        rate = newir.optimizer.lr.ExponentialDecay(0.1, 0.5)
        optimizer = newir.optimizer.Momentum(rate, parameters=net.parameters())
        start = {name: x.numpy() for name, x in net.state_dict().items()}

        @compiled
        def step(x, y):
            loss = F.cross_entropy(net(x), y)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            return loss

        losses, x, y = [], tensor(6, 4), newir.arange(6) % 3
        for change in [None, rate.step, net.eval, lambda: net.set_state_dict(start), net.train, None]:
            change and change()
            losses.append(step(x, y))
        return *losses, *net.state_dict().values(), net[0].weight.grad

    both_ways(scenario)


def test_gradients_accumulate_across_compiled_and_eager_code():
    def scenario(compiled):
        w, x = tensor(3, grad=True), tensor(3, seed=1, grad=True)
        accumulate = compiled(lambda h: (h * w).sum().backward())
        read = compiled(lambda: w.grad * 2)
        accumulate(x.sin())
        first = read()
        (w * w).sum().backward()
        accumulate(x.cos())
        return first, read(), w.grad, x.grad

    both_ways(scenario)


@pytest.mark.parametrize("training", [True, False])
def test_gradients_flow_through_a_compiled_layer(training):
    def scenario(compiled):
        net, x = compiled(network(), [InputSpec([None, 4])]).train(training), tensor(6, 4, grad=True)
        net[0].weight.register_hook(lambda grad: grad * 3)
        loss = (net(x.tanh()) ** 2).sum() + net(x[:4]).sum()
        loss.backward()
        return loss, x.grad, *(parameter.grad for parameter in net.parameters()), net[1]._mean

    both_ways(scenario)


def test_gradients_of_gradients_flow_through_a_compiled_function():
    def scenario(compiled):
        x, w = tensor(2, 2, grad=True), tensor(2, 2, seed=1, grad=True)
        (first,) = newir.grad(compiled(lambda x: (x @ w).sin() * x.detach())(x), x, create_graph=True)
        return first, *newir.grad((first**2).sum(), [x, w])

    both_ways(scenario)


def test_a_second_backward_is_refused_as_it_is_eagerly():
    x = tensor(2, grad=True)
    y = to_static(lambda x: x * x)(x)
    y.backward()
    with pytest.raises(newir.GradientError, match="retain_graph"):
        y.backward()


def test_folded_weights_follow_their_parameters():
    def scenario(compiled):
        net, x, seen = compiled(network()).eval(), tensor(2, 4), []
        with newir.no_grad():
            for change in [lambda: None, lambda: net[0].weight.scale_(2), lambda: net[1]._mean.fill_(1)]:
                change()
                seen.append(net(x))
        return seen

    both_ways(scenario)


def test_one_seed_gives_the_same_draws():
    def scenario(compiled):
        f = compiled(lambda: newir.rand([3]) + newir.randn([3]))
        newir.seed(5)
        return f(), newir.rand([3]), f()

    both_ways(scenario)


FACTOR = 1.0


def test_python_values_that_a_function_reads_take_effect(monkeypatch):
    class Scaler(nn.Layer):
        def __init__(self):
            super().__init__()
            self.scale, self.settings = 1.0, {"shifts": [0.0]}

        @to_static
        def forward(self, x):
            return x * self.scale * FACTOR + self.settings["shifts"][0] + newir.to_tensor(table) + offset

    layer, x, table, offset = Scaler(), newir.ones([1]), np.zeros(1, "float32"), 0
    seen = [layer(x).item()]
    layer.scale = 2.0
    seen.append(layer(x).item())
    monkeypatch.setitem(globals(), "FACTOR", 3.0)
    seen.append(layer(x).item())
    layer.settings["shifts"][0] = 10.0
    seen.append(layer(x).item())
    table += 100
    seen.append(layer(x).item())
    offset = 1000
    assert [*seen, layer(x).item()] == [1, 2, 6, 16, 116, 1116]


def test_a_tensor_that_is_rebound_carries_over_to_the_next_call():
    class Average(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("mean", newir.zeros([2]))

        def forward(self, x):
            self.mean = 0.5 * self.mean + x
            return self.mean * 1

    def scenario(compiled):
        layer = compiled(Average())
        return layer(tensor(2)), layer(tensor(2)), layer.state_dict()["mean"]

    both_ways(scenario)


@pytest.mark.parametrize("effect", ["calls.append(1)", "np.random.rand()", "items.pop()"])
def test_a_side_effect_in_python_is_pointed_out(effect):
    function = eval(f"lambda x, items: ({effect}, x)[1] + 1", {"calls": [], "np": np, "__name__": "user"})
    with pytest.warns(TraceWarning, match="runs only when it is traced"):
        to_static(function)(tensor(2), [1])


def test_a_python_branch_on_a_traced_value_names_its_line_and_the_cure():
    @to_static
    def f(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(newir.ModeError, match=r"(?s)return x if x.sum\(\) > 0.*static.nn.cond"):
        f(tensor(2))
    assert newir.in_dynamic_mode()


def test_a_leaked_value_says_where_it_was_made():
    leaked = []

    @to_static
    def f(x):
        leaked.append(x.exp())
        return x

    with pytest.warns(TraceWarning, match="changes leaked"):
        f(tensor(2))
    for use in (lambda x: x + 1, lambda x: x.numpy(), to_static(lambda x: x), lambda x: to_static(lambda: x)()):
        with pytest.raises(newir.ModeError, match=r"(?s)leaked.*leaked.append\(x.exp\(\)\)"):
            use(leaked[0])


def test_a_copy_of_a_compiled_layer_has_its_own_weights_and_neither_outlives_its_users():
    net, x = to_static(nn.Linear(2, 2)), tensor(1, 2)
    before = net(x)
    twin = copy.deepcopy(net)
    twin.weight.set_value(np.zeros((2, 2), "float32"))
    assert_close(twin(x), np.zeros((1, 2), "float32"))
    assert_close(net(x), before)
    weight = weakref.ref(twin.weight)
    del twin
    gc.collect()
    assert weight() is None


def test_compiled_functions_nest_and_show_their_program():
    inner = to_static(lambda x: x.exp())
    outer = to_static(lambda x: inner(x) + 1)
    assert_close(outer(tensor(2)), np.exp(random(2)) + 1)
    assert [op.name for op in outer.main_program.ops if op.operands] == ["pd_op.exp", "pd_op.add", "pd_op.fetch"]


def chained(x, w):
    first = (x * w).sin()
    first.register_hook(lambda grad: grad * 2)
    view = x.reshape([1, -1])
    second = first * first + view.exp()[0]
    return second.sum() * first.sum(), first, view, second


def test_grad_sees_the_paths_between_results():
    def scenario(compiled):
        x, w = tensor(3, grad=True), tensor(3, seed=1, grad=True)
        loss, first, view, second = compiled(chained)(x, w)
        found = newir.grad([loss, first], [first, second, view, w], create_graph=True)
        barred = newir.grad(loss, [x], retain_graph=True, no_grad_vars=[second])
        return *found, *barred, *newir.grad(second, first, retain_graph=True), *newir.grad(found[0].sum(), [x, first])

    both_ways(scenario)


def test_hooks_see_and_change_the_paths_between_results():
    def scenario(compiled):
        x, w, seen = tensor(3, grad=True), tensor(3, seed=1, grad=True), []
        loss, first, view, second = compiled(chained)(x, w)
        second.register_hook(lambda grad: seen.append(grad) or grad * 3)
        first.register_hook(lambda grad: grad + 1)
        first.retain_grads(), view.retain_grads()
        (loss + first.sum()).backward()
        return *seen, first.grad, view.grad, x.grad, w.grad

    both_ways(scenario)


def test_results_hold_the_gradients_that_the_function_asked_for():
    def scenario(compiled):
        @compiled
        def forward(x):
            leaf = x * 2
            leaf.stop_gradient = False
            leaf.register_hook(lambda grad: grad * 3)
            inner = leaf.sin()
            inner.retain_grads()
            return leaf, inner, (inner * leaf).sum()

        @compiled
        def whole(x):
            *holders, loss = forward(x)
            loss.backward()
            return holders

        leaf, inner, loss = forward(tensor(2))
        loss.backward()
        assert leaf.is_leaf
        return [x.grad for x in (leaf, inner, *whole(tensor(2)))]

    both_ways(scenario)


@pytest.mark.parametrize("shape", [(1, 3), (2, 3)])
@pytest.mark.parametrize("is_argument", [False, True])
def test_a_reshape_is_a_view_at_the_sizes_where_it_is_one_eagerly(shape, is_argument):
    def function(x):
        y = x if is_argument else x + 0
        y.T.reshape([-1])[0] = 7
        return x.sum() if is_argument else y.sum()

    compiled = newir.jit.to_static(function, [newir.static.InputSpec([None, None])])
    x = newir.zeros(shape)
    assert compiled(x).item() == (7 if shape[0] == 1 else 0)
    assert x.sum().item() == (7 if shape[0] == 1 and is_argument else 0)


@pytest.mark.parametrize(("count", "expected"), [(0, []), (2, [1, 1]), (5, [1, 1, 0, 1, 0])])
def test_a_write_to_a_slice_that_data_may_leave_empty(count, expected):
    @newir.jit.to_static
    def marked(x):
        y = x[x > 0]
        y[2::2] = 0
        return y

    assert marked((newir.arange(6) < count).astype("float32")).tolist() == expected


@pytest.mark.parametrize(("shape", "expected"), [([2, 0, 3], [1, 2, 0, 3]), ([4, 5, 0], [2, 2, 5, 0])])
def test_an_empty_size_stays_empty_where_a_reshape_moves_it(shape, expected):
    def split(x):
        return x.reshape([-1, 2, *x.shape[1:]])

    compiled = newir.jit.to_static(split, [newir.static.InputSpec([None] * 3)])
    assert split(newir.zeros(shape)).shape == compiled(newir.zeros(shape)).shape == expected


def test_a_later_0_in_the_shape_of_a_tensor_that_may_be_empty_warns():
    compiled = newir.jit.to_static(lambda x: x.reshape([-1, 0]), [newir.static.InputSpec([None, 6])])
    with pytest.warns(newir.jit.TraceWarning, match="this 0 copies"):
        assert compiled(newir.zeros([2, 6])).shape == [2, 6]

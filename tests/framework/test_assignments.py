"""Assigning a tensor to a variable or an attribute means in a program what it means eagerly."""

from types import SimpleNamespace

import numpy as np
import pytest

import newir
from newir import nn, static
from newir.jit import to_static
from newir.static import InputSpec
from newir.static.nn import cond, while_loop

pytestmark = pytest.mark.filterwarnings("error::newir.jit.TraceWarning")


def number(value, grad=False):
    return newir.to_tensor([float(value)], stop_gradient=not grad)


def as_eager(scenario):
    got, want = ([x.tolist() for x in scenario(compiled)] for compiled in (to_static, lambda f, *_: f))
    assert got == want


@pytest.mark.parametrize("make", [nn.Identity, SimpleNamespace, lambda: type("Class", (), {})])
def test_other_names_for_the_old_tensor_keep_its_elements(make):
    def scenario(compiled):
        holder = make()
        holder.mean = number(8)

        @compiled
        def f(x):
            holder.mean = 0.5 * holder.mean + x

        history = []
        for n in range(6):
            history.append(holder.mean)
            f(number(n))
        assert getattr(f, "_trace_count", 1) <= 2
        return *history, holder.mean

    as_eager(scenario)


def test_a_tensor_that_the_function_also_reaches_by_another_name_stays_there():
    def scenario(compiled):
        total = first = number(1)

        @compiled
        def f(x):
            nonlocal total
            total = total + first * x
            return total

        return *[f(number(n)) for n in range(2, 6)], first

    as_eager(scenario)


class Memory(nn.Layer):
    def __init__(self):
        super().__init__()
        self.now = self.before = number(1)
        self.pair, self.cache = None, {}

    def forward(self, x):
        self.before, self.now = self.now, self.now + x * self.before
        a, b = self.pair or (x, x)
        self.pair = (b, a + b)
        self.cache["all"] = newir.concat([self.cache.get("all", x), x])
        self.latest = self.now * 2
        return self.before


def test_state_may_start_as_nothing_be_nested_move_and_grow():
    def scenario(compiled):
        layer = compiled(Memory())
        return *[layer(number(n)) for n in range(1, 6)], *layer.pair, layer.cache["all"], *layer.buffers()

    as_eager(scenario)


class Average(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", number(4))

    def forward(self, x):
        old = self.mean
        if self.training:
            self.mean = 0.5 * self.mean + x
        return old * 100 + self.mean


def test_a_trace_that_only_reads_the_variable_follows_it_without_tracing_again():
    def scenario(compiled):
        layer, seen = compiled(Average()), []
        for n in range(8):
            seen += [layer.train()(number(n)), layer.eval()(number(0))]
        assert getattr(layer.forward, "_trace_count", 1) <= 3
        layer.mean = number(-1)
        return *seen, layer(number(0)), layer.train()(number(1)), layer.state_dict()["mean"]

    as_eager(scenario)


def test_gradients_pass_from_call_to_call():
    def scenario(compiled):
        layer, xs = compiled(Average()), [number(n, grad=True) for n in range(4)]
        [layer(x) for x in xs][-1].backward()
        return [x.grad for x in xs]

    as_eager(scenario)


def test_a_stored_tensor_may_have_any_size_unless_python_reads_that():
    notes = SimpleNamespace(last=newir.ones([1]))
    store = to_static(lambda x: setattr(notes, "last", x * 2) or notes.last + 1, [InputSpec([None])])
    measure = to_static(lambda: newir.full([], notes.last.shape[0]))
    for size in (2, 3, 4):
        store(newir.ones([size]))
        assert (notes.last.tolist(), measure().item()) == ([2] * size, size)
    assert store._trace_count == 1


def test_a_computed_weight_can_be_read_after_the_call():
    layer = to_static(nn.utils.weight_norm(nn.Linear(1, 1)))
    net = to_static(lambda x: layer(x))
    assert net(number(1)).item() == pytest.approx(layer.weight.item())


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.total = number(1)

    def add(self, x):
        old = self.total
        self.total = self.total + x
        return old

    def forward(self, x):
        start, row = self.total, self.total[:1]
        self.add(x)
        inside = cond(x > 1, lambda: self.add(x), lambda: self.add(x * 10) * 2)
        _, last = while_loop(lambda n, _: n < x, lambda n, _: (n + 1, self.add(start) + 0), [x * 0, x])
        copy = self.total.clone()
        self.total.add_(x)
        return newir.concat([start, row, inside, last, copy, self.total])


@pytest.mark.parametrize("mode", ["compiled", "static"])
def test_a_name_for_the_old_tensor_reads_the_old_value_in_a_program_and_its_regions(mode):
    eager, layer, program = Counter(), Counter(), static.Program()
    with static.program_guard(program):
        y = layer(static.data("x", [1])) if mode == "static" else None
    compiled = to_static(layer.forward)
    for n in (1, 2, 3):
        (got,) = [compiled(number(n))] if y is None else static.Executor().run(program, {"x": number(n)}, [y])
        assert (got.tolist(), layer.total.item()) == (eager(number(n)).tolist(), eager.total.item())


def test_static_programs_share_the_state_that_they_assign():
    layer, programs = Average(), []
    for _ in range(2):
        with static.program_guard(program := static.Program()):
            programs.append((program, layer(static.data("x", [1]))))
    eager = Average()
    for program, y in programs * 2:
        assert static.Executor().run(program, {"x": np.ones(1, "float32")}, [y])[0] == eager(number(1)).item()
    assert layer.state_dict()["mean"].item() == eager.mean.item()


def test_a_saved_program_keeps_its_state_and_leaves_the_layers_alone(tmp_path):
    layer, eager = Counter(), Counter()
    newir.jit.save(layer, tmp_path / "counter", [InputSpec([1])])
    loaded = newir.jit.load(tmp_path / "counter")
    assert [loaded(number(n)).tolist() for n in (2, 1)] == [eager(number(n)).tolist() for n in (2, 1)]
    assert layer.total.item() == 1


def test_state_can_be_reset_to_none():
    def scenario(compiled):
        layer = nn.Identity()
        layer.state = None

        @compiled
        def f(x, is_last):
            y = x if layer.state is None else x + layer.state
            layer.state = None if is_last else y
            return y

        return [f(number(1), is_last) for is_last in (0, 0, 1, 0, 1, 1, 0)]

    as_eager(scenario)

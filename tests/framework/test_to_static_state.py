"""Python state around a compiled function takes effect, or the function says that it cannot."""

import dataclasses
import random
from collections import ChainMap, UserDict
from types import SimpleNamespace

import numpy as np
import pytest

import newir
from newir import nn
from newir.jit import TraceWarning, to_static
from newir.static.nn import cond, while_loop


def number(value, grad=False):
    return newir.to_tensor([float(value)], stop_gradient=not grad)


@dataclasses.dataclass(slots=True)
class Slotted:
    k: object = 1


class WithDefault:
    k = 1

    def __float__(self):
        return float(self.k)


class Settings(dict):
    pass


def with_attribute(holder):
    holder.k = 1
    return holder


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (Slotted, lambda holder: holder.k),
        (WithDefault, lambda holder: holder.k),
        (lambda: with_attribute(WithDefault()), float),
        (lambda: with_attribute(Settings()), lambda holder: holder.k),
        (lambda: with_attribute(nn.ReLU()), lambda holder: holder.k),
        (SimpleNamespace, lambda holder: getattr(holder, "k", 1)),
    ],
)
def test_an_attribute_takes_effect_however_it_is_held(make, read):
    holder = make()
    f = to_static(lambda x: x * read(holder))
    assert f(number(1)).item() == 1
    holder.k = 5
    assert f(number(1)).item() == 5


@pytest.mark.parametrize("kind", [dict, UserDict, ChainMap])
def test_an_item_takes_effect_through_defaults_and_hooks(kind):
    settings, w, layer = kind({"k": 1}), number(1, grad=True), nn.Identity()
    hook = lambda *given, items=settings: given[-1] * items["k"]  # noqa: E731
    w.register_hook(hook)
    layer.register_forward_post_hook(hook)
    forward, backward = to_static(lambda x: layer(x)), to_static(lambda x: (x * w).backward())
    for k in (1, 1, 5):
        settings["k"], w.grad = k, None
        backward(number(1))
        assert (forward(number(1)).item(), w.grad.item()) == (k, k)


def test_a_schedulers_epoch_takes_effect():
    scheduler = newir.optimizer.lr.StepDecay(0.5, 1)
    f = to_static(lambda x: x * scheduler.last_epoch)
    assert f(number(1)).item() == 0
    scheduler.step()
    assert f(number(1)).item() == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda w, optimizer, clip: setattr(clip, "max", 0.25),
        lambda w, optimizer, clip: setattr(w, "need_clip", False),
        lambda w, optimizer, clip: setattr(w, "regularizer", newir.regularizer.L2Decay(2.0)),
        lambda w, optimizer, clip: w.optimize_attr.update(learning_rate=3.0),
        lambda w, optimizer, clip: optimizer._param_groups[0].update(momentum=0.1),
    ],
)
def test_an_optimizers_settings_take_effect(change):
    def train(compiled, change):
        w, clip = newir.nn.Parameter(number(1)), nn.ClipGradByValue(0.5)
        optimizer = newir.optimizer.Momentum(0.1, parameters=[w], grad_clip=clip)
        step = compiled(lambda: (w.backward(), optimizer.step(), optimizer.clear_grad()))
        step(), step(), change(w, optimizer, clip), step()
        return w.item()

    eager = train(lambda f: f, change)
    assert train(to_static, change) == pytest.approx(eager)
    assert eager != pytest.approx(train(lambda f: f, lambda *_: None))


class Delta(nn.Layer):
    def __init__(self, start):
        super().__init__()
        self.last = start

    def forward(self, x):
        earlier, self.last = self.last, x
        cond(x > 5, lambda: setattr(self, "last", x * 2), lambda: None)
        return earlier, x - (0 if earlier is None else earlier)


def test_the_old_tensor_of_a_rebound_attribute_keeps_its_elements_within_the_call():
    layer, xs = to_static(Delta(number(0))), [number(1), number(6), number(9)]
    assert [[y.item() for y in layer(x)] for x in xs] == [[0, 1], [1, 5], [12, -3]]
    assert [x.item() for x in (*xs, layer.last, *layer.buffers())] == [1, 6, 9, 18, 18]


def test_state_in_a_list_is_pointed_out_and_raises_at_the_next_call():
    listed = [number(0)]

    @to_static
    def f(x):
        listed[0] = listed[0] + x

    with pytest.warns(TraceWarning, match="changes listed"):
        f(number(1))
    with pytest.raises(newir.ModeError, match="leaked"):
        f(number(1))


def test_a_tensor_that_is_only_stored_costs_one_more_trace():
    notes = SimpleNamespace(last=None)
    f = to_static(lambda x: setattr(notes, "last", x * 2) or x + 1)
    assert [f(number(n)).item() for n in range(4)] == [1, 2, 3, 4]
    assert (f._trace_count, notes.last.item()) == (2, 6)


@pytest.mark.parametrize(
    ("source", "draw"),
    [
        (np.random.default_rng(0), lambda source: source.random()),
        (np.random.RandomState(0), lambda source: source.rand()),
        (random.Random(0), lambda source: source.random()),
        (iter([1, 2]), lambda source: next(source)),
        (iter([1, 2]), lambda source: sum(source)),
        (None, lambda source: nn.Linear(1, 1).weight),
    ],
)
def test_a_draw_in_python_is_pointed_out(source, draw):
    with pytest.warns(TraceWarning, match="runs only when it is traced"):
        to_static(lambda x: x * draw(source))(number(1))


@pytest.mark.parametrize(
    "region", [lambda x, f: cond(x > 0, lambda: f(x), lambda: x), lambda x, f: while_loop(lambda x: x < 3, f, [x])]
)
def test_a_side_effect_in_a_region_is_pointed_out(region):
    def f(x):
        turns = []
        return region(x, lambda x: turns.append(1) or x + 1), len(turns)

    with pytest.warns(TraceWarning, match="a branch or a loop changes turns"):
        to_static(f)(number(1))


def test_a_hook_that_the_function_puts_on_its_argument_sees_later_gradients():
    f = to_static(lambda x: x.register_hook(lambda grad: grad * 10) and x * x)
    for _ in range(2):
        x = number(2, grad=True)
        h = x * 1
        (f(h) + h).backward()
        assert x.grad.item() == 50


def test_a_write_to_a_numpy_argument_reaches_the_caller():
    array = np.zeros(2, "float32")
    to_static(lambda x: x.__setitem__(0, 5))(array)
    assert array.tolist() == [5, 0]

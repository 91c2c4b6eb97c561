"""What Python does while it is traced either happens at each call, or is pointed out with its line."""

import cProfile
import datetime
import io
import logging
import os
import sys
import time
from time import perf_counter
from types import SimpleNamespace

import numpy as np
import pytest

import newir
from newir import nn
from newir.jit import TraceWarning, to_static

pytestmark = pytest.mark.filterwarnings("error::newir.jit.TraceWarning")


@pytest.mark.parametrize(
    ("effect", "words"),
    [
        (lambda: print("here"), "prints"),
        (lambda: sys.stdout.write("here"), "writes to a file"),
        (lambda: io.StringIO("1").read(), "reads a file"),
        (lambda: logging.getLogger("user").warning("here"), "logs"),
        (lambda: time.time(), "reads a clock"),
        (lambda: perf_counter(), "reads a clock"),
        (lambda: datetime.datetime.now(), "reads a clock"),
        (lambda: os.path.exists(__file__), "looks for a file"),
        (lambda: np.random.default_rng(), "draws random bytes"),
        (lambda: newir.set_flags({"FLAGS_use_winograd": True}), "sets a flag"),
        (lambda: newir.metric.Accuracy().accumulate(), "uses a metric"),
    ],
)
def test_an_effect_is_pointed_out_at_its_line(effect, words):
    with pytest.warns(TraceWarning, match=words) as caught:
        to_static(lambda x: (effect(), x + 1)[1])(newir.ones([1]))
    assert [(x.filename, x.lineno) for x in caught] == [(__file__, effect.__code__.co_firstlineno)]
    assert sys.getprofile() is None


def test_a_checkpoint_is_pointed_out(tmp_path):
    path = str(tmp_path / "state.pdparams")
    for call, words in [
        (lambda: newir.save([1], path), "writes to a file"),
        (lambda: newir.load(path), "reads a file"),
    ]:
        with pytest.warns(TraceWarning, match=words):
            to_static(call)()


def test_a_returned_grad_is_the_tensors_own():
    weight = newir.to_tensor(1.0, stop_gradient=False)
    f = to_static(lambda x: ((weight * x).backward(), weight.grad)[1])
    first = f(newir.to_tensor(2.0))
    assert (f(newir.to_tensor(3.0)).item(), first.item()) == (5, 5)


def test_code_that_does_not_run_is_not_pointed_out():
    def f(x, verbose=False):
        if verbose:
            print(x)
        logging.getLogger("user").debug("not shown")
        return x + 1

    assert to_static(f)(newir.ones([1])).item() == 2


def test_the_environment_takes_effect(monkeypatch):
    f = to_static(lambda x: x * float(os.getenv("NEWIR_TEST_FACTOR", "1")))
    assert f(newir.ones([1])).item() == 1
    monkeypatch.setenv("NEWIR_TEST_FACTOR", "3")
    assert f(newir.ones([1])).item() == 3


def test_a_constant_initializer_fills_at_each_call():
    layer = nn.Linear(1, 1)
    f = to_static(lambda x: nn.init.constant_(layer.weight, 2) * nn.init.ones_(x))
    for _ in range(2):
        layer.weight.set_value([[5]])
        assert (f(newir.zeros([1])).item(), layer.weight.item()) == (2, 2)


def test_each_call_gives_a_numpy_result_of_its_own():
    table = np.zeros(1)
    f = to_static(lambda: (np.zeros(1), table))
    f()[0][0] = 1
    assert f()[0] == 0
    assert f()[1] is table


def test_a_result_that_would_be_shared_between_calls_is_pointed_out():
    with pytest.warns(TraceWarning, match="makes its set only when"):
        to_static(lambda: {1})()


def test_an_array_too_large_to_watch_is_pointed_out():
    table = np.zeros(200_000)
    with pytest.warns(TraceWarning, match="table, which is too large"):
        to_static(lambda x: x + table[0])(newir.ones([1]))
    table.flags.writeable = False
    assert to_static(lambda x: x + table[0])(newir.ones([1])).item() == 1


def test_elements_that_another_library_writes_take_effect():
    array = np.ones(1, "float32")
    shared = newir.from_numpy(array)
    f = to_static(lambda x: x * shared.item())
    f(newir.ones([1]))
    array[0] = 3
    assert f(newir.ones([1])).item() == 3


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda notes, grad: notes.all.append(grad), "changes all"),
        (lambda notes, grad: setattr(notes, "last", grad), "changes last"),
        (lambda notes, grad: print("here"), "prints"),
    ],
)
def test_a_hooks_other_work_is_pointed_out(work, words):
    notes = SimpleNamespace(all=[])

    @to_static
    def f(x):
        y = x * 2
        y.register_hook(lambda grad: work(notes, grad))
        return y * y

    y = f(newir.to_tensor(1.0, stop_gradient=False))
    with pytest.warns(TraceWarning, match=words):
        y.backward()


def test_the_other_work_of_a_hook_on_a_weight_is_pointed_out():
    layer, norms = nn.Linear(1, 1), []
    layer.weight.register_hook(lambda grad: norms.append(grad.norm()))
    with pytest.warns(TraceWarning, match="changes norms"):
        to_static(lambda x: layer(x).backward())(newir.ones([1]))


def test_a_profiler_hides_effects_and_the_trace_says_so():
    function, x = to_static(lambda x: x + 1), newir.ones([1])
    with pytest.warns(TraceWarning, match="a Python profiler is running"), cProfile.Profile() as profiler:
        function(x)
        assert sys.getprofile() is profiler
    with cProfile.Profile():
        assert function(x) == 2


def hooked(work):
    def function(x):
        (y := x * 2).register_hook(work)
        return y * 3

    return function


def with_backward(work):
    class Custom(newir.autograd.PyLayer):
        forward = staticmethod(lambda context, x: x * 2)
        backward = staticmethod(lambda context, grad: work(grad))

    return Custom.apply


@pytest.mark.parametrize("make", [hooked, with_backward])
def test_a_backward_pass_reads_writes_and_draws_when_it_runs(make):
    def history(mode):
        newir.seed(0)
        factor, divisor, total = newir.ones([]), newir.ones([]), newir.zeros([])
        function = mode(make(lambda grad: total.add_(grad) * factor / divisor.item() + newir.rand([])))
        for step in range(3):
            y = function(x := newir.to_tensor(1.0, stop_gradient=False))
            factor.fill_(step + 2)
            divisor.fill_(1 + step // 2)
            y.backward()
            yield x.grad.item(), total.item()

    np.testing.assert_allclose(list(history(to_static)), list(history(lambda function: function)), rtol=1e-6)


def test_a_hook_that_reads_an_assigned_variable_is_pointed_out():
    notes = SimpleNamespace(mask=None)

    @to_static
    def function(x):
        notes.mask = x * 0
        return hooked(lambda grad: grad * notes.mask)(x)

    y = function(newir.to_tensor(1.0, stop_gradient=False))
    with pytest.warns(TraceWarning, match="a variable that a compiled function assigns"):
        y.backward()

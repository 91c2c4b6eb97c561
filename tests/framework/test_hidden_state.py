"""State behind computed names, and inside installed libraries, takes effect or is pointed out."""

import builtins
import ctypes
import dataclasses
import decimal
import functools
import logging
import math
import operator
import os
import queue
import sqlite3
import sys
import threading
import weakref
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from importlib import import_module
from types import MappingProxyType, ModuleType, SimpleNamespace

import numpy as np
import pytest
import scipy.signal
import scipy.sparse
from safetensors.numpy import save
from sklearn.neighbors import KDTree
from sklearn.utils import murmurhash3_32

import newir
from newir import nn
from newir.jit import TraceWarning, authors, to_static
from newir.static.nn import cond

pytestmark = pytest.mark.filterwarnings("error::newir.jit.TraceWarning")

ONE = newir.ones([])
w0 = 1
LIBRARY = """
from itertools import count
from threading import Thread

settings = {"factor": 1}
offset, calls, tickets, squares = 0, 0, count(), {}

def scaled(x):
    return x * settings["factor"]

def configured(x, config):
    return x * config.known_only_here

def square(n):
    return squares.setdefault(n, n * n)

def counted():
    global calls
    calls += 1
    return calls

def ticket():
    return next(tickets)

def threaded():
    (thread := Thread()).start()
    thread.join()

def monitored():
    if not squares:
        squares[0] = threaded()
"""


@dataclasses.dataclass
class Weights:
    w0: object = 1


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "installed.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(authors, "_LIBRARY_FOLDERS", (*authors._LIBRARY_FOLDERS, str(tmp_path)))
    yield import_module("installed")
    del sys.modules["installed"]


@pytest.mark.parametrize(
    "read",
    [
        lambda outer, i: getattr(outer.inner, f"w{i}"),
        lambda outer, i: vars(outer.inner)[f"w{i}"],
        lambda outer, i: outer.inner.__dict__[f"w{i}"],
        lambda outer, i: outer.inner.__getattribute__(f"w{i}"),
        lambda outer, i: operator.attrgetter(f"inner.w{i}")(outer),
        lambda outer, i, get=operator.attrgetter("inner.w0"): get(outer),
        lambda outer, i: dataclasses.astuple(outer.inner)[i],
        lambda outer, i: eval(f"outer.inner.w{i}"),
    ],
)
def test_an_attribute_with_a_computed_name_takes_effect(read):
    outer = SimpleNamespace(inner=Weights())
    f = to_static(lambda x: x * read(outer, 0))
    assert f(ONE).item() == 1
    outer.inner.w0 = 5
    assert f(ONE).item() == 5
    assert isinstance(builtins.getattr, type(len))


def test_a_layers_list_with_a_computed_name_takes_effect():
    layer = nn.ReLU()
    layer.w0 = [1]
    f = to_static(lambda x, i: x * getattr(layer, f"w{i}")[0])
    f(ONE, 0)
    layer.w0[0] = 5
    assert f(ONE, 0).item() == 5


def test_getattr_does_not_make_other_attributes_matter():
    trainer = SimpleNamespace(w0=1, steps=0)
    f = to_static(lambda x, i: x * getattr(trainer, f"w{i}"))
    f(ONE, 0)
    first = f._latest
    trainer.steps += 1
    f(ONE, 0)
    assert f._latest is first


def test_a_tensor_is_assigned_to_a_computed_name_at_each_call():
    holder = Weights(newir.zeros([]))
    f = to_static(lambda x, i: setattr(holder, f"w{i}", getattr(holder, f"w{i}") + x))
    for _ in range(3):
        f(ONE, 0)
    assert holder.w0.item() == 3


@pytest.mark.parametrize("in_branch", [False, True])
def test_a_change_behind_a_computed_name_is_pointed_out(in_branch):
    holder = Weights([])

    def note(i=0):
        getattr(holder, f"w{i}").append(1)

    with pytest.warns(TraceWarning, match="changes w0") as caught:
        to_static(lambda x: cond(x > 0, note) if in_branch else note())(ONE)
    assert str(caught[0].message).startswith("a branch") == in_branch


def test_globals_by_a_computed_name_are_pointed_out():
    with pytest.warns(TraceWarning, match="uses globals"):
        to_static(lambda x, i: x * globals()[f"w{i}"])(ONE, 0)


def test_the_builtins_are_put_back_after_an_error():
    with pytest.raises(AttributeError, match="w1"):
        to_static(lambda i: getattr(Weights(), f"w{i}"))(1)
    assert isinstance(builtins.getattr, type(len))


def test_a_librarys_state_takes_effect(library):
    config = SimpleNamespace(known_only_here=1)
    f = to_static(lambda x: library.configured(library.scaled(x), config) + library.offset)
    assert f(ONE).item() == 1
    library.settings["factor"] = 2
    assert f(ONE).item() == 2
    config.known_only_here = 3
    assert f(ONE).item() == 6
    library.offset = 1
    assert f(ONE).item() == 7


def test_a_module_that_the_function_imports_takes_effect(library):
    @to_static
    def f(x):
        from installed import offset

        return x + offset

    f(ONE)
    library.offset = 2
    assert f(ONE).item() == 3


def test_a_librarys_cache_costs_one_more_trace_and_no_warning(library):
    f, traces = to_static(lambda x: x * library.square(3)), set()
    for _ in range(4):
        assert f(ONE).item() == 9
        traces.add(f._latest)
    assert len(traces) == 2


def test_a_library_may_start_a_thread_once(library):
    once, always = (to_static(lambda x, call=call: (call(), x)[1]) for call in (library.monitored, library.threaded))
    assert [once(ONE).item() for _ in range(3)] == [1, 1, 1]
    always(ONE)
    with pytest.warns(TraceWarning, match="another thread"):
        always(ONE)


@pytest.mark.parametrize(("function", "first", "name"), [("counted", 1, "calls"), ("ticket", 0, "tickets")])
def test_a_library_that_changes_at_each_call_is_pointed_out_before_a_result_differs(library, function, first, name):
    call = getattr(library, function)
    f = to_static(lambda x: x * call())
    assert f(ONE).item() == first
    with pytest.warns(TraceWarning, match=f"changes {name}"):
        assert f(ONE).item() == first + 1


@pytest.mark.parametrize(
    "call",
    [lambda: len(save({})), lambda: murmurhash3_32(1), lambda rand=ctypes.CDLL(None).rand: rand()],  # noqa: B008
)
def test_compiled_code_is_pointed_out(call):
    with pytest.warns(TraceWarning, match="compiled code"):
        to_static(lambda x: x * float(call()))(ONE)


def test_numpy_and_scipy_are_taken_for_pure():
    f = to_static(lambda x: x * float(np.sum(scipy.signal.windows.hann(3)) + scipy.special.erf(0)))
    assert f(ONE).item() == 1


class Base:
    k = 1


def changes_of_python_objects():
    variable, table, holder = ContextVar("factor", default=1), {"k": 1}, Weights()
    numbers, raw, get, values = array("i", [1]), bytearray([1]), table.get, table.values()
    proxy, reference = MappingProxyType(table), weakref.ref(holder)

    def function():
        return function.k

    class Derived(Base):
        pass

    function.k, derived, module, square = 1, Derived(), ModuleType("settings"), np.zeros((1, 5))
    swapped, members, signed = Base(), frozenset([key := Base()]), {"zero": 0.0}
    swapped.other, objects, long, keyed = 0, np.array([table]), (*range(2000), table), {key: None}
    event, matrix, number = threading.Event(), scipy.sparse.csr_array([[1.0]]), ctypes.c_int(1)
    return {
        "event": (lambda: 5 if event.is_set() else 1, event.set),
        "sparse": (lambda: float(matrix.toarray().sum()), lambda: matrix.data.fill(5)),
        "ctypes": (lambda: number.value, lambda: ctypes.memmove(ctypes.byref(number), b"\5", 1)),
        "context": (lambda: variable.get(), lambda: variable.set(5)),
        "array": (lambda: numbers[0], lambda: operator.setitem(numbers, 0, 5)),
        "bytes": (lambda: raw[0], lambda: operator.setitem(raw, 0, 5)),
        "method": (lambda: get("k"), lambda: table.update(k=5)),
        "view": (lambda: sum(values), lambda: table.update(k=5)),
        "proxy": (lambda: proxy["k"], lambda: table.update(k=5)),
        "weak": (lambda: reference().w0, lambda: vars(holder).update(w0=5)),
        "format": (lambda: int("{.w0}".format(*[holder])), lambda: vars(holder).update(w0=5)),
        "override": (lambda: derived.k, lambda: setattr(Derived, "k", 5)),
        "swapped": (lambda: swapped.k, lambda: (vars(swapped).clear(), vars(swapped).update(k=5))),
        "module": (lambda: getattr(module, "k", 1), lambda: vars(module).update(k=5)),
        "shape": (lambda: len(square), lambda: square.resize((5, 1), refcheck=False)),
        "objects": (lambda: objects[0]["k"], lambda: table.update(k=5)),
        "long": (lambda: long[-1]["k"], lambda: table.update(k=5)),
        "member": (lambda: sum(x.k for x in members), lambda: vars(key).update(k=5)),
        "key": (lambda: sum(x.k for x in keyed), lambda: vars(key).update(k=5)),
        "sign": (lambda: 3 - math.copysign(2, signed["zero"]), lambda: signed.update(zero=-0.0)),
        "function": (function, lambda: vars(function).update(k=5)),
    }


@pytest.mark.parametrize("kind", changes_of_python_objects())
def test_what_pythons_own_objects_hold_takes_effect(kind):
    read, change = changes_of_python_objects()[kind]
    f = to_static(lambda x: x * read())
    assert f(ONE).item() == 1
    change()
    assert f(ONE).item() == 5


@pytest.mark.parametrize("kind", [queue.Queue, queue.SimpleQueue])
def test_taking_from_a_queue_is_pointed_out(kind):
    (waiting := kind()).put(1)
    with pytest.warns(TraceWarning, match="changes waiting"):
        to_static(lambda x: x * waiting.get())(ONE)


def test_a_flag_takes_effect():
    name = "FLAGS_use_winograd"
    f = to_static(lambda x: x * newir.get_flags(name)[name])
    assert f(ONE).item() == 1
    try:
        newir.set_flags({name: False})
        assert f(ONE).item() == 0
    finally:
        newir.set_flags({name: True})


def test_the_command_line_takes_effect(monkeypatch):
    f = to_static(lambda x: x * len(sys.argv))
    for count in (1, 5):
        monkeypatch.setattr(sys, "argv", [""] * count)
        assert f(ONE).item() == count


def test_each_thread_has_its_own_locals():
    local = threading.local()
    f = to_static(lambda x: x * local.k)

    def call(k):
        local.k = k
        return f(ONE).item()

    with ThreadPoolExecutor(1) as pool:
        assert [call(1), pool.submit(call, 5).result(), f(ONE).item()] == [1, 5, 1]


@pytest.mark.parametrize("cache", [functools.cache, functools.lru_cache, functools.lru_cache(1)])
@pytest.mark.parametrize("make", [float, lambda k: newir.rand([]) * k, lambda k: (newir.full([2], k) * 2)[0]])
def test_a_cached_function_gives_what_it_does_eagerly(cache, make):
    def history(mode):
        newir.seed(1)
        settings = {"k": 1.0}
        cached = cache(lambda n: make(settings["k"] * n))
        f = mode(lambda x: x * cached(2) + cached(3))
        found = [f(ONE), f(ONE)]
        settings["k"] = 5.0
        found += [f(ONE), f(ONE), cached(3)]
        cached.cache_clear()
        found += [f(ONE), f(ONE)]
        settings["k"] = 7.0
        cached.cache_clear()
        found += [cached(2), cached(3), f(ONE)]
        return list(map(float, found))

    assert history(to_static) == pytest.approx(history(lambda function: function))


def test_a_cached_tensor_keeps_its_gradient_and_other_entries_do_not_matter():
    x = newir.to_tensor(3.0, stop_gradient=False)
    doubled = functools.cache(lambda n: x * n)
    f = to_static(lambda y: y * doubled(2))
    f(ONE * 3).backward(retain_graph=True)
    doubled(2).backward(retain_graph=True)
    assert x.grad.item() == 8
    f(ONE)
    settled = f._latest
    doubled(3)
    f(ONE)
    assert f._latest is settled


@pytest.mark.parametrize("in_branch", [False, True])
def test_a_traced_tensor_that_must_stay_in_a_cache_is_pointed_out(in_branch):
    cached = functools.cache(lambda key: newir.ones([]))
    with pytest.warns(TraceWarning, match="changes cached"):
        to_static(lambda x: cond(x > 0, lambda: cached(1), lambda: x) if in_branch else cached(x))(ONE)


@pytest.mark.parametrize("base", [object, nn.Layer])
@pytest.mark.parametrize("make", [float, lambda k: newir.full([], k)])
def test_a_cached_property(base, make):
    class Holder(base):
        k = 1.0
        factor = functools.cached_property(lambda self: make(self.k))

    holder = Holder()
    f = to_static(lambda x: x * holder.factor)
    found = [f(ONE).item()]
    holder.k = 5.0
    found += [f(ONE).item(), float(holder.factor)]
    del holder.factor
    assert [*found, f(ONE).item()] == [1, 1, 1, 5]


def in_a_thread():
    (thread := threading.Thread(target=ONE.exp)).start()
    thread.join()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (in_a_thread, "another thread"),
        (functools.cache(len).cache_clear, "a cache"),
        (os.getcwd, "operating system"),
        (decimal.getcontext, "settings"),
        (np.geterr, "settings"),
        (lambda: sqlite3.connect(":memory:").close(), "database"),
    ],
)
def test_what_else_the_standard_library_keeps_is_pointed_out(call, words):
    with pytest.warns(TraceWarning, match=words):
        to_static(lambda x: (call(), x)[1])(ONE)


def test_a_pool_is_pointed_out_and_cannot_use_a_traced_tensor():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with pytest.warns(TraceWarning, match="another thread"):
            to_static(lambda x: x * next(pool.map(newir.exp, [ONE])))(ONE)
        with pytest.raises(newir.ModeError, match="no other thread"):
            to_static(lambda x: pool.submit(x.exp).result())(ONE)


def test_an_extensions_object_or_constructor_is_pointed_out():
    tree = KDTree(np.ones((1, 1)))
    for read in (lambda: len(tree.data), lambda: KDTree(np.ones((1, 1))) is None):
        with pytest.warns(TraceWarning, match="(tree|KDTree), which is compiled code"):
            to_static(lambda x, read: x * read())(ONE, read)


def test_ordinary_code_is_not_pointed_out():
    lock, logger = threading.Lock(), logging.getLogger(__name__)

    @to_static
    def f(x):
        with lock, np.errstate(all="ignore"):
            logger.debug(os.path.join("a", "b"))
            return x * isinstance(x, KDTree) + len(str(np.ones(1)))

    traces = {(f(ONE), f._latest)[1] for _ in range(4)}
    assert len(traces) <= 2

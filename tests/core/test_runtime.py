import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import newir
from newir import _C_ops as ops
from newir.ops.arrays import table_row
from newir.static.executable import to_primitives
from newir_cinn.compiler import compile_program
from newir_cinn.targets.cpu.target import find_target
from newir_core.runtime.spec import Storage
from support import assert_close, compile_events, constant, prepare, random
from trust.processes import run

WEIGHT = constant(32, 32, 3, 3) * 0.05


def network(x):
    for _ in range(4):
        x = ops.tanh(ops.conv2d(x, WEIGHT, paddings=[1, 1]))
    return x


@pytest.fixture(scope="module")
def call():
    return prepare(network, [random(2, 32, 9, 9)], unknown=(0, 2, 3))[0]


def test_a_new_shape_compiles_nothing(call):
    call.run({"x0": random(2, 32, 9, 9)}, 2)
    for shape in [(1, 32, 1, 1), (3, 32, 17, 2), (0, 32, 4, 4), (1, 32, 40, 33)]:
        with newir.profile() as profile:
            (result,) = call.run({"x0": random(*shape)}, 2)
        assert compile_events(profile) == []
        assert_close(result, call.run_reference({"x0": random(*shape)})[0])


def test_results_outlive_later_runs(call):
    (first,) = call.run({"x0": random(1, 32, 8, 8)}, 2)
    kept = first.copy()
    call.run({"x0": random(1, 32, 8, 8, seed=1)}, 2)
    np.testing.assert_array_equal(first, kept)


def test_outputs_share_memory_with_nothing():
    array, weight = random(4), constant(4)

    def function(x):
        doubled = x * 2
        return x, doubled, ops.reshape(doubled, [2, 2]), ops.assign(weight)

    call, feed = prepare(function, [array])
    results = [array, *call.run(feed, 1), *call.run(feed, 1)]
    assert not any(np.shares_memory(a, b) for n, a in enumerate(results) for b in results[:n])


def test_threads_share_a_plan(call):
    feeds = [{"x0": random(1, 32, 10 + n % 5, 24, seed=n)} for n in range(64)]
    expected = [call.run(feed, 1)[0] for feed in feeds]
    with ThreadPoolExecutor(8) as pool:
        for got, want in zip(pool.map(lambda feed: call.run(feed, 3)[0], feeds), expected, strict=True):
            np.testing.assert_array_equal(got, want)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_its_own_pool(call):
    feed = {"x0": random(1, 32, 24, 24)}
    (expected,) = call.run(feed, 2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(call.run(feed, 2)[0], expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_intermediate_buffers_live_in_the_arena_and_only_briefly():
    call, _ = prepare(network, [random(1, 32, 9, 9)])
    spec = compile_program(to_primitives(call.trace, call.types), find_target()).spec
    lives = [buffer.last_step - buffer.first_step for buffer in spec.buffers if buffer.storage == Storage.ARENA]
    assert len(lives) >= 4
    assert set(lives) == {1}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's count of the peak")
def test_a_buffer_whose_size_depends_on_data_goes_after_its_last_use(monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0", prepend=":")  # a sanitizer holds on to freed memory
    script = """
        from support import prepare

        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10

        def chain(x):
            x = newir.masked_select(x, x > 0)
            for _ in range(30):
                x = newir.cummax(x)[0]
            return x

        call, feed = prepare(chain, [np.ones(3, "float32")], unknown=(0,))
        call.run(feed, 1)
        x, before = np.ones(1 << 20, "float32"), peak()
        assert (call.run({"x0": x}, 1)[0] == x).all()
        print((peak() - before) / x.nbytes)
    """
    assert float(run(script)[0]) < 20


def test_a_host_step_cannot_change_the_size_of_an_input(monkeypatch):
    monkeypatch.setattr(table_row, "reference", lambda table, index: np.zeros(100, "int64"))
    call, feed = prepare(table_row, [np.zeros((2, 3), "int64"), np.array(0)], unknown=(0, 1))
    with pytest.raises(newir.ShapeError, match=r"returned shape \(100,\), not \(3,\)"):
        call.run(feed, 1)


def test_an_output_that_comes_before_other_steps_stays():
    text = """program {
      %x = prim.input() {name = "x"} : tensor<4xf32>
      %y = prim.input() {name = "y"} : tensor<5xf32>
      %a = prim.exp(%x) : tensor<4xf32>
      prim.output(%a)
      %b = prim.exp(%y) : tensor<5xf32>
      prim.output(%b)
    }"""
    inputs = [random(4), random(5)]
    outputs = compile_program(newir.pir.parse(text), find_target()).bind({}).run(inputs, 1)
    for got, x in zip(outputs, inputs, strict=True):
        assert_close(got, np.exp(x))


@pytest.mark.parametrize("threads", [0, -1, 2.5, "two", 10_000])
def test_a_wrong_thread_count_is_refused(threads, monkeypatch):
    monkeypatch.setenv("NEWIR_NUM_THREADS", str(threads))
    with pytest.raises(newir.ArgumentError, match="NEWIR_NUM_THREADS must be a whole number"):
        newir.static.Executor()

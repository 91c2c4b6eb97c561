"""Ctrl-C. Delays are in CPU time of the main thread, which a busy machine does not stretch."""

import gc
import itertools
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import weakref
from contextlib import contextmanager
from functools import reduce

import llvmlite.binding as llvm
import numpy as np
import pytest

import newir
from newir.ops.detection import nms
from newir_cinn.prim import references, selection, suppression
from newir_cinn.prim.primitive import LINEAR, SLOW
from newir_cinn.targets.cpu import native
from newir_core.utils.aside import call_aside, wait_for_calls_left_behind
from newir_core.utils.collector import collector_paused
from support import assert_close, prepare, random
from trust.processes import run

SIZE = 1500


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell's background job starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@contextmanager
def interrupted_after(seconds):
    """The signal comes from the system, since a thread could not send it while the GIL is held."""
    before = signal.signal(signal.SIGVTALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    start = time.thread_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.thread_time() - start < seconds + 1


def power(x):
    result = x
    for _ in range(150):
        result = result @ x
    return result


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_plan_stops(threads):
    call, small = prepare(power, [np.eye(8, dtype="float32")], unknown=(0, 1))
    call.run(small, threads)
    large = {"x0": np.eye(SIZE, dtype="float32")}
    with interrupted_after(0.1):
        call.run(large, threads)
    assert_close(call.run({"x0": np.eye(99, dtype="float32")}, threads)[0], np.eye(99, dtype="float32"))


def test_one_long_eager_kernel_stops():
    image, filters = newir.ones([1, 16, 1200, 1200]), newir.ones([16, 16, 61, 61])
    with interrupted_after(0.1):
        newir.conv2d(image[:, :, :70, :70], filters)
        newir.conv2d(image, filters)
    assert newir.conv2d(image[:, :, :70, :70], filters).mean() == 16 * 61 * 61


@pytest.mark.skipif(sys.platform != "linux", reason="macOS cancels no thread that is computing")
@pytest.mark.parametrize("threads", [1, 2])
def test_one_long_task_stops(threads):
    def three_sums(x, y):
        return (x[:, :, None] * y).sin().sum([1, 2])

    def feed(size):
        return {"x0": np.full((3, size), 0.5, "float32"), "x1": np.ones(size, "float32")}

    call, _ = prepare(three_sums, list(feed(7).values()), unknown=(0, 1))
    call.run(feed(7), threads)
    for _ in range(5):
        start = time.process_time()
        with interrupted_after(0.05):
            call.run(feed(400_000), threads)
        assert time.process_time() - start < 2
    assert_close(call.run(feed(6000), threads)[0], np.full(3, 6000**2 * np.sin(0.5), "float32"))


def test_a_long_host_step_gives_a_result_of_its_own():
    x = np.ones(LINEAR, "float16")
    call, feed = prepare(lambda x: [x.astype("float16"), x[1:], x + 1], [x])
    results = call.run(feed, 2)
    assert [result[-1] for result in results] == [1, 1, 2]
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations([feed["x0"], *results], 2))


def test_an_endless_loop_stops():
    @newir.jit.to_static
    def countdown(x):
        return newir.static.nn.while_loop(lambda x: x != 0, lambda x: [x - 1], [x])[0]

    assert countdown(newir.to_tensor(3.0)) == 0
    with interrupted_after(0.1):
        countdown(newir.to_tensor(0.5))
    assert countdown(newir.to_tensor(4.0)) == 0


def test_a_compile_stops_wherever_it_is_and_can_be_done_again(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path))
    x, shifts = random(3, 5), itertools.count()

    def new_call():
        def function(x):
            for _ in range(6):
                x = newir.nn.functional.softmax(x + next(shifts)) @ x.T @ x
            return x

        return prepare(function, [x], unknown=(0,))

    for milliseconds in range(1, 120, 3):
        call, feed = new_call()
        with interrupted_after(milliseconds / 1000):
            for _ in range(20):
                call.run(feed, 2)
                call, feed = new_call()
        assert newir.in_dynamic_mode()
        if milliseconds % 5 == 0:
            assert_close(call.run(feed, 2)[0], call.run_reference(feed)[0], 1e-4)


def test_llvm_finishes_a_short_kernel_first(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path))
    verify, verified = llvm.ModuleRef.verify, []

    def interrupted_verify(module):
        signal.raise_signal(signal.SIGINT)
        verified.append(verify(module))

    call, feed = prepare(lambda x: x * 0.8127 + x.sin(), [random(3, 5)])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(llvm.ModuleRef, "verify", interrupted_verify)
        call.run(feed, 2)
    assert len(verified) == 1
    assert_close(call.run(feed, 2)[0], call.run_reference(feed)[0])


def test_freeing_a_plan_runs_no_finalizer_that_could_drop_an_interrupt():
    gc.collect()
    call, feed = prepare(lambda x: x * 0.5519 + x.cos(), [random(3, 5)])
    call.run(feed, 2)
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_qualname))
    try:
        del call
        gc.collect()
    finally:
        sys.setprofile(None)
    assert not [name for name in entered if name.endswith(("__del__", "remove"))]


def eye(size, dtype="float64"):
    return newir.eye(size, dtype=dtype) + 1


@pytest.mark.parametrize(
    ("function", "large"),
    [
        (newir.linalg.svd, lambda: eye(512)),
        (newir.argsort, lambda: newir.rand([SLOW], "float64")),
        (lambda x: x @ x.T, lambda: newir.ones([2048, 2], "float16")),
        (lambda x: newir.randperm(len(x)), lambda: newir.ones([SLOW], "bool")),
    ],
)
def test_a_long_call_to_numpy_is_left_behind(function, large, monkeypatch):
    """The call goes on only once the interrupt has come through."""
    x, may_go_on, reached = large(), threading.Lock(), []
    may_go_on.acquire()

    def held_up(*arguments):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        may_go_on.acquire()
        for _ in range(2):
            reached.append(arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(references, "run_reference", held_up)
        function(x)
    may_go_on.release()
    wait_for_calls_left_behind()
    assert len(reached) < 2
    function(x)


@pytest.mark.parametrize("may_stop", [False, True])
def test_a_call_that_was_left_behind_keeps_no_memory(may_stop):
    may_go_on, made = threading.Lock(), []
    may_go_on.acquire()

    def held_up():
        made.append(weakref.ref(array := np.ones(3)))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        may_go_on.acquire()
        return np.asarray(array)

    with collector_paused():
        with pytest.raises(KeyboardInterrupt) as kept_by_a_notebook:
            call_aside(held_up, may_stop=may_stop)
        may_go_on.release()
        wait_for_calls_left_behind()
        assert kept_by_a_notebook.tb and made[0]() is None


def test_a_long_call_works_while_python_exits():
    script = """
        import atexit, threading
        threading.Thread.start = None  # as good as in Python 3.12, which refuses
        atexit.register(lambda: print(newir.linalg.det(newir.eye(512)).item()))
    """
    assert run(script) == ["1.0"]


def test_a_long_suppression_is_left_behind(monkeypatch):
    threads, suppress = [], suppression.suppress
    monkeypatch.setattr(suppression, "suppress", lambda *x: threads.append(threading.current_thread()) or suppress(*x))
    for count in (100, 10_000):
        assert nms(newir.to_tensor([[0.0, 0, 1, 1]] * count), 0.5).tolist() == [0]
    assert [thread is threading.main_thread() for thread in threads] == [True, False]


@pytest.mark.parametrize("counts", [[0, 9, 0, 0, 1, 2, 4, 0], [4, 4], [1] * 9, [13]])
def test_a_long_repeat_is_done_in_pieces(counts, monkeypatch):
    monkeypatch.setattr(selection, "LINEAR", 4)
    numbers = newir.arange(len(counts))
    assert numbers.repeat_interleave(newir.to_tensor(counts)).tolist() == numbers.numpy().repeat(counts).tolist()


def test_a_large_window_on_the_reference_takes_no_copy_for_each_tap():
    x = newir.ones([1, 1, 140, 140], "float16")
    tracemalloc.start()
    try:
        assert newir.nn.functional.max_pool2d(x, 40, 1).min() == 1
        assert tracemalloc.get_traced_memory()[1] < 40 * 40 * 100 * 100
    finally:
        tracemalloc.stop()


def test_a_long_call_gives_its_results_and_its_errors():
    x = eye(512, "float32")
    assert_close((newir.linalg.inv(x) @ x).numpy(), np.eye(512, dtype="float32"), 1e-4)
    with pytest.raises(newir.ArgumentError, match="singular"):
        newir.linalg.inv(x * 0)


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (newir.linalg.det, [3000, 3000]),
        (newir.linalg.svdvals, [30_000, 200]),
        (newir.linalg.qr, [30_000, 200]),
        (lambda x: newir.linalg.triangular_solve(x, x, unitriangular=True), [3200, 3200]),
    ],
)
def test_no_routine_keeps_the_gil_for_half_of_its_work(function, shape):
    x = newir.rand(shape, "float64") / shape[0]
    function(x[:8, :8])
    ticks = [time.process_time()]
    before = signal.signal(signal.SIGVTALRM, lambda *_: ticks.append(time.process_time()))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.005, 0.005)
    try:
        function(x)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    waits = np.diff([*ticks, time.process_time()])
    assert waits.max() < waits.sum() / 2


def test_a_long_kernel_is_left_to_llvm(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path))
    verify, may_go_on, verified = llvm.ModuleRef.verify, threading.Event(), []

    def held_up(module):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        may_go_on.wait(60)
        verified.append(verify(module))

    call, feed = prepare(lambda x: reduce(lambda y, _: (y**x).sin(), range(40), x), [abs(random(3, 5))])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(llvm.ModuleRef, "verify", held_up)
        call.run(feed, 2)
    with pytest.raises(KeyboardInterrupt):  # a load waits for LLVM too
        threading.Timer(0.1, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        native.NativeKernel(b"")
    assert verified == []
    may_go_on.set()
    assert_close(call.run(feed, 2)[0], call.run_reference(feed)[0], 1e-4)
    assert len(verified) == 1


LEFT_BEHIND = """
import atexit, os, signal, threading, time, types
from newir_core.utils import aside
signal.signal(signal.SIGINT, signal.default_int_handler)
def again():
    def sleep(_):
        aside.time = time
        signal.raise_signal(signal.SIGINT)
    aside.time = types.SimpleNamespace(sleep=sleep)
def long_call():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    time.sleep(SECONDS)
    print("finished", flush=True)
try:
    aside.call_aside(long_call, may_stop=False)
except KeyboardInterrupt:
    THEN
"""


@pytest.mark.parametrize(
    ("then", "seconds", "printed", "status"),
    [
        ("pass", 0.2, "finished\n", 0),
        ("os.fork() and os.wait(); os._exit(3)", 0.2, "finished\n", 3),
        ("raise", 600, "", -signal.SIGINT),
        ("again(); os.fork() and os.wait(); os._exit(3)", 0.5, "finished\n", 3),
        ("again(); print('kept')", 600, "kept\n", -signal.SIGINT),
    ],
)
def test_an_exit_and_a_fork_wait_for_what_was_left_behind_unless_ctrl_c_ends_the_process(
    then, seconds, printed, status
):
    script = LEFT_BEHIND.replace("SECONDS", str(seconds)).replace("THEN", then)
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (process.stdout, process.returncode) == (printed, status)


AGED = """
import contextlib, gc
from newir_core.utils.collector import collector_paused

with contextlib.suppress(KeyboardInterrupt), collector_paused():
    made = [[] for _ in range(5000)]
    raise KeyboardInterrupt
assert any(x is made for x in gc.get_objects(2))
"""


def test_ctrl_c_does_not_wait_for_the_collector_to_visit_what_a_compile_made():
    assert subprocess.run([sys.executable, "-c", AGED]).returncode == 0

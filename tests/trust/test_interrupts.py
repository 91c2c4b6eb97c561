"""Ctrl-C. Delays are in CPU time of the main thread, which a busy machine does not stretch."""

import gc
import itertools
import signal
import sys
import time
from contextlib import contextmanager

import llvmlite.binding as llvm
import numpy as np
import pytest

import newir
from support import assert_close, prepare, random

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


def test_llvm_finishes_its_kernel_first(tmp_path, monkeypatch):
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

"""Ctrl-C. Delays are in CPU time of the main thread, which a busy machine does not stretch."""

import itertools
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest

import newir
from support import assert_close, prepare, random

SIZE = 1500


@contextmanager
def interrupted_after(seconds):
    """The signal comes from the system, since a thread could not send it while the GIL is held."""
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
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

"""Large arrays are copied in pieces, and a signal's handler runs between them."""

import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest

import newir
from newir_core.runtime.copying import copied, copy_into
from newir_core.utils.collector import collector_paused
from support import prepare

SIZE = 4099  # 64 MiB of float32


@pytest.fixture(scope="module")
def large():
    return np.arange(SIZE * SIZE, dtype="int32").reshape(SIZE, SIZE).astype("float32")


@contextmanager
def ticking(handler):
    before = signal.signal(signal.SIGVTALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("view", [lambda x: x, np.transpose, lambda x: x[None, ::-1, 1:], np.ravel])
@pytest.mark.parametrize("dtype", [None, ">f8"])
def test_a_copy_has_every_element(large, view, dtype):
    copy = copied(view(large), dtype)
    assert copy.flags.c_contiguous
    assert copy.dtype == (dtype or large.dtype)
    assert np.array_equal(copy, view(large))


def test_a_copy_broadcasts_and_may_overlap(large):
    target = large.copy()
    copy_into(target[1:], target[:-1])
    assert np.array_equal(target[1:], large[:-1])
    copy_into(target.T, large[0])
    assert (large[0] == target.T).all()


def test_a_write_to_a_large_tensor_leaves_its_clone(large):
    x = newir.to_tensor(large)
    clone = x.clone()
    x[0, 0] = -1
    assert np.array_equal(clone, large)
    assert np.argwhere(x.numpy() != large).tolist() == [[0, 0]]


def fed_to_a_plan(large):
    call, feed = prepare(lambda x: x[-1] + 1, [large[:3, :5]], unknown=(0, 1))
    call.run(feed, 1)
    return lambda: call.run({"x0": large.T}, 1)


@pytest.mark.parametrize(
    "prepared",
    [
        lambda large: lambda: newir.to_tensor(large.T),
        lambda large: lambda: newir.to_tensor(large.T, "bfloat16"),
        lambda large: newir.to_tensor(large).T.numpy,
        fed_to_a_plan,
    ],
)
def test_no_step_takes_most_of_a_copy(large, prepared):
    copy, ticks = prepared(large), []
    with collector_paused(), ticking(lambda: ticks.append(time.thread_time())):
        start = time.thread_time()
        copy()
        end = time.thread_time()
    assert np.diff(sorted([start, *ticks, end])).max() < (end - start) / 2


def test_what_was_computed_from_a_partly_written_tensor_is_stale(large):
    x, ones = newir.to_tensor(large), newir.ones([SIZE, SIZE - 1])
    first, version = np.asarray(x)[1], x.inplace_version

    def interrupt():
        if first[0] == 1:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), ticking(interrupt):
        x[1:] = ones.T
    assert x[-1, -1] == large[-1, -1]
    assert x.inplace_version > version


def test_a_large_initializer_draws_the_seeds_numbers():
    def drawn(rows):
        newir.seed(3)
        return newir.nn.Linear(rows, 1024, newir.nn.initializer.Normal()).weight.numpy()

    assert np.array_equal(drawn(2048)[:2], drawn(2))

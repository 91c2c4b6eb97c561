"""Threads and processes."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import newir
from newir import nn
from support import assert_close, prepare, random
from trust.processes import run


def saved_model(folder):
    net = nn.Sequential(nn.Conv2D(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2D(16, 16, 3), nn.Softmax(1))
    newir.jit.save(net, folder / "net", [newir.static.InputSpec([None, 3, 16, None])])
    return newir.load_model(folder / "net", threads=2)


def train(is_compiled):
    net, x = nn.Linear(16, 16, nn.initializer.Assign(random(16, 16))), newir.to_tensor(random(64, 16))
    optimizer = newir.optimizer.Adam(0.01, parameters=net.parameters())

    def step():
        (net(x).tanh() ** 2).mean().backward()
        optimizer.step()
        optimizer.clear_grad()

    step = newir.jit.to_static(step) if is_compiled else step
    for _ in range(60):
        step()
    return net.weight.numpy()


def build(first):
    for number in range(first, first + 6):
        x = random(3, number)
        call, feed = prepare(lambda x: newir.sum(x * x, 1), [x], unknown=(0,))
        assert_close(call.run(feed, 2)[0], (x * x).sum(1))


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def test_eight_threads_run_a_model_while_others_build_and_train(tmp_path, frequent_switches):
    model = saved_model(tmp_path)
    images = [[random(1 + turn % 2, 3, 16, 20 + turn, seed=seed) for turn in range(30)] for seed in range(8)]
    with ThreadPoolExecutor(14) as pool:
        runs = [pool.submit(lambda batch: [model(x)[0] for x in batch], batch) for batch in images]
        builds = [pool.submit(build, first) for first in (2, 5)]
        trainings = [(is_compiled, pool.submit(train, is_compiled)) for is_compiled in (False, True) * 2]
    for future in builds:
        future.result()
    for is_compiled, future in trainings:
        np.testing.assert_array_equal(future.result(), train(is_compiled))
    for batch, future in zip(images, runs, strict=True):
        assert_close(future.result()[0], model.run_reference({model.inputs[0].name: batch[0]})[0])
        for x, result in zip(batch, future.result(), strict=True):
            np.testing.assert_array_equal(result, model(x)[0])


def square_sum(size):
    x = newir.ones([size, size])
    return float((x @ x).sum())


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_processes_start_after_the_thread_pool(method):
    script = """
        import multiprocessing
        from trust.test_sharing import square_sum
        square_sum(128)
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            print(pool.map(square_sum, [100, 200]), square_sum(128))
    """
    assert run(script, method, NEWIR_NUM_THREADS=2, PYTHONWARNINGS="ignore") == ["[1000000.0, 8000000.0] 2097152.0"]


def test_a_fork_while_other_threads_trace_compile_and_run():
    script = """
        import itertools, signal, threading
        from trust.test_sharing import square_sum
        compiled, done = newir.jit.to_static(lambda x, n: (x * n).sum()), threading.Event()

        def keep(work):
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                work(number)

        works = [lambda n: square_sum(128), lambda n: compiled(newir.ones([n + 1]), n)]
        threads = [threading.Thread(target=keep, args=[work]) for work in works]
        for work, thread in zip(works, threads):
            work(0)
            thread.start()
        for _ in range(12):
            time.sleep(0.013)
            if not os.fork():
                signal.alarm(60)
                os._exit(not (compiled(newir.ones([2, 3]), 2) == 12 and square_sum(100) == 100**3))
            print(os.wait()[1])
        done.set()
    """
    assert run(script, NEWIR_NUM_THREADS=2, PYTHONWARNINGS="ignore") == ["0"] * 12


def test_a_fork_during_the_first_compile_of_another_thread(tmp_path):
    script = """
        import gc, signal, sys, threading
        (thread := threading.Thread(target=lambda: newir.ones([3]).exp().numpy())).start()
        while thread.is_alive() and "newir_cinn.loops.schedules" not in sys.modules:
            time.sleep(0.0001)
        if not os.fork():
            signal.alarm(60)
            os._exit(not (newir.zeros([3]).tanh().sum() == 0 and gc.isenabled()))
        print(os.wait()[1])
    """
    assert run(script, NEWIR_CACHE_DIR=tmp_path, PYTHONWARNINGS="ignore") == ["0"]

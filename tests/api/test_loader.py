import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import newir
from newir.io import BatchSampler, DataLoader, Dataset, IterableDataset, TensorDataset, get_worker_info
from newir_core.utils.lru import LruCache


class Computed(Dataset):
    def __init__(self, function, size=5):
        self.function, self.size = function, size

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.size


def listed(loader):
    return [batch.tolist() for batch in loader]


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("workers", [0, 2])
def test_fields_are_stacked(workers):
    def sample(n):
        return np.float32([n]), n, {"half": n / 2, "text": str(n)}, newir.to_tensor([n]) + 1

    loader = DataLoader(Computed(sample), batch_size=2, num_workers=workers)
    _, (array, number, fields, tensor), last = loader()
    assert [(x.dtype.name, x.tolist()) for x in (array, number, fields["half"], tensor)] == [
        ("float32", [[2], [3]]),
        ("int64", [2, 3]),
        ("float64", [1, 1.5]),
        ("int64", [[3], [4]]),
    ]
    assert (fields["text"], last[1].tolist(), len(loader)) == (["2", "3"], [4], 3)


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"batch_size": 2, "drop_last": True}, [[0, 1], [2, 3]]),
        ({"batch_size": None}, [0, 1, 2, 3, 4]),
        ({"batch_sampler": BatchSampler(sampler=[4, 2, 0], batch_size=2)}, [[4, 2], [0]]),
        ({"batch_size": 3, "collate_fn": lambda samples: np.array([sum(samples)])}, [[3], [7]]),
    ],
)
def test_ways_to_batch(workers, options, want):
    assert listed(DataLoader(Computed(np.array), num_workers=workers, **options)) == want


def test_a_table_is_shuffled_by_rows_and_stays_as_it_was():
    table = TensorDataset([newir.to_tensor(np.arange(20)), np.arange(20) * 2])
    np.random.seed(0)
    ((x, y),) = DataLoader(table, batch_size=20, shuffle=True)
    assert x.tolist() != sorted(x.tolist()) == list(range(20))
    assert y.tolist() == (x * 2).tolist()
    x[0] = -1
    assert table.tensors[0].tolist() == list(range(20))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_dataset_may_fill_one_array_again(workers):
    buffer = np.zeros(1)
    loader = DataLoader(Computed(lambda n: np.add([0], n, out=buffer)), batch_size=None, num_workers=workers)
    assert listed(list(loader)) == [[0], [1], [2], [3], [4]]


def test_batches_can_be_named_for_a_static_program():
    with newir.static.program_guard(program := newir.static.Program()):
        x = newir.static.data("x", [None], "int64")
        doubled = x * 2
        feeds = list(DataLoader(Computed(int), feed_list=[x], return_list=False, batch_size=3))
    results = [newir.static.Executor().run(program, feed, [doubled])[0] for feed in feeds]
    assert listed(results) == [[0, 2, 4], [6, 8]]


def test_each_worker_runs_a_stream():
    class Stream(IterableDataset):
        def __iter__(self):
            worker = get_worker_info()
            return iter(range(self.start, self.start + 5 - 3 * worker.id))

    def place(worker):
        get_worker_info().dataset.start = 10 * worker

    loader = DataLoader(Stream(), batch_size=2, num_workers=2, worker_init_fn=place, persistent_workers=True)
    assert listed(loader) == listed(loader) == [[0, 1], [10, 11], [2, 3], [4]]
    assert get_worker_info() is None


def test_workers_draw_different_numbers_which_follow_the_seed():
    loader = DataLoader(Computed(lambda _: np.random.random(), 4), num_workers=2)
    np.random.seed(0)
    first, second = listed(loader), listed(loader)
    np.random.seed(0)
    assert (len(np.unique([first, second])), listed(loader)) == (8, first)


def test_large_requests_and_answers_do_not_block_each_other():
    loader = DataLoader(range(600_000), batch_size=150_000, num_workers=1, collate_fn=np.array)
    assert [batch[-1].item() for batch in loader] == [149_999, 299_999, 449_999, 599_999]


def test_persistent_workers_start_each_epoch_afresh():
    loader = DataLoader(Computed(lambda n: np.array([n, os.getpid()])), num_workers=2, persistent_workers=True)
    first = next(iter(loader)).tolist()
    again = listed(loader)
    assert (again[0], [batch[0][0] for batch in again]) == (first, [0, 1, 2, 3, 4])
    assert [(a[0, 0].item(), b[0, 0].item()) for a, b in zip(loader, loader, strict=True)] == [(n, n) for n in range(5)]


def test_leaving_an_epoch_ends_even_busy_workers():
    for batch in DataLoader(Computed(lambda n: time.sleep(600 * n) or n), num_workers=2):
        assert batch.item() == 0
        break


def test_a_worker_does_not_wait_for_a_thread_that_was_compiling():
    plans, started, may_finish = LruCache(2), threading.Event(), threading.Event()
    threading.Thread(target=plans.get, args=("slow", lambda: started.set() or may_finish.wait())).start()
    started.wait()
    try:
        assert listed(DataLoader(Computed(lambda n: plans.get(n, int), 1), num_workers=1, timeout=20)) == [[0]]
    finally:
        may_finish.set()


class AwkwardError(Exception):
    def __init__(self, two, arguments):
        super().__init__(f"{two} {arguments}")


def fail(error):
    raise error


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (lambda n: {}[n], {}, KeyError, "0"),
        (lambda n: fail(AwkwardError("cannot", "unpickle")), {}, RuntimeError, "AwkwardError: cannot unpickle"),
        (lambda n: fail(StopIteration()), {}, RuntimeError, "StopIteration"),
        (lambda n: sys.exit(3), {}, RuntimeError, "SystemExit"),
        (lambda n: os._exit(3), {}, RuntimeError, "died with exit code 3"),
        (lambda n: signal.raise_signal(signal.SIGKILL), {}, RuntimeError, "died with signal 9"),
        (lambda n: time.sleep(600), {"timeout": 0.05}, RuntimeError, "timed out"),
        (int, {"worker_init_fn": lambda _: 1 / 0}, ZeroDivisionError, "division"),
        (int, {"collate_fn": lambda _: (n for n in "")}, TypeError, "cannot pickle"),
        (np.zeros, {"batch_size": 2}, newir.ShapeError, "must have the same shape"),
    ],
)
def test_a_workers_trouble_is_raised(function, options, error, message):
    with pytest.raises(error, match=message):
        list(DataLoader(Computed(function), num_workers=2, **options))


@pytest.mark.parametrize("ending", ["pass", "signal.raise_signal(signal.SIGKILL)"])
def test_workers_do_not_outlive_their_process(ending):
    script = f"""
import signal, time, newir
stall = lambda samples: time.sleep(100 * samples[0]) or "read"
epoch = iter(newir.io.DataLoader(range(9), num_workers=2, collate_fn=stall))
print(next(epoch), flush=True)
{ending}
"""
    # The workers share the pipes, which therefore end only when they have gone.
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == ("read\n", "")

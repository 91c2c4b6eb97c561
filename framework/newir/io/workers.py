"""A loader's worker processes. They are forked, so datasets defined in a notebook need no pickling."""

import multiprocessing
import os
import pickle
import random
import select
import signal
import socket
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from queue import SimpleQueue
from typing import Any

import numpy as np

from newir._generator import seed
from newir.io.batches import Reader
from newir.io.channel import pack, receive, send
from newir_core.utils.aside import wait_for_calls_left_behind
from newir_core.utils.errors import Error

_SECONDS_TO_LEAVE = 0.5


class WorkerError(Error, RuntimeError):
    """A worker died, took too long, or raised something that cannot be passed on as it is."""


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    seed: int


_this_worker: WorkerInfo | None = None
_loader_ends: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker: its `id`, `num_workers`, `seed` and its copy of the `dataset`. Elsewhere None."""
    return _this_worker


class _Failure:
    """An exception on its way from a worker, with its traceback as text."""

    def __init__(self, error: BaseException) -> None:
        self.trace = "".join(traceback.format_exception(error))
        self.error: BaseException = WorkerError(f"{type(error).__name__}: {error}")
        if isinstance(error, Exception):
            with suppress(Exception):  # not every exception survives pickling
                self.error = pickle.loads(pickle.dumps(error))


def _serve(connection: socket.socket, info: WorkerInfo, reader: Reader, init: Callable[[int], None] | None) -> None:
    global _this_worker
    _this_worker = info
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupt is for the loader's process to handle
    for inherited in list(_loader_ends):  # or they would hide that process's death from the workers
        inherited.close()
    random.seed(info.seed + info.id)
    seed(info.seed + info.id)
    np.random.seed(np.random.SeedSequence([info.id, info.seed % 2**32, info.seed >> 32, 0]).generate_state(4))

    # A thread sends, so that this one can go on to the next batch, and never blocks a loader that is sending too.
    outbox: SimpleQueue[list[Any]] = SimpleQueue()
    threading.Thread(target=_send_all, args=(connection, outbox), daemon=True).start()
    threading.Thread(target=_end_with, args=(connection,), daemon=True).start()
    with suppress(ConnectionError):
        while True:
            is_first, indices = receive(connection)
            try:
                if init is not None:
                    init(info.id)
                    init = None
                if is_first:
                    reader.restart()
                # Copied, since the dataset may fill the same arrays again before these are sent.
                outbox.put([bytes(part) for part in pack(reader.read(indices))])
            except BaseException as error:
                outbox.put(pack(_Failure(error)))


def _send_all(connection: socket.socket, outbox: SimpleQueue[list[Any]]) -> None:
    with suppress(ConnectionError):
        while True:
            send(connection, outbox.get())


def _end_with(connection: socket.socket) -> None:
    """If the loader's process is killed, nobody else ends a worker that is stuck in its dataset."""
    hang_up = select.poll()
    hang_up.register(connection, select.POLLHUP)
    hang_up.poll()
    time.sleep(_SECONDS_TO_LEAVE)
    os._exit(0)


class Worker:
    """The loader's handle on one process, which answers requests in order."""

    def __init__(self, info: WorkerInfo, reader: Reader, init: Callable[[int], None] | None) -> None:
        self._connection, far_end = socket.socketpair()
        self._connection.settimeout(None)
        far_end.settimeout(None)
        _loader_ends.add(self._connection)
        self._name = f"DataLoader worker {info.id}"
        self._unanswered, self._unwanted, self._is_first = 0, 0, True
        self._process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(far_end, info, reader, init), name=self._name, daemon=True
        )
        with far_end:
            self._process.start()

    def restart(self) -> None:
        """Begin a new epoch, whatever was left of the last."""
        self._unwanted, self._is_first = self._unanswered, True

    def request(self, indices: Any) -> None:
        with suppress(ConnectionError):  # `answer` reports a death, when this batch's turn comes
            send(self._connection, pack((self._is_first, indices)))
        self._unanswered, self._is_first = self._unanswered + 1, False

    def answer(self, timeout: float | None) -> Any:
        for _ in range(self._unwanted + 1):
            batch = self._receive(timeout)
            self._unanswered -= 1
        self._unwanted = 0
        if isinstance(batch, _Failure):
            raise batch.error from WorkerError(f"in {self._name}:\n{batch.trace}")
        return batch

    def _receive(self, timeout: float | None) -> Any:
        ready = wait([self._connection, self._process.sentinel], timeout)
        if not ready:
            raise WorkerError(f"{self._name} timed out: it gave no batch in {timeout} s")
        with suppress(ConnectionError):
            if self._connection in ready:
                return receive(self._connection)
        self._process.join(_SECONDS_TO_LEAVE)
        code = self._process.exitcode or 0
        cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        raise WorkerError(f"{self._name} died with {cause}; it may have run out of memory. Try num_workers=0")

    def hang_up(self) -> None:
        with self._connection, suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def reap(self, deadline: float) -> None:
        self._process.join(max(deadline - time.monotonic(), 0))
        self._process.kill()
        self._process.join()


class Crew:
    """Workers that end together: at `stop()`, or when nothing refers to the crew any more."""

    def __init__(self, size: int, reader: Reader, init: Callable[[int], None] | None) -> None:
        wait_for_calls_left_behind()  # the fork would wait too, but deaf to Ctrl-C
        self.workers: list[Worker] = []
        self.stop = weakref.finalize(self, _stop, self.workers, os.getpid())
        base_seed = int(np.random.randint(0, sys.maxsize))
        for number in range(size):
            self.workers.append(Worker(WorkerInfo(number, size, reader.dataset, base_seed), reader, init))


def _stop(workers: list[Worker], owner: int) -> None:
    if os.getpid() != owner:  # a forked child has copies of the crews, but they are not its own
        return
    for worker in workers:
        worker.hang_up()
    deadline = time.monotonic() + _SECONDS_TO_LEAVE
    for worker in workers:
        worker.reap(deadline)

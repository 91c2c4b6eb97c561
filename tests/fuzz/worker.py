"""A process that runs the checks, so that a crash or a hang is one more failure."""

import faulthandler
import gc
import multiprocessing
import resource
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

CPU_SECONDS, MAX_BYTES = 20, 4 << 30
# A kernel that eager mode has compiled stays loaded, so a long run starts afresh now and then.
CALLS_PER_PROCESS = 5000


class Crash(Exception):
    pass


def _start():
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C might come while it holds a queue's lock
    gc.freeze()
    gc.set_threshold(50_000)


def _limited(on_gpu, function, *arguments):
    if not on_gpu:  # its driver reserves far more addresses than that
        resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    faulthandler.disable()  # a crash is reported as a program
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    return function(*arguments)


def note_progress():
    """The limit is for one run of a program, and judging its results may take over a hundred."""
    if signal.getitimer(signal.ITIMER_PROF)[0]:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)


class Worker:
    """It is a fork, so it sees what its parent has patched."""

    def __init__(self, on_gpu=False):
        self._on_gpu, self._pool, self._calls = on_gpu, None, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._pool:
            self._pool.shutdown()
        self._pool, self._calls = None, 0

    def call(self, function, *arguments):
        if self._calls == CALLS_PER_PROCESS:
            self.__exit__()
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _start)
        self._calls += 1
        try:
            return self._pool.submit(_limited, self._on_gpu, function, *arguments).result()
        except BrokenProcessPool:
            self.__exit__()
            raise Crash(f"the process died, or ran for {CPU_SECONDS} s") from None

"""Measures and caps what this process uses."""

import resource
import signal
from contextlib import contextmanager
from pathlib import Path


class TooSlow(BaseException):
    """No `except Exception` can turn it into a refusal."""


def _bytes(field):
    return int(Path("/proc/self/statm").read_text().split()[field]) * resource.getpagesize()


def resident_bytes():
    return _bytes(1)


@contextmanager
def capped(seconds=3, megabytes=400):
    """The block gets that much CPU time, and that much more address space than the process has now."""

    def give_up(*_):
        raise TooSlow(f"it took more than {seconds} s")

    limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGVTALRM, give_up)
    resource.setrlimit(resource.RLIMIT_AS, (_bytes(0) + (megabytes << 20), limits[1]))
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGVTALRM, handler)

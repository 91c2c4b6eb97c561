"""Makes the writes of this process fail part of the way through a file."""

import resource
import signal
from contextlib import contextmanager


@contextmanager
def disk_full_after(size):
    """A write past `size` bytes of a file raises OSError."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def killed_after(size):
    """The system ends the process at such a write, and no handler or `finally` runs."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    with disk_full_after(size):
        yield

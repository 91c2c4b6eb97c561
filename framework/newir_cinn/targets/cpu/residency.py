"""Takes LLVM's own code and tables out of the resident set. A compile touches 70 MB of them, and a run none."""

import ctypes
import mmap
import re
from contextlib import suppress
from pathlib import Path

# A read-only mapping of the library in which no page differs from the file.
_CLEAN = (
    rb"(?m)^(\w+)-(\w+) r-[-x]p .*/libllvmlite\.so\n"
    rb"(?:(?!Anonymous).*\n)*Anonymous: +0 kB\n(?:(?!Swap:).*\n)*Swap: +0 kB"
)


def release_llvm() -> None:
    """Linux maps a page again when it is next used. Other systems have no such list."""
    with suppress(OSError):
        for span in re.findall(_CLEAN, Path("/proc/self/smaps").read_bytes()):
            start, end = (int(address, 16) for address in span)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)

"""A test mode in which every CPU plan also runs with each buffer between two pages that no one may touch.

A kernel that strays from a buffer, or writes to an input, ends the process with a segmentation fault.
"""

import ctypes
import mmap
from contextlib import contextmanager, suppress
from math import prod
from unittest.mock import patch

import numpy as np

from newir_cinn import compiler
from newir_core.runtime.launcher import Launcher
from newir_core.runtime.plan import Plan
from newir_core.runtime.spec import HostStep, SizeOp
from newir_core.utils.errors import Error

Kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
mprotect = ctypes.CDLL(None).mprotect
mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
UNWRITTEN = 0xFF  # a NaN, a -1 or a bool that is neither 0 nor 1
RUNS_OF_TASKS = 64


def fenced(shape, dtype, at_end, contents=None):
    """An array that touches the forbidden page after it, or the one before. With contents, it is read-only."""
    page, size = mmap.PAGESIZE, prod(shape) * np.dtype(dtype).itemsize
    room = -(-size // page) * page
    pages = np.frombuffer(mmap.mmap(-1, room + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    start, address = page + (room - size if at_end else 0), pages.ctypes.data
    array = np.ndarray(shape, dtype, pages, start)
    if contents is None:
        pages[start : start + size] = UNWRITTEN
    else:
        array[...] = contents
        assert mprotect(address + page, room, mmap.PROT_READ) == 0
    assert mprotect(address, page, 0) == mprotect(address + page + room, page, 0) == 0
    return array


class GuardedPlan:
    """Runs twice on one thread between guard pages, then as usual on the threads asked for. All three must agree."""

    def __init__(self, spec, kernels, constants, call_host):
        self.spec, self.kernels, self._constants, self._call_host = spec, kernels, constants, call_host
        self._plan = Plan(_always_parallel(spec), kernels, constants, call_host)

    def __getattr__(self, name):
        return getattr(self._plan, name)

    @property
    def rerun(self):
        return self._plan.rerun

    @rerun.setter
    def rerun(self, function):
        self._plan.rerun = function

    def launcher(self, inputs):
        """Eager ops call a plan's kernels directly, unless it has a host step. So it is given one to look at."""
        if self._plan.launcher(inputs) is None:
            return None
        indirect = GuardedPlan(self.spec, self.kernels, self._constants, self._call_host)
        indirect.rerun = self.rerun
        indirect.spec = self.spec._replace(steps=[*self.spec.steps, HostStep("", "", {}, [], [])])
        launcher = Launcher(indirect, [], [], [], 0)
        indirect.spec = self.spec
        return launcher

    def run(self, inputs, threads):
        guarded = []
        with suppress(Error, OSError, OverflowError):  # bad input or a lack of memory stops the usual run too
            if self._plan.launcher(inputs) is not None:
                guarded = [self._run_guarded(inputs, backwards) for backwards in (False, True)]
        results = self._plan.run(inputs, threads)
        for outputs in filter(None, guarded):
            for got, want in zip(outputs, results, strict=True):
                same = got.tobytes() == want.tobytes() or np.array_equal(got, want, equal_nan=got.dtype.kind != "b")
                assert same, "a result depends on the threads, on the order of the tasks or on unwritten memory"
        return results

    def _run_guarded(self, inputs, backwards):
        """Backwards, the tasks run in the other order too. None if a size that depends on data fails a guard."""
        spec, at_end = self.spec, not backwards
        arrays = {n: fenced(x.shape, x.dtype, at_end, x) for n, x in enumerate([*inputs, *self._constants])}
        shapes = {n: x.shape for n, x in enumerate(inputs)}
        slots, *_ = self._plan.measure(shapes, -1)

        def array(number):
            if number not in arrays:
                buffer = spec.buffers[number]
                arrays[number] = fenced([slots[slot] for slot in buffer.dims], buffer.dtype, at_end)
            return arrays[number]

        def view(view):
            return array(view.buffer).reshape([slots[slot] for slot in view.dims])

        for position, step in enumerate(spec.steps):
            if not isinstance(step, HostStep):
                sizes = [slots[slot] for slot in step.sizes]
                _launch(self.kernels[step.kernel], [*map(array, step.buffers)], sizes, slots[step.tasks], backwards)
            elif step.alarm < 0 or array(step.alarm).any():
                results = self._call_host(step, [view(x).copy() for x in step.operands], slots)
                for number, result in zip(step.results, results, strict=False):
                    with np.errstate(all="ignore"):
                        arrays[number] = fenced(np.shape(result), spec.buffers[number].dtype, at_end, result)
                    shapes[number] = np.shape(result)
                if (measured := self._plan.measure(shapes, position)) is None:
                    return None
                slots = measured[0]
        return [view(x).copy() for x in spec.outputs]


def _launch(kernel, arrays, sizes, tasks, backwards):
    function, length = Kernel(kernel.address), -(-tasks // RUNS_OF_TASKS) if backwards else tasks
    buffers = (ctypes.c_void_p * len(arrays))(*(x.ctypes.data for x in arrays))
    for begin in reversed(range(0, tasks, max(length, 1))):
        function(buffers, (ctypes.c_int64 * len(sizes))(*sizes), begin, min(begin + length, tasks))


def _always_parallel(spec):
    """Small kernels would stay on one thread."""
    steps = [x if isinstance(x, HostStep) else x._replace(work=len(spec.sizes)) for x in spec.steps]
    return spec._replace(sizes=[*spec.sizes, (int(SizeOp.CONSTANT), 1 << 30, 0)], steps=steps)


@contextmanager
def guarding():
    """Plans that are bound within it are guarded for good."""
    with patch.object(compiler, "Plan", GuardedPlan):
        yield

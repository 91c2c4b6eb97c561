"""One GPU: its context, its one stream, its memory and its loaded kernels."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir_core.runtime.cuda import services
from newir_core.runtime.cuda.allocator import Allocator
from newir_core.runtime.cuda.array import DeviceArray
from newir_core.runtime.cuda.driver import FORKED, bindings, checked, immortal, pycuda
from newir_core.runtime.cuda.shutdown import exit_delayed
from newir_core.runtime.cuda.staging import Staging
from newir_core.runtime.memory import Memory
from newir_core.runtime.spec import DeviceKernel
from newir_core.utils.errors import DeviceError, OutOfRangeError, enforce
from newir_core.utils.lru import LruCache
from newir_core.utils.profiler import span

_MAX_NUMBERS = 1024
_NON_BLOCKING = 1  # a stream that is not ordered with the default one

# From CUDA C and a compute capability to a cubin.
Compiler = Callable[[str, tuple[int, int]], bytes]


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


class Device:
    """Its methods only queue work, but for `download` and `synchronize`, which wait."""

    def __init__(self, index: int, compile: Compiler) -> None:
        cuda, self._set_current = pycuda(), bindings().cuCtxSetCurrent
        count = cuda.Device.count()
        enforce(0 <= index < count, DeviceError, "there is no GPU {}; this machine has {}", index, count)
        handle = cuda.Device(index)
        self.index, self.name, self.total_memory = index, handle.name(), handle.total_memory()
        self.capability: tuple[int, int] = handle.compute_capability()
        self._context, self._compile, self._is_inherited = immortal(handle.retain_primary_context()), compile, False
        with self.pushed():
            self._handle = checked(bindings().cuCtxGetCurrent())
            # Ours takes turns with the default stream, where other libraries work on the tensors that we lend them.
            self.stream, self.capture_stream = immortal(cuda.Stream()), immortal(cuda.Stream(_NON_BLOCKING))
        self.allocator, self._staging, self.capturing = Allocator(self), Staging(self), threading.Lock()
        self.allocate = self.allocator.allocate
        self._functions: dict[tuple[str, bytes], Any] = {}
        self._services: dict[str, Any] = {}
        self._numbers: LruCache[Memory] = LruCache(_MAX_NUMBERS)
        self._alarm_labels: dict[str, int] = {}
        self._first_alarm: DeviceArray | None = None
        self.has_unread_alarms = False
        self.idle_events: list[Any] = []
        os.register_at_fork(after_in_child=lambda: setattr(self, "_is_inherited", True))

    def __repr__(self) -> str:
        return f"gpu:{self.index}"

    def activate(self) -> None:
        """Make this the thread's GPU, which is all that a launch or a copy needs."""
        if self._is_inherited:
            raise DeviceError(FORKED)
        checked(self._set_current(self._handle))

    @contextmanager
    def pushed(self) -> Iterator[None]:
        """PyCUDA makes objects only in a context on its own stack, and aborts if one is left there."""
        enforce(not self._is_inherited, DeviceError, FORKED)
        with exit_delayed:
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        memory = self.allocate(prod(shape) * dtype.itemsize)
        return DeviceArray(memory, memory.address, shape, dtype)

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        with span("copy", "host to device"), exit_delayed:
            copy = self.empty(array.shape, array.dtype)
            self.activate()
            self._staging.upload(copy.address, _bytes_of(np.asarray(array, order="C")))
            return copy

    def number(self, data: bytes) -> Memory:
        """Memory that holds these few bytes and is never written, since ops meet the same numbers again and again."""
        return self._numbers.get(data, lambda: self.upload(np.frombuffer(data, np.uint8)).memory)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        with span("copy", "device to host"), exit_delayed:
            copy = np.empty(array.shape, array.dtype)
            self.activate()
            self._staging.download(_bytes_of(copy), array.address)
            self._raise_if_alarmed()
        return copy

    def synchronize(self) -> None:
        self.activate()
        with exit_delayed:
            self.stream.synchronize()
            self._raise_if_alarmed()

    def copy(self, target: int, source: int, size: int) -> None:
        if size:
            self.activate()
            with exit_delayed:
                pycuda().memcpy_dtod_async(target, source, size, self.stream)

    def copy_strided(
        self, target: int, to: Sequence[int], source: int, strides: Sequence[int], shape: Sequence[int], itemsize: int
    ) -> None:
        """`to` and `strides` are the target's and the source's, in elements. The two must not overlap."""
        word = min(itemsize, 8)
        words = itemsize // word
        axes = [(size, a * words, b * words) for size, a, b in zip(shape, to, strides, strict=True) if size != 1]
        axes += [(words, 1, 1)] * (words > 1)
        if count := prod(size for size, _, _ in axes):
            launch = self._service("strided_copy", services.strided_copy(word, len(axes)), 2, 1 + 3 * len(axes))
            grid, numbers = (-(-count // services.THREADS), 1), [x for axis in reversed(axes) for x in axis]
            self.activate()
            launch(grid, (services.THREADS, 1, 1), self.stream, target, source, count, *numbers)

    def function(self, kernel: DeviceKernel, pointers: int, sizes: int) -> Callable[..., None]:
        """A function of the grid, the block, the stream and the kernel's arguments."""
        key = kernel.name, kernel.cubin
        if key not in self._functions:
            with self.pushed():
                module = immortal(pycuda().module_from_buffer(kernel.cubin))
                self._functions[key] = module.get_function(kernel.name).prepare("P" * pointers + "q" * sizes)
        return self._functions[key].prepared_async_call

    def _service(self, name: str, source: str, pointers: int, sizes: int) -> Callable[..., None]:
        if source not in self._services:
            kernel = DeviceKernel(name, source, self._compile(source, self.capability), services.THREADS)
            self._services[source] = self.function(kernel, pointers, sizes)
        return self._services[source]

    def alarm(self, label: str) -> Callable[[int, Any], None]:
        """A function of a flag's address and a stream. If the flag is set, the host's next wait raises an error."""
        if self._first_alarm is None:
            self._first_alarm = self.upload(np.zeros((), np.int32))
        number = self._alarm_labels.setdefault(label, len(self._alarm_labels) + 1)
        launch, first = self._service("latch_alarm", services.LATCH_ALARM, 2, 1), self._first_alarm.address
        return lambda flag, stream: launch((1, 1), (1, 1, 1), stream, first, flag, number)

    def _raise_if_alarmed(self) -> None:
        if self.has_unread_alarms and self._first_alarm is not None:
            self.has_unread_alarms, number = False, np.zeros(1, np.int32)
            self._staging.download(_bytes_of(number), self._first_alarm.address)
            if number[0]:
                self._staging.upload(self._first_alarm.address, np.zeros(4, np.uint8))
                raise OutOfRangeError(
                    f"an op that ran on {self} since the host last waited for it met an index out of range, "
                    f"in {list(self._alarm_labels)[number[0] - 1]}; run it on the CPU to see which index"
                )

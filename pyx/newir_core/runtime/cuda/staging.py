"""Pinned host memory, through which the GPU copies without holding up the host."""

import threading
from collections import defaultdict, deque
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from newir_core.runtime.cuda.driver import immortal, pycuda

if TYPE_CHECKING:
    from newir_core.runtime.cuda.device import Device

_SMALLEST, _CHUNK = 4 << 10, 16 << 20
_MAX_IN_FLIGHT = 128 << 20  # past this, the host waits for the oldest upload

Bytes = NDArray[np.uint8]


class Staging:
    def __init__(self, device: "Device") -> None:
        self._device, self._lock = device, threading.Lock()
        self._idle: defaultdict[int, list[tuple[Bytes, Any]]] = defaultdict(list)
        self._in_flight: deque[tuple[Bytes, Any]] = deque()
        self._bytes_in_flight = 0

    def _take(self, size: int) -> tuple[Bytes, Any]:
        """A buffer, and the event that will tell when the GPU has read it."""
        capacity = max(1 << (size - 1).bit_length(), _SMALLEST)
        with self._lock:
            while self._in_flight and (self._bytes_in_flight > _MAX_IN_FLIGHT or self._in_flight[0][1].query()):
                buffer, event = self._in_flight.popleft()
                if self._bytes_in_flight > _MAX_IN_FLIGHT:
                    event.synchronize()
                self._bytes_in_flight -= len(buffer)
                self._idle[len(buffer)].append((buffer, event))
            if self._idle[capacity]:
                return self._idle[capacity].pop()
        cuda = pycuda()
        with self._device.pushed():
            return immortal((cuda.pagelocked_empty(capacity, np.uint8), cuda.Event(cuda.event_flags.DISABLE_TIMING)))

    def upload(self, address: int, data: Bytes) -> None:
        for start in range(0, len(data), _CHUNK):
            size = min(len(data) - start, _CHUNK)
            buffer, event = self._take(size)
            buffer[:size] = data[start : start + size]
            pycuda().memcpy_htod_async(address + start, buffer[:size], self._device.stream)
            event.record(self._device.stream)
            with self._lock:
                self._in_flight.append((buffer, event))
                self._bytes_in_flight += len(buffer)

    def download(self, data: Bytes, address: int) -> None:
        for start in range(0, len(data), _CHUNK):
            size = min(len(data) - start, _CHUNK)
            buffer, event = self._take(size)
            pycuda().memcpy_dtoh_async(buffer[:size], address + start, self._device.stream)
            self._device.stream.synchronize()
            data[start : start + size] = buffer[:size]
            with self._lock:
                self._idle[len(buffer)].append((buffer, event))

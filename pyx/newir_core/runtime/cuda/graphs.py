"""Replays a run of launches with one call to the driver."""

from collections.abc import Callable, Hashable
from typing import Any

from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.driver import bindings, checked
from newir_core.utils.lru import LruCache

_MAX_GRAPHS = 16

# A graph may be collected in any thread or at exit, so destroying it waits for the next capture.
_unused: list[Any] = []


class _Graph:
    executable: Any = None
    uses = 0

    def __del__(self, unused: list[Any] = _unused) -> None:
        if self.executable is not None:
            unused.append(self.executable)


class Graphs:
    """A graph has its addresses built in. So there is one for each set of them, made when that set comes again."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._graphs: LruCache[_Graph] = LruCache(_MAX_GRAPHS)

    def run(self, addresses: Hashable, enqueue: Callable[[Any], None]) -> None:
        """`enqueue` launches the kernels in the stream that it is given."""
        graph = self._graphs.get(addresses, _Graph)
        graph.uses += 1
        if graph.uses == 1:
            return enqueue(self._device.stream)
        if graph.executable is None:
            graph.executable = self._capture(enqueue)
        checked(bindings().cuGraphLaunch(graph.executable, self._device.stream.handle))

    def _capture(self, enqueue: Callable[[Any], None]) -> Any:
        """It has a stream of its own, so that other threads' work is not caught in it."""
        driver, stream = bindings(), self._device.capture_stream
        with self._device.capturing:
            while _unused:
                checked(driver.cuGraphExecDestroy(_unused.pop()))
            mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
            checked(driver.cuStreamBeginCapture(stream.handle, mode))
            try:
                enqueue(stream)
            finally:
                ended = driver.cuStreamEndCapture(stream.handle)
        try:
            return checked(driver.cuGraphInstantiate(checked(ended), 0))
        finally:
            driver.cuGraphDestroy(ended[1])

"""The launches between two host steps of a plan, with their sizes worked out."""

from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, TypeAlias

from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.driver import immortal, pycuda
from newir_core.runtime.cuda.graphs import Graphs
from newir_core.runtime.cuda.shutdown import exit_delayed
from newir_core.runtime.spec import DeviceKernel, HostStep, KernelStep, PlanSpec
from newir_core.utils.errors import ShapeError, enforce
from newir_core.utils.profiler import Event, active_profile

_MIN_GRAPH_LAUNCHES = 3
_MAX_BLOCKS = 2**31 - 1

# Queues one step in a stream, given the address of each of the plan's buffers.
Enqueue: TypeAlias = Callable[[Sequence[int], Any], None]


def _kernel_launch(device: Device, step: KernelStep, kernel: Any, slots: Sequence[int]) -> Enqueue:
    buffers, sizes = step.buffers, [slots[slot] for slot in step.sizes]
    if not isinstance(kernel, DeviceKernel):  # a library's
        return lambda addresses, stream: kernel(stream.handle, [addresses[n] for n in buffers], sizes)
    enforce(slots[step.tasks] <= _MAX_BLOCKS, ShapeError, "{} needs more blocks than a GPU's grid has", step.label)
    launch = device.function(kernel, len(buffers), len(sizes))
    grid, block = (slots[step.tasks], 1), (kernel.threads, 1, 1)
    return lambda addresses, stream: launch(grid, block, stream, *[addresses[n] for n in buffers], *sizes)


def _alarm_launch(device: Device, step: HostStep) -> Enqueue:
    latch = device.alarm(step.label)
    return lambda addresses, stream: latch(addresses[step.alarm], stream)


class Segment:
    def __init__(
        self, device: Device, spec: PlanSpec, numbers: range, kernels: Mapping[str, Any], slots: list[int]
    ) -> None:
        found = {n: x for n in numbers if isinstance(x := spec.steps[n], HostStep) or slots[x.tasks] > 0}
        steps = list(found.values())
        self._device, self._sites = device, [(step.label, (spec, n, slots)) for n, step in found.items()]
        self._launches = [
            _alarm_launch(device, x) if isinstance(x, HostStep) else _kernel_launch(device, x, kernels[x.kernel], slots)
            for x in steps
        ]
        self._has_alarms = any(isinstance(step, HostStep) for step in steps)
        self._graphs = Graphs(device) if len(steps) >= _MIN_GRAPH_LAUNCHES else None

    def run(self, addresses: Sequence[int]) -> None:
        device = self._device
        device.activate()
        if (recording := active_profile()) is not None:
            recording.events += self._timed(addresses)
        elif self._graphs is None:
            self._enqueue(addresses, device.stream)
        else:
            self._graphs.run(tuple(addresses), lambda stream: self._enqueue(addresses, stream))
        if self._has_alarms:
            device.has_unread_alarms = True

    def _enqueue(self, addresses: Sequence[int], stream: Any) -> None:
        for launch in self._launches:
            launch(addresses, stream)

    def _timed(self, addresses: Sequence[int]) -> list[Event]:
        """The GPU's own clock times each kernel, and the host waits for the last."""
        device, idle = self._device, self._device.idle_events
        with device.pushed():
            marks = [[idle.pop() if idle else immortal(pycuda().Event()) for _ in range(2)] for _ in self._launches]
        for launch, (start, end) in zip(self._launches, marks, strict=True):
            start.record(device.stream)
            launch(addresses, device.stream)
            end.record(device.stream)
        with exit_delayed:
            device.stream.synchronize()
        now = perf_counter()
        events = [
            Event("kernel", label, start.time_till(end) / 1000, site, now - end.time_till(marks[-1][1]) / 1000)
            for (label, site), (start, end) in zip(self._sites, marks, strict=True)
        ]
        idle += [event for pair in marks for event in pair]
        return events

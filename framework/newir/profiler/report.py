"""What follows from a profile's events: rates for each kernel, compile time, cache hits, memory, and a Chrome trace."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from math import prod
from typing import Any

from newir_core.ir import as_dtype
from newir_core.runtime.spec import Buffer, KernelStep, PlanSpec, Storage
from newir_core.utils.profiler import Event, Profile

_RUNNING = "kernel", "host", "copy"
_PLAN_READ, _KERNEL_WRITTEN, _KERNEL_COMPILED = "read from the cache", "loops and ", "machine code"


@dataclass
class KernelTime:
    """One step of one plan, over all its calls. `bytes` counts each operand and result once."""

    name: str
    events: list[Event] = field(default_factory=list)
    flops: int = 0
    bytes: int = 0

    @property
    def seconds(self) -> float:
        return sum(event.seconds for event in self.events)

    @property
    def gflops(self) -> float | None:
        """Billions of operations a second, if it has any that are counted."""
        return self.flops / self.seconds / 1e9 if self.flops and self.seconds else None

    @property
    def gbytes(self) -> float | None:
        """Billions of bytes a second."""
        return self.bytes / self.seconds / 1e9 if self.bytes and self.seconds else None


def _size(buffer: Buffer, slots: list[int]) -> int:
    return prod(slots[slot] for slot in buffer.dims) * as_dtype(buffer.dtype).itemsize


def _peak_bytes(spec: PlanSpec, slots: list[int]) -> int:
    """The most that a run has in use at once."""
    changes = [0] * (len(spec.steps) + 2)
    for buffer in spec.buffers:
        is_given = buffer.storage in (Storage.INPUT, Storage.CONSTANT)
        start, end = (0, len(spec.steps)) if is_given else (buffer.first_step, min(buffer.last_step, len(spec.steps)))
        changes[start] += _size(buffer, slots)
        changes[end + 1] -= _size(buffer, slots)
    return max(accumulate(changes))


class Report:
    """`kernels` come slowest first. `peak_bytes` is the most that one plan had in use, with its inputs and weights."""

    def __init__(self, profile: Profile) -> None:
        self.events = profile.events
        kernels: dict[object, KernelTime] = {}
        runs: dict[object, tuple[PlanSpec, list[int]]] = {}
        for event in (event for event in self.events if event.category in _RUNNING):
            key = (id(event.site[0]), event.site[1]) if event.site else event.name
            kernel = kernels.setdefault(key, KernelTime(event.name))
            kernel.events.append(event)
            if event.site:
                spec, number, slots = event.site
                if isinstance(step := spec.steps[number], KernelStep):
                    kernel.flops += slots[step.flops] if step.flops >= 0 else 0
                    kernel.bytes += sum(_size(spec.buffers[buffer], slots) for buffer in set(step.buffers))
                if number == 0:
                    runs[id(spec), *slots] = spec, slots
        self.kernels = sorted(kernels.values(), key=lambda kernel: -kernel.seconds)
        self.peak_bytes = max((_peak_bytes(*run) for run in runs.values()), default=0)
        self.run_seconds = _covered([x for x in self.timeline() if x[0].category in _RUNNING])
        self.compile_seconds = _covered([x for x in self.timeline() if x[0].category in ("pass", "compile")])

        counts = Counter(event.name for event in self.events if event.category == "compile")
        self.plans_from_cache, self.kernels_compiled = counts[_PLAN_READ], counts[_KERNEL_COMPILED]
        written = sum(count for name, count in counts.items() if name.startswith(_KERNEL_WRITTEN))
        self.kernels_from_cache = max(written - self.kernels_compiled, 0)

    def timeline(self) -> list[tuple[Event, float]]:
        """Each event in the order of their starts, with that in seconds after the first."""
        first = min((event.start for event in self.events), default=0.0)
        return sorted(((event, event.start - first) for event in self.events), key=lambda x: (x[1], -x[0].seconds))

    def last_run(self) -> list[tuple[Event, float]]:
        """The end of the timeline from where the last run began, if all that ran is several runs of one program."""
        running = [pair for pair in self.timeline() if pair[0].category in (*_RUNNING, "user")]
        sites = [event.site[:2] for event, _ in running if event.site]
        if len(sites) < len(running) or len({id(spec) for spec, _ in sites}) != 1:
            return []
        starts = [place for place, (_, step) in enumerate(sites) if step == 0]
        return running[starts[-1] :] if len(starts) > 1 else []

    def chrome_trace(self) -> str:
        """JSON for chrome://tracing and Perfetto."""
        rates = {id(event): kernel for kernel in self.kernels for event in kernel.events[:1]}
        rows: list[dict[str, Any]] = []
        for event, start in self.timeline():
            row = {"name": event.name, "cat": event.category, "ph": "X", "pid": os.getpid(), "tid": 0}
            rows.append(row | {"ts": 1e6 * start, "dur": 1e6 * event.seconds})
            if kernel := rates.get(id(event)):
                rows[-1]["args"] = {"GFLOP/s over all calls": kernel.gflops, "GB/s over all calls": kernel.gbytes}
        return json.dumps({"traceEvents": rows, "displayTimeUnit": "ms"})

    def __repr__(self) -> str:
        def rate(number: float | None) -> str:
            return f"{'-':>8}" if number is None else f"{number:8.1f}"

        return "\n".join(
            [
                f"run {1e3 * self.run_seconds:.3f} ms, compile {1e3 * self.compile_seconds:.1f} ms, "
                f"peak memory {self.peak_bytes / 1e6:.2f} MB",
                f"from the cache: {self.plans_from_cache} plans and {self.kernels_from_cache} kernels; "
                f"compiled: {self.kernels_compiled} kernels",
                f"{'ms':>10} {'calls':>6} {'GFLOP/s':>8} {'GB/s':>8}  kernel",
                *(
                    f"{1e3 * x.seconds:10.3f} {len(x.events):6} {rate(x.gflops)} {rate(x.gbytes)}  {x.name}"
                    for x in self.kernels
                ),
            ]
        )


def _covered(timeline: list[tuple[Event, float]]) -> float:
    """The time inside any of the events. A loop's step holds those of its body."""
    total = reached = 0.0
    for event, start in timeline:
        end = start + event.seconds
        total, reached = total + max(end - max(start, reached), 0), max(reached, end)
    return total

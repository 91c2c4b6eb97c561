"""`Profiler`, which records the steps that a schedule picks."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ContextDecorator, ExitStack
from enum import Enum
from pathlib import Path
from statistics import mean
from typing import Any, Self

from newir._notebook import display
from newir.formats.atomic import write_text
from newir.profiler.report import Report
from newir_core.utils.errors import ArgumentError, ModeError, UnsupportedError, enforce
from newir_core.utils.profiler import Event, Profile, active_profile, profile

_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class ProfilerState(Enum):
    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3  # the last step of a recording


class ProfilerTarget(Enum):
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM_DEVICE = 3


class SortedKeys(Enum):
    """An event has one time, on whichever device it ran, so a CPU key and its GPU key sort alike."""

    CPUTotal = 0
    CPUAvg = 1
    CPUMax = 2
    CPUMin = 3
    GPUTotal = 4
    GPUAvg = 5
    GPUMax = 6
    GPUMin = 7


_STATISTICS: tuple[Callable[[list[float]], float], ...] = sum, mean, max, min
_RECORDING = ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerState]:
    """After `skip_first` steps come cycles of closed, ready and recorded steps: `repeat` of them, or with 0 no end."""
    is_valid = min(closed, ready, repeat, skip_first) >= 0 and record > 0
    enforce(is_valid, ArgumentError, "a schedule records at least one step, and none of its counts is negative")

    def state_at(step: int) -> ProfilerState:
        cycle, place = divmod(step - skip_first, closed + ready + record)
        if cycle < 0 or 0 < repeat <= cycle or place < closed:
            return ProfilerState.CLOSED
        if place < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if place < closed + ready + record - 1 else ProfilerState.RECORD_AND_RETURN

    return state_at


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> Callable[["Profiler"], None]:
    """An `on_trace_ready` that writes each recording into this folder."""

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{socket.gethostname()}pid_{os.getpid()}"
        Path(dir_name).mkdir(parents=True, exist_ok=True)
        profiler.export(os.path.join(dir_name, f"{worker}_time_{time.time_ns()}.paddle_trace.json"))

    return export


class RecordEvent(ContextDecorator):
    """Puts a span of your own into whatever profile is being recorded. Use it as a block or a decorator."""

    def __init__(self, name: str, event_type: object = None) -> None:
        enforce(event_type is None, UnsupportedError, "RecordEvent takes no event_type")
        self.name, self._starts = name, list[float]()

    def begin(self) -> None:
        self._starts.append(time.perf_counter())

    def end(self) -> None:
        enforce(self._starts, ModeError, "the event {!r} has not begun", self.name)
        event = Event.since(self._starts.pop(), "user", self.name)
        if recording := active_profile():
            recording.events.append(event)

    def __enter__(self) -> Self:
        self.begin()
        return self

    def __exit__(self, *_: object) -> None:
        self.end()


class Profiler:
    """`scheduler` is a function of the step, or the range (start, end). `profile` is the latest recording.

    Shapes, memory and FLOPs cost nothing to record, so they always are.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Callable[[int], ProfilerState] | tuple[int, int] | None = None,
        on_trace_ready: Callable[["Profiler"], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Iterable[str] = (),
        with_flops: bool = False,
    ) -> None:
        is_covered = set(targets or ()) <= {ProfilerTarget.CPU, ProfilerTarget.GPU} and not custom_device_types
        enforce(is_covered and not emit_nvtx, UnsupportedError, "it profiles the CPU and the GPU, and emits no NVTX")
        if isinstance(scheduler, tuple | list):
            start, end = scheduler
            scheduler = make_scheduler(closed=start, ready=0, record=end - start, repeat=1)
        state = ProfilerState.CLOSED if timer_only else ProfilerState.RECORD
        self.scheduler = scheduler if scheduler and not timer_only else lambda _: state
        self.on_trace_ready, self.profile = on_trace_ready, Profile()
        self.step_num, self.current_state = 0, ProfilerState.CLOSED
        self._recording: ExitStack | None = None
        self._steps: list[tuple[float, int | None]] = []
        self._step_start: float | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _ipython_display_(self) -> None:
        display(self)

    def start(self) -> None:
        self.current_state = self.scheduler(self.step_num)
        if self.current_state not in _RECORDING:
            self._finish_recording()
        elif self._recording is None:
            self._recording = ExitStack()
            self.profile = self._recording.enter_context(profile())
        self._step_start = time.perf_counter()

    def step(self, num_samples: int | None = None) -> None:
        """End one step, and begin the next."""
        enforce(self._step_start is not None, ModeError, "the profiler has not been started")
        event = Event.since(self._step_start or 0, "user", "ProfileStep")
        self._steps.append((event.seconds, num_samples))
        if self._recording:
            self.profile.events.append(event)
        if self.current_state is ProfilerState.RECORD_AND_RETURN:
            self._finish_recording()
        self.step_num += 1
        self.start()

    def stop(self) -> None:
        self._finish_recording()
        self.current_state, self._step_start = ProfilerState.CLOSED, None

    def _finish_recording(self) -> None:
        recording, self._recording = self._recording, None
        if recording:
            recording.close()
            if self.on_trace_ready:
                self.on_trace_ready(self)

    def step_info(self, unit: str | None = None) -> str:
        """The mean time of the steps since the last call, and how many steps or samples that makes a second."""
        steps, self._steps = self._steps, []
        if not steps:
            return ""
        seconds, samples = sum(seconds for seconds, _ in steps), sum(count or 0 for _, count in steps)
        rate = f"{samples / seconds:.3f} {unit or 'samples'}/s" if samples else f"{len(steps) / seconds:.3f} steps/s"
        return f" batch_cost: {seconds / len(steps):.5f} s ips: {rate}"

    def export(self, path: str | os.PathLike[str] = "", format: str = "json") -> None:
        """Write the latest recording as a Chrome trace."""
        enforce(format == "json", UnsupportedError, "the only format is 'json', a Chrome trace, not {!r}", format)
        enforce(path, ArgumentError, "it needs the path of a file to write")
        write_text(path, Report(self.profile).chrome_trace())

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: Any = None,
    ) -> None:
        """Print the times of the latest recording's events, and with `op_detail` each kernel's rates."""
        enforce(not thread_sep and views is None, UnsupportedError, "a summary has one view, of one thread")
        enforce(time_unit in _UNITS, ArgumentError, "the unit is one of {}, not {!r}", list(_UNITS), time_unit)
        times = defaultdict(list)
        for event in self.profile.events:
            times[event.category, event.name].append(event.seconds * _UNITS[time_unit])
        key = _STATISTICS[sorted_by.value % len(_STATISTICS)]
        print(*(f"{f'{title} {time_unit}':>12}" for title in ("total", "mean", "max", "min")), " calls  what     name")
        for (category, name), spent in sorted(times.items(), key=lambda item: -key(item[1])):
            print(*(f"{statistic(spent):12.3f}" for statistic in _STATISTICS), f"{len(spent):6}  {category:8} {name}")
        if op_detail:
            print(f"\n{Report(self.profile)}")

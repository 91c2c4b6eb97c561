"""Paddle's profiler, over the one that `newir.profile` and the notebook use."""

from newir.profiler.profiler import (
    Profiler,
    ProfilerState,
    ProfilerTarget,
    RecordEvent,
    SortedKeys,
    export_chrome_tracing,
    make_scheduler,
)
from newir.profiler.report import KernelTime, Report
from newir_core.utils.profiler import Event, Profile, profile

__all__ = [
    "Event",
    "KernelTime",
    "Profile",
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "Report",
    "SortedKeys",
    "export_chrome_tracing",
    "make_scheduler",
    "profile",
]

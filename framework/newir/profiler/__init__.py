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
from newir.profiler.report import Report

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "Report",
    "SortedKeys",
    "export_chrome_tracing",
    "make_scheduler",
]

"""All that the widgets need beyond the public interface. They are released with newir, so any of it may change."""

from newir._mode import SWITCH_LISTENERS, Switch, latest_switches
from newir.explain.dispatches import Dispatches
from newir.explain.gradients import differentiable_inputs
from newir.explain.kernels import Kernel
from newir.explain.numbers import Verdict
from newir.explain.shapes import Retyping
from newir.explain.snapshots import Snapshot
from newir.explain.subjects import find_program
from newir.explain.timing import Timing, trace_back
from newir.explain.translation import AttributeFate, TranslatedOp
from newir.profiler.report import KernelTime
from newir_core.dispatch.tracer import eagerly
from newir_core.ir.dialect import definition_of
from newir_core.ir.journal import Entry
from newir_core.ir.origin import LegacyOrigin, PythonOrigin, TextOrigin
from newir_core.ir.printer import Printer
from newir_core.ir.rewrite import walk
from newir_core.utils.profiler import Event, Profile
from newir_core.utils.progress import TRACKER

__all__ = [
    "SWITCH_LISTENERS",
    "TRACKER",
    "AttributeFate",
    "Dispatches",
    "Entry",
    "Event",
    "Kernel",
    "KernelTime",
    "LegacyOrigin",
    "Printer",
    "Profile",
    "PythonOrigin",
    "Retyping",
    "Snapshot",
    "Switch",
    "TextOrigin",
    "Timing",
    "TranslatedOp",
    "Verdict",
    "definition_of",
    "differentiable_inputs",
    "eagerly",
    "find_program",
    "latest_switches",
    "trace_back",
    "walk",
]

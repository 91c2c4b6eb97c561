"""What the notebook's views show, as plain data: a program's translation, passes, kernels, shapes, values and times."""

from newir._mode import SWITCH_LISTENERS, Switch, latest_switches
from newir.explain.case import Case, random_feed
from newir.explain.compilation import Compilation
from newir.explain.dispatches import Dispatches, record_dispatches
from newir.explain.gradients import add_gradients, differentiable_inputs
from newir.explain.kernels import Kernel
from newir.explain.numbers import Comparison, Verdict, check_passes, first_nan, values_of
from newir.explain.shapes import Retyping, retype
from newir.explain.snapshots import Snapshot
from newir.explain.subjects import Found, find_program
from newir.explain.timing import Timing, time_kernels, trace_back
from newir.explain.translation import AttributeFate, TranslatedOp, translated_ops
from newir_core.dispatch.tracer import eagerly
from newir_core.ir.dialect import definition_of
from newir_core.ir.journal import Entry
from newir_core.ir.origin import LegacyOrigin, PythonOrigin, TextOrigin
from newir_core.ir.printer import Printer
from newir_core.ir.rewrite import walk
from newir_core.utils.progress import TRACKER

__all__ = [
    "SWITCH_LISTENERS",
    "TRACKER",
    "AttributeFate",
    "Case",
    "Comparison",
    "Compilation",
    "Dispatches",
    "Entry",
    "Found",
    "Kernel",
    "LegacyOrigin",
    "Printer",
    "PythonOrigin",
    "Retyping",
    "Snapshot",
    "Switch",
    "TextOrigin",
    "Timing",
    "TranslatedOp",
    "Verdict",
    "add_gradients",
    "check_passes",
    "definition_of",
    "differentiable_inputs",
    "eagerly",
    "find_program",
    "first_nan",
    "latest_switches",
    "random_feed",
    "record_dispatches",
    "retype",
    "time_kernels",
    "trace_back",
    "translated_ops",
    "values_of",
    "walk",
]

"""What the notebook's views show, as plain data: a program's translation, passes, kernels, shapes, values and times."""

from newir._mode import watch_mode
from newir.explain.case import Case, random_feed
from newir.explain.checks import Verdict, check_passes
from newir.explain.compilation import Compilation
from newir.explain.dispatches import record_dispatches
from newir.explain.gradients import add_gradients, differentiable_inputs
from newir.explain.kernels import Kernel
from newir.explain.shapes import Retyping, retype
from newir.explain.snapshots import Snapshot
from newir.explain.subjects import doc_of
from newir.explain.timing import Timing, time_kernels, timing_of
from newir.explain.translation import TranslatedOp, translated_ops
from newir.explain.values import Values, first_nan, values_of
from newir.formats.atomic import write_text
from newir_core.dispatch.tracer import eagerly
from newir_core.utils.progress import set_tracker, tracked

__all__ = [
    "Case",
    "Compilation",
    "Kernel",
    "Retyping",
    "Snapshot",
    "Timing",
    "TranslatedOp",
    "Values",
    "Verdict",
    "add_gradients",
    "check_passes",
    "differentiable_inputs",
    "doc_of",
    "eagerly",
    "first_nan",
    "random_feed",
    "record_dispatches",
    "retype",
    "set_tracker",
    "time_kernels",
    "timing_of",
    "tracked",
    "translated_ops",
    "values_of",
    "watch_mode",
    "write_text",
]

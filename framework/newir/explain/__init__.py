"""What the notebook's views show, as plain data: a program's translation, passes, kernels, shapes, values and times."""

from newir.explain.case import Case, random_feed
from newir.explain.compilation import Compilation
from newir.explain.dispatches import record_dispatches
from newir.explain.gradients import add_gradients
from newir.explain.numbers import check_passes, first_nan, values_of
from newir.explain.shapes import retype
from newir.explain.timing import time_kernels
from newir.explain.translation import translated_ops

__all__ = [
    "Case",
    "Compilation",
    "add_gradients",
    "check_passes",
    "first_nan",
    "random_feed",
    "record_dispatches",
    "retype",
    "time_kernels",
    "translated_ops",
    "values_of",
]

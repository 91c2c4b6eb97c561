"""What `newir_cinn` offers to those who use the compiler alone."""

from newir_cinn.api.function import Function, compile, interpret
from newir_cinn.api.kernels import Kernel, lower
from newir_cinn.api.programs import Input, parse, trace
from newir_cinn.api.tensor import Tensor
from newir_cinn.manual.nest import Nest
from newir_cinn.manual.schedule import Schedule

__all__ = [
    "Function",
    "Input",
    "Kernel",
    "Nest",
    "Schedule",
    "Tensor",
    "compile",
    "interpret",
    "lower",
    "parse",
    "trace",
]

"""Arithmetic, elementary and special functions, reductions and scans."""

from newir._public import names_of
from newir.tensor.math.arithmetic import *
from newir.tensor.math.functions import *
from newir.tensor.math.reductions import *
from newir.tensor.math.rounding import *

__all__ = names_of(__name__)

"""Neural networks."""

from newir.nn import functional
from newir.nn.clip import *

__all__ = ["functional"]

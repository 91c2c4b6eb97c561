"""Paddle's tensor functions, by family. They only put their arguments in order, and work in every mode."""

from newir._public import names_of
from newir.tensor import indexing, methods
from newir.tensor.basic_shapes import *
from newir.tensor.basics import *
from newir.tensor.conversion import *
from newir.tensor.printing import *

__all__ = names_of(__name__)

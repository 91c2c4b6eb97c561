"""Paddle's tensor functions, by family. They only put their arguments in order, and work in every mode."""

from newir._public import names_of
from newir.tensor import indexing, methods, moving
from newir.tensor.attribute import *
from newir.tensor.constructors import *
from newir.tensor.conversion import *
from newir.tensor.counting import *
from newir.tensor.creation import *
from newir.tensor.decomposition import *
from newir.tensor.diagonals import *
from newir.tensor.exchange import *
from newir.tensor.gather import *
from newir.tensor.joining import *
from newir.tensor.limits import *
from newir.tensor.logic import *
from newir.tensor.manipulation import *
from newir.tensor.math import *
from newir.tensor.norms import *
from newir.tensor.printing import *
from newir.tensor.products import *
from newir.tensor.random import *
from newir.tensor.reinterpretation import *
from newir.tensor.scatter import *
from newir.tensor.search import *
from newir.tensor.stat import *
from newir.tensor.windows import *

__all__ = names_of(__name__)

"""Neural networks."""

from newir._public import names_of
from newir.nn import functional, init, initializer, layer, utils
from newir.nn.clip import *
from newir.nn.decode import *
from newir.nn.layer import *
from newir.nn.layer import loss
from newir.nn.parameter import *

__all__ = names_of(__name__)

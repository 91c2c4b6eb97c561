"""Activations, losses and layers as functions."""

from newir._public import names_of
from newir.nn.functional.activation import *
from newir.nn.functional.attention import *
from newir.nn.functional.common import *
from newir.nn.functional.dropping import *
from newir.nn.functional.flash import *
from newir.nn.functional.loss import *

__all__ = names_of(__name__)

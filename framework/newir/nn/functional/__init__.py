"""Activations, losses and layers as functions."""

from newir._public import names_of
from newir.nn.functional.activation import *
from newir.nn.functional.adaptive_pooling import *
from newir.nn.functional.attention import *
from newir.nn.functional.common import *
from newir.nn.functional.conv import *
from newir.nn.functional.dropping import *
from newir.nn.functional.experts import *
from newir.nn.functional.flash import *
from newir.nn.functional.loss import *
from newir.nn.functional.norm import *
from newir.nn.functional.padding import *
from newir.nn.functional.pooling import *
from newir.nn.functional.resizing import *
from newir.nn.functional.vision import *

__all__ = names_of(__name__)

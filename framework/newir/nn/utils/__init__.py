"""Helpers that work on a layer's parameters and their gradients."""

from newir._public import names_of
from newir.nn.utils.clip_grad import *
from newir.nn.utils.reparametrization import *
from newir.nn.utils.vectors import *

__all__ = names_of(__name__)

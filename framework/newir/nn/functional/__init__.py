"""Activations, losses and layers as functions."""

from newir._public import names_of
from newir.nn.functional.basics import *

__all__ = names_of(__name__)

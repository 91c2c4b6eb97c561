"""The first values of parameters."""

from newir.nn.initializer.base import Initializer as Initializer
from newir.nn.initializer.base import calculate_gain, set_global_initializer
from newir.nn.initializer.fixed import Assign, Bilinear, Constant, Dirac
from newir.nn.initializer.random import (
    KaimingNormal,
    KaimingUniform,
    Normal,
    Orthogonal,
    TruncatedNormal,
    Uniform,
    XavierNormal,
    XavierUniform,
)

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]

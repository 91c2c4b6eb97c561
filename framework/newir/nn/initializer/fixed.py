"""Initializers that draw nothing."""

from dataclasses import dataclass
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from newir.nn.initializer.base import Initializer, Shape
from newir_core.utils.errors import ShapeError, enforce


@dataclass(eq=False)
class Constant(Initializer):
    """One number everywhere."""

    value: float = 0.0

    def _values(self, shape: Shape) -> ArrayLike:
        return self.value


class Assign(Initializer):
    """The elements of an array, a list or a tensor, as they are now."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        self.value, self.name = np.asarray(value).copy(), name

    def _values(self, shape: Shape) -> ArrayLike:
        fits = self.value.size == prod(shape)
        enforce(fits, ShapeError, "values of shape {} do not fill shape {}", list(self.value.shape), list(shape))
        return self.value.reshape(shape)


class Bilinear(Initializer):
    """Square filters with which a transposed convolution enlarges an image."""

    def _values(self, shape: Shape) -> ArrayLike:
        enforce(len(shape) == 4 and shape[2] == shape[3], ShapeError, "it fills square filters, not {}", list(shape))
        size, factor = shape[3], ceil(shape[3] / 2)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        places = np.arange(size * size).reshape(size, size)
        rows, columns = places / size, places % size  # Paddle does not round the rows down
        return (1 - abs(rows / factor - centre)) * (1 - abs(columns / factor - centre))


@dataclass(eq=False)
class Dirac(Initializer):
    """Filters with which each group of a convolution passes its input on."""

    groups: int = 1
    name: str | None = None

    def _values(self, shape: Shape) -> ArrayLike:
        fits = 3 <= len(shape) <= 5 and self.groups > 0 and shape[0] % self.groups == 0
        enforce(fits, ShapeError, "it fills a convolution's filters in {} groups, not {}", self.groups, list(shape))
        values = np.zeros(shape)
        passing = np.tile(np.eye(shape[0] // self.groups, shape[1]), (self.groups, 1))
        values.T[tuple(size // 2 for size in shape[:1:-1])] = passing.T
        return values

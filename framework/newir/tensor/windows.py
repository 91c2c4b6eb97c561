"""Windows that taper a stretch of a signal."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from newir._checks import count
from newir._public import Operand, dtype_or_default
from newir.tensor.conversion import to_tensor
from newir.tensor.creation import _Placement, placed
from newir_core.utils.errors import DTypeError, enforce

__all__ = ["bartlett_window", "blackman_window", "hamming_window", "hann_window", "kaiser_window"]


def _window(
    symmetric: Callable[[int], NDArray[Any]], length: int, periodic: bool, dtype: object, placement: _Placement
) -> Operand:
    """A periodic one is a symmetric one with one more point, less the last."""
    length, element = count("window_length", length, least=0), dtype_or_default(dtype)
    enforce(element.kind == "f", DTypeError, "a window holds floating-point numbers, not {}", element.name)
    points = np.ones(length) if length < 2 else symmetric(length + bool(periodic))[:length]
    return placed(to_tensor(points, element), **placement)


def bartlett_window(
    window_length: int, periodic: bool = True, *, dtype: object = "float32", **placement: Unpack[_Placement]
) -> Operand:
    """A triangle."""
    return _window(np.bartlett, window_length, periodic, dtype, placement)


def blackman_window(
    window_length: int, periodic: bool = True, *, dtype: object = "float32", **placement: Unpack[_Placement]
) -> Operand:
    """0.42 - 0.5 cos t + 0.08 cos 2t, over one turn."""
    return _window(np.blackman, window_length, periodic, dtype, placement)


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: object = "float32",
    **placement: Unpack[_Placement],
) -> Operand:
    """alpha - beta cos t, over one turn."""
    return _window(lambda n: alpha + beta * (2 * np.hanning(n) - 1), window_length, periodic, dtype, placement)


def hann_window(
    window_length: int, periodic: bool = True, *, dtype: object = "float32", **placement: Unpack[_Placement]
) -> Operand:
    """0.5 - 0.5 cos t, over one turn."""
    return _window(np.hanning, window_length, periodic, dtype, placement)


def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: object = "float32",
    **placement: Unpack[_Placement],
) -> Operand:
    """I0(beta sqrt(1 - t²)) / I0(beta), for t from -1 to 1."""
    return _window(lambda n: np.kaiser(n, beta), window_length, periodic, dtype, placement)

"""Dropouts."""

from collections.abc import Sequence
from typing import Any

from newir._generator import next_key
from newir._public import Operand, listed, public
from newir.ops import dropout as ops
from newir.ops.creation import assign
from newir.ops.manipulation import is_channels_last
from newir_core.dispatch.state import update
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]

_MODES = ("upscale_in_train", "downscale_in_infer")


def _check_share(p: float) -> None:
    enforce(0 <= p <= 1, ArgumentError, "p must be in [0, 1], not {}", p)


@public
def dropout(
    x: Operand,
    p: float | Operand = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
) -> Any:
    """x with zeros at a random share p of its elements, or of its places on some axes.

    The mean is kept, either by dividing by 1 - p in training or by multiplying with it in inference.
    """
    enforce(mode in _MODES, ArgumentError, "the mode is one of {}, not {!r}", _MODES, mode)
    upscale = mode == "upscale_in_train"
    if not isinstance(p, Operand):
        _check_share(p := float(p))
        if p == 0:
            return x
    if training:
        result = ops.dropout(x, next_key(), p, None if axis is None else listed(axis), upscale)
    elif upscale:
        result = x if inplace else assign(x)  # or a later write would reach x, and in inference only
    else:
        result = x * (1 - (p.astype(x.dtype).reshape([]) if isinstance(p, Operand) else p))
    if inplace and result is not x:
        update(x, result)
    return x if inplace else result


@public
def dropout1d(input: Operand, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
    """Dropout of whole channels of NCL or CL, the same ones in each sample."""
    enforce(input.ndim in (2, 3), ShapeError, "it needs CL or NCL, not {}", input.type)
    return dropout(input, p, -2, training, inplace)


def _drop_channels(x: Operand, p: float, training: bool, data_format: str, rank: int) -> Any:
    enforce(len(data_format) == rank, ArgumentError, "the data format needs {} axes, not {!r}", rank, data_format)
    enforce(x.ndim == rank, ShapeError, "it needs {}, not {}", data_format, x.type)
    return dropout(x, p, (0, -1 if is_channels_last(data_format) else 1), training)


@public
def dropout2d(x: Operand, p: float = 0.5, training: bool = True, data_format: str = "NCHW") -> Any:
    """Dropout of whole channels of each image."""
    return _drop_channels(x, p, training, data_format, 4)


@public
def dropout3d(x: Operand, p: float = 0.5, training: bool = True, data_format: str = "NCDHW") -> Any:
    """Dropout of whole channels of each volume."""
    return _drop_channels(x, p, training, data_format, 5)


@public
def alpha_dropout(x: Operand, p: float = 0.5, training: bool = True) -> Any:
    """Dropout for selu, which keeps a mean of 0 and a variance of 1."""
    _check_share(p)
    return ops.alpha_dropout(x, next_key(), p) if training else x


@public
def feature_alpha_dropout(x: Operand, p: float = 0.5, training: bool = True) -> Any:
    """`alpha_dropout` of whole channels, which are the second axis."""
    _check_share(p)
    enforce(x.ndim >= 2, ShapeError, "it needs an axis of samples and one of channels, not {}", x.type)
    return ops.alpha_dropout(x, next_key(), p, (0, 1)) if training else x

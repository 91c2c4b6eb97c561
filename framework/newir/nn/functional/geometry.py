"""Reads the many ways to write an image's layout, a window and its padding."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from newir._public import Operand, listed
from newir.ops.manipulation import is_channels_last
from newir_core.ir import Dims, Expr
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

Padding: TypeAlias = int | str | Sequence[int] | Sequence[Sequence[int]]

LAYOUTS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def check_layout(data_format: str, rank: int) -> None:
    if data_format not in LAYOUTS[rank]:
        raise ArgumentError("the data format is {} or {}, not {!r}".format(*LAYOUTS[rank], data_format))


def rank_of(x: Operand) -> int:
    """The number of an image's spatial axes."""
    enforce(3 <= x.ndim <= 5, ShapeError, "it needs a batch, channels and 1 to 3 more axes, not a {}", x.type)
    return x.ndim - 2


def image_of(x: Operand, rank: int, data_format: str) -> Dims:
    """The sizes of the spatial axes."""
    check_layout(data_format, rank)
    enforce(x.ndim == rank + 2, ShapeError, "an {} image has {} dimensions, not a {}", data_format, rank + 2, x.type)
    return x.dims[1:-1] if is_channels_last(data_format) else x.dims[2:]


def per_axis(setting: Any, rank: int, what: str) -> Sequence[Any]:
    """One whole number for each axis, from one for all or from a list."""
    if type(setting) is int:
        return (setting,) * rank
    numbers = listed(setting)
    if len(numbers) == 1 and not isinstance(setting, list | tuple):
        numbers = tuple(numbers) * rank
    if len(numbers) != rank or not all(isinstance(number, (int, Expr)) for number in numbers):
        raise ArgumentError(f"{what} must be a whole number or a list of {rank}, not {setting!r}")
    return numbers


def read_padding(padding: Padding, rank: int, data_format: str) -> tuple[Sequence[int], str]:
    """The paddings and the algorithm, as the ops take them."""
    check_layout(data_format, rank)
    if isinstance(padding, str):
        algorithm = padding.upper()
        enforce(algorithm in ("SAME", "VALID"), ArgumentError, "the padding is SAME or VALID, not {!r}", padding)
        return (0,) * rank, algorithm
    widths: Any = padding
    if isinstance(widths, (list, tuple)) and len(widths) == rank + 2 and isinstance(widths[0], (list, tuple)):
        batch, *pairs = (per_axis(pair, 2, "each axis's padding") for pair in widths)
        channels = pairs.pop(-1 if is_channels_last(data_format) else 0)
        enforce(not any((*batch, *channels)), ArgumentError, "the batch and the channels take no padding: {}", padding)
        widths = [width for pair in pairs for width in pair]
    is_paired = isinstance(widths, (list, tuple)) and len(widths) == 2 * rank
    widths = per_axis(widths, 2 * rank if is_paired else rank, "the padding")
    enforce(min(widths) >= 0, ArgumentError, "the padding cannot be negative, but it is {}", padding)
    return widths, "EXPLICIT"

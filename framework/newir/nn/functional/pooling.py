"""Pooling over windows of a given size, and its inverse. The stride is the window's size unless given."""

from collections.abc import Sequence
from math import prod
from typing import Any

from newir import _C_ops as ops
from newir._public import Operand, Sizes, listed, public
from newir.nn.functional.geometry import LAYOUTS, Padding, image_of, per_axis, read_padding
from newir.nn.spellings import with_other_order
from newir_core.ir.shapes import assume_at_least
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

ceil_mode_for_padding = with_other_order(4, lambda padding: isinstance(padding, bool), "ceil_mode")


def _windows(
    rank: int, kernel_size: Sizes, stride: Sizes | None, padding: Padding, ceil_mode: bool, data_format: str
) -> tuple[Sequence[int], Sequence[int], Sequence[int], str, bool]:
    window = per_axis(kernel_size, rank, "kernel_size")
    paddings, algorithm = read_padding(padding, rank, data_format)
    enforce(not (ceil_mode and algorithm == "VALID"), ArgumentError, "VALID padding cannot go with ceil_mode")
    return window, window if stride is None else per_axis(stride, rank, "the stride"), paddings, algorithm, ceil_mode


def _check_channels_first(rank: int, data_format: str) -> None:
    layout = LAYOUTS[rank][0]
    enforce(data_format == layout, ArgumentError, "indices need the data format {}, not {!r}", layout, data_format)


def _average(
    rank: int,
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    ceil_mode: bool,
    exclusive: bool,
    divisor: float | None,
    data_format: str,
) -> Operand:
    windows = _windows(rank, kernel_size, stride, padding, ceil_mode, data_format)
    enforce(divisor != 0, ArgumentError, "divisor_override cannot be 0")
    means = ops.avg_pool(x, *windows, exclusive, data_format)
    # As in Paddle, a window that overhangs is scaled as if it were whole.
    return means if divisor is None else ops.multiply(means, prod(windows[0]) / divisor)


def _maximum(
    rank: int,
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    return_mask: bool,
    ceil_mode: bool,
    data_format: str,
) -> Any:
    windows = _windows(rank, kernel_size, stride, padding, ceil_mode, data_format)
    if not return_mask:
        return ops.max_pool(x, *windows, data_format)
    _check_channels_first(rank, data_format)
    return ops.max_pool_with_index(x, *windows)


def _unpool(
    rank: int,
    x: Operand,
    indices: Operand,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    data_format: str,
    output_size: Sizes | None,
) -> Operand:
    _check_channels_first(rank, data_format)
    window, strides, paddings, _, _ = _windows(rank, kernel_size, stride, padding, False, data_format)
    margins = (
        [2 * width for width in paddings]
        if len(paddings) == rank
        else [sum(paddings[2 * n : 2 * n + 2]) for n in range(rank)]
    )
    image = image_of(x, rank, data_format)
    usual = [(image[n] - 1) * strides[n] + window[n] - margins[n] for n in range(rank)]
    given = usual if output_size is None else listed(output_size)
    sizes = per_axis(given[2:] if len(given) == rank + 2 else given, rank, "output_size")
    for size, middle, step in zip(sizes, usual, strides, strict=True):
        least, most = middle - step + 1, middle + step - 1
        fits = assume_at_least(size, least) and assume_at_least(most, size)
        enforce(fits, ShapeError, "an output size of {} is out of reach: it is from {} to {}", size, least, most)
    return ops.max_unpool(x, indices, sizes)


@public
def avg_pool1d(
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
) -> Operand:
    """The mean of each window of sequences. An `exclusive` one does not count the padding."""
    return _average(1, x, kernel_size, stride, padding, ceil_mode, exclusive, None, "NCL")


@public
def avg_pool2d(
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
) -> Operand:
    """The mean of each window of images. An `exclusive` one does not count the padding."""
    return _average(2, x, kernel_size, stride, padding, ceil_mode, exclusive, divisor_override, data_format)


@public
def avg_pool3d(
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
) -> Operand:
    """The mean of each window of volumes. An `exclusive` one does not count the padding."""
    return _average(3, x, kernel_size, stride, padding, ceil_mode, exclusive, divisor_override, data_format)


@public
def max_pool1d(
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """The maximum of each window of sequences, and with `return_mask` its index in its channel."""
    return _maximum(1, x, kernel_size, stride, padding, return_mask, ceil_mode, "NCL")


@public
def max_pool2d(
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
) -> Any:
    """The maximum of each window of images, and with `return_mask` its index in its channel."""
    return _maximum(2, x, kernel_size, stride, padding, return_mask, ceil_mode, data_format)


@public
def max_pool3d(
    x: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
) -> Any:
    """The maximum of each window of volumes, and with `return_mask` its index in its channel."""
    return _maximum(3, x, kernel_size, stride, padding, return_mask, ceil_mode, data_format)


@public
@ceil_mode_for_padding
def lp_pool1d(
    x: Operand,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
) -> Operand:
    """sum(x ** norm_type) ** (1 / norm_type) over each window of sequences."""
    return ops.lp_pool(
        x, float(norm_type), *_windows(1, kernel_size, stride, padding, ceil_mode, data_format), data_format
    )


@public
@ceil_mode_for_padding
def lp_pool2d(
    x: Operand,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
) -> Operand:
    """sum(x ** norm_type) ** (1 / norm_type) over each window of images."""
    return ops.lp_pool(
        x, float(norm_type), *_windows(2, kernel_size, stride, padding, ceil_mode, data_format), data_format
    )


@public
def max_unpool1d(
    x: Operand,
    indices: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCL",
    output_size: Sizes | None = None,
) -> Operand:
    """Put what `max_pool1d` gave back at its indices, among zeros."""
    return _unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


@public
def max_unpool2d(
    x: Operand,
    indices: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCHW",
    output_size: Sizes | None = None,
) -> Operand:
    """Put what `max_pool2d` gave back at its indices, among zeros."""
    return _unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


@public
def max_unpool3d(
    x: Operand,
    indices: Operand,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCDHW",
    output_size: Sizes | None = None,
) -> Operand:
    """Put what `max_pool3d` gave back at its indices, among zeros."""
    return _unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)

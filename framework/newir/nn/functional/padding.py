"""Padding."""

from newir import _C_ops as ops
from newir._public import Operand, Sizes, listed, public
from newir.nn.functional.geometry import LAYOUTS, image_of, rank_of
from newir.ops.manipulation import is_channels_last
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["pad", "zeropad2d"]


@public
def pad(
    x: Operand,
    pad: Sizes,
    mode: str = "constant",
    value: float | Operand = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
) -> Operand:
    """x with more elements around it, in "constant", "reflect", "replicate" or "circular" mode.

    `pad` holds (before, after) for each spatial axis, from the last one on. In constant mode it may have another number
    of pairs. Those count from x's last axis, or if there is one for each axis and `pad_from_left_axis`, from its first.
    """
    widths = listed(pad)
    count, is_odd = divmod(len(widths), 2)
    enforce(
        not is_odd and count <= x.ndim, ArgumentError, "{} takes up to {} pairs of widths, not {}", x.type, x.ndim, pad
    )
    pairs = [widths[2 * n : 2 * n + 2] for n in range(count)]
    if count and (mode != "constant" or count == x.ndim - 2):
        rank = rank_of(x)
        layout = (data_format or LAYOUTS[rank][0]).upper()
        image_of(x, rank, layout)
        enforce(count <= rank, ArgumentError, "in {} mode only the spatial axes of {} can be padded", mode, x.type)
        pairs = [(0, 0), *pairs] if is_channels_last(layout) else pairs
    if not (count == x.ndim and pad_from_left_axis):
        pairs = [*[(0, 0)] * (x.ndim - len(pairs)), *reversed(pairs)]
    is_zero = isinstance(value, int | float) and value == 0
    return ops.pad(x, [width for pair in pairs for width in pair], None if is_zero else value, mode)


@public
def zeropad2d(x: Operand, padding: Sizes, data_format: str = "NCHW") -> Operand:
    """Images with zeros to the left and right, above and below."""
    return pad(x, padding, data_format=data_format)

"""Sampling and rearranging of images."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir._public import Operand, Sizes, listed, public
from newir.nn.functional.geometry import per_axis

__all__ = [
    "affine_grid",
    "channel_shuffle",
    "fold",
    "grid_sample",
    "pixel_shuffle",
    "pixel_unshuffle",
    "temporal_shift",
    "unfold",
]

FOLD_ALIASES = {name: f"{name}s" for name in ("output_size", "kernel_size", "stride", "padding", "dilation")}

channel_shuffle = public(ops.channel_shuffle)
grid_sample = public(ops.grid_sample)
pixel_shuffle = public(ops.pixel_shuffle)
pixel_unshuffle = public(ops.pixel_unshuffle)


@public
def affine_grid(theta: Operand, out_shape: Sizes, align_corners: bool = True) -> Operand:
    """The places for `grid_sample` that affine matrices make of the pixels of images of `out_shape`."""
    return ops.affine_grid(theta, listed(out_shape), align_corners)


@public
def temporal_shift(
    x: Operand, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Operand:
    """In each clip of `seg_num` frames, one share of the channels comes from the frame before, one from the next."""
    return ops.temporal_shift(x, seg_num, shift_ratio, data_format)


def _patches(kernel_sizes: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes) -> list[Sequence[int]]:
    widths = listed(paddings)
    return [
        per_axis(kernel_sizes, 2, "kernel_sizes"),
        per_axis(strides, 2, "strides"),
        per_axis([*widths, *widths] if len(widths) == 2 else paddings, 4, "paddings"),
        per_axis(dilations, 2, "dilations"),
    ]


@public
def unfold(x: Operand, kernel_sizes: Sizes, strides: Sizes = 1, paddings: Sizes = 0, dilations: Sizes = 1) -> Operand:
    """Each window of images as a column: [batch, channels * window, places]."""
    return ops.unfold(x, *_patches(kernel_sizes, strides, paddings, dilations))


@public(aliases=FOLD_ALIASES)
def fold(
    x: Operand, output_sizes: Sizes, kernel_sizes: Sizes, strides: Sizes = 1, paddings: Sizes = 0, dilations: Sizes = 1
) -> Operand:
    """The adjoint of `unfold`: images that are the sum of the columns, each put back in its window."""
    return ops.fold(x, per_axis(output_sizes, 2, "output_sizes"), *_patches(kernel_sizes, strides, paddings, dilations))

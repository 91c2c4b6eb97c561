"""Resizing of images."""

from collections.abc import Sequence
from typing import TypeAlias

from newir import _C_ops as ops
from newir._public import Operand, Sizes, listed, public
from newir.nn.functional.geometry import LAYOUTS, image_of, per_axis, rank_of
from newir.nn.spellings import with_other_order
from newir_core.ir import Dim, Dims
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_at_least
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["interpolate", "upsample"]

Scales: TypeAlias = float | Sequence[float] | Operand

_RANKS = {"nearest": (1, 2, 3), "area": (1, 2, 3), "linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,)}
_LINE_LAYOUTS = {"NCW": "NCL", "NWC": "NLC"}


def _sizes_and_scales(image: Dims, size: Sizes | None, scale: Scales | None) -> tuple[Sequence[Dim], Sequence[float]]:
    """The new sizes, unless the op has to work them out, and the scales if there are any."""
    enforce((size is None) != (scale is None), ArgumentError, "give exactly one of size and scale_factor")
    if size is not None:
        sizes = per_axis(size, len(image), "the size")
        enforce(all(assume_at_least(x, 1) for x in sizes), ArgumentError, "the size must be positive, not {}", size)
        return sizes, ()
    scales = [float(factor) for factor in listed(scale)]
    scales = scales * len(image) if len(scales) == 1 else scales
    fits = len(scales) == len(image) and min(scales) > 0
    enforce(fits, ArgumentError, "it needs one positive scale, or {}, not {}", len(image), scale)
    known = [int(old * factor) for old, factor in zip(image, scales, strict=True) if isinstance(old, int)]
    return known if len(known) == len(image) else (), scales


@public
@with_other_order(5, lambda align_mode: type(align_mode) is not int, "recompute_scale_factor", "antialias")
def interpolate(
    x: Operand,
    size: Sizes | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Operand:
    """Resize images, in "nearest", "area", "linear", "bilinear", "trilinear" or "bicubic" mode."""
    rank, mode = rank_of(x), mode.lower()
    layout = (data_format or LAYOUTS[rank][0]).upper()
    layout = _LINE_LAYOUTS.get(layout, layout)
    enforce(mode in _RANKS, ArgumentError, "the mode is one of {}, not {!r}", list(_RANKS), mode)
    enforce(
        rank in _RANKS[mode], ShapeError, "{} mode needs {} dimensions, not a {}", mode, _RANKS[mode][0] + 2, x.type
    )
    enforce(align_mode in (0, 1), ArgumentError, "align_mode is 0 or 1, not {!r}", align_mode)
    enforce(not (align_corners and mode == "nearest"), ArgumentError, "nearest mode cannot align corners")
    enforce(not antialias or mode in ("bilinear", "bicubic"), ArgumentError, "{} mode cannot antialias", mode)
    enforce(size is None or not recompute_scale_factor, ArgumentError, "recompute_scale_factor cannot go with a size")
    image = image_of(x, rank, layout)
    sizes, scales = _sizes_and_scales(image, size, scale_factor)
    if mode == "area":
        counts = sizes or [
            int(require_known(image[n], "a size that area mode scales") * scales[n]) for n in range(rank)
        ]
        return ops.adaptive_avg_pool(x, counts, layout)
    settings = sizes, scales, align_corners, layout, not recompute_scale_factor
    if antialias:
        return ops.antialiased_interp(x, *settings, mode == "bicubic")
    if mode.endswith("linear"):
        return ops.bilinear_interp(x, *settings, align_mode)
    return (ops.nearest_interp if mode == "nearest" else ops.bicubic_interp)(x, *settings)


@public
def upsample(
    x: Operand,
    size: Sizes | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
) -> Operand:
    """`interpolate`, under its older name."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)

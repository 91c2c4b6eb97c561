"""Resizing, sampling and rearranging of images."""

from collections.abc import Sequence
from functools import partial

from newir import _C_ops as ops
from newir.ops.image import spatial_axes
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.settings import as_integer, as_operand, as_sizes, numbers_or_tensors
from newir.translator.table import Renaming, Respelling, renames, respells
from newir.translator.transcribers.onednn import Kernel
from newir_core.ir import Dim, Expr, Value
from newir_core.ir.types import float32, int64
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_METHODS = "nearest", "linear", "bilinear", "trilinear", "bicubic"
_LAYOUTS = {2: ("NC", "NC"), 3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


def is_from_paddle_3(op: LegacyOp) -> bool:
    """Its outputs are numbered, also after a respelling."""
    return op.output_count("0") > 0


def layout_of(op: LegacyOp, x: Value, name: str = "data_format", any_layout: str = "NCHW") -> str:
    """Files say NCHW or NHWC whatever the rank."""
    layout = op.data_format(name, any_layout)
    enforce(x.ndim in _LAYOUTS, ShapeError, "it needs 2 to 5 dimensions, not {}", x.type)
    is_known = layout in ("NCW", "NWC") or any(layout in pair for pair in _LAYOUTS.values())
    enforce(is_known, UnsupportedError, "its layout is {}", layout)
    return _LAYOUTS[x.ndim][not layout.startswith("NC")]


def _scaled_sizes(image: Sequence[Dim], scales: Value) -> list[Dim]:
    """Paddle multiplies in float32."""
    return as_sizes([ops.cast(as_operand(size, float32) * scales[axis], int64) for axis, size in enumerate(image)])


def _from_centres(x: Value, dims: Sequence[Dim], method: str, layout: str) -> Value:
    """oneDNN samples at each new pixel's centre, whatever `align_corners` and `align_mode` say."""
    if method != "nearest":
        return ops.bilinear_interp(x, [dims[axis] for axis in spatial_axes(x, layout)], [], False, layout, False, 0)
    for axis in spatial_axes(x, layout):
        old, new = as_integer(x.dims[axis]), as_integer(dims[axis])
        x = ops.gather(x, ops.progression(old, 2 * old, dims[axis], int64) // (2 * new), axis)
    return x


@transcribes(*(f"{method}_interp{version}" for method in _METHODS for version in ("", "_v2")))
def interpolate(op: LegacyOp, antialias: bool = False) -> Value:
    """Sizes in tensors come first, then the scale, then the size attributes. Only v2 spaces samples by the scale."""
    x = op.input("X")
    method, rank = op.attr("interp_method", op.type.partition("_")[0]), x.ndim - 2
    enforce(method in _METHODS, UnsupportedError, "its method is {}", method)
    fixed = [op.attr(name, -1) for name in ("out_d", "out_h", "out_w")][-rank:]
    size = op.numbers("size", "SizeTensor", "OutSize", default=[])
    op.ignore("scale", "Scale")
    scale = [] if op.inputs("SizeTensor") else numbers_or_tensors(op, "scale", "Scale")
    scale = [n for n in scale if isinstance(n, Value | Expr) or n > 0]
    scale = scale * rank if len(scale) == 1 else scale[:rank]
    corners, mode = bool(op.attr("align_corners", True)), op.attr("align_mode", 1)
    layout, steps_by_scale = layout_of(op, x, "data_layout", any_layout="NHWC"), op.type.endswith("_v2")
    lone_pixel_is_first = rank != 2 and not is_from_paddle_3(op)
    if any(isinstance(n, Value | Expr) for n in scale):
        scales = ops.stack([as_operand(n, float32) for n in scale])
        size, scale = size or _scaled_sizes([x.dims[axis] for axis in spatial_axes(x, layout)], scales), []
        if steps_by_scale:
            kind = {"nearest": "nearest", "bicubic": "cubic"}.get(method, "linear")
            return ops.interp_by_scales(x, scales, size, kind, corners, layout, mode, lone_pixel_is_first, antialias)
    settings = size or ([] if scale else fixed), scale, corners, layout, steps_by_scale
    if antialias:
        return ops.antialiased_interp(x, *settings, method == "bicubic")
    if op.type.startswith(("nearest", "bilinear")) and Kernel(op, x).is_onednn:
        return _from_centres(x, ops.nearest_interp(x, *settings).dims, method, layout)
    if method == "nearest":
        return ops.nearest_interp(x, *settings)
    if method == "bicubic":
        return ops.bicubic_interp(x, *settings)
    return ops.bilinear_interp(x, *settings, mode, lone_pixel_is_first)


@transcribes("affine_grid")
def affine_grid(op: LegacyOp) -> Value:
    shape = op.attr("output_shape", []) or op.numbers("output_shape", "OutputShape")
    op.ignore("OutputShape")
    theta = op.input("Theta")
    return ops.affine_grid(theta, [theta.dims[0], *shape[1:]], bool(op.attr("align_corners", True)))


@transcribes("temporal_shift")
def temporal_shift(op: LegacyOp) -> Value:
    layout = op.data_format(any_layout="NHWC")
    return ops.temporal_shift(op.input("X"), op.attr("seg_num"), op.attr("shift_ratio", 0.25), layout)


renames(
    {
        "channel_shuffle": Renaming("channel_shuffle"),
        "fold": Renaming("fold"),
        "grid_sampler": Renaming("grid_sample", "X Grid"),
        "pixel_shuffle": Renaming("pixel_shuffle", defaults={"upscale_factor": 1}),
        "pixel_unshuffle": Renaming("pixel_unshuffle", defaults={"downscale_factor": 1}),
        "shuffle_channel": Renaming("channel_shuffle", attrs={"groups": "group"}, defaults={"groups": 1}),
        "unfold": Renaming("unfold"),
    }
)
_RESIZING = "X OutSize SizeTensor Scale", {"data_format": "data_layout"}
_SAME = "channel_shuffle fold pixel_shuffle pixel_unshuffle shuffle_channel temporal_shift unfold"
respells(
    {
        **{name: Respelling(name) for name in _SAME.split()},
        **{f"{method}_interp": Respelling(f"{method}_interp_v2", *_RESIZING) for method in _METHODS},
        "interp_antialias": Respelling(
            "bilinear_interp_v2", *_RESIZING, transcriber=partial(interpolate, antialias=True)
        ),
        "affine_grid": Respelling("affine_grid", "Theta OutputShape"),
        "grid_sample": Respelling("grid_sampler", "X Grid"),
    }
)

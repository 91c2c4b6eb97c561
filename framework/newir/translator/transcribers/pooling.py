"""Pooling and unpooling."""

from typing import Any

from newir import _C_ops as ops
from newir.ops.image import padding_of, spatial_axes
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.images import layout_of
from newir.translator.transcribers.onednn import Kernel
from newir_core.ir import Dim, Expr, Value
from newir_core.ir.dims import ceil_divide, maximum, minimum
from newir_core.utils.errors import UnsupportedError, enforce


def _steps(op: LegacyOp, x: Value) -> tuple[list[int], list[int]]:
    return op.attr("strides", [1] * (x.ndim - 2)), op.attr("paddings", [0] * (x.ndim - 2))


def _first_maxima(op: LegacyOp, x: Value, window: list[Dim], layout: str) -> Value:
    """For a maximum, `adaptive` only sets the size of the result. The windows slide as usual, without padding."""
    strides, _ = _steps(op, x)
    axes, zeros = list(spatial_axes(x, layout)), [0] * len(window)
    reach = [(size - 1) * stride + size for size, stride in zip(window, strides, strict=True)]
    paddings = [width for size in reach for width in (0, size - 1)]
    maxima = ops.pool2d(ops.slice(x, axes, zeros, reach), window, strides, paddings, data_format=layout)
    return ops.slice(maxima, axes, zeros, window)


def _pool_inside(
    x: Value, window: list[Dim], strides: list[int], paddings: list[int], layout: str, settings: dict[str, Any]
) -> Value:
    """With negative padding. The one before an axis cuts both its ends, and the one after only counts the windows."""
    axes = list(spatial_axes(x, layout))
    image = tuple(x.dims[axis] for axis in axes)
    lows, highs = padding_of(image, tuple(window), strides, paddings, "EXPLICIT")
    cuts: list[Dim] = [0] * (2 * x.ndim)
    widths, counts = list[Dim](), list[Dim]()
    for axis, extent, stride, low, high in zip(axes, window, strides, lows, highs, strict=True):
        cuts[2 * axis] = cuts[2 * axis + 1] = cut = minimum(low, 0)
        widths += [low - cut, maximum(high - cut, 0)]
        room = x.dims[axis] + low + high - extent + (stride - 1 if settings.get("ceil_mode") else 0)
        counts.append(maximum(room, 0) // stride + 1)
    pooled = ops.pool2d(ops.pad(x, cuts), window, strides, widths, data_format=layout, **settings)
    return ops.slice(pooled, axes, [0] * len(axes), counts)


@transcribes("pool2d", "pool3d")
def pool(op: LegacyOp) -> Value:
    kernel = Kernel(op, op.input("X"))
    return kernel.like_input(_pooled(op, kernel.widened(op.input("X")), kernel.is_onednn and op.type == "pool2d"))


def _pooled(op: LegacyOp, x: Value, is_onednn: bool) -> Value:
    """oneDNN's maxima do adapt if the windows are equal, and its means take what `ceil_mode` adds for padding."""
    window = op.numbers("ksize")
    names = "ceil_mode", "exclusive", "pooling_type", "global_pooling", "adaptive", "padding_algorithm"
    settings = {name: setting for name in names if (setting := op.attr(name, None)) is not None}
    layout = layout_of(op, x)
    image = [x.dims[axis] for axis in spatial_axes(x, layout)]
    strides, paddings = _steps(op, x)
    is_explicit = settings.get("padding_algorithm", "EXPLICIT") == "EXPLICIT"
    is_inclusive_mean = settings.get("pooling_type") == "avg" and not settings.get("exclusive", True)
    if settings.get("adaptive") and settings.get("global_pooling"):
        if set(window) != {1}:  # Paddle first makes the window the image, and then reads it as the size of the result
            return _first_maxima(op, x, image, layout) if settings.get("pooling_type") == "max" else ops.assign(x)
    elif settings.get("adaptive"):
        is_uneven = any(isinstance(size, int) and size % count for size, count in zip(image, window, strict=False))
        if settings.get("pooling_type") == "max" and (is_uneven or not is_onednn):
            return _first_maxima(op, x, window, layout)
    elif settings.get("global_pooling"):
        window = [1] * len(image)
    elif is_onednn and settings.get("ceil_mode") and is_inclusive_mean:
        edges = padding_of(
            tuple(image), tuple(window), strides, paddings, settings.get("padding_algorithm", "EXPLICIT")
        )
        widths = [n for low, high, stride in zip(*edges, strides, strict=True) for n in (low, high + stride - 1)]
        x = ops.pad(x, [0, 0, 0, 0, *widths] if layout.startswith("NC") else [0, 0, *widths, 0, 0])
        return ops.pool2d(x, window, strides, [0] * len(image), data_format=layout, pooling_type="avg")
    elif is_explicit and min(paddings) < 0:
        return _pool_inside(x, window, strides, paddings, layout, settings)
    elif window == image and any(isinstance(size, Expr) for size in window) and is_explicit and not any(paddings):
        window, settings = [1] * len(window), settings | {"global_pooling": True}
    return ops.pool2d(x, window, strides, paddings, data_format=layout, **settings)


@transcribes("max_pool2d_with_index", "max_pool3d_with_index")
def max_pool_with_index(op: LegacyOp) -> Outputs:
    x, window, is_adaptive = op.input("X"), op.attr("ksize"), op.attr("adaptive", False)
    settings = *_steps(op, x), "EXPLICIT", op.attr("ceil_mode", False)
    if op.attr("global_pooling", False):
        window, is_adaptive = [1] * (x.ndim - 2), True
    results = (
        ops.adaptive_max_pool_with_index(x, window) if is_adaptive else ops.max_pool_with_index(x, window, *settings)
    )
    return dict(zip(("Out", "Mask"), results, strict=True))


@transcribes("unpool", "unpool3d")
def unpool(op: LegacyOp) -> Value:
    x, size = op.input("X"), op.numbers("output_size", default=[])
    is_plain = op.attr("unpooling_type", "max") == "max" and layout_of(op, x).startswith("NC")
    enforce(is_plain, UnsupportedError, "it is no channels-first inverse of max pooling")
    axes = zip(x.dims[2:], op.attr("ksize"), *_steps(op, x), strict=True)
    natural = [(count - 1) * stride - 2 * padding + window for count, window, stride, padding in axes]
    return ops.max_unpool(x, op.input("Indices"), size[2 - x.ndim :] if size and 0 not in size else natural)


@transcribes("spp")
def spatial_pyramid_pool(op: LegacyOp) -> Value:
    """Level n has 2 ** n windows along each axis, and pads the image to fit them."""
    x, levels = op.input("X"), []
    image = x.dims[2:]
    for bins in (2**level for level in range(op.attr("pyramid_height"))):
        window = [ceil_divide(size, bins) for size in image]
        paddings = [(extent * bins - size + 1) // 2 for extent, size in zip(window, image, strict=True)]
        pooled = ops.pool2d(x, window, window, paddings, pooling_type=op.attr("pooling_type"))
        levels.append(ops.flatten(ops.slice(pooled, [2, 3], [0, 0], [bins, bins]), 1))
    return ops.concat(levels, 1)


@transcribes("pd_op.lp_pool2d")
def lp_pool(op: LegacyOp) -> Value:
    x = op.input("0")
    op.ignore("exclusive", "pooling_type")
    enforce(not any(op.given("global_pooling adaptive").values()), UnsupportedError, "it is global or adaptive")
    settings = *_steps(op, x), op.attr("padding_algorithm"), op.attr("ceil_mode"), layout_of(op, x)
    return ops.lp_pool(x, op.attr("norm_type"), op.numbers("kernel_size", "1"), *settings)


@transcribes("pd_op.fractional_max_pool2d", "pd_op.fractional_max_pool3d")
def fractional_max_pool(op: LegacyOp) -> Outputs:
    """A `random_u` of 0 asks for a draw."""
    op.ignore("return_mask")
    window, offset = op.attr("kernel_size", []), ops.full((), op.attr("random_u", 0.0), "float32")
    if not op.attr("random_u", 0.0):
        offset = ops.uniform(op.random_key(), offset, offset + 1, (), offset.dtype)
    results = ops.fractional_max_pool(op.input("0"), offset, op.attr("output_size"), window if any(window) else ())
    return dict(zip("01", results, strict=True))


_WINDOW = {"kernel_size": "ksize"}
respells(
    {
        "max_pool2d_with_index": Respelling("max_pool2d_with_index", "X", _WINDOW, "Out Mask"),
        "max_pool3d_with_index": Respelling("max_pool3d_with_index", "X", _WINDOW, "Out Mask"),
        "pool2d": Respelling("pool2d", "X ksize"),
        "pool3d": Respelling("pool3d", "X", _WINDOW),
        "unpool": Respelling("unpool", "X Indices output_size", {"padding": "paddings"}),
        "unpool3d": Respelling("unpool3d", "X Indices"),
    }
)

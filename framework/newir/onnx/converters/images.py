"""Convolutions, pools and resizing. ONNX's images are NCHW, and its paddings are numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from newir.onnx.arrays import arange, concat, pad, part, reshape, squeeze, take, transpose, unsqueeze, widened
from newir.onnx.conversion import converts
from newir.onnx.converters.layers import channels_first, need_usual_floats
from newir.onnx.converters.movement import add_at
from newir.onnx.converters.reductions import reduce
from newir.onnx.graph import Wire, constant, need, node, opset, vector
from newir.ops.image import padding_of
from newir.ops.manipulation import is_channels_last
from newir.ops.pooling import Slide, slides_of
from newir.ops.record import Ints
from newir_cinn.prim.accumulation import identity
from newir_cinn.prim.host import scaled_size
from newir_core.ir import Dim, Dims, as_dtype
from newir_core.ir.dims import lower_bound

# Of these, a size times the scale is the same in every precision.
_FINEST_SCALE = 64
# As far as two ways to find the nearest pixel are compared, in an image of unknown size.
_MOST_PIXELS = 2**16


def _image_dims(x: Wire, data_format: str) -> Dims:
    return x.dims[1:-1] if is_channels_last(data_format) else x.dims[2:]


def _are_known(sizes: Sequence[Dim]) -> bool:
    return all(isinstance(size, int) for size in sizes)


def _convolve(x: Wire, filter: Wire, bias: Wire | None, low: Dims, high: Dims, **attrs: Any) -> Wire:
    if _are_known([*low, *high]):
        attrs["pads"] = [*low, *high]
    else:
        x = pad(x, (0, 0, *low), (0, 0, *high))
    return node("Conv", x, filter, *_bias_input(bias), kernel_shape=list(filter.dims[2:]), **attrs)


def _bias_input(bias: Wire | None) -> list[Wire]:
    return [] if bias is None else [bias if bias.ndim == 1 else reshape(bias, [-1])]


@converts("pd_op.convolution")
def _convolution(
    x: Wire,
    filter: Wire,
    bias: Wire | None,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> Wire:
    need_usual_floats(x, filter, bias)
    low, high = padding_of(_image_dims(x, data_format), filter.dims[2:], strides, paddings, padding_algorithm)
    dilations = [1] * len(low) if padding_algorithm == "SAME" else list(dilations)
    attrs = {"strides": list(strides), "dilations": dilations, "group": groups}
    return channels_first(lambda x: _convolve(x, filter, bias, low, high, **attrs), x, data_format)


@converts("prim.conv")
def _conv(x: Wire, weights: Wire, groups: int, strides: Ints, dilations: Ints, low: Dims, high: Dims) -> Wire:
    filter = transpose(widened(weights), [3, 2, 0, 1])
    attrs = {"strides": list(strides), "dilations": list(dilations), "group": groups}
    return channels_first(lambda x: _convolve(x, filter, None, low, high, **attrs), widened(x), "NHWC")


@converts("pd_op.convolution_transpose")
def _convolution_transpose(
    x: Wire,
    filter: Wire,
    bias: Wire | None,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    output_size: Dims,
    padding_algorithm: str,
    groups: int,
    dilations: Ints,
    data_format: str,
) -> Wire:
    need_usual_floats(x, filter, bias)
    image, window = _image_dims(x, data_format), filter.dims[2:]
    low, high = padding_of(image, window, strides, paddings, padding_algorithm)
    dilations = [1] * len(low) if padding_algorithm == "SAME" else list(dilations)
    beyond: list[Any] = list(output_padding) or [0] * len(low)
    for n, size in enumerate(output_size):
        beyond[n] = size - ((image[n] - 1) * strides[n] + (window[n] - 1) * dilations[n] + 1 - low[n] - high[n])
    need(_are_known([*low, *high, *beyond]) and all(a < b for a, b in zip(beyond, strides, strict=True)))
    attrs = {"kernel_shape": list(window), "strides": list(strides), "dilations": dilations, "group": groups}
    attrs |= {"pads": [*low, *high], "output_padding": beyond}
    return channels_first(lambda x: node("ConvTranspose", x, filter, *_bias_input(bias), **attrs), x, data_format)


def _pool_attrs(slides: list[Slide]) -> dict[str, list[Any]]:
    return {"kernel_shape": [x.window for x in slides], "strides": [x.stride for x in slides]}


def _pads(slides: list[Slide]) -> list[Dim] | None:
    """If a pool can do the padding itself."""
    pads = [x.low for x in slides] + [x.high for x in slides]
    return pads if _are_known(pads) and not any(x.may_miss_the_image() for x in slides) else None


@converts("pd_op.max_pool")
def _max_pool(
    x: Wire, kernel_size: Ints, strides: Ints, paddings: Ints, padding_algorithm: str, ceil_mode: bool, data_format: str
) -> Wire:
    def pool(x: Wire) -> Wire:
        if pads := _pads(slides):
            return node("MaxPool", x, pads=pads, **_pool_attrs(slides))
        lowest = float(np.finfo(x.dtype).min)
        padded = pad(x, [0, 0, *(x.low for x in slides)], [0, 0, *(x.high for x in slides)], lowest)
        return node("MaxPool", padded, **_pool_attrs(slides))

    need_usual_floats(x)
    slides = slides_of(_image_dims(x, data_format), kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    return channels_first(pool, x, data_format)


@converts("pd_op.pool2d")
def _pool2d(x: Wire, pooling_type: str, global_pooling: bool, adaptive: bool, exclusive: bool, **settings: Any) -> Wire:
    """Its body would add a Max, for windows that hold only minus infinity."""
    need(pooling_type == "max" and not global_pooling and not adaptive)
    return _max_pool(x, **settings)


@converts("pd_op.avg_pool")
def _avg_pool(
    x: Wire,
    kernel_size: Ints,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
) -> Wire:
    need_usual_floats(x)
    slides = slides_of(_image_dims(x, data_format), kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    need(_pads(slides) and (exclusive or all(x.high == x.low for x in slides)))
    attrs = {"pads": _pads(slides), "count_include_pad": int(not exclusive), **_pool_attrs(slides)}
    return channels_first(lambda x: node("AveragePool", x, **attrs), x, data_format)


def _taps(count: Dim, extent: Dim, stride: int, dilation: int) -> Wire:
    """The pixel under each tap of each window along an axis."""
    return unsqueeze(arange(count) * stride, 1) + arange(extent) * dilation


@converts("prim.windows")
def _windows(x: Wire, window: Ints, fill: float, strides: Ints, dilations: Ints, low: Dims, high: Dims) -> Wire:
    pixels = pad(x, (0, *low, 0), (0, *high, 0), fill)
    for n in (1, 0):
        count = (x.dims[n + 1] + low[n] + high[n] - (window[n] - 1) * dilations[n] - 1) // strides[n] + 1
        pixels = take(pixels, _taps(count, window[n], strides[n], dilations[n]), n + 1)
    return transpose(pixels, [0, 1, 3, 2, 4, 5])


@converts("prim.pool")
def _pool(x: Wire, combine: str, sizes: Dims, **geometry: Any) -> Wire:
    pixels = _windows(x, fill=identity(combine, as_dtype(x.dtype)), **geometry)
    return squeeze(reduce(node("Slice", pixels, [0, 0], sizes, [1, 2]), combine, (3, 4)), 3, 4)


@converts("prim.add_windows")
def _add_windows(x: Wire, size: Dims, strides: Ints, dilations: Ints, low: Dims) -> Wire:
    images, down, across, rows, columns, channels = x.dims
    shape = [images, down * rows, across * columns, channels]
    image = reshape(transpose(x, [0, 1, 3, 2, 4, 5]), shape)
    for n in range(2):
        count, extent = x.dims[n + 1], x.dims[n + 3]
        shape[n + 1] = low[n] + size[n] + count * strides[n] + extent * dilations[n]
        image = add_at(image, reshape(_taps(count, extent, strides[n], dilations[n]), [-1]), n + 1, shape)
        image, shape[n + 1] = part(image, low[n], low[n] + size[n], n + 1), size[n]
    return image


def _new_sizes(old: Dims, size: Dims, scale: Sequence[float]) -> Dims:
    def scaled(dim: Dim, factor: float) -> Dim:
        numerator, denominator = float(factor).as_integer_ratio()
        need(isinstance(dim, int) or denominator <= _FINEST_SCALE)
        return scaled_size(dim, factor) if isinstance(dim, int) else dim * numerator // denominator

    return tuple(size) or tuple(map(scaled, old, scale))


def _resize(x: Wire, new: Dims, scale: Sequence[float], data_format: str, **attrs: Any) -> Wire:
    """By a `scale` if there is one. Before opset 13, an input that is left out must be an empty tensor."""

    def resize(x: Wire) -> Wire:
        absent = None if opset() >= 13 else constant([], np.float32)
        if scale:
            return node("Resize", x, absent, constant([1, 1, *scale], np.float32), **attrs)
        return node("Resize", x, absent, absent, concat(part(node("Shape", x), 0, 2), vector(new)), **attrs)

    need_usual_floats(x)
    need(x.ndim == 4)
    return channels_first(resize, x, data_format)


def _picks_alike(old: Dim, new: Dim) -> bool:
    """Paddle multiplies by a rounded step and ONNX divides by a scale, so at a pixel's edge they may part."""
    if isinstance(old, int) and isinstance(new, int):
        count, step, scale = new, np.float32(old) / np.float32(new), np.float32(new) / np.float32(old)
    else:
        factor = next((factor for factor in range(1, _FINEST_SCALE) if new == old * factor), 0)
        need(factor)
        count, step, scale = _MOST_PIXELS, np.float32(1 / factor), np.float32(factor)
    pixels = np.arange(count, dtype=np.float32)
    return bool((np.floor(pixels * step) == np.floor(pixels / scale)).all())


@converts("pd_op.nearest_interp")
def _nearest(
    x: Wire, size: Dims, scale: Sequence[float], align_corners: bool, data_format: str, step_by_scale: bool
) -> Wire:
    old = _image_dims(x, data_format)
    new = _new_sizes(old, size, scale)
    is_whole = not size and all(factor == int(factor) for factor in scale)
    need(not align_corners and (is_whole or not (scale and step_by_scale)) and all(map(_picks_alike, old, new)))
    attrs = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    return _resize(x, new, scale if is_whole else (), data_format, **attrs)


def _blend(
    x: Wire,
    size: Dims,
    scale: Sequence[float],
    align_corners: bool,
    data_format: str,
    step_by_scale: bool,
    places: str = "pytorch_half_pixel",
    **attrs: Any,
) -> Wire:
    new = _new_sizes(_image_dims(x, data_format), size, scale)
    steps_by_scale = bool(scale) and step_by_scale and not align_corners
    if steps_by_scale:
        need(not size and all(float(factor).as_integer_ratio()[1] <= _FINEST_SCALE for factor in scale))
    attrs["coordinate_transformation_mode"] = "align_corners" if align_corners else places
    return _resize(x, new, scale if steps_by_scale else (), data_format, **attrs)


@converts("pd_op.bilinear_interp")
def _bilinear(align_mode: int, lone_pixel_is_first: bool, **settings: Any) -> Wire:
    return _blend(places="asymmetric" if align_mode else "pytorch_half_pixel", mode="linear", **settings)


@converts("pd_op.bicubic_interp")
def _bicubic(x: Wire, size: Dims, scale: Sequence[float], data_format: str, **settings: Any) -> Wire:
    """For a size of 1, Paddle samples half a pixel before the place where ONNX Runtime does."""
    new = _new_sizes(_image_dims(x, data_format), size, scale)
    need(all(lower_bound(dim) > 1 for dim in new) or (not size and min(scale) >= 1))
    return _blend(x, size, scale, data_format=data_format, mode="cubic", **settings)

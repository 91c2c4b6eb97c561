"""Primitives that combine many elements into each result. Images are NHWC, and filters HWIO."""

import functools
from collections.abc import Iterator
from itertools import chain
from math import inf, prod
from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.movement import Ints, check_axis, checked_dims
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dim, Dims, DType, TensorType, as_dtype, tensor_type
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_at_least, assume_equal, assume_same_dims, broadcast_dims
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

# An image with fewer channels than this, as a network's input has, is read and padded differently.
SHALLOW_IMAGE = 8

_COMBINERS: dict[str, np.ufunc] = {"add": np.add, "multiply": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


def identity(combine: str, dtype: DType) -> float:
    """The number that `combine` leaves any other unchanged with."""
    if combine in ("add", "multiply"):
        return int(combine == "multiply")
    lowest, highest = (-inf, inf) if dtype.kind == "f" else (0, 1)
    if dtype.kind in "iu":
        lowest, highest = np.iinfo(dtype.dtype).min, np.iinfo(dtype.dtype).max
    return lowest if combine == "maximum" else highest


def _check_combiner(combine: str, x: TensorType) -> None:
    same_dtype(x, kinds="bfiu" if combine in ("maximum", "minimum") else "bfciu")
    enforce(combine in _COMBINERS, ArgumentError, "it combines with one of {}, not {!r}", list(_COMBINERS), combine)


@primitive(Kind.REDUCTION)
def reduce(x: TensorType, *, combine: str, axes: Ints) -> TensorType:
    """Combine the elements along `axes`, which stay with a size of 1."""
    _check_combiner(combine, x)
    for axis in axes:
        check_axis(x, axis)
    enforce(len(set(axes)) == len(axes), ShapeError, "an axis is named twice in {}", list(axes))
    return x.with_dims(1 if axis in axes else dim for axis, dim in enumerate(x.dims))


@reduce.define_reference
def _reduce(x: Array, combine: str, axes: Ints) -> Any:
    return _COMBINERS[combine].reduce(x, axes, x.dtype, keepdims=True, initial=identity(combine, as_dtype(x.dtype)))


@primitive(Kind.REDUCTION)
def reduce_parts(x: TensorType, *, combine: str, axes: Ints, parts: Dim) -> TensorType:
    """`reduce`, over each of some parts that the first of its axes counts. The schedule draws their borders."""
    return x.with_dims(parts if axis == axes[0] else 1 if axis in axes else dim for axis, dim in enumerate(x.dims))


@reduce_parts.define_reference
def _reduce_parts(x: Array, combine: str, axes: Ints, parts: int) -> Array:
    runs = np.split(x, np.arange(1, parts) * x.shape[axes[0]] // parts, axes[0])
    return np.concatenate([_reduce(run, combine, axes) for run in runs], axes[0])


@primitive(Kind.CONTRACTION)
def matmul(x: TensorType, y: TensorType) -> TensorType:
    """Products of the matrices in the last two axes. The other axes broadcast."""
    enforce(x.ndim == y.ndim >= 2, ShapeError, "the operands need one rank of at least 2: {} @ {}", x, y)
    enforce(assume_equal(x.dims[-1], y.dims[-2]), ShapeError, "the inner dimensions differ: {} @ {}", x, y)
    return tensor_type((*broadcast_dims(x, y, skip_last=2), x.dims[-2], y.dims[-1]), same_dtype(x, y, kinds="fciu"))


@primitive(Kind.CONTRACTION)
def packed_matmul(x: TensorType, panels: TensorType, *, columns: int, pairs: bool = False) -> TensorType:
    """x times a matrix stored as [panel, row, column in the panel]. With `pairs`, an element is two bfloat16."""
    count, rows, width = panels.dims
    fits = assume_equal(x.dims[-1], rows) and 0 < columns <= require_known(count * width, "the panels' shape")
    enforce(fits, ShapeError, "{} does not fit the panels {}", x, panels)
    return tensor_type((*x.dims[:-1], columns), same_dtype(x, panels, kinds="fciu"))


def _unpack(panels: Array, columns: int) -> Array:
    count, *rows, width = panels.shape
    return np.moveaxis(panels, 0, -2).reshape(*rows, count * width)[..., :columns]


matmul.define_reference(np.matmul)


def _unpair(x: Array, axis: int, pairs: bool) -> Array:
    if not pairs:
        return x
    bits = x.view(np.int32)
    return np.concatenate([bits << 16, bits & -0x10000], axis).view(np.float32)


@packed_matmul.define_reference
def _packed_matmul(x: Array, panels: Array, columns: int, pairs: bool = False) -> Array:
    return _unpair(x, -1, pairs) @ _unpair(_unpack(panels, columns), 0, pairs)


def check_window_limit(*settings: Dim) -> None:
    """It keeps every product in a kernel's indices within 64 bits."""
    largest = max((size for size in settings if isinstance(size, int)), default=0)
    enforce(largest < 1 << 31, ArgumentError, "a window's settings must be below 2**31, and one is {}", largest)


def _check_geometry(settings: Ints, *pairs: Dims) -> None:
    valid = len(settings) == 6 and min(settings) > 0 and all(len(checked_dims(pair)) == 2 for pair in pairs)
    enforce(valid, ArgumentError, "it needs two positive sizes, strides and dilations, not {}", settings)
    check_window_limit(*chain(settings, *pairs))


def _windows(x: TensorType, window: Dims, strides: Ints, dilations: Ints, low: Dims, high: Dims) -> Dims:
    """The batch, and the number of places for the window down and across."""
    enforce(x.ndim == 4, ShapeError, "the input must have 4 dimensions, but it is {}", x)
    settings = (*(require_known(size, "a window's size") for size in window), *strides, *dilations)
    _check_geometry(settings, low, high)
    places = []
    for axis in range(2):
        room = x.dims[axis + 1] + low[axis] + high[axis] - (window[axis] - 1) * dilations[axis] - 1
        enforce(
            assume_at_least(room, 0), ShapeError, "a {}x{} window does not fit in a {}x{} image", *window, *x.dims[1:3]
        )
        places.append(room // strides[axis] + 1)
    return (x.dims[0], *places)


def _taps(
    x: Array, window: Ints, strides: Ints, dilations: Ints, low: Ints, high: Ints, fill: float = 0
) -> Iterator[tuple[tuple[int, ...], Array]]:
    """For each position in the window, the pixels that it covers."""
    padding = [(0, 0), *zip(low, high, strict=True), (0, 0)]
    padded = np.pad(x, padding, constant_values=np.array(fill).astype(x.dtype))
    for tap in np.ndindex(*window):
        rows, columns = (
            np.s_[at * dilation : size - (extent - 1 - at) * dilation : stride]
            for at, dilation, size, extent, stride in zip(
                tap, dilations, padded.shape[1:3], window, strides, strict=True
            )
        )
        yield tap, padded[:, rows, columns]


@primitive(Kind.CONTRACTION)
def conv(x: TensorType, weights: TensorType, *, groups: int, **geometry: Any) -> TensorType:
    """Cross-correlation. The geometry is `strides`, `dilations`, and the padding `low` and `high`."""
    enforce(weights.ndim == 4, ShapeError, "the filter must have 4 dimensions, but it is {}", weights)
    *window, inputs, outputs = (require_known(size, "a filter's shape") for size in weights.dims)
    places = _windows(x, tuple(window), **geometry)
    enforce(groups > 0 and outputs % groups == 0, ShapeError, "{} filters do not make {} groups", outputs, groups)
    enforce(
        assume_equal(x.dims[3], inputs * groups),
        ShapeError,
        "the input has {} channels, but the filter is for {}",
        *(x.dims[3], inputs * groups),
    )
    return tensor_type((*places, outputs), same_dtype(x, weights, kinds="f"))


@conv.define_reference
def _conv(x: Array, weights: Array, groups: int, **geometry: Any) -> Array:
    *window, inputs, outputs = weights.shape
    total: Any = 0
    for tap, pixels in _taps(x, tuple(window), **geometry):
        rows = pixels.reshape(prod(pixels.shape[:3]), groups, inputs).swapaxes(0, 1)
        products = rows @ weights[tap].reshape(inputs, groups, outputs // groups).swapaxes(0, 1)
        total = total + products.swapaxes(0, 1).reshape(*pixels.shape[:3], outputs)
    return np.asarray(total)


@primitive(Kind.CONTRACTION)
def conv_filter(x: TensorType, y: TensorType, *, window: Ints, groups: int, **geometry: Any) -> TensorType:
    """The gradient of the filters of `conv`, given its input x and the gradient y of its result."""
    fits = y.ndim == 4 and assume_same_dims(_windows(x, window, **geometry), y.dims[:3])
    enforce(fits, ShapeError, "{} is not the result of a convolution of {}", y, x)
    inputs, outputs = (require_known(image.dims[3], "the number of channels") for image in (x, y))
    fits = groups > 0 and inputs % groups == outputs % groups == 0
    enforce(fits, ShapeError, "{} and {} channels do not make {} groups", inputs, outputs, groups)
    return tensor_type((*window, inputs // groups, outputs), same_dtype(x, y, kinds="f"))


@conv_filter.define_reference
def _conv_filter(x: Array, y: Array, window: Ints, groups: int, run: slice = np.s_[:], **geometry: Any) -> Array:
    def by_group(image: Array) -> Array:
        return image.reshape(prod(image.shape[:3]), groups, image.shape[3] // groups)[run].swapaxes(0, 1)

    taps = [by_group(pixels).swapaxes(1, 2) @ by_group(y) for _, pixels in _taps(x, window, **geometry)]
    return np.stack(taps).swapaxes(1, 2).reshape(*window, x.shape[3] // groups, y.shape[3])


@primitive(Kind.CONTRACTION)
def conv_filter_parts(x: TensorType, y: TensorType, *, parts: Dim, window: Ints, groups: int, **_: Any) -> TensorType:
    """`conv_filter` without padding, for each of some equal runs of y's pixels."""
    return x.with_dims((parts, *window, x.dims[3] // groups, y.dims[3]))


@conv_filter_parts.define_reference
def _conv_filter_parts(x: Array, y: Array, parts: int, **settings: Any) -> Array:
    length = -(-prod(y.shape[:3]) // parts)
    return np.stack([_conv_filter(x, y, run=np.s_[n * length : (n + 1) * length], **settings) for n in range(parts)])


@primitive(Kind.CONTRACTION)
def packed_conv(x: TensorType, panels: TensorType, *, columns: int, pairs: bool = False, **geometry: Any) -> TensorType:
    """`conv` with filters stored as [group, panel, row, column, input, output in the panel], `columns` to a group."""
    groups, count, rows, across, inputs, width = panels.dims
    places = _windows(x, (rows, across), **geometry)
    fits = assume_equal(x.dims[3], groups * inputs) and columns <= require_known(count * width, "the panels' shape")
    enforce(fits, ShapeError, "{} does not fit the panels {}", x, panels)
    return tensor_type((*places, groups * columns), same_dtype(x, panels, kinds="f"))


@packed_conv.define_reference
def _packed_conv(x: Array, panels: Array, columns: int, pairs: bool = False, **geometry: Any) -> Array:
    filters = np.concatenate([_unpack(group, columns) for group in panels], -1)
    return _conv(_unpair(x, 3, pairs), _unpair(filters, 2, pairs), len(panels), **geometry)


@primitive(Kind.WINDOW)
def depthwise_conv(x: TensorType, weights: TensorType, **geometry: Any) -> TensorType:
    """`conv` with one filter for each channel, stored as [row, column, channel]."""
    places = _windows(x, weights.dims[:2], **geometry)
    enforce(assume_equal(x.dims[3], weights.dims[2]), ShapeError, "{} does not fit the filter {}", x, weights)
    return tensor_type((*places, weights.dims[2]), same_dtype(x, weights, kinds="f"))


@depthwise_conv.define_reference
def _depthwise_conv(x: Array, weights: Array, **geometry: Any) -> Any:
    return sum(pixels * weights[tap] for tap, pixels in _taps(x, weights.shape[:2], **geometry))


@primitive(Kind.WINDOW)
def pool(x: TensorType, *, combine: str, window: Ints, sizes: Dims, **geometry: Any) -> TensorType:
    """Combine the pixels in each window, for the first `sizes` windows down and across. The padding takes no part."""
    _check_combiner(combine, x)
    images, *places = _windows(x, window, **geometry)
    fits = len(checked_dims(sizes)) == 2 and all(map(assume_at_least, places, sizes))
    enforce(fits, ShapeError, "it has {} windows, not {}", places, list(sizes))
    return x.with_dims((images, *sizes, x.dims[3]))


@pool.define_reference
def _pool(x: Array, combine: str, window: Ints, sizes: Ints, **geometry: Any) -> Any:
    taps = _taps(x, window, fill=identity(combine, as_dtype(x.dtype)), **geometry)
    return functools.reduce(_COMBINERS[combine], (pixels[:, : sizes[0], : sizes[1]] for _, pixels in taps))


@primitive(Kind.MOVEMENT)
def windows(x: TensorType, *, window: Ints, fill: float, **geometry: Any) -> TensorType:
    """Every window of an image, as [image, row, column, row in it, column in it, channel]. The padding is `fill`."""
    return x.with_dims((*_windows(x, window, **geometry), *window, x.dims[3]))


@windows.define_reference
def _windows_of(x: Array, window: Ints, fill: float, **geometry: Any) -> Array:
    taps = np.stack([pixels for _, pixels in _taps(x, window, fill=fill, **geometry)], 3)
    return taps.reshape(*taps.shape[:3], *window, x.shape[3])


@primitive(Kind.MOVEMENT)
def add_windows(x: TensorType, *, size: Dims, strides: Ints, dilations: Ints, low: Dims) -> TensorType:
    """The adjoint of `windows`: an image of `size`, with each window added in its place. What overhangs is dropped."""
    enforce(x.ndim == 6, ShapeError, "the windows must have 6 dimensions, but they are {}", x)
    settings = (*(require_known(extent, "a window's size") for extent in x.dims[3:5]), *strides, *dilations)
    _check_geometry(settings, low, size)
    return x.with_dims((x.dims[0], *size, x.dims[5]))


@add_windows.define_reference
def _add_windows(x: Array, size: Ints, strides: Ints, dilations: Ints, low: Ints) -> Array:
    room = [low[n] + size[n] + x.shape[n + 1] * strides[n] + x.shape[n + 3] * dilations[n] for n in range(2)]
    padded = np.zeros((len(x), *room, x.shape[5]), x.dtype)
    for down, across in np.ndindex(*x.shape[3:5]):
        covered = padded[:, down * dilations[0] :: strides[0], across * dilations[1] :: strides[1]]
        covered[:, : x.shape[1], : x.shape[2]] += x[:, :, :, down, across]
    return padded[:, low[0] : low[0] + size[0], low[1] : low[1] + size[1]]

"""Convolutions of images. Half-precision ones are summed in float32."""

from itertools import chain
from math import prod

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.image import check_positive, from_channels_last, padding_of, precise, spans, to_channels_last
from newir.ops.manipulation import along_channels
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim.accumulation import check_window_limit
from newir_core.ir import Dim, Dims, DType, Expr, Value
from newir_core.ir.dims import ceil_divide, maximum, minimum
from newir_core.ir.shapes import assume_at_least, assume_equal, product
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def _geometry(
    x: Value, filter: Value, strides: Ints, paddings: Ints, algorithm: str, dilations: Ints
) -> tuple[Dims, Dims, Ints]:
    """The padding before and after, and the dilations."""
    enforce(
        filter.ndim == x.ndim, ShapeError, "a filter must have {} dimensions, but this is a {}", x.ndim, filter.type
    )
    enforce(
        filter.dtype is x.dtype, DTypeError, "the input is {}, but the filter is {}", x.dtype.name, filter.dtype.name
    )
    check_positive(dilations, x.ndim - 2, "dilations")
    low, high = padding_of(x.dims[1:-1], filter.dims[2:], strides, paddings, algorithm)
    check_window_limit(*strides, *dilations, *low, *high)
    return low, high, (1,) * len(low) if algorithm == "SAME" else dilations  # as Paddle has it


def _with_overhang(size: Dim, extent: Dim, stride: int, dilation: int, low: Dim, high: Dim) -> Dim:
    """Paddle's division rounds towards zero, so a lone window may overhang the padding by less than a stride."""
    room = size + low + high - (extent - 1) * dilation - 1
    if isinstance(extent, Expr):
        return high + minimum(maximum(-room, 0), stride - 1)
    return high if assume_at_least(room, 0) else high + stride - 1


def _correlate_patches(
    x: Value, weights: Value, groups: int, strides: Ints, dilations: Ints, low: Dims, high: Dims
) -> Value:
    """`_correlate` as a product with every window's pixels, for weights whose shape only a run knows."""
    (*window, inputs, outputs), (images, *_, channels), rank = weights.dims, x.dims, len(strides)
    enforce(groups > 0, ShapeError, "{} filters do not make {} groups", outputs, groups)
    fits = assume_equal(channels, inputs * groups) and assume_equal(outputs % groups, 0)
    enforce(fits, ShapeError, "{} channels in {} groups do not fit the filters {}", channels, groups, weights.type)
    x, counts = prim.pad(x, low=(0, *low, 0), high=(0, *high, 0)), list[Dim]()
    for n, extent in enumerate(window):
        axis = 2 * n + 1
        room = x.dims[axis] - (extent - 1) * dilations[n] - 1
        fits = assume_at_least(extent, 1) and assume_at_least(room, 0)
        enforce(fits, ShapeError, "a window of {} does not fit in {} pixels", extent, x.dims[axis])
        counts.append(maximum(room, 0) // strides[n] + 1)
        x = spans(x, axis, prim.iota(size=counts[n]) * strides[n], extent, dilations[n])[0]
    x = prim.reshape(x, shape=(*x.dims[:-1], groups, inputs))
    x = prim.transpose(x, perm=(2 * rank + 1, 0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2), 2 * rank + 2))
    depth = product(window) * inputs
    weights = prim.transpose(prim.reshape(weights, shape=(depth, groups, outputs // groups)), perm=(1, 0, 2))
    result = prim.reshape(x, shape=(groups, images * product(counts), depth)) @ weights
    return prim.reshape(prim.transpose(result, perm=(1, 0, 2)), shape=(images, *counts, outputs))


def _correlate(x: Value, weights: Value, groups: int, strides: Ints, dilations: Ints, low: Dims, high: Dims) -> Value:
    """`prim.conv` for 1 to 3 spatial axes. The weights are [*window, inputs / groups, outputs]."""
    if weights.type.symbols:
        return _correlate_patches(x, weights, groups, strides, dilations, low, high)
    if x.ndim == 4:
        return prim.conv(x, weights, groups=groups, strides=strides, dilations=dilations, low=low, high=high)
    if x.ndim == 3:
        row = prim.reshape(x, shape=(x.dims[0], 1, *x.dims[1:]))
        weights = prim.reshape(weights, shape=(1, *weights.dims))
        result = _correlate(row, weights, groups, (1, *strides), (1, *dilations), (0, *low), (0, *high))
        return prim.reshape(result, shape=(x.dims[0], *result.dims[2:]))

    # The planes under each window become the channels of one flat image.
    images, depth, rows, columns, channels = x.dims
    taps, *window, inputs, outputs = weights.dims
    fits = assume_equal(channels, inputs * groups)
    enforce(fits, ShapeError, "the input has {} channels, but the filter is for {}", channels, inputs * groups)
    planes = prim.windows(
        prim.reshape(x, shape=(images, depth, rows * columns, groups * inputs)),
        window=(taps, 1),
        strides=(strides[0], 1),
        dilations=(dilations[0], 1),
        low=(low[0], 0),
        high=(high[0], 0),
        fill=0,
    )
    depth = planes.dims[1]
    planes = prim.reshape(planes, shape=(images * depth, rows, columns, taps, groups, inputs))
    planes = prim.transpose(planes, perm=(0, 1, 2, 4, 3, 5))
    planes = prim.reshape(planes, shape=(images * depth, rows, columns, groups * taps * inputs))
    weights = prim.reshape(prim.transpose(weights, perm=(1, 2, 0, 3, 4)), shape=(*window, taps * inputs, outputs))
    result = _correlate(planes, weights, groups, strides[1:], dilations[1:], low[1:], high[1:])
    return prim.reshape(result, shape=(images, depth, *result.dims[1:]))


def _with_bias(result: Value, bias: Value | None, dtype: DType, data_format: str) -> Value:
    shifted = result if bias is None else result + along_channels(bias, result, "NHWC")
    return from_channels_last(cast(shifted, dtype), data_format)


@op(fixed=["filter"])
def convolution(
    x: Value,
    filter: Value,
    bias: Value | None,
    strides: Ints,
    paddings: Ints,
    padding_algorithm: str,
    dilations: Ints,
    groups: int,
    data_format: str,
) -> Value:
    """Cross-correlate images with filters of shape [outputs, inputs / groups, *window], and add a bias."""
    x = to_channels_last(x, data_format)
    low, high, dilations = _geometry(x, filter, strides, paddings, padding_algorithm, dilations)
    high = tuple(map(_with_overhang, x.dims[1:-1], filter.dims[2:], strides, dilations, low, high))
    weights = prim.transpose(precise(filter), perm=(*range(2, x.ndim), 1, 0))
    return _with_bias(
        _correlate(precise(x), weights, groups, strides, dilations, low, high), bias, x.dtype, data_format
    )


@op(fixed=["filter"])
def conv2d(
    input: Value,
    filter: Value,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    padding_algorithm: str = "EXPLICIT",
    dilations: Ints = (1, 1),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Value:
    """`convolution` of flat images, without a bias."""
    return convolution(input, filter, None, strides, paddings, padding_algorithm, dilations, groups, data_format)


def _taps_by_phase(filter: Value, axis: int, stride: int, dilation: int) -> Value:
    """Split a filter's axis in two: the taps that meet one input pixel after another, and the output's phase."""
    extent = filter.dims[axis]
    count = ceil_divide((extent - 1) * dilation + 1, stride)
    fits = assume_at_least(1 << 16, count * stride)
    enforce(fits, ArgumentError, "a filter's stride and dilated size can be at most 65,536")
    offsets = prim.multiply(prim.subtract(count - 1, positions(count, 0, 2)), stride) + positions(stride, 1, 2)
    taps = prim.divide(offsets, dilation)
    # Offsets between and beyond the filter's own taps read a zero that is put at its end.
    sources = prim.select(prim.equal(prim.multiply(taps, dilation), offsets), prim.minimum(taps, extent), extent)
    zeros = (0,) * filter.ndim
    padded = prim.pad(filter, low=zeros, high=(*zeros[:axis], 1, *zeros[axis + 1 :]))
    taken = prim.take(padded, prim.reshape(sources, shape=(count * stride,)), axis=axis)
    return prim.reshape(taken, shape=(*filter.dims[:axis], count, stride, *filter.dims[axis + 1 :]))


def _phase_weights(filter: Value, groups: int, strides: Ints, dilations: Ints) -> Value:
    """Weights for `_correlate` whose outputs are [group, *phase, output]."""
    inputs, outputs = filter.dims[:2]
    fits = groups > 0 and assume_equal(inputs % groups, 0)
    enforce(fits, ShapeError, "{} channels do not make {} groups", inputs, groups)
    for n in reversed(range(len(strides))):
        filter = _taps_by_phase(filter, n + 2, strides[n], dilations[n])
    grouped = prim.reshape(filter, shape=(groups, inputs // groups, *filter.dims[1:]))
    weights = prim.transpose(grouped, perm=(*range(3, grouped.ndim, 2), 1, 0, *range(4, grouped.ndim, 2), 2))
    return prim.reshape(weights, shape=(*filter.dims[2::2], inputs // groups, groups * prod(strides) * outputs))


def _interleave(phases: Value, groups: int, strides: Ints) -> Value:
    images, *steps, channels = phases.dims
    rank, channels = len(strides), channels // prod(strides)
    phases = prim.reshape(phases, shape=(images, *steps, groups, *strides, channels // groups))
    pairs = chain.from_iterable((1 + n, rank + 2 + n) for n in range(rank))
    whole = prim.transpose(phases, perm=(0, *pairs, rank + 1, phases.ndim - 1))
    return prim.reshape(whole, shape=(images, *(steps[n] * strides[n] for n in range(rank)), channels))


@op(fixed=["filter"])
def convolution_transpose(
    x: Value,
    filter: Value,
    bias: Value | None,
    strides: Ints,
    paddings: Ints,
    output_padding: Ints,
    output_size: Dims,
    padding_algorithm: str,
    groups: int,
    dilations: Ints,
    data_format: str,
) -> Value:
    """The adjoint of `convolution`, with filters of shape [inputs, outputs / groups, *window], plus a bias.

    Each phase of the stride is a plain convolution. They run as one, and their results are interleaved.
    """
    x = to_channels_last(x, data_format)
    low, high, dilations = _geometry(x, filter, strides, paddings, padding_algorithm, dilations)
    rank = len(low)
    sizes: list[Dim] = []
    for n in range(rank):
        least = (x.dims[n + 1] - 1) * strides[n] + (filter.dims[n + 2] - 1) * dilations[n] + 1 - low[n] - high[n]
        sizes.append(output_size[n] if output_size else least + (output_padding[n] if output_padding else 0))
        most = least + max(strides[n], dilations[n]) - 1
        fits = assume_at_least(sizes[n], least) and assume_at_least(most, sizes[n])
        enforce(fits, ShapeError, "an output size of {} is out of reach: it is from {} to {}", sizes[n], least, most)

    weights = _phase_weights(precise(filter), groups, strides, dilations)
    before = tuple(count - 1 for count in weights.dims[:rank])
    after = tuple(maximum(ceil_divide(low[n] + sizes[n], strides[n]) - x.dims[n + 1], 0) for n in range(rank))
    phases = _correlate(precise(x), weights, groups, (1,) * rank, (1,) * rank, before, after)
    whole = _interleave(phases, groups, strides)
    result = prim.slice(whole, starts=(0, *low, 0), sizes=(x.dims[0], *sizes, whole.dims[-1]), steps=(1,) * x.ndim)
    return _with_bias(result, bias, x.dtype, data_format)


@op(fixed=["filter"])
def conv2d_transpose(
    x: Value,
    filter: Value,
    strides: Ints = (1, 1),
    paddings: Ints = (0, 0),
    output_padding: Ints = (),
    output_size: Dims = (),
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Ints = (1, 1),
    data_format: str = "NCHW",
) -> Value:
    """`convolution_transpose` of flat images, without a bias."""
    settings = strides, paddings, output_padding, output_size, padding_algorithm, groups, dilations, data_format
    return convolution_transpose(x, filter, None, *settings)

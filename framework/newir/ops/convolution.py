"""Convolutions of images."""

from newir.ops.image import from_channels_last, padding_of, to_channels_last
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import ceil_divide, maximum, require_known
from newir_core.ir.shapes import assume_at_least
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _check_filter(filter: Value) -> None:
    enforce(filter.ndim == 4, ShapeError, "a filter must have 4 dimensions, but this is a {}", filter.type)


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
    """Cross-correlate images with filters of shape [outputs, inputs / groups, rows, columns]."""
    _check_filter(filter)
    x = to_channels_last(input, data_format)
    low, high = padding_of(x.dims[1:3], filter.dims[2:], strides, paddings, padding_algorithm)
    dilations = (1, 1) if padding_algorithm == "SAME" else dilations  # as Paddle has it
    weights = prim.transpose(filter, perm=(2, 3, 1, 0))
    result = prim.conv(x, weights, groups=groups, strides=strides, dilations=dilations, low=low, high=high)
    return from_channels_last(result, data_format)


def _taps_by_phase(filter: Value, axis: int, stride: int, dilation: int) -> Value:
    """Split a filter's axis in two: the taps that meet one input pixel after another, and the output's phase."""
    extent = require_known(filter.dims[axis], "a filter's shape")
    count = -(-((extent - 1) * dilation + 1) // stride)
    offsets = [(count - 1 - tap) * stride + phase for tap in range(count) for phase in range(stride)]
    # Offsets between and beyond the filter's own taps read a zero that is put at its end.
    sources = [min(offset // dilation, extent) if offset % dilation == 0 else extent for offset in offsets]
    zeros = (0,) * filter.ndim
    padded = prim.pad(filter, low=zeros, high=(*zeros[:axis], 1, *zeros[axis + 1 :]))
    taken = prim.take(padded, prim.literal(shape=(len(sources),), values=sources, dtype=int64), axis=axis)
    return prim.reshape(taken, shape=(*filter.dims[:axis], count, stride, *filter.dims[axis + 1 :]))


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
    """The adjoint of `conv2d`, with filters of shape [inputs, outputs / groups, rows, columns].

    Each phase of the stride is a plain convolution. They run as one, and their results are interleaved.
    """
    _check_filter(filter)
    x = to_channels_last(x, data_format)
    inputs, outputs = filter.dims[:2]
    enforce(groups > 0 and inputs % groups == 0, ShapeError, "{} channels do not make {} groups", inputs, groups)
    low, high = padding_of(x.dims[1:3], filter.dims[2:], strides, paddings, padding_algorithm)
    dilations = (1, 1) if padding_algorithm == "SAME" else dilations
    enforce(len(dilations) == 2 and min(dilations) > 0, ArgumentError, "it needs two positive dilations: {}", dilations)
    sizes: list[Dim] = []
    for axis in range(2):
        least = (x.dims[axis + 1] - 1) * strides[axis] + (filter.dims[axis + 2] - 1) * dilations[axis] + 1
        least -= low[axis] + high[axis]
        sizes.append(output_size[axis] if output_size else least + (output_padding[axis] if output_padding else 0))
        most = least + max(strides[axis], dilations[axis]) - 1
        fits = assume_at_least(sizes[axis], least) and assume_at_least(most, sizes[axis])
        enforce(fits, ShapeError, "an output size of {} is out of reach; the least is {}", sizes[axis], least)

    phased = _taps_by_phase(_taps_by_phase(filter, 3, strides[1], dilations[1]), 2, strides[0], dilations[0])
    taps = phased.dims[2], phased.dims[4]
    phased = prim.reshape(phased, shape=(groups, inputs // groups, *phased.dims[1:]))
    weights = prim.transpose(phased, perm=(3, 5, 1, 0, 4, 6, 2))
    weights = prim.reshape(weights, shape=(*taps, inputs // groups, groups * strides[0] * strides[1] * outputs))
    steps = [ceil_divide(low[axis] + sizes[axis], strides[axis]) for axis in range(2)]
    before = tuple(count - 1 for count in taps)
    after = tuple(maximum(steps[axis] - x.dims[axis + 1], 0) for axis in range(2))
    phases = prim.conv(x, weights, groups=groups, strides=(1, 1), dilations=(1, 1), low=before, high=after)

    images, rows, columns, _ = phases.dims
    phases = prim.reshape(phases, shape=(images, rows, columns, groups, *strides, outputs))
    whole = prim.transpose(phases, perm=(0, 1, 4, 2, 5, 3, 6))
    whole = prim.reshape(whole, shape=(images, rows * strides[0], columns * strides[1], groups * outputs))
    result = prim.slice(whole, starts=(0, *low, 0), sizes=(images, *sizes, groups * outputs), steps=(1, 1, 1, 1))
    return from_channels_last(result, data_format)

"""Normalisation. Half-precision tensors are normalised in float32."""

from collections.abc import Sequence

from newir.ops.elementwise import cast, rsqrt
from newir.ops.image import precise
from newir.ops.manipulation import along_channels, is_channels_last
from newir.ops.record import op, unrolled
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_at_least, assume_equal, normalize_axis, product, with_dim
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _sum(x: Value, axes: Sequence[int]) -> Value:
    return prim.reduce(x, combine="add", axes=tuple(axes))


def _mean(x: Value, axes: Sequence[int]) -> Value:
    return prim.divide(_sum(x, axes), product(x.dims[axis] for axis in axes))


def _like(x: Value, other: Value) -> Value:
    return cast(prim.reshape(x, shape=other.dims), other.dtype)


def _scale_and_shift(x: Value, scale: Value | None, bias: Value | None) -> Value:
    scaled = x if scale is None else x * scale
    return scaled if bias is None else scaled + bias


def _channel_axis(x: Value, data_format: str) -> int:
    enforce(x.ndim >= 2, ShapeError, "it needs a batch axis and a channel axis, but this is a {}", x.type)
    return x.ndim - 1 if is_channels_last(data_format) else 1


def _per_channel(vector: Value | None, x: Value, data_format: str) -> Value | None:
    return None if vector is None else along_channels(cast(vector, x.dtype), x, data_format)


def batch_norm_coefficients(
    mean: Value, variance: Value, scale: Value | None, bias: Value | None, epsilon: float
) -> tuple[Value, Value]:
    """The factor and the shift that a batch norm with fixed statistics comes down to."""
    factor = _scale_and_shift(rsqrt(precise(variance) + epsilon), scale, None)
    return factor, -(mean * factor) if bias is None else bias - mean * factor


@op()
def moments(x: Value, begin_axis: int) -> tuple[Value, Value]:
    """The mean and the biased variance over the axes from `begin_axis` on."""
    wide, axes = precise(x), _last_axes(x, begin_axis)
    mean = _mean(wide, axes)
    variance, shape = _mean((wide - mean) * (wide - mean), axes), x.dims[: axes.start]
    return prim.reshape(mean, shape=shape), prim.reshape(variance, shape=shape)


@op()
def batch_norm_infer(
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> Value:
    """Normalise each channel by the given statistics, then scale and shift it."""
    wide = precise(x)
    coefficients = batch_norm_coefficients(mean, variance, scale, bias, epsilon)
    return cast(_scale_and_shift(wide, *(_per_channel(vector, wide, data_format) for vector in coefficients)), x.dtype)


def _batch_axes(x: Value, data_format: str) -> list[int]:
    """The axes that a batch norm averages over; none if they hold too little to have a spread."""
    channels = _channel_axis(x, data_format)
    axes = [axis for axis in range(x.ndim) if axis != channels]
    return axes if assume_at_least(product(x.dims[axis] for axis in axes), 2) else []


@op()
def batch_norm_train(
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> tuple[Value, Value, Value, Value, Value]:
    """Normalise each channel by the batch's own statistics, then scale and shift it.

    It also gives the new running mean and variance, and the batch's. As in Paddle, the variance is the biased one, and
    a batch with one element for each channel passes unchanged.
    """
    wide, axes = precise(x), _batch_axes(x, data_format)
    if not axes:
        return x, mean, variance, cast(mean, wide.dtype), cast(variance, wide.dtype)
    batch_mean = _mean(wide, axes)
    centred = wide - batch_mean
    batch_variance = _mean(centred * centred, axes)
    factor = _scale_and_shift(rsqrt(batch_variance + epsilon), _per_channel(scale, wide, data_format), None)
    result = _scale_and_shift(centred, factor, _per_channel(bias, wide, data_format))

    def moved(running: Value, batch: Value) -> Value:
        return _like(along_channels(precise(running), x, data_format) * momentum + batch * (1 - momentum), running)

    return (
        cast(result, x.dtype),
        moved(mean, batch_mean),
        moved(variance, batch_variance),
        prim.reshape(batch_mean, shape=mean.dims),
        prim.reshape(batch_variance, shape=variance.dims),
    )


@batch_norm_train.define_gradient
def _(
    x: Value,
    scale: Value | None,
    bias: Value | None,
    momentum: float,
    epsilon: float,
    data_format: str,
    out: tuple[Value, ...],
    out_grad: tuple[Value, ...],
) -> tuple[Value | None, ...]:
    """Two sums over the batch, and one pass with three numbers for each channel."""
    wide, axes, upstream = precise(x), _batch_axes(x, data_format), precise(out_grad[0])
    if not axes:
        return out_grad[0], out_grad[1] + out_grad[3], out_grad[2] + out_grad[4], None, None
    count = product(x.dims[axis] for axis in axes)
    batch_mean, batch_variance = (along_channels(vector, x, data_format) for vector in out[3:])
    # The statistics have gradients of their own when this rule is itself differentiated.
    mean_grad, variance_grad = (
        along_channels(cast(out_grad[n], wide.dtype) * (1 - momentum) + out_grad[n + 2], x, data_format) for n in (1, 2)
    )
    centred, inverse = wide - batch_mean, rsqrt(batch_variance + epsilon)
    bias_grad, scale_grad = _sum(upstream, axes), _sum(upstream * centred, axes) * inverse
    factor = _scale_and_shift(inverse, _per_channel(scale, wide, data_format), None)
    slope = prim.divide(variance_grad * 2 - scale_grad * factor * inverse, count)
    shift = prim.divide(mean_grad - bias_grad * factor, count)
    return (
        cast(upstream * factor + (centred * slope + shift), x.dtype),
        out_grad[1] * momentum,
        out_grad[2] * momentum,
        None if scale is None else _like(scale_grad, scale),
        None if bias is None else _like(bias_grad, bias),
    )


def _last_axes(x: Value, first: int) -> range:
    return range(normalize_axis(first, x.ndim), x.ndim)


def _per_element(weight: Value | None, x: Value, axes: range) -> Value | None:
    if weight is None:
        return None
    shape = x.dims[axes.start :]
    fits = assume_equal(product(weight.dims), product(shape))
    enforce(fits, ShapeError, "{} does not have one element for each of {}", weight.type, list(shape))
    return prim.reshape(cast(weight, x.dtype), shape=(1,) * axes.start + shape)


def _standardized(x: Value, axes: range, epsilon: float) -> tuple[Value, Value]:
    """x with a mean of 0 and a variance of 1, and the factor that it took."""
    centred = x - _mean(x, axes)
    inverse = rsqrt(_mean(centred * centred, axes) + epsilon)
    return centred * inverse, inverse


@op()
def layer_norm(
    x: Value, scale: Value | None = None, bias: Value | None = None, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> Value:
    """Normalise over the axes from `begin_norm_axis` on, then scale and shift."""
    wide, axes = precise(x), _last_axes(x, begin_norm_axis)
    standard, _ = _standardized(wide, axes, epsilon)
    return cast(_scale_and_shift(standard, _per_element(scale, wide, axes), _per_element(bias, wide, axes)), x.dtype)


@layer_norm.define_gradient
def _(
    x: Value, scale: Value | None, bias: Value | None, epsilon: float, begin_norm_axis: int, out_grad: Value
) -> tuple[Value | None, ...]:
    """It finds the statistics again, so that the forward pass is one kernel and keeps only x."""
    wide, axes, upstream = precise(x), _last_axes(x, begin_norm_axis), precise(out_grad)
    standard, inverse = _standardized(wide, axes, epsilon)
    scaled = _scale_and_shift(upstream, _per_element(scale, wide, axes), None)
    return (
        cast((scaled - _mean(scaled, axes) - standard * _mean(scaled * standard, axes)) * inverse, x.dtype),
        None if scale is None else _like(_sum(upstream * standard, range(axes.start)), scale),
        None if bias is None else _like(_sum(upstream, range(axes.start)), bias),
    )


@op()
def rms_norm(
    x: Value, scale: Value | None = None, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> tuple[Value, Value]:
    """Divide by the root mean square over the axes from `begin_norm_axis` on, and scale. It also gives 1 / root."""
    wide, axes = precise(x), _last_axes(x, begin_norm_axis)
    inverse = rsqrt(_mean(wide * wide, axes) + epsilon)
    result = _scale_and_shift(wide * inverse, _per_element(scale, wide, axes), None)
    return cast(result, x.dtype), prim.reshape(inverse, shape=x.dims[: axes.start])


@op()
def group_norm(
    x: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    epsilon: float = 1e-5,
    groups: int | None = None,
    data_format: str = "NCHW",
) -> Value:
    """Normalise each group of channels in each sample, then scale and shift. Without `groups`, each is one channel."""
    wide, axis = precise(x), _channel_axis(x, data_format)
    channels = x.dims[axis]
    fits = groups is None or (groups > 0 and assume_equal(channels % groups, 0))
    enforce(fits, ShapeError, "{} channels do not make {} groups", channels, groups)

    def group_mean(x: Value) -> Value:
        # Each channel first, so that the large tensor is never reshaped and keeps its layout.
        means = _mean(x, [n for n in range(1, x.ndim) if n != axis])
        if groups is None:
            return means
        grouped = prim.reshape(means, shape=(x.dims[0], groups, channels // groups))
        return _like(prim.broadcast(_mean(grouped, [2]), shape=grouped.dims), means)

    centred = wide - group_mean(wide)
    inverse = rsqrt(group_mean(centred * centred) + epsilon)
    factor = _scale_and_shift(inverse, _per_channel(scale, wide, data_format), None)
    return cast(_scale_and_shift(centred, factor, _per_channel(bias, wide, data_format)), x.dtype)


@op()
def local_response_norm(x: Value, size: int, alpha: float, beta: float, k: float, data_format: str = "NCHW") -> Value:
    """x / (k + alpha * m) ** beta, where m is the mean square over `size` neighbouring channels."""
    enforce(size > 0, ArgumentError, "the size must be positive, not {}", size)
    wide, axis, zeros = precise(x), _channel_axis(x, data_format), (0,) * x.ndim
    squares = prim.pad(wide * wide, low=with_dim(zeros, axis, size // 2), high=with_dim(zeros, axis, (size - 1) // 2))
    first, *others = (
        prim.slice(squares, starts=with_dim(zeros, axis, start), sizes=x.dims, steps=(1,) * x.ndim)
        for start in unrolled(size, "channels in its window")
    )
    return cast(wide * prim.pow(sum(others, first) * (alpha / size) + k, -beta), x.dtype)

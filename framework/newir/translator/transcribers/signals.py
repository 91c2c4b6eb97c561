"""Fourier transforms, and the framing of signals."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.table import Respelling, respells
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis, product, with_dim
from newir_core.ir.types import complex64, complex128, float64, int64
from newir_core.utils.errors import UnsupportedError, enforce


def _transformed(x: Value, axes: Sequence[int], forward: bool, power: float, one_sided: bool = False) -> Value:
    """The transform, divided by its length to this power."""
    dtype = complex128 if x.dtype in (float64, complex128) else complex64
    result: Value = ops.fft(ops.cast(x, dtype), axes, forward)
    if one_sided:
        result = ops.slice(result, axes[-1:], [0], [x.dims[axes[-1]] // 2 + 1])
    length = ops.full((), product([x.dims[axis] for axis in axes]), float64)
    return result * ops.cast(ops.pow(length, -power), dtype) if power else result


def _whole_spectrum(op: LegacyOp, half: Value, axis: int) -> Value:
    """Each frequency that stands for its mirror image too counts twice, since only the real part will be kept."""
    size = op.attr("last_dim_size", 0) or 2 * (half.dims[axis] - 1)
    half = ops.slice(half, [axis], [0], [size // 2 + 1])
    places = ops.reshape(ops.progression(0, 1, half.dims[axis], int64), with_dim((1,) * half.ndim, axis, -1))
    is_own_mirror = ops.logical_or(places == 0, 2 * places == ops.full((), size, int64))
    rest = ops.full(with_dim(half.dims, axis, size - half.dims[axis]), 0, half.dtype)
    return with_shape(
        ops.concat([ops.where(is_own_mirror, half, half + half), rest], axis), with_dim(half.dims, axis, size)
    )


@transcribes("fft_c2c", "fft_r2c", "fft_c2r")
def fourier_transform(op: LegacyOp) -> Value:
    """`normalization` names the direction that is divided by the length."""
    x, forward, scaled = op.input("X"), bool(op.attr("forward")), op.attr("normalization")
    enforce(scaled in ("forward", "backward", "ortho"), UnsupportedError, "its normalization is {}", scaled)
    axes = [normalize_axis(axis, x.ndim) for axis in op.attr("axes")]
    power = 0.5 if scaled == "ortho" else float((scaled == "forward") == forward)
    if op.type == "fft_c2r":
        return ops.real(_transformed(_whole_spectrum(op, x, axes[-1]), axes, forward, power))
    return _transformed(x, axes, forward, power, op.type == "fft_r2c" and op.attr("onesided"))


def _swapped(x: Value) -> Value:
    return ops.transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


@transcribes("frame")
def frame(op: LegacyOp) -> Value:
    """On the first axis it gives [frames, samples, ...], and on the last [..., samples, frames]."""
    x, axis = op.input("X"), op.attr("axis", -1)
    frames = ops.tensor_unfold(x, axis, op.attr("frame_length"), op.attr("hop_length"))
    return ops.transpose(frames, [0, x.ndim, *range(1, x.ndim)]) if axis == 0 else _swapped(frames)


@transcribes("overlap_add")
def overlap_add(op: LegacyOp) -> Value:
    """It takes what `frame` gives."""
    x, hop, is_first = op.input("X"), op.attr("hop_length"), op.attr("axis", -1) == 0
    x = x if is_first else ops.transpose(x, [x.ndim - 1, x.ndim - 2, *range(x.ndim - 2)])
    count, length, *rest = x.dims
    places = ops.unsqueeze(ops.progression(0, hop, count, int64), [1]) + ops.progression(0, 1, length, int64)
    signal: Value = ops.index_put(ops.full([(count - 1) * hop + length, *rest], 0, x.dtype), [places], x, True)
    return signal if is_first else ops.transpose(signal, [*range(1, signal.ndim), 0])


@transcribes("stft")
def short_time_transform(op: LegacyOp) -> Value:
    frames = ops.tensor_unfold(op.input("X"), -1, op.attr("n_fft"), op.attr("hop_length")) * op.input("Window")
    power = 0.5 if op.attr("normalized") else 0
    return _swapped(_transformed(frames, [frames.ndim - 1], True, power, op.attr("onesided")))


respells({name: Respelling(name) for name in "fft_c2c fft_c2r fft_r2c frame overlap_add".split()})
respells({"stft": Respelling("stft", "X Window")})

"""Padding."""

from collections.abc import Sequence

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import maximum
from newir_core.ir.shapes import assume_at_least
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

MODES = ["constant", "reflect", "replicate", "circular"]


def _pad_with_constant(x: Value, low: Dims, high: Dims, value: Value | None) -> Value:
    before, after = (tuple(maximum(width, 0) for width in side) for side in (low, high))
    padded = prim.pad(x, low=before, high=after)
    if value is not None:
        fill = prim.reshape(cast(value, x.dtype), shape=())
        for axis, size in enumerate(x.dims):
            if padded.dims[axis] != size:
                numbers = prim.subtract(positions(padded.dims[axis], axis, x.ndim), before[axis])
                padded = prim.select(prim.multiply(prim.less_equal(0, numbers), prim.less(numbers, size)), padded, fill)
    starts = tuple(kept - width for kept, width in zip(before, low, strict=True))
    sizes = tuple(map(sum, zip(low, x.dims, high, strict=True)))
    return prim.slice(padded, starts=starts, sizes=sizes, steps=(1,) * x.ndim)


def _sources(size: Dim, low: Dim, high: Dim, mode: str) -> Value:
    """For each element of the padded axis, the one that it repeats."""
    enforce(assume_at_least(size, 1), ShapeError, "an empty axis has nothing to repeat in {} mode", mode)
    numbers = prim.subtract(prim.iota(size=low + size + high), low)
    if mode == "reflect":
        fits = assume_at_least(size - 1, low) and assume_at_least(size - 1, high)
        enforce(fits, ShapeError, "to reflect, the padding ({}, {}) must be less than the size {}", low, high, size)
        return prim.subtract(size - 1, prim.absolute(prim.subtract(size - 1, prim.absolute(numbers))))
    if mode == "circular":
        numbers = prim.add(numbers, maximum(low, 0) * size)  # never negative, so that division rounds down
        return numbers - prim.multiply(prim.divide(numbers, size), size)
    return prim.minimum(prim.maximum(numbers, 0), size - 1)


@op()
def pad(x: Value, paddings: Sequence[Dim], pad_value: Value | None = None, mode: str = "constant") -> Value:
    """x with more elements before and after each axis in turn; a negative number crops.

    They are `pad_value` or zero in "constant" mode, and x's own in "reflect", "replicate" and "circular" mode.
    """
    enforce(mode in MODES, ArgumentError, "the mode is one of {}, not {!r}", MODES, mode)
    enforce(len(paddings) == 2 * x.ndim, ArgumentError, "{} needs {} paddings, not {}", x.type, 2 * x.ndim, paddings)
    low, high = tuple(paddings[::2]), tuple(paddings[1::2])
    fits = all(assume_at_least(sum(parts), 0) for parts in zip(low, x.dims, high, strict=True))
    enforce(fits, ShapeError, "the paddings {} crop more than all of {}", list(paddings), x.type)
    if mode == "constant":
        return _pad_with_constant(x, low, high, pad_value)
    for axis, size in enumerate(x.dims):
        if not low[axis] == high[axis] == 0:
            x = prim.take(x, _sources(size, low[axis], high[axis], mode), axis=axis)
    return x

"""The primitives that a function under `newir_cinn.trace` can call. Images are NHWC, and filters HWIO.

The elementwise ones broadcast as NumPy's do, and take numbers too. No primitive mixes dtypes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from newir_cinn import prim
from newir_cinn.api.tensor import Operand, Tensor, TensorLike, broadcasting, call, number_for, value_of
from newir_cinn.prim.primitive import Primitive
from newir_core.ir import Dim, as_dtype
from newir_core.ir.shapes import normalize_axis
from newir_core.utils.errors import DTypeError, enforce

__all__ = """
    absolute acos add asin atan atan2 bitcast bitwise_and bitwise_or bitwise_xor broadcast cast concat conv copy_sign
    cos divide equal erf exp expm1 floor fmod full iota less less_equal log log10 log1p log2 matmul maximum minimum
    multiply negate pad pool pow reduce reshape round round_even scatter_add select shift_left shift_right sin slice
    sqrt subtract take tan tanh transpose
""".split()

Pair = Sequence[int]


def _unary(primitive: Primitive) -> Callable[[TensorLike], Tensor]:
    return lambda x: broadcasting(primitive, x)


def _binary(primitive: Primitive) -> Callable[[Operand, Operand], Tensor]:
    return lambda x, y: broadcasting(primitive, x, y)


negate, absolute, sqrt = map(_unary, (prim.negate, prim.absolute, prim.sqrt))
floor, round, round_even = map(_unary, (prim.floor, prim.round, prim.round_even))
exp, expm1, tanh, erf = map(_unary, (prim.exp, prim.expm1, prim.tanh, prim.erf))
log, log1p, log2, log10 = map(_unary, (prim.log, prim.log1p, prim.log2, prim.log10))
sin, cos, tan, asin, acos, atan = map(_unary, (prim.sin, prim.cos, prim.tan, prim.asin, prim.acos, prim.atan))
add, subtract, multiply, divide = map(_binary, (prim.add, prim.subtract, prim.multiply, prim.divide))
fmod, pow, atan2, copy_sign = map(_binary, (prim.fmod, prim.pow, prim.atan2, prim.copy_sign))
maximum, minimum = map(_binary, (prim.maximum, prim.minimum))
less, less_equal, equal = map(_binary, (prim.less, prim.less_equal, prim.equal))
bitwise_and, bitwise_or, bitwise_xor = map(_binary, (prim.bitwise_and, prim.bitwise_or, prim.bitwise_xor))
shift_left, shift_right = map(_binary, (prim.shift_left, prim.shift_right))


def select(condition: TensorLike, x: Operand, y: Operand) -> Tensor:
    """x where the condition holds, and else y."""
    return broadcasting(prim.select, Tensor(value_of(condition)), x, y)


def cast(x: TensorLike, dtype: object) -> Tensor:
    """x as another dtype. Fractions are cut off."""
    return call(prim.cast, x, dtype=as_dtype(dtype))


def bitcast(x: TensorLike, dtype: object) -> Tensor:
    """The bits of x, read as another dtype of the same width."""
    return call(prim.bitcast, x, dtype=as_dtype(dtype))


def full(shape: Sequence[Dim], value: float | Dim, dtype: object = "float32") -> Tensor:
    """One number everywhere. It may be an unknown size."""
    return call(prim.full, shape=tuple(shape), value=number_for(as_dtype(dtype), value), dtype=as_dtype(dtype))


def iota(size: Dim) -> Tensor:
    """0, 1, 2 and so on, as int64."""
    return call(prim.iota, size=size)


def reshape(x: TensorLike, shape: Sequence[Dim]) -> Tensor:
    """The same elements in the same order."""
    return call(prim.reshape, x, shape=tuple(shape))


def transpose(x: TensorLike, perm: Sequence[int]) -> Tensor:
    """Axis i of the result is axis perm[i] of x."""
    return call(prim.transpose, x, perm=tuple(perm))


def broadcast(x: TensorLike, shape: Sequence[Dim]) -> Tensor:
    """x repeated along its axes of size 1."""
    return call(prim.broadcast, x, shape=tuple(shape))


def slice(x: TensorLike, starts: Sequence[Dim], sizes: Sequence[Dim], steps: Sequence[int] | None = None) -> Tensor:
    """On each axis, `size` elements from `start`, a `step` apart."""
    steps = (1,) * len(starts) if steps is None else tuple(steps)
    return call(prim.slice, x, starts=tuple(starts), sizes=tuple(sizes), steps=steps)


def pad(x: TensorLike, low: Sequence[Dim], high: Sequence[Dim]) -> Tensor:
    """x with zeros before and after, on each axis."""
    return call(prim.pad, x, low=tuple(low), high=tuple(high))


def concat(pieces: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """The pieces, joined along an axis."""
    return call(prim.concat, *pieces, axis=normalize_axis(axis, len(pieces[0].shape) if pieces else 0))


def take(x: TensorLike, indices: TensorLike, axis: int = 0) -> Tensor:
    """The slices of x at a list of int64 indices, which are clamped to the axis."""
    return call(prim.take, x, indices, axis=normalize_axis(axis, len(x.shape)))


def scatter_add(updates: TensorLike, indices: TensorLike, size: Dim, axis: int = 0) -> Tensor:
    """Zeros with `size` slices, to which each update is added at its clamped index."""
    return call(prim.scatter_add, updates, indices, axis=normalize_axis(axis, len(updates.shape)), size=size)


def _numbers(name: str, given: Sequence[int]) -> tuple[int, ...]:
    enforce(
        isinstance(given, Iterable), DTypeError, "`{}` is a sequence with a number for each axis, not {!r}", name, given
    )
    return tuple(given)


def reduce(x: TensorLike, combine: str, axes: Sequence[int]) -> Tensor:
    """Combine the elements along `axes`, which stay with a size of 1, by "add", "multiply", "maximum" or "minimum"."""
    axes = sorted(normalize_axis(n, len(x.shape)) for n in _numbers("axes", axes))
    return call(prim.reduce, x, combine=combine, axes=tuple(axes))


def matmul(x: TensorLike, y: TensorLike) -> Tensor:
    """Products of the matrices in the last two axes. The other axes broadcast."""
    return broadcasting(prim.matmul, x, y)


def _geometry(**pairs: Pair) -> dict[str, Any]:
    return {name: _numbers(name, pair) for name, pair in pairs.items()}


def conv(
    x: TensorLike,
    weights: TensorLike,
    *,
    strides: Pair = (1, 1),
    dilations: Pair = (1, 1),
    low: Pair = (0, 0),
    high: Pair = (0, 0),
    groups: int = 1,
) -> Tensor:
    """Cross-correlation. `low` and `high` are the rows and columns of zeros before and after the image."""
    geometry = _geometry(strides=strides, dilations=dilations, low=low, high=high)
    return call(prim.conv, x, weights, groups=groups, **geometry)


def pool(
    x: TensorLike,
    combine: str,
    window: Pair,
    *,
    strides: Pair = (1, 1),
    dilations: Pair = (1, 1),
    low: Pair = (0, 0),
    high: Pair = (0, 0),
) -> Tensor:
    """Combine the pixels in each window, as `reduce` does. The padding takes no part."""
    geometry = _geometry(window=window, strides=strides, dilations=dilations, low=low, high=high)
    rooms = zip(x.shape[1:3], *geometry.values(), strict=False)
    sizes = tuple((size + a + b - (taps - 1) * gap - 1) // max(step, 1) + 1 for size, taps, step, gap, a, b in rooms)
    return call(prim.pool, x, combine=combine, sizes=sizes, **geometry)

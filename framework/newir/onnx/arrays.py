"""NumPy's everyday functions on wires, for the converters."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from newir.onnx.graph import INT64, Wire, maximum, minimum, node, nodes, opset, scalar, vector, where
from newir_core.ir import Dim

END = 2**63 - 1
_WIDER = {**dict.fromkeys(("bool", "uint8", "int8", "int16"), np.int32), "bfloat16": np.float32}


def widened(x: Wire) -> Wire:
    """In a dtype that runtimes have kernels for. Casting a result back gives what the narrow one would."""
    return x.to(_WIDER.get(x.dtype.name, x.dtype))


def reshape(x: Wire, shape: Sequence[Wire | Dim], infers: bool = True) -> Wire:
    """A lone unknown size goes as -1, which keeps the shape constant. Without `allowzero`, a 0 would copy a size."""
    unknown = [size for size in shape if not (isinstance(size, int) and size)]
    if 0 in unknown:
        return full(shape, 0, x.dtype)
    if len(unknown) <= infers:
        return node("Reshape", x, [size if isinstance(size, int) else -1 for size in shape])
    return node("Reshape", x, shape, **({"allowzero": 1} if opset() >= 14 else {}))


def transpose(x: Wire, perm: Sequence[int]) -> Wire:
    if list(perm) == sorted(perm):
        return x
    return Wire(node("Transpose", x, perm=list(perm)).name, x.dtype, tuple(x.dims[n] for n in perm if x.dims))


def unsqueeze(x: Wire, *axes: int) -> Wire:
    return node("Unsqueeze", x, axes=list(axes)) if axes else x


def squeeze(x: Wire, *axes: int) -> Wire:
    return node("Squeeze", x, axes=list(axes))


def full(shape: Sequence[Wire | Dim], value: Any, dtype: Any = INT64) -> Wire:
    return node("Expand", scalar(value, dtype), shape) if shape else scalar(value, dtype)


def arange(size: Wire | Dim) -> Wire:
    return node("Range", 0, scalar(size), 1)


def length(x: Wire, axis: int = 0) -> Wire:
    return node("Gather", node("Shape", x), axis)


def take(x: Wire, indices: Wire | Dim | Sequence[int], axis: int = 0) -> Wire:
    return node("Gather", x, vector(indices) if isinstance(indices, Sequence) else scalar(indices), axis=axis)


def part(x: Wire, start: Wire | Dim, end: Wire | Dim = END, axis: int = 0) -> Wire:
    return node("Slice", x, [start], [end], [axis])


def flip(x: Wire, axis: int = 0) -> Wire:
    return node("Slice", x, [-1], [-END], [axis], [-1])


def concat(*pieces: Wire, axis: int = 0) -> Wire:
    return node("Concat", *pieces, axis=axis) if len(pieces) > 1 else pieces[0]


def clip(x: Wire, low: Wire | Dim, high: Wire | Dim) -> Wire:
    return maximum(minimum(x, high), low)


def pad(x: Wire, low: Sequence[Dim], high: Sequence[Dim], fill: float = 0) -> Wire:
    return node("Pad", widened(x), [*low, *high], fill) if any(width != 0 for width in (*low, *high)) else x


def true_places(mask: Wire) -> Wire:
    return squeeze(node("NonZero", mask), 0)


def tally(mask: Wire, axis: int) -> Wire:
    return node("ReduceSum", mask.to(INT64), axes=[axis], keepdims=0)


def running_sum(x: Wire, axis: int = 0, **attrs: int) -> Wire:
    return node("CumSum", x, scalar(axis), **attrs)


def order(x: Wire, axis: int = 0, descending: bool = False, count: Wire | Dim | None = None) -> Wire:
    """The positions of the first `count` elements of a stable sort. NaN sorts as infinity does."""
    keys = where(node("IsNaN", wide), inf, wide) if (wide := widened(x)).dtype.kind == "f" else wide
    wanted = [length(x, axis) if count is None else count]
    return nodes("TopK", keys, wanted, dtypes=[keys.dtype, INT64], axis=axis, largest=int(descending))[1]


def owners(offsets: Wire, rows: Wire | Dim) -> Wire:
    """The sequence that each row belongs to."""
    ends = part(offsets, 1)
    if opset() < 16:
        return tally(~(unsqueeze(arange(rows), 1) < ends), 1)
    marks = node("ScatterElements", full([scalar(rows) + 1], 0), ends, full([length(ends)], 1), reduction="add")
    return part(running_sum(marks), 0, -1)

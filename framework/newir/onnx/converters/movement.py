"""The primitives that make tensors from nothing, or move elements without computing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from newir.onnx import arrays
from newir.onnx.arrays import END, arange, clip, full, reshape, take, unsqueeze, widened
from newir.onnx.conversion import converts
from newir.onnx.graph import INT64, Wire, constant, need, node, opset, scalar, where
from newir.ops.record import Ints
from newir_core.ir import Dim, Dims, DType
from newir_core.ir.dims import lower_bound
from newir_core.ir.shapes import product, with_dim

converts("prim.iota")(arange)
converts("prim.transpose")(arrays.transpose)
converts("prim.concat")(arrays.concat)
converts("prim.pad")(arrays.pad)
converts("prim.full")(lambda shape, value, dtype: full(shape, value, dtype.dtype))
# ONNX has no way to raise an error, or to print.
converts("prim.assertion", "prim.print_tensor")(lambda turn, *_, **__: turn)
converts("prim.check_indices", "prim.require", "prim.valid_offsets")(lambda x, *_, **__: x)


@converts("prim.literal")
def _literal(shape: Ints, values: Sequence[float], dtype: DType) -> Wire:
    return constant(np.array(values, dtype.dtype).reshape(shape), dtype.dtype)


@converts("prim.scaled_iota")
def _scaled_iota(size: Dim, scale: float) -> Wire:
    return arange((scalar(size, np.float32 if float(np.float32(scale)) == scale else np.float64) * scale).to(INT64))


@converts("prim.reshape")
def _reshape(x: Wire, shape: Dims) -> Wire:
    if x.dims == tuple(shape):
        return x
    # If the counts were only assumed equal, a -1 would hide that they differ.
    return reshape(x, shape, infers=product(x.dims) == product(shape))


@converts("prim.broadcast")
def _broadcast(x: Wire, shape: Dims) -> Wire:
    if x.dims == tuple(shape):
        return x
    return node("Expand", x, [1 if old == new else new for old, new in zip(x.dims, shape, strict=True)])


@converts("prim.slice")
def _slice(x: Wire, starts: Dims, sizes: Dims, steps: Ints) -> Wire:
    def end(axis: int) -> Wire | Dim:
        """Going backwards, an end before the first element must not count from the last."""
        place = starts[axis] + sizes[axis] * steps[axis]
        if steps[axis] > 0:
            return END if place == x.dims[axis] else place
        if lower_bound(place) >= 0:
            return place
        if isinstance(place, int) and isinstance(sizes[axis], int):
            return -END if sizes[axis] else starts[axis]
        return where((scalar(place) < 0) & (scalar(sizes[axis]) > 0), -END, place)

    axes = [axis for axis in range(x.ndim) if (starts[axis], sizes[axis], steps[axis]) != (0, x.dims[axis], 1)]
    if not axes:
        return x
    return node("Slice", x, [starts[n] for n in axes], list(map(end, axes)), axes, [steps[n] for n in axes])


@converts("prim.take")
def _take(x: Wire, indices: Wire, axis: int) -> Wire:
    return take(x, clip(indices, 0, x.dims[axis] - 1), axis)


def _scatter(x: Wire, indices: Wire, updates: Wire, axis: int, rank: int, **attrs: Any) -> Wire:
    """ScatterElements takes repeated indices in order, where ScatterND may race."""
    places = node("Expand", unsqueeze(indices, *(n for n in range(rank) if n != axis)), node("Shape", updates))
    return node("ScatterElements", x, places, updates, axis=axis, **attrs)


def add_at(updates: Wire, indices: Wire, axis: int, shape: Sequence[Dim]) -> Wire:
    wide = updates.to(np.float32) if updates.dtype == np.float16 else widened(updates)
    return _scatter(full(shape, 0, wide.dtype), indices, wide, axis, len(shape), reduction="add")


@converts("prim.scatter_add")
def _scatter_add(updates: Wire, indices: Wire, axis: int, size: Dim) -> Wire:
    return add_at(updates, clip(indices, 0, size - 1), axis, with_dim(updates.dims, axis, size))


@converts("prim.put")
def _put(x: Wire, indices: Wire, rows: Wire, combine: str) -> Wire:
    if combine == "assign":
        return _scatter(x, indices, rows, 0, x.ndim)
    need(combine == "multiply" or opset() >= 18, "ONNX cannot scatter extremes before opset 18")
    return _scatter(widened(x), indices, widened(rows), 0, x.ndim, reduction=combine[:3])

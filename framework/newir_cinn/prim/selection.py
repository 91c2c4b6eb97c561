"""Host primitives that find positions, write at them, or read bytes anew."""

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import LINEAR, SLOW, Array, Kind, primitive
from newir_core.ir import DType, TensorType, symbol, tensor_type
from newir_core.ir.shapes import assume_equal, assume_same_dims
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

_COMBINERS: dict[str, np.ufunc] = {"multiply": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


@primitive(Kind.HOST, long_from=LINEAR)
def nonzero(x: TensorType) -> TensorType:
    """The coordinates of the elements that are not 0, one to a row."""
    return tensor_type((symbol(), x.ndim), int64)


nonzero.define_reference(np.argwhere)


@primitive(Kind.HOST, long_from=LINEAR)
def repeated_iota(counts: TensorType) -> TensorType:
    """0, 1, 2 and so on, each as often as its count says."""
    enforce(counts.ndim == 1 and counts.dtype is int64, DTypeError, "the counts are {}, not an i64 list", counts)
    return tensor_type([symbol()], int64)


@repeated_iota.define_reference
def _repeated_iota(counts: Array) -> Array:
    enforce((counts >= 0).all(), ArgumentError, "a count cannot be negative, but the counts are {}", counts)
    total = counts.sum(dtype=float)
    enforce(total < 2**56, ArgumentError, "the counts {} add up to too many elements", counts)
    if total <= LINEAR:
        return np.arange(len(counts)).repeat(counts)
    ends = counts.cumsum()
    result = np.empty(ends[-1], np.int64)
    for start in range(0, len(result), LINEAR):  # repeat keeps the GIL, and Ctrl-C would wait
        stop = min(start + LINEAR, len(result))
        first, last = ends.searchsorted([start, stop - 1], "right")
        lengths = np.diff(ends[first:last], prepend=start, append=stop)
        result[start:stop] = np.arange(first, last + 1).repeat(lengths)
    return result


@primitive(Kind.HOST, long_from=LINEAR)
def put(x: TensorType, indices: TensorType, rows: TensorType, *, combine: str) -> TensorType:
    """x with `rows` combined into those at `indices`, in order. To "assign" is to replace."""
    enforce(combine in ("assign", *_COMBINERS), ArgumentError, "it cannot combine with {!r}", combine)
    fits = indices.ndim == 1 and x.ndim and assume_same_dims(rows.dims, (*indices.dims, *x.dims[1:]))
    enforce(fits, ShapeError, "{} are not the rows of {} at {}", rows, x, indices)
    same_dtype(x, rows)
    return x


@put.define_reference
def _put(x: Array, indices: Array, rows: Array, combine: str) -> Array:
    result = x.copy()
    if combine == "assign":
        result[indices] = rows
    else:
        _COMBINERS[combine].at(result, indices, rows)
    return result


@primitive(Kind.HOST, long_from=SLOW)
def distinct(rows: TensorType, *, sort: bool) -> list[TensorType]:
    """For the runs of equal rows, after sorting if asked: each run's first row, each row's run, each run's length."""
    enforce(rows.ndim == 2, ShapeError, "it needs a matrix, not {}", rows)
    runs = tensor_type([symbol()], int64)
    return [runs, tensor_type(rows.dims[:1], int64), runs]


@distinct.define_reference
def _distinct(rows: Array, sort: bool) -> tuple[Array, Array, Array]:
    order = np.lexsort(rows.T[::-1]) if sort and rows.size else np.arange(len(rows))
    ordered, begins_run = rows[order], np.ones(len(rows), bool)
    begins_run[1:] = (ordered[1:] != ordered[:-1]).any(1)
    runs = np.empty_like(order)
    runs[order] = begins_run.cumsum() - 1
    return order[begins_run], runs, np.bincount(runs)


@primitive(Kind.HOST)
def reinterpret(x: TensorType, *, dtype: DType) -> TensorType:
    """The bytes of x as another dtype. If that has another width, the last axis grows or shrinks."""
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new:
        return tensor_type(x.dims, dtype)
    fits = x.ndim and assume_equal(x.dims[-1] * old % new, 0)
    enforce(fits, ShapeError, "the last axis of {} does not hold a whole number of {}", x, dtype.name)
    return tensor_type((*x.dims[:-1], x.dims[-1] * old // new), dtype)


@reinterpret.define_reference
def _reinterpret(x: Array, dtype: DType) -> Array:
    # Kernels rely on every bool being 0 or 1.
    return x.copy().view(np.uint8) != 0 if dtype.kind == "b" else x.copy().view(dtype.dtype)

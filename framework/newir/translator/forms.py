"""How a variable crosses the edge of a region: as one tensor with its LoD, or as the two of a packed array."""

from collections.abc import Iterator, Set
from itertools import islice
from math import isclose
from typing import NamedTuple

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator import arrays
from newir.translator.known_values import known_numbers
from newir.translator.lod import lod_of
from newir.translator.sparse import is_sparse
from newir_core.ir import Dim, DType, Expr, TensorType, Value, symbol, tensor_type
from newir_core.ir.dims import symbols_of
from newir_core.ir.types import float64, int64
from newir_core.utils.errors import UnsupportedError, enforce

# Paddle's conversion of Python code fills a variable with this, on a path that does not define it.
_UNDEFINED = 1.77113e27


def undefined() -> Value:
    return ops.full([1], _UNDEFINED, float64)


def is_blank(x: Value) -> bool:
    """Whether x is undefined or an empty array. Either can stand for a variable of any type."""
    if arrays.is_array(x):
        return not arrays.contents(x)
    numbers = known_numbers(x) if x.dtype.kind == "f" and x.dims in ((), (1,)) else None
    return numbers is not None and isinstance(numbers[0], float) and isclose(numbers[0], _UNDEFINED, rel_tol=1e-6)


def blank_like(x: Value | None) -> Value:
    return arrays.as_handle([]) if x is not None and arrays.is_array(x) else undefined()


class Form(NamedTuple):
    """`dims` are those of the tensor, or of the array's elements. None is a size that varies."""

    dtype: DType
    dims: tuple[Dim | None, ...]
    is_array: bool
    levels: int = 0  # of its LoD

    def __str__(self) -> str:
        return f"{'an array of ' * self.is_array}{self.dtype.name} with {len(self.dims)} axes"

    def new_types(self) -> list[TensorType]:
        if self.is_array:
            return [tensor_type([symbol()], self.dtype), tensor_type([symbol(), 1 + len(self.dims)], int64)]
        offsets = [tensor_type([symbol()], int64) for _ in range(self.levels)]
        return [tensor_type([symbol() if dim is None else dim for dim in self.dims], self.dtype), *offsets]

    def split(self, x: Value | None) -> list[Value]:
        if x is None or is_blank(x):
            if self.is_array:
                return list(arrays.empty(self.dtype, self.dims)[:2])
            offsets = [ops.full([1], 0, int64) for _ in range(self.levels)]
            return [ops.full([0 if dim is None else dim for dim in self.dims], 0, self.dtype), *offsets]
        if self.is_array:
            return list(arrays.packed(arrays.contents(x), self.dtype, self.dims)[:2])
        offsets = lod_of(x)[-self.levels :] if self.levels else []
        return [x if x.ndim == len(self.dims) else with_shape(x, (1,) * len(self.dims)), *offsets]

    def join(self, parts: Iterator[Value]) -> Value:
        if self.is_array:
            return arrays.as_handle(arrays.Packed(next(parts), next(parts), self.dims))
        return ops.with_lod(next(parts), list(islice(parts, self.levels))) if self.levels else next(parts)


def form_of(x: Value | None, inner_sizes: Set[Expr] = frozenset()) -> Form | None:
    """None for what is blank. The `inner_sizes` mean nothing outside the region."""
    if x is None or is_blank(x):
        return None
    enforce(not is_sparse(x), UnsupportedError, "a sparse tensor cannot leave its block")
    dims: tuple[Dim | None, ...] = x.dims
    if not arrays.is_array(x):
        dtype = x.dtype
    elif isinstance(array := arrays.contents(x), arrays.Packed):
        dtype, dims = array.data.dtype, array.dims
    else:
        dtype, dims = array[0].dtype, arrays.shared_dims(*(element.dims for element in array))
    outer = (dim if dim is not None and inner_sizes.isdisjoint(symbols_of(dim)) else None for dim in dims)
    return Form(dtype, tuple(outer), arrays.is_array(x), 0 if arrays.is_array(x) else len(lod_of(x)))


def covering(name: str, first: Form | None, second: Form | None) -> Form | None:
    """A form for both. Programs use a lone number as a stand-in for any tensor, so that may gain axes of size 1."""
    if first is None or second is None:
        return first or second
    rank = max(len(first.dims), len(second.dims))
    dims = [(1,) * rank if set(x.dims) <= {1} and not x.is_array else x.dims for x in (first, second)]
    fits = first.dtype is second.dtype and first.is_array == second.is_array and len(dims[0]) == len(dims[1])
    enforce(fits, UnsupportedError, "{!r} is {} on one path, and {} on another", name, first, second)
    first = first._replace(levels=min(first.levels, second.levels))
    return first if {first.dims, second.dims} == {(), (1,)} else first._replace(dims=arrays.shared_dims(*dims))

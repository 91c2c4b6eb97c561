"""Tensor arrays during translation. A variable that is one holds a handle, whose op names the tensors behind it.

An array is a list of values as long as every write is at a known place. Otherwise it is packed (see `ops.arrays`).
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from newir import _C_ops as ops
from newir.ops.arrays import array_join, array_like, array_write
from newir.ops.io import declared_type
from newir.ops.views import with_shape
from newir_core.ir import Dialect, Dim, DType, OpDefinition, TensorType, Value, current_builder, tensor_type
from newir_core.ir.shapes import product
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import UnsupportedError, enforce

_ARRAY = Dialect("array")
_LIST = _ARRAY.define("list", OpDefinition("An array of its operands.", result_count=1))
_PACKED = _ARRAY.define("packed", OpDefinition("An array in two tensors.", operand_count=2, result_count=1))
_WITH_LODS = _ARRAY.define("with_lods", OpDefinition("A fetched array and its twin.", operand_count=2, result_count=1))
_HANDLE = tensor_type((0,), bool_)


class Packed(NamedTuple):
    """`dims` are the sizes that all elements have, and None where they may differ."""

    data: Value
    table: Value
    dims: tuple[Dim | None, ...]


def is_array(x: Value) -> bool:
    return x.type is _HANDLE and x.defining_op is not None and x.defining_op.name in (_LIST, _PACKED, _WITH_LODS)


def as_handle(array: Packed | Sequence[Value]) -> Value:
    if isinstance(array, Packed):
        return current_builder().create(_PACKED, array[:2], {"dims": array.dims}, [_HANDLE]).result()
    return current_builder().create(_LIST, array, {}, [_HANDLE]).result()


def contents(handle: Value) -> Packed | list[Value]:
    op = handle.defining_op
    if op is None or not is_array(handle):
        enforce(not op or not op.name.startswith("legacy."), UnsupportedError, "its array comes from another gap")
        raise UnsupportedError(f"it needs a tensor array, not a {handle.type}")
    return list(op.operands) if op.name == _LIST else Packed(op.operand(0), op.operand(1), tuple(op.attr("dims")))


def with_lods(handle: Value, twin: Value) -> Value:
    return current_builder().create(_WITH_LODS, [handle, twin], {}, [_HANDLE]).result()


def parts_with_lods(handle: Value) -> list[Value]:
    """The operands of `with_lods`, if that made it."""
    op = handle.defining_op
    return list(op.operands) if op and op.name == _WITH_LODS else []


def element_type(handle: Value) -> TensorType:
    """That of the first element, if the array is a list."""
    if isinstance(array := contents(next(iter(parts_with_lods(handle)), handle)), Packed):
        return declared_type(array.dims, array.data.dtype)
    return array[0].type if array else declared_type((), "float32")


def shared_dims(first: Sequence[Dim | None], *others: Sequence[Dim | None]) -> tuple[Dim | None, ...]:
    enforce(all(len(dims) == len(first) for dims in others), UnsupportedError, "it mixes tensors of different ranks")
    return tuple(dim if all(dims[axis] == dim for dims in others) else None for axis, dim in enumerate(first))


def empty(dtype: DType, dims: Sequence[Dim | None]) -> Packed:
    return Packed(ops.full([0], 0, dtype), ops.full([0, 1 + len(dims)], 0, int64), tuple(dims))


def written(array: Packed, index: Value, x: Value) -> Packed:
    enforce(array.data.dtype is x.dtype, UnsupportedError, "it mixes {} with {}", array.data.dtype, x.dtype)
    dims = shared_dims(array.dims, x.dims)
    parts: Any = array_write(array.data, array.table, index, x)
    return Packed(parts[0], parts[1], dims)


def packed(array: Packed | list[Value], dtype: DType, dims: Sequence[Dim | None]) -> Packed:
    """The dtype and the sizes are for an array that is empty."""
    if isinstance(array, Packed):
        return array
    result = empty(array[0].dtype, array[0].dims) if array else empty(dtype, dims)
    for number, x in enumerate(array):
        result = written(result, ops.full([], number, int64), x)
    return result


def numbers_in(x: Value) -> list[Value]:
    """The tensors that hold a variable's numbers, and so have its gradient."""
    if not is_array(x):
        return [x]
    return [array.data] if isinstance(array := contents(x), Packed) else array


def with_numbers(x: Value, tensors: Iterator[Value]) -> Value:
    """The inverse of `numbers_in`."""
    if not is_array(x):
        return next(tensors)
    array = contents(x)
    return as_handle(
        array._replace(data=next(tensors)) if isinstance(array, Packed) else [next(tensors) for _ in array]
    )


def element_or_zeros(array: Packed | list[Value], index: Value, like: Value) -> Value:
    """An array of gradients lacks the elements that nothing has used."""
    source = packed(array, like.dtype, like.dims)
    table = written(empty(like.dtype, like.dims), index, like).table
    return with_shape(array_like(source.data, source.table, table, product(like.dims)), like.dims)


def seeds_of(x: Value, grad: Value) -> list[tuple[Value, Value]]:
    """Each of `numbers_in(x)` with its part of the gradient."""
    if not is_array(x):
        return [(x, grad)]
    if isinstance(array := contents(x), Packed):
        source = packed(contents(grad), array.data.dtype, array.dims)
        return [(array.data, array_like(source.data, source.table, array.table, array.data.dims[0]))]
    return [(y, element_or_zeros(contents(grad), ops.full([], n, int64), y)) for n, y in enumerate(array)]


def joined(handle: Value, axis: int, stack: bool) -> Value:
    array = contents(handle)
    if isinstance(array, Packed):
        return array_join(*array, axis, stack)
    enforce(array, UnsupportedError, "it joins a tensor array that nothing writes")
    return ops.stack(array, axis) if stack else ops.concat(array, axis)

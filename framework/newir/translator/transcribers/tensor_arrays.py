"""Ops on tensor arrays."""

from collections.abc import Callable
from typing import Any

from newir import _C_ops as ops
from newir.ops import arrays as array_ops
from newir.ops.views import with_shape
from newir.translator import arrays
from newir.translator.arrays import Packed, as_handle, contents
from newir.translator.forms import is_blank
from newir.translator.gradient import differentiate_forward_op
from newir.translator.known_values import known_numbers
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import ARRAY_TRANSCRIBERS, TRANSCRIBERS, Outputs, T, transcribes
from newir_core.ir import Dim, Value
from newir_core.ir.dims import minimum
from newir_core.ir.types import bool_, int32, int64
from newir_core.utils.errors import UnsupportedError, enforce


def on_arrays(*types: str) -> Callable[[T], T]:
    """Register a transcriber for when these ops are given an array."""

    def register(transcriber: T) -> T:
        ARRAY_TRANSCRIBERS.update(dict.fromkeys(types, transcriber))
        for type in types:
            TRANSCRIBERS.setdefault(type, transcriber)
        return transcriber

    return register


def _known_index(index: Value) -> int | None:
    numbers = known_numbers(index)
    return numbers[0] if numbers and isinstance(numbers[0], int) else None


def _length(handle: Value) -> Dim:
    return array.table.dims[0] if isinstance(array := contents(handle), Packed) else len(array)


def _write(handle: Value, index: Value, x: Value) -> Value:
    array, place = [] if is_blank(handle) else contents(handle), _known_index(index)
    if isinstance(array, list) and place is not None and 0 <= place <= len(array):
        return as_handle([*array[:place], x, *array[place + 1 :]])
    return as_handle(arrays.written(arrays.packed(array, x.dtype, x.dims), index, x))


def _read(handle: Value, index: Value) -> Value:
    array, place = contents(handle), _known_index(index)
    if isinstance(array, list):
        enforce(array, UnsupportedError, "it reads a tensor array that nothing has written")
        if place is not None and -len(array) <= place < len(array):
            return ops.assign(array[place])
        array = arrays.packed(array, array[0].dtype, array[0].dims)
    return array_ops.array_read(array.data, array.table, index, array.dims)


def _part(handle: Value, start: Any, end: Any, step: int = 1) -> Value:
    array = contents(handle)
    if isinstance(array, list):
        if isinstance(start, int) and isinstance(end, int):
            return as_handle(array[start:end][::step])
        array = arrays.packed(array, array[0].dtype, array[0].dims)
    table = ops.slice(array.table, [0], [start], [end])
    return as_handle(array._replace(table=table if step == 1 else ops.flip(table, [0])))


def _element_or_part(op: LegacyOp, handle: Value, slots: tuple[str, ...], is_element: bool) -> Value:
    """`slots` are those of the start. An element's index stays a tensor, since it may be negative."""
    tensors = [x for slot in slots for x in op.inputs(slot)]
    if is_element:
        op.ignore("starts", "ends", "EndsTensor", "EndsTensorList")
        return _read(handle, tensors[0] if tensors else ops.full([], op.number("starts"), int64))
    return _part(handle, op.number("starts", *slots), op.number("ends", "EndsTensor", "EndsTensorList", "2"))


@transcribes("create_array", "pd_op.create_array")
def create_array(op: LegacyOp) -> Value:
    op.ignore("dtype")
    return as_handle([])


@on_arrays("write_to_array")
def write_to_array(op: LegacyOp) -> Value:
    return _write(op.input("Array"), op.input("I"), op.input("X"))


@on_arrays("pd_op.array_write_")
def array_write(op: LegacyOp) -> Value:
    return _write(op.input("0"), op.input("2"), op.input("1"))


@on_arrays("read_from_array")
def read_from_array(op: LegacyOp) -> Value:
    """As the gradient of a write, it has what was written in X_W."""
    if (like := op.optional_input("X_W")) is not None:
        return arrays.element_or_zeros(contents(op.input("X")), op.input("I"), like)
    return _read(op.input("X"), op.input("I"))


@on_arrays("pd_op.array_read")
def array_read(op: LegacyOp) -> Value:
    return _read(op.input("0"), op.input("1"))


@on_arrays("lod_array_length", "pd_op.array_length")
def array_length(op: LegacyOp) -> Value:
    return ops.full([1], _length(op.input(next(iter(op._inputs)))), int64)


@on_arrays("tensor_array_to_tensor", "pd_op.array_to_tensor")
def array_to_tensor(op: LegacyOp) -> Outputs:
    """The second output has each element's size on the axis."""
    handle, axis, stack = op.input(next(iter(op._inputs))), op.attr("axis", 0), bool(op.attr("use_stack", False))
    result, array = arrays.joined(handle, axis, stack), contents(handle)
    own = axis % result.ndim
    if isinstance(array, list):
        sizes = ops.concat([ops.full([1], (*x.dims, 1)[own], int32) for x in array])
    elif own < len(array.dims):
        sizes = ops.cast(ops.slice(array.table, [1], [own + 1], [own + 2], decrease_axis=[1]), int32)
    else:
        sizes = ops.full(array.table.dims[:1], 1, int32)
    return {"Out": result, "OutIndex": sizes, "0": result, "1": sizes}


@on_arrays("pd_op.array_pop")
def array_pop(op: LegacyOp) -> Outputs:
    handle, index = op.input("0"), op.attr("index")
    array, element = contents(handle), _read(handle, ops.full([], index, int64))
    if isinstance(array, list):
        return {"0": as_handle(array[:index] + array[index:][1:]), "1": element}
    pieces = [ops.slice(array.table, [0], [0], [index])]
    pieces += [] if index == -1 else [ops.slice(array.table, [0], [index + 1], [_length(handle)])]
    return {"0": as_handle(array._replace(table=ops.concat(pieces))), "1": element}


@on_arrays("pd_op.slice_array", "pd_op.slice_array_dense")
def slice_array(op: LegacyOp) -> Value:
    return _element_or_part(op, op.input("0"), ("1",), op.type.endswith("dense"))


@on_arrays("pd_op.assign_array", "pd_op.assign_array_")
def copy(op: LegacyOp) -> Value:
    op.ignore("dst_place_type")
    return as_handle(contents(op.input(next(iter(op._inputs)))))


def slice_of_array(op: LegacyOp) -> Value:
    """Only the kind of the output variable says whether it is an element or an array."""
    op.ignore("axes", "infer_flags", "decrease_axis")
    is_element = not op._translator.importer.variable(op._outputs["Out"][0]).is_array
    return _element_or_part(op, op.input("Input"), ("StartsTensor", "StartsTensorList"), is_element)


def reversed_array(op: LegacyOp) -> Value:
    op.ignore("axis")
    return _part(op.input("X"), 0, _length(op.input("X")), step=-1)


def is_empty(op: LegacyOp) -> Value:
    return with_shape(ops.cast(ops.full([], 1 - minimum(_length(op.input("X")), 1), int64), bool_), ())


def sum_of_arrays(op: LegacyOp) -> Value:
    terms = [contents(x) for x in op.inputs("X") if not is_blank(x)]
    packed = [x if isinstance(x, Packed) else arrays.packed(x, x[0].dtype, x[0].dims) for x in terms]
    if not packed:
        return as_handle([])
    total = packed[0]
    for term in packed[1:]:
        data, table = array_ops.array_add(total.data, total.table, term.data, term.table)
        total = Packed(data, table, arrays.shared_dims(total.dims, term.dims))
    return as_handle(total)


def zeros_like_array(op: LegacyOp) -> Value:
    op.ignore("dtype")
    enforce(not op.attr("value", 0), UnsupportedError, "it fills a tensor array")
    handle = op.input("X")
    return arrays.with_numbers(handle, (ops.full(x.dims, 0, x.dtype) for x in arrays.numbers_in(handle)))


ARRAY_TRANSCRIBERS.update(
    dict.fromkeys(("assign", "memcpy", "share_data", "pd_op.assign"), copy),
    **dict.fromkeys(("fill_zeros_like", "fill_any_like"), zeros_like_array),
    **dict.fromkeys(("tensor_array_to_tensor_grad", "slice_grad", "select_input_grad"), differentiate_forward_op),
    slice=slice_of_array,
    reverse=reversed_array,
    is_empty=is_empty,
    sum=sum_of_arrays,
)

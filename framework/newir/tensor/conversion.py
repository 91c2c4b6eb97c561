"""From Python and NumPy to tensors, and back."""

import operator
from copy import deepcopy
from itertools import count
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir._public import Operand, default_dtype, method
from newir.device.places import device_for
from newir.ops.creation import assign, assign_value, full
from newir.ops.elementwise import cast
from newir.ops.manipulation import stack
from newir.tensor.moving import on
from newir.translator.known_values import known_numbers
from newir_core.dispatch.refusal import refuse
from newir_core.dispatch.state import handle, present
from newir_core.dispatch.tensor import Parameter, Tensor, beside, copy_of, moved, scalar, traced
from newir_core.dispatch.trace import Trace, leak_error
from newir_core.dispatch.tracer import GradMode, current_trace, eagerly
from newir_core.dispatch.unknown_size import UnknownSize, size_needed
from newir_core.ir import DType, Expr, Value, as_dtype
from newir_core.ir.graph import NO_TRUTH
from newir_core.ir.operand import METHODS
from newir_core.ir.origin import caller_origin
from newir_core.ir.types import bfloat16, complex64, complex128, float8_e4m3fn, float8_e5m2, float64, int64
from newir_core.runtime.copying import copied
from newir_core.utils.errors import DTypeError, ModeError, OutOfRangeError, ShapeError, enforce

__all__ = ["is_tensor", "to_tensor", "tolist"]

_NARROW_FLOATS = bfloat16.dtype, float8_e4m3fn.dtype, float8_e5m2.dtype
_MAX_LISTED = 16  # a larger constant is a parameter of its program, not an attribute


def to_tensor(data: Any, dtype: object = None, place: object = None, stop_gradient: bool = True) -> Any:
    """A tensor with a copy of `data`. Python's floats get the default dtype. In a program, it is a constant."""
    device, wanted = device_for(place), None if dtype is None else as_dtype(dtype)
    if _holds_operands(data):
        with GradMode(False), beside(data):
            result = _assembled(data, wanted)
            result = result if place is None else on(result, device)
    elif trace := current_trace():
        result = on(_as_constant(trace, _from_data(data, wanted)), device)
    else:
        result = moved(_from_data(data, wanted), device)
    if not stop_gradient:
        result.stop_gradient = False
    return result


def _holds_operands(data: Any) -> bool:
    if isinstance(data, list | tuple):
        kinds = set(map(type, data))
        return not kinds <= {int, float, bool} and any(map(_holds_operands, data))
    return isinstance(data, Operand | UnknownSize | Expr)


def _assembled(data: Any, dtype: DType | None) -> Any:
    if isinstance(data, Operand):
        return assign(data) if dtype is None else cast(data, dtype)
    if isinstance(data, UnknownSize | Expr):
        return full((), data, dtype or int64)
    if not _holds_operands(data):
        return to_tensor(data, dtype)
    pieces = [_assembled(item, dtype) for item in data]
    widest = max((x.dtype for x in pieces), key=lambda dtype: ("buifc".index(dtype.kind), dtype.itemsize))
    return stack([x if x.dtype is widest else cast(x, widest) for x in pieces], 0)


def _from_data(data: Any, dtype: DType | None) -> Tensor:
    if type(data) is float and (dtype or default_dtype()).kind == "f" and (dtype or float64).itemsize > 1:
        return scalar(data, dtype or default_dtype())
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ShapeError(f"the data is not a rectangular array: {error}") from None
    if array.dtype == np.uint16 and dtype in (None, bfloat16):  # as `numpy()` gives bfloat16
        array = array.view(bfloat16.dtype)
    is_number = array.dtype.kind in "biufc" or array.dtype in _NARROW_FLOATS
    enforce(is_number, DTypeError, "the data must be numbers that fit in 64 bits, not {}", array.dtype)
    if dtype is not None and dtype.itemsize == 1 and dtype.kind == "f" and array.dtype != dtype.dtype:
        with eagerly():
            return cast(Tensor(array), dtype)
    if dtype is None and array.dtype.kind in "fc" and not hasattr(data, "dtype"):
        is_wide = default_dtype() is float64
        dtype = default_dtype() if array.dtype.kind == "f" else complex128 if is_wide else complex64
    dtype = dtype or as_dtype(array.dtype)
    if array.dtype == dtype.dtype:
        return Tensor(array)
    with np.errstate(all="ignore"):
        return Tensor(copied(array if dtype.kind in "cb" else array.real, dtype.dtype))


def _as_constant(trace: Trace, x: Tensor) -> Any:
    array = x._read()
    if array.size > _MAX_LISTED or x.dtype.kind == "c":
        return present(trace.constant(x))
    made = assign_value(x.dims, x.dtype, array.ravel().tolist()) if x.ndim else full((), array.item(), x.dtype)
    handle(made)._become(traced(trace, handle(made)._value, x))
    return made


def is_tensor(x: object) -> bool:
    """Whether x is a tensor, or a value of a static program."""
    return isinstance(x, Operand)


def elements(x: Operand) -> NDArray[Any]:
    """The elements, to be read at once. A function that reads a tensor from outside is traced again if that changes."""
    trace = current_trace()
    if isinstance(x, Tensor) and x._storage.trace is None:
        while trace is not None and trace.outer is not None:
            trace = trace.outer
        if trace is None or trace.gives_values:
            return x._read()
        if not (x in trace.captures and trace.captures[x].is_written):
            trace.watch(x, "_stamp")
            return x._read()
    elif trace is None and isinstance(x, Tensor):
        raise leak_error(x)
    if (array := handle(x)._read()) is not None:
        return array
    numbers = known_numbers(handle(x)._value)
    if numbers is None:
        how = "fetch it with Executor.run" if isinstance(x, Value) else "return it from the function"
        refuse(ModeError(f"a traced value has no elements until its program runs; {how}\n  at {caller_origin()}"))
    if any(isinstance(number, Expr) for number in numbers):
        size_needed()
    return np.array(numbers, x.dtype.dtype).reshape(x.shape)


@method
def _as_attribute(x: Operand) -> Any:
    """A tensor of sizes, axes or other settings."""
    is_traced = not isinstance(x, Tensor) or x._storage.trace is not None
    numbers = (
        known_numbers(x if isinstance(x, Value) and x.program is None else handle(x)._value) if is_traced else None
    )
    return elements(x).tolist() if numbers is None else numbers if x.ndim else numbers[0]


@method
def numpy(x: Operand) -> NDArray[Any]:
    """A copy of the elements. As in Paddle, bfloat16 comes as its bits, in uint16."""
    array = copied(elements(x))
    return array.view(np.uint16) if x.dtype is bfloat16 else array


@method
def tolist(x: Operand) -> Any:
    """The elements as nested lists of Python's numbers."""
    return elements(x).tolist()


@method
def item(x: Operand, *index: int) -> Any:
    """One element as a Python number: the only one, or that at a flat position or at an index for each axis."""
    array = elements(x)
    enforce(index or array.size == 1, ShapeError, "only a tensor of one element is a number, but this is a {}", x.type)
    try:
        return array.item(*index)
    except (IndexError, ValueError) as error:
        raise OutOfRangeError(f"{list(index)} is no element of a {x.type}: {error}") from None


def _truth(x: Tensor) -> bool:
    try:
        return bool(item(x))
    except ModeError:
        if current_trace() is None:
            raise
        refuse(ModeError(NO_TRUTH.format(caller_origin())))


def _whole_number(x: Tensor) -> int:
    is_whole = x.dtype.kind in "biu" and prod(x.shape) == 1
    enforce(is_whole, DTypeError, "only a tensor of one integer is an index, but this is a {}", x.type)
    return int(item(x))


def _length(x: Operand) -> int:
    enforce(x.ndim, DTypeError, "a 0-d tensor has no length")
    return operator.index(UnknownSize(x.dims[0])) if isinstance(x.dims[0], Expr) else x.dims[0]


def _pickled(x: Tensor) -> tuple[Any, ...]:
    flags = x._name, x._is_persistable, x.stop_gradient
    return _unpickled, (type(x), elements(x), *flags), getattr(x, "__dict__", None)


def _unpickled(kind: type[Tensor], data: Any, name: str | None, is_persistable: bool, stop_gradient: bool) -> Tensor:
    x = kind.__new__(kind)
    Tensor.__init__(x, data)
    x._name, x._is_persistable = name, is_persistable
    with eagerly():
        x.stop_gradient = stop_gradient
    return x


def _deep_copy(x: Tensor, memo: dict[int, Any]) -> Tensor:
    """A parameter's copy needs a name of its own, since an optimizer's state goes by names."""
    name = f"{x._name}_deepcopy_{next(_copies)}" if x._name else None
    source = x if isinstance(x, Parameter) or current_trace() is None else handle(x)
    copy = memo[id(x)] = _unpickled(type(x), copy_of(source), name, x._is_persistable, x.stop_gradient)
    getattr(copy, "__dict__", {}).update(deepcopy(getattr(x, "__dict__", {}), memo))
    return copy


_copies = count()
METHODS.update(_truth=_truth, _whole_number=_whole_number, _length=_length, _pickled=_pickled)
Tensor.__deepcopy__ = _deep_copy  # type: ignore[attr-defined]
Tensor.__setstate__ = lambda x, state: vars(x).update(state)  # type: ignore[attr-defined]

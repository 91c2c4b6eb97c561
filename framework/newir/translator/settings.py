"""Reads settings that need not be known before the program runs, and dtypes."""

from typing import Any

from newir import _C_ops as ops
from newir.formats.legacy import DTYPE_NAMES
from newir.translator.known_values import known_numbers
from newir.translator.legacy_op import LegacyOp
from newir_core.ir import Dim, DType, Value, as_dtype


def dtype_of(code: int | str) -> DType:
    """Paddle 3 names a dtype, and older versions number it."""
    return as_dtype(code if isinstance(code, str) else DTYPE_NAMES.get(code, f"type {code}"))


def optional_dtype(op: LegacyOp, name: str = "dtype") -> DType | None:
    """A dtype attribute, or None where the op leaves it open."""
    code = op.attr(name, -1)
    return None if code == -1 or str(code).lower().startswith("undefined") else dtype_of(code)


def declares(op: LegacyOp, slot: str, dtype: DType) -> bool:
    """Whether the file gives an output this dtype. That tells versions apart where nothing else does."""
    variables = [op._translator.legacy.variables.get(name) for name in op._outputs.get(slot, ())]
    return any(variable and variable.dtype == dtype.name for variable in variables)


def number_or_tensor(op: LegacyOp, name: str, *slots: str, default: Any = None) -> Any:
    """A setting of one element: a plain number if it is constant, and else a 0-d value."""
    for tensor in op._setting_tensors(name, slots):
        known = known_numbers(tensor)
        return known[0] if known and isinstance(known[0], int | float) else ops.reshape(tensor, [])
    return op.attr(name) if default is None else op.attr(name, default)


def as_operand(setting: Any, dtype: DType) -> Value:
    """What `number_or_tensor` gave, as a 0-d value of this dtype."""
    if isinstance(setting, Value):
        return setting if setting.dtype is dtype else ops.cast(setting, dtype)
    return ops.full((), setting, dtype)


def _elements(tensor: Value) -> list[Dim | Value]:
    if (known := known_numbers(tensor)) is not None:
        return list(known)
    source = tensor.defining_op
    if source is not None and source.name in ("pd_op.stack", "pd_op.concat"):
        return [element for piece in source.operands for element in _elements(piece)]
    if all(size == 1 for size in tensor.dims):
        return [ops.reshape(tensor, [])]
    return [ops.slice(tensor, [0], [n], [n + 1], decrease_axis=[0]) for n in range(tensor.shape[0])]


def numbers_or_tensors(op: LegacyOp, name: str, *slots: str) -> list[Dim | Value]:
    """Like `LegacyOp.numbers`, but an element that depends on data comes back as a 0-d value."""
    tensors = op._setting_tensors(name, slots)
    return [element for tensor in tensors for element in _elements(tensor)] if tensors else list(op.attr(name, []))

"""Reads settings that need not be known before the program runs, and dtypes."""

from collections.abc import Sequence
from typing import Any

from newir import _C_ops as ops
from newir.formats.legacy import DTYPE_NAMES
from newir.translator.known_values import known_numbers
from newir.translator.legacy_op import LegacyOp
from newir_core.ir import Dim, DType, Value, as_dtype
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import product
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce

_MAX_SETTINGS = 64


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
    count = require_known(product(tensor.dims), "the length of a list of settings")
    enforce(count <= _MAX_SETTINGS, UnsupportedError, "a {} is no list of settings", tensor.type)
    if count == 1:
        return [ops.reshape(tensor, [])]
    return [ops.slice(ops.flatten(tensor), [0], [n], [n + 1], decrease_axis=[0]) for n in range(count)]


def numbers_or_tensors(op: LegacyOp, name: str, *slots: str, builds_in: bool = True) -> list[Any]:
    """Like `LegacyOp.numbers`, but an element that depends on data comes back as a 0-d value.

    Unless it `builds_in` weights and feeds, they count as data.
    """
    tensors, elements = op._setting_tensors(name, slots), list[Any]()
    for tensor in tensors:
        known = op._translator.numbers_of(tensor, as_sizes=False) if builds_in else None
        elements += _elements(tensor) if known is None else known
    return elements if tensors else op.numbers(name, default=[])


def as_integer(setting: Dim | Value) -> Value:
    """An element from `numbers_or_tensors`, as a 0-d value."""
    return as_operand(setting, int64)


def as_sizes(settings: Sequence[Dim | Value]) -> list[Dim]:
    """With a new size in the place of each value, which must not be negative."""
    values = [as_integer(n) for n in settings if isinstance(n, Value)]
    sizes = iter(ops.read_sizes(ops.stack(values)) if values else ())
    return [next(sizes).dims[1] if isinstance(n, Value) else n for n in settings]


def as_signed_sizes(settings: Sequence[Dim | Value]) -> list[Dim]:
    """With the difference of two new sizes in the place of each value."""
    parts = [(ops.maximum(n, 0), ops.maximum(-n, 0)) if isinstance(n, Value) else (n, 0) for n in settings]
    sizes = as_sizes([part for pair in parts for part in pair])
    return [above - below for above, below in zip(sizes[::2], sizes[1::2], strict=True)]


def replacing(special: int, settings: Sequence[Dim | Value], meanings: Sequence[Dim | Value]) -> list[Dim | Value]:
    """A value that turns out to be the special number becomes its meaning. Ops see to that for a plain number."""
    return [
        ops.where(n == special, as_integer(meaning), as_integer(n)) if isinstance(n, Value) else n
        for n, meaning in zip(settings, meanings, strict=True)
    ]

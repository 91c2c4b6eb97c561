"""Making tensors from sizes and numbers."""

import builtins
import math
from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from newir._public import Operand, default_dtype, dtype_or_default, listed, public
from newir.device.places import device_for
from newir.ops import creation, manipulation
from newir.ops.elementwise import cast
from newir.tensor._arguments import known_size, operand, single, spread
from newir.tensor.conversion import to_tensor
from newir.tensor.moving import on
from newir_core.dispatch.state import replace
from newir_core.ir import DType, Expr, as_dtype
from newir_core.ir.dims import maximum
from newir_core.ir.types import bool_, complex128, float64, int64
from newir_core.utils.errors import ArgumentError, ModeError, ShapeError, UnsupportedError, enforce

__all__ = [
    "arange",
    "assign",
    "clone",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "range",
    "rank",
    "shape",
    "zeros",
    "zeros_like",
]


class _Placement(TypedDict, total=False):
    device: object
    requires_grad: bool
    pin_memory: bool


def placed(x: Operand, device: object = None, requires_grad: bool = False, pin_memory: bool = False) -> Operand:
    if device is not None:
        x = on(x, device_for(device))
    enforce(not pin_memory, UnsupportedError, "copies to a GPU are always pinned, so pin_memory must be false")
    if requires_grad:
        x.stop_gradient = False
    return x


@public()
def full(shape: Any, fill_value: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """A tensor with one value everywhere. It has the default dtype, unless the value is a bool or is complex."""
    if dtype is None and isinstance(fill_value, bool | builtins.complex):
        dtype = bool_ if isinstance(fill_value, bool) else complex128
    element = dtype_or_default(dtype)
    if isinstance(fill_value, int | float) and fill_value in (0, 1) and math.copysign(1, fill_value) > 0:
        return placed(creation.full(listed(shape), fill_value, element), **placement)
    value = operand(float(fill_value) if isinstance(fill_value, str) else fill_value, element)
    return placed(creation.full_with_tensor(value, listed(shape), element), **placement)


def _filled(value: int, shape: Any, more: Sequence[Any], dtype: object, placement: _Placement) -> Operand:
    """The sizes may be spelled out, as in `zeros(2, 3)`. Otherwise a dtype and a name may follow the shape."""
    if more and (more[0] is None or isinstance(more[0], str | DType | np.dtype | type)):
        dtype, more = more[0], ()
    return placed(creation.full(spread(shape, more), value, dtype_or_default(dtype)), **placement)


@public()
def zeros(shape: Any, *more: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """A tensor of zeros: `zeros([2, 3], "int32")` or `zeros(2, 3, dtype="int32")`."""
    return _filled(0, shape, more, dtype, placement)


@public()
def ones(shape: Any, *more: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """A tensor of ones: `ones([2, 3], "int32")` or `ones(2, 3, dtype="int32")`."""
    return _filled(1, shape, more, dtype, placement)


@public()
def empty(shape: Any, *more: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """A tensor whose elements are still to be set. It takes the arguments of `zeros`."""
    return _filled(0, shape, more, dtype, placement)


@public(method=True)
def new_full(x: Operand, shape: Any, fill_value: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """`full`, with x's dtype by default."""
    return full(shape, fill_value, x.dtype if dtype is None else dtype, **placement)


@public(method=True)
def new_zeros(x: Operand, shape: Any, *more: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """`zeros`, with x's dtype by default."""
    return _filled(0, shape, more, x.dtype if dtype is None else dtype, placement)


@public(method=True)
def new_ones(x: Operand, shape: Any, *more: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """`ones`, with x's dtype by default."""
    return _filled(1, shape, more, x.dtype if dtype is None else dtype, placement)


@public(method=True)
def new_empty(x: Operand, shape: Any, *more: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """`empty`, with x's dtype by default."""
    return new_zeros(x, shape, *more, dtype=dtype, **placement)


@public()
def full_like(x: Operand, fill_value: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """One value everywhere in x's shape, and by default in its dtype."""
    return new_full(x, x.dims, fill_value, dtype, **placement)


@public()
def zeros_like(x: Operand, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """Zeros in x's shape, and by default in its dtype."""
    return placed(creation.full(x.dims, 0, x.dtype if dtype is None else dtype), **placement)


@public()
def ones_like(x: Operand, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """Ones in x's shape, and by default in its dtype."""
    return placed(creation.full(x.dims, 1, x.dtype if dtype is None else dtype), **placement)


@public()
def empty_like(x: Operand, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """A tensor of x's shape, and by default of its dtype, whose elements are still to be set."""
    return zeros_like(x, dtype, **placement)


@public(method=True)
def fill_(x: Operand, value: Any) -> Operand:
    """Set every element to one value, in place."""
    replace(x, full_like(x, value))
    return x


@public(method=True)
def zero_(x: Operand) -> Operand:
    """Set every element to 0, in place."""
    return fill_(x, 0)


@public(aliases={"n": "num_rows", "m": "num_columns"})
def eye(num_rows: Any, num_columns: Any = None, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """A matrix with ones on its diagonal and zeros elsewhere. It is square by default."""
    columns = num_rows if num_columns is None else num_columns
    return placed(creation.eye(single(num_rows), single(columns), dtype_or_default(dtype)), **placement)


def _is_fractional(number: Any) -> bool:
    return number.dtype.kind == "f" if isinstance(number, Operand) else isinstance(number, float | np.floating)


def _step_count(start: float, end: float, step: float, dtype: DType) -> int:
    """Rounding decides whether a range just reaches its end, so this rounds as Paddle does."""
    first, last, stride = np.array([start, end, step], "float64" if dtype is float64 else "float32")
    return math.ceil((last - first) / stride)


@public()
def arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: object = None, **placement: Unpack[_Placement]
) -> Operand:
    """start, start + step and so on, up to but without `end`. One bound alone is the end. Integers give int64."""
    bounds = start, end, step = (0, start, step) if end is None else (start, end, step)
    is_fractional = any(map(_is_fractional, bounds))
    element = as_dtype(dtype) if dtype is not None else default_dtype() if is_fractional else int64
    wide = float64 if is_fractional and element.kind in "fc" else int64
    try:
        start, end, step = map(single, bounds)
    except ModeError:  # a bound is data of a program
        numbers = (operand(bound, wide).astype(wide) for bound in bounds)
        return placed(creation.arange(*numbers, element), **placement)
    if is_fractional:
        start, end, step = (known_size(x) if isinstance(x, Expr) else x for x in (start, end, step))
        enforce(math.isfinite(end - start), ArgumentError, "a range from {} to {} has no end", start, end)
        if wide is int64:
            start, end, step = int(start), int(end), int(step)
    enforce(step != 0, ArgumentError, "the step of a range cannot be 0")
    if wide is int64:
        return placed(creation.progression(start, step, maximum(-((start - end) // step), 0), element), **placement)
    size = max(_step_count(start, end, step, element), 0)
    return placed(creation.progression(operand(start, wide), operand(step, wide), size, element), **placement)


@public()
def range(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: object = None, **placement: Unpack[_Placement]
) -> Operand:
    """`arange` with the end included, and in the default dtype."""
    start, end = (0, start) if end is None else (start, end)
    enforce(isinstance(step, Operand) or step != 0, ArgumentError, "the step of a range cannot be 0")
    if any(isinstance(bound, Operand) for bound in (start, end, step)):
        start, end, step = (cast(operand(bound, float64), float64) for bound in (start, end, step))
    last = start + (end - start) / step // 1 * step
    return arange(start, last + step / 2, step, dtype_or_default(dtype), **placement)


@public(aliases={"end": "stop", "steps": "num"})
def linspace(start: Any, stop: Any, num: Any, dtype: object = None, **placement: Unpack[_Placement]) -> Operand:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    numbers = creation.linspace(operand(start, float64), operand(stop, float64), single(num), dtype_or_default(dtype))
    return placed(numbers, **placement)


@public()
def logspace(start: Any, stop: Any, num: Any, base: Any = 10.0, dtype: object = None) -> Operand:
    """`base` to the powers that `linspace` gives."""
    return cast(cast(operand(base, float64), float64) ** linspace(start, stop, num, float64), dtype_or_default(dtype))


@public()
def meshgrid(*args: Any, indexing: str | None = None) -> list[Operand]:
    """For each vector, its coordinate at every point of the grid that all span. "xy" swaps the first two axes."""
    enforce(indexing in (None, "ij", "xy"), ArgumentError, 'the indexing is "ij" or "xy", not {!r}', indexing)
    vectors = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
    enforce(all(x.ndim <= 1 for x in vectors), ShapeError, "a grid needs vectors, not {}", [x.type for x in vectors])
    axes = list(builtins.range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    dims = [(vectors[axis].dims or [1])[0] for axis in axes]
    return [
        manipulation.expand(manipulation.unsqueeze(x.flatten(), [-1] * (len(axes) - 1 - axis)), dims)
        for x, axis in zip(vectors, axes, strict=True)
    ]


@public()
def assign(x: Any, output: Operand | None = None) -> Operand:
    """A copy of a tensor or of data, which goes into `output` if there is one. Data keeps the dtype that NumPy sees."""
    if not isinstance(x, Operand):
        holds_tensors = isinstance(x, list | tuple) and any(isinstance(item, Operand) for item in x)
        x = to_tensor(x if holds_tensors else x if isinstance(x, np.ndarray) else np.atleast_1d(x))
    if output is None:
        return creation.assign(x)
    replace(output, x)
    return output


@public()
def clone(x: Operand) -> Operand:
    """A copy of x, through which gradients flow."""
    return creation.assign(x)


@public()
def shape(input: Operand) -> Operand:
    """The sizes, as a tensor of int64."""
    return creation.shape64(input)


@public(method=True)
def rank(input: Operand) -> Operand:
    """The number of axes, as a 0-d tensor of int32."""
    return creation.full([], input.ndim, "int32")

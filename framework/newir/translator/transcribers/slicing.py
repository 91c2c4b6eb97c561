"""Reading and writing slices, cropping and padding."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.known_values import known_difference
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.settings import (
    as_integer,
    as_operand,
    as_signed_sizes,
    as_sizes,
    number_or_tensor,
    numbers_or_tensors,
    replacing,
)
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.creation import listed_values
from newir.translator.transcribers.images import layout_of
from newir_core.ir import Dim, Value
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import normalize_axis
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, enforce

_TO_THE_END = 2**31 - 1


class _Window(NamedTuple):
    """Python's slices on some axes. On those in `places` it takes all that has been gathered from those places."""

    axes: list[int]
    starts: list[Dim]
    ends: list[Dim]
    steps: list[int]
    places: dict[int, Value]


def _places(size: Dim, start: Dim | Value, end: Dim | Value, step: Dim | Value, as_python: bool) -> Value:
    """The places that a slice takes, when some of its settings are data."""
    whole, first, last, stride = map(as_integer, (size, start, end, step))
    is_backward = as_integer(stride < 0)
    last = last if as_python else ops.where((stride < 0) & (last == -1), -whole - 1, last)
    first, last = (
        ops.minimum(ops.maximum(ops.where(n < 0, n + whole, n), -is_backward), whole - is_backward)
        for n in (first, last)
    )
    places: Value = ops.arange(first, last, stride, int64)
    # x[i : i + 1] must be seen to have at most one row, or it could not broadcast.
    if isinstance(start, Value) and isinstance(end, Value) and isinstance(step, int) and step > 0:
        most = known_difference(start, end)
        places = places if most is None or most < 0 else with_shape(places, (minimum(places.dims[0], most),))
    return places


def _window(op: LegacyOp, x: Value, dropped: Sequence[int], steps: Sequence[Any], as_python: bool) -> _Window:
    """An index that is data, as in a loop's x[i], is never built in: no size depends on it.

    Before Paddle 3, which slices `as_python`, a backward slice that ends at -1 includes the first element.
    """
    op.ignore("infer_flags", "dtype")
    axes, dropped = ([normalize_axis(axis, x.ndim) for axis in listed] for listed in (op.attr("axes"), dropped))
    slots = [(name, f"{name.title()}Tensor", f"{name.title()}TensorList") for name in ("starts", "ends")]
    starts, ends = (numbers_or_tensors(op, *names, builds_in=not set(axes) <= set(dropped)) for names in slots)
    enforce(len(starts) == len(ends) == len(axes), ArgumentError, "it needs two bounds for each axis")

    window = _Window(axes, [], [], [], {})
    for axis, start, end, step in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
        if axis in dropped:
            if isinstance(start, Value):
                window.places[axis], start = ops.reshape(start, [1]), 0
            end, step = _TO_THE_END if start == -1 else start + 1, 1
        elif isinstance(start, Value) or isinstance(end, Value) or not isinstance(step, int):
            window.places[axis] = _places(x.dims[axis], start, end, step, as_python)
            start, end, step = 0, _TO_THE_END, 1
        elif step < 0 and end == -1 and not as_python:
            end = -_TO_THE_END
        window.starts.append(start)
        window.ends.append(end)
        window.steps.append(step)
    return window


@transcribes("slice", "strided_slice")
def read_slice(op: LegacyOp, as_python: bool = False) -> Value:
    x, dropped = op.input("Input"), op.attr("decrease_axis", [])
    window = _window(op, x, dropped, numbers_or_tensors(op, "strides", "StridesTensor", "StridesTensorList"), as_python)
    for axis, places in window.places.items():
        x = ops.gather(x, places, axis)
    if all(step == 1 for step in window.steps):
        return ops.slice(x, *window[:3], decrease_axis=dropped)
    x = ops.strided_slice(x, *window[:4])
    return ops.squeeze(x, dropped) if dropped else x


@transcribes("set_value")
def set_value(op: LegacyOp, as_python: bool = False) -> Value:
    x, value, dropped = op.input("Input"), op.optional_input("ValueTensor"), op.attr("decrease_axes", [])
    shape, values = op.attr("shape", []), listed_values(op)
    if value is None:
        value = ops.assign_value(shape, x.dtype, values)
    window = _window(op, x, dropped, numbers_or_tensors(op, "steps", "StepsTensor", "StepsTensorList"), as_python)

    def written(whole: Value, gathered: list[tuple[int, Value]]) -> Value:
        if not gathered:
            return ops.set_value_with_tensor(whole, value, *window[:4], dropped, op.attr("none_axes", []))
        (axis, places), *others = gathered
        part, size = written(ops.gather(whole, places, axis), others), whole.dims[axis]
        own = ops.progression(0, 1, size, int64)
        if places.dims == (1,):
            is_hit = ops.equal(own, ops.gather(own, places))
            return ops.where(ops.unsqueeze(is_hit, [-1] * (whole.ndim - 1 - axis)), part, whole)
        sources = ops.scatter(own, places, ops.progression(size, 1, places.dims[0], int64))
        return ops.gather(ops.concat([whole, part], axis), sources, axis)

    return written(x, list(window.places.items()))


@transcribes("crop", "crop_tensor")
def crop(op: LegacyOp) -> Value:
    """A size of -1 reaches to the end. Version 1 can take the sizes from Y."""
    x, like = op.input("X"), op.optional_input("Y")
    stated = numbers_or_tensors(op, "shape", "ShapeTensor", "Shape")
    sizes = (as_sizes(replacing(-1, stated, x.dims)) if stated else [-1] * x.ndim) if like is None else like.dims
    starts = op.numbers("offsets", "OffsetsTensor", "Offsets", default=[]) or [0] * x.ndim
    ends = [_TO_THE_END if size == -1 else start + size for start, size in zip(starts, sizes, strict=True)]
    return ops.slice(x, list(range(x.ndim)), starts, ends)


def _padded(op: LegacyOp, x: Value, paddings: Sequence[Dim], value_name: str, mode: str = "constant") -> Value:
    value = number_or_tensor(op, value_name, default=0.0)
    is_needed = mode == "constant" and (isinstance(value, Value) or value != 0)
    return ops.pad(x, paddings, as_operand(value, x.dtype) if is_needed else None, mode)


@transcribes("pad")
def pad(op: LegacyOp) -> Value:
    return _padded(op, op.input("X"), op.attr("paddings"), "pad_value")


@transcribes("pad_constant_like")
def pad_like(op: LegacyOp) -> Value:
    like, x = op.input("X"), op.input("Y")
    widths = [width for wanted, size in zip(like.dims, x.dims, strict=True) for width in (0, wanted - size)]
    return _padded(op, x, widths, "pad_value")


@transcribes("pad2d", "pad3d")
def pad_image(op: LegacyOp) -> Value:
    """`pad2d` lists its axes from the first on, and `pad3d` from the last."""
    widths, mode = as_signed_sizes(numbers_or_tensors(op, "paddings", "Paddings")), op.attr("mode", "constant")
    if op.type == "pad3d":
        widths = widths[4:] + widths[2:4] + widths[:2]
    layout = layout_of(op, op.input("X"), any_layout="AnyLayout")  # a gap: Paddle's kernel mixes the two
    paddings = [0, 0, *widths, 0, 0] if layout.endswith("C") else [0, 0, 0, 0, *widths]
    value_name = "value" if op.type == "pad3d" else "pad_value"
    return _padded(op, op.input("X"), paddings, value_name, "replicate" if mode == "edge" else mode)


_BOUNDS = "StartsTensor EndsTensor"
_READ, _WRITE = partial(read_slice, as_python=True), partial(set_value, as_python=True)
respells(
    {
        "crop": Respelling("crop_tensor", "X Shape Offsets"),
        "pad": Respelling("pad", "X pad_value"),
        "pad3d": Respelling("pad3d", "X Paddings", {"pad_value": "value"}),
        "set_value": Respelling("set_value", f"Input {_BOUNDS} StepsTensor", transcriber=_WRITE),
        "set_value_with_tensor": Respelling(
            "set_value", f"Input ValueTensor {_BOUNDS} StepsTensor", transcriber=_WRITE
        ),
        "slice": Respelling("slice", f"Input {_BOUNDS}"),
        "strided_slice": Respelling("strided_slice", f"Input {_BOUNDS} StridesTensor", transcriber=_READ),
    }
)

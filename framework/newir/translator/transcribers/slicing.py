"""Reading and writing slices, cropping and padding."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.settings import as_operand, number_or_tensor, numbers_or_tensors
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.creation import listed_values
from newir.translator.transcribers.images import layout_of
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import normalize_axis
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, enforce

_TO_THE_END = 2**31 - 1


class _Window(NamedTuple):
    """Python's slices on some axes. On those in `indices` it is 0:1, once the slice at that index has been taken."""

    axes: list[int]
    starts: list[Dim]
    ends: list[Dim]
    steps: list[int]
    indices: dict[int, Value]


def _window(op: LegacyOp, rank: int, dropped: Sequence[int], steps: Sequence[int], as_python: bool) -> _Window:
    """An index that is data, as in a loop's x[i], stays a tensor: no size depends on it.

    Before Paddle 3, which slices `as_python`, a backward slice that ends at -1 includes the first element.
    """
    op.ignore("infer_flags", "dtype")
    axes, dropped = ([normalize_axis(axis, rank) for axis in listed] for listed in (op.attr("axes"), dropped))
    slots = [(name, f"{name.title()}Tensor", f"{name.title()}TensorList") for name in ("starts", "ends")]
    bounds: list[list[Any]] = [numbers_or_tensors(op, *names) for names in slots]
    enforce(all(len(side) == len(axes) for side in bounds), ArgumentError, "it needs two bounds for each axis")
    if any(isinstance(n, Value) and axis not in dropped for side in bounds for axis, n in zip(axes, side, strict=True)):
        bounds = [op.numbers(*names) for names in slots]

    window = _Window(axes, bounds[0], bounds[1], list(steps or [1] * len(axes)), {})
    for number, (axis, start, end, step) in enumerate(zip(*window[:4], strict=True)):
        if axis in dropped:
            if isinstance(start, Value):
                window.indices[axis], start = start, 0
            window.starts[number], window.steps[number] = start, 1
            window.ends[number] = _TO_THE_END if start == -1 else start + 1
        elif step < 0 and end == -1 and not as_python:
            window.ends[number] = -_TO_THE_END
    return window


def _at(x: Value, axis: int, index: Value) -> Value:
    return ops.gather(x, ops.reshape(index, [1]), axis)


@transcribes("slice", "strided_slice")
def read_slice(op: LegacyOp, as_python: bool = False) -> Value:
    x, dropped = op.input("Input"), op.attr("decrease_axis", [])
    steps = op.numbers("strides", "StridesTensor", "StridesTensorList", default=[])
    window = _window(op, x.ndim, dropped, steps, as_python)
    for axis, index in window.indices.items():
        x = _at(x, axis, index)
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
    steps = op.numbers("steps", "StepsTensor", "StepsTensorList", default=[])
    window = _window(op, x.ndim, dropped, steps, as_python)

    def written(whole: Value, indices: list[tuple[int, Value]]) -> Value:
        if not indices:
            return ops.set_value_with_tensor(whole, value, *window[:4], dropped, op.attr("none_axes", []))
        (axis, index), *others = indices
        places = ops.progression(0, 1, whole.dims[axis], int64)
        is_hit = ops.unsqueeze(ops.equal(places, _at(places, 0, index)), [-1] * (whole.ndim - 1 - axis))
        return ops.where(is_hit, written(_at(whole, axis, index), others), whole)

    return written(x, list(window.indices.items()))


@transcribes("crop", "crop_tensor")
def crop(op: LegacyOp) -> Value:
    """A size of -1 reaches to the end. Version 1 can take the sizes from Y."""
    x, like = op.input("X"), op.optional_input("Y")
    stated = op.numbers("shape", "ShapeTensor", "Shape", default=[])
    sizes = (stated or [-1] * x.ndim) if like is None else like.dims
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
    widths, mode = op.numbers("paddings", "Paddings"), op.attr("mode", "constant")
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

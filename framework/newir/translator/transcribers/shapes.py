"""Ops that make or rearrange tensors. Most can take their settings as tensors."""

from newir import _C_ops as ops
from newir.formats.legacy import DTYPE_NAMES
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import DType, Value, as_dtype
from newir_core.ir.shapes import product


def dtype_of(code: int | str) -> DType:
    """Paddle 3 names a dtype, and older versions number it."""
    return as_dtype(code if isinstance(code, str) else DTYPE_NAMES.get(code, f"type {code}"))


@transcribes("fill_constant")
def fill_constant(op: LegacyOp) -> Value:
    """`str_value` overrides `value`, which is only a float32."""
    dtype, text = dtype_of(op.attr("dtype", 5)), op.attr("str_value", "")
    value = op.number("value", "ValueTensor", default=0.0)
    if text and not op.inputs("ValueTensor"):
        value = int(text) if dtype.kind != "f" and text.lstrip("-").isdigit() else float(text)
    return ops.full(op.numbers("shape", "ShapeTensor", "ShapeTensorList", default=[]), value, dtype)


@transcribes("reshape", "reshape2")
def reshape(op: LegacyOp) -> Value:
    return ops.reshape(op.input("X"), op.numbers("shape", "ShapeTensor", "Shape"))


@transcribes("flatten", "flatten2")
def flatten(op: LegacyOp) -> Value:
    x, axis = op.input("X"), op.attr("axis", 1)
    return ops.reshape(x, [product(x.dims[:axis]), product(x.dims[axis:])])


@transcribes("squeeze", "squeeze2")
def squeeze(op: LegacyOp) -> Value:
    return ops.squeeze(op.input("X"), op.numbers("axes", default=[]))


@transcribes("unsqueeze", "unsqueeze2")
def unsqueeze(op: LegacyOp) -> Value:
    return ops.unsqueeze(op.input("X"), op.numbers("axes", "AxesTensorList", "AxesTensor"))


@transcribes("expand_v2")
def expand(op: LegacyOp) -> Value:
    return ops.expand(op.input("X"), op.numbers("shape", "Shape", "expand_shapes_tensor"))


@transcribes("concat")
def concat(op: LegacyOp) -> Value:
    return ops.concat(op.inputs("X"), op.number("axis", "AxisTensor", default=0))


@transcribes("split")
def split(op: LegacyOp) -> list[Value]:
    x, axis, count = op.input("X"), op.number("axis", "AxisTensor", default=0), op.attr("num", 0)
    sections = op.numbers("sections", "SectionsTensorList", default=[])
    return list(ops.split_with_num(x, count, axis) if count > 0 else ops.split(x, sections, axis))


@transcribes("slice")
def slice(op: LegacyOp) -> Value:
    op.ignore("infer_flags")
    starts = op.numbers("starts", "StartsTensor", "StartsTensorList")
    ends = op.numbers("ends", "EndsTensor", "EndsTensorList")
    return ops.slice(op.input("Input"), op.attr("axes"), starts, ends, decrease_axis=op.attr("decrease_axis", []))


@transcribes("pd_op.full_int_array")
def full_int_array(op: LegacyOp) -> Value:
    values = op.attr("value")
    return ops.assign_value([len(values)], dtype_of(op.attr("dtype")), values)


@transcribes("pd_op.shape64")
def shape64(op: LegacyOp) -> Value:
    return ops.cast(ops.shape(op.input("0")), "int64")


renames(
    {
        "assign": Renaming("assign"),
        "shape": Renaming("shape", "Input"),
        "stack": Renaming("stack"),
        "transpose": Renaming("transpose", attrs={"perm": "axis"}),
        "transpose2": Renaming("transpose", attrs={"perm": "axis"}),
        "flatten_contiguous_range": Renaming("flatten"),
    }
)
respells(
    {
        "assign": Respelling("assign"),
        "stack": Respelling("stack"),
        "concat": Respelling("concat", "X AxisTensor"),
        "expand": Respelling("expand_v2", "X Shape"),
        "flatten": Respelling("flatten_contiguous_range"),
        "full": Respelling("fill_constant", ""),
        "full_with_tensor": Respelling("fill_constant", "ValueTensor ShapeTensor"),
        "reshape": Respelling("reshape2", "X Shape"),
        "shape": Respelling("shape", "Input"),
        "slice": Respelling("slice", "Input StartsTensor EndsTensor"),
        "split": Respelling("split", "X SectionsTensorList AxisTensor"),
        "split_with_num": Respelling("split", "X AxisTensor"),
        "squeeze": Respelling("squeeze2", "X axes"),
        "transpose": Respelling("transpose2", attrs={"perm": "axis"}),
        "unsqueeze": Respelling("unsqueeze2", "X AxesTensor"),
    }
)

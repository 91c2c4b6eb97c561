"""Ops that rearrange tensors. Most can take their settings as tensors."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.tensor import diagonals, joining, manipulation
from newir.tensor.creation import meshgrid
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Calling, Renaming, Respelling, in_both_spellings, renames, respells
from newir.translator.transcribers.arithmetic import stretching_to
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis, product


@transcribes("reshape", "reshape2")
def reshape(op: LegacyOp) -> Value:
    return ops.reshape(op.input("X"), op.numbers("shape", "ShapeTensor", "Shape", default=[]))


@transcribes("flatten", "flatten2")
def flatten(op: LegacyOp) -> Value:
    x, axis = op.input("X"), op.attr("axis", 1)
    return with_shape(x, (product(x.dims[:axis]), product(x.dims[axis:])))


@transcribes("squeeze", "squeeze2")
def squeeze(op: LegacyOp) -> Value:
    return ops.squeeze(op.input("X"), op.numbers("axes", default=[]))


@transcribes("unsqueeze", "unsqueeze2")
def unsqueeze(op: LegacyOp) -> Value:
    return ops.unsqueeze(op.input("X"), op.numbers("axes", "AxesTensorList", "AxesTensor", default=[]))


@transcribes("expand_v2")
def expand(op: LegacyOp) -> Value:
    dims = op.numbers("shape", "Shape", "expand_shapes_tensor", default=[])
    return ops.expand(stretching_to(op.input("X"), dims), dims)


@transcribes("expand_as_v2")
def expand_as(op: LegacyOp) -> Value:
    stated, targets = op.attr("target_shape", []), op.inputs("Y") + op.inputs("target_tensor")
    dims = targets[0].dims if targets else stated
    return ops.expand(stretching_to(op.input("X"), dims), dims)


@transcribes("tile")
def tile(op: LegacyOp) -> Value:
    return ops.tile(op.input("X"), op.numbers("repeat_times", "RepeatTimes", "repeat_times_tensor", default=[]))


@transcribes("expand")
def tile_v1(op: LegacyOp) -> Value:
    """Version 1 repeats, and does not broadcast."""
    return ops.tile(op.input("X"), op.numbers("expand_times", "ExpandTimes", "expand_times_tensor"))


@transcribes("expand_as")
def tile_as(op: LegacyOp) -> Value:
    x, dims = op.input("X"), op.input("target_tensor").dims
    times = [1 if wanted == size else wanted // size for wanted, size in zip(dims, x.dims, strict=True)]
    return with_shape(ops.tile(x, times), dims)


@transcribes("concat")
def concat(op: LegacyOp) -> Value:
    """It also serves as the gradient of `split`, and then has that op's attributes."""
    op.ignore("num", "sections")
    return ops.concat(op.inputs("X"), op.number("axis", "AxisTensor", default=0))


@transcribes("split")
def split(op: LegacyOp) -> list[Value]:
    x, axis, count = op.input("X"), op.number("axis", "AxisTensor", default=0), op.attr("num", 0)
    sections = op.numbers("sections", "SectionsTensorList", default=[])
    return list(ops.split_with_num(x, count, axis) if count > 0 else ops.split(x, sections, axis))


@transcribes("unstack", "unbind")
def unstack(op: LegacyOp) -> list[Value]:
    x = op.input("X")
    axis, count = normalize_axis(op.attr("axis", 0), x.ndim), op.attr("num", 0)
    if count <= 0:
        return list(joining.unbind(x, axis))
    return [ops.squeeze(piece, [axis]) for piece in ops.split(x, [1] * count, axis)]


@transcribes("meshgrid", "broadcast_tensors")
def broadcast_together(op: LegacyOp) -> list[Value]:
    return list((meshgrid if op.type == "meshgrid" else manipulation.broadcast_tensors)(op.inputs("X")))


@transcribes("meshgrid_grad")
def meshgrid_grad(op: LegacyOp) -> Outputs:
    """Its slot for the gradients has had two names."""
    grads = op.inputs("Out@GRAD") + op.inputs("outputs@GRAD")
    sums = [
        ops.sum(grad, [n for n in range(grad.ndim) if n != axis], grad.dtype) if grad.ndim > 1 else grad
        for axis, grad in enumerate(grads)
    ]
    return {"X@GRAD": [with_shape(total, x.dims) for total, x in zip(sums, op.inputs("X"), strict=True)]}


@transcribes("flip", "reverse")
def flip(op: LegacyOp) -> Value:
    """The first `flip` called its axes `dims`."""
    return ops.flip(op.input("X"), op.numbers("axis", default=op.attr("dims", [])))


@transcribes("roll")
def roll(op: LegacyOp) -> Value:
    return ops.roll(op.input("X"), op.numbers("shifts", "ShiftsTensor"), op.attr("axis", op.attr("dims", [])))


@transcribes("repeat_interleave")
def repeat_interleave(op: LegacyOp) -> Value:
    x, axis, repeats = op.input("X"), op.attr("dim", 0), op.optional_input("RepeatsTensor")
    op.ignore("Repeats", "output_size")
    if repeats is None:
        return ops.repeat_interleave(x, op.attr("Repeats"), axis)
    return ops.repeat_interleave_with_tensor_index(x, repeats, axis)


@transcribes("tril_triu")
def triangle(op: LegacyOp) -> Value:
    return (ops.tril if op.attr("lower", False) else ops.triu)(op.input("X"), op.attr("diagonal", 0))


@transcribes("fill_diagonal")
def fill_diagonal(op: LegacyOp) -> Value:
    x = op.input("X")
    marks = diagonals.diagonal_marks(x, op.attr("offset", 0), bool(op.attr("wrap", False)))
    return ops.masked_fill(x, marks, ops.full((), op.attr("value", 0.0), x.dtype))


@transcribes("partial_concat", "partial_sum")
def partial(op: LegacyOp) -> Value:
    """The same columns of several matrices, joined or added."""
    matrices, start, length = op.inputs("X"), op.attr("start_index", 0), op.attr("length", -1)
    columns = matrices[0].dims[1]
    start = start + columns if start < 0 else start
    pieces = [ops.slice(x, [1], [start], [columns if length < 0 else start + length]) for x in matrices]
    return ops.concat(pieces, 1) if op.type == "partial_concat" else ops.add_n(pieces)


in_both_spellings(
    {
        "diag_embed": Calling(diagonals.diag_embed, "Input", "offset dim1 dim2"),
        "diagonal": Renaming("diagonal", "Input"),
        "fill_diagonal_tensor": Calling(diagonals.fill_diagonal_tensor, "X Y", "offset dim1 dim2"),
        "stack": Renaming("stack"),
        "tensor_unfold": Renaming("tensor_unfold", "input"),
    }
)
renames(
    {
        "diag": Calling(diagonals.diagflat, "Diagonal"),
        "diag_v2": Calling(diagonals.diag, attrs="offset padding_value"),
        "flatten_contiguous_range": Renaming("flatten", defaults={"start_axis": 1, "stop_axis": 1}),
        "transpose": Renaming("transpose", attrs={"perm": "axis"}),
        "transpose2": Renaming("transpose", attrs={"perm": "axis"}),
    }
)
_SAME = "broadcast_tensors fill_diagonal flip meshgrid partial_concat partial_sum unbind unstack".split()
_REPEAT_NAMES = {"axis": "dim", "repeats": "Repeats"}
respells(
    {
        **{name: Respelling(name) for name in _SAME},
        **{name: Renaming(name, "0") for name in ("flatten", "transpose", "tril", "triu", "view_dtype")},
        "concat": Respelling("concat", "X AxisTensor"),
        "diag": Respelling("diag_v2"),
        "expand": Respelling("expand_v2", "X Shape"),
        "expand_as": Respelling("expand_as_v2", "X Y"),
        "legacy_reshape": Respelling("reshape2", "X Shape"),
        "repeat_interleave": Respelling("repeat_interleave", attrs=_REPEAT_NAMES),
        "repeat_interleave_with_tensor_index": Respelling("repeat_interleave", "X RepeatsTensor", _REPEAT_NAMES),
        "reshape": Respelling("reshape2", "X Shape"),
        "reverse": Respelling("reverse", "X axis"),
        "roll": Respelling("roll", "X ShiftsTensor"),
        "split": Respelling("split", "X SectionsTensorList AxisTensor"),
        "split_with_num": Respelling("split", "X AxisTensor"),
        "squeeze": Respelling("squeeze2", "X axes"),
        "tile": Respelling("tile", "X RepeatTimes"),
        "unsqueeze": Respelling("unsqueeze2", "X AxesTensor"),
        "view_shape": Respelling("reshape2", attrs={"dims": "shape"}),
    }
)

"""Ops that rearrange tensors. Most can take their settings as tensors."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.tensor import diagonals, joining, manipulation
from newir.tensor.creation import meshgrid
from newir.translator.axes import along_axes, along_axis, axes_of
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_integer, as_signed_sizes, as_sizes, numbers_or_tensors, replacing
from newir.translator.table import Calling, Renaming, Respelling, in_both_spellings, renames, respells
from newir.translator.transcribers.arithmetic import stretching_to
from newir_core.ir import Dim, Value
from newir_core.ir.dims import minimum, require_known
from newir_core.ir.shapes import normalize_axis, product


@transcribes("reshape", "reshape2")
def reshape(op: LegacyOp) -> Value:
    """A 0 that is data copies a size only if x has elements, since a count of objects is often 0."""
    x, shape = op.input("X"), numbers_or_tensors(op, "shape", "ShapeTensor", "Shape")
    if any(isinstance(size, Value) for size in shape):
        total = product(x.dims)
        own = [*x.dims, *[0] * len(shape)][: len(shape)]
        shape = replacing(0, shape, [size * minimum(total, 1) for size in own])
        copied = (size if isinstance(size, Value) else size or kept for size, kept in zip(shape, own, strict=True))
        sizes = list(map(as_integer, copied))
        rest = as_integer(total) // ops.maximum(ops.abs(ops.prod(ops.stack(sizes))), 1)
        shape = replacing(-1, shape, [rest] * len(shape))
    return ops.reshape(x, as_sizes(shape))


@transcribes("flatten", "flatten2")
def flatten(op: LegacyOp) -> Value:
    x, axis = op.input("X"), op.attr("axis", 1)
    return with_shape(x, (product(x.dims[:axis]), product(x.dims[axis:])))


def _without_all(axes: list[int], x: Value) -> Value:
    return with_shape(x, tuple(size for axis, size in enumerate(x.dims) if axis not in axes))


@transcribes("squeeze", "squeeze2")
def squeeze(op: LegacyOp) -> Value:
    """Axes that are data must all have size 1, as the rank that Paddle declares for the result assumes."""
    x, axes = op.input("X"), axes_of(op, "axes", default=[])
    return along_axes(op, axes, _without_all, x) if isinstance(axes, Value) else ops.squeeze(x, axes)


@transcribes("unsqueeze", "unsqueeze2")
def unsqueeze(op: LegacyOp) -> Value:
    """Each axis counts those before it, so axes that are data go in one by one."""
    x, axes = op.input("X"), axes_of(op, "axes", "AxesTensorList", "AxesTensor", default=[])
    if not isinstance(axes, Value):
        return ops.unsqueeze(x, axes)
    for number in range(require_known(axes.dims[0], "the number of new axes")):
        x = along_axis(op, axes[number], lambda axis, y: ops.unsqueeze(y, [axis]), x, rank=x.ndim + 1)
    return x


def _expanded(op: LegacyOp, dims: Sequence[Dim]) -> Value:
    return ops.expand(stretching_to(op.input("X"), dims), dims)


@transcribes("expand_v2")
def expand(op: LegacyOp) -> Value:
    x, shape = op.input("X"), numbers_or_tensors(op, "shape", "Shape", "expand_shapes_tensor")
    own = [*[-1] * len(shape), *x.dims][x.ndim :]
    return _expanded(op, as_sizes(replacing(-1, shape, own)))


@transcribes("expand_as_v2")
def expand_as(op: LegacyOp) -> Value:
    stated, targets = op.attr("target_shape", []), op.inputs("Y") + op.inputs("target_tensor")
    return _expanded(op, targets[0].dims if targets else stated)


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
    axis = axes_of(op, "axis", "AxisTensor", default=0)
    return along_axis(op, axis, lambda axis, *pieces: ops.concat(list(pieces), axis), *op.inputs("X"))


@transcribes("split")
def split(op: LegacyOp) -> list[Value]:
    count, sections = op.attr("num", 0), numbers_or_tensors(op, "sections", "SectionsTensorList")

    def cut(axis: int, x: Value, *computed: Value) -> list[Value]:
        if count > 0:
            return list(ops.split_with_num(x, count, axis))
        given = iter(computed)
        sizes = [next(given) if isinstance(size, Value) else size for size in sections]
        if computed:
            rest = as_integer(x.dims[normalize_axis(axis, x.ndim)] - 1) - ops.add_n(list(map(as_integer, sizes)))
            sizes = replacing(-1, sizes, [rest] * len(sizes))
        return list(ops.split(x, as_sizes(sizes), axis))

    operands = op.input("X"), *(size for size in sections if isinstance(size, Value))
    return along_axis(op, axes_of(op, "axis", "AxisTensor", default=0), cut, *operands)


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
    axes = axes_of(op, "axis", default=op.attr("dims", []))
    return along_axes(op, axes, lambda axes, x: ops.flip(x, axes), op.input("X"))


@transcribes("roll")
def roll(op: LegacyOp) -> Value:
    shifts = as_signed_sizes(numbers_or_tensors(op, "shifts", "ShiftsTensor"))
    return ops.roll(op.input("X"), shifts, op.attr("axis", op.attr("dims", [])))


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

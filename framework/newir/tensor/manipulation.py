"""Changing shapes and the order of elements."""

from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

from newir._public import Axes, Operand, in_place, listed, public
from newir._trace_warning import warn
from newir.ops import elementwise, gather, manipulation, rearrangement
from newir.ops.views import subscript, with_shape
from newir.tensor._arguments import single, spread
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.tensor import Tensor
from newir_core.ir import Dim, Dims, Expr, symbol, tensor_type
from newir_core.ir.shapes import assume_at_least, assume_equal, broadcast_dims, normalize_axis, product
from newir_core.ir.types import bool_
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_shape",
    "broadcast_shapes",
    "broadcast_tensors",
    "broadcast_to",
    "cast",
    "cast_",
    "crop",
    "expand",
    "expand_as",
    "flatten",
    "flatten_",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "narrow",
    "permute",
    "ravel",
    "repeat_interleave",
    "reshape",
    "reshape_",
    "reverse",
    "roll",
    "rot90",
    "slice",
    "squeeze",
    "squeeze_",
    "strided_slice",
    "swapaxes",
    "swapdims",
    "t",
    "t_",
    "tile",
    "transpose",
    "transpose_",
    "unflatten",
    "unfold",
    "unsqueeze",
    "unsqueeze_",
]

cast = public(elementwise.cast, method=True)
cast_ = in_place(cast)


def _resolved_if_empty(own: Dims, dims: list[Dim]) -> Dims | None:
    """The shape without its -1, if x may be empty and a size that the shape has of it must then not copy another."""
    leading = next(axis for axis, size in enumerate(dims) if size != 0)
    dims = [*own[:leading], *dims[leading:]]
    sizes = [(axis, size) for axis, size in enumerate(dims) if size == 0 or isinstance(size, Expr)]
    shared = Counter(size for _, size in sizes)
    has_moved = any(own[axis : axis + 1] != (size,) for axis, size in sizes)
    if leading > len(own) or not (0 in own or has_moved) or not shared <= Counter(own):
        return None
    rest = product((Counter(own) - shared).elements()) // -product((Counter(dims) - shared).elements())
    return tuple(rest if size == -1 else size for size in dims)


@public(method=True)
def reshape(x: Operand, shape: Any, *sizes: Any) -> Operand:
    """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left.

    Beside a -1, an empty tensor keeps its 0 wherever the shape has it, unless that is at the front.
    """
    dims, own = list(spread(shape, sizes)), x.dims
    if (0 in own or x.type.symbols) and dims.count(-1) == 1:
        if resolved := _resolved_if_empty(own, dims):
            return subscript(x, (0,) * x.ndim, own, (1,) * x.ndim, resolved)
        if isinstance(x, Tensor) and 0 not in own and 0 in dropwhile(lambda size: size == 0, dims):
            warn("this 0 copies a size, but eagerly it is one if the tensor is empty; write x.shape[n] in its place")
    return manipulation.reshape(x, dims)


@public(method=True, aliases={"start_dim": "start_axis", "end_dim": "stop_axis"})
def flatten(x: Operand, start_axis: int = 0, stop_axis: int = -1) -> Operand:
    """Merge the axes from `start_axis` to `stop_axis`, both included."""
    return manipulation.flatten(x, start_axis, stop_axis)


@public(method=True)
def ravel(input: Operand) -> Operand:
    """All the elements, in one row."""
    return manipulation.flatten(input)


@public(method=True, aliases={"sizes": "shape"})
def unflatten(x: Operand, axis: int, shape: Any) -> Operand:
    """Split one axis into several, of the given sizes."""
    axis, sizes = normalize_axis(axis, x.ndim), listed(shape)
    rest = x.dims[axis] // (product(size for size in sizes if not _is_open(size)) or 1)
    return with_shape(x, (*x.dims[:axis], *(rest if _is_open(n) else n for n in sizes), *x.dims[axis + 1 :]))


def _is_open(size: Dim) -> bool:
    return isinstance(size, int) and size == -1


@public(method=True)
def squeeze(x: Operand, axis: Axes = None) -> Operand:
    """Drop those of the axes, or of all axes, that have size 1."""
    return manipulation.squeeze(x, listed(axis))


@public(method=True)
def unsqueeze(x: Operand, axis: Axes) -> Operand:
    """Insert axes of size 1, one after the other."""
    return manipulation.unsqueeze(x, listed(axis))


@public(method=True)
def transpose(x: Operand, perm: Any = None, dim1: int | str | None = None, *, dim0: int | None = None) -> Operand:
    """Axis i of the result is axis perm[i] of x. Given two axes instead, it swaps them."""
    if not isinstance(dim1, int):
        enforce(perm is not None, ArgumentError, "transpose needs the new order of the axes, or two axes to swap")
        return manipulation.transpose(x, listed(perm))
    first, second = (normalize_axis(axis, x.ndim or 1) for axis in (perm if dim0 is None else dim0, dim1))
    return manipulation.transpose(x, [{first: second, second: first}.get(axis, axis) for axis in range(x.ndim)])


@public(method=True, aliases={"axis0": "dim0", "axis1": "dim1"})
def swapaxes(x: Operand, *axes: Any, **named: Any) -> Operand:
    """`transpose`, under the name that suits its two-axis form."""
    return transpose(x, *axes, **named)


@public(method=True)
def permute(input: Operand, dims: Any, *more: int) -> Operand:
    """Axis i of the result is axis dims[i] of the input."""
    return manipulation.transpose(input, spread(dims, more))


@public(method=True)
def t(input: Operand) -> Operand:
    """The transpose of a matrix. A vector or a number stays as it is."""
    enforce(input.ndim <= 2, ShapeError, "t is for at most two axes, not {}; see transpose", input.type)
    return manipulation.transpose(input, [1, 0] if input.ndim == 2 else [0] * input.ndim)


@public(method=True)
def matrix_transpose(x: Operand) -> Operand:
    """x with its last two axes swapped."""
    enforce(x.ndim >= 2, ShapeError, "it needs a matrix, or a batch of them, not {}", x.type)
    return transpose(x, -2, -1)


@public(method=True)
def moveaxis(x: Operand, source: Axes, destination: Axes) -> Operand:
    """Move some axes to new places. The others keep their order."""
    sources, places = (rearrangement.distinct_axes(listed(axes), x.ndim) for axes in (source, destination))
    enforce(len(sources) == len(places), ArgumentError, "the axes {} cannot move to {}", source, destination)
    perm = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        perm.insert(place, axis)
    return manipulation.transpose(x, perm)


reshape_, flatten_, squeeze_, unsqueeze_ = map(in_place, (reshape, flatten, squeeze, unsqueeze))
transpose_, t_ = map(in_place, (transpose, t))
swapdims = public(swapaxes, name="swapdims", method=True)


def _at_least(inputs: Sequence[Any], new_axes: Sequence[Sequence[int]]) -> Any:
    """`new_axes` says, for each rank that is too low, where to insert axes."""
    if len(inputs) == 1 and isinstance(inputs[0], list | tuple) and any(isinstance(x, Operand) for x in inputs[0]):
        inputs = inputs[0]
    tensors = [x if isinstance(x, Operand) else to_tensor(x) for x in inputs]
    results = [manipulation.unsqueeze(x, new_axes[x.ndim]) if x.ndim < len(new_axes) else x for x in tensors]
    return results[0] if len(results) == 1 else results


@public(method=True)
def atleast_1d(*inputs: Any) -> Any:
    """Each input with at least one axis. Several give a list."""
    return _at_least(inputs, [[0]])


@public(method=True)
def atleast_2d(*inputs: Any) -> Any:
    """Each input with at least two axes: a vector becomes a row. Several give a list."""
    return _at_least(inputs, [[0, 0], [0]])


@public(method=True)
def atleast_3d(*inputs: Any) -> Any:
    """Each input with at least three axes: [n] becomes [1, n, 1], and [m, n] becomes [m, n, 1]. Several give a list."""
    return _at_least(inputs, [[0, 0, 0], [0, 2], [2]])


@public(method=True)
def expand(x: Operand, shape: Any, *sizes: Any) -> Operand:
    """A copy of x, broadcast to a shape in which -1 keeps x's size."""
    return manipulation.expand(x, spread(shape, sizes))


broadcast_to = public(expand, name="broadcast_to", method=True)


@public(method=True)
def expand_as(x: Operand, y: Operand) -> Operand:
    """A copy of x, broadcast to y's shape."""
    return manipulation.expand(x, y.dims)


@public(method=True)
def broadcast_tensors(input: Sequence[Operand]) -> list[Operand]:
    """Copies of the tensors, broadcast to one shape."""
    enforce(len(input), ArgumentError, "it needs at least one tensor")
    dims = broadcast_dims(*(x.type for x in input))
    return [manipulation.expand(x, dims) for x in input]


@public()
def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    """The shape that these broadcast to. -1 stands for an unknown size."""
    types = [tensor_type([symbol() if size == -1 else size for size in shape], bool_) for shape in ((), *shapes)]
    return tensor_type(broadcast_dims(*types), bool_).shape


@public(method=True)
def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape that two broadcast to."""
    return broadcast_shapes(x_shape, y_shape)


@public(method=True, aliases={"dims": "repeat_times"})
def tile(x: Operand, repeat_times: Any) -> Operand:
    """Copies of x side by side, so many along each of the last axes."""
    return rearrangement.tile(x, listed(repeat_times))


@public(method=True)
def repeat(input: Operand, repeats: Any, *more: Any) -> Operand:
    """`tile`, with counts that may be spelled out as arguments."""
    return rearrangement.tile(input, spread(repeats, more))


@public(method=True)
def repeat_interleave(x: Operand, repeats: Any, axis: int | None = None, *, output_size: int | None = None) -> Operand:
    """Each slice along an axis, or each element, so many times in a row. `repeats` may hold a count for each."""
    x, axis = (manipulation.flatten(x), 0) if axis is None else (x, axis)
    repeated = (
        gather.repeat_interleave_with_tensor_index if isinstance(repeats, Operand) else rearrangement.repeat_interleave
    )
    result = repeated(x, repeats, axis)
    fits = output_size is None or assume_equal(result.dims[axis], output_size)
    enforce(fits, ShapeError, "the repeats give {} slices, but output_size is {}", result.dims[axis], output_size)
    return result


@public(method=True)
def flip(x: Operand, axis: Axes) -> Operand:
    """A copy of x with the order reversed along some axes."""
    return rearrangement.flip(x, listed(axis))


reverse = public(flip, name="reverse", method=True)


@public(method=True)
def roll(x: Operand, shifts: Any, axis: Axes = None) -> Operand:
    """x shifted along some axes, or as one row. What leaves at one end comes in at the other."""
    return rearrangement.roll(x, listed(shifts), listed(axis))


@public(method=True)
def rot90(x: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Operand:
    """x after k quarter turns, from the first of two axes towards the second."""
    enforce(len(axes) == 2, ArgumentError, "a turn needs two axes, not {}", list(axes))
    first, second = rearrangement.distinct_axes(axes, x.ndim)
    flipped = rearrangement.flip(x, [[], [second], [first, second], [first]][k % 4])
    return transpose(flipped, first, second) if k % 2 else flipped


@public(method=True)
def slice(input: Operand, axes: Sequence[int], starts: Any, ends: Any) -> Operand:
    """input[start:end] on each of the axes."""
    return manipulation.slice(input, listed(axes), listed(starts), listed(ends))


@public(method=True)
def strided_slice(x: Operand, axes: Sequence[int], starts: Any, ends: Any, strides: Any) -> Operand:
    """x[start:end:stride] on each of the axes."""
    return rearrangement.strided_slice(x, listed(axes), listed(starts), listed(ends), listed(strides))


@public(method=True)
def narrow(input: Operand, dim: int, start: Any, length: Any) -> Operand:
    """`length` slices along an axis, from `start`."""
    size, start, length = input.dims[normalize_axis(dim, input.ndim)], single(start), single(length)
    first = start + size if isinstance(start, int) and start < 0 else start
    fits = assume_at_least(first, 0) and assume_at_least(length, 0) and assume_at_least(size, first + length)
    enforce(fits, ShapeError, "{} slices from {} do not fit on axis {} of {}", length, start, dim, input.type)
    return manipulation.slice(input, [dim], [first], [first + length])


@public()
def crop(x: Operand, shape: Any = None, offsets: Any = None) -> Operand:
    """A copy of the block of that shape which begins at `offsets`. A size of -1 reaches to the end."""
    sizes, starts = listed(shape) or [-1] * x.ndim, listed(offsets) or [0] * x.ndim
    enforce(
        len(sizes) == len(starts) == x.ndim, ArgumentError, "it needs a size and an offset for each axis of {}", x.type
    )
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        enforce(assume_at_least(start, 0), ArgumentError, "an offset cannot be negative, but they are {}", list(starts))
        x = narrow(x, axis, start, x.dims[axis] - start if _is_open(size) else size)
    return x.clone()


@public(method=True, aliases={"dimension": "axis"})
def unfold(x: Operand, axis: int, size: int, step: int) -> Operand:
    """Copies of the windows of `size` elements that begin a `step` apart on an axis, along a new last axis."""
    return rearrangement.tensor_unfold(x, axis, size, step)

"""Ops that rearrange elements."""

from collections import Counter
from collections.abc import Sequence

from newir.ops.elementwise import stretching, with_rank
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_core.ir import Dim, Expr, TensorType, Value
from newir_core.ir.dims import lower_bound, maximum, minimum
from newir_core.ir.shapes import assume_at_least, assume_equal, normalize_axis, product, with_dim
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

# Programs write "to the end" as the largest int32, or more.
_TO_THE_END = 2**31 - 1


def is_channels_last(data_format: str) -> bool:
    layouts = {"NC": False, "NCL": False, "NCHW": False, "NCDHW": False, "NLC": True, "NHWC": True, "NDHWC": True}
    enforce(data_format in layouts, ArgumentError, "the data format is one of {}, not {!r}", list(layouts), data_format)
    return layouts[data_format]


def along_channels(vector: Value, x: Value, data_format: str) -> Value:
    """One number for each of x's channels, shaped to broadcast against x."""
    axis = x.ndim - 1 if is_channels_last(data_format) else min(1, x.ndim - 1)
    fits = assume_equal(product(vector.dims), x.dims[axis])
    enforce(fits, ShapeError, "{} does not have one element for each channel of {}", vector.type, x.type)
    return prim.reshape(vector, shape=with_dim((1,) * x.ndim, axis, x.dims[axis]))


@op(view=True)
def reshape(x: Value, shape: Sequence[Dim]) -> Value:
    """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left."""
    dims = [x.dims[axis] if size == 0 and axis < x.ndim else size for axis, size in enumerate(shape)]
    enforce(dims.count(-1) <= 1, ShapeError, "only one size can be -1, but the shape is {}", list(shape))
    if -1 in dims:
        for size, own in zip(shape, x.dims, strict=False):
            if isinstance(size, Expr) and size != own:
                assume_at_least(size, 1)  # or it would copy too
        # A size of 0 that both shapes have says nothing about the others.
        old = [dim for dim in x.dims if dim != 0 or 0 not in dims]
        new = [dim for dim in dims if dim not in (0, -1)]
        # Nor does an unknown size, which may be 0.
        shared = Counter[Dim](dim for dim in old if isinstance(dim, Expr)) & Counter(new)
        dims[dims.index(-1)] = product((Counter(old) - shared).elements()) // product(
            (Counter(new) - shared).elements()
        )
    elif product(x.dims) == 0 and product(dims) != 0:
        dims = list(shape)  # an empty tensor needs its 0 as it stands
    fits = assume_equal(product(x.dims), product(dims))
    enforce(fits, ShapeError, "{} cannot be reshaped to {}", x.type, list(shape))
    return prim.reshape(x, shape=tuple(dims))


@op(view=True)
def flatten(x: Value, start_axis: int = 0, stop_axis: int = -1) -> Value:
    """Merge the axes from `start_axis` to `stop_axis`, both included."""
    start, stop = (normalize_axis(axis, x.ndim or 1) for axis in (start_axis, stop_axis))
    enforce(start <= stop, ShapeError, "axis {} comes after axis {}", start_axis, stop_axis)
    return prim.reshape(x, shape=(*x.dims[:start], product(x.dims[start : stop + 1]), *x.dims[stop + 1 :]))


@op(view=True)
def squeeze(x: Value, axis: Ints = ()) -> Value:
    """Drop those of the axes that have size 1. An empty list means all axes."""
    axes = [normalize_axis(number, x.ndim or 1) for number in axis] or range(x.ndim)

    def is_dropped(dim: Dim) -> bool:
        # A rank cannot vary by call. An unknown size is guessed under a guard: 1 if its axis is named, and else more.
        return assume_equal(dim, 1) if axis else dim == 1 or (isinstance(dim, Expr) and not assume_at_least(dim, 2))

    return prim.reshape(x, shape=tuple(dim for n, dim in enumerate(x.dims) if not (n in axes and is_dropped(dim))))


@op(view=True)
def unsqueeze(x: Value, axis: Ints) -> Value:
    """Insert axes of size 1, one after the other."""
    dims = list(x.dims)
    for number in axis:
        dims.insert(normalize_axis(number, len(dims) + 1), 1)
    return prim.reshape(x, shape=tuple(dims))


@op(view=True)
def transpose(x: Value, perm: Ints) -> Value:
    """Axis i of the result is axis perm[i] of x."""
    return prim.transpose(x, perm=tuple(normalize_axis(axis, x.ndim) for axis in perm))


@op()
def expand(x: Value, shape: Sequence[Dim]) -> Value:
    """Broadcast x to a shape, in which -1 keeps x's size."""
    enforce(len(shape) >= x.ndim, ShapeError, "{} has more dimensions than {}", x.type, list(shape))
    x = with_rank(stretching(x, shape), len(shape))
    return prim.broadcast(x, shape=tuple(dim if size == -1 else size for dim, size in zip(x.dims, shape, strict=True)))


@op()
def concat(x: list[Value], axis: int = 0) -> Value:
    """Join tensors along an axis that they have."""
    enforce(x, ArgumentError, "it needs at least one tensor")
    return prim.concat(*x, axis=normalize_axis(axis, x[0].ndim)) if len(x) > 1 else x[0]


@op()
def stack(x: list[Value], axis: int = 0) -> Value:
    """Join tensors of one shape along a new axis."""
    return concat([unsqueeze(piece, [axis]) for piece in x], axis)


def part(x: Value, axis: int, start: Dim, size: Dim) -> Value:
    starts = with_dim((0,) * x.ndim, axis, start)
    return prim.slice(x, starts=starts, sizes=with_dim(x.dims, axis, size), steps=(1,) * x.ndim)


def section_sizes(x: TensorType, sections: Sequence[Dim], axis: int) -> list[Dim]:
    rest = x.dims[axis] - sum(size for size in sections if size != -1)
    sizes = [rest if size == -1 else size for size in sections]
    fits = list(sections).count(-1) <= 1 and assume_equal(sum(sizes), x.dims[axis])
    enforce(fits, ShapeError, "{} cannot be split into {} on axis {}", x, list(sections), axis)
    return sizes


@op()
def split(x: Value, sections: Sequence[Dim], axis: int = 0) -> list[Value]:
    """Cut x along an axis into pieces of the given sizes. One of them may be -1, for what is left."""
    axis = normalize_axis(axis, x.ndim)
    sizes = section_sizes(x.type, sections, axis)
    return [part(x, axis, sum(sizes[:number]), size) for number, size in enumerate(sizes)]


@split.define_gradient
def _(axis: int, out_grad: list[Value]) -> Value:
    return concat(out_grad, axis)


@op()
def split_with_num(x: Value, num: int, axis: int = 0) -> list[Value]:
    """Cut x along an axis into `num` equal pieces."""
    enforce(num > 0, ArgumentError, "the number of pieces must be positive, not {}", num)
    return list(split(x, [x.dims[normalize_axis(axis, x.ndim)] // num] * num, axis))


def slice_range(start: Dim, end: Dim, size: Dim) -> tuple[Dim, Dim]:
    """The first index and the length. The length names `size` once if it can, or a chain of slices would blow up."""
    start, end = (x if isinstance(x, Expr) else max(-(2**62), min(x, 2**62)) for x in (start, end))  # past any size
    starts = [start] if assume_at_least(start, 0) else [size + start, 0]
    ends = [size] if lower_bound(end) >= _TO_THE_END else [end, size] if assume_at_least(end, 0) else [size + end]
    return minimum(maximum(*starts), size), maximum(minimum(*(b - a for a in starts for b in ends)), 0)


@op(view=True)
def slice(
    input: Value,
    axes: Ints,
    starts: Sequence[Dim],
    ends: Sequence[Dim],
    infer_flags: Ints = (),
    decrease_axis: Ints = (),
) -> Value:
    """input[start:end] on each of the axes. Those in `decrease_axis` are then dropped. `infer_flags` is only a hint."""
    enforce(len(axes) == len(starts) == len(ends), ArgumentError, "it needs one start and one end for each axis")
    x, dropped = input, [normalize_axis(axis, input.ndim) for axis in decrease_axis]
    for axis, start, end in zip([normalize_axis(axis, x.ndim) for axis in axes], starts, ends, strict=True):
        if axis in dropped:
            x = part(x, axis, start + x.dims[axis] if isinstance(start, int) and start < 0 else start, 1)
        else:
            x = part(x, axis, *slice_range(start, end, x.dims[axis]))
    return prim.reshape(x, shape=tuple(dim for axis, dim in enumerate(x.dims) if axis not in dropped))

"""Making sparse tensors, taking them apart, and moving their entries."""

from functools import reduce

from newir import _C_ops as ops
from newir.ops.manipulation import slice_range
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.settings import optional_dtype
from newir.translator.sparse import Sparse, as_handle, to_dense, true_places
from newir.translator.table import Respelling, respells
from newir_core.ir import Dim, Value
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_same_dims, normalize_axis, product
from newir_core.utils.errors import DTypeError, ShapeError, UnsupportedError, enforce


@transcribes("sparse_sparse_coo_tensor")
def coo_tensor(op: LegacyOp) -> Value:
    indices, values, dims = op.input("indices"), op.input("values"), tuple(op.attr("shape"))
    enforce(min(dims, default=0) > 0, UnsupportedError, "its shape is {}, and it needs every size", list(dims))
    enforce(indices.dtype.kind == "i", DTypeError, "indices must be integers, not {}", indices.type)
    rank = len(dims) + 1 - values.ndim
    fits = indices.ndim == 2 and 0 < rank <= len(dims)
    fits = fits and assume_same_dims((indices.dims[0], *values.dims), (rank, indices.dims[1], *dims[rank:]))
    enforce(fits, ShapeError, "the indices {} and the values {} do not suit {}", indices.type, values.type, list(dims))
    count = indices.dims[1]
    indices = indices if indices.dims[0] == rank else with_shape(indices, (rank, count))
    return as_handle(Sparse(indices, with_shape(values, (count, *dims[rank:])), dims))


@transcribes("sparse_to_sparse_coo")
def from_dense(op: LegacyOp) -> Value:
    x, rank = op.input("x"), op._size("sparse_dim")
    enforce(rank <= x.ndim, ShapeError, "{} does not have {} axes", x.type, rank)
    is_kept = ops.any(x != 0, range(rank, x.ndim)) if rank < x.ndim else x != 0
    indices = ops.transpose(ops.nonzero(is_kept), [1, 0])
    return as_handle(Sparse(indices, ops.index_get(x, [indices[axis] for axis in range(rank)]), x.dims, True))


@transcribes("sparse_to_dense")
def dense(op: LegacyOp) -> Value:
    return to_dense(op._sparse("x"))


@transcribes("sparse_values")
def values(op: LegacyOp) -> Value:
    x = op._sparse("x")
    return x.values[0] if x.is_total else x.values


@transcribes("sparse_indices")
def indices(op: LegacyOp) -> Value:
    x = op._sparse("x")
    return ops.cast(ops.stack(x.coordinates()), x.indices.dtype)


@transcribes("sparse_coalesce")
def coalesce(op: LegacyOp) -> Value:
    return as_handle(op._sparse("x").coalesced())


@transcribes("sparse_cast")
def cast(op: LegacyOp) -> Value:
    x = op._sparse("x")
    if dtype := optional_dtype(op, "index_dtype"):
        enforce(dtype.kind == "i", DTypeError, "indices must be integers, not {}", dtype.name)
        x = x._replace(indices=ops.cast(ops.stack(x.coordinates()), dtype))
    return as_handle(x.with_values(ops.cast(x.values, optional_dtype(op, "value_dtype") or x.values.dtype)))


@transcribes("sparse_transpose")
def transpose(op: LegacyOp) -> Value:
    x = op._sparse("x")
    perm = [normalize_axis(axis, len(x.dims)) for axis in op.attr("perm")]
    enforce(sorted(perm) == [*range(len(x.dims))], ShapeError, "{} is no order of the axes of {}", perm, list(x.dims))
    enforce(
        max(perm[: x.rank]) < x.rank, UnsupportedError, "it swaps a sparse axis with a dense one, which Paddle cannot"
    )
    indices = ops.stack([x.indices[axis] for axis in perm[: x.rank]])
    values = ops.transpose(x.values, [0, *(axis + 1 - x.rank for axis in perm[x.rank :])])
    return as_handle(Sparse(indices, values, tuple(x.dims[axis] for axis in perm)))


@transcribes("sparse_reshape")
def reshape(op: LegacyOp) -> Value:
    x, shape = op._sparse("x"), op.numbers("shape", "ShapeTensorList", "ShapeTensor")
    sizes = [require_known(size or x.dims[axis], "a sparse tensor's size") for axis, size in enumerate(shape)]
    total = require_known(product(x.dims), "a sparse tensor's size")
    dims: list[Dim] = [total // product([n for n in sizes if n != -1]) if size == -1 else size for size in sizes]
    fits = sizes.count(-1) <= 1 and min(sizes) >= -1 and product(dims) == total
    enforce(fits, ShapeError, "{} cannot be reshaped to {}", list(x.dims), shape)
    rank = len(dims) - len(x.dims) + x.rank
    fits = rank > 0 and product(dims[:rank]) == product(x.grid)
    enforce(fits, UnsupportedError, "it changes the number or the total size of the dense axes, which Paddle cannot")
    values = with_shape(x.values, (x.values.dims[0], *dims[rank:]))
    return as_handle(x.with_entries(x.keys(), values, tuple(dims[:rank]), x.is_coalesced))


@transcribes("sparse_slice")
def sliced(op: LegacyOp) -> Value:
    x = op._sparse("x")
    settings = (op.numbers(x, f"{x.title()}TensorList", f"{x.title()}Tensor") for x in ("axes", "starts", "ends"))
    coordinates, grid, values = x.coordinates(), list(x.grid), x.values
    for axis, start, end in zip(*settings, strict=True):
        if (axis := normalize_axis(axis, len(x.dims))) < x.rank:
            first, grid[axis] = slice_range(start, end, grid[axis])
            coordinates[axis] = coordinates[axis] - first
        else:
            values = ops.slice(values, [axis + 1 - x.rank], [start], [end])
    is_inside = ((place >= 0) & (place < size) for place, size in zip(coordinates, grid, strict=True))
    kept = true_places(reduce(ops.logical_and, is_inside))
    indices = ops.cast(ops.gather(ops.stack(coordinates), kept, 1), x.indices.dtype)
    return as_handle(Sparse(indices, ops.gather(values, kept), (*grid, *values.dims[1:]), x.is_coalesced))


respells(
    {
        **{f"{name}_coo_sp": Respelling(f"sparse_{name}", "x") for name in ("cast", "transpose", "values")},
        **{f"{name}_sp": Respelling(f"sparse_{name}", "x") for name in ("coalesce", "indices")},
        "coo_to_dense_sp": Respelling("sparse_to_dense", "x"),
        "dense_to_coo_sp": Respelling("sparse_to_sparse_coo", "x"),
        "reshape_coo_sp": Respelling("sparse_reshape", "x ShapeTensor"),
        "slice_coo_sp": Respelling("sparse_slice", "x StartsTensor EndsTensor"),
        "sparse_coo_tensor_sp": Respelling("sparse_sparse_coo_tensor", "values indices"),
    }
)

"""Arithmetic on sparse tensors. A function of one tensor sees only its stored values, whatever it would make of 0."""

from functools import partial

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, Outputs, by_slot, transcribes
from newir.translator.settings import optional_dtype
from newir.translator.sparse import Sparse, as_handle, distinct_keys, keys_of, pooled, to_dense
from newir.translator.table import Respelling, renames, respells
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims, normalize_axis, product, with_dim
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_UNARY = """
    abs acos acosh asin asinh atan atanh expm1 leaky_relu log1p pow relu relu6 scale sin sinh sqrt square tan tanh
""".split()
_DENSE_TYPES = {name: name for name in _UNARY} | {"isnan": "isnan_v2"}
_BINARY = "add", "subtract", "multiply", "divide"
_NORM_INPUTS = {"x": "X", "mean": "Mean", "variance": "Variance", "scale": "Scale", "bias": "Bias"}
_NORM_OUTPUTS = {"out": "Y", "mean_out": "MeanOut", "variance_out": "VarianceOut"}


def _on_values(op: LegacyOp, type: str, slots: dict[str, str]) -> tuple[Sparse, Outputs]:
    """Its input x, and what a dense op makes of that one's values."""
    x = op._sparse("x")
    op._inputs = {**op._inputs, "x": [x.values]}
    return x, op._transcribe_as(type, TRANSCRIBERS[type], slots, {})


def _unary(type: str, op: LegacyOp) -> Value:
    x, outputs = _on_values(op, type, {"x": "X"})
    return as_handle(x.with_values(by_slot(outputs, ["Out"])["Out"][0]))


def _quotient(x: Value, y: Value) -> Value:
    return ops.divide(x, y) if x.dtype.kind in "fc" else ops.trunc_divide(x, y)


@transcribes("sparse_divide_scalar")
def divide_by_number(op: LegacyOp) -> Value:
    x = op._sparse("x")
    return as_handle(x.with_values(_quotient(x.values, ops.full([], op.attr("scalar"), x.values.dtype))))


@transcribes("sparse_batch_norm", "sparse_sync_batch_norm")
def batch_norm(op: LegacyOp) -> Outputs:
    x, outputs = _on_values(op, "batch_norm", _NORM_INPUTS)
    dense = by_slot(outputs, [])
    enforce("sync" not in op.type or "MeanOut" not in dense, UnsupportedError, "it takes statistics over all ranks")
    results = {slot: dense[other][0] for slot, other in _NORM_OUTPUTS.items() if other in dense}
    return results | {"out": as_handle(x.with_values(results["out"]))}


def _check_alike(x: Sparse, y: Sparse) -> None:
    fits = x.rank == y.rank and x.dims == y.dims
    enforce(fits, ShapeError, "the sparse tensors {} and {} differ in shape or sparse axes", list(x.dims), list(y.dims))


def _merged(name: str, x: Sparse, y: Sparse) -> Sparse:
    """The result has an entry wherever either of them has one."""
    _check_alike(x, y)
    if x.indices is y.indices or (x.is_total and y.is_total):
        return x.with_values(getattr(ops, name)(x.values, y.values))
    keys, places = distinct_keys(ops.concat([x.keys(), y.keys()]))
    parts = zip((x, y), ops.split(places, [x.values.dims[0], y.values.dims[0]]), strict=True)
    return x.with_entries(keys, getattr(ops, name)(*(pooled(z.values, at, keys.dims[0]) for z, at in parts)), x.grid)


@transcribes("sparse_add", "sparse_subtract", "sparse_multiply")
def binary(op: LegacyOp) -> Value:
    x = op._sparse("x")
    if op.type != "sparse_add" or op._has_sparse("y") or op.input("y").ndim != 1:
        return as_handle(_merged(op.type.removeprefix("sparse_"), x, op._sparse("y")))
    bias = op.input("y")
    enforce(x.values.ndim > 1, UnsupportedError, "it adds a vector to a tensor without a dense axis")
    return as_handle(x.with_values(x.values + ops.expand(bias, x.values.dims[-1:])))


@transcribes("sparse_divide")
def divide(op: LegacyOp) -> Value:
    """As 0 / 0 is not 0, the result has an entry at every place."""
    x, y = op._sparse("x"), op._sparse("y")
    _check_alike(x, y)
    count = product(x.grid)
    values = with_shape(_quotient(to_dense(x.coalesced()), to_dense(y.coalesced())), (count, *x.values.dims[1:]))
    return as_handle(x.with_entries(ops.progression(0, 1, count, int64), values, x.grid))


def _lines(x: Sparse, axis: int) -> tuple[Value, Value]:
    """`distinct_keys` in the grid that has a size of 1 on this sparse axis."""
    coordinates = x.coordinates()
    coordinates[axis] = coordinates[axis] * 0
    return distinct_keys(keys_of(coordinates, with_dim(x.grid, axis, 1)))


@transcribes("sparse_softmax")
def softmax(op: LegacyOp) -> Value:
    """Places without an entry take no part."""
    x = op._sparse("x")
    if (axis := normalize_axis(op.attr("axis", -1), len(x.dims))) >= x.rank:
        return as_handle(x.with_values(ops.softmax(x.values, axis + 1 - x.rank)))
    keys, lines = _lines(x, axis)
    powers = ops.exp(x.values - ops.gather(pooled(ops.stop_gradient(x.values), lines, keys.dims[0], "maximum"), lines))
    return as_handle(x.with_values(powers / ops.gather(pooled(powers, lines, keys.dims[0]), lines)))


@transcribes("sparse_sum")
def total(op: LegacyOp) -> Value:
    """The last sparse axis stays, with a size of 1."""
    x, axes = op._sparse("x"), op.numbers("axis", "AxisTensorList", "AxisTensor", default=[])
    dtype, keeps = optional_dtype(op), op.attr("keepdim", False)
    enforce(len(axes) < 2, UnsupportedError, "it has several axes, of which Paddle's kernel sums only the first")
    if not axes:
        rank, dims = (x.rank, (1,) * len(x.dims)) if keeps else (1, (1,))
        values = with_shape(ops.sum(x.values, (), dtype), dims[rank - 1 :])
        return as_handle(Sparse(ops.full([rank, 1], 0, x.indices.dtype), values, dims, True, is_total=not keeps))
    if (axis := normalize_axis(axes[0], len(x.dims))) >= x.rank:
        return as_handle(x.with_values(ops.sum(x.values, [axis + 1 - x.rank], dtype, keeps)))
    keys, lines = _lines(x, axis)
    grid = with_dim(x.grid, axis, 1) if keeps or x.rank == 1 else (*x.grid[:axis], *x.grid[axis + 1 :])
    return as_handle(
        x.with_entries(keys, ops.cast(pooled(x.values, lines, keys.dims[0]), dtype or x.values.dtype), grid)
    )


def _check_factors(x: Sparse, y: Sparse | Value) -> None:
    fits = x.rank == len(x.dims) == len(y.dims) > 1 and assume_same_dims((*x.dims[:-2], x.dims[-1]), y.dims[:-1])
    enforce(fits, ShapeError, "the sparse matrices {} cannot be multiplied by {}", list(x.dims), list(y.dims))


def _rows_and_partners(x: Sparse) -> tuple[Value, Value]:
    """For each entry, its row and the row that it meets in the other factor. Both count through the batch."""
    *batch, row, column = x.coordinates()
    return keys_of([*batch, row], x.dims[:-1]), keys_of([*batch, column], (*x.dims[:-2], x.dims[-1]))


def _times_dense(x: Sparse, y: Value) -> Value:
    _check_factors(x, y)
    (rows, partners), width = _rows_and_partners(x), y.dims[-1]
    terms = x.values[:, None] * ops.gather(with_shape(y, (product(x.dims[:-2]) * x.dims[-1], width)), partners)
    return with_shape(pooled(terms, rows, product(x.dims[:-1])), (*x.dims[:-1], width))


def _times_sparse(x: Sparse, y: Sparse) -> Sparse:
    """There is a term for each entry of x and each entry in the row of y that it meets."""
    _check_factors(x, y)
    enforce(y.rank == x.rank, ShapeError, "its second factor has a dense axis")
    y, (rows, partners), width = y.coalesced(), _rows_and_partners(x), y.dims[-1]
    starts, ends = (ops.searchsorted(y.keys(), (partners + n) * width) for n in (0, 1))
    left = ops.repeat_interleave_with_tensor_index(ops.progression(0, 1, rows.dims[0], int64), ends - starts)
    right = ops.progression(0, 1, left.dims[0], int64) + ops.gather(ends - ops.cumsum(ends - starts), left)
    keys = ops.gather(rows, left) * width + ops.gather(y.coordinates()[-1], right)
    terms = ops.gather(x.values, left) * ops.gather(y.values, right)
    return x.with_entries(keys, terms, (*x.dims[:-1], width), is_coalesced=False).coalesced()


@transcribes("sparse_mv")
def times_vector(op: LegacyOp) -> Value:
    return _times_dense(op._sparse("x"), op.input("vec")[..., None])[..., 0]


@transcribes("sparse_matmul")
def matmul(op: LegacyOp) -> Value:
    if op._has_sparse("y"):
        return as_handle(_times_sparse(op._sparse("x"), op._sparse("y")))
    return _times_dense(op._sparse("x"), op.input("y"))


@transcribes("sparse_addmm")
def addmm(op: LegacyOp) -> Value:
    alpha, beta = op.attr("alpha", 1.0), op.attr("beta", 1.0)
    if not op._has_sparse("y"):
        return op.input("input") * beta + _times_dense(op._sparse("x"), op.input("y")) * alpha
    terms = (op._sparse("input"), beta), (_times_sparse(op._sparse("x"), op._sparse("y")), alpha)
    return as_handle(_merged("add", *(x.with_values(x.values * factor) for x, factor in terms)))


renames({f"sparse_{name}": partial(_unary, type) for name, type in _DENSE_TYPES.items()})
respells(
    {
        **{f"{name}_coo_sp": Respelling(f"sparse_{name}", "x") for name in (*_DENSE_TYPES, "divide_scalar", "softmax")},
        **{f"{name}_coo_coo_sp": Respelling(f"sparse_{name}", "x y") for name in (*_BINARY, "matmul")},
        **{f"{name}_coo_dense_sp": Respelling(f"sparse_{name}", "x y") for name in ("add", "matmul")},
        **{f"addmm_coo_{kind}_sp": Respelling("sparse_addmm", "input x y") for kind in ("coo", "dense")},
        **{
            f"{name}_sp": Respelling(
                f"sparse_{name}", " ".join(_NORM_INPUTS), {"data_format": "data_layout"}, " ".join(_NORM_OUTPUTS)
            )
            for name in ("batch_norm", "sync_batch_norm")
        },
        "mv_coo_sp": Respelling("sparse_mv", "x vec"),
        "sum_coo_sp": Respelling("sparse_sum", "x AxisTensor"),
    }
)

"""Sparse tensors during translation. A variable that is one holds a handle, whose op names the tensors behind it.

An entry's key is its row-major position in the grid of the sparse axes. Nothing here is as large as that grid.
"""

from collections.abc import Sequence
from typing import NamedTuple

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir_core.ir import Dialect, Dim, Dims, OpDefinition, Value, current_builder, tensor_type
from newir_core.ir.shapes import product
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import UnsupportedError, enforce

_COO = Dialect("sparse").define("coo", OpDefinition("Indices and their values.", operand_count=2, result_count=1))
_HANDLE = tensor_type((0,), bool_)
_MAX_GRID = 2**62


class Sparse(NamedTuple):
    """`indices` has a column for each row of `values`, and is checked where it is read. `dims` is the dense shape.

    It `is_coalesced` if its keys are known to rise. If it `is_total`, a program sees its one value without an axis.
    """

    indices: Value
    values: Value
    dims: Dims
    is_coalesced: bool = False
    is_total: bool = False

    @property
    def rank(self) -> int:
        """How many of the axes are sparse. They come first."""
        return self.indices.shape[0]

    @property
    def grid(self) -> Dims:
        return self.dims[: self.rank]

    def coordinates(self) -> list[Value]:
        indices = ops.cast(self.indices, int64)
        return [ops.checked_indices(indices[axis], size) for axis, size in enumerate(self.grid)]

    def keys(self) -> Value:
        return keys_of(self.coordinates(), self.grid)

    def with_values(self, values: Value) -> "Sparse":
        return self._replace(values=values, dims=(*self.grid, *values.dims[1:]))

    def with_entries(self, keys: Value, values: Value, grid: Dims, is_coalesced: bool = True) -> "Sparse":
        """Another tensor, with indices of the same dtype."""
        rows = [keys // product(grid[axis + 1 :]) % size for axis, size in enumerate(grid)]
        return Sparse(ops.cast(ops.stack(rows), self.indices.dtype), values, (*grid, *values.dims[1:]), is_coalesced)

    def coalesced(self, combine: str = "add") -> "Sparse":
        """With its entries in order. Those at one place are combined as in `pooled`."""
        if self.is_coalesced:
            return self
        keys, places = distinct_keys(self.keys())
        return self.with_entries(keys, pooled(self.values, places, keys.dims[0], combine), self.grid)


def is_sparse(x: Value) -> bool:
    return x.type is _HANDLE and x.defining_op is not None and x.defining_op.name == _COO


def as_handle(x: Sparse) -> Value:
    size = product(x.grid)
    enforce(not isinstance(size, int) or size < _MAX_GRID, UnsupportedError, "its grid has 2 ** 62 places or more")
    largest = max((size for size in x.grid if isinstance(size, int)), default=0)
    fits = largest <= 2 ** (8 * x.indices.dtype.itemsize - 1)
    enforce(fits, UnsupportedError, "indices of {} cannot reach a size of {}", x.indices.dtype.name, largest)
    attrs = {"dims": x.dims, "is_coalesced": x.is_coalesced, "is_total": x.is_total}
    return current_builder().create(_COO, x[:2], attrs, [_HANDLE]).result()


def contents(handle: Value) -> Sparse:
    op = handle.defining_op
    if op is None or not is_sparse(handle):
        is_known = not op or not op.name.startswith("legacy.")
        enforce(is_known, UnsupportedError, "its sparse tensor comes from another gap")
        raise UnsupportedError("it needs a sparse tensor that the program makes, since none can be fed or loaded")
    return Sparse(op.operand(0), op.operand(1), tuple(op.attr("dims")), op.attr("is_coalesced"), op.attr("is_total"))


def keys_of(coordinates: Sequence[Value], grid: Dims) -> Value:
    keys = coordinates[0]
    for coordinate, size in zip(coordinates[1:], grid[1:], strict=True):
        keys = keys * size + coordinate
    return keys


def distinct_keys(keys: Value) -> tuple[Value, Value]:
    """Each key once and in order, and the place of every key among those."""
    distinct, _, places, _ = ops.distinct(keys, 0, True)
    return distinct, places


def pooled(rows: Value, places: Value, count: Dim, combine: str = "add") -> Value:
    """`count` rows, to which these go by "add", "maximum", or "assign", where the last one stays."""
    start = ops.full([count, *rows.dims[1:]], float("-inf") if combine == "maximum" else 0, rows.dtype)
    if combine == "add":
        return ops.index_put(start, [places], rows, True)
    return ops.put_rows(start, places, rows, combine)


def true_places(flags: Value) -> Value:
    places = ops.nonzero(flags)
    return with_shape(places, places.dims[:1])


def to_dense(x: Sparse) -> Value:
    """Of several entries at one place the last counts, as in Paddle's CPU kernel."""
    x = x.coalesced("assign")
    return with_shape(pooled(x.values, x.keys(), product(x.grid)), x.dims)

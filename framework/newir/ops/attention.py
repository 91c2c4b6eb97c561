"""The parts of attention that lie between its two matrix products, and its masks."""

from functools import reduce
from math import inf

from newir.ops.creation import positions
from newir.ops.elementwise import cast, with_rank
from newir.ops.embedding import flat_ids
from newir.ops.linalg import swap_last_axes
from newir.ops.manipulation import part, split_with_num
from newir.ops.record import op
from newir.ops.softmax import along, precise
from newir_cinn import prim
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_same_dims, product
from newir_core.ir.types import float32, int64
from newir_core.utils.errors import ShapeError, enforce

_FAR = 2**40


@op()
def attention_weights(scores: Value, scale: Value, mask: Value | None = None, causal: bool = False) -> Value:
    """The softmax of scaled scores over the keys that each query may see. A query that may see none gets zeros.

    A floating-point mask is added, and another one is true where a key may be seen.
    """
    wide = precise(scores)
    wide *= cast(scale, wide.dtype)
    if mask is not None:
        enforce(mask.ndim <= scores.ndim, ShapeError, "the mask {} does not fit the scores {}", mask.type, scores.type)
        if mask.dtype.kind == "f":
            wide += cast(mask, wide.dtype)
        else:
            wide = prim.select(with_rank(cast(mask, "bool"), scores.ndim), wide, -inf)
    if causal:
        queries, keys = _grid(scores.dims[-2], scores.dims[-1], scores.ndim)
        wide = prim.select(prim.less_equal(keys, queries), wide, -inf)
    largest = along(wide, "maximum", -1)
    powers = prim.exp(wide - prim.select(prim.equal(largest, -inf), 0, largest))
    return cast(powers * (1 / prim.maximum(along(powers, "add", -1), 1)), scores.dtype)


@attention_weights.define_gradient
def _(scale: Value, mask: Value | None, out: Value, out_grad: Value) -> tuple[Value, None, Value | None]:
    shares, upstream = precise(out), precise(out_grad)
    slopes = shares * (upstream - along(upstream * shares, "add", -1))
    mask_grad = None
    if mask is not None and mask.dtype.kind == "f":
        spread = tuple(axis for axis, dim in enumerate(with_rank(mask, out.ndim).dims) if dim == 1)
        mask_grad = cast(prim.reshape(prim.reduce(slopes, combine="add", axes=spread), shape=mask.dims), mask.dtype)
    return cast(slopes * cast(scale, slopes.dtype), out.dtype), None, mask_grad


def _grid(queries: Dim, keys: Dim, rank: int) -> tuple[Value, Value]:
    return positions(queries, rank - 2, rank), positions(keys, rank - 1, rank)


def _within(x: Value, low: Value | Dim, high: Value | Dim) -> Value:
    return prim.multiply(prim.less_equal(low, x), prim.less(x, high))


def _in_band(offsets: Value, before: int | None, after: int | None) -> Value:
    return _within(offsets, -_FAR if before is None else -before, _FAR if after is None else after + 1)


@op()
def band_mask(queries: Dim, keys: Dim, before: int | None, after: int | None) -> Value:
    """True for the keys from `before` a query's place to `after` it. The last query's place is that of the last key."""
    rows, columns = _grid(queries, keys, 2)
    return _in_band(prim.subtract(columns - rows, keys - queries), before, after)


@op()
def packed_mask(
    query_starts: Value,
    query_lengths: Value,
    key_starts: Value,
    key_lengths: Value,
    queries: Dim,
    keys: Dim,
    before: int | None,
    after: int | None,
) -> Value:
    """A `band_mask` for each pair of sequences in two rows of them, and false between different pairs."""
    spans = query_starts, query_lengths, key_starts, key_lengths
    top, height, left, width = (prim.reshape(flat_ids(x), shape=(product(x.dims), 1, 1)) for x in spans)
    rows, columns = positions(queries, 1, 3) - top, positions(keys, 2, 3) - left
    is_inside = prim.multiply(_within(rows, 0, height), _within(columns, 0, width))
    is_seen = prim.multiply(is_inside, _in_band(columns - rows - (width - height), before, after))
    return prim.reshape(prim.less(0, along(cast(is_seen, float32), "add", 0)), shape=(queries, keys))


@op(fixed=["bounds"])
def row_range_mask(bounds: Value, queries: Dim, causal: bool) -> Value:
    """False in one or two ranges of rows of each column. `bounds` is [batch, heads, keys, 1, 2 or 4].

    It holds each range's start and end, or else the start of a last range and, unless `causal`, the end of a first.
    """
    ranges = 1 if causal else 2
    fits = bounds.ndim == 4 and bounds.dtype.kind == "i" and bounds.dims[3] in (ranges, 2 * ranges)
    enforce(fits, ShapeError, "it needs {} or {} integers for each key, not {}", ranges, 2 * ranges, bounds.type)
    rows, has_ends = positions(queries, 2, 4), bounds.dims[3] != ranges
    edges = split_with_num(swap_last_axes(cast(bounds, int64)), ranges * (1 + has_ends), 2)
    pairs = zip(edges[::2], edges[1::2], strict=True) if has_ends else [(edges[0], queries), (0, edges[-1])][:ranges]
    return prim.equal(reduce(prim.add, [_within(rows, start, end) for start, end in pairs]), False)


@op()
def csr_mask(offsets: Value, columns: Value, keys: Dim) -> Value:
    """True at the entries of sparse matrices, each given by its rows' offsets into its list of columns."""
    fits = offsets.ndim == columns.ndim > 0 and assume_same_dims(offsets.dims[:-1], columns.dims[:-1])
    enforce(fits, ShapeError, "the offsets {} do not fit the columns {}", offsets.type, columns.type)
    count, queries, entries = product(offsets.dims[:-1]), offsets.dims[-1] - 1, columns.dims[-1]
    ends = part(prim.reshape(flat_ids(offsets), shape=(count, 1, queries + 1)), 2, 1, queries)
    rows = along(cast(prim.less_equal(ends, positions(entries, 1, 3)), int64), "add", 2)  # unused entries get one more
    ids = prim.reshape(prim.check_indices(flat_ids(columns), size=keys), shape=rows.dims)
    places = flat_ids(prim.multiply(prim.multiply(positions(count, 0, 3), queries + 1) + rows, keys) + ids)
    ones = prim.full(shape=places.dims, value=1, dtype=float32)
    hits = prim.scatter_add(ones, places, axis=0, size=count * (queries + 1) * keys)
    return prim.less(0, part(prim.reshape(hits, shape=(*offsets.dims, keys)), offsets.ndim - 1, 0, queries))

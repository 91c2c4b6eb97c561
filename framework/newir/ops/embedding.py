"""Tables that integer ids look up, and other encodings of ids."""

from newir.ops.creation import arange
from newir.ops.elementwise import cast, with_rank
from newir.ops.record import op
from newir.ops.softmax import along, precise
from newir_cinn import prim
from newir_core.ir import Dim, DType, Value
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import float32, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def flat_ids(x: Value) -> Value:
    enforce(x.dtype.kind in "iu", DTypeError, "the ids must be integers, not {}", x.type)
    return prim.reshape(cast(x, int64), shape=(product(x.dims),))


def look_up(table: Value, ids: Value) -> Value:
    """The rows of a table at ids of any shape, which must all be in range."""
    rows = prim.take(table, prim.check_indices(flat_ids(ids), size=table.dims[0]), axis=0)
    return prim.reshape(rows, shape=(*ids.dims, *table.dims[1:]))


def _last(x: Value) -> Value:
    return prim.reshape(x, shape=(*x.dims, 1))


def _uses(ids: Value, rows: Dim) -> Value:
    """How often each row is named, as a column."""
    return prim.scatter_add(prim.full(shape=(*ids.dims, 1), value=1, dtype=float32), ids, axis=0, size=rows)


@op()
def embedding(x: Value, weight: Value, padding_idx: int = -1, scale_grad_by_freq: bool = False) -> Value:
    """The rows of `weight` that x names. The row `padding_idx` reads as zeros; -1 means that there is none."""
    enforce(weight.ndim == 2, ShapeError, "the table must be a matrix, not {}", weight.type)
    rows = look_up(weight, x)
    return rows if padding_idx == -1 else prim.select(prim.equal(_last(cast(x, int64)), padding_idx), 0, rows)


@embedding.define_gradient
def _(x: Value, weight: Value, out_grad: Value, padding_idx: int, scale_grad_by_freq: bool) -> tuple[None, Value]:
    ids, (count, width) = flat_ids(x), weight.dims
    rows = prim.reshape(out_grad if out_grad.dtype.kind == "c" else precise(out_grad), shape=(*ids.dims, width))
    if padding_idx != -1:
        rows = prim.select(prim.equal(_last(ids), padding_idx), 0, rows)
    total = prim.scatter_add(rows, ids, axis=0, size=count)
    return None, cast(total / prim.maximum(_uses(ids, count), 1) if scale_grad_by_freq else total, weight.dtype)


@op()
def embedding_renorm(x: Value, weight: Value, max_norm: float, norm_type: float = 2.0) -> Value:
    """The table, with the rows that x names scaled down to a norm of at most `max_norm`."""
    enforce(max_norm > 0 and norm_type > 0, ArgumentError, "it needs a positive max_norm and norm_type")
    wide = precise(weight)
    norms = prim.pow(along(prim.pow(prim.absolute(wide), norm_type), "add", 1), 1 / norm_type)
    uses = _uses(prim.check_indices(flat_ids(x), size=weight.dims[0]), weight.dims[0])
    factors = prim.select(prim.less(max_norm, norms), max_norm / (norms + 1e-7), 1)
    return cast(prim.select(prim.less(0, uses), wide * factors, wide), weight.dtype)


def _counting(x: Value, size: Dim, beyond_largest: int) -> Value:
    """0, 1, 2 and so on along a new last axis of x. A size of -1 follows from x's largest element."""
    if size == -1:
        numbers = arange(0, prim.reshape(along(flat_ids(x), "maximum", 0), shape=()) + beyond_largest, 1, int64)
    else:
        numbers = prim.iota(size=size)
    return with_rank(numbers, x.ndim + 1)


@op()
def one_hot(x: Value, num_classes: Dim = -1) -> Value:
    """A new last axis of float32, with 1 at each id and 0 elsewhere. With -1 classes, the largest id is the last."""
    classes = _counting(x, num_classes, 1)
    ids = prim.reshape(prim.check_indices(flat_ids(x), size=classes.dims[-1]), shape=(*x.dims, 1))
    return cast(prim.equal(ids, classes), float32)


@op()
def sequence_mask(x: Value, max_len: Dim = -1, out_dtype: DType = int64) -> Value:
    """A new last axis that starts with as many ones as each length says. With -1, it is as long as the longest."""
    lengths = cast(x, int64)
    return cast(prim.less(_counting(lengths, max_len, 0), _last(lengths)), out_dtype)


@op()
def label_smooth(label: Value, prior_dist: Value | None = None, epsilon: float = 0.1) -> Value:
    """A blend of the labels with `epsilon` of a prior over their last axis, or of the uniform one."""
    enforce(0 <= epsilon <= 1, ArgumentError, "epsilon must be in [0, 1], not {}", epsilon)
    enforce(label.ndim and label.dtype.kind == "f", DTypeError, "it needs floating-point shares, not {}", label.type)
    classes = label.dims[-1]
    if prior_dist is None:
        return label * (1 - epsilon) + epsilon / prim.full(shape=(), value=classes, dtype=label.dtype)
    fits = assume_equal(product(prior_dist.dims), classes)
    enforce(fits, ShapeError, "{} does not have one share for each class of {}", prior_dist.type, label.type)
    return label * (1 - epsilon) + prim.reshape(prior_dist, shape=(classes,)) * epsilon


@op()
def gather_tree(ids: Value, parents: Value) -> Value:
    """Each beam's whole sequence, traced back through its parents. All three are [steps, batch, beams]."""
    return prim.gather_tree(ids, parents)

"""Reads and writes the tensors in which PaddleNLP keeps an entry or a row for each sequence.

Such a tensor may have more of them than there are sequences in the step. Too few are an error.
"""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.transcribers.language_models import counting
from newir.translator.transcribers.prompt_packing import rows_or_zeros, size_as_tensor
from newir_core.ir import Dim, Value
from newir_core.ir.types import bool_, int64


def first(op: LegacyOp, slot: str, count: Dim) -> Value:
    """The entries of so many sequences."""
    return ops.gather(ops.reshape(op.input(slot), [-1]), counting(count))


def over_first(old: Value, new: Value) -> Value:
    """`old` with new entries for its first sequences."""
    entries = ops.reshape(old, [-1])
    return with_shape(ops.scatter(entries, counting(new.dims[0]), ops.cast(new, old.dtype)), old.dims)


def updated(op: LegacyOp, **entries: Value) -> dict[str, Value]:
    """The outputs that replace these inputs."""
    return {f"{slot}_out": over_first(op.input(slot), x) for slot, x in entries.items()}


def _spread(x: Value | int, like: Value) -> Value:
    return ops.flatten(ops.expand(x if isinstance(x, Value) else ops.full((), x, int64), like.dims))


def put_in_rows(old: Value, places: Value | int, new: Value, is_written: Value | None = None) -> Value:
    """`old` with a row of `new` elements at some places of each of its first rows. A place outside is an error."""
    (rows, length), owners = old.dims, _spread(counting(new.dims[0])[:, None], new)
    is_written = _spread(ops.full((), True, bool_) if is_written is None else is_written, new)
    columns = rows_or_zeros(counting(length), ops.cast(_spread(places, new), int64), is_written)
    targets = rows_or_zeros(counting(rows), owners, is_written) * size_as_tensor(length) + columns
    with_spare = ops.concat([ops.full([1], 0, old.dtype), ops.flatten(old)])
    elements = ops.scatter(with_spare, ops.where(is_written, targets + 1, 0), ops.flatten(ops.cast(new, old.dtype)))
    return with_shape(elements[1:], old.dims)


def is_among(tokens: Value, listed: Value) -> Value:
    return ops.any(tokens[..., None] == listed, [-1])

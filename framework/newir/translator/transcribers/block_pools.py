"""Caches that are pools of blocks, [blocks, heads, places, width], with a table of each sequence's blocks."""

from collections.abc import Callable
from functools import partial

from newir import _C_ops as ops
from newir.translator.transcribers.decoder_stack import Cache, attended
from newir.translator.transcribers.language_models import below, counting, widened
from newir.translator.transcribers.transformers import packed_places
from newir_core.ir import Dim, Value
from newir_core.ir.types import int64

SWAP_HEADS, ZERO_LEVEL = [0, 2, 1, 3], 128


def written(pool: Value, tables: Value, owner: Value, place: Value, rows: Value) -> Value:
    """The pool with rows of [heads, width] at these places of these sequences. A place without a block raises."""
    blocks, heads, size, width = pool.dims
    entry = owner * tables.dims[1] + below(place // size, tables.dims[1])
    slots = below(ops.cast(ops.gather(ops.flatten(tables), entry), int64), blocks) * size + place % size
    entries = ops.scatter(ops.flatten(ops.transpose(pool, SWAP_HEADS), 0, 1), slots, ops.cast(rows, pool.dtype))
    return ops.transpose(ops.reshape(entries, [blocks, size, heads, width]), SWAP_HEADS)


def in_order(pool: Value, tables: Value) -> Value:
    """As [batch, heads, places, width]. Tables have -1 for the blocks that are not yet given out."""
    blocks = ops.gather(pool, ops.flatten(ops.where(tables < 0, 0, tables)))
    by_sequence = ops.reshape(blocks, [*tables.dims, *pool.dims[1:]])
    return widened(ops.flatten(ops.transpose(by_sequence, [0, 2, 1, 3, 4]), 2, 3))


def seen_before(queries: Value, keys: Value, end: Value, first: Value | None) -> Value:
    """Each sequence sees the places before its `end`. With a `first` place for its queries, it is causal."""
    places, steps = counting(keys.dims[2]), ops.unsqueeze(counting(queries.dims[2]), [1])
    is_seen = places < end[:, None, None, None]
    return is_seen if first is None else is_seen & (places <= first[:, None, None, None] + steps)


class PackedTokens:
    """The tokens of one call, end to end. Each has an `owner` among the sequences, and a `step` in that."""

    def __init__(self, offsets: Value, count: Dim) -> None:
        self._offsets = ops.cast(ops.flatten(offsets), int64)
        self.owner, self.step = packed_places(self._offsets, count)

    def padded(self, x: Value) -> Value:
        """From [tokens, heads, width] to [batch, heads, steps, width]."""
        return ops.transpose(ops.sequence_pad(x, self._offsets, ops.full([1], 0, x.dtype)), SWAP_HEADS)

    def packed(self, x: Value) -> Value:
        """From [batch, heads, steps, width] to [tokens, heads * width]."""
        rows = ops.flatten(ops.flatten(ops.transpose(x, SWAP_HEADS), 2), 0, 1)
        return ops.gather(rows, self.owner * x.dims[2] + self.step)

    def attended(self, query: Value, cache: Cache, scale: float, mask: Callable[..., Value]) -> Value:
        """As [tokens, heads * width]. `mask` is given the padded queries and the keys."""
        padded, (keys, values) = self.padded(query), cache
        return self.packed(attended(padded, keys, values, scale, mask(padded, keys)))

    def attended_before(self, query: Value, cache: Cache, scale: float, end: Value, first: Value | None) -> Value:
        mask = partial(seen_before, end=end, first=first)
        return self.attended(query, cache.before(end[:, None, None, None]), scale, mask)

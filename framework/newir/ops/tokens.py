"""Ops that turn text and tokens into ids."""

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.record import op
from newir.ops.segments import (
    checked_offsets,
    count_of,
    lengths_to_offsets,
    offsets_to_lengths,
    rows_at,
    rows_where,
    sums,
    tally,
    true_places,
    unroll,
)
from newir_cinn import prim
from newir_cinn.prim import tokens
from newir_cinn.prim.bloom import in_bloom_filter
from newir_core.ir import Value
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import float32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


@op()
def word_pieces(
    vocabulary: Value,
    texts: list[Value],
    do_lower_case: bool = False,
    is_split_into_words: bool = False,
    max_seq_len: int = 0,
    pad_to_max_seq_len: bool = False,
) -> tuple[Value, ...]:
    """BERT's token ids and segment ids. `texts` has UTF-8 bytes and their offsets, and then those of second halves.

    The vocabulary is bytes too: a uint64 count, and for each token its uint64 length, its text and an int32 id.
    """
    settings = {"lowers": do_lower_case, "by_character": is_split_into_words, "pads": pad_to_max_seq_len}
    return tokens.word_pieces.results(vocabulary, *texts, limit=max_seq_len, **settings)


@op()
def hash_rows(x: Value, num_hash: int = 1, mod_by: int = 100000) -> Value:
    """For each row of a matrix, its 64-bit xxHash with the seeds 0, 1 and so on, modulo `mod_by`."""
    lengths = prim.full(shape=x.dims[:1], value=x.dims[-1], dtype=int64)
    return tokens.hash_rows(x, lengths, seeds=tuple(range(num_hash)), bits=64, modulus=mod_by)


@op()
def pyramid_hash(
    x: Value,
    offsets: Value,
    table: Value,
    num_emb: int,
    space_len: int,
    rand_len: int,
    pyramid_layer: int = 2,
    white_list: Value | None = None,
    black_list: Value | None = None,
) -> tuple[Value, Value]:
    """A row for each run of 2 to `pyramid_layer` tokens, shortest first, and the offsets of each sequence's rows.

    A row is pieces of `rand_len` from the table, at the run's hashes. A sequence with no run gets a row of zeros.
    The lists are Paddle's Bloom filters: a run counts only if the white one has it and the black one does not.
    """
    fits = rand_len > 0 and num_emb % rand_len == 0 and pyramid_layer >= 2
    enforce(fits, ArgumentError, "it cannot make {} numbers from pieces of {}", num_emb, rand_len)
    fits = assume_equal(product(table.dims), space_len + rand_len)
    enforce(fits, ShapeError, "the table must hold {} numbers, not {}", space_len + rand_len, table.type)
    sizes = pyramid_layer - 1
    extra = positions(sizes, 1, 2) + 1
    counts = prim.maximum(offsets_to_lengths(checked_offsets(offsets, x.dims[0]))[:, None] - extra, 0)
    counts = prim.select(extra == 1, prim.maximum(counts, 1), counts)
    group, place = unroll(flat(counts))
    owner, length = group // sizes, group % sizes + 2
    first = rows_at(offsets, owner) + place
    runs = rows_where(length > 0, cast(flat(x), float32), first[:, None] + positions(pyramid_layer, 1, 2))
    is_kept = first + length <= rows_at(offsets, owner + 1)
    for stored, is_wanted in (white_list, True), (black_list, False):
        if stored is not None:
            is_kept = is_kept & prim.equal(in_bloom_filter(runs, length, stored), is_wanted)
    is_empty = prim.equal(rows_at(sums(cast(is_kept, int64), owner, count_of(offsets)), owner), 0)
    chosen = true_places(is_kept | (is_empty & prim.equal(length, 2) & prim.equal(place, 0)))
    runs, length, owner, is_kept = (rows_at(y, chosen) for y in (runs, length, owner, is_kept))
    starts = tokens.hash_rows(runs, length, seeds=tuple(range(0, num_emb, rand_len)), bits=32, modulus=space_len)
    places = prim.reshape(starts[:, :, None] + positions(rand_len, 2, 3), shape=(starts.dims[0], num_emb))
    return rows_where(is_kept, flat(table), places), lengths_to_offsets(tally(owner, count_of(offsets)))

"""What Paddle 1's DynamicRNN and its beam search do around a loop."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.ops.segments import count_of
from newir.ops.sequence_steps import joined_lengths, split_sequences
from newir.translator import arrays
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of, required_lod, without_lod
from newir.translator.registry import Outputs, transcribes
from newir.translator.transcribers.language_models import counting
from newir.translator.transcribers.tensor_arrays import on_arrays
from newir_core.ir import Value
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce


@transcribes("lod_rank_table")
def lod_rank_table(op: LegacyOp) -> Value:
    """The coarser levels divide the table's rows, so they are its LoD, and their number tells its level."""
    levels, level = required_lod(op.input("X")), op.attr("level", 0)
    enforce(0 <= level < len(levels), UnsupportedError, "it ranks level {} of a LoD with {}", level, len(levels))
    return ops.with_lod(ops.lod_rank_table(levels[level]), levels[:level])


@transcribes("max_sequence_len")
def max_sequence_len(op: LegacyOp) -> Value:
    return without_lod(op.input("RankTable")[:1, 1])


def _levels(op: LegacyOp) -> list[Value]:
    """Those of X. A gradient has those of the variable that it belongs to."""
    owner = op.optional_input("Owner")
    return lod_of(op.input("X") if owner is None else owner)


def _numbers_of(offsets: Value) -> Value:
    return counting(count_of(offsets))


def _chosen(x: Value, levels: Sequence[Value], numbers: Value) -> tuple[Value, list[Value]]:
    """These of x's coarsest sequences and their LoD, or these rows if there are no levels."""
    chosen = []
    for offsets, members in zip(levels, [*map(_numbers_of, levels[1:]), x], strict=False):
        numbers, lengths = ops.sequence_gather(members, offsets, numbers)
        chosen.append(ops.lengths_to_offsets(lengths))
    return numbers if levels else ops.gather(x, numbers), chosen


@transcribes("lod_tensor_to_array")
def lod_tensor_to_array(op: LegacyOp) -> Outputs:
    """A step has one member of each running sequence: a row, or a sequence of the next level."""
    x, ranks = op.input("X"), op.input("RankTable")
    finer = _levels(op)[len(lod_of(ranks)) + 1 :]
    if finer:
        enforce(op.output_count("LoDs") or op.inputs("Owner"), UnsupportedError, "its input's levels are not declared")
        order, steps = ops.sequences_to_steps(_numbers_of(finer[0]), ranks)
        data, table, *lods = split_sequences(*_chosen(x, finer, order), steps[:, 1])
    else:
        data, table = ops.sequences_to_steps(x, ranks)
        lods = [ops.full([0], 0, int64), ops.full([table.dims[0], 3], 0, int64)]
    return {
        "Out": arrays.as_handle(arrays.Packed(data, table, (None, *x.dims[1:]))),
        "LoDs": arrays.as_handle(arrays.Packed(ops.flatten(lods[0]), lods[1], (len(finer), None))),
    }


def _joined_levels(twin: Value | None) -> list[Value]:
    """The LoD of an array's concatenated elements."""
    if twin is None:
        return []
    lods = arrays.packed(arrays.contents(twin), int64, (0, None))
    enforce(lods.dims[0] is not None, UnsupportedError, "its steps differ in their levels of LoD")
    lengths = joined_lengths(arrays.joined(twin, 1, stack=False), lods.table[:, 2]) if lods.dims[0] else []
    return list(map(ops.lengths_to_offsets, lengths))


@on_arrays("array_to_lod_tensor")
def array_to_lod_tensor(op: LegacyOp) -> Value:
    rows, ranks = arrays.joined(op.input("X"), 0, stack=False), op.input("RankTable")
    if finer := _joined_levels(op.optional_input("LoDs")):
        order, offsets = ops.steps_to_sequences(_numbers_of(finer[0]), ranks)
        rows, finer = _chosen(rows, finer, order)
    else:
        rows, offsets = ops.steps_to_sequences(rows, ranks)
    return ops.with_lod(rows, [*lod_of(ranks), offsets, *finer])


def _with_only(op: LegacyOp, numbers: Value) -> Value:
    return ops.with_lod(*_chosen(op.input("X"), _levels(op), numbers))


@transcribes("reorder_lod_tensor_by_rank")
def reorder_by_rank(op: LegacyOp) -> Value:
    return _with_only(op, op.input("RankTable")[:, 0])


@transcribes("reorder_lod_tensor_by_rank_grad")
def restore_order(op: LegacyOp) -> Value:
    """Its slots are named as those of the forward op."""
    return _with_only(op, ops.sorted_positions(op.input("RankTable")[:, 0]))


@transcribes("shrink_rnn_memory")
def shrink_rnn_memory(op: LegacyOp) -> Value:
    """What belongs to the sequences that are still running at step I."""
    return _with_only(op, ops.flatten(ops.nonzero(op.input("RankTable")[:, 1] > op.input("I"))))


@transcribes("pack_lod")
def pack_lod(op: LegacyOp) -> Value:
    return ops.pack_lod(lod_of(op.input("X")))


@transcribes("unpack_lod")
def unpack_lod(op: LegacyOp) -> Value:
    """Elements that differ in their number of levels count as having none."""
    x, packed = op.input("X"), op.input("LoD")
    return ops.with_lod(x, ops.unpack_lod(packed) if packed.shape[0] > 0 else [])


@on_arrays("beam_search_decode")
def beam_search_decode(op: LegacyOp) -> Outputs:
    op.ignore("beam_size")
    enforce(op.inputs("LoDs"), UnsupportedError, "its ids were not written one step at a time")
    steps = (arrays.joined(op.input(slot), 0, stack=False) for slot in ("Ids", "Scores"))
    lods = arrays.packed(arrays.contents(op.input("LoDs")), int64, (2, None))
    *results, counts, lengths = ops.beam_search_decode(*steps, lods.data, lods.table, op.attr("end_id"))
    levels = [ops.lengths_to_offsets(counts), ops.lengths_to_offsets(lengths)]
    return {slot: ops.with_lod(x, levels) for slot, x in zip(("SentenceIds", "SentenceScores"), results, strict=True)}

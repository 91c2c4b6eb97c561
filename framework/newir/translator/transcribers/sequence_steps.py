"""What Paddle 1's DynamicRNN and its beam search do around a loop."""

from newir import _C_ops as ops
from newir.translator import arrays
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of, required_lod
from newir.translator.registry import Outputs, transcribes
from newir.translator.transcribers.packed_sequences import as_sequences
from newir.translator.transcribers.tensor_arrays import on_arrays
from newir_core.ir import Value
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce


@transcribes("lod_rank_table")
def lod_rank_table(op: LegacyOp) -> Value:
    levels = required_lod(op.input("X"))
    enforce(op.attr("level", 0) == len(levels) - 1, UnsupportedError, "its steps are sequences themselves")
    return ops.lod_rank_table(levels[-1])


@transcribes("max_sequence_len")
def max_sequence_len(op: LegacyOp) -> Value:
    return op.input("RankTable")[:1, 1]


@transcribes("lod_tensor_to_array")
def lod_tensor_to_array(op: LegacyOp) -> Value:
    x = op.input("X")
    data, table = ops.sequences_to_steps(x, op.input("RankTable"))
    return arrays.as_handle(arrays.Packed(data, table, (None, *x.dims[1:])))


@on_arrays("array_to_lod_tensor")
def array_to_lod_tensor(op: LegacyOp) -> Value:
    return as_sequences(*ops.steps_to_sequences(arrays.joined(op.input("X"), 0, stack=False), op.input("RankTable")))


def _chosen(x: Value, numbers: Value) -> Value:
    """These sequences of x, or these rows if it has none."""
    if not (levels := lod_of(x)):
        return ops.gather(x, numbers)
    enforce(len(levels) == 1, UnsupportedError, "its input has {} levels of LoD", len(levels))
    rows, lengths = ops.sequence_gather(x, levels[0], numbers)
    return as_sequences(rows, ops.lengths_to_offsets(lengths))


@transcribes("reorder_lod_tensor_by_rank")
def reorder_by_rank(op: LegacyOp) -> Value:
    return _chosen(op.input("X"), op.input("RankTable")[:, 0])


@transcribes("reorder_lod_tensor_by_rank_grad")
def restore_order(op: LegacyOp) -> Value:
    """Its slots are named as those of the forward op."""
    return _chosen(op.input("X"), ops.sorted_positions(op.input("RankTable")[:, 0]))


@transcribes("shrink_rnn_memory")
def shrink_rnn_memory(op: LegacyOp) -> Value:
    """What belongs to the sequences that are still running at step I."""
    return _chosen(op.input("X"), ops.flatten(ops.nonzero(op.input("RankTable")[:, 1] > op.input("I"))))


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

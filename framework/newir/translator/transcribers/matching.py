"""The layers of models that match texts: tokenizing, hashing, and maps of one sequence against another."""

from newir import _C_ops as ops
from newir.translator.gradient import differentiate_forward_op
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of, offsets_of, required_lod
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.random import key_of
from newir.translator.transcribers.transformers import packed_places
from newir_core.ir import Value
from newir_core.ir.types import float32, int64
from newir_core.utils.errors import UnsupportedError, enforce


@transcribes("faster_tokenizer")
def tokenizer(op: LegacyOp) -> Outputs:
    texts = [part for x in op.inputs("Text") + op.inputs("TextPair") for part in (x, offsets_of(x))]
    settings = op.given("do_lower_case is_split_into_words max_seq_len pad_to_max_seq_len")
    ids, segments = ops.word_pieces(op.input("Vocab"), texts, **settings)
    return {"InputIds": ids, "SegmentIds": segments}


@transcribes("hash")
def hash_rows(op: LegacyOp) -> Value:
    op.ignore("@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@", "runtime_shape")
    x = op.input("X")
    hashes = ops.cast(ops.unsqueeze(ops.hash_rows(x, **op.given("num_hash mod_by")), [2]), x.dtype)
    return ops.with_lod(hashes, levels) if (levels := lod_of(x)) else hashes


def _thinned(op: LegacyOp, rows: Value, offsets: Value, share: float) -> tuple[Value, Value]:
    """Without a share of the rows, drawn at random. A sequence that loses all keeps one, as zeros."""
    owner, place = packed_places(offsets, rows.dims[0])
    lowest, highest = (ops.full((), bound, float32) for bound in (0, 1))
    is_kept = ops.uniform(key_of(op), lowest, highest, owner.dims, float32) >= share
    counts = ops.scatter(ops.full([offsets.dims[0] - 1], 0, int64), owner, ops.cast(is_kept, int64), False)
    chosen = ops.flatten(ops.nonzero(is_kept | ((ops.gather(counts, owner) == 0) & (place == 0))))
    return ops.gather(ops.where(is_kept[:, None], rows, 0), chosen), ops.lengths_to_offsets(ops.maximum(counts, 1))


@transcribes("pyramid_hash")
def pyramid_hash(op: LegacyOp) -> Outputs:
    """Outside training, Paddle multiplies by the share that training drops, and not by the share that it keeps."""
    op.ignore("WhiteList", "BlackList", "seed", "lr", "distribute_update_vars")
    lengths = {"WhiteList": op.attr("white_list_len", 0), "BlackList": op.attr("black_list_len", 0)}
    filters = op.attr("use_filter", True)
    white, black = (op.input(slot) if filters and length else None for slot, length in lengths.items())
    share, is_training = op.attr("drop_out_percent", 0.0), op.attr("is_training", 0)
    x, sizes = op.input("X"), op.given("num_emb space_len rand_len pyramid_layer")
    rows, offsets = ops.pyramid_hash(x, required_lod(x)[0], op.input("W"), white_list=white, black_list=black, **sizes)
    if is_training and share:
        rows, offsets = _thinned(op, rows, offsets, share)
    return {"Out": ops.with_lod(rows if is_training else ops.scale(rows, share), [offsets]), "Unscaled": rows}


@transcribes("pyramid_hash_grad")
def pyramid_hash_grad(op: LegacyOp) -> Outputs:
    """`hashed_tables` has made it an op for the table's gradient."""
    enforce(op.output_count("W@GRAD"), UnsupportedError, "it does not have one table")
    return differentiate_forward_op(op)


def _as_column(maps: Value, offsets: Value) -> Value:
    return ops.with_lod(ops.unsqueeze(maps, [1]), [offsets])


@transcribes("match_matrix_tensor")
def match_matrix(op: LegacyOp) -> Outputs:
    op.ignore("dim_t")  # the weight's shape says so too
    x, y = op.input("X"), op.input("Y")
    return {"Out": _as_column(*ops.match_matrix_tensor(x, required_lod(x)[0], y, required_lod(y)[0], op.input("W")))}


def _sides(op: LegacyOp) -> list[Value]:
    return [required_lod(op.input(slot))[0] for slot in ("ROW", "COLUMN")]


@transcribes("var_conv_2d")
def convolve_maps(op: LegacyOp) -> Outputs:
    shape = [op.attr(name, 1) for name in ("OutputChannel", "InputChannel", "KernelH", "KernelW")]
    strides = [op.attr("StrideH", 1), op.attr("StrideW", 1)]
    return {"Out": _as_column(*ops.var_conv_2d(op.input("X"), *_sides(op), ops.reshape(op.input("W"), shape), strides))}


@transcribes("sequence_topk_avg_pooling")
def pool_maps(op: LegacyOp) -> Outputs:
    (rows, columns), settings = _sides(op), op.given("topks channel_num")
    pooled = ops.sequence_topk_avg_pooling(op.input("X"), rows, columns, op.input("ROW").dims[0], **settings)
    return {"Out": ops.with_lod(pooled, [rows])}


respells(
    {
        "hash": Respelling("hash"),
        "match_matrix_tensor": Respelling("match_matrix_tensor", "X Y W"),
        "pyramid_hash": Respelling("pyramid_hash", "X W WhiteList BlackList"),
    }
)

"""The sequence ops, which work on the finest level of their input's LoD."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of, offsets_of, required_lod, without_lod
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import dtype_of
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis
from newir_core.utils.errors import UnsupportedError, enforce

_CONTEXT = {"context_length": "contextLength", "context_start": "contextStart", "context_stride": "contextStride"}

renames({"gather_tree": Renaming("gather_tree", "Ids Parents")})
respells(
    {
        "gather_tree": Respelling("gather_tree", "Ids Parents"),
        "sequence_mask": Respelling("sequence_mask", "X MaxLenTensor"),
        "sequence_pool": Respelling("sequence_pool", outputs="Out MaxIndex"),
        "sequence_softmax": Respelling("sequence_softmax"),
        "sequence_expand": Respelling("sequence_expand", "X Y"),
        "sequence_conv": Respelling(
            "sequence_conv", "X PaddingData Filter", {**_CONTEXT, "padding_trainable": "paddingTrainable"}
        ),
        "row_conv": Respelling("row_conv", "X Filter"),
        "im2sequence": Respelling("im2sequence", "X Y"),
        "add_position_encoding": Respelling("add_position_encoding"),
        "lod_reset": Respelling("lod_reset", "X Y"),
        "cvm": Respelling("cvm", "X CVM"),
    }
)


def as_sequences(rows: Value, offsets: Value) -> Value:
    return ops.with_lod(rows, [offsets])


@transcribes("lod_reset")
def lod_reset(op: LegacyOp) -> Value:
    """The new LoD is that of Y, or else Y's elements or the attribute are one level of it."""
    x, y, target, appends = op.input("X"), op.optional_input("Y"), op.attr("target_lod", []), op.attr("append", False)
    if y is not None and (levels := lod_of(y) if y.dtype.kind == "i" else required_lod(y)):
        return ops.with_lod(x, levels)
    level = ops.assign_value([len(target)], "int64", target) if y is None else ops.cast(ops.flatten(y), "int64")
    return ops.with_lod(x, [*(lod_of(x) if appends else ()), ops.checked_offsets(level, x.dims[0])])


def _pooled(op: LegacyOp, x: Value, pooltype: str) -> Value:
    """It uses up the finest level."""
    *coarser, offsets = required_lod(x)
    pooled = ops.sequence_pool(x, offsets, pooltype, op.attr("pad_value", 0.0))
    return ops.with_lod(pooled, coarser) if coarser else pooled


@transcribes("sequence_pool")
def sequence_pool(op: LegacyOp) -> Outputs:
    x, pooltype = op.input("X"), op.attr("pooltype", "AVERAGE")
    rows = {"MaxIndex": ops.sequence_argmax(x, offsets_of(x))} if pooltype == "MAX" else {}
    return {"Out": _pooled(op, x, pooltype), **rows}


@transcribes("sequence_softmax", "sequence_reverse")
def within_sequences(op: LegacyOp) -> Value:
    x = op.input("X")
    return getattr(ops, op.type)(x, offsets_of(x))


@transcribes("sequence_conv")
def sequence_conv(op: LegacyOp) -> Value:
    enforce(op.attr("contextStride", 1) == 1, UnsupportedError, "its stride is not 1, which Paddle refuses too")
    x, padding = op.input("X"), op.optional_input("PaddingData")
    window = op.attr("contextLength"), op.attr("contextStart", 0)
    padding = padding if op.attr("paddingTrainable", False) else None
    return ops.sequence_conv(x, offsets_of(x), padding, op.input("Filter"), *window)


@transcribes("row_conv", "add_position_encoding")
def over_packed_or_batched(op: LegacyOp) -> Value:
    """They also take [sequences, rows, columns]."""
    x = op.input("X")
    is_batch = x.ndim == 3
    rows, offsets = (ops.flatten(x, 0, 1), ops.even_offsets(*x.dims[:2])) if is_batch else (x, offsets_of(x))
    result = getattr(ops, op.type)(rows, offsets, *op.inputs("Filter"), **op.given("alpha beta"))
    return ops.reshape(result, x.dims) if is_batch else result


@transcribes("sequence_enumerate")
def sequence_enumerate(op: LegacyOp) -> Value:
    x = op.input("X")
    op.ignore("@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@")
    return ops.flatten(ops.sequence_windows(x, offsets_of(x), None, 0, op.attr("win_size"), op.attr("pad_value", 0)), 1)


@transcribes("sequence_expand")
def sequence_expand(op: LegacyOp) -> Value:
    """Each sequence of X, or each row if it has none, comes as often as a sequence of Y is long."""
    x, y = op.input("X"), op.input("Y")
    levels, own = required_lod(y), lod_of(x)
    level = normalize_axis(op.attr("ref_level", -1), len(levels))
    if len(own) == 1:  # Paddle refuses more, so there X has not inherited them
        copies, lengths = ops.sequence_expand(x, own[-1], ops.offsets_to_lengths(levels[level]))
        return as_sequences(copies, ops.lengths_to_offsets(lengths))
    rows = levels[level + 1].dims[0] - 1 if levels[level + 1 :] else y.dims[0]
    return without_lod(ops.sequence_expand_as(x, levels[level], rows))


@transcribes("sequence_expand_as")
def sequence_expand_as(op: LegacyOp) -> Value:
    y = op.input("Y")
    return as_sequences(ops.sequence_expand_as(op.input("X"), offsets_of(y), y.dims[0]), offsets_of(y))


@transcribes("sequence_concat")
def sequence_concat(op: LegacyOp) -> Value:
    parts = op.inputs("X")
    return as_sequences(*ops.sequence_concat(parts, list(map(offsets_of, parts))))


@transcribes("sequence_slice")
def sequence_slice(op: LegacyOp) -> Value:
    x = op.input("X")
    return as_sequences(*ops.sequence_slice(x, offsets_of(x), op.input("Offset"), op.input("Length")))


@transcribes("sequence_reshape")
def sequence_reshape(op: LegacyOp) -> Value:
    x = op.input("X")
    return as_sequences(*ops.sequence_reshape(x, offsets_of(x), op.attr("new_dim")))


@transcribes("sequence_erase")
def sequence_erase(op: LegacyOp) -> Value:
    x = op.input("X")
    *coarser, offsets = required_lod(x)
    rows, offsets = ops.sequence_erase(x, offsets, op.attr("tokens", []))
    return ops.with_lod(rows, [*coarser, offsets])


@transcribes("sequence_scatter")
def sequence_scatter(op: LegacyOp) -> Value:
    ids = op.input("Ids")
    return ops.sequence_scatter(op.input("X"), ids, offsets_of(ids), op.input("Updates"))


@transcribes("sequence_pad")
def sequence_pad(op: LegacyOp) -> Outputs:
    x = op.input("X")
    padded = ops.sequence_pad(x, offsets_of(x), op.input("PadValue"), op.attr("padded_length", -1))
    return {"Out": padded, "Length": ops.offsets_to_lengths(offsets_of(x))}


@transcribes("sequence_unpad")
def sequence_unpad(op: LegacyOp) -> Value:
    x = op.input("X")
    return as_sequences(*ops.sequence_unpad(ops.unsqueeze(x, [2]) if x.ndim == 2 else x, op.input("Length")))


@transcribes("sequence_mask")
def sequence_mask(op: LegacyOp) -> Value:
    length = op.number("maxlen", "MaxLenTensor", default=-1)
    length = -1 if isinstance(length, int) and length < 0 else length
    return ops.sequence_mask(op.input("X"), length, dtype_of(op.attr("out_dtype", 3)))


@transcribes("im2sequence")
def im2sequence(op: LegacyOp) -> Value:
    x, sizes, scale = op.input("X"), op.optional_input("Y"), op.attr("out_stride", [1, 1])
    geometry = op.attr("kernels"), op.attr("strides", [1, 1]), op.attr("paddings", [0] * 4)
    return as_sequences(*ops.im2sequence(x, sizes, *geometry, scale))


def with_click_rates(x: Value) -> Value:
    """The first two columns count shows and clicks. They become logarithms."""
    shows, clicks = ops.log1p(x[:, :1]), ops.log1p(x[:, 1:2])
    return ops.concat([shows, clicks - shows, x[:, 2:]], 1)


def _rated_or_cut(op: LegacyOp, x: Value) -> Value:
    op.ignore("CVM")
    return with_click_rates(x) if op.attr("use_cvm", True) else x[:, 2:]


@transcribes("cvm")
def cvm(op: LegacyOp) -> Value:
    return _rated_or_cut(op, op.input("X"))


@transcribes("cvm_grad")
def cvm_grad(op: LegacyOp) -> Outputs:
    """This is no derivative: it sends the new counts back to the embedding table."""
    x, counts, grad = op.input("X"), op.input("CVM"), op.input("Y@GRAD")
    if levels := lod_of(x):
        counts = ops.sequence_expand_as(counts, levels[0], x.dims[0])
    return {"X@GRAD": ops.concat([counts, grad[:, 2:] if op.attr("use_cvm", True) else grad], 1)}


@transcribes("fusion_seqpool_concat", "fusion_seqpool_cvm_concat")
def pool_and_concat(op: LegacyOp) -> Value:
    pooled = [_pooled(op, x, op.attr("pooltype", "SUM")) for x in op.inputs("X")]
    joined = ops.concat([_rated_or_cut(op, x) for x in pooled] if "cvm" in op.type else pooled, op.attr("axis", 1))
    return as_sequences(joined, ops.even_offsets(joined.dims[0], 1))


@transcribes("fused_embedding_seq_pool")
def embed_and_pool(op: LegacyOp) -> Value:
    op.ignore("is_sparse", "grad_inplace", "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@")
    ids = op.input("Ids")
    rows = ops.embedding(ops.flatten(ids, 1), op.input("W"), op.attr("padding_idx", -1))
    return ops.sequence_pool(ops.flatten(rows, 1), offsets_of(ids), op.attr("combiner", "sum").upper())


@transcribes("fusion_seqconv_eltadd_relu")
def convolve_add_relu(op: LegacyOp) -> Value:
    return ops.relu(sequence_conv(op) + ops.flatten(op.input("Bias")))


@transcribes("fusion_seqexpand_concat_fc")
def expand_concat_fc(op: LegacyOp) -> Value:
    """The first input has sequences, and the others a row for each."""
    first, *others = op.inputs("X")
    others = [ops.sequence_expand_as(x, offsets_of(first), first.dims[0]) for x in others]
    sums = sum(map(ops.flatten, op.inputs("FCBias")), ops.matmul(ops.concat([first, *others], 1), op.input("FCWeight")))
    activation = op.attr("fc_activation", "identity")
    enforce(activation in ("", "identity", "relu", "sigmoid", "tanh"), UnsupportedError, "it applies {}", activation)
    return sums if activation in ("", "identity") else getattr(ops, activation)(sums)

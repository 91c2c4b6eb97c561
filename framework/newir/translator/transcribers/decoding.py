"""CRFs, CTC, beam search and the measures of tagging. Most take packed sequences, or a batch and its lengths."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import in_rows, offsets_of, required_lod
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import Dim, Value
from newir_core.ir.dims import maximum

_CHUNK_MEASURES = "Precision Recall F1-Score NumInferChunks NumLabelChunks NumCorrectChunks"

renames({"warprnnt": Renaming("warprnnt", "input label input_lengths label_lengths")})
respells(
    {
        "crf_decoding": Respelling("crf_decoding", "Emission Transition Label Length", outputs="ViterbiPath"),
        "viterbi_decode": Respelling("viterbi_decode", "Input Transition Length", outputs="Scores Path"),
        "ctc_align": Respelling("ctc_align", "Input InputLength", outputs="Output OutputLength"),
        "chunk_eval": Respelling("chunk_eval", "Inference Label SeqLength", outputs=_CHUNK_MEASURES),
        "beam_search": Respelling(
            "beam_search", "pre_ids pre_scores ids scores", outputs="selected_ids selected_scores parent_idx"
        ),
        "warpctc": Respelling("warpctc", "Logits Label LogitsLength LabelLength", outputs="Loss"),
        "warprnnt": Respelling("warprnnt", "input label input_lengths label_lengths"),
        "edit_distance": Respelling("edit_distance", "Hyps Refs HypsLength RefsLength", outputs="SequenceNum Out"),
    }
)


def packed(x: Value, lengths: Value | None) -> tuple[Value, Value]:
    """The rows and their offsets."""
    return (x, offsets_of(x)) if lengths is None else ops.sequence_unpad(x, lengths)


def _padded(rows: Value, offsets: Value, length: Dim = -1, fill: float = 0) -> Value:
    return ops.sequence_pad(rows, offsets, ops.full([], fill, rows.dtype), length)


def _packed_labels(op: LegacyOp) -> Value:
    label, lengths = op.input("Label"), op.optional_input("Length")
    return ops.flatten(label if lengths is None else ops.sequence_unpad(label, lengths)[0])


@transcribes("linear_chain_crf")
def linear_chain_crf(op: LegacyOp) -> Outputs:
    emission = packed(op.input("Emission"), op.optional_input("Length"))
    return {"LogLikelihood": ops.linear_chain_crf(*emission, op.input("Transition"), _packed_labels(op))}


@transcribes("crf_decoding")
def crf_decoding(op: LegacyOp) -> Outputs:
    """With labels, it tells where the best path agrees with them."""
    emission, lengths = op.input("Emission"), op.optional_input("Length")
    rows, offsets = packed(emission, lengths)
    path = ops.crf_decoding(rows, offsets, op.input("Transition"))[0]
    if op.inputs("Label"):
        path = ops.cast(path == _packed_labels(op)[:, None], "int64")
    return {"ViterbiPath": path if lengths is None else _padded(ops.flatten(path), offsets, emission.dims[1])}


@transcribes("viterbi_decode")
def viterbi_decode(op: LegacyOp) -> Outputs:
    """If there are tags for the start and the end, the last row of the transitions starts and the one before ends."""
    moves, (rows, offsets) = op.input("Transition"), packed(op.input("Input"), op.input("Length"))
    has_ends = op.attr("include_bos_eos_tag", True)
    ends = [moves[-1:], moves[-2:-1]] if has_ends else [ops.full([2, moves.dims[1]], 0, moves.dtype)]
    path, scores = ops.crf_decoding(rows, offsets, ops.concat([*ends, moves]))
    return {"Scores": scores, "Path": _padded(ops.flatten(path), offsets)}


@transcribes("ctc_align")
def ctc_align(op: LegacyOp) -> Outputs:
    """If no token at all is left of packed sequences, the result is [[-1]]."""
    x, lengths, fill = op.input("Input"), op.optional_input("InputLength"), op.attr("padding_value", 0)
    tokens, offsets = ops.ctc_align(*packed(x, lengths), **op.given("blank merge_repeated"))
    if lengths is None:
        size = [maximum(tokens.dims[0], 1), 1]
        tokens = ops.concat([ops.reshape(tokens, [tokens.dims[0], 1]), ops.full([1, 1], -1, x.dtype)])
        return {"Output": ops.with_lod(ops.subscript(tokens, [0, 0], size, [1, 1], size), [offsets])}
    counts = ops.cast(ops.offsets_to_lengths(offsets), x.dtype)
    return {"Output": _padded(tokens, offsets, x.dims[1], fill), "OutputLength": counts[:, None]}


@transcribes("warpctc")
def warpctc(op: LegacyOp) -> Outputs:
    logits, label = op.input("Logits"), op.input("Label")
    lengths = [*op.inputs("LogitsLength"), *op.inputs("LabelLength")]
    if not lengths:
        offsets = offsets_of(logits), offsets_of(label)
        logits, label = ops.transpose(_padded(logits, offsets[0]), [1, 0, 2]), _padded(ops.flatten(label), offsets[1])
        lengths = list(map(ops.offsets_to_lengths, offsets))
    return {"Loss": ops.warpctc(logits, label, *map(ops.flatten, lengths), **op.given("blank norm_by_times"))[:, None]}


@transcribes("chunk_eval")
def chunk_eval(op: LegacyOp) -> Outputs:
    inference, lengths = op.input("Inference"), op.optional_input("SeqLength")
    label, offsets = packed(op.input("Label"), lengths)
    inference = inference if lengths is None else packed(inference, lengths)[0]
    results = ops.chunk_eval(inference, label, offsets, **op.given("num_chunk_types chunk_scheme excluded_chunk_types"))
    return dict(zip(_CHUNK_MEASURES.split(), results, strict=True))


@transcribes("beam_search")
def beam_search(op: LegacyOp) -> Outputs:
    """The results have two levels: the hypotheses that each source had, and the children of each of those."""
    scores = op.input("scores")
    sources = in_rows(required_lod(scores)[op.attr("level", 0) :])
    operands = op.input("pre_ids"), op.input("pre_scores"), op.optional_input("ids"), scores, sources
    ids, totals, parents, children = ops.beam_search(*operands, **op.given("beam_size end_id is_accumulated"))
    ids, totals = (ops.with_lod(x, [sources, children]) for x in (ids, totals))
    return {"selected_ids": ids, "selected_scores": totals, "parent_idx": parents}


@transcribes("edit_distance")
def edit_distance(op: LegacyOp) -> Outputs:
    hyps, refs = (packed(op.input(slot), op.optional_input(f"{slot}Length")) for slot in ("Hyps", "Refs"))
    distances = ops.edit_distance(*hyps, *refs, bool(op.attr("normalized", False)))
    return {"Out": distances, "SequenceNum": ops.full([1], distances.dims[0], "int64")}

"""What PaddleNLP works out before its attention kernels: the longest sequences, and the tiles for a GPU's blocks."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, renames, respells
from newir.translator.transcribers.language_models import counting
from newir.translator.transcribers.prompt_packing import first_integers, fitted, integers
from newir.translator.transcribers.transformers import packed_places
from newir_core.ir import Value
from newir_core.ir.types import int32, int64

_PROMPT_ROWS, _TOKEN_ROWS = 64, 16  # of a tile, unless the environment tells Paddle otherwise
_TYPE, _KINDS = "get_block_shape_and_split_kv_block", ("encoder", "kv", "decoder")
_LENGTHS = "seq_lens_encoder seq_lens_decoder"
_LONGEST = "max_enc_len_this_time max_dec_len_this_time"
_TILES = [f"{kind}_{part}" for kind in _KINDS for part in ("batch_ids", "tile_ids_per_batch", "num_blocks")]
_LATER_OUTPUTS = ["decoder_num_blocks_cpu", "decoder_chunk_size_cpu"]


def _longest(lengths: Value) -> Value:
    return ops.max(ops.concat([ops.full([1], 0, int64), lengths]), [0], True)


@transcribes("blha_get_max_len")
def longest_sequences(op: LegacyOp) -> Outputs:
    """The length of `batch_size` says how many sequences count."""
    lengths = (fitted(integers(op, slot), op.input("batch_size").dims[0]) for slot in _LENGTHS.split())
    return {slot: ops.cast(_longest(x), int32) for slot, x in zip(_LONGEST.split(), lengths, strict=True)}


def _tiles(rows: Value, size: int) -> list[Value]:
    """Each tile's sequence and its number in that, and how many tiles there are."""
    counts = (rows + (size - 1)) // size
    offsets, owners = (
        ops.lengths_to_offsets(counts),
        ops.repeat_interleave_with_tensor_index(counting(counts.dims[0]), counts),
    )
    return [*packed_places(offsets, owners.dims[0]), offsets[-1:]]


@transcribes(_TYPE)
def plan_tiles(op: LegacyOp) -> Outputs:
    """The lists end with their last tile, where Paddle's go on unwritten. Keys are not split into chunks."""
    op.ignore(*_LONGEST.split(), "decoder_step_token_num")  # they size those lists
    count, group, size = op.input("cum_offsets").dims[0], op._size("group_size"), op._size("block_size")
    prompt, cached, brought = (first_integers(op, x, count) for x in f"{_LENGTHS} seq_lens_this_time".split())
    tiles = _tiles(prompt * group, _PROMPT_ROWS) + _tiles(ops.where(prompt > 0, prompt + cached % size, 0), size)
    tiles += _tiles(ops.where(prompt > 0, 0, brought * group), _TOKEN_ROWS)
    tiles += [tiles[-1], ops.full([64], -1, int64), _longest(ops.where(cached > 0, cached + brought, 0))]
    return {slot: ops.cast(x, int32) for slot, x in zip([*_TILES, *_LATER_OUTPUTS, "max_len_kv"], tiles, strict=True)}


def _plan_tiles_in_json(op: LegacyOp) -> Outputs:
    """Later releases have more outputs before the last."""
    outputs = " ".join([*_TILES, *_LATER_OUTPUTS[: max(len(op._outputs) - len(_TILES) - 1, 0)], "max_len_kv"])
    return Respelling(_TYPE, f"{_LENGTHS} {_LONGEST} seq_lens_this_time cum_offsets", outputs=outputs)(op)


renames({f"custom_op.{_TYPE}": _plan_tiles_in_json})
respells({"blha_get_max_len": Respelling("blha_get_max_len", f"{_LENGTHS} batch_size", outputs=_LONGEST)})

"""The custom ops that PaddleNLP's generating models are exported with: their slots, and what they write in place."""

from typing import NamedTuple


class Slots(NamedTuple):
    """In order, as Paddle 3 saves them. `x_out` replaces the input `x` if that is among the `written`."""

    inputs: str
    outputs: str
    written: str = ""

    def written_operands(self) -> dict[int, int]:
        """For each result's position, that of its operand."""
        return dict(enumerate(map(self.inputs.split().index, self.written.split())))


def _in_place(inputs: str, written: str) -> Slots:
    return Slots(inputs, " ".join(f"{slot}_out" for slot in written.split()), written)


_PACKING, _PACKED = "input_ids cum_offsets token_num seq_len", "x_remove_padding cum_offsets_out padding_offset"
_PENALTIES, _LIMITS = "pre_ids logits penalty_scores frequency_scores presence_scores", "cur_len min_len eos_token_id"
_LENGTHS = "seq_lens_this_time seq_lens_encoder seq_lens_decoder"

GENERATION_OPS = {
    "encode_rotary_qk": Slots("q kv rotary_emb seq_lens", "rotary_q_out rotary_kv_out", "q kv"),
    "fused_get_rotary_embedding": Slots("input_ids position_ids head_dim_shape_tensor", "rotary_embedding"),
    "get_padding_offset": Slots(_PACKING, _PACKED),
    "get_padding_offset_v2": Slots(_PACKING, f"{_PACKED} cu_seqlens_q cu_seqlens_k"),
    "get_token_penalty_multi_scores": Slots(f"{_PENALTIES} {_LIMITS}", "logits_out"),
    "get_token_penalty_multi_scores_v2": _in_place(f"{_PENALTIES} temperatures bad_tokens {_LIMITS}", "logits"),
    "qkv_transpose_split": Slots("qkv padding_offset seq_lens input_ids", "q_out k_out v_out"),
    "rebuild_padding": Slots("tmp_out padding_offset seq_lens input_ids", "out"),
    "rebuild_padding_v2": Slots("tmp_out cum_offsets seq_lens_decoder seq_lens_encoder", "out"),
    "set_stop_value_multi_ends": Slots("topk_ids stop_flags end_ids", "topk_ids_out stop_flags_out"),
    "set_stop_value_multi_ends_v2": _in_place(
        "topk_ids stop_flags seq_lens end_ids next_tokens", "topk_ids stop_flags next_tokens"
    ),
    "set_value_by_flags_and_idx": Slots(
        "pre_ids_all pre_ids_now step_idx stop_flags", "stop_flags_out pre_ids_all_out"
    ),
    "set_value_by_flags_and_idx_v2": _in_place(f"pre_ids_all input_ids {_LENGTHS} step_idx stop_flags", "pre_ids_all"),
    "transpose_remove_padding": Slots("input seq_lens padding_offset", "fmha_out"),
    "update_inputs": _in_place(
        f"stop_flags not_need_stop {_LENGTHS} input_ids stop_nums next_tokens is_block_step",
        f"not_need_stop {_LENGTHS} input_ids",
    ),
    "write_cache_kv": _in_place("input_k input_v cache_kv sequence_lengths", "cache_kv"),
}
# These write into an input without saying so: the output slot that they lack, and that input's.
UNDECLARED_WRITES = {
    "set_value_by_flags_and_idx": ("pre_ids_all_out", "pre_ids_all"),
    "custom_op.set_value_by_flags_and_idx": ("1", "0"),
}

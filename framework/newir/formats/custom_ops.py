"""The custom ops that PaddleNLP's generating models are exported with: their slots, and what they write in place."""

from typing import NamedTuple


class Slots(NamedTuple):
    """In order, as Paddle 3 saves them. The inputs that are `written` become the last results, or the first.

    The kernel changes the `hidden` inputs too, without saying so. Their new values get slots after the outputs.
    """

    inputs: str
    outputs: str
    written: str = ""
    hidden: str = ""
    is_written_first: bool = False

    @property
    def all_outputs(self) -> list[str]:
        return [*self.outputs.split(), *(f"{slot}_out" for slot in self.hidden.split())]

    def written_operands(self) -> dict[int, int]:
        """For each result's position, that of its operand."""
        operands = list(map(self.inputs.split().index, self.written.split()))
        return dict(enumerate(operands, 0 if self.is_written_first else len(self.outputs.split()) - len(operands)))


def _in_place(inputs: str, written: str, hidden: str = "", others: str = "") -> Slots:
    return Slots(inputs, " ".join([*others.split(), *(f"{slot}_out" for slot in written.split())]), written, hidden)


def _all_in_place(inputs: str) -> Slots:
    return Slots(inputs, " ".join(f"out{n + 1}" for n in range(len(inputs.split()))), inputs)


_PACKING, _PACKED = "input_ids cum_offsets token_num seq_len", "x_remove_padding cum_offsets_out padding_offset"
_PENALTIES, _LIMITS = "pre_ids logits penalty_scores frequency_scores presence_scores", "cur_len min_len eos_token_id"
_LENGTHS = "seq_lens_this_time seq_lens_encoder seq_lens_decoder"
_APPENDING = """qkv key_cache value_cache seq_lens_encoder seq_lens_decoder seq_lens_this_time padding_offsets
cum_offsets block_tables encoder_batch_ids encoder_tile_ids_per_batch encoder_num_blocks kv_batch_ids
kv_tile_ids_per_batch kv_num_blocks decoder_batch_ids decoder_tile_ids_per_batch decoder_num_blocks
max_enc_len_this_time max_dec_len_this_time max_len_kv rotary_embs attn_mask qkv_bias qkv_out_scales
cache_k_quant_scales cache_v_quant_scales cache_k_dequant_scales cache_v_dequant_scales cache_k_zp cache_v_zp
out_linear_shifts out_linear_smooths"""
_LATENT = "kv_nope kv_pe kv_cache seq_lens {} padding_offsets cum_offsets block_tables"
_MASKING, _SCALES = "input_data stop_flags seq_lens", "k_quant_scales v_quant_scales q_dequant_scales v_dequant_scales"
_DRAFTING = f"draft_tokens pre_ids {_LENGTHS} step_idx"
_NEXT_DRAFTS = "seq_lens_encoder seq_lens_decoder not_need_stop draft_tokens actual_draft_token_nums"
_VERIFIED = "accept_tokens accept_num step_idx seq_lens_encoder seq_lens_decoder stop_flags"
_VERIFYING = """seq_lens_this_time verify_tokens verify_scores max_dec_len end_tokens is_block_step output_cum_offsets
actual_candidate_len actual_draft_token_nums topp"""
EXPERT_PRODUCT, SAGE_PRODUCT = "fused_moe_paddle", "qk_int8_sv_f8_accum_f32_fuse_v_scale_attn_inst_buf_dsk_sm90"

GENERATION_OPS = {
    "append_attention": _in_place(_APPENDING, "key_cache value_cache", others="fmha_out qkv_out"),
    "decode_mla_write_cache": _in_place(_LATENT.format("seq_lens_encoder"), "kv_cache"),
    "draft_model_update": _in_place(
        f"""inter_next_tokens {_DRAFTING} output_cum_offsets stop_flags not_need_stop max_dec_len end_ids
        base_model_draft_tokens""",
        f"{_DRAFTING} stop_flags not_need_stop base_model_draft_tokens",
    ),
    "encode_rotary_qk": Slots("q kv rotary_emb seq_lens", "rotary_q_out rotary_kv_out", "q kv"),
    "fused_get_rotary_embedding": Slots("input_ids position_ids head_dim_shape_tensor", "rotary_embedding"),
    EXPERT_PRODUCT: Slots(
        "A B C A_scale B_scale topk_weights topk_ids sorted_token_ids expert_ids num_tokens_post_padded",
        "useless",
        hidden="C",
    ),
    "fused_rotary_position_encoding": _in_place("query key position_ids cos_sin_cache", "query key"),
    "get_padding_offset": Slots(_PACKING, _PACKED),
    "get_padding_offset_v2": Slots(f"{_PACKING} draft_tokens seq_lens_encoder", f"{_PACKED} cu_seqlens_q cu_seqlens_k"),
    "get_position_ids_and_mask_encoder_batch": _in_place(
        "seq_lens_encoder seq_lens_decoder seq_lens_this_time position_ids mask_encoder_batch",
        "position_ids mask_encoder_batch",
    ),
    "get_token_penalty_multi_scores": Slots(f"{_PENALTIES} {_LIMITS}", "logits_out"),
    "get_token_penalty_multi_scores_v2": _in_place(f"{_PENALTIES} temperatures bad_tokens {_LIMITS}", "logits"),
    "prefill_mla_write_cache": _in_place(_LATENT.format("seq_lens_decoder"), "kv_cache"),
    SAGE_PRODUCT: Slots(
        "query key query_pe key_pe q_seq_indices k_seq_indices value output query_scale key_scale value_scale",
        "out lse",
        "output",
        is_written_first=True,
    ),
    "qkv_transpose_split": Slots("qkv padding_offset seq_lens input_ids", "q_out k_out v_out"),
    "quant_per_block_int8_fuse_sub_mean_cuda": _all_in_place("input mean output scale"),
    "quant_per_warp_int8_cuda": _all_in_place("input output scale"),
    "rebuild_padding": Slots("tmp_out padding_offset seq_lens input_ids", "out"),
    "rebuild_padding_v2": Slots("tmp_out cum_offsets seq_lens_decoder seq_lens_encoder output_padding_offset", "out"),
    "scale_fuse_quant_cuda": _all_in_place("input output scale v"),
    "set_alibi_mask_value": Slots(f"{_MASKING} alibi_slopes tgt_pos", "sequence_lengths", hidden="input_data"),
    "set_mask_value": Slots(_MASKING, "sequence_lengths", hidden="input_data"),
    "set_preids_token_penalty_multi_scores": _in_place(
        f"""pre_ids input_ids seq_lens_encoder seq_lens_decoder step_idx stop_flags logits penalty_scores
        frequency_scores presence_scores temperatures bad_tokens {_LIMITS}""",
        "logits pre_ids",
    ),
    "set_stop_value_multi_ends": Slots("topk_ids stop_flags end_ids", "topk_ids_out stop_flags_out"),
    "set_stop_value_multi_ends_v2": _in_place(
        "topk_ids stop_flags seq_lens end_ids next_tokens", "topk_ids stop_flags next_tokens"
    ),
    "set_value_by_flags_and_idx": Slots(
        "pre_ids_all pre_ids_now step_idx stop_flags", "stop_flags_out", hidden="pre_ids_all"
    ),
    "set_value_by_flags_and_idx_v2": _in_place(f"pre_ids_all input_ids {_LENGTHS} step_idx stop_flags", "pre_ids_all"),
    "speculate_clear_accept_nums": _in_place("accept_num seq_lens_decoder", "seq_lens_decoder", "accept_num"),
    "speculate_get_token_penalty_multi_scores": _in_place(
        f"{_PENALTIES} temperatures bad_tokens {_LIMITS} seq_lens_this_time output_padding_offset output_cum_offsets",
        "logits",
    ),
    "speculate_set_value_by_flags_and_idx": _in_place(
        f"pre_ids_all accept_tokens accept_num stop_flags {_LENGTHS} step_idx", "pre_ids_all"
    ),
    "speculate_update": _in_place(
        f"{_NEXT_DRAFTS} accept_tokens accept_num stop_flags seq_lens_this_time is_block_step", _NEXT_DRAFTS
    ),
    "speculate_verify": _in_place(
        f"{_VERIFIED} draft_tokens {_VERIFYING}",
        "accept_tokens accept_num step_idx stop_flags",
        hidden="seq_lens_encoder",  # the kernel takes this slot for the flags
    ),
    "speculate_verify_and_update": _in_place(
        f"{_VERIFIED} not_need_stop draft_tokens {_VERIFYING}",
        f"{_VERIFIED} not_need_stop draft_tokens",
        hidden="actual_draft_token_nums",
    ),
    "transpose_pad_permute_cuda": _all_in_place("input output"),
    "transpose_remove_padding": Slots("input seq_lens padding_offset", "fmha_out"),
    "update_inputs": _in_place(
        f"stop_flags not_need_stop {_LENGTHS} input_ids stop_nums next_tokens is_block_step",
        f"not_need_stop {_LENGTHS} input_ids",
    ),
    "update_inputs_v2": _in_place(
        f"""stop_flags step_idx not_need_stop {_LENGTHS} max_dec_len input_ids stop_nums next_tokens is_block_step
        end_ids kwargs_next_tokens""",
        f"not_need_stop {_LENGTHS} input_ids next_tokens kwargs_next_tokens step_idx",
        hidden="stop_flags",
    ),
    "write_cache_kv": _in_place("input_k input_v cache_kv sequence_lengths", "cache_kv"),
    "write_int8_cache_kv": _in_place(f"input_k input_v cache_kv {_SCALES}", "cache_kv", hidden=_SCALES),
}


def plain_type(type: str) -> str:
    """PaddleNLP generates the experts' product, with its dtype, sizes and tuning at the end of its name."""
    start, name, _ = type.partition(f"{EXPERT_PRODUCT}_")
    return start + EXPERT_PRODUCT if name and start in ("", "custom_op.") else type


def _hidden_writes(name: str, slots: Slots) -> dict[str, dict[str, str]]:
    named = {f"{slot}_out": slot for slot in slots.hidden.split()}
    numbered = {str(slots.all_outputs.index(x)): str(slots.inputs.split().index(y)) for x, y in named.items()}
    return {name: named, f"custom_op.{name}{'_' * bool(slots.written)}": numbered} if named else {}


# By op type in either format: the output slots that it lacks, and the input that each replaces.
UNDECLARED_WRITES = {
    type: writes for name, slots in GENERATION_OPS.items() for type, writes in _hidden_writes(name, slots).items()
}

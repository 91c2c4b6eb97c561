"""Embeddings, and ops over LoD input."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir_core.ir import Value

# These only say how training stores and shares the table.
_TABLE_PLACEMENT = "is_sparse is_distributed remote_prefetch trainer_id height_sections epmap table_names grad_inplace"


@transcribes("lookup_table", "lookup_table_v2")
def lookup_table(op: LegacyOp) -> Value:
    """Version 1 wants ids with a last axis of size 1, which it drops."""
    op.ignore(*_TABLE_PLACEMENT.split(), "entry", "entry_config", "table_class", "slot")
    ids = op.input("Ids") if op.type == "lookup_table_v2" else ops.squeeze(op.input("Ids"), [-1])
    return ops.embedding(ids, op.input("W"), op.attr("padding_idx", -1))

"""Embeddings, dropout, the softmax and other small layers."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_operand, number_or_tensor
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce

# These only say how training stores and shares the table.
_TABLE_PLACEMENT = """is_sparse sparse is_distributed remote_prefetch trainer_id height_sections epmap table_names
    grad_inplace entry entry_config table_class slot"""


@transcribes("lookup_table", "lookup_table_v2")
def lookup_table(op: LegacyOp) -> Value:
    """Version 1 wants ids with a last axis of size 1, which it drops."""
    op.ignore(*_TABLE_PLACEMENT.split())
    ids = op.input("Ids") if op.type == "lookup_table_v2" else ops.squeeze(op.input("Ids"), [-1])
    return ops.embedding(ids, op.input("W"), op.attr("padding_idx", -1))


def dropped(op: LegacyOp, x: Value, rate: Value | float, mode: str, axes: Sequence[int] = ()) -> dict[str, Value]:
    """Unless it scales up in training, it scales down at inference."""
    enforce(mode in ("upscale_in_train", "downgrade_in_infer"), UnsupportedError, "its dropout is {}", mode)
    upscale = mode == "upscale_in_train"
    if op.attr("is_test", False):
        if isinstance(rate, Value) and not upscale:
            return {"Out": x * as_operand(1 - rate, x.dtype)}
        return {"Out": ops.assign(x) if upscale else ops.scale(x, 1 - rate)}
    key, p = op.random_key(), rate if isinstance(rate, Value) else ops.full((), rate, "float32")
    mask = ops.dropout(ops.full(x.dims, 1, "float32"), key, p, axes or None, False)
    return {"Out": ops.dropout(x, key, p, axes or None, upscale), "Mask": ops.cast(mask, "uint8")}


@transcribes("dropout", "dropout_nd")
def dropout(op: LegacyOp) -> Outputs:
    """Paddle's seeds are for its own generator. Ours follows `newir.seed`."""
    op.ignore("seed", "Seed", "fix_seed")
    rate = number_or_tensor(op, "dropout_prob", default=0.5)
    return dropped(
        op, op.input("X"), rate, op.attr("dropout_implementation", "downgrade_in_infer"), op.attr("axis", [])
    )


@transcribes("cos_sim")
def cosine_similarity(op: LegacyOp) -> Outputs:
    x, y = (ops.flatten(op.input(slot), 1) for slot in "XY")
    x_norm, y_norm = (ops.sqrt(ops.sum(ops.square(side), [1], keepdim=True)) for side in (x, y))
    return {"Out": ops.sum(x * y, [1], keepdim=True) / (x_norm * y_norm), "XNorm": x_norm, "YNorm": y_norm}


@transcribes("fsp")
def flow_of_solution(op: LegacyOp) -> Value:
    """The mean product over the pixels, for each pair of channels."""
    x, y = (ops.flatten(op.input(slot), 2) for slot in "XY")
    return ops.matmul(x, y, False, True) / ops.full((), x.dims[2], x.dtype)


renames(
    {
        "log_softmax": Renaming("bounded_log_softmax"),
        "softmax": Renaming("softmax"),
    }
)
respells(
    {
        **{name: Respelling(name) for name in ("log_softmax", "softmax")},
        "dropout": Respelling(
            "dropout", "X Seed dropout_prob", {"mode": "dropout_implementation", "p": "dropout_prob"}, "Out Mask"
        ),
        "embedding": Respelling("lookup_table_v2", "Ids W"),
    }
)

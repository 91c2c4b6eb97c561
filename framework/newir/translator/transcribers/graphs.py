"""Messages along the edges of a graph."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.gather import pooled_by_id
from newir_core.ir import Value
from newir_core.ir.dims import maximum, minimum


def _message(op: LegacyOp, x: Value, y: Value) -> Value:
    """Both have a row for each edge, and the rest of their axes broadcast."""
    rank = max(x.ndim, y.ndim)
    x, y = (z if z.ndim == rank else ops.unsqueeze(z, [1] * (rank - z.ndim)) for z in (x, y))
    return {"ADD": ops.add, "MUL": ops.multiply}[op.attr("message_op", "ADD")](x, y)


@transcribes("graph_send_recv", "graph_send_ue_recv")
def send_and_receive(op: LegacyOp) -> Value:
    """Unless `out_size` is positive, the result has as many nodes as X. Paddle 2.3 called the reduction `pool_type`."""
    x, size = op.input("X"), op.number("out_size", "Out_size", default=0)
    messages = ops.gather(x, op.input("Src_index"))
    messages = _message(op, messages, op.input("Y")) if op.type == "graph_send_ue_recv" else messages
    size = maximum(size, 0)
    nodes = size + (1 - minimum(size, 1)) * x.dims[0]
    return pooled_by_id(messages, op.input("Dst_index"), nodes, op.attr("reduce_op", op.attr("pool_type", "SUM")))


@transcribes("graph_send_uv")
def send_to_edges(op: LegacyOp) -> Value:
    sources, targets = op.input("src_index"), op.input("dst_index")
    return _message(op, ops.gather(op.input("x"), sources), ops.gather(op.input("y"), targets))


respells(
    {
        "send_u_recv": Respelling("graph_send_recv", "X Src_index Dst_index Out_size"),
        "send_ue_recv": Respelling("graph_send_ue_recv", "X Y Src_index Dst_index Out_size"),
        "send_uv": Respelling("graph_send_uv", "x y src_index dst_index"),
    }
)

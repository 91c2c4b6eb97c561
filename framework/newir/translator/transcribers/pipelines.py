"""The ops that hand tensors from one stage of a pipeline to another. A `peer` is a place in the op's ring."""

from collections.abc import Sequence

from newir import _C_ops as ops
from newir.formats.legacy import VarDesc
from newir.translator import arrays
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import ARRAY_TRANSCRIBERS, Outputs, transcribes
from newir.translator.rings import Ring
from newir.translator.settings import as_sizes, dtype_of
from newir.translator.table import Respelling, respells
from newir_core.ir import DType, Value
from newir_core.ir.shapes import product
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce


def _share(op: LegacyOp, place_name: str = "id", count_name: str = "num") -> tuple[int, int]:
    """Which of how many equal runs of the elements is this rank's."""
    place, count = op._size(place_name, 0), op._size(count_name)
    enforce(place < count, UnsupportedError, "it has part {} of {}", place, count)
    return place, count


def _part(x: Value, place: int, count: int) -> Value:
    return ops.reshape(x, [count, product(x.dims) // count])[place]


def _variable(op: LegacyOp, slots: dict[str, list[str]]) -> VarDesc:
    return op._translator.importer.variable(next(name for slot in slots if slot != "Turn" for name in slots[slot]))


def _stated_shape(op: LegacyOp) -> list[int]:
    """An older `p_recv` has only its variable's."""
    return list(op.attr("out_shape", None) or _variable(op, op._outputs).shape)


def _known_shape(op: LegacyOp) -> list[int]:
    shape = _stated_shape(op)
    enforce(min(shape, default=0) >= 0, UnsupportedError, "its shape is {}, and the sender does not send one", shape)
    return shape


def _send_with_shape(ring: Ring, x: Value, peer: int) -> None:
    ring.transfer(ops.shape64(x), destination=peer)
    ring.transfer(x, destination=peer)


def _received_with_shape(ring: Ring, stated: Sequence[int], dtype: DType, peer: int) -> Value:
    """The sender gives the sizes that are -1."""
    sent = ring.transfer(ops.full([len(stated)], 0, int64), peer)
    shape = as_sizes([sent[axis] if size < 0 else size for axis, size in enumerate(stated)])
    return ring.transfer(ops.full(shape, 0, dtype), peer)


@transcribes("send_v2", "p_send", "p_send_array")
def send(op: LegacyOp) -> Outputs:
    op.ignore("num", "id")  # fleet notes them for `partial_send`, whichever op it then makes
    ring, x, peer = Ring(op), op.input("x" if op.inputs("x") else "X"), op._size("peer", 0)
    has_dynamic_shape = op.attr("dynamic_shape", False)
    if arrays.is_array(x):
        declared = _variable(op, op._described.inputs)
        array = arrays.packed(arrays.contents(x), dtype_of(declared.dtype), [None] * len(declared.shape))
        _send_with_shape(ring, array.data, peer)
        _send_with_shape(ring, array.table, peer)
    elif has_dynamic_shape:
        _send_with_shape(ring, x, peer)
    else:
        ring.transfer(x, destination=peer)
    return ring.outputs


@transcribes("recv_v2", "p_recv", "p_recv_array")
def receive(op: LegacyOp) -> Outputs:
    op.ignore("num", "id", "X")  # some passes list the result as an input
    ring, dtype, peer = Ring(op), dtype_of(op.attr("dtype", "float32")), op._size("peer", 0)
    has_dynamic_shape = op.attr("dynamic_shape", False)
    if _variable(op, op._outputs).is_array:
        axes, data = len(_stated_shape(op)), _received_with_shape(ring, [-1], dtype, peer)
        table = _received_with_shape(ring, [-1, 1 + axes], int64, peer)
        x = arrays.as_handle(arrays.Packed(data, table, (None,) * axes))
    elif has_dynamic_shape:
        x = _received_with_shape(ring, _stated_shape(op), dtype, peer)
    else:
        x = ring.transfer(ops.full(_known_shape(op), 0, dtype), peer)
    return {"out" if op.output_count("out") else "Out": x, **ring.outputs}


@transcribes("partial_send")
def send_part(op: LegacyOp) -> Outputs:
    ring = Ring(op)
    ring.transfer(_part(op.input("X"), *_share(op)), destination=op._size("peer", 0))
    return ring.outputs


@transcribes("partial_recv")
def receive_part(op: LegacyOp) -> Outputs:
    """The other parts are zeros, where Paddle leaves them unwritten."""
    ring, (place, count) = Ring(op), _share(op)
    blank = ops.full(_known_shape(op), 0, dtype_of(op.attr("dtype", "float32")))
    part = ring.transfer(_part(blank, place, count), op._size("peer", 0))
    before, after = (ops.full([n * part.dims[0]], 0, part.dtype) for n in (place, count - place - 1))
    return {"Out": ops.reshape(ops.concat([before, part, after]), blank.dims), **ring.outputs}


@transcribes("partial_allgather")
def joined_parts(op: LegacyOp) -> Outputs:
    ring, x = Ring(op), op.input("X")
    (parts,) = ring.exchange(ops.all_gather, _part(x, *_share(op, "rank", "nranks")))
    return {"Out": ops.reshape(parts, x.dims), **ring.outputs}


ARRAY_TRANSCRIBERS.update(send_v2=send, p_send_array=send)
_SAME_NAMES = "send_v2 recv_v2 p_send p_recv partial_send partial_recv partial_allgather"
respells({name: Respelling(name) for name in _SAME_NAMES.split()})

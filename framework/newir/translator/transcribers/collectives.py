"""The ops of programs that run on several processes. `rings` has given each that exchanges a turn."""

from collections.abc import Callable

from newir import _C_ops as ops
from newir.ops import collectives
from newir.ops.views import with_shape
from newir.translator.gradient import differentiate_forward_op
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import OpTranscriber, Outputs, by_slot, transcribes
from newir.translator.ring_evidence import ID_MAKERS, REDUCTIONS
from newir.translator.rings import EXCHANGING_GRADIENTS, GRADIENT_TURN, Ring
from newir.translator.table import Respelling, renames, respells
from newir.translator.transcribers.language_models import counting, widened
from newir_core.ir import Value, current_builder
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce


def _in_ring(*types: str) -> Callable[[Callable[[LegacyOp, Ring, Value], Value]], OpTranscriber]:
    """For ops from one tensor to another. The newer ones spell their slots in lower case."""

    def register(exchange: Callable[[LegacyOp, Ring, Value], Value]) -> OpTranscriber:
        def transcriber(op: LegacyOp) -> Outputs:
            ring, slots = Ring(op), ("x", "out") if op.inputs("x") else ("X", "Out")
            return {slots[1]: exchange(op, ring, op.input(slots[0])), **ring.outputs}

        transcriber.__name__ = exchange.__name__
        return transcribes(*types)(transcriber)

    return register


def _place(op: LegacyOp) -> tuple[int, int]:
    """The op's rank and the number of ranks."""
    rank, count = op._size("rank", 0), op._size("nranks")
    enforce(rank < count, UnsupportedError, "it is rank {} of {}", rank, count)
    return rank, count


def _own_columns(op: LegacyOp, x: Value) -> Value:
    rank, count = _place(op)
    return ops.split_with_num(x, count, -1)[rank]


@transcribes(*ID_MAKERS)
def no_id(op: LegacyOp) -> Outputs:
    """The launcher connects the ranks, so nothing goes to a file's endpoints."""
    op.ignore("endpoint", "other_endpoints", "rank", "ring_id")
    return {}


@transcribes("c_comm_init")
def check_job(op: LegacyOp) -> Outputs:
    """The one that `rings` puts first does the work of all."""
    op.ignore("nranks", "rank", "device_id", "endpoints")
    turn, memberships = Ring(op).outputs["Turn"], op.attr("@memberships", [])
    if memberships:
        turn = collectives.join_rings(turn, [number for membership in memberships for number in membership])
    for place in op.attr("@places", []):
        turn = ops.check_job(turn, *place)
    return {"Turn": turn}


@transcribes("c_sync_calc_stream", "c_sync_comm_stream", "c_wait_comm", "c_wait_compute")
def already_done(op: LegacyOp) -> Outputs:
    """An exchange is complete when it returns."""
    op.ignore("ring_id")
    return {"Out": list(map(ops.assign, op.inputs("X")))}


@_in_ring("barrier")
def barrier(op: LegacyOp, ring: Ring, x: Value) -> Value:
    ring.exchange(ops.all_reduce, [])
    return ops.assign(x)


@_in_ring("c_identity")
def shared(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.shared(x)


@_in_ring("mp_allreduce_sum")
def summed(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.summed(x)


@_in_ring(*(f"c_allreduce_{name}" for name in REDUCTIONS))
def reduced(op: LegacyOp, ring: Ring, x: Value) -> Value:
    combine = op.type.removeprefix("c_allreduce_")
    return (
        ring.summed(x) if combine == "sum" and op.attr("use_model_parallel", False) else ring.reduced([x], combine)[0]
    )


def _numbered_reduction(op: LegacyOp) -> str:
    number: int = op.attr("reduce_type", 0)
    enforce(number in range(len(REDUCTIONS)), UnsupportedError, "its reduce_type is {!r}", number)
    return REDUCTIONS[number]


@_in_ring("all_reduce")
def reduced_by_number(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.reduced([x], _numbered_reduction(op))[0]


@_in_ring("reduce", *(f"c_reduce_{name}" for name in REDUCTIONS))
def reduced_on_root(op: LegacyOp, ring: Ring, x: Value) -> Value:
    """The other ranks get their own x, where Paddle leaves the result unwritten."""
    combine = _numbered_reduction(op) if op.type == "reduce" else op.type.removeprefix("c_reduce_")
    return ring.exchange(ops.reduce_to, x, destination=op.attr("root_id", 0), combine=combine)[0]


@_in_ring("c_broadcast", "broadcast")
def broadcast(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.exchange(ops.broadcast_from, x, source=op.attr("root", 0))[0]


@_in_ring("alltoall", "all_to_all")
def swapped_rows(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.exchange(ops.all_to_all, x)[0]


@_in_ring("c_scatter")
def own_rows_of_root(op: LegacyOp, ring: Ring, x: Value) -> Value:
    root, count = op._size("root", 0), op._size("nranks")
    enforce(root < count, UnsupportedError, "its root is rank {} of {}", root, count)
    return ops.split_with_num(ring.exchange(ops.all_to_all, x)[0], count, 0)[root]


@_in_ring("dist_concat")
def all_columns(op: LegacyOp, ring: Ring, x: Value) -> Value:
    (rows,) = ring.exchange(ops.all_gather, x)
    return ops.concat(ops.split_with_num(rows, op._size("nranks"), 0), -1)[0]


@_in_ring("c_concat")
def joined_columns(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.exchange(ops.concat_of_parts, x, place=_place(op)[0])[0]


@_in_ring("c_split")
def own_columns(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return _own_columns(op, ring.shared(x))


@_in_ring("c_allgather", "all_gather")
def joined_rows(op: LegacyOp, ring: Ring, x: Value) -> Value:
    """Paddle 2 also writes it, with a rank, as the gradient of `c_split`. That needs the columns joined."""
    if op.attr("rank", None) is not None:
        return ring.exchange(ops.concat_of_parts, x, place=_place(op)[0])[0]
    op._size("nranks")
    (rows,) = ring.exchange(ops.all_gather, x)
    return ops.flatten(rows, 0, 1) if x.ndim else rows


@_in_ring("c_reducescatter", "reduce_scatter")
def own_summed_rows(op: LegacyOp, ring: Ring, x: Value) -> Value:
    return ring.exchange(ops.reduce_scatter, ops.stack(ops.split_with_num(x, op._size("nranks"), 0)))[0]


@transcribes("c_embedding")
def own_embeddings(op: LegacyOp) -> Value:
    """Zeros for an id that another rank has. One outside the vocabulary reaches the table as it is, and raises."""
    ids, table, count = ops.cast(op.input("Ids"), int64), op.input("W"), op.attr("vocab_size", -1)
    places = ids - op.attr("start_index", 0)
    is_own, is_stray = (places >= 0) & (places < table.dims[0]), (ids < 0) | (ids >= count) if count > 0 else ids < 0
    rows = ops.embedding(ops.where(is_own, places, ops.where(is_stray, ids, 0)), table)
    return ops.where(ops.unsqueeze(is_own, [-1]), rows, 0)


def _labels(op: LegacyOp, scores: Value) -> tuple[Value, Value]:
    """Which of this rank's classes is the label, and which rows count. A label that no rank has raises."""
    (rank, count), classes = _place(op), scores.dims[-1]
    label = with_shape(ops.cast(op.input("Label"), int64), scores.dims[:-1])
    is_counted = label != op.attr("ignore_index", -100)
    checked = ops.embedding(ops.where(is_counted, label, 0), ops.unsqueeze(counting(classes * count), [1]))
    return checked == counting(classes) + ops.full((), classes * rank, int64), ops.unsqueeze(is_counted, [-1])


@transcribes("c_softmax_with_cross_entropy")
def cross_entropy_over_ranks(op: LegacyOp) -> Outputs:
    """Each rank has the logits of some of the classes."""
    ring, logits = Ring(op), op.input("Logits")
    (is_label, is_counted), wide = _labels(op, logits), widened(logits)
    (peak,) = ring.reduced([ops.max(ops.stop_gradient(wide), [-1], True)], "max")
    shifted = wide - ops.stop_gradient(peak)
    powers = ops.exp(shifted)
    sums = ring.summed(ops.sum(ops.stack([powers, ops.where(is_label, shifted, 0)]), [-1], keepdim=True))
    total, chosen = sums[0], sums[1]
    results = {"Softmax": powers / ring.shared(total), "Loss": ops.where(is_counted, ops.log(total) - chosen, 0)}
    return {slot: ops.cast(x, logits.dtype) for slot, x in results.items()} | ring.outputs


@transcribes("c_softmax_with_cross_entropy_grad")
def cross_entropy_over_ranks_grad(op: LegacyOp) -> Outputs:
    op.ignore("ring_id")
    shares = op.input("Softmax")
    is_label, is_counted = _labels(op, shares)
    grad = ops.where(is_label, shares - 1, shares) * with_shape(op.input("Loss@GRAD"), is_counted.dims)
    return {"Logits@GRAD": ops.where(is_counted, grad, 0)}


@transcribes(*(f"{type}_grad" for type in EXCHANGING_GRADIENTS))
def gradient_in_turn(op: LegacyOp) -> Outputs:
    """Differentiating gives exchanges that follow the forward op's turn. These get the gradient op's own."""
    if (turn := op.optional_input(GRADIENT_TURN)) is None:
        return differentiate_forward_op(op)
    op._inputs, op._outputs = (
        {slot: x for slot, x in op._inputs.items() if slot != GRADIENT_TURN},
        {slot: x for slot, x in op._outputs.items() if slot != GRADIENT_TURN},
    )
    grads = by_slot(differentiate_forward_op(op), [])
    for made in current_builder().created or ():
        if made.name == collectives.all_reduce.ir_name and not made.erased:
            made.set_operand(0, turn)
            turn = made.results[0]
    return {**grads, GRADIENT_TURN: turn}


@transcribes("pd_op.mp_allreduce_sum_grad", "pd_op.c_concat_grad")
def own_part_of_gradient(op: LegacyOp) -> Value:
    op.ignore("ring_id", "use_calc_stream", "use_model_parallel")
    return _own_columns(op, op.input("0")) if "concat" in op.type else ops.assign(op.input("0"))


_SAME_NAMES = """all_gather all_reduce all_to_all barrier broadcast c_allgather c_broadcast c_concat c_identity
c_reducescatter c_scatter c_split dist_concat mp_allreduce_sum reduce reduce_scatter"""
_BY_REDUCTION = [f"c_{scope}reduce_{name}" for scope in ("all", "") for name in REDUCTIONS]
respells(
    {
        **{name: Respelling(name) for name in (*_SAME_NAMES.split(), *_BY_REDUCTION)},
        **{f"{c}sync_{x}_stream": Respelling(f"c_sync_{x}_stream") for c in ("", "c_") for x in ("calc", "comm")},
        "c_embedding": Respelling("c_embedding", "W Ids"),
        "c_softmax_with_cross_entropy": Respelling("c_softmax_with_cross_entropy", "Logits Label", {}, "Softmax Loss"),
    }
)
_LOSS_GRADIENT = "c_softmax_with_cross_entropy_grad"
renames({f"pd_op.{_LOSS_GRADIENT}": Respelling(_LOSS_GRADIENT, "Softmax Label Loss@GRAD", outputs="Logits@GRAD")})

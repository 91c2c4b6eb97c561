"""Exchanges between the `ranks` of a job. Each takes a turn and gives the next, which keeps them in their order.

With a `ring` of a Paddle program, ranks are places in that. Unless a result has a row for each, no ranks means all.
"""

from typing import Any

from newir.ops.creation import full
from newir.ops.manipulation import concat, split_with_num
from newir.ops.record import Ints, op
from newir_cinn.prim import collectives as prim
from newir_cinn.prim import reshape
from newir_core.ir import Value
from newir_core.ir.types import DType
from newir_core.utils.errors import ArgumentError, GradientError, enforce


@op()
def all_reduce(turn: Value, xs: list[Value], ranks: Ints, combine: str = "sum", ring: int = -1) -> list[Value]:
    """The next turn, and each tensor's "sum", "avg", "prod", "max" or "min" over the ranks, sent as one message."""
    return list(prim.all_reduce.results(turn, *xs, ranks=tuple(ranks), combine=combine, ring=ring))


@all_reduce.define_gradient
def _(out: list[Value], out_grad: list[Value], ranks: Ints, combine: str, ring: int) -> tuple[None, list[Value]]:
    """The gradient of the sum of all ranks' losses."""
    enforce(combine in ("sum", "avg"), GradientError, "only a sum or an average over ranks has a gradient")
    return None, all_reduce(out[0], out_grad[1:], ranks, combine, ring)[1:]


@op()
def reduce_to(
    turn: Value, x: Value, ranks: Ints, destination: int, combine: str = "sum", ring: int = -1
) -> tuple[Value, Value]:
    """The next turn, and on the rank `destination` x combined over the ranks. The others keep their x."""
    turn, x = prim.reduce_to.results(turn, x, ranks=tuple(ranks), destination=destination, combine=combine, ring=ring)
    return turn, x


@op()
def broadcast_from(turn: Value, x: Value, ranks: Ints, source: int, ring: int = -1) -> tuple[Value, Value]:
    """The next turn, and the x of the rank `source`."""
    turn, result = prim.broadcast_from.results(turn, x, ranks=tuple(ranks), source=source, ring=ring)
    return turn, result


@op()
def transfer(turn: Value, x: Value, source: int, destination: int, ring: int = -1) -> tuple[Value, Value]:
    """The next turn, and the x of `source`. Only that and `destination` take part. In a ring, -1 is this one."""
    turn, result = prim.transfer.results(turn, x, ranks=(source, destination), ring=ring)
    return turn, result


@op()
def all_gather(turn: Value, x: Value, ranks: Ints, ring: int = -1) -> tuple[Value, Value]:
    """The next turn, and every rank's x along a new first axis."""
    turn, rows = prim.all_gather.results(turn, reshape(x, shape=(1, *x.dims)), ranks=tuple(ranks), ring=ring)
    return turn, rows


@op()
def all_to_all(turn: Value, x: Value, ranks: Ints, ring: int = -1) -> tuple[Value, Value]:
    """The next turn, and the rows that the ranks have for this one. x has a row for each, or in a ring several."""
    turn, rows = prim.all_to_all.results(turn, x, ranks=tuple(ranks), ring=ring)
    return turn, rows


@op(static_only=True)
def route_rows(
    turn: Value, x: Value, sent: Value, received: Value, ranks: Ints, is_return: bool = False, ring: int = -1
) -> tuple[Value, Value]:
    """The next turn, and the rows for this rank's experts, or those that return. Counts are by rank, then expert."""
    turn, rows = prim.route_rows.results(turn, x, sent, received, ranks=tuple(ranks), is_return=is_return, ring=ring)
    return turn, rows


@op()
def reduce_scatter(turn: Value, x: Value, ranks: Ints, combine: str = "sum", ring: int = -1) -> tuple[Value, Value]:
    """The next turn, and the rows that the ranks have for this one, combined. x has a row for each."""
    turn, row = prim.reduce_scatter.results(turn, x, ranks=tuple(ranks), combine=combine, ring=ring)
    return turn, reshape(row, shape=x.dims[1:])


@op()
def check_job(turn: Value, size: int, rank: int, ring: int = -1, may_be_job: bool = True) -> Value:
    """The turn, or an error unless this is that rank of a job or ring of that size. -1 is any rank, and 0 any size."""
    return prim.check_job(turn, size=size, rank=rank, ring=ring, may_be_job=may_be_job)


@op(static_only=True)
def join_rings(turn: Value, memberships: Ints) -> Value:
    """The next turn, once all ranks have given for each of their rings its number, its size, a place and a key."""
    return prim.join_rings(turn, memberships=tuple(memberships))


def as_label(number: int, dtype: DType) -> Any:
    """An empty tensor to send along. The ranks compare shapes, so they cannot mix up exchanges that look alike."""
    return full((0, number), 0, dtype)


@op()
def shared_by(turn: Value, x: Value, ranks: Ints, label: int = 0, ring: int = -1) -> Value:
    """x, which all ranks hold and use for their part of one result. So its gradient is the sum of theirs."""
    return x


@shared_by.define_gradient
def _(turn: Value, out_grad: Value, ranks: Ints, label: int, ring: int) -> tuple[None, Value]:
    return None, all_reduce(turn, [out_grad, as_label(label, out_grad.dtype)], ranks, ring=ring)[1]


@op()
def sum_of_parts(turn: Value, x: Value, ranks: Ints, ring: int = -1) -> tuple[Value, Value]:
    """The next turn, and the sum of the ranks' x. All go on to the same loss, so the gradient needs no exchange."""
    turn, total = prim.all_reduce.results(turn, x, ranks=tuple(ranks), combine="sum", ring=ring)
    return turn, total


@sum_of_parts.define_gradient
def _(out_grad: list[Value]) -> tuple[None, Value]:
    return None, out_grad[1]


@op()
def concat_of_parts(turn: Value, x: Value, ranks: Ints, place: int, ring: int = -1) -> tuple[Value, Value]:
    """Like `sum_of_parts`, with the ranks' x joined along the last axis. This rank's is at `place`."""
    enforce(0 <= place < len(ranks), ArgumentError, "there is no place {} among {} ranks", place, len(ranks))
    turn, rows = all_gather(turn, x, ranks, ring)
    return turn, concat([reshape(row, shape=x.dims) for row in split_with_num(rows, len(ranks))], -1)


@concat_of_parts.define_gradient
def _(out_grad: list[Value], ranks: Ints, place: int) -> tuple[None, Value]:
    return None, split_with_num(out_grad[1], len(ranks), -1)[place]

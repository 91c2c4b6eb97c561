"""Exchanges between the `ranks` of a job. Each takes a turn and gives the next, which keeps them in their order.

For `all_reduce` and `broadcast_from`, no ranks means the whole job.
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
def all_reduce(turn: Value, xs: list[Value], ranks: Ints, combine: str = "sum") -> list[Value]:
    """The next turn, and each tensor's "sum", "avg", "prod", "max" or "min" over the ranks, sent as one message."""
    return list(prim.all_reduce.results(turn, *xs, ranks=tuple(ranks), combine=combine))


@all_reduce.define_gradient
def _(out: list[Value], out_grad: list[Value], ranks: Ints, combine: str) -> tuple[None, list[Value]]:
    """The gradient of the sum of all ranks' losses."""
    enforce(combine in ("sum", "avg"), GradientError, "only a sum or an average over ranks has a gradient")
    return None, all_reduce(out[0], out_grad[1:], ranks, combine)[1:]


@op()
def broadcast_from(turn: Value, x: Value, ranks: Ints, source: int) -> tuple[Value, Value]:
    """The next turn, and the x of the rank `source`."""
    turn, result = prim.broadcast_from.results(turn, x, ranks=tuple(ranks), source=source)
    return turn, result


@op()
def transfer(turn: Value, x: Value, source: int, destination: int) -> tuple[Value, Value]:
    """The next turn, and the x of the rank `source`. Only that and `destination` take part."""
    turn, result = prim.transfer.results(turn, x, ranks=(source, destination))
    return turn, result


@op()
def all_gather(turn: Value, x: Value, ranks: Ints) -> tuple[Value, Value]:
    """The next turn, and every rank's x along a new first axis."""
    turn, rows = prim.all_gather.results(turn, reshape(x, shape=(1, *x.dims)), ranks=tuple(ranks))
    return turn, rows


@op()
def all_to_all(turn: Value, x: Value, ranks: Ints) -> tuple[Value, Value]:
    """The next turn, and the rows that the ranks have for this one. x has a row for each."""
    turn, rows = prim.all_to_all.results(turn, x, ranks=tuple(ranks))
    return turn, rows


@op()
def reduce_scatter(turn: Value, x: Value, ranks: Ints, combine: str = "sum") -> tuple[Value, Value]:
    """The next turn, and the rows that the ranks have for this one, combined. x has a row for each."""
    turn, row = prim.reduce_scatter.results(turn, x, ranks=tuple(ranks), combine=combine)
    return turn, reshape(row, shape=x.dims[1:])


@op()
def check_job(turn: Value, size: int, rank: int) -> Value:
    """The turn, or an error unless this process is that rank of a job of that size. -1 is any rank, and 0 any size."""
    return prim.check_job(turn, size=size, rank=rank)


def as_label(number: int, dtype: DType) -> Any:
    """An empty tensor to send along. The ranks compare shapes, so they cannot mix up exchanges that look alike."""
    return full((0, number), 0, dtype)


@op()
def shared_by(turn: Value, x: Value, ranks: Ints, label: int = 0) -> Value:
    """x, which all ranks hold and use for their part of one result. So its gradient is the sum of theirs."""
    return x


@shared_by.define_gradient
def _(turn: Value, out_grad: Value, ranks: Ints, label: int) -> tuple[None, Value]:
    return None, all_reduce(turn, [out_grad, as_label(label, out_grad.dtype)], ranks)[1]


@op()
def sum_of_parts(turn: Value, x: Value, ranks: Ints) -> tuple[Value, Value]:
    """The next turn, and the sum of the ranks' x. All go on to the same loss, so the gradient needs no exchange."""
    turn, total = prim.all_reduce.results(turn, x, ranks=tuple(ranks), combine="sum")
    return turn, total


@sum_of_parts.define_gradient
def _(out_grad: list[Value]) -> tuple[None, Value]:
    return None, out_grad[1]


@op()
def concat_of_parts(turn: Value, x: Value, ranks: Ints, place: int) -> tuple[Value, Value]:
    """Like `sum_of_parts`, with the ranks' x joined along the last axis. This rank's is at `place`."""
    enforce(0 <= place < len(ranks), ArgumentError, "there is no place {} among {} ranks", place, len(ranks))
    turn, rows = all_gather(turn, x, ranks)
    return turn, concat([reshape(row, shape=x.dims) for row in split_with_num(rows, len(ranks))], -1)


@concat_of_parts.define_gradient
def _(out_grad: list[Value], ranks: Ints, place: int) -> tuple[None, Value]:
    return None, split_with_num(out_grad[1], len(ranks), -1)[place]

"""Exchanges between the `ranks` of a job. Each takes a turn and gives the next, which keeps them in their order."""

from newir.ops.record import Ints, op
from newir_cinn.prim import collectives as prim
from newir_cinn.prim import reshape
from newir_core.ir import Value
from newir_core.utils.errors import GradientError, enforce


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

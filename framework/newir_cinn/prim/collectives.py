"""Host primitives that exchange arrays between the processes of a job.

Each takes the `turn`, a count of the exchanges so far, and gives the next one before its other results. So each needs
the one before it, and the passes, which know only pure ops, cannot merge, fold, drop or reorder them.
With a `ring`, they name ranks by their places in that.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np

from newir_cinn.prim.effects import PRINTS
from newir_cinn.prim.job import JOB, RINGS, TRANSPORT, Membership, check_place, join, member_at, members_of
from newir_cinn.prim.primitive import Array, Kind, Primitive, primitive
from newir_core.ir import TensorType, symbol
from newir_core.ir.shapes import assume_equal
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, ShapeError, UnsupportedError, enforce

# The kinds of dtype that each way of combining takes.
_COMBINES = {"sum": "biufc", "prod": "biufc", "max": "biuf", "min": "biuf", "avg": "fc"}


def _refuse_repeat() -> None:
    """Exchanges are counted with the prints, since a run that starts again sets that count back.

    The other ranks would take the second exchange for their next one. A backward pass repeats on all ranks alike.
    """
    PRINTS.reached += 1
    is_new = PRINTS.reached > PRINTS.shown or PRINTS.reached == -inf
    cause = "a size that depends on data differs from another, and a program with collectives cannot start again"
    enforce(is_new, UnsupportedError, "{} to broadcast it", cause)
    PRINTS.shown = max(PRINTS.shown, PRINTS.reached)


def _ranks_of(ranks: Sequence[int], ring: int) -> tuple[int, ...]:
    """Of the job. One rank stays alone, and none stand for all."""
    if ring < 0 or len(ranks) == 1:
        return tuple(ranks or range(JOB["size"]))
    members = members_of(ring)
    enforce(len(ranks) in (0, len(members)), ModeError, "the ring {} does not have {} ranks", ring, len(ranks))
    return members


def _transported(name: str, ranks: Sequence[int], *arrays: Any, **settings: Any) -> Sequence[Any]:
    wanted = f"the ranks {list(ranks)}" if len(ranks) > 1 else "a job"
    enforce(TRANSPORT, ModeError, "it needs {}; call distributed.init_parallel_env() first", wanted)
    _refuse_repeat()
    results: Sequence[Any] = TRANSPORT[name](tuple(ranks), *arrays, **settings)
    return results


def _collective(type_rule: Callable[..., Any]) -> Primitive:
    definition = primitive(Kind.HOST)(type_rule)

    @definition.define_reference
    def exchange(turn: Array, *arrays: Array, ranks: Sequence[int], ring: int = -1, **settings: Any) -> tuple[Any, ...]:
        if len(set(ranks)) == 1:
            return turn + 1, *arrays
        if ring >= 0:
            settings |= {name: member_at(ring, settings[name]) for name in settings.keys() & {"source", "destination"}}
        return turn + 1, *_transported(definition.name, _ranks_of(ranks, ring), *arrays, **settings)

    return definition


def _checked(turn: TensorType) -> TensorType:
    enforce(turn.dtype is int64 and not turn.ndim, DTypeError, "a turn is a 0-d int64, not {}", turn)
    return turn


def _check_combine(combine: str, *xs: TensorType) -> None:
    enforce(combine in _COMBINES, ArgumentError, "it combines by {}, not by {!r}", list(_COMBINES), combine)
    for x in xs:
        enforce(x.dtype.kind in _COMBINES[combine], DTypeError, "a {} has no {}", x, combine)
        enforce(x.dtype is xs[0].dtype, DTypeError, "a {} and a {} cannot travel together", xs[0], x)


def _check_rows(x: TensorType, count: int) -> None:
    enforce(x.ndim and assume_equal(x.dims[0], count), ShapeError, "a {} is not {} rows", x, count)


def _check_member(rank: int, ranks: Sequence[int], role: str) -> None:
    enforce(rank in ranks or not ranks, ArgumentError, "the {} {} is not among the ranks {}", role, rank, list(ranks))


@primitive(Kind.HOST)
def check_job(turn: TensorType, *, size: int, rank: int, ring: int = -1, may_be_job: bool = True) -> TensorType:
    """The turn, or an error if this process has another place. A size of 0 is any but 1, and a rank of -1 is any."""
    return _checked(turn)


@check_job.define_reference
def _check_job(turn: Array, size: int, rank: int, ring: int = -1, may_be_job: bool = True) -> Array:
    check_place(size, rank, ring, may_be_job)
    return turn


@primitive(Kind.HOST)
def join_rings(turn: TensorType, *, memberships: tuple[int, ...]) -> TensorType:
    """The next turn, once all ranks have said which rings they are in. Each four numbers are a `Membership`."""
    enforce(len(memberships) % 4 == 0, ArgumentError, "it needs four numbers for each ring, not {}", len(memberships))
    return _checked(turn)


@join_rings.define_reference
def _join_rings(turn: Array, memberships: Sequence[int]) -> Array:
    if memberships:
        _refuse_repeat()
        RINGS.update(join([Membership(*memberships[n : n + 4]) for n in range(0, len(memberships), 4)]))
    return turn + 1


@_collective
def all_reduce(
    turn: TensorType, *xs: TensorType, ranks: tuple[int, ...], combine: str, ring: int = -1
) -> list[TensorType]:
    """Each operand, combined over the ranks. They travel as one message. With none, it is a barrier."""
    _check_combine(combine, *xs)
    return [_checked(turn), *xs]


@_collective
def reduce_to(
    turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], destination: int, combine: str, ring: int = -1
) -> list[TensorType]:
    """On `destination`, the operand combined over the ranks. The others keep theirs."""
    _check_combine(combine, x)
    _check_member(destination, ranks, "destination")
    return [_checked(turn), x]


@_collective
def broadcast_from(
    turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], source: int, ring: int = -1
) -> list[TensorType]:
    """The operand of the rank `source`."""
    _check_member(source, ranks, "source")
    return [_checked(turn), x]


@primitive(Kind.HOST)
def transfer(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], ring: int = -1) -> list[TensorType]:
    """The operand of the first of two ranks, which does not wait for the second. In a ring, -1 is this one."""
    enforce(len(ranks) == 2, ArgumentError, "it needs a sender and a receiver, not {}", list(ranks))
    return [_checked(turn), x]


@transfer.define_reference
def _transfer(turn: Array, x: Array, ranks: Sequence[int], ring: int = -1) -> tuple[Array, ...]:
    if ranks[0] == ranks[1]:
        return turn + 1, x
    if ring >= 0:
        ranks = [JOB["rank"] if place == -1 else member_at(ring, place) for place in ranks]
        message = "rank {} would be its own peer in the ring {}; have each rank open its own file"
        enforce(ranks[0] != ranks[1], ModeError, message, ranks[0], ring)
    return turn + 1, *_transported("transfer", ranks, x, ring=ring)


@_collective
def all_gather(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], ring: int = -1) -> list[TensorType]:
    """From one row, every rank's."""
    _check_rows(x, 1)
    return [_checked(turn), x.with_dims((len(ranks), *x.dims[1:]))]


@_collective
def all_to_all(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], ring: int = -1) -> list[TensorType]:
    """From a row for each rank, the rows that they have for this one. In a ring, from equally many for each."""
    if ring < 0:
        _check_rows(x, len(ranks))
    enforce(x.ndim, ShapeError, "a {} has no rows", x)
    return [_checked(turn), x]


@_collective
def reduce_scatter(
    turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], combine: str, ring: int = -1
) -> list[TensorType]:
    """From a row for each rank, the rows that they have for this one, combined into one."""
    _check_combine(combine, x)
    _check_rows(x, len(ranks))
    return [_checked(turn), x.with_dims((1, *x.dims[1:]))]


@primitive(Kind.HOST)
def route_rows(
    turn: TensorType,
    x: TensorType,
    sent: TensorType,
    received: TensorType,
    *,
    ranks: tuple[int, ...],
    is_return: bool,
    ring: int = -1,
) -> list[TensorType]:
    """The rows that the ranks have for this one's experts, or that their experts give back.

    The counts are by rank and then expert, and so are the rows on the side of the tokens. On the side of the experts,
    the rows are by expert and then rank.
    """
    enforce(x.ndim, ShapeError, "a {} has no rows", x)
    for counts in sent, received:
        enforce(counts.dtype is int64, DTypeError, "the counts are {}, not int64", counts)
    return [_checked(turn), x.with_dims((symbol(), *x.dims[1:]))]


@route_rows.define_reference
def _route_rows(
    turn: Array, x: Array, sent: Array, received: Array, ranks: Sequence[int], is_return: bool, ring: int = -1
) -> tuple[Array, Array]:
    members = _ranks_of(ranks, ring)
    fits = sent.size == received.size and sent.size % len(members) == 0
    enforce(fits, ShapeError, "{} and {} counts do not suit {} ranks", sent.size, received.size, len(members))
    fits = bool((sent >= 0).all()) and sent.sum(dtype=float) <= len(x)
    enforce(fits, ArgumentError, "{} rows cannot be divided by the counts {}", len(x), sent)
    sent = sent.reshape(len(members), -1)
    ends = sent.T.cumsum().reshape(sent.T.shape).T if is_return else sent.cumsum().reshape(sent.shape)
    parts: Sequence[Any] = [
        [x[end - count : end] for end, count in zip(*pair, strict=True)] for pair in zip(ends, sent, strict=True)
    ]
    if len(ranks) != 1:
        call = f"{'return' if is_return else 'routing'} of {x.dtype}{list(x.shape[1:])} for {sent.size} experts"
        parts = _transported("route_rows", members, *parts, call=call)
    counts = [len(rows) for own in parts for rows in own]
    enforce(counts == received.ravel().tolist(), ArgumentError, "it was sent {} rows, not {}", counts, received)
    ordered = parts if is_return else zip(*parts, strict=True)
    return turn + 1, np.concatenate([x[:0], *(rows for own in ordered for rows in own)])

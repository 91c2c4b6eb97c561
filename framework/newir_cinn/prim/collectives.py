"""Host primitives that exchange arrays between the processes of a job.

Each takes the `turn`, a count of the exchanges so far, and gives the next one before its other results. So each needs
the one before it, and the passes, which know only pure ops, cannot merge, fold, drop or reorder them.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from newir_cinn.prim.effects import PRINTS
from newir_cinn.prim.primitive import Array, Kind, Primitive, primitive
from newir_core.ir import TensorType
from newir_core.ir.shapes import assume_equal
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, ShapeError, UnsupportedError, enforce

# The kinds of dtype that each way of combining takes.
_COMBINES = {"sum": "biufc", "prod": "biufc", "max": "biuf", "min": "biuf", "avg": "fc"}
# By the names of the primitives, what does their work. Joining a job fills it.
TRANSPORT: dict[str, Callable[..., Sequence[Array]]] = {}
# This process's place, which joining a job also sets.
JOB = {"rank": 0, "size": 1}
_LAUNCH = (
    "start it with `mpiexec -n {} python script.py`, call newir.distributed.init_parallel_env() first, "
    "and have each rank open its own file"
)


def _refuse_repeat() -> None:
    """Exchanges are counted with the prints, since a run that starts again sets that count back.

    The other ranks would take the second exchange for their next one. A backward pass repeats on all ranks alike.
    """
    PRINTS.reached += 1
    is_new = PRINTS.reached > PRINTS.shown or PRINTS.reached == -inf
    cause = "a size that depends on data differs from another, and a program with collectives cannot start again"
    enforce(is_new, UnsupportedError, "{} to broadcast it", cause)
    PRINTS.shown = max(PRINTS.shown, PRINTS.reached)


def _collective(type_rule: Callable[..., Any]) -> Primitive:
    definition = primitive(Kind.HOST)(type_rule)

    @definition.define_reference
    def exchange(turn: Array, *arrays: Array, ranks: Sequence[int], **settings: Any) -> tuple[Array, ...]:
        if len(set(ranks)) == 1:
            return turn + 1, *arrays
        wanted = f"the ranks {list(ranks)}" if ranks else "a job"
        enforce(TRANSPORT, ModeError, "it needs {}; call distributed.init_parallel_env() first", wanted)
        _refuse_repeat()
        return turn + 1, *TRANSPORT[definition.name](tuple(ranks or range(JOB["size"])), *arrays, **settings)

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


@primitive(Kind.HOST)
def check_job(turn: TensorType, *, size: int, rank: int) -> TensorType:
    """The turn, or an error if this process has another place. A size of 0 is any but 1, and a rank of -1 is any."""
    return _checked(turn)


@check_job.define_reference
def _check_job(turn: Array, size: int, rank: int) -> Array:
    has_size = JOB["size"] == size if size else JOB["size"] > 1
    if size != 1 and not (has_size and rank in (-1, JOB["rank"])):
        saved = f"{f'rank {rank}' if rank >= 0 else 'one'} of {size or 'several'} processes"
        own = "is rank {rank} of {size}".format(**JOB) if JOB["size"] > 1 else "has joined no job"
        raise ModeError(f"the program was saved for {saved}, but this one {own}; {_LAUNCH.format(size or 'N')}")
    return turn


@_collective
def all_reduce(turn: TensorType, *xs: TensorType, ranks: tuple[int, ...], combine: str) -> list[TensorType]:
    """Each operand, combined over the ranks. They travel as one message. With none, it is a barrier."""
    _check_combine(combine, *xs)
    return [_checked(turn), *xs]


@_collective
def broadcast_from(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], source: int) -> list[TensorType]:
    """The operand of the rank `source`."""
    is_member = source in ranks or not ranks
    enforce(is_member, ArgumentError, "the source {} is not among the ranks {}", source, list(ranks))
    return [_checked(turn), x]


@_collective
def transfer(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...]) -> list[TensorType]:
    """The operand of the first of two ranks, which does not wait for the second."""
    enforce(len(ranks) == 2, ArgumentError, "it needs a sender and a receiver, not {}", list(ranks))
    return [_checked(turn), x]


@_collective
def all_gather(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...]) -> list[TensorType]:
    """From one row, every rank's."""
    _check_rows(x, 1)
    return [_checked(turn), x.with_dims((len(ranks), *x.dims[1:]))]


@_collective
def all_to_all(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...]) -> list[TensorType]:
    """From a row for each rank, the rows that they have for this one."""
    _check_rows(x, len(ranks))
    return [_checked(turn), x]


@_collective
def reduce_scatter(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], combine: str) -> list[TensorType]:
    """From a row for each rank, the rows that they have for this one, combined into one."""
    _check_combine(combine, x)
    _check_rows(x, len(ranks))
    return [_checked(turn), x.with_dims((1, *x.dims[1:]))]

"""Host primitives that exchange arrays between the processes of a job.

Each takes the `turn`, a count of the exchanges so far, and gives the next one before its other results. So each needs
the one before it, and the passes, which know only pure ops, cannot merge, fold, drop or reorder them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from newir_cinn.prim.primitive import Array, Kind, Primitive, primitive
from newir_core.ir import TensorType
from newir_core.ir.shapes import assume_equal
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, ShapeError, enforce

# The kinds of dtype that each way of combining takes.
_COMBINES = {"sum": "biufc", "prod": "biufc", "max": "biuf", "min": "biuf", "avg": "fc"}
# By the names of the primitives, what does their work. Joining a job fills it.
TRANSPORT: dict[str, Callable[..., Sequence[Array]]] = {}


def _collective(type_rule: Callable[..., Any]) -> Primitive:
    definition = primitive(Kind.HOST)(type_rule)

    @definition.define_reference
    def exchange(turn: Array, *arrays: Array, ranks: Sequence[int], **settings: Any) -> tuple[Array, ...]:
        if len(set(ranks)) == 1:
            return turn + 1, *arrays
        enforce(TRANSPORT, ModeError, "it needs the ranks {}; call distributed.init_parallel_env() first", list(ranks))
        return turn + 1, *TRANSPORT[definition.name](tuple(ranks), *arrays, **settings)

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


@_collective
def all_reduce(turn: TensorType, *xs: TensorType, ranks: tuple[int, ...], combine: str) -> list[TensorType]:
    """Each operand, combined over the ranks. They travel as one message. With none, it is a barrier."""
    _check_combine(combine, *xs)
    return [_checked(turn), *xs]


@_collective
def broadcast_from(turn: TensorType, x: TensorType, *, ranks: tuple[int, ...], source: int) -> list[TensorType]:
    """The operand of the rank `source`."""
    enforce(source in ranks, ArgumentError, "the source {} is not among the ranks {}", source, list(ranks))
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

"""Paddle's collectives. They write into their arguments, in eager code and in programs, and no gradient passes them.

A `src` or a `dst` is a rank of the job, also within a group. On a rank outside the group, a call does nothing.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec

from newir._public import Operand
from newir.distributed.job import Group, get_rank, group_or_world
from newir.ops import collectives as ops
from newir.tensor.joining import stack
from newir_core.dispatch.state import update
from newir_core.dispatch.tensor import scalar
from newir_core.dispatch.tracer import GradMode
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError, enforce

P = ParamSpec("P")

_turn = scalar(0, int64, is_placeless=True)
_turn._name = "collective_turn"


class ReduceOp(Enum):
    """How the ranks' tensors are combined."""

    SUM, MAX, MIN, PROD, AVG = range(5)


class Task:
    """What a collective returns. Its work is done by then, with or without `sync_op`."""

    def wait(self) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


def in_turn(op: Callable[..., Any], *arguments: Any) -> list[Any]:
    """The op's results. A program stores the turn, as it does the random state, and so runs every collective."""
    turn, *results = op(_turn, *arguments)
    update(_turn, turn)
    return results


def _collective(function: Callable[P, None]) -> Callable[P, Task]:
    position = list(signature(function).parameters).index("group")

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Task:
        group: Any = args[position] if len(args) > position else kwargs.get("group")
        if group_or_world(group).is_member():
            with GradMode(False):
                function(*args, **kwargs)
        return Task()

    return call


def _ranks(group: Group | None, *needed: int) -> tuple[int, ...]:
    ranks = group_or_world(group).ranks
    for rank in needed:
        enforce(rank in ranks, ArgumentError, "the ranks are {}, and {!r} is not among them", list(ranks), rank)
    return ranks


def _combine(op: ReduceOp) -> str:
    enforce(isinstance(op, ReduceOp), DTypeError, "op must be a ReduceOp, not {!r}", op)
    return op.name.lower()


def _one_for_each(tensors: Any, ranks: Sequence[int]) -> Sequence[Operand]:
    fits = isinstance(tensors, list | tuple) and len(tensors) == len(ranks)
    enforce(fits, ArgumentError, "it needs a list with a tensor for each of the {} ranks", len(ranks))
    return tensors


def _fill(targets: Any, tensors: Sequence[Operand]) -> None:
    """An empty list gets the tensors, and the tensors of a full one get their elements."""
    enforce(isinstance(targets, list), DTypeError, "the results need a list, not a {}", type(targets).__name__)
    if not targets:
        return targets.extend(tensors)
    for target, tensor in zip(_one_for_each(targets, range(len(tensors))), tensors, strict=True):
        update(target, tensor)


@_collective
def all_reduce(tensor: Operand, op: ReduceOp = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> None:
    """Combine the ranks' tensors, and give each rank the result."""
    update(tensor, *in_turn(ops.all_reduce, [tensor], _ranks(group), _combine(op)))


@_collective
def reduce(
    tensor: Operand, dst: int, op: ReduceOp = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> None:
    """Combine the ranks' tensors into that of `dst`."""
    (result,) = in_turn(ops.all_reduce, [tensor], _ranks(group, dst), _combine(op))
    if get_rank() == dst:
        update(tensor, result)


@_collective
def broadcast(tensor: Operand, src: int, group: Group | None = None, sync_op: bool = True) -> None:
    """Give every rank's tensor the elements that it has on `src`."""
    update(tensor, *in_turn(ops.broadcast_from, tensor, _ranks(group, src), src))


@_collective
def all_gather(tensor_list: list[Any], tensor: Operand, group: Group | None = None, sync_op: bool = True) -> None:
    """Fill the list with every rank's tensor."""
    _fill(tensor_list, in_turn(ops.all_gather, tensor, _ranks(group))[0].unbind())


@_collective
def gather(
    tensor: Operand, gather_list: Any = None, dst: int = 0, group: Group | None = None, sync_op: bool = True
) -> None:
    """Fill the list on `dst` with every rank's tensor."""
    ranks = _ranks(group, dst)
    if get_rank() == dst:
        _fill(gather_list, [in_turn(ops.transfer, tensor, rank, dst)[0] for rank in ranks])
    else:
        in_turn(ops.transfer, tensor, get_rank(), dst)


@_collective
def scatter(
    tensor: Operand, tensor_list: Any = None, src: int = 0, group: Group | None = None, sync_op: bool = True
) -> None:
    """Give each rank's tensor the elements of its entry in the list that `src` has."""
    ranks = _ranks(group, src)
    if get_rank() == src:
        parts = zip(_one_for_each(tensor_list, ranks), ranks, strict=True)
        update(tensor, [in_turn(ops.transfer, part, src, rank)[0] for part, rank in parts][get_rank(group)])
    else:
        update(tensor, *in_turn(ops.transfer, tensor, src, get_rank()))


@_collective
def reduce_scatter(
    tensor: Operand,
    tensor_list: Sequence[Operand],
    op: ReduceOp = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> None:
    """Combine the ranks' lists entry by entry, and give each rank's tensor its entry."""
    rows = stack(_one_for_each(tensor_list, ranks := _ranks(group)))
    update(tensor, *in_turn(ops.reduce_scatter, rows, ranks, _combine(op)))


@_collective
def alltoall(
    out_tensor_list: list[Any], in_tensor_list: Sequence[Operand], group: Group | None = None, sync_op: bool = True
) -> None:
    """Send each rank its entry of `in_tensor_list`, and fill `out_tensor_list` with what they send."""
    rows = stack(_one_for_each(in_tensor_list, ranks := _ranks(group)))
    _fill(out_tensor_list, in_turn(ops.all_to_all, rows, ranks)[0].unbind())


@_collective
def alltoall_single(
    out_tensor: Operand,
    in_tensor: Operand,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> None:
    """`alltoall` of equal parts of the first axis."""
    enforce(not (in_split_sizes or out_split_sizes), UnsupportedError, "the parts are equal; leave out their sizes")
    enforce(in_tensor.ndim, ShapeError, "a {} has no axis to split", in_tensor.type)
    ranks = _ranks(group)
    (rows,) = in_turn(ops.all_to_all, stack(in_tensor.split(len(ranks))), ranks)
    update(out_tensor, rows.flatten(0, 1))


def _other(rank: int, group: Group | None) -> int:
    _ranks(group, rank)
    enforce(rank != get_rank(), ArgumentError, "rank {} cannot send to itself", rank)
    return rank


@_collective
def send(tensor: Operand, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> None:
    """Send a copy of the tensor to `dst`, without waiting for its `recv`."""
    in_turn(ops.transfer, tensor, get_rank(), _other(dst, group))


@_collective
def recv(tensor: Operand, src: int = 0, group: Group | None = None, sync_op: bool = True) -> None:
    """Give the tensor the elements of the next one that `src` sends."""
    enforce(sync_op, UnsupportedError, "recv always waits; since send does not, send first")
    update(tensor, *in_turn(ops.transfer, tensor, _other(src, group), get_rank()))


@_collective
def barrier(group: Group | None = None) -> None:
    """Wait until every rank has come here."""
    in_turn(ops.all_reduce, [], _ranks(group))

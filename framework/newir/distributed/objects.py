"""Python objects and checkpoints between ranks. These are no ops, so a program cannot hold them."""

from collections.abc import Callable
from typing import Any

from newir.distributed.job import DistributedError, Group, get_rank, group_or_world, transport
from newir.formats import checkpoint
from newir_core.dispatch.tracer import current_trace
from newir_core.utils.errors import ArgumentError, ModeError, enforce


def _exchanged(item: Any, group: Group, source: int | None = None) -> Any:
    """Every rank's item, or that of `source`."""
    trace, joined = current_trace(), transport()
    is_traced = trace is not None and not trace.gives_values
    enforce(not is_traced, ModeError, "a compiled function can exchange tensors, but not Python objects")
    if source is None:
        return [item] if joined is None else joined.all_gather_objects(group.ranks, item)
    enforce(source in group.ranks, ArgumentError, "the source {} is not among the ranks {}", source, list(group.ranks))
    return item if joined is None else joined.broadcast_object(group.ranks, item, source)


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Make the list hold every rank's object. They travel as pickles."""
    if (group := group_or_world(group)).is_member():
        object_list[:] = _exchanged(obj, group)


def broadcast_object_list(object_list: list[Any], src: int = 0, group: Group | None = None) -> None:
    """Make the list hold what it holds on `src`."""
    if (group := group_or_world(group)).is_member():
        object_list[:] = _exchanged(list(object_list), group, src)


def _by_first_rank(work: Callable[[], Any]) -> Any:
    """Rank 0 does it, and all get its result. If it fails, all raise."""
    world, result = group_or_world(None), None
    if get_rank() == 0:
        try:
            result = work()
        except Exception as error:
            _exchanged((None, f"{type(error).__name__}: {error}"), world, 0)
            raise
    result, failure = _exchanged((result, None), world, 0)
    enforce(failure is None, DistributedError, "rank 0 failed with {}", failure)
    return result


def save(obj: Any, path: Any, **options: Any) -> None:
    """`newir.save` of rank 0's object. Every rank calls it, and goes on once the file is whole."""
    _by_first_rank(lambda: checkpoint.save(obj, path, **options))


def load(path: Any, **options: Any) -> Any:
    """`newir.load` of rank 0's file, on every rank. The others need not see that file."""
    return _by_first_rank(lambda: checkpoint.load(path, **options))

"""Arithmetic on shapes, and the guards that stand for checks which must wait until sizes are known."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from operator import mul
from typing import NamedTuple, TypeAlias

from newir_core.ir.dims import Expr, common, lower_bound, upper_bound
from newir_core.ir.types import TensorType
from newir_core.utils.errors import ShapeError, enforce

Dim: TypeAlias = int | Expr
Dims: TypeAlias = tuple[Dim, ...]


class Guard(NamedTuple):
    """`left == right` or `left >= right`, which compiled code relies on and each call checks."""

    left: Dim
    relation: str
    right: Dim


_guards: ContextVar[dict[Guard, None] | None] = ContextVar("newir_guards", default=None)


@contextmanager
def collect_guards() -> Iterator[dict[Guard, None]]:
    """Gather, in order, what the type rules inside the block assume."""
    guards: dict[Guard, None] = {}
    token = _guards.set(guards)
    try:
        yield guards
    finally:
        _guards.reset(token)


def _assume(guard: Guard) -> None:
    if (guards := _guards.get()) is not None:
        guards[guard] = None


def assume_equal(left: Dim, right: Dim) -> bool:
    """False if the sizes surely differ. If only a call can tell, they are taken as equal under a guard."""
    if left == right:
        return True
    if lower_bound(difference := left - right) > 0 or upper_bound(difference) < 0:
        return False
    _assume(Guard(left, "==", right))
    return True


def assume_at_least(left: Dim, right: Dim) -> bool:
    """Like `assume_equal`, for `left >= right`."""
    if upper_bound(difference := left - right) < 0:
        return False
    if lower_bound(difference) < 0:
        _assume(Guard(left, ">=", right))
    return True


def assume_same_dims(left: Sequence[Dim], right: Sequence[Dim]) -> bool:
    return len(left) == len(right) and all(map(assume_equal, left, right))


def product(dims: Iterable[Dim]) -> Dim:
    return reduce(mul, dims, 1)


def broadcast_dims(*types: TensorType, skip_last: int = 0) -> Dims:
    """NumPy's broadcasting, but an unknown size is assumed to equal the other rather than to be 1."""
    shapes = [type.dims[: type.ndim - skip_last] for type in types]
    if len(distinct := set(shapes) - {()}) == 1:
        return distinct.pop()
    result = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = [dims[axis] for dims in shapes if -axis <= len(dims) and dims[axis] != 1] or [1]
        if not all(assume_equal(sizes[0], size) for size in sizes[1:]):
            raise ShapeError(f"the shapes do not broadcast: {' and '.join(map(str, types))}")
        result.append(common(*sizes))  # which stays right in attributes when the program is specialised for a 1
    return tuple(result)


def stretching_dims(dims: Dims, others: Sequence[Dim]) -> Dims:
    """`dims` as they broadcast. An unknown size that is surely below the one it faces is taken as 1, under a guard."""
    facing = [1] * len(dims) + list(others)
    return tuple(
        1 if isinstance(dim, Expr) and upper_bound(dim) < lower_bound(facing[axis]) and assume_equal(dim, 1) else dim
        for axis, dim in enumerate(dims, -len(dims))
    )


def normalize_axis(axis: int, rank: int) -> int:
    enforce(-rank <= axis < rank, ShapeError, "axis {} is out of range for {} dimensions", axis, rank)
    return axis % rank


def with_dim(dims: Sequence[Dim], axis: int, size: Dim) -> Dims:
    return (*dims[:axis], size, *dims[axis + 1 :])


def flatten_index(index: Sequence[Dim], dims: Sequence[Dim]) -> Dim:
    """The row-major position of `index`."""
    position: Dim = 0
    for coordinate, size in zip(index, dims, strict=True):
        position = position * size + coordinate
    return position


def unflatten_index(position: Dim, dims: Sequence[Dim]) -> Dims:
    """The inverse of `flatten_index`. Flattening the result again cancels its divisions."""
    index: list[Dim] = [0] * len(dims)
    axes = [axis for axis, size in enumerate(dims) if size not in (0, 1)]
    for axis in reversed(axes[1:]):
        position, index[axis] = position // dims[axis], position % dims[axis]
    if axes:
        index[axes[0]] = position
    return tuple(index)

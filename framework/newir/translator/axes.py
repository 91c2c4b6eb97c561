"""Axes that are data. They have few possible values, so each gets a branch, and the run chooses one."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, TypeAlias

from newir import _C_ops as ops
from newir.translator.branches import Variables, choose
from newir.translator.legacy_op import LegacyOp
from newir.translator.region_draft import RegionDraft
from newir_core.ir import Expr, Value
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

Axes: TypeAlias = list[int] | Value

_MAX_RANK = 9  # Paddle's own, which keeps the branches below 512


def axes_of(op: LegacyOp, name: str, *slots: str, default: Any) -> Axes:
    """Like `LegacyOp.numbers`, but axes that only a run can tell come back as a vector."""
    tensors = op._setting_tensors(name, slots)
    known = [op._translator.numbers_of(x, as_sizes=False) for x in tensors]
    if any(numbers is None or any(isinstance(n, Expr) for n in numbers) for numbers in known):
        vector: Value = ops.concat([ops.flatten(ops.cast(x, int64)) for x in tensors])
        return vector
    return op.numbers(name, *slots, default=default)


def along_axes(op: LegacyOp, axes: Axes, function: Callable[..., Any], *operands: Value, rank: int = -1) -> Any:
    """`function(axes, *operands)`, which may use no other value, and must not care about the order of the axes.

    They are among the first operand's, or else among `rank`. Those that do not suit the function fail in the run.
    """
    if not isinstance(axes, Value):
        return function(axes, *operands)
    rank = max(operands[0].ndim, 1) if rank < 0 else rank
    enforce(rank <= _MAX_RANK, UnsupportedError, "its axes are data, and it has more than {} to choose from", _MAX_RANK)
    counts = [axes.dims[0]] if isinstance(axes.dims[0], int) else range(rank + 1)
    candidates = [list(choice) for count in counts for choice in combinations(range(rank), count)]
    trials = [(choice, _tried(op, partial(function, choice), operands)) for choice in candidates]
    suited = [(choice, result) for choice, result in trials if result is not None]
    enforce(suited, ShapeError, "no choice of axes suits {}", ", ".join(str(x.type) for x in operands))
    ranks = {tuple(x.ndim for x in _listed(result)) for _, result in suited}
    enforce(len(ranks) == 1, UnsupportedError, "the number of its axes is data, and so is the rank of its result")

    choices = [choice for choice, _ in suited]
    place = ops.find_axes(axes, rank, [sum(1 << axis for axis in choice) for choice in choices])
    # A lone choice gets a branch too, or nothing would check the axes.
    results = _switch(op, place, list(enumerate(choices * 2 if len(choices) == 1 else choices)), function, operands)
    return results[0] if isinstance(suited[0][1], Value) else results


def along_axis(op: LegacyOp, axes: Axes, function: Callable[..., Any], *operands: Value, rank: int = -1) -> Any:
    """`along_axes` for a function of one axis."""
    if isinstance(axes, Value):
        axes = ops.reshape(axes, [1])
    else:
        enforce(len(axes) == 1, UnsupportedError, "its axis is {}, not one number", axes)
    return along_axes(op, axes, lambda listed, *given: function(listed[0], *given), *operands, rank=rank)


def _listed(result: Value | Sequence[Value]) -> list[Value]:
    return [result] if isinstance(result, Value) else list(result)


def _tried(op: LegacyOp, function: Callable[..., Any], operands: Sequence[Value]) -> Any:
    """The result in a draft that is thrown away, or None if the shapes do not fit."""
    draft = RegionDraft(op)
    given = list(map(draft.capture, operands))
    try:
        with draft.scope():
            return function(*given)
    except ShapeError:
        return None


def _switch(
    op: LegacyOp,
    place: Value,
    choices: Sequence[tuple[int, list[int]]],
    function: Callable[..., Any],
    operands: Sequence[Value],
) -> list[Value]:
    """Halving keeps the regions shallow."""
    if len(choices) == 1:
        return _listed(function(choices[0][1], *operands))
    middle, arms = len(choices) // 2, dict[RegionDraft, Variables]()
    for half in choices[:middle], choices[middle:]:
        arm = RegionDraft(op)
        inner_place, *given = map(arm.capture, (place, *operands))
        with arm.scope():
            arms[arm] = {str(n): x for n, x in enumerate(_switch(op, inner_place, half, function, given))}
    names = list(arms[arm])
    results = choose(op, place < choices[middle][0], arms, names, names)
    return [x for name in names if (x := results[name]) is not None]

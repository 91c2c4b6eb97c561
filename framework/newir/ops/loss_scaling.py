"""What a `GradScaler` decides, as ops, so that the host never reads a value."""

from newir.ops.comparison import isfinite
from newir.ops.elementwise import cast
from newir.ops.image import precise
from newir.ops.record import op
from newir.ops.reduction import all
from newir_cinn import prim
from newir_core.ir import Value


@op()
def unscale(grad: Value, scale: Value, overflowed: Value) -> tuple[Value, Value]:
    """The gradient over the loss scale, and whether it or an earlier one holds an infinity or a NaN."""
    wide = precise(grad)
    result = cast(wide / cast(scale, wide.dtype), grad.dtype)
    return result, prim.select(all(isfinite(result)), overflowed, True)


@op()
def keep_if(condition: Value, old: list[Value], new: list[Value]) -> list[Value]:
    """`old` if a 0-d condition holds, and else `new`."""
    return [prim.select(condition, before, after) for before, after in zip(old, new, strict=True)]


@op()
def next_loss_scale(
    overflowed: Value,
    scale: Value,
    good_steps: Value,
    bad_steps: Value,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
) -> tuple[Value, Value, Value]:
    """The loss scale after a step, and the lengths of the runs of good and bad steps. It never grows to infinity."""
    good, bad = prim.select(overflowed, 0, good_steps + 1), prim.select(overflowed, bad_steps + 1, 0)
    grows, shrinks = good >= incr_every_n_steps, bad >= decr_every_n_nan_or_inf
    moved = prim.select(grows, scale * incr_ratio, prim.select(shrinks, scale * decr_ratio, scale))
    return prim.select(isfinite(moved), moved, scale), prim.select(grows, 0, good), prim.select(shrinks, 0, bad)

"""A line search for the strong Wolfe conditions (Nocedal and Wright, Numerical Optimization, section 3.5)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

_ENOUGH_DECREASE, _ENOUGH_FLATTENING, _MOST_TRIALS, _NARROWEST = 1e-4, 0.9, 25, 1e-9


class Trial(NamedTuple):
    """The loss, its slope along the line and its gradient, after a step of this `length`."""

    length: float
    loss: float
    slope: float
    gradient: NDArray[Any]


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """Where in [low, high] the cubic with both trials' losses and slopes is least."""
    a, b = (a, b) if a.length <= b.length else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / (b.length - a.length)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        length = b.length - (b.length - a.length) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        length = math.nan
    return min(max(length, low), high) if math.isfinite(length) else (low + high) / 2


def strong_wolfe(attempt: Callable[[float], Trial], start: Trial, length: float, reach: float) -> Trial:
    """A step that lowers the loss and flattens its slope. `reach` is how far a step of 1 moves any element at most."""

    def overshoots(trial: Trial) -> bool:
        return not trial.loss <= start.loss + _ENOUGH_DECREASE * trial.length * start.slope

    def is_flat(trial: Trial) -> bool:
        return abs(trial.slope) <= -_ENOUGH_FLATTENING * start.slope

    # Go further until a minimum lies between two trials.
    near, far = start, attempt(length)
    for used in range(_MOST_TRIALS):
        if overshoots(far) or (used > 1 and far.loss >= near.loss):
            break
        if is_flat(far):
            return far
        if far.slope >= 0:
            break
        least = far.length + (far.length - near.length) / 100
        near, far = far, attempt(_cubic_minimum(near, far, least, 10 * far.length))
    else:
        return far if far.loss < start.loss else start

    # Close in on it. A trial may come near an end, but not twice in a row.
    best, other = (far, near) if far.loss < near.loss else (near, far)
    was_near_an_end = False
    for _ in range(_MOST_TRIALS - used):
        low, high = sorted([best.length, other.length])
        if (high - low) * reach < _NARROWEST:
            break
        length = _cubic_minimum(best, other, low, high)
        inner = min(max(length, low + (high - low) / 10), high - (high - low) / 10)
        length = inner if was_near_an_end or length in (low, high) else length
        was_near_an_end = length != inner
        trial = attempt(length)
        if overshoots(trial) or trial.loss >= best.loss:
            other = trial
        elif is_flat(trial):
            return trial
        else:
            best, other = trial, best if trial.slope * (other.length - best.length) >= 0 else other
    return best

"""Rates that follow one formula from their start."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from newir._checks import count, number
from newir.optimizer.lr.scheduler import LRScheduler
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


class NoamDecay(LRScheduler):
    """The Transformer's schedule: a linear rise for `warmup_steps`, then a fall with the inverse square root."""

    def __init__(
        self, d_model: int, warmup_steps: int, learning_rate: float = 1.0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.d_model = number("d_model", d_model, ends="()")
        self.warmup_steps = number("warmup_steps", warmup_steps, ends="()")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / math.sqrt(self.d_model) * self.last_epoch / max(self.last_epoch, self.warmup_steps) ** 1.5


class PiecewiseDecay(LRScheduler):
    """`values[i]` until epoch `boundaries[i]`, and the last value from then on."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        message = "it needs a boundary, and more values than boundaries, not {} and {}"
        enforce(0 < len(boundaries) < len(values), ArgumentError, message, values, boundaries)
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        ahead = (value for end, value in zip(self.boundaries, self.values, strict=False) if self.last_epoch < end)
        return next(ahead, self.values[-1])


class NaturalExpDecay(LRScheduler):
    """learning_rate * exp(-gamma * epoch)."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        self.gamma = number("gamma", gamma, ends="()")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """learning_rate / (1 + gamma * epoch)."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        self.gamma = number("gamma", gamma, low=-math.inf)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class ExponentialDecay(LRScheduler):
    """learning_rate * gamma ** epoch."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        self.gamma = number("gamma", gamma, high=1, ends="()")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class PolynomialDecay(LRScheduler):
    """Reaches `end_lr` after `decay_steps`. With `cycle`, the goal then moves on by as many steps again."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.decay_steps, self.power = count("decay_steps", decay_steps), number("power", power, ends="()")
        self.end_lr, self.cycle = end_lr, cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        rounds = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        remaining = max(1 - self.last_epoch / (rounds * self.decay_steps), 0)
        return self.end_lr + (self.base_lr - self.end_lr) * remaining**self.power


class MultiStepDecay(LRScheduler):
    """Multiplies the rate by `gamma` at each milestone."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        rises = all(earlier < later for earlier, later in pairwise(milestones))
        enforce(rises, ArgumentError, "milestones must increase, but are {}", milestones)
        self.milestones, self.gamma = milestones, number("gamma", gamma, high=1, ends="[)")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect_right(self.milestones, self.last_epoch)


class StepDecay(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.step_size, self.gamma = count("step_size", step_size), number("gamma", gamma, high=1, ends="[)")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class _ByFunction(LRScheduler):
    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        enforce(callable(lr_lambda), DTypeError, "lr_lambda must be a function of the epoch, not {!r}", lr_lambda)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)


class LambdaDecay(_ByFunction):
    """learning_rate * lr_lambda(epoch)."""

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(_ByFunction):
    """Multiplies the rate by lr_lambda(epoch) at each epoch."""

    _known = 0, 1.0  # an epoch and the product up to it, so that a step takes constant time

    def get_lr(self) -> float:
        epoch, factor = self._known if self._known[0] <= self.last_epoch else (0, 1.0)
        factor = math.prod(map(self.lr_lambda, range(epoch + 1, self.last_epoch + 1)), start=factor)
        self._known = max(self.last_epoch, 0), factor
        return self.base_lr * factor


class LinearLR(LRScheduler):
    """The rate times a factor, which moves evenly from `start_factor` to `end_factor` in `total_steps`."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.total_steps = number("total_steps", total_steps, ends="()")
        self.start_factor = number("start_factor", start_factor, high=1, ends="(]")
        self.end_factor = number("end_factor", end_factor, high=1)
        super().__init__(learning_rate, last_epoch, verbose)

    def _factor(self, epoch: int) -> float:
        return self.start_factor + (self.end_factor - self.start_factor) * epoch / self.total_steps

    def get_lr(self) -> float:
        if self.last_epoch > self.total_steps:
            return self.last_lr
        before = self.last_lr / self._factor(self.last_epoch - 1) if self.last_epoch else self.base_lr
        return before * self._factor(self.last_epoch)


class LinearWarmup(LRScheduler):
    """Rises from `start_lr` to `end_lr` in `warmup_steps`, then hands over to a number or another scheduler."""

    _INNER = "LinearWarmup_LR"

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        is_scheduler = isinstance(learning_rate, LRScheduler)
        self.learning_rate = learning_rate if is_scheduler else number("learning_rate", learning_rate)
        self.warmup_steps, self.start_lr = count("warmup_steps", warmup_steps), number("start_lr", start_lr)
        self.end_lr = number("end_lr", end_lr, low=start_lr, ends="()")
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        since_warm = self.last_epoch - self.warmup_steps
        if since_warm < 0:
            return self.start_lr + (self.end_lr - self.start_lr) * self.last_epoch / self.warmup_steps
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(since_warm)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        inner = {self._INNER: self.learning_rate.state_dict()} if isinstance(self.learning_rate, LRScheduler) else {}
        return super().state_dict() | inner

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if isinstance(self.learning_rate, LRScheduler):
            self._enforce_has(state_dict, self._INNER)
            self.learning_rate.set_state_dict(state_dict[self._INNER])
        super().set_state_dict(state_dict)

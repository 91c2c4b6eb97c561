"""Rates that fall and rise again."""

import math
from collections.abc import Callable
from itertools import pairwise

from newir._checks import choice, count, number
from newir.optimizer.lr.scheduler import LRScheduler
from newir_core.utils.errors import ArgumentError, enforce


def _cosine_fall(progress: float) -> float:
    """1 at the start, 0 at a progress of 1, and 1 again at 2."""
    return (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingDecay(LRScheduler):
    """Falls along a cosine to `eta_min` at epoch `T_max`, and follows it up again."""

    def __init__(
        self, learning_rate: float, T_max: int, eta_min: float = 0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.T_max, self.eta_min = count("T_max", T_max), number("eta_min", eta_min, low=-math.inf)
        super().__init__(learning_rate, last_epoch, verbose)

    def _get_closed_form_lr(self) -> float:
        return self.eta_min + (self.base_lr - self.eta_min) * _cosine_fall(self.last_epoch / self.T_max)

    def get_lr(self) -> float:
        before, now = (_cosine_fall(epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        if not self.last_epoch or not before:
            return self._get_closed_form_lr()
        return self.eta_min + (self.last_lr - self.eta_min) * now / before


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls along a cosine for `T_0` epochs and starts again, each time for `T_mult` times as long."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = count("T_0", T_0), count("T_mult", T_mult), eta_min
        self._fraction = 0.0
        super().__init__(learning_rate, last_epoch, verbose)

    def _advance(self, epoch: float | None) -> None:
        if epoch is not None:
            self._fraction, epoch = number("epoch", epoch) % 1, math.floor(epoch)
        super()._advance(epoch)

    def get_lr(self) -> float:
        elapsed, period = self.last_epoch + self._fraction, self.T_0
        while self.T_mult > 1 and elapsed >= period:
            elapsed, period = elapsed - period, period * self.T_mult
        return self.eta_min + (self.base_lr - self.eta_min) * _cosine_fall(elapsed % period / period)


class OneCycleLR(LRScheduler):
    """Rises to `max_learning_rate` in the first `phase_pct` of the steps, then falls to `end_learning_rate`."""

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        peak = number("max_learning_rate", max_learning_rate)
        start = peak / number("divide_factor", divide_factor, ends="()")
        self.total_steps = count("total_steps", total_steps)
        self._is_cosine = choice("anneal_strategy", anneal_strategy, "cos", "linear") == "cos"
        highest, ends = (0.5, "[)") if three_phase else (1.0, "[]")
        top = number("phase_pct", phase_pct, high=highest, ends=ends) * total_steps - 1
        self._corners = [(0.0, start), (top, peak)]
        self._corners += [(2 * top, start)] if three_phase else []
        self._corners += [(total_steps - 1, number("end_learning_rate", end_learning_rate))]
        super().__init__(start, last_epoch, verbose)

    def get_lr(self) -> float:
        step = self.last_epoch
        enforce(step <= self.total_steps, ArgumentError, "step {} is past total_steps={}", step, self.total_steps)
        phases = list(pairwise(self._corners))
        (begin, first), (end, last) = next((phase for phase in phases if step <= phase[1][0]), phases[-1])
        progress = (step - begin) / (end - begin) if end != begin else 1
        return last + (first - last) * (_cosine_fall(progress) if self._is_cosine else 1 - progress)


class CyclicLR(LRScheduler):
    """Zigzags between two rates. `mode` or `scale_fn` lowers the peaks, by cycle or by step."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.max_lr, self.gamma = number("max_learning_rate", max_learning_rate), number("exp_gamma", exp_gamma)
        self._up = count("step_size_up", step_size_up)
        self._down = self._up if step_size_down is None else count("step_size_down", step_size_down)
        self.mode = mode if scale_fn else choice("mode", mode, "triangular", "triangular2", "exp_range")
        self.scale_fn, self.scale_mode = scale_fn, choice("scale_mode", scale_mode, "cycle", "iterations")
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles_done, into = divmod(self.last_epoch, self._up + self._down)
        if self.scale_fn:
            peak = self.scale_fn(cycles_done + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode == "exp_range":
            peak = self.gamma**self.last_epoch
        else:
            peak = 0.5**cycles_done if self.mode == "triangular2" else 1
        height = min(into / self._up, 1 - (into - self._up) / self._down)
        return self.base_lr + (self.max_lr - self.base_lr) * height * peak

"""A rate that answers to a metric."""

from functools import partial
from typing import Any

import numpy as np

from newir._checks import choice, number
from newir.optimizer.lr.scheduler import LRScheduler, change_rate
from newir_core.utils.errors import ShapeError, enforce


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a metric has not improved for more than `patience` steps."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.base_lr = self.last_lr = number("learning_rate", learning_rate)
        self.mode = choice("mode", mode.lower(), "min", "max")
        self.threshold_mode = choice("threshold_mode", threshold_mode.lower(), "rel", "abs")
        self.factor = number("factor", factor, high=1, ends="[)")
        self.patience, self.threshold, self.cooldown = patience, threshold, cooldown
        self.min_lr, self.epsilon, self.verbose = min_lr, epsilon, verbose
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Judge one more value of the metric: a number, or a tensor or array with one element."""
        size = getattr(metrics, "size", 1)
        enforce(size == 1, ShapeError, "the metric must be one number, not {}", size)
        metric = float(metrics.item() if isinstance(metrics, np.ndarray) else metrics)
        change_rate(partial(self._judge, metric, epoch))

    def _judge(self, metric: float, epoch: int | None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self._improves(metric):
            self.best, self.num_bad_epochs = metric, 0
        elif self.num_bad_epochs < self.patience:
            self.num_bad_epochs += 1
        else:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lower = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - lower > self.epsilon:
                self._set_rate(lower)

    def _improves(self, metric: float) -> bool:
        if self.best is None:
            return True
        margin = self.threshold * (self.best if self.threshold_mode == "rel" else 1)
        return metric < self.best - margin if self.mode == "min" else metric > self.best + margin

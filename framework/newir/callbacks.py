"""What `Model.fit`, `evaluate` and `predict` call as they go."""

import math
import sys
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from newir._checks import choice, count, number
from newir._notebook import in_notebook, loss_plot
from newir.distributed import get_rank
from newir.optimizer import lr
from newir_core.utils.errors import ArgumentError, ModeError, enforce

__all__ = [
    "Callback",
    "EarlyStopping",
    "LRScheduler",
    "LossPlot",
    "ModelCheckpoint",
    "ProgBarLogger",
    "ReduceLROnPlateau",
]

_Logs: TypeAlias = Any
_SCORES = "acc", "auc", "precision", "recall"


class Callback:
    """Override the events of interest. The logs hold the loss, the metrics, `step` and `batch_size`.

    `self.model.stop_training = True` ends the training after the epoch.
    """

    model: Any = None
    params: Any = None

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def on_train_begin(self, logs: _Logs = None) -> None: ...
    def on_train_end(self, logs: _Logs = None) -> None: ...
    def on_eval_begin(self, logs: _Logs = None) -> None: ...
    def on_eval_end(self, logs: _Logs = None) -> None: ...
    def on_predict_begin(self, logs: _Logs = None) -> None: ...
    def on_predict_end(self, logs: _Logs = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: _Logs = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None: ...
    def on_train_batch_begin(self, step: int, logs: _Logs = None) -> None: ...
    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None: ...
    def on_eval_batch_begin(self, step: int, logs: _Logs = None) -> None: ...
    def on_eval_batch_end(self, step: int, logs: _Logs = None) -> None: ...
    def on_predict_batch_begin(self, step: int, logs: _Logs = None) -> None: ...
    def on_predict_batch_end(self, step: int, logs: _Logs = None) -> None: ...


class ProgBarLogger(Callback):
    """Shows the loss and the metrics: with `verbose` 1 beside a progress bar, and with 2 every `log_freq` steps."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        self.log_freq, self.verbose = count("log_freq", log_freq), verbose if get_rank() == 0 else 0
        self._bar: Any = None

    def _numbers(self, logs: _Logs) -> str:
        return "  ".join(f"{name} {np.sum(logs[name]):.4f}" for name in self.params["metrics"] if name in logs)

    def _begin(self, title: str, steps: int | None) -> None:
        self._title, self._steps = title, steps
        if self.verbose == 1:
            from tqdm.auto import tqdm

            # The line that ends a pass takes the place of the bar, and is all that a log file gets.
            hidden = not (in_notebook() or sys.stdout.isatty())
            self._bar = tqdm(desc=title, total=steps, unit="step", leave=False, file=sys.stdout, disable=hidden)

    def _step(self, step: int, logs: _Logs) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(self._numbers(logs), refresh=False)
            self._bar.update()
        elif self.verbose and (step + 1) % self.log_freq == 0 and step + 1 != self._steps:
            print(f"{self._title}, step {step + 1}  {self._numbers(logs)}".rstrip(), flush=True)

    def _end(self, title: str, logs: _Logs) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
        if self.verbose:
            print(f"{title}  {self._numbers(logs)}".rstrip(), flush=True)

    def on_epoch_begin(self, epoch: int, logs: _Logs = None) -> None:
        self._begin(f"epoch {epoch + 1}/{self.params['epochs']}", self.params["steps"])

    def on_eval_begin(self, logs: _Logs = None) -> None:
        self._begin("evaluating", logs["steps"])

    def on_predict_begin(self, logs: _Logs = None) -> None:
        self._begin("predicting", logs["steps"])

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        self._step(step, logs)

    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        self._end(f"{self._title}, step {logs['step'] + 1}", logs)

    def on_eval_end(self, logs: _Logs = None) -> None:
        self._end(f"evaluated in {logs['step'] + 1} steps", logs)

    def on_predict_end(self, logs: _Logs = None) -> None:
        self._end(f"predicted in {logs['step'] + 1} steps", logs)


class LossPlot(Callback):
    """Draws the loss as the training goes, with each evaluation's mean loss. In a notebook, `fit` brings its own."""

    def on_train_begin(self, logs: _Logs = None) -> None:
        enforce(in_notebook(), ModeError, "LossPlot draws in a notebook, and this is none")
        self._plot, self._sizes, self._losses = loss_plot(), list[int](), list[float]()

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        self._plot.add_step(sum(logs["loss"]))

    def on_eval_batch_end(self, step: int, logs: _Logs = None) -> None:
        self._sizes[step:], self._losses[step:] = [logs["batch_size"]], [sum(logs["loss"])]

    def on_eval_end(self, logs: _Logs = None) -> None:
        self._plot.add_evaluation(float(np.average(self._losses, weights=self._sizes)))

    def on_train_end(self, logs: _Logs = None) -> None:
        self._plot.draw()


class ModelCheckpoint(Callback):
    """Saves the model in `save_dir` every `save_freq` epochs under the epoch's number, and at the end as `final`."""

    def __init__(self, save_freq: int = 1, save_dir: str | Path | None = None) -> None:
        self.save_freq, self.save_dir = count("save_freq", save_freq), save_dir

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        if self.save_dir and epoch % self.save_freq == 0:
            self.model.save(Path(self.save_dir, str(epoch)))

    def on_train_end(self, logs: _Logs = None) -> None:
        if self.save_dir:
            self.model.save(Path(self.save_dir, "final"))


class LRScheduler(Callback):
    """Steps the optimizer's scheduler after each batch, or after each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        enforce(not (by_step and by_epoch), ArgumentError, "give by_step=False with by_epoch=True")
        self.by_step, self.by_epoch = by_step, by_epoch

    def _step(self, is_due: bool) -> None:
        if is_due and isinstance(rate := self.model._optimizer._learning_rate, lr.LRScheduler):
            rate.step()

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        self._step(self.by_step)

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        self._step(self.by_epoch)


class _Monitor(Callback):
    """Follows one measure of the evaluations. The mode "auto" raises those that users want high."""

    def __init__(self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float) -> None:
        mode, is_score = choice("mode", mode, "auto", "min", "max"), any(word in monitor for word in _SCORES)
        self._sign = 1 if mode == "max" or (mode == "auto" and is_score) else -1
        self.monitor, self.patience, self.verbose, self.min_delta = monitor, patience, verbose, abs(min_delta)
        self.best_value = -self._sign * math.inf

    def _is_best(self, logs: _Logs) -> bool:
        message = "it can monitor {}, not {!r}"
        enforce(self.monitor in logs, ArgumentError, message, self.params["metrics"], self.monitor)
        value = float(np.ravel(logs[self.monitor])[0])
        if is_best := self._sign * (value - self.best_value) > self.min_delta:
            self.best_value = value
        return is_best

    def _say(self, news: str) -> None:
        if self.verbose and get_rank() == 0:
            print(news)


class EarlyStopping(_Monitor):
    """Ends the training once `monitor` has not improved by `min_delta` in `patience` evaluations, or in one for 0.

    The mode "auto" raises accuracy, AUC, precision and recall, and lowers any other measure. The best model is saved as
    `best_model` in the `save_dir` of `fit`.
    """

    save_dir: str | Path | None = None

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        self.baseline, self.save_best_model = baseline, save_best_model
        self.on_train_begin()

    def on_train_begin(self, logs: _Logs = None) -> None:
        self.wait_epoch = 0
        self.best_value = -self._sign * math.inf if self.baseline is None else self.baseline

    def on_eval_end(self, logs: _Logs = None) -> None:
        if self._is_best(logs):
            self.wait_epoch = 0
            if self.save_best_model and self.save_dir:
                self.model.save(Path(self.save_dir, "best_model"))
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            self._say(f"stopping early: the best {self.monitor} was {self.best_value:.4f}")


class ReduceLROnPlateau(_Monitor):
    """Multiplies the learning rate by `factor` once `monitor` has not improved in `patience` evaluations.

    It then waits for `cooldown` evaluations. The modes are those of `EarlyStopping`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        self.factor, self.min_lr = number("factor", factor, high=1, ends="[)"), number("min_lr", min_lr)
        self.cooldown, self.wait, self.cooldown_counter = count("cooldown", cooldown, least=0), 0, 0

    def on_train_begin(self, logs: _Logs = None) -> None:
        is_scheduled = isinstance(self.model._optimizer._learning_rate, lr.LRScheduler)
        enforce(not is_scheduled, ArgumentError, "ReduceLROnPlateau needs a learning rate that no scheduler controls")
        self.best_value, self.wait, self.cooldown_counter = -self._sign * math.inf, 0, 0

    def on_eval_end(self, logs: _Logs = None) -> None:
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        is_stuck = not self._is_best(logs) and not self.cooldown_counter
        self.wait, rate = self.wait + 1 if is_stuck else 0, self.model._optimizer.get_lr()
        if is_stuck and self.wait >= self.patience and rate > self.min_lr:
            self.model._optimizer.set_lr(rate := max(rate * self.factor, self.min_lr))
            self.wait, self.cooldown_counter = 0, self.cooldown
            self._say(f"the learning rate is now {rate:g}")

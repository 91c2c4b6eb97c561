"""What `Model.fit`, `evaluate` and `predict` call as they go."""

import math
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from newir._checks import choice, count
from newir.optimizer import lr
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["Callback", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger"]

_Logs: TypeAlias = Any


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
    """Prints the loss and the metrics every `log_freq` steps: with `verbose` 2 on new lines, and with 1 on one line."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        self.log_freq, self.verbose = count("log_freq", log_freq), verbose

    def _show(self, title: str, logs: _Logs, is_last: bool) -> None:
        numbers = (f"{name} {np.sum(logs[name]):.4f}" for name in self.params["metrics"] if name in logs)
        if self.verbose:
            print(title, *numbers, sep="  ", end="\n" if is_last or self.verbose > 1 else "\r", flush=True)

    def on_epoch_begin(self, epoch: int, logs: _Logs = None) -> None:
        self._epoch = f"epoch {epoch + 1}/{self.params['epochs']}"

    def on_train_batch_end(self, step: int, logs: _Logs = None) -> None:
        if (step + 1) % self.log_freq == 0 and step + 1 != self.params["steps"]:
            self._show(f"{self._epoch}, step {step + 1}", logs, is_last=False)

    def on_epoch_end(self, epoch: int, logs: _Logs = None) -> None:
        self._show(f"{self._epoch}, step {logs['step'] + 1}", logs, is_last=True)

    def on_eval_batch_end(self, step: int, logs: _Logs = None) -> None:
        if (step + 1) % self.log_freq == 0:
            self._show(f"evaluating, step {step + 1}", logs, is_last=False)

    def on_eval_end(self, logs: _Logs = None) -> None:
        self._show(f"evaluated in {logs['step'] + 1} steps", logs, is_last=True)

    def on_predict_end(self, logs: _Logs = None) -> None:
        self._show(f"predicted in {logs['step'] + 1} steps", logs, is_last=True)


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


class EarlyStopping(Callback):
    """Ends the training once `monitor` has not improved by `min_delta` in `patience` evaluations, or in one for 0.

    The mode "auto" raises a measure with "acc" in its name and lowers any other. The best model is saved as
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
        mode = choice("mode", mode, "auto", "min", "max")
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self.monitor, self.patience, self.verbose, self.min_delta = monitor, patience, verbose, abs(min_delta)
        self.baseline, self.save_best_model = baseline, save_best_model
        self.on_train_begin()

    def on_train_begin(self, logs: _Logs = None) -> None:
        self.wait_epoch = 0
        self.best_value = -self._sign * math.inf if self.baseline is None else self.baseline

    def on_eval_end(self, logs: _Logs = None) -> None:
        enforce(
            self.monitor in logs, ArgumentError, "it can monitor {}, not {!r}", self.params["metrics"], self.monitor
        )
        value = float(np.ravel(logs[self.monitor])[0])
        if self._sign * (value - self.best_value) > self.min_delta:
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and self.save_dir:
                self.model.save(Path(self.save_dir, "best_model"))
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"stopping early: the best {self.monitor} was {self.best_value:.4f}")

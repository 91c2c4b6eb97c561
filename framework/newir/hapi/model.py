"""A network with loops that train it, evaluate it and predict with it."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from newir import distributed, jit
from newir._checks import count, instance
from newir._mode import in_dynamic_mode
from newir._notebook import in_notebook
from newir.autograd import no_grad
from newir.callbacks import (
    Callback,
    EarlyStopping,
    LossPlot,
    LRScheduler,
    ModelCheckpoint,
    ProgBarLogger,
    ReduceLROnPlateau,
)
from newir.formats.atomic import saved_with
from newir.formats.checkpoint import load, save_together
from newir.hapi import ranks
from newir.hapi.overview import summary
from newir.hapi.precision import mixed_precision
from newir.io import DataLoader, Dataset
from newir.metric import Metric
from newir.nn.layer.layers import Layer
from newir.static.input_spec import InputSpec
from newir.tensor.conversion import is_tensor, to_tensor
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, enforce


def _flat(items: Any) -> list[Any]:
    if isinstance(items, list | tuple | Mapping):
        return [x for item in (items.values() if isinstance(items, Mapping) else items) for x in _flat(item)]
    return [] if items is None else [items]


def _tensors(items: Any) -> list[Any]:
    return [x if is_tensor(x) else to_tensor(x) for x in _flat(items)]


def _arrays(items: Any) -> list[Any]:
    return [np.array(x) for x in _flat(items)]


def _batches(data: Any, batch_size: int, **options: Any) -> Any:
    if isinstance(data, Dataset):
        return DataLoader(data, batch_size=batch_size, **options)
    _warn_of_samples(data, batch_size, stacklevel=4)
    return data


def _warn_of_samples(data: Any, batch_size: int, stacklevel: int) -> None:
    """Whatever is no Dataset is taken for batches, as in Paddle."""
    is_array = isinstance(data, np.ndarray) or is_tensor(data)
    if is_array or (batch_size != 1 and not isinstance(data, Dataset | DataLoader | None)):
        problem = f"each item of this {type(data).__name__} is taken for a whole batch, whatever the batch_size"
        warnings.warn(f"{problem}; samples go in a Dataset, such as io.TensorDataset([x, y])", stacklevel=stacklevel)


def _length(batches: Any) -> int | None:
    with suppress(TypeError):
        return len(batches)
    return None


class Model:
    """`inputs` are the network's InputSpecs. They say how many of a batch's fields are inputs; the rest are labels.

    Without them, the inputs are as many as `forward` has parameters without a default. In a job of several ranks,
    training is data-parallel, and only rank 0 prints and saves.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        enforce(in_dynamic_mode(), ModeError, "a Model runs eagerly; to compile it, give it a to_static network")
        instance("the network", network)
        self.network, self.stop_training, self._inputs, self._labels = network, False, _flat(inputs), _flat(labels)
        self._last_inputs: list[Any] = []
        self._shared: Layer | None = None
        self.prepare()

    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Any = None,
        amp_configs: Any = None,
    ) -> None:
        """Choose the optimizer, the loss and the metrics. The last two get the outputs and then the labels."""
        enforce(loss is None or callable(loss), DTypeError, "the loss must be a Layer or a function, not {!r}", loss)
        instance("the loss", loss)
        enforce(all(isinstance(x, Metric) for x in _flat(metrics)), DTypeError, "{!r} are not all Metrics", metrics)
        self._auto_cast, self._scaler = mixed_precision(amp_configs, self.network, optimizer)
        self._optimizer, self._loss, self._metrics = optimizer, loss, _flat(metrics)

    def parameters(self, *args: Any, **kwargs: Any) -> Any:
        """The network's parameters."""
        return self.network.parameters(*args, **kwargs)

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """`newir.summary` of the network."""
        return summary(self.network, input_size or self._specs() or None, dtype)

    def _specs(self) -> list[Any]:
        """As given, or else like the last batch's inputs, for a batch of any size."""
        return self._inputs or [InputSpec([None, *x.shape[1:]][: x.ndim], x.dtype) for x in self._last_inputs]

    def _forward(self, inputs: Any, training: bool) -> list[Any]:
        self.network.train(training)
        self._last_inputs = _tensors(inputs)
        with self._auto_cast():
            return _flat((self._trained() if training else self.network)(*self._last_inputs))

    def _trained(self) -> Layer:
        if distributed.get_world_size() == 1:
            return self.network
        if self._shared is None:
            self._shared = ranks.shared(self.network)
        return self._shared

    def _judge(self, inputs: Any, labels: Any, training: bool) -> tuple[list[Any], list[Any]]:
        both = self._forward(inputs, training) + _tensors(labels)
        with self._auto_cast():
            losses = [] if self._loss is None else _flat(self._loss(*both))
        with no_grad():
            computed = [_arrays(metric.compute(*both)) for metric in self._metrics]
        if training and distributed.get_world_size() > 1:
            computed = ranks.joined(computed)
        return losses, [metric.update(*arrays) for metric, arrays in zip(self._metrics, computed, strict=True)]

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """One step, or without `update` only its gradients. It returns the losses, paired with any metrics."""
        is_ready = self._optimizer is not None and self._loss is not None
        enforce(is_ready, ArgumentError, "training needs an optimizer and a loss; call prepare first")
        with ranks.syncing(self._trained(), update):
            losses, measures = self._judge(inputs, labels, training=True)
        total = sum(losses[1:], losses[0])
        (total if self._scaler is None else self._scaler.scale(total)).backward()
        if update:
            self._step()
            self.network.clear_gradients()
        losses = ranks.mean_losses(_arrays(losses))
        return (losses, measures) if measures else losses

    def _step(self) -> None:
        if self._scaler is None:
            self._optimizer.step()
        else:
            self._scaler.step(self._optimizer)
            self._scaler.update()

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """A batch's losses, its metrics, or both as a pair."""
        with no_grad():
            losses, measures = self._judge(inputs, labels, training=False)
        return (_arrays(losses), measures) if losses and measures else _arrays(losses) or measures

    def predict_batch(self, inputs: Any) -> list[Any]:
        """The network's outputs, as arrays."""
        with no_grad():
            return _arrays(self._forward(inputs, training=False))

    def _measure_names(self) -> list[str]:
        return ["loss"] * (self._loss is not None) + _flat([metric.name() for metric in self._metrics])

    def _notifier(self, given: Any, defaults: Sequence[Callback], **params: Any) -> Callable[..., None]:
        """A function that tells all callbacks of an event. A given callback replaces the default of its class."""
        callbacks = _flat(given)
        callbacks = [x for x in defaults if not any(isinstance(own, type(x)) for own in callbacks)] + callbacks
        for callback in callbacks:
            callback.set_model(self)
            callback.set_params({"metrics": self._measure_names(), **params})

        def notify(event: str, *details: Any) -> None:
            for callback in callbacks:
                getattr(callback, f"on_{event}")(*details)

        return notify

    def _input_count(self) -> int:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return len(self._inputs) or sum(x.default is x.empty and x.kind < x.VAR_POSITIONAL for x in parameters) or 1

    def _run(self, mode: str, batches: Iterable[Any], notify: Callable[..., None], work: Callable[..., Any]) -> Any:
        """One pass, in which `work(step, inputs, labels)` handles each batch. It returns the last logs."""
        logs: dict[str, Any] = {}
        split = self._input_count()
        for metric in self._metrics:
            metric.reset()
        for step, fields in enumerate(map(_flat, batches)):
            notify(f"{mode}_batch_begin", step, logs)
            result = work(step, fields[:split], fields[split:])
            if mode != "predict":
                losses = [] if self._loss is None else [[x.item() for x in (result[0] if self._metrics else result)]]
                measures = losses + _flat([metric.accumulate() for metric in self._metrics])
                logs.update(zip(self._measure_names(), measures, strict=True))
            logs.update(step=step, batch_size=len(fields[0]))
            notify(f"{mode}_batch_end", step, logs)
        enforce(logs, ArgumentError, "the data gave no batch")
        return logs

    def _evaluate(self, batches: Any, notify: Callable[..., None], most: int | None = None) -> dict[str, Any]:
        notify("eval_begin", {"steps": _length(batches), "metrics": self._measure_names()})
        logs = self._run("eval", islice(batches, most), notify, lambda _, *batch: self.eval_batch(*batch))
        notify("eval_end", logs)
        return {name: logs[name] for name in self._measure_names()}

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | Path | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Any = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train on a Dataset or on batches, for `epochs` or else for `num_iters` steps. Two batch sizes may differ."""
        enforce(train_data is not None, ArgumentError, "fit needs train_data")
        train_size, eval_size = (batch_size, batch_size) if isinstance(batch_size, int) else batch_size
        _warn_of_samples(train_data, train_size, stacklevel=3)
        batches = ranks.own_batches(
            train_data, num_workers, batch_size=train_size, shuffle=shuffle, drop_last=drop_last
        )
        held_out, steps = _batches(eval_data, batch_size=eval_size, num_workers=num_workers), _length(batches)
        group, eval_freq = count("accumulate_grad_batches", accumulate_grad_batches), count("eval_freq", eval_freq)
        if num_iters is not None:
            epochs = -(-count("num_iters", num_iters) // (steps or 1))
        for callback in _flat(callbacks):
            if isinstance(callback, EarlyStopping | ReduceLROnPlateau):
                enforce(held_out is not None, ArgumentError, "{} needs eval_data", type(callback).__name__)
            if isinstance(callback, EarlyStopping):
                callback.save_dir = save_dir
        defaults = [ProgBarLogger(log_freq, verbose), ModelCheckpoint(save_freq, save_dir), LRScheduler()]
        defaults += [LossPlot()] if verbose and in_notebook() else []
        notify = self._notifier(callbacks, defaults, batch_size=train_size, epochs=epochs, steps=steps, verbose=verbose)

        def train(step: int, inputs: Any, labels: Any) -> Any:
            return self.train_batch(inputs, labels, update=(step + 1) % group == 0 or step + 1 == steps)

        logs: dict[str, Any] = {}
        self.stop_training = False
        notify("train_begin", logs)
        for epoch in range(epochs):
            notify("epoch_begin", epoch, {})
            logs = self._run("train", islice(batches, num_iters), notify, train)
            ranks.agree_on_statistics(self.network)
            notify("epoch_end", epoch, logs)
            if held_out is not None and epoch % eval_freq == 0:
                self._evaluate(held_out, notify)
            num_iters = num_iters and num_iters - logs["step"] - 1
            if self.stop_training or num_iters == 0:
                break
        notify("train_end", logs)
        ranks.wait_for_all()  # for rank 0's files

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Any = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """The metrics over a Dataset or over batches, by name. As in Paddle, `loss` lists the last batch's losses."""
        notify = self._notifier(callbacks, [ProgBarLogger(log_freq, verbose)], verbose=verbose)
        return self._evaluate(_batches(eval_data, batch_size=batch_size, num_workers=num_workers), notify, num_iters)

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Any = None,
    ) -> list[Any]:
        """For each output, its arrays batch by batch, or with `stack_outputs` joined into one."""
        batches, outputs = _batches(test_data, batch_size=batch_size, num_workers=num_workers), []
        notify = self._notifier(callbacks, [ProgBarLogger(verbose=verbose)], verbose=verbose)
        notify("predict_begin", {"steps": _length(batches)})
        logs = self._run("predict", batches, notify, lambda _, inputs, __: outputs.append(self.predict_batch(inputs)))
        notify("predict_end", logs)
        return [np.concatenate(arrays) if stack_outputs else arrays for arrays in zip(*outputs, strict=True)]

    def save(self, path: str | Path, training: bool = True) -> None:
        """Write `path`.pdparams and `path`.pdopt, or without `training` a model for inference, as `jit.save` does."""
        if distributed.get_rank() > 0:
            return None
        if not training:
            specs = self._specs()
            enforce(specs, ArgumentError, "to save for inference, give the Model its inputs or run a batch first")
            self.network.eval()
            return jit.save(self.network, path, specs)
        parts: dict[str, Any] = {"pdparams": self.network, "pdopt": self._optimizer, "pdscaler": self._scaler}
        save_together({f"{path}.{suffix}": part.state_dict() for suffix, part in parts.items() if part is not None})

    def load(self, path: str | Path, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """Read what `save` wrote. `skip_mismatch` passes over parameters that it lacks or has in another shape."""
        prefix = str(path).removesuffix(".pdparams").removesuffix(".pdopt")
        saved, own = load(f"{prefix}.pdparams"), self.network.state_dict()
        fitting = {name: saved[name] for name, x in own.items() if name in saved and list(saved[name].shape) == x.shape}
        others = [name for name in own if name not in fitting]
        enforce(skip_mismatch or not others, ArgumentError, "{} lacks {}, or has them in other shapes", path, others)
        self.network.set_state_dict(own | fitting)
        optimizer, scaler = (saved_with(f"{prefix}.pdparams", prefix + suffix) for suffix in (".pdopt", ".pdscaler"))
        if self._optimizer is not None and not reset_optimizer and Path(optimizer).exists():
            self._optimizer.set_state_dict(load(optimizer))
        if self._scaler is not None and not reset_optimizer and Path(scaler).exists():
            self._scaler.load_state_dict(load(scaler))

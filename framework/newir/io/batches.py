"""Reads samples and joins them into batches, in the loader's process or in a worker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir.io.datasets import IterableDataset, TensorDataset
from newir.io.samplers import in_batches
from newir.tensor.conversion import elements
from newir.tensor.moving import on
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Tensor, adopt, moved
from newir_core.runtime.cuda.device import Device
from newir_core.utils.errors import DTypeError, ShapeError, enforce


class Stream(Enum):
    END = "the stream has no more batches"


def _as_array(x: Any) -> NDArray[Any]:
    return elements(x) if isinstance(x, Tensor) else np.asarray(x)


def collate(samples: Sequence[Any]) -> Any:
    """Stack each field of the samples along a new first axis. Texts stay lists."""
    first = samples[0]
    if isinstance(first, np.ndarray | Tensor):
        arrays = [_as_array(sample) for sample in samples]
        _enforce_alike("shape", {array.shape for array in arrays})
        return np.array(arrays)
    if isinstance(first, Number | np.bool_):
        return np.array(samples)
    if isinstance(first, str | bytes):
        return list(samples)
    if isinstance(first, Mapping):
        _enforce_alike("keys", {tuple(sorted(sample, key=repr)) for sample in samples})
        return {key: collate([sample[key] for sample in samples]) for key in first}
    if isinstance(first, Sequence):
        _enforce_alike("number of fields", set(map(len, samples)))
        return [collate(field) for field in zip(*samples, strict=True)]
    raise DTypeError(
        f"a sample may hold tensors, arrays, numbers, texts, lists and dicts, not a {type(first).__name__}; "
        "convert it in the dataset, or give the loader a collate_fn"
    )


def _enforce_alike(what: str, found: set[Any]) -> None:
    message = "the samples of a batch must have the same {}, but have {}; pad them, or give the loader a collate_fn"
    enforce(len(found) == 1, ShapeError, message, what, found)


def with_tensors(batch: Any, copy: bool, device: Device | None) -> Any:
    """The batch with a tensor for each array of numbers, and a list for each tuple."""
    if isinstance(batch, np.ndarray) and batch.dtype.kind not in "OSU":
        return moved(Tensor(batch) if copy and device is None else adopt(batch), device)
    if isinstance(batch, Tensor):
        return on(batch, device) if device else batch
    if isinstance(batch, Mapping):
        return {key: with_tensors(field, copy, device) for key, field in batch.items()}
    if isinstance(batch, list | tuple):
        return [with_tensors(field, copy, device) for field in batch]
    return batch


@dataclass
class Reader:
    """Makes one batch for each request. Unless `is_batched`, that is one sample."""

    dataset: Any
    collate_fn: Callable[[Any], Any] | None
    is_batched: bool
    stream_batch_size: int
    drop_last: bool
    _stream: Iterator[Any] | None = None

    def restart(self) -> None:
        self._stream = None

    def read(self, indices: Any) -> Any:
        with eagerly():
            if isinstance(self.dataset, IterableDataset):
                samples = self._next_samples()
                return samples if samples is Stream.END else self._joined(samples)
            if not self.is_batched:
                return self._joined(self.dataset[indices])
            if self._is_plain_table():
                return [_as_array(column)[np.asarray(indices)] for column in self.dataset.tensors]
            return self._joined([self.dataset[index] for index in indices])

    def _is_plain_table(self) -> bool:
        """Whether all rows of a batch can be picked at once, which is many times faster."""
        is_plain = type(self.dataset) is TensorDataset and self.collate_fn is None
        return is_plain and all(isinstance(column, np.ndarray | Tensor) for column in self.dataset.tensors)

    def _next_samples(self) -> Any:
        if self._stream is None:
            self._stream = iter(self.dataset)
            if self.is_batched:
                self._stream = in_batches(self._stream, self.stream_batch_size, self.drop_last)
        return next(self._stream, Stream.END)

    def _joined(self, samples: Any) -> Any:
        if self.collate_fn is not None:
            return self.collate_fn(samples)
        return collate(samples) if self.is_batched else samples

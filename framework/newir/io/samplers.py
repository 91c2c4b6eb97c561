"""Orders of indices, and their division into batches. As in Paddle, most draw from NumPy's global generator."""

import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from newir._checks import count
from newir.distributed import get_rank, get_world_size
from newir.io.datasets import NoLengthError, seeded_order
from newir_core.utils.errors import ArgumentError, enforce

Item = TypeVar("Item")


def in_batches(items: Iterable[Item], size: int, drop_last: bool) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        if len(batch) == size or not drop_last:
            yield batch


class Sampler(Generic[Item]):
    """An order in which to visit a dataset. A subclass defines `__iter__`, and `__len__` if it can."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Item]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __len__(self) -> int:
        raise NoLengthError(f"{type(self).__name__} does not define __len__")


class SequenceSampler(Sampler[int]):
    """0, 1, 2 and so on."""

    def __init__(self, data_source: Sized) -> None:
        super().__init__(data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """A new random order each time, or the next indices that `generator` yields."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement, self.generator = replacement, generator
        self._num_samples = None if num_samples is None else count("num_samples", num_samples)
        _enforce_enough(self.num_samples, len(data_source), replacement)

    @property
    def num_samples(self) -> int:
        return self._num_samples or len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return islice(self.generator, self.num_samples)
        return iter(np.random.choice(len(self.data_source), self.num_samples, self.replacement).tolist())

    def __len__(self) -> int:
        return self.num_samples


def _enforce_enough(wanted: int, available: int, replacement: bool) -> None:
    message = "cannot draw {} samples from {} without replacement"
    enforce(replacement or wanted <= available, ArgumentError, message, wanted, available)


class WeightedRandomSampler(Sampler[int]):
    """Indices drawn in proportion to their weights: `num_samples` of them, for each row if there are rows."""

    def __init__(self, weights: ArrayLike, num_samples: int, replacement: bool = True) -> None:
        self.weights, self.num_samples, self.replacement = weights, count("num_samples", num_samples), replacement

    def _rows(self) -> Any:
        rows = np.atleast_2d(np.asarray(self.weights, np.float64))
        is_valid = rows.ndim == 2 and np.isfinite(rows).all() and (rows >= 0).all() and rows.any(axis=1).all()
        enforce(is_valid, ArgumentError, "weights must be a vector or matrix, finite, not negative, and not all 0")
        _enforce_enough(self.num_samples, np.count_nonzero(rows, axis=1).min(), self.replacement)
        return rows

    def __iter__(self) -> Iterator[int]:
        draws = [
            np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum()) for row in self._rows()
        ]
        return iter(np.concatenate(draws).tolist())

    def __len__(self) -> int:
        return self.num_samples * len(self._rows())


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in a new random order each time. It follows `newir.seed`."""

    def __init__(self, indices: Sequence[int]) -> None:
        enforce(len(indices), ArgumentError, "indices must not be empty")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[position] for position in seeded_order(len(self)))

    def __len__(self) -> int:
        return len(self.indices)


class BatchSampler(Sampler[list[int]]):
    """Lists of `batch_size` indices, from a dataset or from another sampler."""

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        enforce((dataset is None) != (sampler is None), ArgumentError, "give either a dataset or a sampler")
        enforce(sampler is None or not shuffle, ArgumentError, "a sampler sets the order, so shuffle must be False")
        if dataset is not None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.sampler, self.shuffle, self.drop_last = sampler, shuffle, drop_last
        self.batch_size = count("batch_size", batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return self._batches_in(len(self.sampler))

    def _batches_in(self, samples: int) -> int:
        return (samples + (0 if self.drop_last else self.batch_size - 1)) // self.batch_size


class DistributedBatchSampler(BatchSampler):
    """One rank's share of the batches. The first samples are repeated, so that all ranks get equally many."""

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        self.dataset, self.shuffle, self.drop_last, self.epoch = dataset, shuffle, drop_last, 0
        self.batch_size = count("batch_size", batch_size)
        if num_replicas is None:
            num_replicas = int(os.environ.get("PADDLE_TRAINERS_NUM") or get_world_size())
        if rank is None:
            rank = int(os.environ.get("PADDLE_TRAINER_ID") or get_rank())
        self.nranks, self.local_rank = count("num_replicas", num_replicas), count("rank", rank, least=0)
        enforce(rank < num_replicas, ArgumentError, "there is no rank {} among {} replicas", rank, num_replicas)
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        """Choose the next shuffle, which depends on the epoch alone so that all ranks agree."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        for one_step in in_batches(order.tolist(), self.batch_size * self.nranks, self.drop_last):
            share = len(one_step) // self.nranks
            yield one_step[self.local_rank * share :][:share]

    def __len__(self) -> int:
        return self._batches_in(self.num_samples)

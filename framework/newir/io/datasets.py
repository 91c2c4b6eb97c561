"""The two kinds of dataset, and ways to combine and divide them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, Generic, TypeVar

import numpy as np

from newir._generator import next_key
from newir_core.dispatch.state import eagerly
from newir_core.utils.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError, UnsupportedError, enforce

Sample = TypeVar("Sample")


class NoLengthError(ArgumentError, TypeError):
    """Paddle raises ValueError for this, while `list` and progress bars carry on only after a TypeError."""


class Dataset(Generic[Sample]):
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class IterableDataset(Dataset[Sample]):
    """A stream of samples. A subclass defines `__iter__`, which every worker of a loader runs."""

    def __iter__(self) -> Iterator[Sample]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __getitem__(self, index: int) -> Sample:
        raise DTypeError(f"{type(self).__name__} is a stream, so it cannot be indexed")

    def __len__(self) -> int:
        raise NoLengthError(f"{type(self).__name__} is a stream, so it has no length")


def _members(datasets: Iterable[Any], streams: bool) -> list[Any]:
    members = list(datasets)
    enforce(members, ArgumentError, "at least one dataset is needed")
    for member in members:
        wanted = "IterableDatasets" if streams else "datasets that can be indexed"
        is_right = isinstance(member, IterableDataset) == streams
        enforce(is_right, DTypeError, "it takes {}, not a {}", wanted, type(member).__name__)
    return members


def _enforce_one_length(members: Sequence[Any]) -> None:
    lengths = [len(member) for member in members]
    enforce(len(set(lengths)) == 1, ShapeError, "all must have the same number of samples, but they have {}", lengths)


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample i is row i of each tensor or array."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        self.tensors = _members(tensors, streams=False)
        _enforce_one_length(self.tensors)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Sample i holds the fields of sample i of every dataset."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _members(datasets, streams=False)
        _enforce_one_length(self.datasets)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        samples = (dataset[index] for dataset in self.datasets)
        return tuple(chain.from_iterable(x if isinstance(x, list | tuple) else [x] for x in samples))

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """One stream after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = _members(datasets, streams=True)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.datasets)


class ConcatDataset(Dataset[Sample]):
    """One dataset after another."""

    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets = _members(datasets, streams=False)
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """The running total of the lengths."""
        return list(accumulate(map(len, sequence)))

    def __getitem__(self, index: int) -> Sample:
        size = len(self)
        enforce(-size <= index < size, OutOfRangeError, "there is no sample {} among {}", index, size)
        index %= size
        member = bisect_right(self.cumulative_sizes, index)
        return self.datasets[member][index - (self.cumulative_sizes[member - 1] if member else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[Sample]):
    """The samples of a dataset at some indices."""

    def __init__(self, dataset: Dataset[Sample], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: int) -> Sample:
        return self.dataset[self.indices[index]]

    def __len__(self) -> int:
        return len(self.indices)


def seeded_order(size: int) -> list[int]:
    """A permutation that follows `newir.seed`."""
    with eagerly():
        return np.random.default_rng(next_key().item() % 2**64).permutation(size).tolist()


def random_split(dataset: Dataset[Sample], lengths: Sequence[float], generator: None = None) -> list[Subset[Sample]]:
    """Disjoint random subsets. `lengths` are counts, or fractions that add up to 1."""
    enforce(generator is None, UnsupportedError, "random_split takes no generator; call newir.seed before it")
    total, sizes = len(dataset), [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * fraction) for fraction in lengths]
        for turn in range(total - sum(sizes)):
            sizes[turn % len(sizes)] += 1
    enforce(
        sum(sizes) == total and min(lengths, default=0) >= 0,
        ArgumentError,
        "lengths must add up to the dataset's {} samples, or to 1, and not be negative; they are {}",
        *(total, list(lengths)),
    )
    order = seeded_order(total)
    return [Subset(dataset, order[end - size : end]) for size, end in zip(sizes, accumulate(sizes), strict=True)]

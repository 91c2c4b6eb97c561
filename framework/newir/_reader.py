"""Readers: functions that return an iterable of samples, as Paddle's programs had before `DataLoader`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from newir_core.utils.errors import ArgumentError, enforce

T = TypeVar("T")


def batch(
    reader: Callable[[], Iterable[T]], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[T]]]:
    """A reader of lists of `batch_size` samples. The last may be shorter, unless `drop_last` leaves it out."""
    size = int(batch_size)
    enforce(size > 0, ArgumentError, "the batch size must be positive, not {}", batch_size)

    def batches() -> Iterator[list[T]]:
        samples = iter(reader())
        while len(listed := list(islice(samples, size))) >= (size if drop_last else 1):
            yield listed

    return batches

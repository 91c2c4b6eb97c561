"""`DataLoader`: a dataset as an iterable of batches of tensors."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any

from newir._checks import count, number
from newir.device.places import device_for, place_of
from newir.io.batches import Reader, Stream, with_tensors
from newir.io.datasets import IterableDataset, NoLengthError
from newir.io.samplers import BatchSampler, RandomSampler, SequenceSampler
from newir.io.workers import Crew, Worker
from newir_core.utils.errors import ArgumentError, enforce


class DataLoader:
    """Batches of a dataset, in the sampler's order. With `num_workers`, other processes read them ahead."""

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        named = places if isinstance(places, list | tuple) else [places]
        enforce(len(named) == 1, ArgumentError, "a loader feeds one device, not {}", places)
        self._place = None if named[0] is None else place_of(device_for(named[0]))
        self.dataset, self.feed_list, self.places, self.return_list = dataset, feed_list, places, return_list
        self.collate_fn, self.worker_init_fn, self.drop_last = collate_fn, worker_init_fn, drop_last
        self.use_buffer_reader, self.use_shared_memory = use_buffer_reader, use_shared_memory
        self.reader_buffer_size = count("reader_buffer_size", reader_buffer_size)
        self.num_workers = count("num_workers", num_workers, least=0)
        self.prefetch_factor = count("prefetch_factor", prefetch_factor)
        self.timeout = number("timeout", timeout)
        self.batch_size = None if batch_size is None else count("batch_size", batch_size)
        self._persistent_workers, self._shuffle = persistent_workers, shuffle
        self._idle_crew: Crew | None = None

        if isinstance(dataset, IterableDataset):
            message = "an IterableDataset sets its own order, so it takes neither shuffle nor batch_sampler"
            enforce(not shuffle and batch_sampler is None, ArgumentError, message)
        elif batch_sampler is not None:
            message = "batch_sampler decides the batches, so batch_size, shuffle and drop_last must not be set"
            enforce(batch_size == 1 and not shuffle and not drop_last, ArgumentError, message)
            self.batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(dataset, shuffle=shuffle, batch_size=batch_size, drop_last=drop_last)
        self.batch_sampler = batch_sampler

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise NoLengthError("a loader of an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        is_batched = self.batch_sampler is not None or self.batch_size is not None
        reader = Reader(self.dataset, self.collate_fn, is_batched, self.batch_size or 1, self.drop_last)
        if self.num_workers:
            return _Epoch(self, self._from_workers(reader), copy=False)
        # Only the default collation is sure to make arrays that the dataset does not hold on to.
        return _Epoch(self, self._from_this_process(reader), copy=self.collate_fn is not None or not is_batched)

    __call__ = __iter__

    def _requests(self) -> Iterator[Any]:
        if isinstance(self.dataset, IterableDataset):
            return repeat(None)
        if self.batch_sampler is not None:
            return iter(self.batch_sampler)
        return iter(RandomSampler(self.dataset) if self._shuffle else SequenceSampler(self.dataset))

    def _from_this_process(self, reader: Reader) -> Iterator[Any]:
        for indices in self._requests():
            if (batch := reader.read(indices)) is Stream.END:
                return
            yield batch

    def _from_workers(self, reader: Reader) -> Iterator[Any]:
        # The epoch takes the crew away, so that a second epoch that runs beside it gets its own.
        crew, self._idle_crew = self._idle_crew or Crew(self.num_workers, reader, self.worker_init_fn), None
        is_sound = True
        try:
            yield from self._in_turns(crew.workers)
        except BaseException as error:
            is_sound = isinstance(error, GeneratorExit)
            raise
        finally:
            if self._persistent_workers and is_sound:
                self._idle_crew = crew
            else:
                crew.stop()

    def _in_turns(self, workers: list[Worker]) -> Iterator[Any]:
        """Workers take turns, so the order never depends on which is faster."""
        requests, turns = self._requests(), deque[Worker]()

        def keep_busy(worker: Worker) -> None:
            if (indices := next(requests, Stream.END)) is not Stream.END:
                worker.request(indices)
                turns.append(worker)

        for worker in workers:
            worker.restart()
        for worker in workers * self.prefetch_factor:
            keep_busy(worker)
        while turns:
            worker = turns.popleft()
            if (batch := worker.answer(self.timeout or None)) is not Stream.END:
                keep_busy(worker)
                yield batch


class _Epoch:
    """One pass over a loader. Dropping it ends the pass, and its workers unless they are persistent."""

    def __init__(self, loader: DataLoader, batches: Iterator[Any], copy: bool) -> None:
        self._loader, self._batches, self._copy = loader, batches, copy

    def __iter__(self) -> "_Epoch":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        batch = with_tensors(next(self._batches), self._copy, device_for(self._loader._place))
        feeds = self._loader.feed_list
        if self._loader.return_list or not feeds:
            return batch
        fields = list(batch.values()) if isinstance(batch, dict) else batch if isinstance(batch, list) else [batch]
        message = "feed_list has {} entries, but a batch has {} fields"
        enforce(len(feeds) == len(fields), ArgumentError, message, len(feeds), len(fields))
        return {feed.name: field for feed, field in zip(feeds, fields, strict=True)}

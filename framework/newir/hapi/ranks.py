"""What a `Model` does differently in a job of several ranks."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from newir import distributed
from newir.io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset
from newir.nn.layer.layers import Layer


def shared(network: Layer) -> Layer:
    is_ready = distributed.get_world_size() == 1 or isinstance(network, distributed.DataParallel)
    return network if is_ready else distributed.DataParallel(network)


def syncing(network: Layer, is_due: bool) -> AbstractContextManager[None]:
    return network.no_sync() if isinstance(network, distributed.DataParallel) and not is_due else nullcontext()


def own_batches(data: Any, num_workers: int, **options: Any) -> Any:
    """This rank's share of a Dataset. A stream or a loader is taken to be that already."""
    if not isinstance(data, Dataset):
        return data
    if distributed.get_world_size() == 1 or isinstance(data, IterableDataset):
        return DataLoader(data, num_workers=num_workers, **options)
    return DataLoader(data, batch_sampler=DistributedBatchSampler(data, **options), num_workers=num_workers)


def _from_all(items: Sequence[Any]) -> list[Sequence[Any]]:
    """For each item, every rank's."""
    everyones: list[Any] = []
    distributed.all_gather_object(everyones, items)
    return list(zip(*everyones, strict=True))


def joined(lists: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Lists of arrays about a rank's batch, as they are for the joined batch. A number becomes its mean."""
    return [
        [np.concatenate(parts) if parts[0].ndim else np.mean(parts) for parts in zip(*copies, strict=True)]
        for copies in _from_all(lists)
    ]


def mean_losses(losses: list[Any]) -> list[Any]:
    is_alone = distributed.get_world_size() == 1
    return losses if is_alone else [np.asarray(np.mean(copies, axis=0)) for copies in _from_all(losses)]


def wait_for_all() -> None:
    if distributed.get_world_size() > 1:
        distributed.barrier()


def agree_on_statistics(network: Layer) -> None:
    """Batch norms follow each rank's own batches. With rank 0's, all evaluate alike, and so stop at the same epoch."""
    if distributed.get_world_size() > 1:
        for tensor in (*network.parameters(), *network.buffers()):
            if tensor.stop_gradient:
                distributed.broadcast(tensor, 0)

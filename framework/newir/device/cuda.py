"""Waiting for a GPU, and figures about it. Each function takes a GPU's index, name or place, or the current GPU."""

from typing import NamedTuple

from newir.device import places
from newir_core.runtime.cuda.device import Device
from newir_core.utils.errors import ArgumentError

__all__ = [
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "synchronize",
]


class _Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int


def _gpu(device: object) -> Device:
    found = places.device_for("gpu" if device is None else device)
    if found is None:
        raise ArgumentError(f"it needs a GPU, not {device!r}")
    return found


def device_count() -> int:
    """How many GPUs can be used, which is 0 without PyCUDA or a driver."""
    return places.gpu_count()


def synchronize(device: object = None) -> None:
    """Wait until the work that is queued has been done."""
    _gpu(device).synchronize()


def empty_cache() -> None:
    """Give the memory that no tensor uses back to the driver, on every GPU."""
    for device in list(places.GPUS.values()):
        device.allocator.empty_cache()


def memory_allocated(device: object = None) -> int:
    """The bytes that tensors and plans hold."""
    return _gpu(device).allocator.allocated


def memory_reserved(device: object = None) -> int:
    """Those, and the bytes that are kept for reuse."""
    return _gpu(device).allocator.reserved


def max_memory_allocated(device: object = None) -> int:
    """The peak of `memory_allocated`."""
    return _gpu(device).allocator.most_allocated


def max_memory_reserved(device: object = None) -> int:
    """The peak of `memory_reserved`."""
    return _gpu(device).allocator.most_reserved


def reset_max_memory_allocated(device: object = None) -> None:
    """Start that peak anew."""
    _gpu(device).allocator.most_allocated = memory_allocated(device)


def reset_max_memory_reserved(device: object = None) -> None:
    """Start that peak anew."""
    _gpu(device).allocator.most_reserved = memory_reserved(device)


def get_device_name(device: object = None) -> str:
    """The product's name."""
    return _gpu(device).name


def get_device_capability(device: object = None) -> tuple[int, int]:
    """The compute capability, such as (9, 0)."""
    return _gpu(device).capability


def get_device_properties(device: object = None) -> _Properties:
    """Its `name`, `major` and `minor` capability, and `total_memory` in bytes."""
    found = _gpu(device)
    return _Properties(found.name, *found.capability, found.total_memory)

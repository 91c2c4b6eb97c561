"""How users name devices. Inside newir, the CPU is None and a GPU is a `Device`."""

import re
from typing import Any

from newir_cinn.targets.cpu.target import find_target
from newir_cinn.targets.cuda.devices import open_gpu
from newir_core.dispatch.placement import current_device, note_gpu_use, set_default_device
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.driver import pycuda
from newir_core.utils.errors import ArgumentError, DeviceError, UnsupportedError, enforce

_NAME = re.compile(r"(cpu|gpu|cuda)(?::([0-9]{1,4}))?")
GPUS: dict[int, Device] = {}


class Place:
    """A device, as a place for tensors and programs."""

    _index: int | None = None

    def is_cpu_place(self) -> bool:
        return self._index is None

    def is_gpu_place(self) -> bool:
        return self._index is not None

    def __repr__(self) -> str:
        return "Place(cpu)" if self._index is None else f"Place(gpu:{self._index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and other._index == self._index

    def __hash__(self) -> int:
        return hash(self._index)


class CPUPlace(Place):
    """The CPU."""


class CUDAPlace(Place):
    """One of the GPUs. If it cannot be used, making this says why."""

    _index: int

    def __init__(self, device_id: int = 0) -> None:
        self._index = gpu(device_id).index

    def get_device_id(self) -> int:
        return self._index

    gpu_device_id = get_device_id


def gpu(index: int) -> Device:
    enforce(isinstance(index, int), ArgumentError, "a GPU's index is a whole number, not {!r}", index)
    if index not in GPUS:
        device = open_gpu(index)
        note_gpu_use()
        GPUS[index] = device
    return GPUS[index]


def device_for(place: object) -> Device | None:
    """The device that a place or a name stands for. None stands for the current one, and so does "gpu" if it is one."""
    if place is None:
        return current_device()
    if isinstance(place, Place | int):
        index = place._index if isinstance(place, Place) else place
        return None if index is None else gpu(index)
    found = _NAME.fullmatch(place.strip().lower()) if isinstance(place, str) else None
    if found is None:
        raise UnsupportedError(f"a device is 'cpu', 'gpu', 'gpu:N' or a Place, not {place!r}")
    if found[1] == "cpu":
        return None
    return gpu(int(found[2])) if found[2] else current_device() or gpu(0)


def place_of(device: Device | None) -> Place:
    return CPUPlace() if device is None else CUDAPlace(device.index)


def target_for(device: Device | None) -> Any:
    if device is None:
        return find_target()
    from newir_cinn.targets.cuda.target import cuda_target

    return cuda_target(device.capability)


def set_device(device: str | Place) -> Place:
    """Choose where new tensors go, in every thread: "cpu", "gpu" or "gpu:N"."""
    set_default_device(chosen := device_for(device))
    return place_of(chosen)


def get_device() -> str:
    """Where new tensors go."""
    return str(current_device() or "cpu")


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used: there is one, with its driver, and PyCUDA is installed."""
    return gpu_count() > 0


def gpu_count() -> int:
    try:
        return pycuda().Device.count()
    except DeviceError:
        return 0

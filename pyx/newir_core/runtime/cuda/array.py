"""What a plan on a GPU takes and gives."""

from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newir_core.runtime.memory import Memory

if TYPE_CHECKING:
    from newir_core.runtime.cuda.device import Device


class DeviceArray(NamedTuple):
    """Contiguous elements at `address`, somewhere in `memory`."""

    memory: Memory
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def device(self) -> "Device":
        assert self.memory.device is not None
        return self.memory.device

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def to_host(self) -> NDArray[Any]:
        """A copy, once the work that is queued has been done."""
        return self.device.download(self)

    def copy(self) -> "DeviceArray":
        copy = self.device.empty(self.shape, self.dtype)
        self.device.copy(copy.address, self.address, self.nbytes)
        return copy

    def __bool__(self) -> bool:
        return bool(self.to_host())


def on_host(array: NDArray[Any] | DeviceArray) -> NDArray[Any]:
    return array.to_host() if isinstance(array, DeviceArray) else array

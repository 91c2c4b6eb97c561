"""Where tensors live and programs run."""

from newir.device import absent, cuda
from newir.device.absent import *
from newir.device.places import CPUPlace, CUDAPlace, get_device, is_compiled_with_cuda, set_device
from newir.device.places import device_for as _device_for

__all__ = ["CPUPlace", "CUDAPlace", "cuda", "get_device", "is_compiled_with_cuda", "set_device", "synchronize"]
__all__ += absent.__all__


def synchronize(device: object = None) -> None:
    """Wait until a device has done the work that is queued. The CPU always has."""
    if gpu := _device_for(device):
        gpu.synchronize()

"""What Paddle's code asks before it chooses a device, and the places that newir never runs on."""

from importlib.util import find_spec

from newir.device.places import Place
from newir_core.utils.errors import DeviceError

__all__ = [
    "CUDAPinnedPlace",
    "CustomPlace",
    "IPUPlace",
    "XPUPinnedPlace",
    "XPUPlace",
    "get_cudnn_version",
    "is_compiled_with_cinn",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]


class _AbsentPlace(Place):
    def __init__(self, *_: object) -> None:
        raise DeviceError(f"newir has no {type(self).__name__}; its tensors are at a CPUPlace or a CUDAPlace")


class CUDAPinnedPlace(_AbsentPlace):
    """Making one raises. Copies to a GPU go through pinned memory anyway."""


class XPUPlace(_AbsentPlace):
    """Making one raises, as in a Paddle that is built without XPUs."""


class XPUPinnedPlace(_AbsentPlace):
    """Making one raises, as in a Paddle that is built without XPUs."""


class IPUPlace(_AbsentPlace):
    """Making one raises, as in a Paddle that is built without IPUs."""


class CustomPlace(_AbsentPlace):
    """Making one raises, since newir has no plug-ins for devices."""


def is_compiled_with_cinn() -> bool:
    """True: the fusing compiler is always there."""
    return True


def is_compiled_with_distribute() -> bool:
    """Whether mpi4py is installed, which `distributed` needs for more than one process."""
    return find_spec("mpi4py") is not None


def is_compiled_with_rocm() -> bool:
    """False: newir does not run on AMD's GPUs."""
    return False


def is_compiled_with_xpu() -> bool:
    """False: newir does not run on XPUs."""
    return False


def is_compiled_with_ipu() -> bool:
    """False: newir does not run on IPUs."""
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    """False for every type, since newir has no plug-ins for devices."""
    return False


def get_cudnn_version() -> None:
    """None: newir compiles its own convolutions."""

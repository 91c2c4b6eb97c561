"""Loads PyCUDA and the driver, or says which of them is missing."""

import ctypes
import importlib
import os
from functools import cache
from typing import Any, TypeVar

from newir_core.utils.errors import DeviceError, enforce

T = TypeVar("T")

FORKED = (
    "a forked process cannot use the GPU that its parent has used; keep a DataLoader's dataset in NumPy arrays or "
    "CPU tensors, and start other processes with multiprocessing's 'spawn'"
)
_INSTALL = "install it with: pip install 'newir[cuda]'"
_CUDA_MAJOR = 13  # NVRTC's, whose machine code an older driver cannot load


def _imported(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if "libcuda" in str(error):
            advice = "install NVIDIA's driver, or in a container, pass the GPU in (docker run --gpus all)"
            raise DeviceError(f"the GPU needs NVIDIA's driver, and libcuda.so.1 was not found; {advice}") from None
        raise DeviceError(f"the GPU needs {package}, which cannot be imported ({error}); {_INSTALL}") from None


_was_started_by_parent = False


def _note_fork() -> None:
    global _was_started_by_parent
    _was_started_by_parent = True
    pycuda.cache_clear()


@cache
def pycuda() -> Any:
    """`pycuda.driver`, initialised."""
    enforce(not _was_started_by_parent, DeviceError, FORKED)
    cuda = _imported("pycuda.driver", "PyCUDA")
    try:
        cuda.init()
        cause = None if cuda.Device.count() else "it lists none"
    except cuda.Error as error:
        cause = str(error)
    if cause:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        advice = "see what nvidia-smi says" if visible is None else f"CUDA_VISIBLE_DEVICES is {visible!r}"
        raise DeviceError(f"NVIDIA's driver is there, but has no usable device ({cause}); {advice}")
    major, minor = divmod(cuda.get_driver_version() // 10, 100)
    enforce(
        major >= _CUDA_MAJOR,
        DeviceError,
        "the GPU needs a driver for CUDA {} (release 580 or later), and this one is for CUDA {}.{}; update it",
        *(_CUDA_MAJOR, major, minor),
    )
    os.register_at_fork(after_in_child=_note_fork)
    return cuda


@cache
def bindings() -> Any:
    """`cuda.bindings.driver`, for the graphs that PyCUDA lacks."""
    return _imported("cuda.bindings.driver", "cuda-bindings")


def checked(answer: tuple[Any, ...]) -> Any:
    """The result of a call through `bindings`."""
    if answer[0]:
        raise DeviceError(f"the driver answered {getattr(answer[0], 'name', answer[0])}")
    return answer[-1]


def immortal(handle: T) -> T:
    """PyCUDA's destructors need their context, which another thread, a forked child or an exiting process lacks.

    So its objects are reused, or freed by an explicit call, and never left to the garbage collector.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(handle))
    return handle


def mortal(handle: object) -> None:
    """Undo `immortal`, once what the object stood for has been freed."""
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(handle))

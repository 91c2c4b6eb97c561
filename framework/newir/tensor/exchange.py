"""Tensors and other libraries' arrays over the same memory: DLPack, the buffer protocol and `__array__`."""

import os
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir._public import Operand, method
from newir.device.places import device_for, gpu
from newir.tensor.conversion import elements
from newir.tensor.moving import on
from newir_core.dispatch.capsules import Labels, is_versioned, labels_of, relabel
from newir_core.dispatch.tensor import Tensor, borrowed, copy_of
from newir_core.dispatch.tracer import current_trace
from newir_core.ir import as_dtype
from newir_core.ir.operand import METHODS
from newir_core.ir.types import bfloat16, float8_e4m3fn, float8_e5m2
from newir_core.runtime.copying import copied
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, OutOfRangeError, UnsupportedError, enforce

__all__ = ["MmapStorage", "from_dlpack", "from_numpy", "to_dlpack"]

# DLPack's codes.
_CPU, _CUDA, _PINNED, _UNSIGNED = 1, 2, 3, 1
_CODES = {bfloat16: 4, float8_e4m3fn: 10, float8_e5m2: 12}  # NumPy exchanges these as unsigned integers


class _CopyNeededError(ArgumentError, BufferError):
    """NumPy's protocol asks for a ValueError, and DLPack for a BufferError."""


def _is_traced(x: Tensor) -> bool:
    trace = current_trace()
    return x._storage.trace is not None or (trace is not None and not trace.gives_values)


def _obstacle(x: Tensor) -> str | None:
    """Why x has no memory to share, if so."""
    if _is_traced(x):
        return "a compiled function cannot share a tensor's memory"
    if x._holds_a_copy:
        return "this view's elements are not evenly spaced in memory; share a clone() instead"
    return None


def _is_aligned(array: NDArray[Any]) -> bool:
    return array.flags.aligned and not any(stride % array.itemsize for stride in array.strides)


def from_numpy(ndarray: NDArray[Any]) -> Tensor:
    """A tensor that shares the array's memory, so that a write to one shows in the other."""
    is_shareable = isinstance(ndarray, np.ndarray) and _is_aligned(ndarray) and ndarray.dtype.isnative
    enforce(is_shareable, DTypeError, "it needs an aligned array in native byte order; to_tensor copies any other")
    return borrowed(ndarray.view(np.ndarray))  # a view of its own, which nobody can reshape


class MmapStorage:
    """The first `nbytes` of a file, mapped into memory. Writes to its tensors never reach the file."""

    def __init__(self, filename: str | os.PathLike[str], nbytes: int) -> None:
        size = os.path.getsize(filename)
        enforce(0 < nbytes <= size, OutOfRangeError, "cannot map {} bytes of {}, which has {}", nbytes, filename, size)
        self._bytes = np.memmap(filename, np.uint8, "c", shape=nbytes)

    def get_slice(self, dtype: object = "uint8", start: int = 0, stop: int = -1, step: int = 1) -> Tensor:
        """As in Paddle, `stop - start` elements from the byte `start` on. With a `stop` of -1, all that are left."""
        element, size = as_dtype(dtype), len(self._bytes)
        enforce(step == 1, UnsupportedError, "the step must be 1; slice the tensor instead")
        end = start + ((size - start) // element.itemsize if stop == -1 else stop - start) * element.itemsize
        enforce(0 <= start <= end <= size, OutOfRangeError, "bytes {} to {} are not among the {}", start, end, size)
        array = self._bytes[start:end].view(element.dtype)
        return from_numpy(array) if _is_aligned(array) else Tensor(array)


def _to_array(x: Tensor, dtype: Any, copy: bool | None) -> NDArray[Any]:
    obstacle = _obstacle(x)
    enforce(copy is not False or not obstacle, _CopyNeededError, "{}", obstacle)
    if copy is False or not (copy or obstacle or x._device):
        return np.array(x._lend(), dtype, copy=copy)
    return copied(elements(x), dtype)


def _to_buffer(x: Tensor) -> NDArray[Any]:
    obstacle = _obstacle(x) or (x._device and "a buffer cannot be on a GPU; call .cpu() first")
    enforce(not obstacle, _CopyNeededError, "{}", obstacle)
    enforce(x.dtype not in _CODES, _CopyNeededError, "buffers have no format for {}; use DLPack", x.dtype.name)
    return x._lend()


METHODS.update(_to_array=_to_array, _to_buffer=_to_buffer)


def _array_at(interface: dict[str, Any], owner: object) -> NDArray[Any]:
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


@method
def __dlpack_device__(x: Tensor) -> tuple[int, int]:
    """DLPack's code for the kind of device, and its index."""
    return (_CPU, 0) if x._device is None else (_CUDA, x._device.index)


@method
def __dlpack__(
    x: Operand,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """A capsule over x's memory. On a GPU it waits for the work that is queued, so any stream may read it."""
    if not isinstance(x, Tensor) or _is_traced(x):
        raise ModeError("only eager code can share a tensor's memory; fetch or return this value first")
    kind, index = place = __dlpack_device__(x) if dl_device is None else tuple(dl_device)
    enforce(kind in (_CPU, _CUDA), _CopyNeededError, "it cannot go to a device of DLPack's type {}", kind)
    obstacle = _obstacle(x) or (place != __dlpack_device__(x) and "two devices cannot share memory")
    enforce(not obstacle or copy is not False, _CopyNeededError, "{}", obstacle)
    if copy or obstacle:
        x = on(copy_of(x._detached()), None if kind == _CPU else gpu(index))
    if x._device is None:
        enforce(stream in (None, -1), ArgumentError, "the CPU has no streams, but {} was given", stream)
        array = x._lend()
    else:  # NumPy only describes the elements, and never reads them
        array = _array_at(x.__cuda_array_interface__, x._storage).view(x.dtype.dtype)
        x._device.synchronize()
    capsule = (array.view(f"u{x.itemsize}") if x.dtype in _CODES else array).__dlpack__(max_version=max_version)
    labels = labels_of(capsule)
    relabel(capsule, Labels(kind, index, _CODES.get(x.dtype, labels.type_code), labels.bits))
    return capsule


def to_dlpack(x: Tensor) -> object:
    """A DLPack capsule, through which another library can share x's memory."""
    return __dlpack__(x)


def _capsule_of(source: Any) -> object:
    kind, index = source.__dlpack_device__()
    options = {"stream": gpu(index).stream.handle} if kind == _CUDA else {}
    try:
        return source.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # the standard's way to find a library from before DLPack 1.0
        return source.__dlpack__(**options)


def _opened(capsule: object, may_copy: bool) -> Tensor:
    labels, has_flags = labels_of(capsule), is_versioned(capsule)
    kind, index, code, bits = labels
    enforce(kind in (_CPU, _CUDA, _PINNED), _CopyNeededError, "it cannot read a device of DLPack's type {}", kind)
    device = gpu(index) if kind == _CUDA else None
    dtype = next((x for x, own in _CODES.items() if (own, x.itemsize * 8) == (code, bits)), None)
    relabel(capsule, Labels(_CPU, 0, code if dtype is None else _UNSIGNED, bits))
    try:
        array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    except (BufferError, RuntimeError) as error:
        relabel(capsule, labels)
        raise DTypeError(f"it cannot read DLPack's type {code} of {bits} bits: {error}") from None
    if not has_flags:  # NumPy takes that for read-only
        array = _array_at({**array.__array_interface__, "data": (array.ctypes.data, False)}, array)
    array = array if dtype is None else array.view(dtype.dtype)
    if _is_aligned(array):
        return borrowed(array, device)
    enforce(may_copy and device is None, _CopyNeededError, "only aligned memory can be shared")
    return Tensor(array)


def from_dlpack(dlpack: Any, *, device: object = None, copy: bool | None = None) -> Tensor:
    """A tensor from another library's, or from a capsule. It shares the memory if it can, unless `copy` is true."""
    if isinstance(dlpack, Tensor) and not dlpack._storage.trace:
        x = dlpack._detached()  # so that the two count their writes together
    else:
        x = _opened(_capsule_of(dlpack) if hasattr(dlpack, "__dlpack__") else dlpack, copy is not False)
    target = x._device if device is None else device_for(device)
    enforce(target is x._device or copy is not False, _CopyNeededError, "two devices cannot share memory")
    return on(copy_of(x) if copy else x, target)

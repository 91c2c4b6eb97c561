"""Tensors between devices, and other libraries' view of one on a GPU."""

from typing import Any

from newir._public import Operand, attribute, method
from newir.device.places import device_for, place_of
from newir_core.dispatch.placement import OnDevice, current_device
from newir_core.dispatch.tape import Node
from newir_core.dispatch.tensor import Tensor, moved
from newir_core.dispatch.tracer import current_trace, is_grad_enabled
from newir_core.ir.operand import METHODS
from newir_core.ir.types import bfloat16, float8_e5m2
from newir_core.runtime.cuda.device import Device
from newir_core.utils.errors import UnsupportedError, enforce


class _MoveBack(Node):
    def __init__(self, device: Device | None) -> None:
        self._device = device

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        return [None if grad is None else on(grad, self._device) for grad in grads]


def device_of(x: Operand) -> Device | None:
    return x._device if isinstance(x, Tensor) else current_device()


def on(x: Operand, device: Device | None) -> Any:
    """x itself if it is on that device, and else a copy there, through which gradients pass."""
    if device_of(x) is device:
        return x
    if (trace := current_trace()) is not None or not isinstance(x, Tensor):
        advice = "a compiled function runs on one device; move its arguments before the call"
        enforce(trace is None or trace.gives_values or device is current_device(), UnsupportedError, advice)
        return x  # an executor's place decides where a static program runs
    copy = moved(x, device)
    if x._gradient_edge and is_grad_enabled():
        _MoveBack(x._device).connect([x], [copy])
    return copy


@method
def cpu(x: Operand) -> Any:
    """x on the CPU."""
    return on(x, None)


@method
def cuda(x: Operand, device_id: int | None = None, blocking: bool = True) -> Any:
    """x on a GPU. The copy is queued there, and comes before all later work whatever `blocking` says."""
    return on(x, device_for("gpu" if device_id is None else device_id))


def _cuda_array_interface(x: Operand) -> dict[str, Any]:
    """Version 3, which tells the reader which stream to wait for."""
    if not isinstance(x, Tensor) or x._storage.trace is not None or x._device is None:
        raise AttributeError("only a tensor on a GPU has __cuda_array_interface__; call .cuda() first")
    address, itemsize = x._lend_address(), x.dtype.itemsize
    return {
        "version": 3,
        "shape": tuple(x.shape),
        "typestr": f"<V{itemsize}" if x.dtype in (bfloat16, float8_e5m2) else x.dtype.dtype.str,
        "data": (0 if 0 in x.dims else address, False),
        "strides": None if x._layout.is_contiguous else tuple(stride * itemsize for stride in x._layout.strides),
        "stream": x._device.stream.handle,
    }


attribute("place", lambda x: place_of(device_of(x)))
attribute("device", lambda x: place_of(device_of(x)))
attribute("is_cpu", lambda x: device_of(x) is None)
attribute("is_cuda", lambda x: device_of(x) is not None)
attribute("__cuda_array_interface__", _cuda_array_interface)
METHODS["_on_device"] = lambda place: OnDevice(device_for(place))

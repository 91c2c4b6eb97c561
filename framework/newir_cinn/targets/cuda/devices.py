"""Opens each GPU once, for the framework and the compiler alike."""

import threading

from newir_core.runtime.cuda.device import Device

_opened: dict[int, Device] = {}
_opening = threading.Lock()


def _compile(source: str, capability: tuple[int, int]) -> bytes:
    from newir_cinn.targets.cuda.nvrtc import cubin

    return cubin(source, capability)


def open_gpu(index: int) -> Device:
    with _opening:
        if index not in _opened:
            _opened[index] = Device(index, _compile)
        return _opened[index]

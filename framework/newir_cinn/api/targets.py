"""How users name a target."""

import re

from newir_cinn.targets.cpu.target import Target, find_target
from newir_cinn.targets.cuda.devices import open_gpu
from newir_cinn.targets.cuda.target import CudaTarget, cuda_target
from newir_core.runtime.cuda.device import Device
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

_GPU = re.compile(r"(?:cuda|gpu)(?::([0-9]{1,4}))?")
_GPU_ARCHITECTURE = re.compile(r"sm_([0-9]{1,2})([0-9])")


def names_gpu(name: str) -> bool:
    enforce(isinstance(name, str), DTypeError, "a target is a name such as 'cpu', not {!r}", name)
    return name.strip().lower().startswith(("cuda", "gpu", "sm_"))


def resolve(name: str) -> tuple[Target | CudaTarget, Device | None]:
    """The target, and the GPU if the name stands for one."""
    is_gpu, name = names_gpu(name), name.strip().lower()
    if found := _GPU.fullmatch(name):
        device = open_gpu(int(found[1] or 0))
        return cuda_target(device.capability), device
    if found := _GPU_ARCHITECTURE.fullmatch(name):
        return cuda_target((int(found[1]), int(found[2]))), None
    enforce(not is_gpu, ArgumentError, "a GPU is 'cuda', 'cuda:N' or an architecture such as 'sm_90', not {!r}", name)
    try:
        return find_target(None if name == "cpu" else name), None
    except ArgumentError as error:
        raise ArgumentError(f"a target is 'cpu', 'cuda' or a CPU target, and {error}") from None

"""Where tensors live and programs run."""

from newir_core.utils.errors import UnsupportedError, enforce

__all__ = ["CPUPlace", "get_device", "is_compiled_with_cuda", "set_device"]


class CPUPlace:
    """The CPU, as a place to run programs."""

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "Place(cpu)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CPUPlace)

    def __hash__(self) -> int:
        return hash(CPUPlace)


def check_device(device: object) -> None:
    is_cpu = device is None or isinstance(device, CPUPlace) or device in ("cpu", "cpu:0")
    enforce(is_cpu, UnsupportedError, "newir runs only on the CPU, not on {!r}", device)


def set_device(device: str | CPUPlace) -> CPUPlace:
    """Choose where new tensors go."""
    check_device(device)
    return CPUPlace()


def get_device() -> str:
    """Where new tensors go."""
    return "cpu"


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be asked for."""
    return False

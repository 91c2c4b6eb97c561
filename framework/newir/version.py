"""Versions. Paddle's names here tell which release of Paddle's API newir follows, since code tests them for that."""

from newir.device.places import is_compiled_with_cuda as _is_compiled_with_cuda

__all__ = ["cuda", "cudnn", "full_version", "major", "minor", "newir_version", "patch", "rc", "show"]

newir_version = "0.1.0"
full_version, rc = "3.3.1", "0"
major, minor, patch = full_version.split(".")


def cuda() -> str:
    """The version of the CUDA compiler, or "False", as in Paddle, if there is no GPU to compile for."""
    if not _is_compiled_with_cuda():
        return "False"
    from cuda.bindings import nvrtc

    return "{}.{}".format(*nvrtc.nvrtcVersion()[1:])


def cudnn() -> str:
    """Always "False": newir does not use cuDNN."""
    return "False"


def show() -> None:
    """Print the versions."""
    print(f"newir: {newir_version}\nPaddle's API: {full_version}\ncuda: {cuda()}")

"""The GPUs that code can be generated for. Importing this touches nothing of CUDA."""

from dataclasses import dataclass

from newir_core.utils.flags import Flag

ALLOW_TF32 = Flag("FLAGS_cublas_allow_tf32", False)
USE_CUBLASLT = Flag("FLAGS_use_cublaslt", True)


@dataclass(frozen=True)
class CudaTarget:
    capability: tuple[int, int]
    has_cublaslt: bool = False
    allows_tf32: bool = False

    @property
    def name(self) -> str:
        return "sm_{}{}".format(*self.capability)


def cuda_target(capability: tuple[int, int]) -> CudaTarget:
    """The target for a GPU, as the flags stand now."""
    from newir_cinn.targets.cuda import cublaslt

    has_cublaslt = USE_CUBLASLT.value and cublaslt.is_installed()
    return CudaTarget(capability, has_cublaslt, has_cublaslt and ALLOW_TF32.value)

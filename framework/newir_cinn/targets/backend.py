"""What the compiler asks of a target."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from newir_cinn.planner import Launch
from newir_cinn.targets.cpu.backend import CpuBackend
from newir_cinn.targets.cpu.target import Target
from newir_cinn.targets.cuda.target import CudaTarget
from newir_core.ir import Operation, Program


class Backend(Protocol):
    """One serves one program."""

    def key(self) -> str:
        """All that the code depends on besides the program. It raises if no code can be made here."""

    def dtype_scope(self) -> AbstractContextManager[None]:
        """Within it, `compiled_kind` answers for this target."""

    def choose_kernels(self, program: Program) -> None:
        """Give each product and reduction the form that a schedule wants."""

    def choose_library_calls(self, program: Program) -> None:
        """Make the groups that a library runs, before fusion makes the others."""

    def generate(self, op: Operation) -> Launch:
        """Write the kernel of a group."""

    def load(self, keys: Iterable[str]) -> Mapping[str, Any] | None:
        """Kernels that it has generated or that are in the cache, or None if one is neither."""


def backend_for(target: Target | CudaTarget) -> Backend:
    if isinstance(target, Target):
        return CpuBackend(target)
    from newir_cinn.targets.cuda.backend import CudaBackend  # only those who use a GPU wait for this

    return CudaBackend(target)

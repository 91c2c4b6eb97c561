"""What the compiler asks of a CPU."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from newir_cinn import cache
from newir_cinn.passes.tiles import choose_kernels
from newir_cinn.planner import Launch
from newir_cinn.targets.cpu import native
from newir_cinn.targets.cpu.residency import release_llvm
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import Operation, Program
from newir_core.ir.shapes import product
from newir_core.utils.locks import IMPORTING
from newir_core.utils.profiler import span

if TYPE_CHECKING:
    from newir_cinn.loops.ir import Kernel

# An eager op has fewer kernels, and would only have to map LLVM again for the next one.
_MANY_KERNELS = 16


class CpuBackend:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._kernels: dict[str, native.NativeKernel] = {}
        self._compiled = 0

    def key(self) -> str:
        target = self._target
        target.check_runs_here()
        return f"{native.LLVM_VERSION} {target.triple} {target.cpu} {target.features} {target.machine}"

    def dtype_scope(self) -> AbstractContextManager[None]:
        return nullcontext()

    def choose_kernels(self, program: Program) -> None:
        choose_kernels(program, self._target.machine)

    def choose_library_calls(self, program: Program) -> None:
        """There are none."""

    def generate(self, op: Operation, by_hand: "Kernel | None" = None) -> Launch:
        with IMPORTING:  # a process that finds its plans in the cache does not wait for these
            from newir_cinn.loops.group import Group
            from newir_cinn.loops.schedules import schedule
            from newir_cinn.targets.cpu.emitter import emit

        with span("compile", "loops and LLVM text"):
            group = Group(op)
            kernel = by_hand or schedule(group, self._target.machine)
            module = emit(kernel)
        key = cache.key_for("kernel", self.key(), module.text)
        if not self._find(key):
            code = native.object_code(module.text, self._target)
            self._compiled += 1
            cache.write(key, code)
            self._kernels[key] = native.load(key, code)
        return Launch(group.label, key, module.sizes, product(extent for _, extent in kernel.grid), kernel.work, None)

    def load(self, keys: Iterable[str]) -> dict[str, native.NativeKernel] | None:
        if self._compiled >= _MANY_KERNELS:
            release_llvm()
        return self._kernels if all(map(self._find, keys)) else None

    def _find(self, key: str) -> bool:
        if kernel := native.find_loaded(key):
            self._kernels[key] = kernel
        elif (code := cache.read(key)) is not None:
            self._kernels[key] = native.load(key, code)
        return key in self._kernels

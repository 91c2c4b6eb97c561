"""Shows the code of a program's kernels."""

from collections.abc import Callable
from functools import partial

from newir_cinn import compiler
from newir_cinn.api.targets import names_gpu, resolve
from newir_cinn.fusion import GROUP
from newir_cinn.loops import ir
from newir_cinn.loops.group import Group
from newir_cinn.loops.printer import format_kernel
from newir_cinn.loops.schedules import schedule
from newir_cinn.manual.schedule import Schedule
from newir_cinn.targets.cpu import native
from newir_cinn.targets.cpu.emitter import emit
from newir_cinn.targets.cpu.target import Target
from newir_cinn.targets.cuda.target import CudaTarget
from newir_core.ir import Operation, Program
from newir_core.utils.errors import ArgumentError, UnsupportedError, enforce


class Kernel:
    """One launch of a compiled program. Its `label` says what it computes, as in a profile."""

    def __init__(self, label: str, writers: dict[str, Callable[[], str]]) -> None:
        self.label, self._writers = label, writers

    @property
    def languages(self) -> list[str]:
        return list(self._writers)

    def code(self, language: str = "loops") -> str:
        """Its "loops", and for a CPU its "LLVM" or "assembly", or for a GPU its "CUDA C"."""
        enforce(language in self.languages, ArgumentError, "it has code in {}, not {!r}", self.languages, language)
        return self._writers[language]()

    def __repr__(self) -> str:
        return f"<kernel {self.label}>"


def lower(program: Program | Schedule, target: str = "cpu") -> list[Kernel]:
    """The kernels that `compile` would make, in the order of their launches. The target need not run here."""
    check_target(program, target)
    return kernels_of(snapshot(program), resolve(target)[0])


def check_target(program: Program | Schedule, target: str) -> None:
    is_by_hand = isinstance(program, Schedule)
    enforce(
        not (names_gpu(target) and is_by_hand), UnsupportedError, "a schedule by hand is for CPUs, not {!r}", target
    )


def snapshot(program: Program | Schedule) -> Program | Schedule:
    """A copy that the user's later edits do not reach."""
    return program._copy() if isinstance(program, Schedule) else compiler.checked_copy(program)


def kernels_of(source: Program | Schedule, target: Target | CudaTarget) -> list[Kernel]:
    if isinstance(source, Schedule):
        fused, by_hand = source._fused, source._by_group
    else:
        fused, by_hand = compiler.checked_copy(source), {}
        compiler.lower(fused, target)
    groups = [op for op in fused.ops if op.name == GROUP]
    if isinstance(target, CudaTarget):
        return [*map(_gpu_kernel, groups)]
    kernels = []
    for op in groups:
        loops = by_hand[op]._write if op in by_hand else partial(schedule, Group(op), target.machine)
        text = by_hand[op].__repr__ if op in by_hand else partial(_formatted, loops)
        llvm, assembly = partial(_llvm, loops), partial(_assembly, loops, target)
        kernels.append(Kernel(Group(op).label, {"loops": text, "LLVM": llvm, "assembly": assembly}))
    return kernels


def _formatted(loops: Callable[[], ir.Kernel]) -> str:
    return format_kernel(loops())


def _llvm(loops: Callable[[], ir.Kernel]) -> str:
    return emit(loops()).text


def _assembly(loops: Callable[[], ir.Kernel], target: Target) -> str:
    return native.assembly(_llvm(loops), target)


def _gpu_kernel(op: Operation) -> Kernel:
    from newir_cinn.targets.cuda.backend import write_kernel  # only those who use a GPU wait for this

    written = write_kernel(op)
    writers: dict[str, Callable[[], str]] = {"loops": partial(format_kernel, written.loops)} if written.loops else {}
    return Kernel(written.label, writers | {"CUDA C": lambda: written.source})

"""From a program of primitives to a plan that runs, by way of the disk cache."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache as once
from pathlib import Path
from typing import NamedTuple

import newir_core
from newir_cinn import cache, prim
from newir_cinn.fusion import GROUP, fuse
from newir_cinn.loops.group import Group
from newir_cinn.loops.schedules import schedule
from newir_cinn.passes import simplify
from newir_cinn.passes.alarms import check_indices_in_kernel
from newir_cinn.passes.constants import hoist_constants
from newir_cinn.passes.layout import stay_channels_last
from newir_cinn.passes.siblings import gather_siblings
from newir_cinn.passes.tiles import choose_kernels, write_pieces_in_place
from newir_cinn.planner import Launch, call_host, call_host_from_device, make_plan, spec_from_json
from newir_cinn.prim.interpreter import interpret
from newir_cinn.targets.cpu import native
from newir_cinn.targets.cpu.emitter import emit
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import Operation, Program, apply_rules, parse
from newir_core.ir.cleanup import eliminate_common_subexpressions, eliminate_dead_code
from newir_core.ir.printer import Printer
from newir_core.ir.shapes import Guard, collect_guards, product
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.plan import DevicePlan
from newir_core.runtime.plan import Plan, aligned_bytes
from newir_core.runtime.spec import KernelStep, PlanSpec
from newir_core.utils.errors import IRError, enforce
from newir_core.utils.profiler import span

_ALIGNMENT = 64
_OWN = prim.allocate, prim.update, prim.packed_conv, prim.packed_matmul, prim.conv_filter_parts, prim.reduce_parts
_MADE_BY_PASSES = {GROUP, prim.ALARM, *(definition.ir_name for definition in _OWN)}


class Lowered(NamedTuple):
    """What lowering leaves beside the fused program: the one that computes its constants, and what it assumes."""

    setup: Program
    guards: list[Guard]


def lower(program: Program, target: Target) -> Lowered:
    """Optimise and fuse `program`, in place."""
    for op in program.ops:
        # Their safety rests on how the passes make them, which no type rule checks.
        enforce(op.name not in _MADE_BY_PASSES, IRError, "{} is the compiler's own, and cannot be given to it", op.name)
    with collect_guards() as guards:
        program.verify()
    rules = [*simplify.RULES, stay_channels_last]
    apply_rules(program, "channels last", rules, sweep=True)
    eliminate_common_subexpressions(program)
    choose_kernels(program, target.machine)
    apply_rules(program, "simplify", [*simplify.RULES, simplify.transpose_by_reshaping], sweep=True)
    eliminate_dead_code(program)
    setup = hoist_constants(program)
    apply_rules(program, "check indices in kernels", [check_indices_in_kernel], repeat=False)
    apply_rules(program, "concatenate in place", [write_pieces_in_place], repeat=False)
    gather_siblings(program)
    fuse(program)
    return Lowered(setup, list(guards))


@dataclass
class Compiled:
    """Kernels and the plan that runs them. It knows its parameters only by name and type."""

    spec: PlanSpec
    setup: Program
    kernels: Mapping[str, native.NativeKernel]

    def bind(self, parameters: Mapping[str, prim.Array], device: Device | None = None) -> Plan | DevicePlan:
        """Fold and pack these parameters on the host, for the CPU or for a GPU."""
        with span("compile", "fold and pack weights"):
            constants = interpret(self.setup, [], parameters)
            if device is not None:
                return DevicePlan(self.spec, self.kernels, constants, call_host_from_device, device)
            return Plan(self.spec, self.kernels, _in_one_block(constants), call_host)


def _in_one_block(arrays: Sequence[prim.Array]) -> list[prim.Array]:
    """Aligned copies, side by side, so that the system can give them huge pages."""
    sizes = [-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays]
    block, copies = aligned_bytes(sum(sizes)), []
    for array, size in zip(arrays, sizes, strict=True):
        copies.append(block[: array.nbytes].view(array.dtype).reshape(array.shape))
        copies[-1][...], block = array, block[size:]
    return copies


def compile_program(program: Program, target: Target) -> Compiled:
    """Compile a program of primitives, which is used up."""
    target.check_runs_here()
    key = cache.key_for("plan", _compiler_version(), _target_key(target), str(program))
    if compiled := _read_plan(key):
        return compiled
    setup, guards = lower(program, target)
    generator = _KernelGenerator(target)
    spec = make_plan(program, guards, generator.launch_for)
    cache.write(key, json.dumps([spec, str(setup)]).encode())
    return Compiled(spec, setup, generator.kernels)


def _read_plan(key: str) -> Compiled | None:
    entry = cache.read(key)
    if entry is None:
        return None
    with span("compile", "read from the cache"):
        fields, setup = json.loads(entry)
        spec = spec_from_json(fields)
        found = {step.kernel: _find_kernel(step.kernel) for step in spec.steps if isinstance(step, KernelStep)}
        kernels = {key: kernel for key, kernel in found.items() if kernel}
        return Compiled(spec, parse(setup), kernels) if len(kernels) == len(found) else None


def _find_kernel(key: str) -> native.NativeKernel | None:
    if kernel := native.find_loaded(key):
        return kernel
    code = cache.read(key)
    return None if code is None else native.load(key, code)


def _target_key(target: Target) -> str:
    return f"{native.LLVM_VERSION} {target.triple} {target.cpu} {target.features} {target.machine}"


@once
def _compiler_version() -> str:
    """Changes whenever the compiler's files do, so that whoever edits a pass never meets a stale plan."""
    folders = Path(__file__).parent, Path(newir_core.__file__).parent
    files = sorted(path for folder in folders for pattern in ("*.py", "*.so") for path in folder.rglob(pattern))
    return cache.key_for(*(f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in files))


class _KernelGenerator:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._launches: dict[object, Launch] = {}
        self.kernels: dict[str, native.NativeKernel] = {}

    def launch_for(self, op: Operation) -> Launch:
        group, printer = Group(op), Printer()
        identity = printer.block(op.regions[0].blocks[0]), tuple(printer.symbol_names.names)
        if identity not in self._launches:
            self._launches[identity] = self._generate(group)
        return self._launches[identity]._replace(in_place=group.updated_operand)

    def _generate(self, group: Group) -> Launch:
        with span("compile", "loops and LLVM text"):
            kernel = schedule(group, self._target.machine)
            module = emit(kernel)
        key = cache.key_for("kernel", _target_key(self._target), module.text)
        loaded = _find_kernel(key)
        if loaded is None:
            code = native.object_code(module.text, self._target)
            cache.write(key, code)
            loaded = native.load(key, code)
        self.kernels[key] = loaded
        return Launch(group.label, key, module.sizes, product(extent for _, extent in kernel.grid), kernel.work, None)

"""From a program of primitives to a plan that runs, by way of the disk cache."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import newir_core
from newir_cinn import cache, prim
from newir_cinn.fusion import GROUP, fuse
from newir_cinn.passes import simplify
from newir_cinn.passes.alarms import check_indices_in_kernel
from newir_cinn.passes.constants import hoist_constants
from newir_cinn.passes.layout import stay_channels_last
from newir_cinn.passes.siblings import gather_siblings
from newir_cinn.passes.tiles import write_pieces_in_place
from newir_cinn.planner import Launch, call_host, call_host_from_device, make_plan, naming_copies, spec_from_json
from newir_cinn.prim.attention import attention
from newir_cinn.prim.interpreter import interpret
from newir_cinn.prim.winograd import winograd_conv, winograd_tiles
from newir_cinn.setup_program import constants_in_one_block, setup_from_json, setup_to_json
from newir_cinn.targets.backend import Backend, backend_for
from newir_cinn.targets.cpu.target import Target
from newir_cinn.targets.cuda.target import CudaTarget
from newir_core.ir import PARAMETER, Operation, Program, apply_rules
from newir_core.ir.cleanup import eliminate_common_subexpressions, eliminate_dead_code
from newir_core.ir.clone import Cloner
from newir_core.ir.printer import Printer
from newir_core.ir.shapes import Guard, collect_guards
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.plan import DevicePlan
from newir_core.runtime.plan import Plan
from newir_core.runtime.spec import KernelStep, PlanSpec
from newir_core.utils.errors import DTypeError, IRError, enforce
from newir_core.utils.locks import IMPORTING
from newir_core.utils.profiler import span

_OWN = (
    prim.copy,
    prim.allocate,
    prim.update,
    prim.packed_conv,
    prim.packed_matmul,
    prim.conv_filter_parts,
    prim.reduce_parts,
)
_MADE_BY_PASSES = {
    GROUP,
    prim.ALARM,
    *(definition.ir_name for definition in (*_OWN, attention, winograd_tiles, winograd_conv)),
}


class Lowered(NamedTuple):
    """What lowering leaves beside the fused program: the one that computes its constants, and what it assumes."""

    setup: Program
    guards: list[Guard]


def lower(program: Program, target: Target | CudaTarget) -> Lowered:
    """Optimise and fuse `program`, in place."""
    backend = backend_for(target)
    with backend.dtype_scope():
        return _lower(program, backend)


def check_primitives(program: Program) -> list[Guard]:
    """Refuse all but a valid program of primitives, and return what it assumes of its sizes."""
    enforce(isinstance(program, Program), DTypeError, "a Program is needed, not {}", type(program).__name__)
    for op in program.ops:
        # Their safety rests on how the passes make them, which no type rule checks.
        enforce(op.name not in _MADE_BY_PASSES, IRError, "{} is the compiler's own, and cannot be given to it", op.name)
        enforce(op.name.startswith("prim.") or op.name == PARAMETER, IRError, "{} is not a primitive", op.name)
    with collect_guards() as guards:
        program.verify()
    return list(guards)


def checked_copy(program: Program) -> Program:
    """Lowering uses a program up, so one that is a user's is copied first."""
    check_primitives(program)
    cloner = Cloner((copy := Program()).body)
    for op in program.ops:
        cloner.copy(op)
    for name, array in program.parameters.items():
        copy.parameters.adopt(name, array)
    return copy


def _lower(program: Program, backend: Backend) -> Lowered:
    guards = check_primitives(program)
    rules = [*simplify.RULES, stay_channels_last]
    apply_rules(program, "channels last", rules, sweep=True)
    eliminate_common_subexpressions(program)
    backend.choose_kernels(program)
    apply_rules(program, "simplify", [*simplify.RULES, simplify.transpose_by_reshaping], sweep=True)
    eliminate_dead_code(program)
    setup = hoist_constants(program)
    apply_rules(program, "check indices in kernels", [check_indices_in_kernel], repeat=False)
    apply_rules(program, "concatenate in place", [write_pieces_in_place], repeat=False)
    backend.choose_library_calls(program)
    gather_siblings(program)
    fuse(program)
    return Lowered(setup, guards)


@dataclass
class Compiled:
    """Kernels and the plan that runs them. It knows its parameters only by name and type."""

    spec: PlanSpec
    setup: Program
    kernels: Mapping[str, Any]

    def bind(self, parameters: Mapping[str, prim.Array], device: Device | None = None) -> Plan | DevicePlan:
        """Fold and pack these parameters on the host, for the CPU or for a GPU."""
        with span("compile", "fold and pack weights"):
            if device is not None:
                constants = interpret(self.setup, [], parameters)
                return DevicePlan(self.spec, self.kernels, constants, call_host_from_device, device)
            return Plan(self.spec, self.kernels, constants_in_one_block(self.setup, parameters), call_host)


def find_compiled(name: str, target: Target | CudaTarget) -> Compiled | None:
    """What `compile_program` made under this name, in any process, if the cache still has it."""
    backend = backend_for(target)
    key = cache.read(_name_key(name, backend))
    return None if key is None else _read_plan(key.decode(), backend)


def _name_key(name: str, backend: Backend) -> str:
    return cache.key_for("name", _compiler_version(), backend.key(), name)


def compile_program(program: Program, target: Target | CudaTarget, name: str | None = None) -> Compiled:
    """Compile a program of primitives, which is used up. A `name` must stand for no other program."""
    backend = backend_for(target)
    key = cache.key_for("plan", _compiler_version(), backend.key(), str(program))
    if name:
        cache.write(_name_key(name, backend), key.encode())
    if compiled := _read_plan(key, backend):
        return compiled
    with backend.dtype_scope():
        setup, guards = _lower(program, backend)
        spec = make_plan(program, guards, _KernelGenerator(backend).launch_for)
    if isinstance(target, CudaTarget):
        spec = naming_copies(spec)
    cache.write(key, json.dumps([spec, setup_to_json(setup)]).encode())
    return Compiled(spec, setup, backend.load(kernel_keys(spec)) or {})


def _read_plan(key: str, backend: Backend) -> Compiled | None:
    entry = cache.read(key)
    if entry is None:
        return None
    with span("compile", "read from the cache"):
        fields, setup = json.loads(entry)
        spec = spec_from_json(fields)
        kernels = backend.load(kernel_keys(spec))
        return None if kernels is None else Compiled(spec, setup_from_json(setup), kernels)


def kernel_keys(spec: PlanSpec) -> list[str]:
    return list(dict.fromkeys(step.kernel for step in spec.steps if isinstance(step, KernelStep)))


def _compiler_version() -> str:
    return cache.version_of(Path(__file__).parent, Path(newir_core.__file__).parent)


class _KernelGenerator:
    """Generates equal groups once."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._launches: dict[object, Launch] = {}

    def launch_for(self, op: Operation) -> Launch:
        with IMPORTING:  # as late as the backend's generator
            from newir_cinn.loops.group import Group

        printer = Printer()
        identity = printer.block(op.regions[0].blocks[0]), tuple(printer.symbol_names.names)
        if identity not in self._launches:
            self._launches[identity] = self._backend.generate(op)
        return self._launches[identity]._replace(in_place=Group(op).updated_operand)

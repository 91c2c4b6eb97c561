"""Turns a fused program into a plan: its steps, the life of each buffer, and the arithmetic of its sizes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from newir_cinn import prim
from newir_cinn.flops import count_flops
from newir_cinn.fusion import GROUP
from newir_cinn.prim.references import elements_touched, is_long, run_long, run_reference
from newir_core.ir import PARAMETER, Dim, DType, Expr, Operation, Program, Value, as_dtype
from newir_core.ir.dims import spelled_out, symbols_of, terms_of
from newir_core.ir.shapes import Guard
from newir_core.runtime.spec import Buffer, Check, HostStep, KernelStep, PlanSpec, SizeOp, Storage, View
from newir_core.utils.errors import ShapeError, enforce
from newir_core.utils.profiler import span
from newir_core.utils.progress import tracked

_SIZE_OPS = {"floordiv": SizeOp.FLOOR_DIVIDE, "min": SizeOp.MINIMUM, "max": SizeOp.MAXIMUM}


class Launch(NamedTuple):
    """A compiled group. It writes into the buffer of `in_place`, if that is given."""

    label: str
    kernel: str
    sizes: Sequence[Dim]
    tasks: Dim
    work: Dim
    in_place: Value | None


def make_plan(program: Program, guards: Iterable[Guard], compile_group: Callable[[Operation], Launch]) -> PlanSpec:
    planner = _Planner()
    for op in program.ops:
        if op.name == prim.INPUT:
            planner.new_buffer(op.result(), Storage.INPUT)
    for op in sorted((op for op in program.ops if op.name == PARAMETER), key=lambda op: int(op.attr("name"))):
        planner.new_buffer(op.result(), Storage.CONSTANT)
    for op in tracked(program.ops, "compile kernels", len(program.body)):
        if op.name == GROUP:
            planner.add_kernel(op, compile_group(op))
        elif op.name == prim.OUTPUT:
            planner.add_outputs(op)
        elif op.name == prim.reshape.ir_name:
            planner.buffer_of[op.result()] = planner.buffer_of[op.operand(0)]
        elif op.name == prim.allocate.ir_name:
            planner.new_buffer(op.result(), Storage.ARENA)
        elif op.name == prim.ALARM:
            planner.add_alarm(op, len(program.body))
        elif op.name in prim.PRIMITIVES:
            planner.add_host_step(op)
    checks = [planner.check(guard) for guard in guards]
    return PlanSpec(list(planner.instructions), checks, planner.buffers, planner.steps, planner.outputs)


class _Planner:
    def __init__(self) -> None:
        self.instructions: dict[tuple[int, int, int], int] = {}
        self.buffers: list[Buffer] = []
        self.buffer_of: dict[Value, int] = {}
        self.steps: list[KernelStep | HostStep] = []
        self.outputs: list[View] = []
        self._slots: dict[Dim, int] = {}
        self._known_after: dict[Expr, int] = {}  # the host step that reveals each size that depends on data

    def _instruction(self, operation: SizeOp, a: int, b: int = 0) -> int:
        return self.instructions.setdefault((int(operation), a, b), len(self.instructions))

    def slot(self, dim: Dim) -> int:
        if dim not in self._slots:
            self._slots[dim] = self._compute(dim)
        return self._slots[dim]

    def _compute(self, dim: Dim) -> int:
        if isinstance(dim, int):
            enforce(-(2**63) <= dim < 2**63, ShapeError, "the size {} does not fit in 64 bits", dim)
            return self._instruction(SizeOp.CONSTANT, dim)
        if dim.kind == "symbol":
            return self._instruction(SizeOp.SYMBOL, 0, len(self.instructions))
        if dim.kind == "common":
            return self.slot(spelled_out(dim))
        if dim.kind != "sum":
            return self._fold(_SIZE_OPS[dim.kind], map(self.slot, dim.args))
        terms: list[tuple[Dim, ...]] = [(coefficient, *atoms) for atoms, coefficient in terms_of(dim).items()]
        return self._fold(SizeOp.ADD, [self._fold(SizeOp.MULTIPLY, map(self.slot, term)) for term in terms])

    def _fold(self, operation: SizeOp, slots: Iterable[int]) -> int:
        return reduce(partial(self._instruction, operation), slots)

    def _slots_of(self, dims: Iterable[Dim]) -> list[int]:
        return [self.slot(dim) for dim in dims]

    def _step_revealing(self, *dims: Dim) -> int:
        return max((self._known_after.get(symbol, -1) for dim in dims for symbol in symbols_of(dim)), default=-1)

    def check(self, guard: Guard) -> Check:
        left, relation, right = guard
        return Check(self.slot(left), relation, self.slot(right), self._step_revealing(left, right))

    def new_buffer(self, value: Value, storage: Storage) -> int:
        if storage is Storage.ARENA and self._step_revealing(*value.dims) >= 0:
            storage = Storage.FRESH
        now, self.buffer_of[value] = len(self.steps), len(self.buffers)
        self.buffers.append(Buffer(int(storage), value.dtype.name, self._slots_of(value.dims), now, now))
        return self.buffer_of[value]

    def _use(self, value: Value) -> int:
        number = self.buffer_of[value]
        self.buffers[number] = self.buffers[number]._replace(last_step=len(self.steps))
        return number

    def _view(self, value: Value) -> View:
        return View(self._use(value), self._slots_of(value.dims))

    def add_kernel(self, op: Operation, launch: Launch) -> None:
        if launch.in_place is None:
            for result in op.results:
                self.new_buffer(result, Storage.ARENA)
        else:
            self.buffer_of[op.result()] = self.buffer_of[launch.in_place]
        buffers = [self._use(value) for value in (*op.operands, *op.results)]
        sizes, tasks, work = self._slots_of(launch.sizes), self.slot(launch.tasks), self.slot(launch.work)
        flops = -1 if (count := count_flops(op)) is None else self.slot(count)
        self.steps.append(KernelStep(launch.label, launch.kernel, buffers, sizes, tasks, work, flops))

    def add_host_step(self, op: Operation) -> None:
        self._known_after |= dict.fromkeys(op.symbols_bound, len(self.steps))
        operands = [self._view(operand) for operand in op.operands]
        results = [self.new_buffer(result, Storage.HOST) for result in op.results]
        attrs = {name: self._encode(setting) for name, setting in op.attrs.items()}
        name, elements = op.name.removeprefix("prim."), self.slot(elements_touched(op))
        dtypes = [result.dtype.name for result in op.results]
        self.steps.append(HostStep(f"{name} {op.result().type}", name, attrs, operands, results, -1, elements, dtypes))

    def add_alarm(self, op: Operation, last_step: int) -> None:
        flag, indices = self.buffer_of[op.operand(0)], self._view(op.operand(1))
        self.buffers[flag] = self.buffers[flag]._replace(last_step=last_step)
        attrs = {"size": self._encode(op.attr("size"))}
        self.steps.append(HostStep(f"alarm {op.operand(1).type}", prim.check_indices.name, attrs, [indices], [], flag))

    def add_outputs(self, op: Operation) -> None:
        for view in map(self._view, op.operands):
            self.outputs.append(view)
            if self.buffers[view.buffer].storage == Storage.ARENA:
                self.buffers[view.buffer] = self.buffers[view.buffer]._replace(storage=int(Storage.FRESH))

    def _encode(self, setting: object) -> object:
        if isinstance(setting, tuple):
            return [self._encode(item) for item in setting]
        if isinstance(setting, DType):
            return {"dtype": setting.name}
        return {"slot": self.slot(setting)} if isinstance(setting, Expr) else setting


def decode_setting(setting: Any, slots: Sequence[int]) -> Any:
    if isinstance(setting, list):
        return tuple(decode_setting(item, slots) for item in setting)
    if isinstance(setting, dict):
        return as_dtype(setting["dtype"]) if "dtype" in setting else slots[setting["slot"]]
    return setting


def call_host(step: HostStep, operands: list[prim.Array], slots: Sequence[int]) -> Sequence[prim.Array]:
    attrs = {name: decode_setting(setting, slots) for name, setting in step.attrs.items()}
    name = f"prim.{step.primitive}"
    if step.elements >= 0 and is_long(name, slots[step.elements]):
        return run_long(name, operands, attrs, step.dtypes, "C")
    return run_reference(name, operands, attrs)


def naming_copies(spec: PlanSpec) -> PlanSpec:
    """A GPU's plan, in which each host step says what crosses for it."""

    def named(step: KernelStep | HostStep) -> KernelStep | HostStep:
        if isinstance(step, KernelStep) or step.alarm >= 0 or _stays_on_device(step):
            return step
        return step._replace(label=f"{step.label}, copying {len(step.operands)} to the host, {len(step.results)} back")

    return spec._replace(steps=[*map(named, spec.steps)])


def _stays_on_device(step: HostStep) -> bool:
    return prim.PRIMITIVES[f"prim.{step.primitive}"].stays_on_device


def call_host_from_device(step: HostStep, operands: list[Any], slots: Sequence[int]) -> Sequence[Any]:
    if not _stays_on_device(step):
        operands = [array.to_host() for array in operands]
    with span("host", step.label):
        return call_host(step, operands, slots)


def spec_from_json(fields: list[Any]) -> PlanSpec:
    """The inverse of writing a PlanSpec as JSON, which makes lists of its tuples."""
    sizes, checks, buffers, steps, outputs = fields
    return PlanSpec(
        [tuple(instruction) for instruction in sizes],
        [Check(*check) for check in checks],
        [Buffer(*buffer) for buffer in buffers],
        [_step_from_json(*step) for step in steps],
        [View(*view) for view in outputs],
    )


def _step_from_json(*fields: Any) -> KernelStep | HostStep:
    if isinstance(fields[2], list):  # its buffers, where a host step has its attributes
        return KernelStep(*fields)
    step = HostStep(*fields)
    return step._replace(operands=[View(*view) for view in step.operands])

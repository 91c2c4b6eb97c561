"""A fused program's kernels: their ops, their code, and why each is not part of the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from newir.explain.case import Sources
from newir.explain.snapshots import Snapshot
from newir.ops.regions import IF, REGION_COUNTS, WHILE, WHILE_GRAD
from newir_cinn import prim
from newir_cinn.fusion import GROUP
from newir_cinn.loops.group import Group
from newir_cinn.loops.printer import format_kernel
from newir_cinn.loops.schedules import schedule
from newir_cinn.prim import Kind, compiled_kind
from newir_cinn.targets.backend import backend_for
from newir_cinn.targets.cpu import native
from newir_cinn.targets.cpu.emitter import emit
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import Block, Operation, Value
from newir_core.ir.journal import Entry
from newir_core.utils.errors import ArgumentError, enforce
from newir_core.utils.progress import tracked

_ANCHORS = {
    Kind.CONTRACTION: "a product",
    Kind.WINDOW: "a window",
    Kind.REDUCTION: "a reduction",
    Kind.SCATTER: "a scatter",
}
_STEPS = {IF: "branch", WHILE: "loop", WHILE_GRAD: "loop_backward"}


@dataclass(eq=False)
class Kernel:
    """`op` is a `cinn.group`, or a primitive that runs on the host. `sources` are the user's ops, the main one first.

    `apart_from` says, for each kernel whose result this one reads, why the two were not fused. `within` is the
    branch or loop that runs it, and `region` which of that one's regions it is in.
    """

    number: int
    op: Operation
    members: list[Operation]
    sources: list[Operation]
    label: str
    target: Any
    within: "Kernel | None" = None
    region: int = 0
    apart_from: dict["Kernel", str] = field(default_factory=dict)

    @property
    def is_host(self) -> bool:
        return self.op.name != GROUP

    @property
    def name(self) -> str:
        return self.label.partition("(")[0]

    @property
    def languages(self) -> list[str]:
        if self.is_host or "library" in self.op.attrs:
            return [] if self.is_host else ["CUDA C"]
        return ["loops", "LLVM", "assembly"] if isinstance(self.target, Target) else ["loops", "CUDA C"]

    def code(self, language: str) -> str:
        enforce(language in self.languages, ArgumentError, "it has code in {}, not {!r}", self.languages, language)
        if not isinstance(self.target, Target):
            from newir_cinn.targets.cuda.backend import write_kernel  # only those who use a GPU wait for this

            written = write_kernel(self.op)
            return format_kernel(written.loops) if written.loops and language == "loops" else written.source
        loops = schedule(Group(self.op), self.target.machine)
        if language == "loops":
            return format_kernel(loops)
        text = emit(loops).text
        return text if language == "LLVM" else native.assembly(text, self.target)


def _anchor(ops: Iterable[Operation]) -> Operation | None:
    return next((op for op in ops if compiled_kind(op) in _ANCHORS), None)


def _in_order(sources: Sources) -> list[Operation]:
    """A branch or a loop is made after the ops inside it, and is the main one of them."""
    return sorted(sources, key=lambda op: -op.id if op.regions else op.id)


def find_kernels(fused: Snapshot, target: Any) -> list[Kernel]:
    with backend_for(target).dtype_scope():
        return _find_kernels(fused, target)


def _kernels_in(
    block: Block, fused: Snapshot, target: Any, within: Kernel | None = None, region: int = 0
) -> Iterator[Kernel]:
    for op in tracked(block.ops, "list the kernels", len(block)):
        is_step = op.name in REGION_COUNTS
        if is_step or op.name == GROUP or (compiled_kind(op) is Kind.HOST and op.name != prim.reshape.ir_name):
            members = op.regions[0].blocks[0].ops[:-1] if op.name == GROUP else [op]
            ranked = [_anchor(members) or members[-1], *members]
            sources = dict.fromkeys(source for member in ranked for source in _in_order(fused.sources[member]))
            label = Group(op).label if op.name == GROUP else _STEPS.get(op.name, op.name.removeprefix("prim."))
            yield (kernel := Kernel(0, op, members, list(sources), label, target, within, region))
            for number, inner in enumerate(op.regions if is_step else ()):
                yield from _kernels_in(inner.blocks[0], fused, target, kernel, number)


def _find_kernels(fused: Snapshot, target: Any) -> list[Kernel]:
    kernels = {kernel.op: kernel for kernel in _kernels_in(fused.program.body, fused, target)}
    objections = _objections(fused)
    given = {
        argument: operand
        for op in kernels
        if op.name in REGION_COUNTS
        for region in op.regions
        for argument, operand in zip(region.blocks[0].arguments, op.operands[1:], strict=False)
    }
    for number, (op, kernel) in enumerate(tracked(kernels.items(), "compare the kernels", len(kernels))):
        kernel.number = number
        for value in (_stored_as(operand, given) for operand in op.operands):
            if (before := kernels.get(value.defining_op)) is not None:  # type: ignore[arg-type]
                said = [objections.get(fused.ids[x.op], []) for x in (before, kernel)]
                kernel.apart_from[before] = _why_apart(before, kernel, value, *said)
    return list(kernels.values())


def _stored_as(value: Value, given: dict[Value, Value]) -> Value:
    """A reshape between kernels only renames a buffer, and so does a region's argument."""
    while (view := prim.producer(value, prim.reshape)) is not None or value in given:
        value = view.operand(0) if view else given[value]
    return value


def _objections(fused: Snapshot) -> dict[int, list[Entry]]:
    """What the fusion rules said while they made each group, by its id."""
    found, pending = {}, []
    for entry in fused.stage.entries:
        if entry.declined:
            pending.append(entry)
        elif entry.added:
            found[entry.added[0].id], pending = pending, []
    return found


def _why_apart(before: Kernel, after: Kernel, value: Value, by_before: list[Entry], by_after: list[Entry]) -> str:
    if after.within is not None and before.within is not after.within:
        return f"what lies inside a {after.within.name.partition('_')[0]} is compiled on its own"
    if host := next((kernel for kernel in (before, after) if kernel.is_host), None):
        return f"{host.name} runs on the host, between kernels"
    if "library" in before.op.attrs or "library" in after.op.attrs:
        return "a library call takes in only what the library offers"
    if before.members[-1].name == prim.update.ir_name:
        return "it writes one piece of a concatenation, which is only read when it is whole"

    ours = {(id(op.origin), op.name) for op in before.members}

    def reasons(entries: list[Entry]) -> list[tuple[str, str]]:
        return [(x.subject.name, str(x.declined)) for x in entries if (id(x.origin), x.subject.name) in ours]

    first, second = _anchor(before.members), _anchor(after.members)
    kinds = [_ANCHORS[compiled_kind(op) or Kind.HOST] for op in (first, second) if op is not None]
    if len(kinds) == 2 and set(kinds) != {_ANCHORS[Kind.REDUCTION]}:
        return f"{kinds[1]} cannot share the loops of {kinds[0]} before it"
    followers = {op.name for op in after.members}
    for _, reason in reasons(by_before):
        if reason.partition(" ")[0] in followers:
            return reason.removeprefix("prim.").replace(" after it cannot join", " cannot join")
    for name, reason in reasons(by_after) if first is None else ():
        return f"{name.removeprefix('prim.')} stays outside: {reason}"
    if value.use_count > 1:
        return "other ops use its result too, so that is stored anyway"
    return "the first kernel's loops end before the second's can begin"

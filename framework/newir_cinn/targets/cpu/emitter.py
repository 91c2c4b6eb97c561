"""Turns a kernel of the loop IR into an LLVM module."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from newir_cinn.loops import ir
from newir_cinn.targets.cpu.arithmetic import combine_lanes, emit_function, register_element, transpose_lanes
from newir_cinn.targets.cpu.assembler import Assembler, Operand, constant, constant_vector
from newir_cinn.targets.cpu.indices import Indices, integer
from newir_cinn.targets.cpu.memory import Lanes, Memory
from newir_cinn.targets.cpu.native import ENTRY, KEEP_ORDER
from newir_cinn.targets.polynomials import expansion_of
from newir_core.ir import Dim, Expr, symbol
from newir_core.ir.dims import lower_bound, maximum, minimum, require_known, upper_bound
from newir_core.ir.shapes import unflatten_index

_SIGNATURE = "ptr %buffers, ptr %sizes, i64 %begin, i64 %end"
# Without the widths, LLVM splits 512-bit vectors on some CPUs that have them.
_ATTRIBUTES = 'nounwind "no-builtins" "prefer-vector-width"="512" "min-legal-vector-width"="512"'
_WIDEST_REGISTER = 16
# Only x86's first sixteen are scarce. LLVM passes over the names that a target lacks.
_CLOBBER = 'call void asm sideeffect "", "{}"()'.format(",".join(f"~{{xmm{n}}}" for n in range(16)))


class Module(NamedTuple):
    """LLVM text, and the sizes that its function wants as arguments."""

    text: str
    sizes: list[Dim]


def emit(kernel: ir.Kernel) -> Module:
    emitter = _Emitter(kernel)
    emitter.tasks(kernel)
    out, zero_bytes = emitter.out, emitter.memory.zero_bytes
    lines = [f"@zeros = internal global [{zero_bytes} x i8] zeroinitializer, align 64"] if zero_bytes else []
    lines += [KEEP_ORDER] if emitter.has_wide_polynomial else []
    lines += [f"define void @{ENTRY}({_SIGNATURE}) {_ATTRIBUTES} {{", "entry:", *out.lines, "  ret void", "}"]
    return Module("\n".join([*lines, *out.declarations]), list(emitter.indices.arguments))


def _assigned(statements: list[ir.Statement]) -> set[ir.Register]:
    registers = {statement.register for statement in statements if isinstance(statement, ir.Assign)}
    return registers.union(*(_assigned(inner.body) for inner in statements if isinstance(inner, ir.For | ir.If)))


class _Emitter:
    def __init__(self, kernel: ir.Kernel) -> None:
        self.out = Assembler()
        self.indices = Indices(self.out)
        self.memory = Memory(self.out, self.indices, kernel.buffers)
        self.has_wide_polynomial = False
        self._registers: dict[tuple[ir.Register, Dim], Operand] = {}
        self._expansions: dict[ir.Scalar, ir.Scalar] = {}
        self._lanes: Lanes | None = None

    def tasks(self, kernel: ir.Kernel) -> None:
        """Run tasks `begin` to `end`. The grid's last axis is a plain loop, which saves most divisions."""
        if not kernel.grid:
            self.block(kernel.body)
            return
        (*outer, (last, length)), values = kernel.grid, self.indices.values
        begin, end, run = symbol("begin"), symbol("end"), symbol("run")
        values[begin], values[end] = Operand("%begin", "i64"), Operand("%end", "i64")
        if not outer:
            with self.out.loop(values[begin], values[end], []) as values[last]:
                self.block(kernel.body)
            return
        size = self.indices.value
        with self.out.loop(size(begin // length), size((end - 1) // length + 1), []) as values[run]:
            for (index, _), coordinate in zip(
                outer, unflatten_index(run, [extent for _, extent in outer]), strict=True
            ):
                values[index] = size(coordinate)
            first, stop = maximum(begin - run * length, 0), minimum(end - run * length, length)
            with self.out.loop(size(first), size(stop), []) as values[last]:
                self.block(kernel.body)

    def block(self, statements: list[ir.Statement]) -> None:
        resolve = self.indices.resolve
        known: dict[ir.Scalar, Operand] = {}  # statements of one block share the expressions that they both hold
        for statement in statements:
            match statement:
                case ir.Store(buffer, index, value):
                    self.memory.store(buffer, resolve(index), self.scalar(value, known), self._lanes)
                case ir.Assign(register, slot, value, keep_idle_lanes):
                    key, result = (register, resolve(slot)), self.out.splat(self.scalar(value, known), register.lanes)
                    if keep_idle_lanes and self._lanes and self._lanes.mask:
                        result = self.out.select(self._lanes.mask, result, self._registers[key])
                    self._registers[key] = result
                case ir.Transpose(register):
                    keys = [(register, slot) for slot in range(register.lanes)]
                    swapped = transpose_lanes(self.out, [self._registers[key] for key in keys])
                    self._registers.update(zip(keys, swapped, strict=True))
                case ir.Let(name, value):
                    self.indices.values[name] = self.scalar(value, known)
                case ir.Prefetch(buffer, index):
                    self.memory.prefetch(buffer, resolve(index))
                case ir.FreeRegisters():
                    self.out.statement(_CLOBBER)
                case ir.If(margin, body):
                    self.repeat(symbol(), minimum(resolve(margin) + 1, 1), body)
                case ir.For(index, extent, "serial", _, body):
                    self.repeat(index, resolve(extent), body)
                case ir.For(index, extent, "unrolled", _, body):
                    for self.indices.fixed[index] in range(require_known(resolve(extent), "an unrolled extent")):
                        self.block(body)
                case ir.For():
                    self.vector_loop(statement)

    def repeat(self, index: Expr, extent: Dim, body: list[ir.Statement]) -> None:
        with self._loop(index, extent, body):
            self.block(body)

    @contextmanager
    def _loop(self, index: Expr, extent: Dim, body: list[ir.Statement]) -> Iterator[None]:
        assigned, before = _assigned(body), dict(self._registers)
        keys = [key for key in before if key[0] in assigned]
        carried = [before[key] for key in keys]
        with self.out.loop(integer(0), self.indices.value(extent), carried) as self.indices.values[index]:
            self._registers.update(zip(keys, carried, strict=True))
            yield
            carried[:] = [self._registers[key] for key in keys]
        self._registers = before | dict(zip(keys, carried, strict=True))

    def vector_loop(self, loop: ir.For) -> None:
        """Whole vectors, and then one that is masked."""
        extent, width = self.indices.resolve(loop.extent), loop.lanes
        if width == 1 and extent == 1:
            self.indices.fixed[loop.index] = 0
            self.block(loop.body)
        elif width == 1:
            self.indices.fixed.pop(loop.index, None)
            self.repeat(loop.index, extent, loop.body)
        elif upper_bound(extent) <= width:
            self.vector_step(loop, 0, extent)
        else:
            whole, rest = extent // width, extent % width
            with self._loop(step := symbol("step", whole), whole, loop.body):
                self.vector_step(loop, step * width, width)
            if isinstance(rest, Expr):
                with self._loop(symbol(), minimum(rest, 1), loop.body):
                    self.vector_step(loop, whole * width, rest, is_empty_possible=False)
            elif rest:
                self.vector_step(loop, whole * width, rest)

    def vector_step(self, loop: ir.For, start: Dim, active: Dim, is_empty_possible: bool = True) -> None:
        width, lane = loop.lanes, symbol("lane", loop.lanes)
        mask = None
        if isinstance(active, int) and active < width:
            mask = constant_vector([position < active for position in range(width)], "i1")
        elif lower_bound(active) < width:
            count = self.out.convert("trunc", self.indices.value(active), "i32")
            mask = self.out.binary("icmp slt", constant_vector(range(width), "i32"), count)
        self.indices.values[lane], self.indices.fixed[loop.index] = constant_vector(range(width), "i64"), start + lane
        self._lanes = Lanes(lane, width, active if is_empty_possible or isinstance(active, int) else 1, mask)
        self.block(loop.body)
        self._lanes = None

    def scalar(self, node: ir.Scalar, known: dict[ir.Scalar, Operand]) -> Operand:
        if node not in known:
            known[node] = self._evaluate(node, known)
        return known[node]

    def _evaluate(self, node: ir.Scalar, known: dict[ir.Scalar, Operand]) -> Operand:
        resolve = self.indices.resolve
        match node:
            case ir.Apply(function, arguments, dtype) if expand := expansion_of(function, dtype):
                if node not in self._expansions:
                    self._expansions[node] = expand(*arguments)
                # First, so that the recursion is no deeper than the chain of ops.
                self.has_wide_polynomial |= self.scalar(arguments[0], known).lanes > _WIDEST_REGISTER
                return self.scalar(self._expansions[node], known)
            case ir.Apply(function, arguments, dtype):
                values = [self.scalar(argument, known) for argument in arguments]
                return emit_function(self.out, function, values, arguments[-1].dtype, dtype)
            case ir.Constant(number, dtype):
                return constant(number, register_element(dtype))
            case ir.Load(buffer, index, guards):
                return self.memory.load(buffer, resolve(index), tuple(map(resolve, guards)), self._lanes)
            case ir.Read(register, slot):
                return self._registers[register, resolve(slot)]
            case ir.Index(value):
                return self.indices.value(resolve(value))
            case ir.AcrossLanes(combine, register):
                return combine_lanes(self.out, combine, self._registers[register, 0], register.dtype)
        assert isinstance(node, ir.Lookup)
        self.indices.values[node.index] = self.scalar(node.position, known)
        return self.scalar(node.body, known)

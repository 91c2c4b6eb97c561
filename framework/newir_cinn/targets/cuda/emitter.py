"""Turns a kernel of the loop IR into CUDA C.

A task is a block, and its scratch space is shared memory. A vector loop runs within one thread, which moves
neighbouring elements as one `Pack`. Its first lane must be active, unless guards keep all its loads from memory.
Idle lanes load zeros and store nothing.
"""

from collections import Counter
from typing import NamedTuple

from newir_cinn.loops import ir
from newir_cinn.targets.cuda.arithmetic import C_TYPES, Code, applied, call, choice, constant
from newir_cinn.targets.cuda.helpers import with_helpers
from newir_cinn.targets.cuda.indices import Indices, type_of
from newir_cinn.targets.cuda.writer import Writer
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import stride_of, symbols_of, terms_of, upper_bound
from newir_core.ir.shapes import product

_LONGEST_EXPRESSION = 48
_WIDEST_ACCESS = 16


class Source(NamedTuple):
    """CUDA C, and the sizes that its kernel wants as arguments."""

    text: str
    sizes: list[Expr]


def emit(kernel: ir.Kernel, name: str) -> Source:
    assert kernel.threads is not None
    thread, threads = kernel.threads
    emitter = _Emitter(threads)
    for block, _ in kernel.grid:
        emitter.indices.let(block, Code("blockIdx.x"))
    emitter.indices.let(thread, Code("threadIdx.x"))
    emitter.block(kernel.body)
    parameters = [
        f"{'const ' * (not x.writable)}{C_TYPES[x.dtype.name]}* __restrict__ {x.name}" for x in kernel.buffers
    ]
    parameters += [f"long long {size}" for size in emitter.indices.arguments.values()]
    head = f'extern "C" __global__ void __launch_bounds__({threads}) {name}(\n    ' + ",\n    ".join(parameters)
    body = "".join(f"  {line}\n" for line in [*emitter.declarations(), *emitter.out.lines])
    return Source(with_helpers(f"{head}) {{\n{body}}}\n"), list(emitter.indices.arguments))


def _place(load: ir.Load) -> tuple[ir.Buffer, Dim, Dims]:
    return load.buffer, load.index, load.guards


def _values(statements: list[ir.Statement]) -> list[ir.Scalar]:
    return [statement.value for statement in statements if isinstance(statement, ir.Store | ir.Assign | ir.Let)]


def _is_aligned(start: Dim, alignment: int, multiple: Dim) -> bool:
    terms = [product((n, *atoms)) for atoms, n in terms_of(start).items() if n % alignment]
    return all(isinstance(multiple, Expr) and term % multiple == 0 for term in terms)


class _Emitter:
    def __init__(self, threads: int) -> None:
        self.out, self._threads = Writer(), threads
        self.indices = Indices(self.out)
        self._arrays: dict[ir.Register | ir.Buffer, int] = {}
        self._exchanges: dict[str, ir.Buffer] = {}
        self._uses: Counter[ir.Scalar] = Counter()
        self._is_active: Dims = ()  # in a vector loop, the guard against idle lanes

    def declarations(self) -> list[str]:
        return [
            f"{'__shared__ __align__(16) ' * isinstance(array, ir.Buffer)}{C_TYPES[array.dtype.name]} "
            f"{self.out.find(array)}[{size}];"
            for array, size in self._arrays.items()
        ]

    def _array(self, array: ir.Register | ir.Buffer, index: Dim = 0) -> str:
        size = array.local_size if isinstance(array, ir.Buffer) else int(upper_bound(index)) + 1
        if size is None:
            return array.name
        self._arrays[array] = max(self._arrays.get(array, 0), size)
        return self.out.find(array) or self.out.bind(array, self.out.unused_name(array.name), depth=0)

    def _element(self, array: ir.Register | ir.Buffer, index: Dim) -> Code:
        return Code(f"{self._array(array, index)}[{self.indices.spell(index).text}]")

    def _count_uses(self, statements: list[ir.Statement]) -> None:
        roots = _values(statements)
        self._uses.update([*roots, *(x for node in ir.walk(*roots) for x in getattr(node, "arguments", ()))])

    def block(self, statements: list[ir.Statement]) -> None:
        out, indices = self.out, self.indices
        self._count_uses(statements)
        for statement in statements:
            match statement:
                case ir.Store() | ir.Assign():
                    self._assign(statement)
                case ir.Let(name, ir.Index(value)):
                    indices.name(name, value)
                case ir.Let(name, value):
                    indices.let(name, self._scalar(value))
                case ir.Barrier():
                    out.line("__syncthreads();")
                case ir.If(margin, body) if upper_bound(margin) >= 0:
                    with out.block(f"if ({(indices.condition((margin,)) or Code('true')).text})"):
                        self.block(body)
                case ir.For(_, _, "vector"):
                    self._vector_loop(statement)
                case ir.For(index, extent, kind, _, body):
                    end, i = indices.spell(extent).text, out.unused_name(index.name or "i")
                    with out.block(f"for ({type_of(index)} {i} = 0; {i} < {end}; ++{i})", kind == "unrolled"):
                        indices.define(index, i)
                        self.block(body)
                case ir.ForVoters(index, vote, body):
                    ballot = call("__ballot_sync", Code("0xffffffff"), self._scalar(vote))
                    with out.block(f"for (unsigned votes = {ballot}; votes; votes &= votes - 1)"):
                        indices.let(index, Code("__ffs(votes) - 1"))
                        self.block(body)

    def _assign(self, statement: ir.Store | ir.Assign) -> None:
        is_store = isinstance(statement, ir.Store)
        place = (
            (statement.buffer, statement.index)
            if isinstance(statement, ir.Store)
            else (statement.register, statement.slot)
        )
        value, is_masked = self._scalar(statement.value), is_store or getattr(statement, "keep_idle_lanes", False)
        condition = self.indices.condition(self._is_active if is_masked else ())
        self.out.line(f"{f'if {condition} ' if condition else ''}{self._element(*place)} = {value.text};")

    def _vector_loop(self, loop: ir.For) -> None:
        out, lane, varying = self.out, loop.index, {loop.index}
        self._count_uses(loop.body)
        visited: dict[ir.Scalar, bool] = {}
        for value in _values(loop.body):
            self._prepare(value, loop, varying, visited)
        packs = {}
        for number, store in enumerate(loop.body):
            if isinstance(store, ir.Store) and stride_of(store.index, lane) == 1:
                packs[number] = out.bind(object(), out.unused_name("results")), store
                out.line(f"Pack<{C_TYPES[store.buffer.dtype.name]}, {loop.lanes}> {packs[number][0]};")
        with out.block(f"for (int lane = 0; lane < {loop.lanes}; ++lane)", unroll=True):
            self.indices.define(lane, "lane")
            self._is_active = () if loop.extent == loop.lanes else (loop.extent - 1 - lane,)
            for number, statement in enumerate(loop.body):
                assert isinstance(statement, ir.Store | ir.Assign)
                if number in packs:
                    out.line(f"{packs[number][0]}.at[lane] = {self._scalar(statement.value).text};")
                else:
                    self._assign(statement)
            self._is_active = ()
        for name, store in packs.values():
            out.line(f"{self._move_pack('store{}', store.buffer, store.index - lane, loop, Code(name))};")

    def _prepare(self, node: ir.Scalar, loop: ir.For, varying: set[Expr], visited: dict[ir.Scalar, bool]) -> bool:
        """Load what can be loaded before a vector loop. Returns whether the node differs between lanes."""
        if node not in visited:
            visited[node] = isinstance(node, ir.Read)
            if isinstance(node, ir.Lookup):
                if self._prepare(node.position, loop, varying, visited):
                    varying.add(node.index)
                else:
                    self.indices.let(node.index, self._scalar(node.position))
                visited[node] = self._prepare(node.body, loop, varying, visited) or node.index in varying
            elif isinstance(node, ir.Load):
                visited[node] = self._load_early(node, loop, varying)
            elif isinstance(node, ir.Index):
                visited[node] = not varying.isdisjoint(symbols_of(node.value))
            for argument in getattr(node, "arguments", ()):
                visited[node] |= self._prepare(argument, loop, varying, visited)
        return visited[node]

    def _load_early(self, load: ir.Load, loop: ir.For, varying: set[Expr]) -> bool:
        if any(varying & symbols_of(guard) for guard in load.guards):
            return True
        if not varying & symbols_of(load.index):
            self._scalar(load)
            return False
        is_packed = varying & symbols_of(load.index) == {loop.index} and stride_of(load.index, loop.index) == 1
        if is_packed and not self.out.find(_place(load)):
            type = f"Pack<{C_TYPES[load.dtype.name]}, {loop.lanes}>"
            pack = self._move_pack(f"load{{}}<{loop.lanes}>", load.buffer, load.index - loop.index, loop)
            if condition := self.indices.condition(load.guards):
                pack = choice(condition, pack, Code(f"{type}{{}}"))
            self.out.bind(_place(load), self.out.declare(object(), "v", type, pack) + ".at[lane]")
        return True

    def _move_pack(self, function: str, buffer: ir.Buffer, start: Dim, loop: ir.For, *pack: Code) -> Code:
        """Unless the pack is surely whole and aligned, the helper looks."""
        address = Code(f"{self._array(buffer)} + {self.indices.spell(start)}")
        alignment = min(loop.lanes, _WIDEST_ACCESS // buffer.dtype.itemsize)
        if loop.extent == loop.lanes and _is_aligned(start, alignment, loop.multiple):
            return call(function.format(""), address, *pack)
        return call(function.format("_some"), address, *pack, self.indices.spell(loop.extent))

    def _scalar(self, node: ir.Scalar) -> Code:
        key = _place(node) if isinstance(node, ir.Load) and not node.buffer.writable else node
        if name := self.out.find(key) or (isinstance(node, ir.Load) and self.out.find(_place(node))):
            return Code(name)
        code = self._spell(node)
        is_worth_a_name = self._uses[node] > 1 or len(code.text) > _LONGEST_EXPRESSION
        if isinstance(node, ir.Load | ir.AcrossThreads) or (isinstance(node, ir.Apply) and is_worth_a_name):
            return Code(self.out.declare(key, "t", C_TYPES[node.dtype.name], code))
        return code

    def _spell(self, node: ir.Scalar) -> Code:
        match node:
            case ir.Constant(number, dtype):
                return constant(number, dtype)
            case ir.Index(value):
                return self.indices.spell(value)
            case ir.Read(register, slot):
                return self._element(register, slot)
            case ir.Apply(function, arguments, dtype):
                return applied(function, [self._scalar(x) for x in arguments], arguments[-1].dtype, dtype)
            case ir.Load(buffer, index, guards):
                element, condition = self._element(buffer, index), self.indices.condition(guards + self._is_active)
                return choice(condition, element, constant(0, node.dtype)) if condition else element
            case ir.AcrossThreads(combine, (part,), team, stride):
                type = C_TYPES[node.dtype.name]
                exchange = self._exchanges.setdefault(type, ir.Buffer("exchange", node.dtype, True, self._threads))
                both = applied(combine, [Code("a"), Code("b")], node.dtype, node.dtype)
                layout = self.indices.spell(team), self.indices.spell(stride), Code(self._array(exchange))
                combiner = Code(f"[]({type} a, {type} b) {{ return {both.text}; }}")
                return call("across_threads", self._scalar(part), *layout, combiner)
        assert isinstance(node, ir.Lookup)
        if not self.out.find(node.index):
            self.indices.let(node.index, self._scalar(node.position))
        return self._scalar(node.body)

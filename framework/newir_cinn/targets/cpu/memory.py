"""Loads and stores: scalar, contiguous, masked or gathered, as the index and the loop around them require."""

from functools import partial, reduce
from typing import NamedTuple

from newir_cinn.loops.ir import Buffer
from newir_cinn.targets.cpu.arithmetic import memory_element, some_lanes
from newir_cinn.targets.cpu.assembler import Assembler, Operand, constant, mangle, vector_type
from newir_cinn.targets.cpu.indices import Indices, integer
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import lower_bound, require_known, stride_of, upper_bound

_MAX_ZEROS = 1 << 16
_AVX2_BYTES = 32


class Lanes(NamedTuple):
    """The vector loop around an access: its index, its width, how many lanes are active, and those as a mask."""

    lane: Expr
    width: int
    active: Dim
    mask: Operand | None


class Memory:
    def __init__(self, out: Assembler, indices: Indices, arguments: list[Buffer]) -> None:
        self._out, self._indices, self._arguments = out, indices, arguments
        self._locals: dict[Buffer, Operand] = {}
        self.zero_bytes = 0  # the size of @zeros, which guarded loads read in place of the padding

    def _base(self, buffer: Buffer) -> Operand:
        if buffer.local_size is None:
            entry = self._indices.offset(Operand("%buffers", "ptr"), "ptr", [integer(self._arguments.index(buffer))])
            return self._out.pure(f"load ptr, {entry}", "ptr", 1)
        if buffer not in self._locals:
            self._locals[buffer] = Operand(f"%local{len(self._locals)}", "ptr")
            type = f"[{buffer.local_size} x {memory_element(buffer.dtype)}]"
            self._out.lines.insert(0, f"  {self._locals[buffer].text} = alloca {type}, align 64")
        return self._locals[buffer]

    def address(self, buffer: Buffer, index: Dim) -> Operand:
        terms = [term for term, _ in self._indices.terms(index)]
        return self._indices.offset(self._base(buffer), memory_element(buffer.dtype), terms, index)

    def _guarded_address(self, buffer: Buffer, index: Dim, valid: Operand, width: int) -> Operand:
        """The address, or one in @zeros. The choice is made outside the loops that only move along a row."""
        element, terms = memory_element(buffer.dtype), self._indices.terms(index)
        inner = [(term, largest) for term, largest in terms if term.depth > valid.depth]
        reach = sum(largest for _, largest in inner)
        if reach > _MAX_ZEROS:
            inner, reach = [], 0
        self.zero_bytes = max(self.zero_bytes, (int(reach) + width) * buffer.dtype.dtype.itemsize)
        row = self._indices.offset(self._base(buffer), element, [term[0] for term in terms if term not in inner], index)
        chosen = self._out.select(valid, row, Operand("@zeros", "ptr"))
        return self._indices.offset(chosen, element, [term for term, _ in inner])

    def _is_contiguous(self, index: Dim, lanes: Lanes) -> bool:
        return self._indices.varying(index) == [lanes.lane] and stride_of(index, lanes.lane) == 1

    def _all(self, conditions: list[Operand]) -> Operand | None:
        ordered = sorted(conditions, key=lambda condition: (condition.lanes, condition.depth))
        return reduce(partial(self._out.binary, "and"), ordered) if ordered else None

    def load(self, buffer: Buffer, index: Dim, guards: Dims, lanes: Lanes | None) -> Operand:
        out, element = self._out, memory_element(buffer.dtype)
        if any(upper_bound(guard) < 0 for guard in guards):
            return constant(0, "i1" if buffer.dtype.kind == "b" else element)
        guards = tuple(guard for guard in guards if lower_bound(guard) < 0)
        is_vector = any(self._indices.varying(dim) for dim in (index, *guards))
        if lanes and not is_vector and isinstance(index, Expr):
            guards = (*guards, lanes.active - 1)  # with no active lane, the index may be anything
        conditions = [out.binary("icmp sge", self._indices.value(x), integer(0)) for x in guards if lower_bound(x) < 0]
        width = lanes.width if lanes and is_vector else 1
        conditions += [lanes.mask] if lanes and is_vector and lanes.mask else []
        type, zeros = vector_type(element, width), out.splat(constant(0, element), width)
        alignment = Operand(str(buffer.dtype.dtype.itemsize), "i32")
        if lanes and is_vector and not self._is_contiguous(index, lanes):
            mask = out.splat(self._all(conditions) or constant(1, "i1"), width)
            pointers = out.splat(self.address(buffer, index), width)
            name = f"masked.gather.{mangle(element, width)}.v{width}p0"
            text = out.intrinsic(type, name, pointers, alignment, mask, zeros)
        else:
            first = index - lanes.lane if lanes and is_vector else index
            valid = self._all([condition for condition in conditions if condition.lanes == 1])
            pointer = self._guarded_address(buffer, first, valid, width) if valid else self.address(buffer, first)
            if some := self._all([condition for condition in conditions if condition.lanes > 1]):
                if some.depth == 0 and width <= 64 and width * buffer.dtype.dtype.itemsize > _AVX2_BYTES:
                    some = self._opaque(some)
                text = out.intrinsic(type, f"masked.load.{mangle(element, width)}.p0", pointer, alignment, some, zeros)
            else:
                text = f"load {type}, {pointer}, align {alignment.text}"
        if buffer.is_single and index == 0 and not conditions:
            loaded = out.pure(text, element, width, pointer)
        elif buffer.writable:
            loaded = out.define(text, element, width, out.depth)
        else:
            loaded = out.pinned(text, element, width)
        return out.binary("icmp ne", loaded, constant(0, "i8")) if buffer.dtype.kind == "b" else loaded

    def _opaque(self, mask: Operand) -> Operand:
        """LLVM can abort when it splits a load that is wider than a register and has a constant mask."""
        pure, word = self._out.pure, f"i{mask.lanes}"
        bits = pure(f"bitcast {mask} to {word}", word, 1)
        if mask.lanes < 64:
            bits = pure(f"zext {bits} to i64", "i64", 1)
        bits = pure(f'call i64 asm "", "=r,0"({bits})', "i64", 1)
        if mask.lanes < 64:
            bits = pure(f"trunc {bits} to {word}", word, 1)
        return pure(f"bitcast {bits} to {mask.type}", "i1", mask.lanes)

    def store(self, buffer: Buffer, index: Dim, value: Operand, lanes: Lanes | None) -> None:
        out, alignment = self._out, Operand(str(buffer.dtype.dtype.itemsize), "i32")
        value = out.splat(
            out.convert("zext", value, "i8") if value.element == "i1" else value, lanes.width if lanes else 1
        )
        suffix = mangle(value.element, value.lanes)
        if lanes and not self._is_contiguous(index, lanes):
            pointers = out.splat(self.address(buffer, index), lanes.width)
            mask = lanes.mask or out.splat(constant(1, "i1"), lanes.width)
            name = f"masked.scatter.{suffix}.v{lanes.width}p0"
            out.statement(out.intrinsic("void", name, value, pointers, alignment, mask))
            return
        pointer = self.address(buffer, index - lanes.lane if lanes else index)
        if lanes and lanes.mask and lanes.mask.is_constant:
            self._store_first(value, pointer, require_known(lanes.active, "a constant mask"), alignment)
        elif lanes and lanes.mask:
            out.statement(out.intrinsic("void", f"masked.store.{suffix}.p0", value, pointer, alignment, lanes.mask))
        else:
            out.statement(f"store {value}, {pointer}, align {alignment.text}")

    def _store_first(self, value: Operand, pointer: Operand, count: int, alignment: Operand) -> None:
        """In plain pieces, since a masked store takes some twenty cycles on AMD's CPUs with AVX2."""
        out, done = self._out, 0
        for size in (1 << bit for bit in reversed(range(max(count, 0).bit_length())) if count >> bit & 1):
            place = self._indices.offset(pointer, value.element, [integer(done)])
            out.statement(f"store {some_lanes(out, value, done, size)}, {place}, align {alignment.text}")
            done += size

    def prefetch(self, buffer: Buffer, index: Dim) -> None:
        read, second_level_cache, data = (constant(setting, "i32") for setting in (0, 2, 1))
        pointer = self.address(buffer, index)
        self._out.statement(self._out.intrinsic("void", "prefetch.p0", pointer, read, second_level_cache, data))

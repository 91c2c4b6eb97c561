"""Turns the values of a fusion group into loop expressions, for whichever index a schedule asks."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from newir_cinn import prim
from newir_cinn.loops.geometry import pixel_under_tap, windows_over_pixel
from newir_cinn.loops.ir import Buffer, Constant, Index, Load, Lookup, Scalar, Store, apply, combined, walk
from newir_cinn.prim import PRIMITIVES, Kind, compiled_kind
from newir_cinn.prim.movement import broadcast_index, reshape_index, scalar
from newir_core.ir import Dim, Dims, Expr, Operation, Value, symbol
from newir_core.ir.dims import lower_bound, stride_of
from newir_core.ir.shapes import flatten_index, product, unflatten_index, with_dim

_ANCHORS = (Kind.CONTRACTION, Kind.WINDOW, Kind.REDUCTION, Kind.SCATTER)


class Group:
    """A `cinn.group` as schedules see it.

    `outputs` has the values that it stores. The last is `result`: its root, or the piece that its root updates.
    """

    def __init__(self, op: Operation) -> None:
        (block,) = op.regions[0].blocks
        *self.ops, end = block.ops
        root = self.ops[-1]
        self.anchor = next((op for op in self.ops if compiled_kind(op) in _ANCHORS), None)
        self._update = root if root.name == prim.update.ir_name else None
        self.result = root.operand(1) if self._update else root.result()
        self.inputs = {
            value: Buffer(f"in{n}", value.dtype, is_single=product(value.dims) == 1)
            for n, value in enumerate(block.arguments)
        }
        self.outputs = {x: Buffer(f"side{n}", x.dtype, writable=True) for n, x in enumerate(end.operands[:-1])}
        self.output = self.outputs[self.result] = Buffer("out", self.result.dtype, writable=True)
        outside = dict(zip(block.arguments, op.operands, strict=True))
        self.updated_operand = outside[root.operand(0)] if self._update else None

    @property
    def label(self) -> str:
        """A line for profiles: what it computes, from what."""
        computing = [op for op in self.ops if compiled_kind(op) not in (Kind.SOURCE, Kind.VIEW)] or self.ops
        names = "+".join(dict.fromkeys(op.name.removeprefix("prim.") for op in computing))
        operands = ", ".join(str(operand.type) for operand in (self.anchor or computing[0]).operands)
        return f"{names}({operands}) -> {self.result.type}"

    def position(self, value: Value, index: Dims) -> Dim:
        """Where the element of a stored value at `index` goes in its output."""
        if self._update is None:
            return flatten_index(index, value.dims)
        axis = self._update.attr("axis")
        shifted = with_dim(index, axis, index[axis] + self._update.attr("start"))
        return flatten_index(shifted, self._update.result().dims)

    def stores(self, values: Sequence[Value], index: Dims, known: Mapping[Value, Scalar] | None = None) -> list[Store]:
        elements = self.read_all(values, index, known)
        return [Store(self.outputs[x], self.position(x, index), y) for x, y in zip(values, elements, strict=True)]

    def accesses(self, values: Sequence[Value], index: Dims, known: Mapping[Value, Scalar] | None = None) -> list[Dim]:
        """The indices and guards that it takes to compute the values, and to store those that are stored."""
        found = [self.position(value, index) for value in values if value in self.outputs]
        for node in walk(*self.read_all(values, index, known)):
            if isinstance(node, Load):
                found += (node.index, *node.guards)
            elif isinstance(node, Index):
                found.append(node.value)
        return found

    def store_from_anchor(self, index: Dims, value: Scalar) -> Store:
        """The epilogue: everything after the anchor, given its `value` at `index`."""
        assert self.anchor is not None
        places = {self.anchor.result(): index}
        for op in self.ops:
            if source := [operand for operand in op.operands if operand in places]:
                place = places[source[0]]
                if op.name == prim.reshape.ir_name:
                    place = reshape_index(place, source[0].dims, op.result().dims)
                elif op.name == prim.transpose.ir_name:
                    place = tuple(place[axis] for axis in op.attr("perm"))
                places[op.result()] = place
        return self.stores([self.result], places[self.result], {self.anchor.result(): value})[0]

    def read(self, value: Value, index: Dims, known: Mapping[Value, Scalar] | None = None) -> Scalar:
        """The element of `value` at `index`. The `known` values are given, whatever the index."""
        return _Reader(self.inputs, known or {}).read(value, index, ())

    def read_all(self, values: Sequence[Value], index: Dims, known: Mapping[Value, Scalar] | None) -> list[Scalar]:
        """Like `read`, with what the values have in common computed once."""
        reader = _Reader(self.inputs, known or {})
        return [reader.read(value, index, ()) for value in values]

    def read_guarded(self, value: Value, index: Dims, guards: Dims, fill: float = 0) -> Scalar:
        """Like `read`, but `fill` where one of the guards is negative, for there `index` lies outside."""
        return _Reader(self.inputs, {}).read_guarded(value, index, guards, (), fill)


def merge_last_axes(dims: Dims, most: int, accesses: Callable[[Dims], Iterable[Dim]]) -> int:
    """How many of the last axes, up to `most`, can run as one loop with every access at a fixed stride."""
    for count in range(most, 1, -1):
        merged = symbol(bound=product(dims[-count:]))
        index = (*(symbol(bound=dim) for dim in dims[:-count]), *unflatten_index(merged, dims[-count:]))
        if all(stride_of(dim, merged) is not None for dim in accesses(index)):
            return count
    return min(most, 1)


class _Reader:
    def __init__(self, buffers: Mapping[Value, Buffer], known: Mapping[Value, Scalar]) -> None:
        self._buffers, self._known = buffers, known
        self._made: dict[tuple[Value, Dims, Dims], Scalar] = {}

    def read(self, value: Value, index: Dims, guards: Dims) -> Scalar:
        if value in self._known:
            return self._known[value]
        key = value, broadcast_index(index, value.dims), guards
        if key not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def read_guarded(self, value: Value, index: Dims, guards: Dims, outer: Dims, fill: float) -> Scalar:
        guards = tuple(guard for guard in guards if lower_bound(guard) < 0)
        element = self.read(value, index, outer + guards)
        if not (isinstance(element, Load) and fill == 0):
            for guard in guards:
                element = apply("select", Index(guard) < 0, fill, element)
        return element

    def _make(self, value: Value, index: Dims, guards: Dims) -> Scalar:
        op = value.defining_op
        if op is None:
            return Load(self._buffers[value], flatten_index(index, value.dims), guards)
        definition = PRIMITIVES[op.name]
        if definition is prim.copy:
            return self.read(op.operand(0), index, guards)
        if definition.kind is Kind.ELEMENTWISE:
            return apply(definition.name, *[self.read(x, index, guards) for x in op.operands], dtype=value.dtype)
        if definition.kind is Kind.VIEW:
            return self.read(op.operand(0), definition.source_index(op, index), guards)
        if definition is prim.iota:
            return Index(index[0])
        if definition is prim.full:
            number = op.attr("value")
            if isinstance(number, Expr):
                return apply("cast", Index(number), dtype=value.dtype)
            return Constant(scalar(number, value.dtype).item(), value.dtype)
        source = op.operand(0)
        if definition is prim.pad:
            inner = tuple(at - low for at, low in zip(index, op.attr("low"), strict=True))
            before = [at for at, low in zip(inner, op.attr("low"), strict=True) if low != 0]
            after = [
                dim - 1 - at for at, dim, high in zip(inner, source.dims, op.attr("high"), strict=True) if high != 0
            ]
            return self.read_guarded(source, inner, (*before, *after), guards, 0)
        if definition is prim.windows:
            place, inside = pixel_under_tap(source.dims[1:3], index[1:3], index[3:5], op.attrs)
            fill = scalar(op.attr("fill"), value.dtype).item()
            return self.read_guarded(source, (index[0], *place, index[5]), inside, guards, fill)
        if definition is prim.add_windows:
            rows, columns = (windows_over_pixel(op, axis, index[axis + 1]) for axis in range(2))
            terms = [
                self.read_guarded(source, (index[0], row, column, down, across, index[3]), above + beside, guards, 0)
                for row, down, above in rows
                for column, across, beside in columns
            ]
            return combined("add", terms)
        assert definition is prim.take
        axis = op.attr("axis")
        wanted = self.read(op.operand(1), (index[axis],), guards)
        position = apply("maximum", apply("minimum", wanted, Index(source.dims[axis] - 1)), 0)
        taken = symbol("taken", source.dims[axis])
        return Lookup(taken, position, self.read(source, with_dim(index, axis, taken), guards))

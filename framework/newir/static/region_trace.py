"""Traces a function of users' into the block of a region."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from newir._nest import flatten
from newir._public import Operand
from newir._trace_warning import warn
from newir.autograd.operation_node import results_on_tape
from newir.autograd.overwritten import Guard, RegionTape, nodes_behind
from newir.autograd.wanting import settle_assumptions
from newir.ops.io import DATA
from newir.ops.regions import create_with_regions
from newir_core.dispatch.presence import Edge
from newir_core.dispatch.state import handle, update
from newir_core.dispatch.storage import Storage
from newir_core.dispatch.tape import Leaf
from newir_core.dispatch.tensor import Tensor, copy_of
from newir_core.dispatch.trace import Input, Trace, root_behind, was_cut_off
from newir_core.ir import YIELD, Block, Builder, Program, Scope, TensorType, Value
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.utils.errors import UnsupportedError, enforce


@dataclass
class Shared:
    """What the regions of one op have in common.

    What is assigned to a layer's attribute is written into one of the `carriers`, which start as copies of their
    `originals`. Views of the `rederived` roots are made again inside, so that they see each other's writes.
    """

    carriers: dict[tuple[int, str], Tensor] = field(default_factory=dict)
    originals: dict[Tensor, Tensor] = field(default_factory=dict)
    rederived: set[Storage] = field(default_factory=set)

    def finds_new_aliases(self, regions: Sequence["RegionTrace"]) -> bool:
        """Whether they write to one of several tensors that share elements. They must then be traced again."""
        counts = Counter(map(root_behind, {x for region in regions for x in region.trace.captures}))
        clashing = {root for region in regions for root in map(root_behind, region.written) if counts[root] > 1}
        message = "a branch or a loop writes to a tensor and also uses its detach(); call detach() inside"
        enforce(self.rederived.isdisjoint(clashing), UnsupportedError, message)
        gaining = (x for region in regions for x in region.written if region.trace.captures[x].shadow._gradient_edge)
        message = "a branch or a loop gives a gradient to a view that was made under no_grad; make the view inside"
        enforce(not any(root_behind(x) in clashing and was_cut_off(x) for x in gaining), UnsupportedError, message)
        self.rederived |= clashing
        return bool(clashing)


class RegionTrace:
    """`arguments` stand for tensors that the region is handed. It captures the others that it uses."""

    def __init__(self, outer: Trace, shared: Shared) -> None:
        self.trace = Trace(Program(), outer.gives_values, outer)
        self.trace.carriers, self.trace.rederived = shared.carriers, shared.rederived
        self.arguments: list[Input] = []
        self._outer, self._originals = outer, shared.originals
        self._edges: dict[Value, Edge | None] = {}
        self._first_roots: dict[Input, Storage] = {}
        self._assigned_roots: dict[Input, Storage] = {}

    def add_argument(self, initial: Tensor, type: TensorType) -> Any:
        value = self.trace.builder.create(DATA, (), {"name": str(len(self.arguments))}, [type]).result()
        self.arguments.append(Input(self.trace, initial, value))
        return self.trace.present(self.arguments[-1].shadow)

    def call(self, function: Callable[..., Any], *args: Any) -> tuple[list[Any], Any]:
        """The leaves and the outline of what the function returns."""
        with self.trace.region_guard([function, *args]), Scope(self.trace.builder):
            try:
                leaves, outline = flatten(function(*args))
            finally:
                assigned = self._put_back_carriers()
            for x in leaves:
                if isinstance(x, Operand):
                    self.trace.handle(x)  # one that is only returned is captured too
            leaves = [x.clone() if isinstance(x, Operand) and x in assigned else x for x in leaves]
            for carrier, root, new in [(x, handle(y)._root, copy_of(handle(y))) for x, y in assigned.items()]:
                self._assigned_roots[self._renew(carrier)] = root
                update(carrier, new)
        is_lost = any(source.end.grad is not None for source in self.trace.inputs.values())
        enforce(not is_lost, UnsupportedError, "backward() cannot reach out of cond or while_loop; call it outside")
        return leaves, outline

    def _renew(self, carrier: Operand) -> Input:
        """An assignment is no write to the tensor that ops have saved, so the carrier gets another one."""
        source = self.trace.inputs[old := handle(carrier)]
        self._first_roots.setdefault(source, old._root)
        source.shadow = copy_of(old)
        self.trace.inputs[source.shadow] = self.trace.inputs.pop(old)
        return source

    def _put_back_carriers(self) -> dict[Operand, Operand]:
        assigned: dict[Operand, Operand] = {}
        while self.trace.rebound:
            key, (layer, name, (old,)) = self.trace.rebound.popitem()
            self._originals.setdefault(self._outer.handle(self.trace.carriers[key]), self._outer.handle(old))
            assigned[self.trace.carriers[key]] = getattr(layer, name)
            layer._swap(name, self.trace.carriers[key])
        return assigned

    @property
    def written(self) -> list[Tensor]:
        """The outer tensors that it changes in place."""
        return [x for x, source in self.trace.captures.items() if source.is_written]

    def value_of(self, x: Any) -> Value:
        """x as something to yield."""
        value = self.trace.value_of(tensor := self.trace.handle(x))
        self._edges[value] = tensor._gradient_edge
        return value

    def _sources(self, captured: Iterable[Tensor]) -> list[Input]:
        return [*self.arguments, *(self.trace.inputs[self.trace.handle(x)] for x in captured)]

    def block(self, captured: Iterable[Tensor], results: Sequence[Value]) -> Block:
        inputs = [source.value for source in self._sources(captured)]
        cloner = Cloner(Block())
        cloner.values = {value: cloner.block.add_argument(value.type) for value in inputs}
        for op in ops_needed_for(self.trace.program, results, inputs):
            cloner.copy(op)
        Builder(cloner.block).create(YIELD, [cloner.values[value] for value in results])
        return cloner.block

    def finish(
        self, captured: Iterable[Tensor], results: Sequence[Value], following: Sequence[Tensor] = ()
    ) -> RegionTape:
        """Call it once the op has made its writes. `following` are the tensors that a loop's next turn is handed."""
        sources, edges = self._sources(captured), [self._edges[value] for value in results]
        roots = {source: self._first_roots.get(source, source.shadow._root) for source in sources}
        outer = {root: {root_behind(self._originals.get(x.tensor, x.tensor))} for x, root in roots.items()}
        for source in (source for source in sources if source.tensor in self._originals):
            outer.setdefault(self._assigned_roots.get(source, roots[source]), set()).add(source.tensor._root)
        for variable, x in list(zip(self.arguments, following, strict=True)) * len(following):
            outer[roots[variable]] |= outer.get(root_behind(x), set())
        settle_assumptions(self.trace)
        self._point_out_flags(sources, edges)
        pairs = [(inner, root, root.version) for inner, found in outer.items() for root in found]
        written = [root for root in roots.values() if root.version]
        return RegionTape(self.trace, edges, [(source.end, 0) for source in sources], pairs, written)

    def _point_out_flags(self, sources: Sequence[Input], edges: Sequence[Edge | None]) -> None:
        leaves = {node for node in nodes_behind(edges) if isinstance(node, Leaf)} - {x.end for x in sources}
        others = [x for x in self.trace.captures.values() if not x.is_written]
        if leaves or any(x.wants_gradient != (x.shadow._gradient_edge is not None) for x in others):
            warn("a branch or a loop sets stop_gradient, which does not show outside it; set it there, or detach")


def append_with_regions(
    trace: Trace,
    name: str,
    operands: Sequence[Tensor],
    blocks: Sequence[Block],
    types: Iterable[TensorType],
    guard: Guard | None = None,
) -> list[Tensor]:
    op = create_with_regions(trace.builder, name, list(map(trace.value_of, operands)), blocks, types)
    return results_on_tape(trace, op, operands, guard)

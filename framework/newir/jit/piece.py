"""A part of a trace as a function of eager tensors. Its gradient is another such part, and so on to any order."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import NamedTuple

from newir._eager import TensorPlan
from newir.device.places import target_for
from newir.ops.io import DATA
from newir.ops.record import record_of
from newir_cinn.prim import PRIMITIVES, Kind
from newir_cinn.prim.effects import PRINTS, silently
from newir_core.dispatch import tape
from newir_core.dispatch.launch import Launch, Runner
from newir_core.dispatch.layout import Layout
from newir_core.dispatch.state import replace
from newir_core.dispatch.storage import Storage
from newir_core.dispatch.tape import JointNode, Leaf, Node
from newir_core.dispatch.tensor import Tensor, beside, copy_of, scalar, traced
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import GradMode, is_grad_enabled
from newir_core.ir import PARAMETER, Builder, Operation, Scope, TensorType, Value
from newir_core.ir.clone import copy_part, ops_needed_for, readable_type
from newir_core.ir.types import float32
from newir_core.runtime.cuda.device import Device
from newir_core.utils import flags
from newir_core.utils.errors import GradientError

_is_costly_by_name: dict[str, bool] = {}
_LINK = scalar(0, float32, is_placeless=True)

# For a storage of the trace, the eager one that a call has left in its place, and that one's version then.
Versions = dict[Storage, tuple[Storage, int]]


class Source(NamedTuple):
    """A value that a piece is given, and the edge where the trace's tape leaves its gradient."""

    value: Value
    end: tuple[Node, int] | None


def _new_value(trace: Trace, type: TensorType) -> Value:
    return trace.builder.create(DATA, (), {"name": "grad"}, [type]).result()


def link_source(trace: Trace, x: Tensor) -> Source:
    """A source that only takes x's gradient out of the piece. A `link` stands in its place, and says where to."""
    return Source(_new_value(trace, _LINK.type), x._gradient_edge)


def link(node: Node, port: int) -> Tensor:
    x = copy_of(_LINK)
    x._edge = node, port
    return x


def complain(complaints: Iterable[tuple[int, Callable[[], None]]], tensors: Sequence[Tensor]) -> None:
    """Make each whose flag, at that place among the tensors, is false."""
    for place, complaint in complaints:
        if not tensors[place]:
            complaint()


def _is_costly(op: Operation) -> bool:
    """Whether a gradient had better keep the op's results than compute them, or get them from other ranks, again."""
    if op.name not in _is_costly_by_name:
        record = record_of(op.name)
        steps = record.sketch([x.type for x in op.operands], op.attrs)[0].ops if record else []
        _is_costly_by_name[op.name] = any(
            PRIMITIVES[step.name].kind is Kind.CONTRACTION or "ranks" in step.attrs for step in steps
        )
    return bool(op.regions) or _is_costly_by_name[op.name]


def edges_behind(tensors: Iterable[Tensor]) -> set[tuple[Node, int]]:
    """All that their gradients come to, after the first step."""
    nodes = {edge[0] for x in tensors if (edge := x._gradient_edge)}
    pending, edges = list(nodes), set()
    while pending:
        for edge in filter(None, pending.pop().edges):
            edges.add(edge)
            if edge[0] not in nodes:
                nodes.add(edge[0])
                pending.append(edge[0])
    return edges


class Request(NamedTuple):
    """The gradients of the sources that a pass `needs`, or of the output at `port`, from those that are `given`.

    Nothing flows into the outputs that are `cut`. One that `is_recorded` takes no kept values, which are on no tape.
    """

    given: tuple[bool, ...]
    needs: tuple[bool, ...]
    port: int | None
    cut: tuple[int, ...]
    is_recorded: bool


class Gradient(NamedTuple):
    """For each gradient that was asked for, its place among the piece's outputs if it has one, and its flag's.

    Hooks and PyLayers may use `captured` tensors, and `written` has the places of what they leave in those.
    """

    piece: "Piece"
    places: list[int | None]
    flags: dict[int, int]
    complaints: list[tuple[int, Callable[[], None]]]
    captured: list[Tensor]
    written: dict[Tensor, int]
    preludes: list[Callable[[], object]]
    watched: list[tuple[object, str, object]]

    def holds(self) -> bool:
        return all(getattr(owner, name) == value for owner, name, value in self.watched)


class Piece:
    """Computes `outputs` from `sources`. The parameters among those that are `folded` become part of the plan.

    If it `keeps_products`, it also gives the results of its matrix products and convolutions, for its gradient.
    That is traced inside `guard`, since it may run users' code.
    """

    def __init__(
        self,
        trace: Trace,
        guard: Callable[[], AbstractContextManager[None]],
        sources: Sequence[Source],
        outputs: Sequence[Tensor],
        folded: Collection[Value] = (),
        keeps_products: bool = False,
    ) -> None:
        self.trace, self._guard, self.sources, self.outputs = trace, guard, sources, outputs
        results = [x._value for x in outputs]
        given = [source.value for source in sources if source.value not in folded]
        self._ops = ops_needed_for(trace.program, results, given)
        self.kept = [x for op in self._ops if keeps_products and _is_costly(op) for x in op.results]
        self._results = results + self.kept
        used = {*results, *(operand for op in self._ops for operand in op.operands)}
        self._fed = [n for n, (x, _) in enumerate(sources) if x not in folded and (x in used or x.type.symbols)]
        self._folded = [op.attr("name") for op in self._ops if op.name == PARAMETER and op.result() in folded]
        self._plans: dict[Hashable, TensorPlan] = {}
        self._version, self._runner = self._current_version(), Runner(self._launch)
        self._gradients: dict[Hashable, Gradient] = {}
        self.restored: dict[Storage, list[Callable[[], None]]] = {}  # for a gradient, its part of the trace's

    def _current_version(self) -> Hashable:
        return flags.changes, self.trace.program.parameters.version_of(self._folded) if self._folded else None

    def _launch(self, layouts: Sequence[Layout], device: Device | None = None) -> Launch:
        key, given = (
            (device, target_for(device), *(layout.order for layout in layouts)),
            [self.sources[n].value for n in self._fed],
        )

        def body(builder: Builder, operands: list[Value]) -> Sequence[Value]:
            return copy_part(builder.block, self._ops, given, operands, self._results)

        if key not in self._plans:
            types = [readable_type(value.type) for value in given]
            self._plans[key] = TensorPlan(
                body, types, layouts, self.trace.program.parameters, device, target_for(device)
            )
        return self._plans[key].launch(layouts)

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The outputs and then the kept values, for a tensor in the place of each source."""
        if self._version != (version := self._current_version()):
            self._version, self._runner = version, Runner(self._launch)
        PRINTS.at_start = PRINTS.reached
        with beside(*tensors):
            return self._runner.run([tensors[n] for n in self._fed])

    def run_on_tape(self, tensors: Sequence[Tensor], versions: Versions) -> list[Tensor]:
        """The outputs, with a node on the eager tape behind those that have a gradient."""
        results, count = self.run(tensors), len(self.outputs)
        self.connect(partial(_Backward, self, tensors, results[count:], versions), tensors, results[:count])
        return results[:count]

    def connect(self, new_node: Callable[[], Node], tensors: Sequence[Tensor], results: list[Tensor]) -> None:
        if any(x._gradient_edge for x in self.outputs):
            new_node().connect(list(tensors), results)
            for result, output in zip(results, self.outputs, strict=True):
                if output._gradient_edge is None:
                    result._edge = None

    def detach_unrelated(self, tensors: Sequence[Tensor], results: Sequence[Tensor]) -> None:
        """A gradient is traced as if all that it is given wanted one in turn. Of these tensors, only some may."""
        for result, sources in zip(results, self._sources_behind, strict=True):
            if not any(tensors[number]._gradient_edge for number in sources):
                result._edge = None

    @cached_property
    def _sources_behind(self) -> list[list[int]]:
        """For each output, the sources that its gradient comes to."""
        reached = [{x._gradient_edge, *edges_behind([x])} for x in self.outputs]
        return [[n for n, (_, end) in enumerate(self.sources) if end and end in edges] for edges in reached]

    @cached_property
    def inner_ports(self) -> list[int]:
        """The outputs that others are computed from, newest first."""
        behind = edges_behind(self.outputs)
        edges = {port: edge for port, x in enumerate(self.outputs) if (edge := x._gradient_edge) and edge in behind}
        return sorted(edges, key=lambda port: -edges[port][0].sequence)

    def gradient(self, request: Request) -> Gradient:
        """Its piece takes the sources, the kept values and the given gradients."""
        if request not in self._gradients or not self._gradients[request].holds():
            with self.trace.capturing_anew():
                self._gradients[request] = self._trace_gradient(request)
        return self._gradients[request]

    def _trace_gradient(self, request: Request) -> Gradient:
        given, needs, port, cut, is_recorded = request
        trace, outputs = self.trace, [x for x, is_given in zip(self.outputs, given, strict=True) if is_given]
        sources = [*self.sources, *(Source(value, None) for value in self.kept if not is_recorded)]
        # A second derivative goes back through the inner outputs on the eager tape.
        for inner in self.inner_ports if is_recorded else ():
            sources.append(link_source(trace, self.outputs[inner]))
        seeds = [traced(trace, _new_value(trace, output.type)) for output in outputs]
        for seed in seeds:
            seed._edge = Leaf(), 0
            sources.append(Source(seed._value, seed._edge))
        ends = [source.end for source in self.sources]
        wanted: list[tuple[Node, int] | None]
        if port is None:
            wanted = [end if need else None for end, need in zip(ends, needs, strict=True)]
        else:
            wanted = [self.outputs[port]._gradient_edge]
        edges, cut_edges = [x._gradient_edge for x in outputs], [self.outputs[n]._gradient_edge for n in cut]
        trace.restored, trace.presence.complaints = {}, {}
        with Scope(trace.builder), self._guard():
            found = tape.backward(edges, seeds, wanted, True, is_recorded, cut=[*ends, *cut_edges])
        grads = [grad for grad in found if grad is not None]
        for grad in () if is_recorded else grads:
            grad._edge = None
        flags, complaints = trace.presence.flags, trace.presence.complaints.values()
        results = [*grads, *(flags[grad] for grad in grads if grad in flags), *(flag for flag, _ in complaints)]
        written = {x: source.shadow._detached() for x, source in trace.captures.items() if source.is_written}
        results += written.values()
        for x, source in trace.captures.items():
            sources.append(Source(source.value, (source.end, 0)))
            trace.watch(x, "type")
        places = {x: place for place, x in enumerate(dict.fromkeys(results))}
        piece = Piece(trace, self._guard, sources, list(places))
        piece.restored = dict(trace.restored)
        return Gradient(
            piece,
            [None if grad is None else places[grad] for grad in found],
            {places[grad]: places[flags[grad]] for grad in grads if grad in flags},
            [(places[flag], complaint) for flag, complaint in complaints],
            list(trace.captures),
            {x: places[new] for x, new in written.items()},
            trace.preludes,
            [(owner, name, value) for (_, name), (owner, value) in trace.watched.items()],
        )


class _Backward(JointNode):
    """A copy costs nothing until its original is written, so this keeps every source as it was."""

    def __init__(self, piece: Piece, tensors: Sequence[Tensor], kept: list[Tensor], versions: Versions) -> None:
        self._piece, self._kept, self._versions = piece, kept, versions
        self._tensors: list[Tensor] | None = list(map(copy_of, tensors))

    def inner_ports(self) -> list[int]:
        return self._piece.inner_ports

    def gradient_at(self, port: int, grads: list[Tensor | None], cut: tuple[int, ...]) -> Tensor | None:
        return self._run(grads, (), port, cut)[0]

    def gradients_past(
        self, grads: list[Tensor | None], needs: tuple[bool, ...], cut: tuple[int, ...]
    ) -> list[Tensor | None]:
        return self._run(grads, needs, None, cut)

    def _run(
        self, grads: list[Tensor | None], needs: tuple[bool, ...], port: int | None, cut: tuple[int, ...]
    ) -> list[Tensor | None]:
        if self._tensors is None:
            raise GradientError(
                "backward has already passed through a compiled function and freed what it saved; "
                "pass retain_graph=True the first time"
            )
        given, is_recorded = tuple(grad is not None for grad in grads), is_grad_enabled()
        gradient = self._piece.gradient(Request(given, needs, port, cut, is_recorded))
        piece, places, flags = gradient.piece, gradient.places, gradient.flags
        for prelude in gradient.preludes:
            prelude()
        if not piece.outputs:
            return [None] * len(places)
        for root, (storage, version) in self._versions.items():
            for refuse in piece.restored.get(root, ()) if storage.version != version else ():
                refuse()
        further = [link(self, inner) for inner in self.inner_ports()] if is_recorded else self._kept
        tensors = [*self._tensors, *further, *(x for x in grads if x is not None), *gradient.captured]
        with silently():  # it may run a branch of the forward pass again
            found = piece.run_on_tape(tensors, self._versions)
        if is_recorded:
            piece.detach_unrelated(tensors, found)
        complain(gradient.complaints, found)
        for x, place in gradient.written.items():
            with GradMode(False):
                replace(x, found[place])
        return [None if n is None or (n in flags and not found[flags[n]]) else found[n] for n in places]

    def release(self) -> None:
        self._tensors, self._kept, self._versions = None, [], {}

    def __repr__(self) -> str:
        return "<compiled_grad>"


class SpentNode(Node):
    """Stands behind the results of a function that has run its own backward pass."""

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        raise GradientError(
            "this compiled function calls backward() itself, so nothing is kept for another pass; "
            "compile the part that needs one as a function of its own"
        )

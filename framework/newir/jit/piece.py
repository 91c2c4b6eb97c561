"""A part of a trace as a function of eager tensors. Its gradient is another such part, and so on to any order."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from newir._eager import TensorPlan
from newir.device.places import target_for
from newir.ops.io import DATA
from newir.ops.record import record_of
from newir_cinn.prim import PRIMITIVES, Kind
from newir_core.dispatch import tape
from newir_core.dispatch.launch import Launch, Runner
from newir_core.dispatch.layout import Layout
from newir_core.dispatch.tape import Leaf, Node
from newir_core.dispatch.tensor import Tensor, beside, copy_of, traced
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import is_grad_enabled
from newir_core.ir import PARAMETER, Builder, Operation, Scope, Value
from newir_core.ir.clone import copy_part, ops_needed_for, readable_type
from newir_core.runtime.cuda.device import Device
from newir_core.utils import flags
from newir_core.utils.errors import GradientError

_is_costly_by_name: dict[str, bool] = {}


class Source(NamedTuple):
    """A value that a piece is given, and the leaf where the trace's tape leaves its gradient."""

    value: Value
    end: Leaf | None


def _is_costly(op: Operation) -> bool:
    """Whether a gradient had better keep the op's results than compute them again."""
    if op.name not in _is_costly_by_name:
        record = record_of(op.name)
        steps = record.sketch([x.type for x in op.operands], op.attrs)[0].ops if record else []
        _is_costly_by_name[op.name] = any(PRIMITIVES[step.name].kind is Kind.CONTRACTION for step in steps)
    return bool(op.regions) or _is_costly_by_name[op.name]


class Piece:
    """Computes `outputs` from `sources`. The parameters among those that are `folded` become part of the plan.

    If it `keeps_products`, it also gives the results of its matrix products and convolutions, for its gradient.
    """

    def __init__(
        self,
        trace: Trace,
        sources: Sequence[Source],
        outputs: Sequence[Tensor],
        folded: Collection[Value] = (),
        keeps_products: bool = False,
    ) -> None:
        self.trace, self.sources, self.outputs = trace, sources, outputs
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
        self._gradients: dict[Hashable, tuple[Piece, list[bool]]] = {}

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
        with beside(*tensors):
            return self._runner.run([tensors[n] for n in self._fed])

    def run_on_tape(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The outputs, with a node on the eager tape behind those that have a gradient."""
        results, count = self.run(tensors), len(self.outputs)
        self.connect(partial(_Backward, self, tensors, results[count:]), tensors, results[:count])
        return results[:count]

    def connect(self, new_node: Callable[[], Node], tensors: Sequence[Tensor], results: list[Tensor]) -> None:
        if any(x._gradient_edge for x in self.outputs):
            new_node().connect(list(tensors), results)
            for result, output in zip(results, self.outputs, strict=True):
                if output._gradient_edge is None:
                    result._edge = None

    def gradient(
        self, given: tuple[bool, ...], needs: tuple[bool, ...], is_recorded: bool
    ) -> "tuple[Piece, list[bool]]":
        """The piece that goes from the sources, the kept values and the `given` gradients to the sources' gradients,
        and which sources get one. One that `is_recorded` takes no kept values, since those are on no tape.
        """
        key = given, needs, is_recorded
        if key not in self._gradients:
            self._gradients[key] = self._trace_gradient(*key)
        return self._gradients[key]

    def _trace_gradient(
        self, given: tuple[bool, ...], needs: tuple[bool, ...], is_recorded: bool
    ) -> "tuple[Piece, list[bool]]":
        trace, outputs = self.trace, [x for x, is_given in zip(self.outputs, given, strict=True) if is_given]
        sources = [*self.sources, *(Source(value, None) for value in self.kept if not is_recorded)]
        seeds = []
        for output in outputs:
            sources.append(
                Source(trace.builder.create(DATA, (), {"name": "grad"}, [output.type]).result(), end := Leaf())
            )
            seeds.append(traced(trace, sources[-1].value))
            seeds[-1]._edge = end, 0
        ends = [source.end for source in self.sources]
        wanted = [(end, 0) if need and end else None for end, need in zip(ends, needs, strict=True)]
        with Scope(trace.builder), _without_hooks(ends):
            found = tape.backward([x._gradient_edge for x in outputs], seeds, wanted, True, is_recorded)
        grads = [grad for grad in found if grad is not None]
        for grad in () if is_recorded else grads:
            grad._edge = None
        return Piece(trace, sources, grads), [grad is not None for grad in found]


@contextmanager
def _without_hooks(ends: Sequence[Leaf | None]) -> Iterator[None]:
    """The eager tape will call them, when the gradients reach the real leaves."""
    hooks = {end: end.hooks for end in ends if end}
    for end in hooks:
        end.hooks = None
    try:
        yield
    finally:
        for end, own in hooks.items():
            end.hooks = own


class _Backward(Node):
    """A copy costs nothing until its original is written, so this keeps every source as it was."""

    def __init__(self, piece: Piece, tensors: Sequence[Tensor], kept: list[Tensor]) -> None:
        self._piece, self._kept = piece, kept
        self._tensors: list[Tensor] | None = list(map(copy_of, tensors))

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        if self._tensors is None:
            raise GradientError(
                "backward has already passed through a compiled function and freed what it saved; "
                "pass retain_graph=True the first time"
            )
        is_recorded = is_grad_enabled()
        piece, is_reached = self._piece.gradient(tuple(grad is not None for grad in grads), needs, is_recorded)
        tensors = [*self._tensors, *(() if is_recorded else self._kept), *(x for x in grads if x is not None)]
        found = iter(piece.run_on_tape(tensors))
        return [next(found) if reached else None for reached in is_reached]

    def release(self) -> None:
        self._tensors, self._kept = None, []

    def __repr__(self) -> str:
        return "<compiled_grad>"


class SpentNode(Node):
    """Stands behind the results of a function that has run its own backward pass."""

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        raise GradientError(
            "this compiled function calls backward() itself, so nothing is kept for another pass; "
            "compile the part that needs one as a function of its own"
        )

"""What a compiled call takes from its program, and how it makes its results share elements as the eager ones would."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from newir.autograd.tensor_state import gradient_of
from newir.jit.piece import edges_behind
from newir.jit.tracing import TracedCall
from newir.ops.creation import full
from newir_core.dispatch.bound import BoundOp
from newir_core.dispatch.picked import Picked
from newir_core.dispatch.tensor import Tensor, copy_of
from newir_core.dispatch.trace import Input, is_view, picked_for, root_behind
from newir_core.dispatch.tracer import GradMode
from newir_core.ir import Expr, Scope
from newir_core.ir.attributes import attribute, substitute_in

# From the inputs and then the outputs, to one of the function's results.
Recipe = Callable[[list[Tensor]], Any]


def _gradient_at(place: int, tensors: list[Tensor]) -> Any:
    return gradient_of(tensors[place])


class Outputs:
    """The caller gets hold of the tensors that are `kept`.

    A run has one list: its inputs, these `tensors`, and at negative places the views that are made of them.
    """

    def __init__(self, traced: TracedCall, inputs: Sequence[Input], kept: Iterable[Tensor]) -> None:
        self.tensors: list[Tensor] = []
        self.places = {source.shadow: number for number, source in enumerate(inputs)}
        self._traced, self._first = traced, len(inputs)
        self._views: list[tuple[int, Recipe]] = []
        kept = set(kept)
        self._shared = {root for root, count in Counter(map(root_behind, kept)).items() if count > 1}
        # Where other results are computed from a view, their gradients must pass it.
        passed = edges_behind([*kept, *(x.shadow for x in inputs if x.is_written)])
        self._entangled = {x for x in kept if x._gradient_edge in passed}
        self._sizes: dict[Expr, int] = {}
        roots = set(map(root_behind, kept))
        for number, source in enumerate(inputs):
            is_certain = traced.trace.presence.flags.get(source.end) is None  # or it may be None after the call
            if source.owns_gradient and is_certain and (grad := source.end.grad) is not None and grad._root in roots:
                self._add_view(grad, partial(_gradient_at, number), False)

    def add(self, x: Tensor) -> int:
        self.tensors.append(copy_of(x) if x in self._traced.cached else x)  # such a one does not stay in the trace
        return self._first + len(self.tensors) - 1

    def place_of(self, x: Tensor) -> int:
        """An input comes back as itself, and tensors that share elements still do."""
        chain = [x]
        while chain[-1] not in self.places and chain[-1]._last_step and self._is_reachable(x):
            chain.append(chain[-1]._last_step[0])
        for y in (y for y in reversed(chain) if y not in self.places):
            if view := self._from_others(y):
                self._add_view(y, view, not self._follows_its_base(y))
            else:
                self.places[y] = self.add(y)
        return self.places[x]

    def make_views(self, tensors: list[Any]) -> None:
        """An output that stands for a view only gives it its place on the tape."""
        tensors += [None] * len(self._views)
        for place, view in self._views:
            output, tensors[place] = tensors[place], view(tensors)
            if output is not None:
                tensors[place]._edge, tensors[place]._leaf = output._edge, output._leaf

    def _add_view(self, x: Tensor, view: Recipe, needs_output: bool) -> None:
        self.places[x] = self.add(x) if needs_output else -1 - len(self._views)
        self._views.append((self.places[x], view))

    def _follows_its_base(self, x: Tensor) -> bool:
        """Whether making the view again also gives it its gradient."""
        if x._leaf is not None or (edge := x._gradient_edge) is None:
            return x._leaf is None
        if not is_view(x) or x in self._entangled or edge[0].hooks:
            return False
        if x._last_step:
            return (parent_edge := x._last_step[0]._gradient_edge) is not None and parent_edge in edge[0].edges
        picked = picked_for(x._root)
        return picked is not None and picked.has_source_edge

    def _is_reachable(self, x: Tensor) -> bool:
        root = root_behind(x)
        return root in self._shared or any(other._root is root for other in self.places)

    def _from_others(self, x: Tensor) -> Recipe | None:
        """Makes a new tensor over the elements of x, unless x is the first to have them."""
        if not self._is_reachable(x):
            return None
        if x._last_step:
            return self._viewed(*x._last_step)
        if picked := picked_for(x._root):
            return self._indexed(x, picked)
        owner = next((place for other, place in self.places.items() if other._storage is x._storage), None)
        return None if owner is None else lambda tensors: tensors[owner]._detached()

    def _indexed(self, x: Tensor, picked: Picked) -> Recipe:
        whole, is_detached = self.place_of(picked.source), not is_view(x)
        picks, axes = {axis: self.add(pick) for axis, pick in picked.picks.items()}, range(picked.source.ndim)
        is_recorded = picked.follows_gradient

        def part(tensors: list[Tensor]) -> Any:
            with GradMode(is_recorded):
                y = tensors[whole][tuple(tensors[picks[n]] if n in picks else slice(None) for n in axes)]
            return y._detached() if is_detached else y

        return part

    def _viewed(self, parent: Tensor, step: BoundOp, is_recorded: bool) -> Recipe:
        whole, used = self.places[parent], set().union(*(attribute(x).symbols for x in step.attrs.values()))
        with Scope(self._traced.trace.builder):
            for size in sorted(used - self._sizes.keys(), key=lambda size: size.order):
                self._sizes[size] = self.add(full((), size, "int64"))
        places = {size: self._sizes[size] for size in used}

        def view(tensors: list[Tensor]) -> Any:
            bound = step
            if places:
                sizes = {size: tensors[place].item() for size, place in places.items()}
                bound = BoundOp(step.op, {name: substitute_in(x, sizes) for name, x in step.attrs.items()})
            with GradMode(is_recorded):
                return bound.apply([tensors[whole]])[0]

        return view

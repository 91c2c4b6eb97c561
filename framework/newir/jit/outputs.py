"""What a compiled call takes from its program, and how it makes its results share elements as the eager ones would."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from newir.jit.piece import edges_behind
from newir.jit.tracing import TracedCall
from newir.ops.creation import full
from newir_core.dispatch.bound import BoundOp
from newir_core.dispatch.picked import Picked
from newir_core.dispatch.tensor import Tensor, copy_of
from newir_core.dispatch.trace import Input, is_view, picked_for, root_behind
from newir_core.dispatch.tracer import GradMode
from newir_core.ir import Scope
from newir_core.ir.attributes import attribute, substitute_in
from newir_core.ir.verifier import match_symbols

# From the inputs and then the outputs, to one of the function's results.
Recipe = Callable[[list[Tensor]], Any]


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
        passed = edges_behind([*kept, *(x.shadow for x in inputs if x.is_written)])
        self._shared = {root for root, count in Counter(map(root_behind, kept)).items() if count > 1}
        # Where other results are computed from a view, their gradients must pass it.
        self._entangled = {root_behind(x) for x in kept if is_view(x) and x._gradient_edge in passed}

    def add(self, x: Tensor) -> int:
        self.tensors.append(copy_of(x) if x in self._traced.cached else x)  # such a one does not stay in the trace
        return self._first + len(self.tensors) - 1

    def place_of(self, x: Tensor) -> int:
        """An input comes back as itself, and tensors that share elements still do."""
        chain = [x]
        while chain[-1] not in self.places and chain[-1]._last_step and self._is_reachable(x):
            chain.append(chain[-1]._last_step[0])
        for y in (y for y in reversed(chain) if y not in self.places):
            view = self._from_others(y)
            self.places[y] = -1 - len(self._views) if view and self._follows_its_base(y) else self.add(y)
            self._views += [(self.places[y], view)] if view else []
        return self.places[x]

    def make_views(self, tensors: list[Any]) -> None:
        """An output that stands for a view only gives it its place on the tape."""
        tensors += [None] * len(self._views)
        for place, view in self._views:
            output, tensors[place] = tensors[place], view(tensors)
            if output is not None:
                tensors[place]._edge, tensors[place]._leaf = output._edge, output._leaf

    def _follows_its_base(self, x: Tensor) -> bool:
        """Whether making the view again also gives it its gradient."""
        return x._leaf is None and (x._gradient_edge is None or (is_view(x) and root_behind(x) not in self._entangled))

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
        whole, types = self.places[parent], [source.value.type for source in self._traced.arguments]
        used = set().union(*(attribute(setting).symbols for setting in step.attrs.values()))
        with Scope(self._traced.trace.builder):
            revealed = sorted(used.difference(*(type.symbols for type in types)), key=lambda size: size.order)
            places = {size: self.add(full((), size, "int64")) for size in revealed}

        def view(tensors: list[Tensor]) -> Any:
            sizes = match_symbols(types, [y.type for y in tensors[: len(types)]], set())
            sizes |= {size: tensors[place].item() for size, place in places.items()}
            attrs = {name: substitute_in(value, sizes) for name, value in step.attrs.items()}
            with GradMode(is_recorded):
                return BoundOp(step.op, attrs).apply([tensors[whole]])[0]

        return view

"""Runs a traced function on eager tensors, and does to them what the eager function would have done."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from newir._nest import rebuild
from newir.autograd.tensor_state import add_hook, gradient_of, leaf_of, retain_grads
from newir.autograd.wanting import wanting_flag
from newir.jit.outputs import Outputs, Recipe
from newir.jit.piece import Piece, Source, SpentNode, Versions, complain, link, link_source
from newir.jit.tracing import TracedCall, gradient_role
from newir.jit.variables import Successors
from newir.ops.creation import full
from newir_core.dispatch import tape
from newir_core.dispatch.state import replace
from newir_core.dispatch.storage import Storage
from newir_core.dispatch.tape import Leaf
from newir_core.dispatch.tensor import Parameter, Tensor, copy_of
from newir_core.dispatch.trace import Input
from newir_core.dispatch.tracer import GradMode, is_grad_enabled
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir import Program, Scope
from newir_core.utils.errors import UnsupportedError


class _Holder(NamedTuple):
    """The places of a result that holds a gradient, of what it holds so far, and of that one's flag.

    Without a `leaf`, it retains the gradient.
    """

    place: int
    grad: int | None
    flag: int | None
    leaf: Leaf | None


def _without_gradient(x: Tensor) -> Tensor:
    copy = copy_of(x)
    copy._edge = None
    return copy


class CompiledCall:
    def __init__(self, traced: TracedCall) -> None:
        trace, self._traced = traced.trace, traced
        self.is_settled = traced.is_settled
        self.captures = trace.captures.keys() - traced.variables.tensors
        with Scope(trace.builder):
            results = [full((), x, "int64") if isinstance(x, UnknownSize) else x for x in traced.results]
        self._inputs = inputs = [*traced.arguments, *trace.captures.values()]
        self._captured = list(trace.captures)
        self._roles = [(x, x.type, gradient_role(x)) for x in self._captured if x not in trace.volatile]
        assigned = traced.assignments.leaves
        kept = (x for x in (*results, *assigned, *traced.cached) if isinstance(x, Tensor) and x._storage.trace)
        self._outputs = outputs = Outputs(traced, inputs, kept)
        self._gradient_owners = {x.end.grad: number for number, x in enumerate(inputs) if x.owns_gradient}
        self._recipes = [self._recipe(x, given) for x, given in zip(results, traced.results, strict=True)]
        self._assigned = [self._recipe(x, x) for x in assigned]
        self._cached = [(x, self._recipe(x, x)) for x in traced.cached]
        made = [(x, place) for x, place in outputs.places.items() if place >= len(inputs) and x._leaf is not None]
        self._holders = [self._plan_gradient(x, place) for x, place in made]
        self._returned = [copy_of(x) if x in traced.cached else x for x in results if isinstance(x, Tensor)]
        self._writes = [self._plan_write(number, x) for number, x in enumerate(inputs) if x.is_written]
        self._reshaped = [number for number, x in enumerate(inputs) if x.must_be_contiguous]
        self._gradients = [
            (number, x, None if x.end.grad is None else self._outputs.add(_without_gradient(x.end.grad)))
            for number, x in enumerate(inputs)
            if x.owns_gradient or x.end.grad is not None
        ]
        self._gradient_flags = {number: self._plan_flag(x.end) for number, x, _ in self._gradients}
        self._complaints = [
            (self._outputs.add(flag), complaint) for flag, complaint in trace.presence.complaints.values()
        ]
        doubtful = [(place, wanting_flag(x)) for place, x in enumerate(outputs.tensors, len(inputs))]
        self._wanting = [(place, self._outputs.add(flag)) for place, flag in doubtful if flag is not None]
        self._flags = [
            (number, x.shadow._gradient_edge is None)
            for number, x in enumerate(traced.arguments)
            if x.wants_gradient != (x.shadow._gradient_edge is not None) and not x.is_written
        ]
        self._is_spent = trace.has_run_backward
        self._hooks = [(n, hook) for n, x in enumerate(inputs) for hook in x.new_hooks if not self._is_spent]
        self._reads_gradients = any(owner is x for owner, _, _ in traced.watched for x in traced.arguments)
        modes = [value for _, name, value in traced.watched if name == "_training"]
        is_training = is_grad_enabled() and (any(modes) or not modes or self._is_spent)
        folded = {x.value for x in trace.captures.values() if self._can_fold(x, is_training)}
        self._folded = [x.tensor for x in trace.captures.values() if x.value in folded]
        keeps = is_training and not self._is_spent and any(x._gradient_edge for x in outputs.tensors)
        sources = [Source(x.value, (x.end, 0)) for x in inputs] + [link_source(trace, x) for x, _ in made if x.is_leaf]
        self._piece = Piece(trace, traced.guarding_backward, sources, outputs.tensors, folded, keeps)
        self._guarded = self._places_to_guard() if any(x._gradient_edge for x in outputs.tensors) else {}
        self._point_arguments_at([x.shadow for x in traced.arguments])  # lets go of the first call's

    def _places_to_guard(self) -> dict[Storage, int]:
        """What a caller could write into between a call and its backward pass."""
        trace, places = self._traced.trace, {x._root: place for x, place in reversed(self._outputs.places.items())}
        renewed = {trace.captures[x].shadow._root for x in trace.volatile}
        return {root: place for root, place in places.items() if not (self._is_spent or root in renewed)}

    def _can_fold(self, source: Input, is_training: bool) -> bool:
        x = source.tensor
        is_steady = not (source.is_written or x._root.is_lent or (is_training and source.wants_gradient))
        return is_steady and x in self.captures and (isinstance(x, Parameter) or x._is_persistable)

    def _plan_flag(self, leaf: Leaf) -> int | None:
        flag = self._traced.trace.presence.flags.get(leaf)
        return None if flag is None else self._outputs.add(flag)

    def _plan_write(self, number: int, source: Input) -> tuple[int, int, bool]:
        edge = source.shadow._gradient_edge
        is_recorded = edge is not None and edge[0] is not source.end
        return (
            number,
            self._outputs.add(source.shadow if is_recorded else _without_gradient(source.shadow)),
            is_recorded,
        )

    def _plan_gradient(self, x: Tensor, place: int) -> _Holder:
        leaf = leaf_of(x)
        grad = None if leaf.grad is None else self._outputs.add(_without_gradient(leaf.grad))
        return _Holder(place, grad, self._plan_flag(leaf), leaf if x.is_leaf else None)

    def _recipe(self, x: Any, given: Any) -> Recipe:
        if id(x) in self._traced.new_arrays:
            return lambda tensors: x.copy()
        if isinstance(x, Tensor) and x in self._traced.variables.tensors:
            x = given = self._traced.trace.handle(x)
        if not isinstance(x, Tensor) or x._storage.trace is None:
            return lambda tensors: x
        if x in self._gradient_owners:  # the caller sees it grow and be cleared
            return lambda tensors: gradient_of(tensors[self._gradient_owners[x]])
        place = self._outputs.place_of(x)
        return (lambda tensors: tensors[place].item()) if x is not given else (lambda tensors: tensors[place])

    def _point_arguments_at(self, tensors: Sequence[Tensor]) -> None:
        for source, tensor in zip(self._traced.arguments, tensors, strict=True):
            source.tensor = tensor

    def _captured_now(self, successors: Successors) -> list[Tensor]:
        if not successors:
            return self._captured
        for original in successors.keys() & self._traced.trace.captures.keys():
            self._traced.trace.captures[original].tensor = successors[original]
        return [successors.get(x, x) for x in self._captured]

    @property
    def program(self) -> Program:
        return self._traced.program(self._returned)

    def holds(self, arguments: Sequence[Tensor]) -> bool:
        """Whether tracing again would give the same program."""
        if not self.is_settled or (successors := self._traced.variables.successors()) is None:
            return False
        self._captured_now(successors)
        if self._reads_gradients:
            self._point_arguments_at(arguments)
        for owner, name, value in self._traced.watched:
            if getattr(owner, name) != value:
                return False
        for original, type, role in self._roles:
            x = successors.get(original, original)
            if x.type is not type or gradient_role(x) != role:
                return False
        return not any(x._root.is_lent for x in self._folded) and self._traced.python_state.holds()

    def run(self, arguments: list[Tensor]) -> Any:
        tensors = arguments + self._captured_now(self._traced.variables.successors() or {})
        if self._writes:
            self._check_written(tensors)
        if self._reads_gradients:
            self._point_arguments_at(arguments)
        for prelude in self._traced.trace.preludes:
            prelude()
        for number, is_stopped in self._flags:
            arguments[number].stop_gradient = is_stopped
        for number, hook in self._hooks:
            add_hook(tensors[number], hook)
        leaves = {holder.place: Leaf() for holder in self._holders if holder.leaf}
        sources = tensors + [link(leaf, 0) for leaf in leaves.values()]
        versions: Versions = {}
        if self._is_spent:
            self._piece.connect(SpentNode, sources, outputs := self._piece.run(sources))
        else:
            outputs = self._piece.run_on_tape(sources, versions)
        tensors += outputs
        if self._complaints or self._wanting:
            self._heed_flags(tensors)
        self._equip_holders(tensors, leaves)
        self._deliver_gradients(tensors)
        for number, place, is_recorded in self._writes:
            with GradMode(is_recorded):
                replace(tensors[number], tensors[place])
        self._outputs.make_views(tensors)
        for root, place in self._guarded.items() if tape.PACKING.get() is None else ():
            storage = tensors[place]._storage
            versions[root] = storage, storage.version  # after the function's own writes, which its trace has checked
        if self._assigned:
            self._traced.assignments.repeat([recipe(tensors) for recipe in self._assigned])
        if self._cached:
            for x, result in [(x, recipe(tensors)) for x, recipe in self._cached]:
                x._leave_trace(result)
        return rebuild(self._traced.result_outline, [recipe(tensors) for recipe in self._recipes])

    def _heed_flags(self, tensors: Sequence[Tensor]) -> None:
        complain(self._complaints, tensors)
        for place, flag in self._wanting:
            if not tensors[flag]:
                tensors[place]._edge = None

    def _equip_holders(self, tensors: Sequence[Tensor], leaves: dict[int, Leaf]) -> None:
        for place, grad, flag, original in self._holders:
            x = tensors[place]
            if original is None:
                retain_grads(x)
            elif x._edge is not None:
                x._leaf, x._edge = leaves[place], (leaves[place], 0)
                leaves[place].hooks = original.hooks and {0: dict(original.hooks[0])}
            if grad is not None and (flag is None or tensors[flag]):
                leaf_of(x).assign(tensors[grad], False)

    def _check_written(self, tensors: Sequence[Tensor]) -> None:
        for number in self._reshaped:
            self._inputs[number].check_layout(tensors[number])
        if len({x._root for x in tensors}) == len(tensors):
            return
        if any(tensors[n]._overlaps(x) for n, _, _ in self._writes for other, x in enumerate(tensors) if other != n):
            raise UnsupportedError(
                "a compiled function writes to a tensor that shares its elements with another that it uses; "
                "pass one of them, and make the view inside the function"
            )

    def _deliver_gradients(self, tensors: Sequence[Tensor]) -> None:
        edges, seeds = [], []
        for number, source, place in self._gradients:
            x, grad = tensors[number], None if place is None else tensors[place]
            is_absent = (flag := self._gradient_flags[number]) is not None and not tensors[flag]
            grad = None if is_absent else grad
            if source.owns_gradient:
                if (leaf := leaf_of(x)).shown is not None and source.zeroes_old_gradient is not None:
                    leaf.grad = None
                    leaf.assign(None, source.zeroes_old_gradient)
                leaf.assign(grad, source.end.is_zero and not is_absent)
            elif grad is not None and source.shadow._leaf is source.end:
                with GradMode(False):
                    leaf_of(x).accumulate(grad)
            elif grad is not None:  # eager ops made this input, so backward goes on through them
                edges.append(x._gradient_edge)
                seeds.append(grad)
        if edges:
            tape.backward(edges, seeds)

"""Runs a function of users' once, on traced tensors, and notes all that the trace depends on."""

import random
from collections.abc import Callable, Hashable, Iterable, Iterator, MutableSequence, MutableSet, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import Enum
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from newir._generator import get_rng_state
from newir._nest import Outline, flatten, rebuild
from newir._public import default_dtype
from newir._trace_warning import warn
from newir.jit.effects import watching_effects
from newir.jit.holders import random_state
from newir.jit.python_state import PythonState, holds_tensors, is_same, is_traced, traced_among
from newir.jit.running_code import RunningCode
from newir.jit.slots import MISSING, Slot, was_assigned
from newir.jit.variables import Assignments, Variables
from newir.nn.layer.layers import Layer
from newir.ops.io import DATA, FETCH
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.trace import Input, Trace
from newir_core.dispatch.tracer import is_grad_enabled
from newir_core.ir import PARAMETER, STORE, Builder, Program, Scope, TensorType
from newir_core.ir.clone import Cloner, ops_needed_for


def gradient_role(x: Tensor) -> Hashable:
    """What a trace takes for granted about a tensor's gradient."""
    edge = x._gradient_edge
    if edge is None or edge[0] is not x._leaf:
        return edge is not None
    return tuple(edge[0].hooks[0]) if edge[0].hooks else ()


def _settings() -> dict[str, object]:
    with eagerly():  # initializers draw from newir's own stream at once
        draws = random_state(random), random_state(np.random), get_rng_state()
    return {"the random numbers of Python, NumPy or an initializer": draws, "the default dtype": default_dtype()}


def _changed_settings(before: dict[str, object]) -> list[str]:
    return [name for name, setting in _settings().items() if setting != before[name]]


def _listed(names: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(map(str, names)))


def _changes(before: PythonState, after: PythonState) -> list[str]:
    return [*before.changes(), *(slot.name for slot in after.changed_since(before))]


@contextmanager
def _guarding_region(running: RunningCode, roots: Sequence[object]) -> Iterator[None]:
    with running.following(running.users_state(roots)) as before:
        yield
    # A layer's attribute that is given a tensor becomes a result of the region.
    carried = {
        slot.name for slot, _ in before.changed_slots() if isinstance(slot.owner, Layer) and is_traced(slot.read())
    }
    if changed := _listed(name for name in before.changes() if name not in carried):
        warn(f"a branch or a loop changes {changed}, but its Python code runs once, whatever the condition")


@contextmanager
def _guarding_backward(trace: Trace, running: RunningCode, watched: PythonState) -> Iterator[None]:
    """Hooks and a PyLayer's backward pass are traced when a gradient first comes back to the function."""
    before, settings = running.users_state(), _settings()
    with running.following(before), running.following(watched), watching_effects(trace, running):
        yield
    changed = [*_changes(before, running.users_state()), *running.take_libraries_changes()]
    changed = [name for name in changed if name not in before.iterators]
    if changed := changed + _changed_settings(settings):
        advice = "return the tensor from the compiled function, and hook it there"
        warn(f"a hook or a PyLayer changes {_listed(changed)}, but it runs only when it is traced; {advice}")
    if any(was_assigned(x) or source.owns_gradient for x, source in trace.captures.items()):
        warn(
            "a hook or a PyLayer uses a .grad, or a variable that a compiled function assigns to, and finds only what "
            "was there when it was traced; pass it the tensor itself, or hook a result of the compiled function"
        )


def _is_mutable(x: object) -> bool:
    is_steady = isinstance(x, Tensor | Enum | ModuleType) or callable(x) or type(x).__module__.startswith("newir")
    return not is_steady and (isinstance(x, MutableSet | MutableSequence) or hasattr(x, "__dict__"))


class TracedCall:
    """`leaves` and `outline` are those of (args, kwargs). `types` has one for each tensor among them that is an input,
    by position; a tensor without one is captured. `results` and `result_outline` are what the function returned.
    It `is_repeat` if the trace before it, of the same kind of call, was not settled.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        leaves: Sequence[Any],
        outline: Outline,
        types: dict[int, TensorType],
        names: dict[int, str | None],
        shows_cuts: bool = False,
        is_repeat: bool = False,
    ) -> None:
        self.trace = trace = Trace(Program(), gives_values=False)
        trace.shows_cuts = shows_cuts
        sources: dict[Tensor, Input] = {}
        for position, type in types.items():
            name = names.get(position) or f"x{len(sources)}"
            value = trace.builder.create(DATA, (), {"name": name}, [type]).result()
            value.name, sources[leaves[position]] = name, Input(trace, leaves[position], value)
        self.arguments = list(sources.values())
        shadows = [sources[x].shadow if isinstance(x, Tensor) and x in sources else x for x in leaves]
        roots = [function, *(x for x in leaves if not (isinstance(x, Tensor) and x in sources))]
        self._running = running = RunningCode(roots)
        trace.region_guard = partial(_guarding_region, running)
        before, settings, (args, kwargs) = running.users_state(), _settings(), rebuild(outline, shadows)
        set_up: set[str] | None = None if is_repeat else set()
        with Scope(trace.builder):
            try:
                with running.following(before), watching_effects(trace, running, set_up):
                    self.results, self.result_outline = flatten(function(*args, **kwargs))
            finally:
                changed = self._take_assignments(before)
            if trace.refusals:  # the function has caught it, and gone on in a way that it would not have eagerly
                raise trace.refusals[-1]
            for x in filter(is_traced, (*self.results, *self.assignments.leaves)):
                trace.handle(x)  # brings it up to date, or raises if it has leaked from another trace
            self._find_dependencies()
        # The next call may read a tensor that this one has stored away. Tracing once more finds that out, and raises.
        self.is_settled = self.python_state.leaks <= before.leaks and not set_up
        changed += self._take_cached()
        # What it has pushed out of a cache, the next call computes anew.
        self.is_settled &= not self.cached and all(cache.holds() for cache in before.caches)
        # A library that has filled a cache changes nothing the second time. One that counts or draws does.
        assigned = {slot.name for slot in self.assignments.values}
        if in_libraries := [name for name in running.take_libraries_changes() if name not in assigned]:
            changed += in_libraries * is_repeat
            self.is_settled &= is_repeat
        self.new_arrays = {id(x) for x in self.results if isinstance(x, np.ndarray) and not before.reaches(x)}

        now, now_outline = flatten((args, kwargs))
        are_same = now_outline == outline and list(map(id, now)) == list(map(id, shadows))
        leaves_hooks = trace.has_run_backward and any(source.new_hooks for source in trace.inputs.values())
        changed += [*_changed_settings(settings), *["a list or a dict among its arguments"] * (not are_same)]
        changed += ["the hooks of a tensor from outside"] * leaves_hooks
        self._point_out(getattr(function, "__name__", "the function"), changed, before)

    def _take_assignments(self, before: PythonState) -> list[str]:
        """Undo the assignments of tensors, which each run makes instead. Returns the names of what else has changed."""
        earlier = self._running.users_state().changed_since(before)
        for layer, name, old in self.trace.rebound.values():
            earlier.setdefault(Slot(layer, vars(layer), name), old[0] if old else MISSING)
        values = {
            slot: value
            for slot, old in earlier.items()
            if holds_tensors(old if (value := slot.read()) is None else value, self.trace)
        }
        self.assignments = Assignments(values)
        for slot in values:
            slot.write(earlier[slot])
        changed = {slot: old for slot, old in earlier.items() if not is_same(old, slot.read())}
        # A cached property is set once, and is watched from then on like any attribute.
        names = [slot.name for slot, old in changed.items() if not (old is MISSING and slot.is_cached_property)]
        return [*before.changes(), *names]

    def _take_cached(self) -> list[str]:
        """Find the tensors that it has left in caches, for a run to fill in. Returns the caches where that fails."""
        self.cached: dict[Tensor, None] = {}
        spoilt = []
        for cache in self.python_state.caches:
            in_keys, in_results = (traced_among([entry[part] for entry in cache.entries]) for part in (0, 1))
            made = [x for x in in_results if x._storage.trace is self.trace and x not in self.trace.inputs]
            self.cached |= dict.fromkeys(made)
            spoilt += [cache.name] * (bool(in_keys) or len(made) < len(in_results))
        return spoilt

    def _find_dependencies(self) -> None:
        trace = self.trace
        layers = [owner for owner, _ in trace.watched.values() if isinstance(owner, Layer)]
        for layer in layers if is_grad_enabled() else ():
            trace.watch(layer, "_training")  # it decides whether the weights are folded
        # A library's code may name these.
        held = [Slot(x, vars(x), name) for x in layers for name, value in vars(x).items() if was_assigned(value)]
        self.python_state = self._running.whole_state({*self.assignments.values, *held})
        reads = [(owner, name) for (_, name), (owner, _) in trace.watched.items() if isinstance(owner, Tensor)]
        measured, read = ([x for x, name in reads if name == wanted] for wanted in ("type", "_stamp"))
        self.variables = Variables(self.python_state, measured, read)
        for x in (*self.results, *self.assignments.leaves):
            if isinstance(x, Tensor) and x in self.variables.tensors:
                trace.handle(x)  # it is passed on, so it must be an input
        # A layer that has set one of its own attributes has not made this trace stale.
        self.watched = [
            (owner, name, getattr(owner, name) if name == "_revision" else value)
            for (_, name), (owner, value) in trace.watched.items()
            if not isinstance(owner, Tensor)
            or not (owner in self.variables.tensors or (name == "type" and owner in trace.captures))
        ]

    def _point_out(self, name: str, changed: Sequence[str], before: PythonState) -> None:
        if changed:
            warn(f"{name} changes {_listed(changed)}, but its Python code runs only when it is traced")
        if made := _listed(type(x).__name__ for x in self.results if _is_mutable(x) and not before.reaches(x)):
            warn(f"{name} makes its {made} only when it is traced; return lists, tuples, dicts or dataclasses")
        if large := _listed([*before.too_large, *self.python_state.too_large]):
            advice = "make it a tensor, a tuple or a read-only array"
            warn(f"{name} can read {large}, which is too large to watch, so a change to it has no effect; {advice}")
        if compiled := _listed(self.python_state.compiled):
            warn(f"{name} can use {compiled}, which is compiled code whose state is not watched; use it outside")

    def guarding_backward(self) -> AbstractContextManager[None]:
        return _guarding_backward(self.trace, self._running, self.python_state)

    def carried(self) -> dict[Tensor, Tensor]:
        """Each captured tensor whose variable gets another, with that one."""
        pairs: dict[Tensor, Tensor] = {}
        for slot, value in self.assignments.values.items():
            olds, news = flatten(slot.read())[0], flatten(value)[0]
            pairs |= {x: y for x, y in zip(olds, news, strict=False) if isinstance(x, Tensor) and isinstance(y, Tensor)}
        return {old: new for old, new in pairs.items() if old in self.trace.captures}

    def program(self, outputs: Sequence[Tensor]) -> Program:
        """A program of its own, which stores what the function writes into captured tensors, or assigns."""
        trace, program = self.trace, Program()
        carried = {trace.handle(old): trace.handle(new) for old, new in self.carried().items() if old.type is new.type}
        stores = {x.shadow._name: x.shadow._value for x in trace.captures.values() if x.is_written}
        stores |= {old._name: new._value for old, new in carried.items()}
        results = [trace.handle(x)._value for x in outputs]
        cloner, inputs = Cloner(program.body), [source.value for source in self.arguments]
        for op in ops_needed_for(trace.program, [*inputs, *results, *stores.values()]):
            copy = cloner.copy(op)
            if op.name == DATA:
                copy.result().name = op.attr("name")
            elif op.name == PARAMETER and (name := op.attr("name")) in trace.program.parameters.tensors:
                program.parameters.follow(name, trace.program.parameters.tensors[name])
            elif op.name == PARAMETER:
                program.parameters.adopt(name, trace.program.parameters[name])
        builder = Builder(program.body)
        for name, value in stores.items():
            if name in program.parameters:
                builder.create(STORE, [cloner.values[value]], {"name": name})
        for number, value in enumerate(results):
            builder.create(FETCH, [cloner.values[value]], {"name": f"output_{number}"})
        return program

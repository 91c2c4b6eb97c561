"""Runs a function of users' once, on traced tensors, and notes all that the trace depends on."""

import random
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from newir._generator import get_rng_state
from newir._nest import Outline, flatten, rebuild
from newir.jit.python_state import PythonState, is_traced, random_state
from newir.nn.layer.layers import Layer
from newir.ops.io import DATA, FETCH
from newir_core.dispatch.state import eagerly, handle, replace
from newir_core.dispatch.tensor import Tensor, copy_of
from newir_core.dispatch.trace import Input, Trace
from newir_core.dispatch.tracer import is_grad_enabled
from newir_core.ir import PARAMETER, STORE, Builder, Program, Scope, TensorType
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.ir.origin import caller_origin


class TraceWarning(UserWarning):
    """A compiled function may not do what the eager one does."""


def warn(message: str) -> None:
    origin = caller_origin()
    warnings.warn_explicit(message, TraceWarning, origin.file, origin.line)


def gradient_role(x: Tensor) -> Hashable:
    """What a trace takes for granted about a tensor's gradient."""
    edge = x._gradient_edge
    if edge is None or edge[0] is not x._leaf:
        return edge is not None
    return tuple(edge[0].hooks[0]) if edge[0].hooks else ()


def _random_states() -> tuple[Any, ...]:
    with eagerly():  # initializers draw from newir's own stream at once
        return random_state(random), random_state(np.random), get_rng_state()


@contextmanager
def _guarding_region(roots: Sequence[object]) -> Iterator[None]:
    before = PythonState(roots)
    yield
    if changed := ", ".join(dict.fromkeys(map(str, before.changes()))):
        warn(f"a branch or a loop changes {changed}, but its Python code runs once, whatever the condition")


class TracedCall:
    """`leaves` and `outline` are those of (args, kwargs). `types` has one for each tensor among them that is an input,
    by position; a tensor without one is captured. `results` and `result_outline` are what the function returned.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        leaves: Sequence[Any],
        outline: Outline,
        types: dict[int, TensorType],
        names: dict[int, str | None],
        shows_cuts: bool = False,
    ) -> None:
        self.trace = trace = Trace(Program(), gives_values=False)
        trace.shows_cuts, trace.region_guard = shows_cuts, _guarding_region
        sources: dict[Tensor, Input] = {}
        for position, type in types.items():
            name = names.get(position) or f"x{len(sources)}"
            value = trace.builder.create(DATA, (), {"name": name}, [type]).result()
            value.name, sources[leaves[position]] = name, Input(trace, leaves[position], value)
        self.arguments = list(sources.values())
        shadows = [sources[x].shadow if isinstance(x, Tensor) and x in sources else x for x in leaves]
        roots = [function, *(x for x in leaves if not isinstance(x, Tensor))]
        before, draws, (args, kwargs) = PythonState(roots), _random_states(), rebuild(outline, shadows)
        with Scope(trace.builder):
            try:
                self.results, self.result_outline = flatten(function(*args, **kwargs))
            finally:
                rebound = [(old, put_back()) for old, put_back in trace.rebound.values()]
            if trace.refusals:  # the function has caught it, and gone on in a way that it would not have eagerly
                raise trace.refusals[-1]
            self._carry_over([*rebound, *self._put_back_variables(before)])
            for x in self.results:
                if isinstance(x, Tensor) and x._storage.trace not in (None, trace):
                    trace.handle(x)  # raises, since it has leaked from another trace
        changed = before.changes()
        changed += ["the random numbers of Python, NumPy or an initializer"] * (draws != _random_states())
        now, now_outline = flatten((args, kwargs))
        changed += ["a list or a dict among its arguments"] * (list(map(id, now)) != list(map(id, shadows)))
        if changed or now_outline != outline:
            name, what = getattr(function, "__name__", "the function"), ", ".join(dict.fromkeys(map(str, changed)))
            warn(f"{name} changes {what or 'an argument'}, but its Python code runs only when it is traced")
        self.python_state = PythonState(roots)
        # The next call may read a tensor that this one has stored away. Tracing once more finds that out, and raises.
        self.is_settled = self.python_state.leaks <= before.leaks
        for owner, _ in list(trace.watched.values()) if is_grad_enabled() else ():
            if isinstance(owner, Layer):  # its mode decides whether its weights are folded
                trace.watch(owner, "_training")
        # A layer that has set one of its own attributes has not made this trace stale.
        self.watched = [
            (owner, name, getattr(owner, name) if name == "_revision" else value)
            for (_, name), (owner, value) in trace.watched.items()
        ]

    def _put_back_variables(self, before: PythonState) -> Iterator[tuple[Tensor, Tensor]]:
        """Each tensor whose variable now holds a traced one, with that one."""
        for slot, old in before.changed_slots():
            if is_traced(new := slot.read()) and isinstance(old, Tensor) and old in self.trace.captures:
                slot.write(old)
                yield old, new

    def _carry_over(self, rebound: Sequence[tuple[Tensor, Any]]) -> None:
        """`self.mean = 0.9 * self.mean + ...` becomes a write in place, after all that reads the old one."""
        olds = {old for old, _ in rebound}
        self.results = [x.clone() if isinstance(x, Tensor) and x in olds else x for x in self.results]
        for old, new in [(old, copy_of(handle(new))) for old, new in rebound if new is not old]:
            replace(old, new)

    def program(self, outputs: Sequence[Tensor]) -> Program:
        """A program of its own, which stores what the function writes into captured tensors."""
        trace, program = self.trace, Program()
        stores = {x.shadow._name: x.shadow._value for x in trace.captures.values() if x.is_written}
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

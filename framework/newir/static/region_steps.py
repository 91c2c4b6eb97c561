"""Runs the branches and loops of a compiled program. The host decides, and each region is a plan of its own."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from newir.device.places import target_for
from newir.ops.regions import IF, WHILE, WHILE_GRAD
from newir.passes.regions import RegionTracer, branch, loop, loop_backward
from newir.static.executable import ON_REFERENCE, Executable
from newir_cinn.prim import Array
from newir_cinn.targets.cpu.target import Target
from newir_core.ir.parameters import Parameters
from newir_core.ir.parser import parse_unverified
from newir_core.runtime.cuda.array import DeviceArray
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.pool import thread_count

_MAX_REGIONS = 256

Runner: TypeAlias = Callable[..., list[Array]]


@lru_cache(_MAX_REGIONS)
def _executable(text: str, target: Target, device: Device | None) -> Executable:
    trace = RegionTracer(parse_unverified(text), text)  # its types may be stated for other sizes
    return Executable(trace, trace.types, Parameters(), target, device)


def _runner(text: str, sizes: Sequence[int], condition: Any) -> Runner:
    """It runs where the condition is."""
    device = condition.device if isinstance(condition, DeviceArray) else None
    executable, threads = _executable(text, target_for(device), device), thread_count()
    size_arrays = [np.empty((0, size), bool) for size in sizes]
    if ON_REFERENCE.get():
        return lambda *arrays: executable.run_reference([*size_arrays, *arrays])
    return lambda *arrays: executable.run([*size_arrays, *arrays], threads)


def _branch(regions: Sequence[Runner], result_count: int, condition: Array, *operands: Array) -> Sequence[Array]:
    return regions[0 if condition else 1](*operands)


def _loop(regions: Sequence[Runner], result_count: int, condition: Array, *operands: Array) -> Sequence[Array]:
    (turn,), state = regions, list(operands)
    while condition:
        condition, *state[:result_count] = turn(*state)
    return state[:result_count]


def _loop_backward(regions: Sequence[Runner], result_count: int, condition: Array, *operands: Array) -> Sequence[Array]:
    turn, turn_back = regions
    state, grads, stack = list(operands[:-result_count]), list(operands[-result_count:]), []
    while condition:
        stack.append(state)
        condition, *carried = turn(*state)
        state = carried + state[len(carried) :]
    while stack:
        grads = turn_back(*stack.pop(), *grads)
    return grads


# How each op runs its regions.
CONTROLS = {IF: _branch, WHILE: _loop, WHILE_GRAD: _loop_backward}


def _step(
    name: str, *operands: Array, programs: Sequence[str], sizes: Sequence[int], dtypes: Sequence[Any], **_: Any
) -> tuple[Array, ...]:
    return tuple(CONTROLS[name]([_runner(text, sizes, operands[0]) for text in programs], len(dtypes), *operands))


def define_references() -> None:
    branch.define_reference(partial(_step, IF))
    loop.define_reference(partial(_step, WHILE))
    loop_backward.define_reference(partial(_step, WHILE_GRAD))
    branch.stays_on_device = loop.stays_on_device = loop_backward.stays_on_device = True

"""Runs the branches and loops of a compiled program. The host decides, and each region is a plan of its own."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from newir.device.places import target_for
from newir.ops.io import DATA, FETCH
from newir.passes.regions import branch, loop, loop_backward
from newir.static.executable import ON_REFERENCE, Executable
from newir_cinn.prim import Array
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import Builder, Program, TensorType
from newir_core.ir.clone import copy_part, readable_type
from newir_core.ir.parameters import Parameters
from newir_core.ir.parser import parse_unverified
from newir_core.runtime.cuda.array import DeviceArray
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.pool import thread_count

_MAX_REGIONS = 256


@lru_cache(_MAX_REGIONS)
def _executable(text: str, target: Target, device: Device | None) -> Executable:
    region = parse_unverified(text)  # its types may be stated for other sizes, and are inferred again below
    inputs = [op.result() for op in region.ops if op.name == DATA]
    outputs = [op.operand(0) for op in region.ops if op.name == FETCH]
    ops = [op for op in region.ops if op.name not in (DATA, FETCH)]

    def trace(types: Sequence[TensorType]) -> Program:
        program = Program()
        builder = Builder(program.body)
        operands = [builder.create(DATA, (), {"name": str(n)}, [type]).result() for n, type in enumerate(types)]
        for number, result in enumerate(copy_part(program.body, ops, inputs, operands, outputs)):
            builder.create(FETCH, [result], {"name": str(number)})
        return program

    return Executable(trace, [readable_type(x.type) for x in inputs], Parameters(), target, device)


def _runner(text: str, sizes: Sequence[int], condition: Any) -> Callable[..., list[Array]]:
    """It runs where the condition is."""
    device = condition.device if isinstance(condition, DeviceArray) else None
    executable, threads = _executable(text, target_for(device), device), thread_count()
    size_arrays = [np.empty((0, size), bool) for size in sizes]
    if ON_REFERENCE.get():
        return lambda *arrays: executable.run_reference([*size_arrays, *arrays])
    return lambda *arrays: executable.run([*size_arrays, *arrays], threads)


def _branch(condition: Array, *operands: Array, programs: Sequence[str], sizes: Sequence[int], **_: Any) -> Any:
    return tuple(_runner(programs[0 if condition else 1], sizes, condition)(*operands))


def _loop(
    condition: Array, *operands: Array, programs: Sequence[str], sizes: Sequence[int], dtypes: Sequence[Any], **_: Any
) -> Any:
    turn, state = _runner(programs[0], sizes, condition), list(operands)
    while condition:
        condition, *state[: len(dtypes)] = turn(*state)
    return tuple(state[: len(dtypes)])


def _loop_backward(
    condition: Array, *operands: Array, programs: Sequence[str], sizes: Sequence[int], dtypes: Sequence[Any], **_: Any
) -> Any:
    turn, turn_back = (_runner(program, sizes, condition) for program in programs)
    state, grads, stack = list(operands[: -len(dtypes)]), list(operands[-len(dtypes) :]), []
    while condition:
        stack.append(state)
        condition, *carried = turn(*state)
        state = carried + state[len(carried) :]
    while stack:
        grads = turn_back(*stack.pop(), *grads)
    return tuple(grads)


def define_references() -> None:
    branch.define_reference(_branch)
    loop.define_reference(_loop)
    loop_backward.define_reference(_loop_backward)
    branch.stays_on_device = loop.stays_on_device = loop_backward.stays_on_device = True

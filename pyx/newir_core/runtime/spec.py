"""What a plan is made of. It is plain data, so that it can be cached on disk.

Every size is a slot: the number of the instruction in `PlanSpec.sizes` that computes it.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple


class SizeOp(IntEnum):
    SYMBOL = 0  # read off an input, or off a host step's result
    CONSTANT = 1
    ADD = 2
    MULTIPLY = 3
    FLOOR_DIVIDE = 4
    MINIMUM = 5
    MAXIMUM = 6


class Storage(IntEnum):
    INPUT = 0
    CONSTANT = 1
    ARENA = 2
    FRESH = 3  # allocated for each run: an output, or a buffer whose size depends on data
    HOST = 4  # returned by a host step


class Buffer(NamedTuple):
    storage: int
    dtype: str
    dims: list[int]
    first_step: int
    last_step: int


class View(NamedTuple):
    buffer: int
    dims: list[int]


class Check(NamedTuple):
    """A guard. It is checked after the host step `step`, or with -1 before anything runs."""

    left: int
    relation: str
    right: int
    step: int


class KernelStep(NamedTuple):
    label: str
    kernel: str
    buffers: list[int]
    sizes: list[int]
    tasks: int
    work: int
    flops: int = -1  # for profiles; -1 if they are not counted


class DeviceKernel(NamedTuple):
    """GPU code. It takes a step's buffers and then its sizes, and runs in one block of `threads` for each task."""

    name: str
    source: str
    cubin: bytes
    threads: int


class HostStep(NamedTuple):
    """A primitive that runs on its reference. `attrs` is JSON, where a size is {"slot": n}.

    A step with an `alarm` has no results and only raises. It may be skipped while that buffer, which is in the arena
    until the plan ends, holds False.
    """

    label: str
    primitive: str
    attrs: dict[str, Any]
    operands: list[View]
    results: list[int]
    alarm: int = -1
    elements: int = -1  # that it reads and writes, which say whether it may take long
    dtypes: Sequence[str] = ()  # of its results


class OwnResults(list[Any]):
    """A host step's results, if they have their dtypes, are contiguous and share no memory. The plan copies others."""


class PlanSpec(NamedTuple):
    """The inputs are the first buffers, and the constants follow them."""

    sizes: list[tuple[int, int, int]]
    checks: list[Check]
    buffers: list[Buffer]
    steps: list[KernelStep | HostStep]
    outputs: list[View]


def spent_after(spec: PlanSpec) -> dict[int, list[int]]:
    """By step, the buffers of one run, outside the arena, that it is the last to use. No output is among them."""
    spent: dict[int, list[int]] = {}
    outputs = {view.buffer for view in spec.outputs}
    for number, buffer in enumerate(spec.buffers):
        is_spent = buffer.last_step < len(spec.steps) and number not in outputs
        if buffer.storage in (Storage.FRESH, Storage.HOST) and is_spent:
            spent.setdefault(buffer.last_step, []).append(number)
    return spent

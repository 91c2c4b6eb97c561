"""Runs a plan on a GPU. The host waits only where a host step needs values."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newir_core.runtime.cuda.array import DeviceArray
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.segment import Segment
from newir_core.runtime.sizing import Sizing
from newir_core.runtime.spec import HostStep, PlanSpec, Storage, View, spent_after
from newir_core.utils.errors import Error, ShapeError
from newir_core.utils.lru import LruCache

ALIGNMENT, INPUT_ALIGNMENT = 256, 16
_MAX_SHAPES = 64

AnyArray = NDArray[Any] | DeviceArray
Shape = tuple[int, ...]


class Stage(NamedTuple):
    """The plan up to its next host step, for the shapes that are known by then."""

    slots: list[int]
    segment: Segment
    fresh: list[tuple[int, Shape, np.dtype[Any]]]
    in_arena: list[tuple[int, int]]
    arena_bytes: int


class DevicePlan:
    """`kernels` maps each kernel's key to a `DeviceKernel`, or to a function that queues a library's."""

    rerun: Callable[[list[Any], int], list[Any] | None] | None = None  # as a CPU's plan has

    def __init__(
        self,
        spec: PlanSpec,
        kernels: Mapping[str, Any],
        constants: Sequence[NDArray[Any]],
        call_host: Callable[[HostStep, list[Any], Sequence[int]], Sequence[AnyArray]],
        device: Device,
    ) -> None:
        self.spec, self.kernels, self.device, self._call_host = spec, kernels, device, call_host
        self._sizing, self._dtypes = Sizing(spec, ALIGNMENT), [np.dtype(buffer.dtype) for buffer in spec.buffers]
        self._input_count = sum(buffer.storage == Storage.INPUT for buffer in spec.buffers)
        self._constants = dict(enumerate(map(device.upload, constants), self._input_count))
        waits = [n for n, step in enumerate(spec.steps) if isinstance(step, HostStep) and step.alarm < 0]
        self._ends = [*waits, len(spec.steps)]
        self._spent: list[list[int]] = [[] for _ in self._ends]  # by stage
        for step, buffers in spent_after(spec).items():
            self._spent[bisect_left(self._ends, step)] += buffers
        self._stages: LruCache[Stage | None] = LruCache(_MAX_SHAPES * len(self._ends))

    def _stage(self, number: int, shapes: dict[int, Shape]) -> Stage | None:
        def prepare() -> Stage | None:
            begin, end = self._ends[number - 1] + 1 if number else 0, self._ends[number]
            measures = self._sizing.measure(shapes, begin - 1)
            if measures is None:
                return None
            (slots, offsets, extent), buffers = measures, list(enumerate(self.spec.buffers))
            fresh = [
                (n, tuple(slots[dim] for dim in buffer.dims), self._dtypes[n])
                for n, buffer in buffers
                if buffer.storage == Storage.FRESH and begin <= buffer.first_step < end
            ]
            in_arena = [(n, offsets[n]) for n, buffer in buffers if buffer.storage == Storage.ARENA]
            return Stage(
                slots, Segment(self.device, self.spec, range(begin, end), self.kernels, slots), fresh, in_arena, extent
            )

        return self._stages.get((number, *shapes.values()), prepare)

    def _first_stage(self, inputs: Sequence[AnyArray]) -> Stage | None:
        if [x.dtype for x in inputs] != self._dtypes[: self._input_count]:
            return None
        return self._stage(0, {number: x.shape for number, x in enumerate(inputs)})

    def launcher(self, inputs: Sequence[AnyArray]) -> "DeviceLauncher | None":
        """A launcher for inputs of these types and shapes, or None if they fail a guard."""
        stage = self._first_stage(inputs)
        return stage and DeviceLauncher(self, stage, self._constants, len(self._ends) == 1)

    def _resident(self, array: AnyArray) -> DeviceArray:
        if not isinstance(array, DeviceArray):
            return self.device.upload(array)
        if array.device is not self.device:
            return self.device.upload(array.to_host())
        return array.copy() if array.address % INPUT_ALIGNMENT else array

    def run(self, inputs: Sequence[AnyArray], threads: int = 1) -> list[DeviceArray] | None:
        """The outputs, which are the caller's to keep. None if the inputs' types or shapes fail a guard."""
        if (stage := self._first_stage(inputs)) is None:
            return None
        arrays = dict(enumerate(map(self._resident, inputs)))
        shapes = {number: array.shape for number, array in arrays.items()}
        arrays |= self._constants
        addresses = [arrays[n].address if n in arrays else 0 for n in range(len(self.spec.buffers))]
        arena = self.device.allocate(stage.arena_bytes)
        for buffer, offset in stage.in_arena:
            addresses[buffer] = arena.address + offset

        def view_of(view: View, slots: Sequence[int]) -> DeviceArray:
            memory = arrays[view.buffer].memory if view.buffer in arrays else arena
            shape = tuple(slots[dim] for dim in view.dims)
            return DeviceArray(memory, addresses[view.buffer], shape, self._dtypes[view.buffer])

        for number, end in enumerate(self._ends):
            for buffer, shape, dtype in stage.fresh:
                arrays[buffer] = self.device.empty(shape, dtype)
                addresses[buffer] = arrays[buffer].address
            stage.segment.run(addresses)
            if end < len(self.spec.steps) and isinstance(step := self.spec.steps[end], HostStep):
                results = self._host_step(step, [view_of(view, stage.slots) for view in step.operands], stage.slots)
                for buffer, result in zip(step.results, results, strict=True):
                    arrays[buffer], addresses[buffer], shapes[buffer] = result, result.address, result.shape
                if (stage := self._stage(number + 1, shapes)) is None:
                    if self.rerun and (redone := self.rerun([*inputs], threads)) is not None:
                        return redone
                    found = [x.shape for x in results]
                    raise ShapeError(f"the shapes {found} of {step.primitive}'s results do not suit a later op")
            for buffer in self._spent[number]:
                del arrays[buffer]
        outputs, taken = [], set()
        for view in self.spec.outputs:
            is_own = (
                self.spec.buffers[view.buffer].storage in (Storage.FRESH, Storage.HOST) and view.buffer not in taken
            )
            outputs.append(view_of(view, stage.slots) if is_own else view_of(view, stage.slots).copy())
            taken.add(view.buffer)
        return outputs

    def _host_step(self, step: HostStep, operands: list[DeviceArray], slots: Sequence[int]) -> list[DeviceArray]:
        try:
            results = self._call_host(step, operands, slots)
        except Error as error:
            error.op_name = step.primitive
            raise
        # A result on the GPU is copied, because it may be an operand in the arena.
        return [
            x.copy() if isinstance(x, DeviceArray) else self.device.upload(np.asarray(x, self._dtypes[buffer]))
            for buffer, x in zip(step.results, results, strict=True)
        ]


class DeviceLauncher:
    """A plan for inputs of one shape. If it `is_direct`, a call only fills in addresses, and else it needs `plan.run`.

    `shapes` are the outputs', and `sources` the buffers that hold them.
    """

    def __init__(self, plan: DevicePlan, stage: Stage, constants: Mapping[int, DeviceArray], never_waits: bool) -> None:
        spec, self.plan, self._stage = plan.spec, plan, stage
        self.sources = [view.buffer for view in spec.outputs]
        self.shapes = [tuple(stage.slots[dim] for dim in view.dims) for view in spec.outputs]
        self.addresses = [constants[n].address if n in constants else 0 for n in range(len(spec.buffers))]
        self.is_direct = never_waits and constants.keys().isdisjoint(self.sources)

    def run(self, addresses: list[int]) -> None:
        """`addresses` is a copy of its own, in which the caller has filled those of the inputs and outputs."""
        if self._stage.in_arena:
            arena = self.plan.device.allocate(self._stage.arena_bytes)
            for buffer, offset in self._stage.in_arena:
                addresses[buffer] = arena.address + offset
        self._stage.segment.run(addresses)

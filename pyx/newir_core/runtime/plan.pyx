# cython: boundscheck=False, wraparound=False
"""Runs a plan. For a new shape it only evaluates sizes, checks guards and places buffers in the arena."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uintptr_t

from newir_core.runtime.memory cimport allocate, array_over
from newir_core.runtime.pool cimport PARALLEL_WORK, Kernel, launch, start_workers

from time import perf_counter

import numpy as np

from newir_core.runtime.launcher import Launcher
from newir_core.runtime.spec import HostStep, Storage
from newir_core.utils.errors import Error, ShapeError
from newir_core.utils.profiler import Event, active_profile

cnp.import_array()

cdef extern from *:
    bint __builtin_mul_overflow(int64_t, int64_t, int64_t*)
    bint __builtin_add_overflow(int64_t, int64_t, int64_t*)

cdef enum:
    ALIGNMENT = 64

cdef enum:  # as in spec.SizeOp
    SYMBOL, CONSTANT, ADD, MULTIPLY, FLOOR_DIVIDE, MINIMUM, MAXIMUM

cdef enum:  # the head of a kernel's record in `Plan.launches`; its buffers and sizes follow
    ADDRESS, TASKS, WORK, BUFFER_COUNT, SIZE_COUNT, HEAD


def aligned_bytes(Py_ssize_t size):
    """Uninitialised memory that starts on a cache line."""
    return array_over(allocate(size), 0, np.dtype(np.uint8), (size,), None)


cdef int64_t[::1] integers(values):
    return np.array([*values, 0], np.int64)  # the spare one keeps it addressable when it is empty


@cython.final
cdef class Frame:
    """The memory of one run. Concurrent runs each take their own."""

    cdef int64_t[::1] slots, addresses, offsets, arguments
    cdef cnp.ndarray arena
    cdef bint placed


@cython.final
cdef class BufferInfo:
    cdef int64_t[::1] dims
    cdef Py_ssize_t number, rank, first_step, last_step, itemsize
    cdef cnp.dtype dtype

    def __cinit__(self, number, buffer):
        self.number, self.dims, self.rank = number, integers(buffer.dims), len(buffer.dims)
        self.first_step, self.last_step = buffer.first_step, buffer.last_step
        self.dtype = np.dtype(buffer.dtype)
        self.itemsize = self.dtype.itemsize

    cdef tuple shape(self, Frame frame):
        return tuple([frame.slots[self.dims[axis]] for axis in range(self.rank)])

    cdef int64_t size(self, Frame frame) except -1:
        cdef int64_t size = self.itemsize
        for axis in range(self.rank):
            if __builtin_mul_overflow(size, frame.slots[self.dims[axis]], &size) or size >> 56:
                raise ShapeError(f"a tensor of shape {list(self.shape(frame))} is too large")
        return size

    cdef cnp.ndarray new_array(self, Frame frame):
        return array_over(allocate(self.size(frame)), 0, self.dtype, self.shape(frame), None)

    cdef bint matches(self, Frame frame, cnp.ndarray array):
        for axis in range(self.rank):
            if frame.slots[self.dims[axis]] != cnp.PyArray_DIM(array, axis):
                return False
        return True


@cython.final
cdef class Segment:
    """A run of kernels with no Python between them, and the host step that follows it, if any."""

    cdef Py_ssize_t begin, end
    cdef list fresh, checks
    cdef object host_step


@cython.final
cdef class Plan:
    """`kernels` maps each kernel's key to an object with an `address`, and `call_host` runs a host step."""

    cdef readonly object spec, kernels
    cdef int64_t[::1] code, launches, launch_starts
    cdef Py_ssize_t slot_count, widest_launch
    cdef list buffers, inputs, in_arena, checks, segments, arrays, outputs, idle_frames
    cdef object call_host

    def __init__(self, spec, kernels, constants, call_host):
        self.spec, self.kernels, self.call_host, self.idle_frames = spec, kernels, call_host, []
        self.code = integers([number for instruction in spec.sizes for number in instruction])
        self.slot_count = len(spec.sizes)
        self.buffers = [BufferInfo(number, buffer) for number, buffer in enumerate(spec.buffers)]
        self.inputs, self.in_arena = self.stored_in(Storage.INPUT), self.stored_in(Storage.ARENA)
        self.arrays = [None] * len(self.buffers)
        self.arrays[len(self.inputs):len(self.inputs) + len(constants)] = constants
        self.checks = [check for check in spec.checks if check.step < 0]
        self.outputs = []
        taken = set()
        for view in spec.outputs:
            owned = spec.buffers[view.buffer].storage in (Storage.FRESH, Storage.HOST) and view.buffer not in taken
            self.outputs.append((view, owned))
            taken.add(view.buffer)
        self.encode_launches()
        self.split_into_segments()

    cdef list stored_in(self, storage):
        return [info for info, buffer in zip(self.buffers, self.spec.buffers) if buffer.storage == storage]

    cdef encode_launches(self):
        records, starts = [], []
        for step in self.spec.steps:
            starts.append(len(records))
            if not isinstance(step, HostStep):
                records += [self.kernels[step.kernel].address, step.tasks, step.work]
                records += [len(step.buffers), len(step.sizes), *step.buffers, *step.sizes]
                self.widest_launch = max(self.widest_launch, len(step.buffers) + len(step.sizes))
        self.launches, self.launch_starts = integers(records), integers(starts)

    cdef split_into_segments(self):
        cdef Segment segment
        cdef BufferInfo info
        steps, fresh = self.spec.steps, self.stored_in(Storage.FRESH)
        self.segments, begin = [], 0
        for end in [*[number for number, step in enumerate(steps) if isinstance(step, HostStep)], len(steps)]:
            segment = Segment()
            segment.begin, segment.end, segment.host_step = begin, end, steps[end] if end < len(steps) else None
            segment.fresh = [info for info in fresh if begin <= info.first_step < end]
            segment.checks = [check for check in self.spec.checks if check.step == end]
            self.segments.append(segment)
            begin = end + 1

    cdef Frame new_frame(self):
        cdef Frame frame = Frame()
        frame.slots, frame.arguments = integers([0] * self.slot_count), integers([0] * self.widest_launch)
        frame.offsets = integers([0] * len(self.buffers))
        frame.addresses = integers([0 if array is None else array.ctypes.data for array in self.arrays])
        frame.arena = aligned_bytes(0)
        return frame

    cdef bint bind(self, Frame frame, BufferInfo info, cnp.ndarray array):
        """Read the symbols in a buffer's shape off its array. Returns whether any changed."""
        cdef bint changed = False
        cdef int64_t slot
        frame.addresses[info.number] = <uintptr_t>cnp.PyArray_DATA(array)
        for axis in range(info.rank):
            slot = info.dims[axis]
            if self.code[3 * slot] == SYMBOL and frame.slots[slot] != cnp.PyArray_DIM(array, axis):
                frame.slots[slot], changed = cnp.PyArray_DIM(array, axis), True
        return changed

    cdef evaluate_sizes(self, Frame frame):
        cdef int64_t* slots = &frame.slots[0]
        cdef int64_t operation, a, b
        cdef Py_ssize_t slot
        cdef bint overflow = False
        for slot in range(self.slot_count):
            operation, a, b = self.code[3 * slot], self.code[3 * slot + 1], self.code[3 * slot + 2]
            if operation == CONSTANT:
                slots[slot] = a
            elif operation == ADD:
                overflow |= __builtin_add_overflow(slots[a], slots[b], &slots[slot])
            elif operation == MULTIPLY:
                overflow |= __builtin_mul_overflow(slots[a], slots[b], &slots[slot])
            elif operation == FLOOR_DIVIDE:
                slots[slot] = slots[a] // slots[b] if slots[b] else 0
            elif operation == MINIMUM:
                slots[slot] = min(slots[a], slots[b])
            elif operation == MAXIMUM:
                slots[slot] = max(slots[a], slots[b])
        if overflow:
            raise ShapeError("a size does not fit in 64 bits")

    cdef failed_check(self, Frame frame, list checks):
        for check in checks:
            left, right = frame.slots[<Py_ssize_t>check.left], frame.slots[<Py_ssize_t>check.right]
            if left < right or (left > right and check.relation == "=="):
                return f"{left} {check.relation} {right}"

    cdef int64_t lay_out_arena(self, Frame frame) except -1:
        """First fit, in the order of the steps, which keeps reusing the memory that is warm. Returns the extent."""
        cdef BufferInfo info
        cdef int64_t offset, size, extent = 0
        cdef Py_ssize_t position
        cdef list live = []  # (start, end, last step), by start
        for info in self.in_arena:
            live = [entry for entry in live if entry[2] >= info.first_step]
            size = (info.size(frame) + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
            offset = position = 0
            for start, end, _ in live:
                if start - offset >= size:
                    break
                offset, position = end, position + 1
            live.insert(position, (offset, offset + size, info.last_step))
            frame.offsets[info.number], extent = offset, max(extent, offset + size)
        return extent

    cdef place_buffers(self, Frame frame):
        cdef BufferInfo info
        cdef int64_t extent = self.lay_out_arena(frame)
        if not extent <= len(frame.arena) <= 8 * extent + (64 << 20):
            frame.arena = aligned_bytes(extent)
        for info in self.in_arena:
            frame.addresses[info.number] = <uintptr_t>cnp.PyArray_DATA(frame.arena) + frame.offsets[info.number]

    cdef bint fits(self, Frame frame, list arrays) except -1:
        cdef BufferInfo info
        cdef cnp.ndarray array
        for info in self.inputs:
            array = arrays[info.number]
            if cnp.PyArray_NDIM(array) != info.rank or not cnp.PyArray_EquivTypes(array.descr, info.dtype):
                return False
            if self.bind(frame, info, array):
                frame.placed = False
        if not frame.placed:
            self.evaluate_sizes(frame)
        for info in self.inputs:
            if not info.matches(frame, arrays[info.number]):
                return False
        return frame.placed or not self.failed_check(frame, self.checks)

    def launcher(self, list inputs):
        """A launcher for inputs of these arrays' types and shapes, or None if they fail a guard."""
        cdef Frame frame = self.new_frame()
        cdef BufferInfo info
        addresses = list(frame.addresses)
        if len(inputs) != len(self.inputs) or not self.fits(frame, inputs):
            return None
        for info in self.stored_in(Storage.FRESH):
            info.size(frame)  # refuses one that is too large
        extent = self.lay_out_arena(frame)
        return Launcher(self, list(frame.slots), addresses, list(frame.offsets), extent)

    cdef void run_kernels(self, Frame frame, Py_ssize_t begin, Py_ssize_t end, int threads) noexcept nogil:
        cdef int64_t* record
        cdef int64_t* arguments = &frame.arguments[0]
        cdef Py_ssize_t step, position, buffer_count
        for step in range(begin, end):
            record = &self.launches[self.launch_starts[step]]
            buffer_count = record[BUFFER_COUNT]
            for position in range(buffer_count):
                arguments[position] = frame.addresses[record[HEAD + position]]
            for position in range(buffer_count, buffer_count + record[SIZE_COUNT]):
                arguments[position] = frame.slots[record[HEAD + position]]
            launch(
                <Kernel>record[ADDRESS],
                <void**>arguments,
                arguments + buffer_count,
                frame.slots[record[TASKS]],
                threads if frame.slots[record[WORK]] >= PARALLEL_WORK else 1,
            )

    cdef profile_kernels(self, Frame frame, Segment segment, int threads, list events):
        cdef Py_ssize_t step
        for step in range(segment.begin, segment.end):
            start = perf_counter()
            with nogil:
                self.run_kernels(frame, step, step + 1, threads)
            events.append(Event("kernel", self.spec.steps[step].label, perf_counter() - start))

    cdef view(self, Frame frame, list arrays, view):
        cdef BufferInfo info = self.buffers[view.buffer]
        array = arrays[info.number]
        if array is None:
            start = frame.offsets[info.number]
            array = frame.arena[start:start + info.size(frame)].view(info.dtype)
        return array.reshape([frame.slots[<Py_ssize_t>slot] for slot in view.dims])

    cdef run_host_step(self, Frame frame, Segment segment, list arrays):
        cdef BufferInfo info
        step = segment.host_step
        if step.alarm >= 0 and not (<char*><uintptr_t>frame.addresses[<Py_ssize_t>step.alarm])[0]:
            return
        operands = [self.view(frame, arrays, view) for view in step.operands]
        try:
            results = self.call_host(step, operands, frame.slots)
        except Error as error:
            error.op_name = step.primitive
            raise
        for number, result in zip(step.results, results, strict=True):
            info = self.buffers[number]
            # A copy, because a reference may return a view of the arena.
            arrays[number] = np.array(result, info.dtype, order="C")
            if arrays[number].ndim != info.rank:
                raise ShapeError(f"{step.primitive} returned {arrays[number].ndim} dimensions, not {info.rank}")
            if self.bind(frame, info, arrays[number]):
                self.evaluate_sizes(frame)
            if not info.matches(frame, arrays[number]):
                raise ShapeError(f"{step.primitive} returned shape {arrays[number].shape}, not {info.shape(frame)}")
        failed = self.failed_check(frame, segment.checks)
        if failed:
            raise ShapeError(f"the size of {step.primitive}'s result does not suit a later op, which needs {failed}")

    def run(self, list inputs, int threads):
        """The outputs, which are the caller's to keep. None if the inputs' types or shapes fail a guard."""
        cdef Segment segment
        cdef BufferInfo info
        if len(inputs) != len(self.inputs):
            return None
        start_workers(threads)
        cdef list arrays = self.arrays[:]
        arrays[:len(inputs)] = [x if cnp.PyArray_ISCARRAY_RO(<cnp.ndarray?>x) else x.copy() for x in inputs]
        recording = active_profile()
        cdef Frame frame = self.idle_frames.pop() if self.idle_frames else self.new_frame()
        try:
            if not self.fits(frame, arrays):
                return None
            if not frame.placed:
                self.place_buffers(frame)
                frame.placed = True
            for segment in self.segments:
                for info in segment.fresh:
                    arrays[info.number] = info.new_array(frame)
                    frame.addresses[info.number] = <uintptr_t>cnp.PyArray_DATA(arrays[info.number])
                if recording is None:
                    with nogil:
                        self.run_kernels(frame, segment.begin, segment.end, threads)
                else:
                    self.profile_kernels(frame, segment, threads, recording.events)
                if segment.host_step is not None:
                    start = perf_counter()
                    self.run_host_step(frame, segment, arrays)
                    if recording is not None:
                        recording.events.append(Event("host", segment.host_step.label, perf_counter() - start))
            return [
                self.view(frame, arrays, view) if owned else self.view(frame, arrays, view).copy()
                for view, owned in self.outputs
            ]
        finally:
            self.idle_frames.append(frame)

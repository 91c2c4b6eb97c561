# cython: boundscheck=False, wraparound=False
"""Runs a plan on the CPU."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uintptr_t

from newir_core.runtime.copying cimport copied
from newir_core.runtime.memory cimport allocate, array_over
from newir_core.runtime.pool cimport Kernel, launch, start_workers
from newir_core.runtime.sizing cimport BufferInfo, Frame, Sizing, integers

from collections import defaultdict
from time import perf_counter

import numpy as np

from newir_core.runtime.launcher import Launcher
from newir_core.runtime.spec import HostStep, OwnResults, Storage, spent_after
from newir_core.utils.errors import Error, ShapeError
from newir_core.utils.profiler import Event, active_profile

cnp.import_array()

cdef enum:
    CACHE_LINE = 64

cdef enum:  # the head of a kernel's record in `Plan.launches`; its buffers and sizes follow
    ADDRESS, TASKS, WORK, BUFFER_COUNT, SIZE_COUNT, HEAD


def aligned_bytes(Py_ssize_t size):
    """Uninitialised memory that starts on a cache line."""
    return array_over(allocate(size), 0, np.dtype(np.uint8), (size,), None)


cdef inline int64_t* shape_of(cnp.ndarray array):
    return <int64_t*>cnp.PyArray_DIMS(array)


@cython.final
cdef class Segment:
    """A run of kernels with no Python between them, any host step that follows, and the buffers that then go."""

    cdef Py_ssize_t begin, end
    cdef list fresh, checks, spent
    cdef object host_step


@cython.final
cdef class Plan(Sizing):
    """`kernels` maps each kernel's key to an object with an `address`, and `call_host` runs a host step.

    If a size that a host step reveals fails a guard, `rerun` gets the inputs and the threads, and may give the outputs.
    """

    cdef readonly object kernels
    cdef public object rerun
    cdef int64_t[::1] launches, launch_starts
    cdef Py_ssize_t widest_launch
    cdef list inputs, checks, segments, arrays, outputs, idle_frames
    cdef object call_host

    def __init__(self, spec, kernels, constants, call_host):
        Sizing.__init__(self, spec, CACHE_LINE)
        self.kernels, self.call_host, self.idle_frames = kernels, call_host, []
        self.inputs = self.stored_in(Storage.INPUT)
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
        self.note_settled_axes()

    cdef note_settled_axes(self):
        buffers = self.spec.buffers
        known = {slot for buffer in buffers[:len(self.inputs)] for slot in buffer.dims}
        for step in self.spec.steps:
            for number in step.results if isinstance(step, HostStep) else ():
                dims = buffers[number].dims
                (<BufferInfo>self.buffers[number]).settled_axes = [n for n, slot in enumerate(dims) if slot in known]
                known.update(dims)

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
        steps, made, spent = self.spec.steps, defaultdict(list), spent_after(self.spec)
        for info in self.stored_in(Storage.FRESH):
            made[info.first_step].append(info)
        self.segments, begin = [], 0
        for last, step in enumerate([*steps, None]):
            is_host = isinstance(step, HostStep)
            if is_host or step is None or last in spent:
                segment = Segment()
                segment.begin, segment.end = begin, last if is_host or step is None else last + 1
                segment.host_step, segment.spent = step if is_host else None, spent.get(last, [])
                segment.fresh = [info for number in range(begin, segment.end) for info in made[number]]
                segment.checks = [check for check in self.spec.checks if check.step == last]
                self.segments.append(segment)
                begin = last + 1

    cdef Frame new_frame(self):
        cdef Frame frame = self.blank_frame()
        frame.arguments = integers([0] * self.widest_launch)
        frame.addresses = integers([0 if array is None else array.ctypes.data for array in self.arrays])
        frame.arena = aligned_bytes(0)
        return frame

    cdef bint bind(self, Frame frame, BufferInfo info, cnp.ndarray array):
        """Read the symbols in a buffer's shape off its array. Returns whether any changed."""
        frame.addresses[info.number] = <uintptr_t>cnp.PyArray_DATA(array)
        return self.read_symbols(frame, info, shape_of(array))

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
            if not info.matches(frame, shape_of(arrays[info.number])):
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

    cdef int run_kernels(self, Frame frame, Py_ssize_t begin, Py_ssize_t end, int threads) except -1 nogil:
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
                frame.slots[record[WORK]],
                threads,
            )
        return 0

    cdef profile_kernels(self, Frame frame, Segment segment, int threads, list events):
        cdef Py_ssize_t step
        slots = np.asarray(frame.slots).tolist()
        for step in range(segment.begin, segment.end):
            start = perf_counter()
            with nogil:
                self.run_kernels(frame, step, step + 1, threads)
            end = perf_counter()
            events.append(Event("kernel", self.spec.steps[step].label, end - start, (self.spec, step, slots), end))

    cdef view(self, Frame frame, list arrays, view):
        cdef BufferInfo info = self.buffers[view.buffer]
        array = arrays[info.number]
        if array is None:
            start = frame.offsets[info.number]
            array = frame.arena[start:start + info.size(frame)].view(info.dtype)
        return array.reshape([frame.slots[<Py_ssize_t>slot] for slot in view.dims])

    cdef run_host_step(self, Frame frame, Segment segment, list arrays):
        cdef BufferInfo info
        cdef Py_ssize_t axis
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
            arrays[number] = result if type(results) is OwnResults else copied(np.asarray(result), info.dtype)
            if arrays[number].ndim != info.rank:
                raise ShapeError(f"{step.primitive} returned {arrays[number].ndim} dimensions, not {info.rank}")
            for axis in info.settled_axes:  # other buffers have this size, so it must not be read anew
                if shape_of(arrays[number])[axis] != frame.slots[info.dims[axis]]:
                    break
            else:
                if self.bind(frame, info, arrays[number]):
                    self.evaluate_sizes(frame)
            if not info.matches(frame, shape_of(arrays[number])):
                raise ShapeError(f"{step.primitive} returned shape {arrays[number].shape}, not {info.shape(frame)}")

    cdef list run_misfit(self, step, failed, list inputs, int threads):
        outputs = self.rerun and self.rerun(inputs, threads)
        if outputs is None:
            raise ShapeError(f"the size of {step.primitive}'s result does not suit a later op, which needs {failed}")
        return outputs

    def run(self, list inputs, int threads):
        """The outputs, which are the caller's to keep. None if the inputs' types or shapes fail a guard."""
        cdef Segment segment
        cdef BufferInfo info
        if len(inputs) != len(self.inputs):
            return None
        start_workers(threads)
        cdef list arrays = self.arrays[:]
        arrays[:len(inputs)] = [x if cnp.PyArray_ISCARRAY_RO(<cnp.ndarray?>x) else copied(x) for x in inputs]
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
                    arrays[info.number] = array_over(allocate(info.size(frame)), 0, info.dtype, info.shape(frame), None)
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
                        recording.events.append(event := Event.since(start, "host", segment.host_step.label))
                        event.site = self.spec, segment.end, np.asarray(frame.slots).tolist()
                    failed = self.failed_check(frame, segment.checks)
                    if failed:
                        return self.run_misfit(segment.host_step, failed, inputs, threads)
                for number in segment.spent:
                    arrays[number] = None
            return [
                self.view(frame, arrays, view) if owned else copied(self.view(frame, arrays, view))
                for view, owned in self.outputs
            ]
        finally:
            self.idle_frames.append(frame)

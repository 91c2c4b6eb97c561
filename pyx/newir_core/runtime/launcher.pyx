# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""A plan for inputs of one shape, with every size worked out, so that a call only fills in addresses."""

cimport cython
from libc.stdint cimport int64_t

from newir_core.runtime.memory cimport Memory, allocate
from newir_core.runtime.pool cimport PARALLEL_WORK, Kernel, launch, start_workers

import numpy as np

from newir_core.runtime.spec import HostStep, Storage

cdef extern from "<alloca.h>":
    void* alloca(size_t) nogil

cdef enum:  # the head of a kernel's record; its buffers and sizes follow
    ADDRESS, TASKS, WORK, BUFFER_COUNT, SIZE_COUNT, HEAD

cdef int MAX_BUFFERS = 1 << 14  # their addresses go on the stack


@cython.final
cdef class Launcher:
    """`shapes` are the outputs', and `sources` the buffers that hold them. `Plan.launcher` makes one.

    A plan with a host step, other than an alarm's, is not direct, and runs through `Plan.run`. So does one with an
    output that is neither an input nor a buffer of its own.
    """

    def __init__(self, plan, slots, addresses, offsets, arena_bytes):
        spec = plan.spec
        self.plan, self.arena_bytes, self.buffer_count = plan, arena_bytes, len(spec.buffers)
        read = {view.buffer for view in spec.outputs}
        for step in spec.steps:
            read.update([view.buffer for view in step.operands] if isinstance(step, HostStep) else step.buffers)
        self.inputs_read = frozenset([number for number in read if spec.buffers[number].storage == Storage.INPUT])
        self.is_direct = len(spec.buffers) <= MAX_BUFFERS and not (
            any([isinstance(step, HostStep) and step.alarm < 0 for step in spec.steps])
            or any([spec.buffers[view.buffer].storage == Storage.CONSTANT for view in spec.outputs])
        )
        if not self.is_direct:
            return
        self.shapes = [tuple([slots[slot] for slot in view.dims]) for view in spec.outputs]
        self.sources = np.array([view.buffer for view in spec.outputs] + [0], np.int64)
        self.fixed_addresses = np.array(addresses, np.int64)
        in_arena = [buffer.storage == Storage.ARENA for buffer in spec.buffers]
        self.arena_offsets = np.where([*in_arena, False], offsets, -1)
        self.has_arena = any(in_arena)
        records, kernels = [], [step for step in spec.steps if not isinstance(step, HostStep)]
        alarms = [offsets[step.alarm] for step in spec.steps if isinstance(step, HostStep)]
        self.alarms, self.alarm_count = np.array([*alarms, 0], np.int64), len(alarms)
        for step in kernels:
            records += [plan.kernels[step.kernel].address, slots[step.tasks], slots[step.work]]
            records += [len(step.buffers), len(step.sizes), *step.buffers, *[slots[slot] for slot in step.sizes]]
            self.widest_launch = max(self.widest_launch, len(step.buffers))
        self.records, self.launch_count = np.array([*records, 0], np.int64), len(kernels)
        self.is_brief = sum([slots[step.work] for step in kernels]) < PARALLEL_WORK

    cdef int run(self, char** addresses, int threads) except -1:
        """`addresses` has a place for each buffer. The caller fills those of the inputs and outputs.

        Returns whether an alarm went off. `Plan.run` then raises its error.
        """
        cdef Memory arena = allocate(self.arena_bytes) if self.has_arena else None
        cdef Py_ssize_t number
        for number in range(self.buffer_count):
            if self.arena_offsets[number] >= 0:
                addresses[number] = arena.data + self.arena_offsets[number]
            elif self.fixed_addresses[number]:
                addresses[number] = <char*>self.fixed_addresses[number]
        if self.is_brief:  # giving up the GIL would take longer than the kernels
            run_kernels(&self.records[0], self.launch_count, self.widest_launch, addresses, 1)
        else:
            start_workers(threads)
            with nogil:
                run_kernels(&self.records[0], self.launch_count, self.widest_launch, addresses, threads)
        for number in range(self.alarm_count):
            if arena.data[self.alarms[number]]:
                return 1
        return 0


cdef int run_kernels(
    int64_t* record, Py_ssize_t count, Py_ssize_t widest, char** addresses, int threads
) except -1 nogil:
    cdef void** buffers = <void**>alloca(widest * sizeof(void*))
    cdef int64_t* sizes
    cdef Py_ssize_t _step, position
    for _step in range(count):
        for position in range(record[BUFFER_COUNT]):
            buffers[position] = addresses[record[HEAD + position]]
        sizes = record + HEAD + record[BUFFER_COUNT]
        launch(<Kernel>record[ADDRESS], buffers, sizes, record[TASKS], record[WORK], threads)
        record = sizes + record[SIZE_COUNT]
    return 0

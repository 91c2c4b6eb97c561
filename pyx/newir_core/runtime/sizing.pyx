# cython: boundscheck=False, wraparound=False
"""All that a plan does for a new shape, on any device: it evaluates sizes, checks guards and lays out the arena."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

import numpy as np

from newir_core.runtime.spec import Storage
from newir_core.utils.errors import ShapeError

cnp.import_array()

cdef extern from *:
    bint __builtin_mul_overflow(int64_t, int64_t, int64_t*)
    bint __builtin_add_overflow(int64_t, int64_t, int64_t*)

cdef enum:  # as in spec.SizeOp
    SYMBOL, CONSTANT, ADD, MULTIPLY, FLOOR_DIVIDE, MINIMUM, MAXIMUM


cdef int64_t[::1] integers(values):
    return np.array([*values, 0], np.int64)  # the spare one keeps it addressable when it is empty


@cython.final
cdef class Frame:
    """The memory of one run. Concurrent runs each take their own."""


@cython.final
cdef class BufferInfo:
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

    cdef bint matches(self, Frame frame, int64_t* shape):
        for axis in range(self.rank):
            if frame.slots[self.dims[axis]] != shape[axis]:
                return False
        return True


cdef class Sizing:
    """Buffers in the arena start on multiples of `alignment`."""

    def __init__(self, spec, alignment):
        self.spec, self.slot_count, self.alignment = spec, len(spec.sizes), alignment
        self.code = integers([number for instruction in spec.sizes for number in instruction])
        self.buffers = [BufferInfo(number, buffer) for number, buffer in enumerate(spec.buffers)]
        self.in_arena = self.stored_in(Storage.ARENA)

    cdef list stored_in(self, storage):
        return [info for info, buffer in zip(self.buffers, self.spec.buffers) if buffer.storage == storage]

    cdef Frame blank_frame(self):
        cdef Frame frame = Frame()
        frame.slots, frame.offsets = integers([0] * self.slot_count), integers([0] * len(self.buffers))
        return frame

    cdef bint read_symbols(self, Frame frame, BufferInfo info, int64_t* shape):
        """Returns whether any changed."""
        cdef bint changed = False
        cdef int64_t slot
        for axis in range(info.rank):
            slot = info.dims[axis]
            if self.code[3 * slot] == SYMBOL and frame.slots[slot] != shape[axis]:
                frame.slots[slot], changed = shape[axis], True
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
            size = (info.size(frame) + self.alignment - 1) // self.alignment * self.alignment
            offset = position = 0
            for start, end, _ in live:
                if start - offset >= size:
                    break
                offset, position = end, position + 1
            live.insert(position, (offset, offset + size, info.last_step))
            frame.offsets[info.number], extent = offset, max(extent, offset + size)
        return extent

    def measure(self, dict shapes, Py_ssize_t step):
        """The slots, the buffers' offsets and the arena's size, given the shapes of some buffers by number.

        None if those do not fit the plan, or fail a guard that is checked once `step` has run.
        """
        cdef Frame frame = self.blank_frame()
        cdef BufferInfo info
        cdef int64_t[::1] sizes
        for number, shape in shapes.items():
            info, sizes = self.buffers[number], integers(shape)
            if len(shape) != info.rank:
                return None
            self.read_symbols(frame, info, &sizes[0])
        self.evaluate_sizes(frame)
        if self.failed_check(frame, [check for check in self.spec.checks if check.step <= step]):
            return None
        if any([(<BufferInfo>self.buffers[number]).shape(frame) != shape for number, shape in shapes.items()]):
            return None
        extent = self.lay_out_arena(frame)
        return list(frame.slots), list(frame.offsets), extent

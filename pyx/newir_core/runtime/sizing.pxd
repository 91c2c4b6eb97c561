cimport numpy as cnp
from libc.stdint cimport int64_t


cdef class Frame:
    cdef int64_t[::1] slots, addresses, offsets, arguments
    cdef cnp.ndarray arena
    cdef bint placed


cdef class BufferInfo:
    cdef int64_t[::1] dims
    cdef Py_ssize_t number, rank, first_step, last_step, itemsize
    cdef cnp.dtype dtype
    cdef list settled_axes  # of a host step's result: those whose sizes were known before

    cdef tuple shape(self, Frame frame)
    cdef int64_t size(self, Frame frame) except -1
    cdef bint matches(self, Frame frame, int64_t* shape)


cdef class Sizing:
    cdef readonly object spec
    cdef int64_t[::1] code
    cdef Py_ssize_t slot_count, alignment
    cdef list buffers, in_arena

    cdef list stored_in(self, storage)
    cdef Frame blank_frame(self)
    cdef bint read_symbols(self, Frame frame, BufferInfo info, int64_t* shape)
    cdef evaluate_sizes(self, Frame frame)
    cdef failed_check(self, Frame frame, list checks)
    cdef int64_t lay_out_arena(self, Frame frame) except -1


cdef int64_t[::1] integers(values)

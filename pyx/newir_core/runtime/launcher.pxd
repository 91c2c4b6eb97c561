from libc.stdint cimport int64_t


cdef class Launcher:
    cdef readonly object plan
    cdef readonly list shapes
    cdef readonly frozenset inputs_read
    cdef bint is_direct, is_brief, has_arena
    cdef int64_t[::1] records, fixed_addresses, arena_offsets, sources
    cdef Py_ssize_t launch_count, buffer_count, arena_bytes, widest_launch
    cdef int64_t[::1] alarms
    cdef Py_ssize_t alarm_count

    cdef int run(self, char** addresses, int threads) except -1

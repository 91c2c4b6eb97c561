cdef class InternTable:
    cdef object entries
    cdef object lock

    cdef object find(self, key)
    cdef object add(self, key, candidate)

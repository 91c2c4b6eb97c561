cdef class InternTable:
    cdef dict entries

    cdef object find(self, key)
    cdef object add(self, key, candidate)

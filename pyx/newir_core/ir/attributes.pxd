cdef class Attribute:
    cdef readonly object value
    cdef readonly frozenset symbols
    cdef object __weakref__


cpdef Attribute attribute(value)
cpdef key_of(value, int depth=*)

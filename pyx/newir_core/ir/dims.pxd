cdef class Expr:
    cdef readonly str kind
    cdef readonly tuple args
    cdef readonly str name
    cdef readonly object bound
    cdef object low, high
    cdef frozenset below
    cdef Py_ssize_t serial
    cdef object __weakref__


cpdef frozenset symbols_of(dim)
cpdef substitute(dim, dict mapping)

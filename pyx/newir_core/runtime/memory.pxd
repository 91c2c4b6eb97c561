cimport numpy as cnp


cdef class Memory:
    cdef char* data
    cdef int size_class
    cdef object lender


cdef Memory allocate(Py_ssize_t size)
cdef Memory borrow(cnp.ndarray array)
cdef cnp.ndarray array_over(Memory memory, Py_ssize_t offset, cnp.dtype dtype, tuple shape, tuple strides)

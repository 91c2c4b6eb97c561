cimport numpy as cnp


cdef class Memory:
    cdef char* data
    cdef int size_class
    cdef object lender
    cdef readonly object device


cdef Memory allocate(Py_ssize_t size)
cpdef Memory on_device(device, size_t address, lender)
cdef Memory borrow(cnp.ndarray array)
cdef cnp.ndarray array_over(Memory memory, Py_ssize_t offset, cnp.dtype dtype, tuple shape, tuple strides)

cimport numpy as cnp

from newir_core.dispatch.layout cimport Layout
from newir_core.ir.types cimport DType
from newir_core.runtime.memory cimport Memory


cdef class Storage:
    cdef Memory memory
    cdef Py_ssize_t size
    cdef readonly Py_ssize_t version
    cdef Py_ssize_t loans, unseen_writes
    cdef public bint is_placeless
    cdef bint is_read_only
    cdef readonly object trace, value

    cdef cnp.ndarray array(self, Layout layout, Py_ssize_t offset)
    cdef cnp.ndarray lent_array(self, Layout layout, Py_ssize_t offset)
    cdef int make_exclusive(self) except -1


cdef Memory allocate_on(device, Py_ssize_t size)
cdef Storage storage_of(Memory memory, Py_ssize_t size)
cdef Storage traced_storage(trace, value)
cdef DType dtype_for_number(number, list dtypes)
cdef int write_number(char* address, number, DType dtype) except -1
cdef cnp.ndarray array_for_number(number, DType dtype)

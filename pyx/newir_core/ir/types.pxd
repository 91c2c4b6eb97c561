cdef class DType:
    cdef readonly str name, short_name, kind
    cdef readonly object dtype
    cdef readonly Py_ssize_t itemsize


cdef class TensorType:
    cdef readonly tuple dims
    cdef readonly DType dtype
    cdef readonly frozenset symbols
    cdef object __weakref__


cpdef DType as_dtype(spelling)
cpdef TensorType tensor_type(dims, DType dtype)

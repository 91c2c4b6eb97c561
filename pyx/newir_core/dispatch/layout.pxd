from newir_core.ir.types cimport DType, TensorType


cdef class Layout:
    cdef readonly TensorType type
    cdef readonly tuple strides, order
    cdef readonly bint is_contiguous
    cdef bint is_differentiable
    cdef Py_ssize_t size
    cdef object __weakref__


cpdef Layout contiguous(TensorType type)
cpdef Layout dense(TensorType type, tuple order)
cdef Layout strided(TensorType type, tuple strides)
cdef tuple view_of(Layout layout, recipe)

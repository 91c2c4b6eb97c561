cimport numpy as cnp

from newir_core.dispatch.layout cimport Layout
from newir_core.dispatch.storage cimport Storage
from newir_core.ir.operand cimport Operand


cdef class Tensor


cdef class Alias:
    cdef Tensor parent
    cdef object step
    cdef Layout layout
    cdef Storage root
    cdef Py_ssize_t version
    cdef tuple parent_edge
    cdef bint has_gradient, merges_axes


cdef class Tensor(Operand):
    cdef readonly Storage _storage
    cdef readonly Layout _layout
    cdef Py_ssize_t offset
    cdef Alias alias
    cdef public tuple _edge
    cdef public bint _is_stopped, _is_persistable
    cdef public object _leaf, _name
    cdef object __weakref__

    cdef int refresh(self) except -1
    cdef bint fills_storage(self) noexcept
    cdef cnp.ndarray array(self)
    cdef size_t address(self)


cdef Tensor tensor_of(Storage storage, Layout layout, Py_ssize_t offset)
cdef Tensor twin_of(Tensor x)
cpdef Tensor copy_of(Tensor x)
cpdef Tensor adopt(array)
cpdef Tensor moved(Tensor x, device)
cdef Tensor packed(Tensor x)
cpdef device_among(arguments, default)
cpdef Tensor traced(trace, value, Tensor known=*)
cdef Tensor from_array(cnp.ndarray array)
cdef int link_view(Tensor view, Tensor parent, step, Layout layout) except -1
cdef int overwrite(Tensor x, Tensor new) except -1


cdef inline tuple edge_of(Tensor x):
    return None if x._is_stopped else x._edge


cdef inline device_of(Tensor x):
    return None if x._storage.memory is None else x._storage.memory.device


cdef inline int freshen(Tensor x) except -1:
    return x.refresh() if x.alias is not None and x.alias.version != x.alias.root.version else 0

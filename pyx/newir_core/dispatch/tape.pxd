from newir_core.dispatch.tensor cimport Tensor


cdef class Node:
    cdef readonly list edges, types
    cdef readonly Py_ssize_t sequence
    cdef public dict hooks

    cpdef connect(self, list operands, list results)
    cpdef list gradients(self, list grads, tuple needs)
    cpdef release(self)


cdef class Saved:
    cdef list operands, results, versions
    cdef bint holds_tensors

    cpdef list restore(self, Node node, str name)


cdef class OpNode(Node):
    cdef object bound
    cdef Saved saved


cdef Saved save(list operands, list results, tuple kept)

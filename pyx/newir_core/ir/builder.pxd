from newir_core.ir.graph cimport Block, Operation


cdef class Builder:
    cdef readonly Block block
    cdef readonly Operation before
    cdef readonly object origin
    cdef readonly list created
    cdef readonly bint inline_ops
    cdef public object trace
    cdef public list steps

    cpdef Operation create(self, str name, operands=*, attrs=*, result_types=*, regions=*)


cdef class Scope:
    cdef readonly Builder builder
    cdef readonly object tracer
    cdef Scope outer, ends_with
    cdef bint closed
    cdef object token


cpdef Scope current_scope()
cdef switch_scope(Scope scope)

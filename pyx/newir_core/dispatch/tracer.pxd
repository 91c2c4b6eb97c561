from newir_core.ir.builder cimport Builder, Scope


cdef class Tracer:
    cdef public object compile, differentiate, write_through
    cdef int thread_setting

    cdef int threads(self) except -1


cdef Scope active_scope()
cdef Builder builder_of(Scope scope)
cpdef current_trace()
cpdef bint is_grad_enabled() except -1

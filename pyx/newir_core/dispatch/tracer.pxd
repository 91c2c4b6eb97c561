from newir_core.ir.builder cimport Builder, Scope


cdef class Tracer:
    cdef public object compile
    cdef int thread_setting

    cdef int threads(self) except -1


cdef Scope active_scope()
cdef Builder builder_of(Scope scope)

from newir_core.dispatch.launch cimport Launch, Runner
from newir_core.dispatch.layout cimport Layout
from newir_core.dispatch.tensor cimport Tensor
from newir_core.ir.builder cimport Builder


cdef class BoundOp(Runner):
    cdef readonly object op
    cdef readonly dict attrs
    cdef bint is_view
    cdef dict views, derived

    cpdef list apply(self, list operands)
    cdef list compute(self, list operands)
    cdef list follow(self, Builder builder, list operands)
    cdef list record(self, Builder builder, list operands)
    cdef tuple view(self, Layout layout)
    cdef link(self, Tensor result, Tensor parent)
    cdef put_on_tape(self, list operands, list results, Launch launch)
    cdef gradient(self, tuple needs, tuple given)

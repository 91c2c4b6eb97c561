from newir_core.dispatch.bound cimport BoundOp


cdef class Op:
    cdef readonly str name, ir_name
    cdef readonly object body
    cdef readonly bint has_eager, returns_list, is_view
    cdef readonly tuple parameters
    cdef public object rule
    cdef tuple defaults
    cdef list roles, operand_roles, attribute_names
    cdef dict positions, bound
    cdef BoundOp plain
    cdef bint counts_operands
    cdef dict __dict__

    cdef call(self, tuple args, dict kwargs)
    cdef list cast(self, list operands)
    cdef tuple bind(self, tuple args, dict kwargs)
    cdef BoundOp sort_arguments(self, tuple arguments, list operands)

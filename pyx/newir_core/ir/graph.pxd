from newir_core.ir.operand cimport Operand
from newir_core.ir.types cimport TensorType


cdef class Operation
cdef class Block
cdef class Region
cdef class Program


cdef class Value(Operand):
    cdef TensorType _type
    cdef Operation _op
    cdef Block _block
    cdef dict _uses
    cdef str _name
    cdef bint _erased

    cdef check_alive(self)
    cdef Program owner(self)


cdef class Operation:
    cdef str _name
    cdef list _operands
    cdef tuple _results, _regions
    cdef dict _attributes
    cdef Block _block
    cdef Operation _previous, _next
    cdef readonly bint erased
    cdef readonly Py_ssize_t id
    cdef readonly object origin

    cdef check_alive(self)
    cdef unlink(self)
    cdef destroy(self)


cdef class Block:
    cdef list _arguments
    cdef Operation _first, _last
    cdef Py_ssize_t _length
    cdef Region _region
    cdef Program _program

    cdef Program owner(self)
    cdef touch(self)
    cpdef insert(self, Operation op, Operation before=*)


cdef class Region:
    cdef readonly tuple blocks
    cdef readonly Operation parent


cdef class Program:
    cdef readonly Block body
    cdef readonly Py_ssize_t version
    cdef readonly object parameters, journal
    cdef public object _trace
    cdef readonly dict _known_types
    cdef object __weakref__

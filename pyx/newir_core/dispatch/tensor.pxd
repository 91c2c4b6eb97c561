cimport numpy as cnp

from newir_core.ir.operand cimport Operand
from newir_core.ir.types cimport DType


cdef class Tensor(Operand):
    cdef cnp.ndarray storage
    cdef DType element_type

cimport numpy as cnp

cdef enum:
    PIECE_BYTES = 8 << 20


cpdef int copy_into(cnp.ndarray target, cnp.ndarray source) except -1
cpdef cnp.ndarray copied(cnp.ndarray array, dtype=*)

"""Copies large arrays piece by piece, so that Ctrl-C need not wait for all of one."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals

import numpy as np

cnp.import_array()


cdef int copy_pieces(cnp.ndarray target, cnp.ndarray source) except -1:
    if cnp.PyArray_NBYTES(target) <= PIECE_BYTES or cnp.PyArray_SIZE(target) == 1:
        PyErr_CheckSignals()
        return cnp.PyArray_CopyInto(target, source)
    steps = [abs(target.strides[axis]) if target.shape[axis] > 1 else -1 for axis in range(target.ndim)]
    outermost = steps.index(max(steps))
    for target_half, source_half in zip(np.array_split(target, 2, outermost), np.array_split(source, 2, outermost)):
        copy_pieces(target_half, source_half)
    return 0


cpdef int copy_into(cnp.ndarray target, cnp.ndarray source) except -1:
    """As `target[...] = source`."""
    if cnp.PyArray_NBYTES(target) <= PIECE_BYTES:
        return cnp.PyArray_CopyInto(target, source)
    source = copied(source) if np.may_share_memory(target, source) else source
    return copy_pieces(target, np.broadcast_to(source, (<object>target).shape))


cpdef cnp.ndarray copied(cnp.ndarray array, dtype=None):
    """A contiguous copy, converted to any `dtype`."""
    if dtype is None and cnp.PyArray_NBYTES(array) <= PIECE_BYTES:
        return cnp.PyArray_NewCopy(array, cnp.NPY_CORDER)
    copy = np.empty((<object>array).shape, array.descr if dtype is None else dtype)
    copy_into(copy, array)
    return copy

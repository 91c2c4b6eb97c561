"""The elements that a tensor shares with its views, and how Python's numbers become elements."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from newir_core.dispatch.layout cimport Layout
from newir_core.ir.types cimport DType, as_dtype
from newir_core.runtime.copying cimport PIECE_BYTES, copy_into
from newir_core.runtime.memory cimport Memory, allocate, array_over

import numpy as np

from newir_core.utils.errors import OutOfRangeError

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(void*)

cdef DType FLOAT32 = as_dtype("float32"), FLOAT64 = as_dtype("float64"), INT64 = as_dtype("int64")
cdef cnp.dtype BYTE = np.dtype(np.uint8)


@cython.final
@cython.freelist(32)
@cython.auto_pickle(False)
cdef class Storage:
    """`version` counts the writes. In a trace, `value` stands for the elements.

    Storages share memory until one is written, so a copy is free and a whole write is a swap. One that `is_lent`
    does neither, because another library holds its address. One that `is_placeless` is a number of newir's own, such as
    a learning rate, which goes to whichever device needs it.
    """

    @property
    def is_lent(self):
        return self.loans > 0

    @property
    def stamp(self):
        """Unlike `version`, it also changes whenever another library may have written."""
        self.unseen_writes += self.loans > 0
        return self.version, self.unseen_writes

    cdef cnp.ndarray array(self, Layout layout, Py_ssize_t offset):
        strides = None if layout.is_contiguous else layout.strides
        return array_over(self.memory, offset, layout.type.dtype.dtype, layout.type.dims, strides)

    cdef cnp.ndarray lent_array(self, Layout layout, Py_ssize_t offset):
        """The storage is lent for as long as the array, or a view of it, lives."""
        self.make_exclusive()
        cdef cnp.ndarray array = self.array(layout, offset)
        if self.is_read_only:
            cnp.PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
        cdef Loan loan = Loan.__new__(Loan)
        loan.storage, loan.array = self, array
        self.loans += 1
        return np.asarray(loan).view(array.descr)

    cdef int make_exclusive(self) except -1:
        if self.loans or Py_REFCNT(<void*>self.memory) == 1:
            return 0
        cdef Memory shared = self.memory, copy = allocate_on(shared.device, self.size)
        if copy.device is not None:
            copy.device.copy(<size_t>copy.data, <size_t>shared.data, self.size)
        elif self.size <= PIECE_BYTES:
            memcpy(copy.data, shared.data, self.size)
        else:
            copy_into(array_over(copy, 0, BYTE, (self.size,), None), array_over(shared, 0, BYTE, (self.size,), None))
        if self.memory is shared:  # another thread may have been first
            self.memory = copy
        return 0


@cython.final
@cython.no_gc
@cython.auto_pickle(False)
cdef class Loan:
    cdef Storage storage
    cdef object array

    @property
    def __array_interface__(self):
        """Only the size of an element, since the interface has no names for bfloat16 and float8."""
        interface = self.array.__array_interface__
        return {key: interface[key] for key in ("version", "shape", "strides", "data")} | {
            "typestr": f"|V{self.array.itemsize}"
        }

    def __dealloc__(self):
        self.storage.loans -= 1
        self.storage.unseen_writes += 1


cdef Memory allocate_on(device, Py_ssize_t size):
    return allocate(size) if device is None else device.allocate(size)


cdef Storage storage_of(Memory memory, Py_ssize_t size):
    cdef Storage storage = Storage.__new__(Storage)
    storage.memory, storage.size = memory, size
    return storage


cdef Storage traced_storage(trace, value):
    cdef Storage storage = Storage.__new__(Storage)
    storage.trace, storage.value = trace, value
    return storage


cdef DType dtype_for_number(number, list dtypes):
    """A number takes the dtype of the tensors beside it, unless that would cut off a part of it."""
    cdef DType dtype
    if isinstance(number, complex):
        return as_dtype("complex128" if FLOAT64 in dtypes or "complex128" in dtypes else "complex64")
    kinds = "biufc" if isinstance(number, bool) else "fc" if isinstance(number, float) else "iufc"
    for dtype in dtypes:
        if dtype.kind in kinds:
            return dtype
    return as_dtype("bool") if isinstance(number, bool) else FLOAT32 if isinstance(number, float) else INT64


cdef cnp.ndarray array_for_number(number, DType dtype):
    try:
        with np.errstate(over="ignore"):
            return np.array(number, dtype.dtype)
    except OverflowError:
        raise OutOfRangeError(f"{number} does not fit in {dtype.name}") from None


cdef int write_number(char* address, number, DType dtype) except -1:
    cdef cnp.ndarray array
    if dtype is FLOAT32:
        (<float*>address)[0] = <double>number
    elif dtype is FLOAT64:
        (<double*>address)[0] = number
    elif dtype is INT64 and -(1 << 62) < number < 1 << 62:
        (<int64_t*>address)[0] = number
    else:
        array = array_for_number(number, dtype)
        memcpy(address, cnp.PyArray_DATA(array), dtype.itemsize)
    return 0

"""Aligned memory for tensors. Freed blocks are kept for reuse, so a steady state causes no page faults."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport free
from posix.stdlib cimport posix_memalign

from newir_core.utils.errors import OutOfMemoryError

cnp.import_array()

cdef extern from *:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define prefer_huge_pages(p, n) madvise((void*)((size_t)(p) & ~(size_t)4095), n, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(p, n)
    #endif
    """
    void prefer_huge_pages(void*, size_t)
    int __builtin_clzll(unsigned long long)
    object PyArray_NewFromDescr(PyTypeObject*, cnp.dtype, int, cnp.npy_intp*, cnp.npy_intp*, void*, int, PyObject*)

cdef enum:
    ALIGNMENT = 64
    CLASSES = 256
    HUGE_BLOCK = 4 << 20
    MAX_KEPT_BYTES = 512 << 20
    MAX_RANK = 64

# A free block's first word points to the next of its class. The GIL guards the lists.
cdef void* free_blocks[CLASSES]
cdef size_t kept_bytes = 0


cdef inline int class_for(size_t size) noexcept:
    """Four classes to each doubling, so that at most a fifth of a block is wasted."""
    cdef size_t last = (size - 1) // ALIGNMENT if size else 0
    if last < 8:
        return last
    cdef int shift = 61 - __builtin_clzll(last)
    return 4 * shift + (last >> shift)


cdef inline size_t bytes_in(int size_class) noexcept:
    if size_class < 8:
        return (size_class + 1) * ALIGNMENT
    return (<size_t>(size_class % 4 + 5) << (size_class // 4 - 1)) * ALIGNMENT


cdef void free_kept_blocks() noexcept:
    global kept_bytes
    cdef void* block
    for size_class in range(CLASSES):
        while free_blocks[size_class] != NULL:
            block = free_blocks[size_class]
            free_blocks[size_class] = (<void**>block)[0]
            free(block)
    kept_bytes = 0


@cython.final
@cython.no_gc
@cython.freelist(16)
@cython.auto_pickle(False)
cdef class Memory:
    """A block of ours, or one that `lender` owns. Whoever reads or writes it holds a reference.

    `device` is None for the host's memory.
    """

    @property
    def address(self):
        return <size_t>self.data

    def __dealloc__(self):
        global kept_bytes
        if self.lender is not None or self.data == NULL:
            return
        (<void**>self.data)[0] = free_blocks[self.size_class]
        free_blocks[self.size_class] = self.data
        kept_bytes += bytes_in(self.size_class)
        if kept_bytes > MAX_KEPT_BYTES:
            free_kept_blocks()


cdef Memory allocate(Py_ssize_t size):
    global kept_bytes
    cdef Memory memory = Memory.__new__(Memory)
    cdef int size_class = class_for(size)
    cdef size_t capacity = bytes_in(size_class)
    cdef void* block = free_blocks[size_class]
    if block != NULL:
        free_blocks[size_class] = (<void**>block)[0]
        kept_bytes -= capacity
    elif posix_memalign(&block, ALIGNMENT, capacity):
        free_kept_blocks()
        if posix_memalign(&block, ALIGNMENT, capacity):
            raise OutOfMemoryError(f"cannot allocate {size} bytes")
    elif capacity >= HUGE_BLOCK:
        prefer_huge_pages(block, capacity)
    memory.data, memory.size_class = <char*>block, size_class
    return memory


cpdef Memory on_device(device, size_t address, lender):
    cdef Memory memory = Memory.__new__(Memory)
    memory.data, memory.device, memory.lender = <char*>address, device, lender
    return memory


cdef Memory borrow(cnp.ndarray array):
    """The memory that starts at an array's first element."""
    owner = array
    while isinstance(owner, cnp.ndarray):
        owner = owner.base
    if isinstance(owner, Memory) and (<Memory>owner).data == cnp.PyArray_BYTES(array):
        return owner
    cdef Memory memory = Memory.__new__(Memory)
    memory.data, memory.lender = cnp.PyArray_BYTES(array), array
    return memory


cdef cnp.ndarray array_over(Memory memory, Py_ssize_t offset, cnp.dtype dtype, tuple shape, tuple strides):
    """`offset` is in bytes and `strides` in elements. Without strides, the array is contiguous."""
    cdef cnp.npy_intp[MAX_RANK] sizes, steps
    cdef Py_ssize_t axis, itemsize = dtype.itemsize
    for axis in range(len(shape)):
        sizes[axis] = shape[axis]
        steps[axis] = 0 if strides is None else <Py_ssize_t>strides[axis] * itemsize
    Py_INCREF(dtype)  # NumPy takes this reference
    cdef cnp.ndarray array = PyArray_NewFromDescr(
        <PyTypeObject*>cnp.ndarray,
        dtype,
        len(shape),
        sizes,
        <cnp.npy_intp*>NULL if strides is None else &steps[0],
        memory.data + offset,
        cnp.NPY_ARRAY_WRITEABLE,
        NULL,
    )
    cnp.set_array_base(array, memory)
    return array

from libc.stdint cimport int64_t

from newir_core.runtime.pool cimport Kernel


cdef int run_long_tasks(Kernel kernel, void** buffers, int64_t* sizes, int64_t tasks, int threads) except -1 nogil

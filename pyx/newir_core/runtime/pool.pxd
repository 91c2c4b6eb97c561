from libc.stdint cimport int64_t

# Every generated kernel has this signature, and runs the tasks in [begin, end).
ctypedef void (*Kernel)(void** buffers, int64_t* sizes, int64_t begin, int64_t end) noexcept nogil

cdef enum:
    MAX_THREADS = 256
    # Below about this many cycles, waking other threads costs more than they save.
    PARALLEL_WORK = 8000

cdef int start_workers(int threads) except -1
cdef int launch(Kernel kernel, void** buffers, int64_t* sizes, int64_t tasks, int64_t work, int threads) except -1 nogil

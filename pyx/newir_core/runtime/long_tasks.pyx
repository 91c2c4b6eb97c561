# cython: cdivision=True
"""Runs a kernel whose tasks are so long that Ctrl-C cannot wait for one to end.

They get threads of their own, which an interrupt cancels wherever they are. A kernel holds no lock and owns no memory.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from posix.unistd cimport usleep

from newir_core.runtime.pool cimport MAX_THREADS, Kernel


cdef extern from "<pthread.h>" nogil:
    """
    #define atomic_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
    """
    int64_t atomic_add(int64_t*, int64_t)

    enum:
        PTHREAD_CANCEL_ASYNCHRONOUS, PTHREAD_CANCEL_DEFERRED
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_setcanceltype(int, int*)
    int pthread_cancel(pthread_t)
    int pthread_join(pthread_t, void**)

cdef enum:  # microseconds
    SHORTEST_SLEEP = 100
    LONGEST_SLEEP = 20_000

cdef struct Job:
    Kernel kernel
    void** buffers
    int64_t* sizes
    int64_t tasks, taken, done


cdef void* work(void* shared) noexcept nogil:
    cdef Job* job = <Job*>shared
    cdef int64_t task
    cdef int _before
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &_before)
    while (task := atomic_add(&job.taken, 1)) < job.tasks:
        job.kernel(job.buffers, job.sizes, task, task + 1)
        atomic_add(&job.done, 1)
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &_before)
    return NULL


cdef int wait_for(Job* job) except -1 nogil:
    """Each sleep is a hundredth of the time so far, which bounds how late it notices the end."""
    cdef int64_t pause, slept = 0, signals_due = LONGEST_SLEEP
    while atomic_add(&job.done, 0) < job.tasks:
        pause = min(max(slept // 100, <int64_t>SHORTEST_SLEEP), <int64_t>LONGEST_SLEEP)
        usleep(pause)
        slept += pause
        if slept >= signals_due:
            signals_due = slept + LONGEST_SLEEP
            with gil:
                PyErr_CheckSignals()
    return 0


cdef int run_long_tasks(Kernel kernel, void** buffers, int64_t* sizes, int64_t tasks, int threads) except -1 nogil:
    cdef Job job = Job(kernel, buffers, sizes, tasks, 0, 0)
    cdef pthread_t crew[MAX_THREADS]
    cdef int number, failure, started = 0
    with gil:
        try:
            while started < threads:
                failure = pthread_create(&crew[started], NULL, work, &job)
                if failure:
                    raise OSError(failure, "cannot start a worker thread")
                started += 1
            with nogil:
                wait_for(&job)
        except BaseException:
            atomic_add(&job.taken, tasks)  # macOS cancels no running code, but then at least no further task starts
            for number in range(started):
                pthread_cancel(crew[number])
            raise
        finally:
            with nogil:
                for number in range(started):
                    pthread_join(crew[number], NULL)
    return 0

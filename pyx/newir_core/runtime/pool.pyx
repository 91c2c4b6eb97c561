# cython: cdivision=True
"""The thread pool.

Each thread starts on its own contiguous share of the tasks, so consecutive kernels find their data in the same core's
cache, and then helps with the other shares. The caller waits only for workers that joined the job, so one that the
system has not scheduled delays nothing. Between chunks of tasks the main thread runs signal handlers, so Ctrl-C works.
"""

from libc.stdint cimport int64_t, intptr_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from newir_core.runtime.long_tasks cimport run_long_tasks

import os
import threading

from newir_core.utils.errors import ArgumentError


cdef extern from *:
    """
    #include <pthread.h>
    #include <sched.h>
    #define atomic_get(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
    #define atomic_set(p, v) __atomic_store_n(p, v, __ATOMIC_SEQ_CST)
    #define atomic_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
    #define atomic_replace(p, old, new) __sync_bool_compare_and_swap(p, old, new)
    #if defined(__x86_64__)
    #define relax() __builtin_ia32_pause()
    #elif defined(__aarch64__)
    #define relax() __asm__ volatile("yield")
    #else
    #define relax()
    #endif
    """
    int64_t atomic_get(int64_t*) nogil
    void atomic_set(int64_t*, int64_t) nogil
    int64_t atomic_add(int64_t*, int64_t) nogil
    bint atomic_replace(int64_t*, int64_t, int64_t) nogil
    void relax() nogil
    int sched_yield() nogil
    unsigned long PyThread_get_thread_ident() nogil
    int PyErr_CheckSignals()

    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_detach(pthread_t)
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_lock(pthread_mutex_t*) nogil
    int pthread_mutex_unlock(pthread_mutex_t*) nogil
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*) nogil
    int pthread_cond_broadcast(pthread_cond_t*) nogil

cdef enum:
    SPIN_NANOSECONDS = 2_000_000
    SIGNAL_NANOSECONDS = 100_000_000  # taking the GIL more often would slow a plan down beside busy Python threads
    CHUNK_WORK = 1 << 22  # about the most cycles that a thread spends on one chunk
    LONG_TASK_WORK = 1 << 25  # from here on, starting threads for a kernel costs under a hundredth of a task
    # `state` holds the count of joined workers, then a bit that is set while they may join, then the job's number.
    JOINED = 0xFFF
    OPEN = 0x1000
    NEXT_JOB = 0x2000

cdef struct Share:
    int64_t next, end
    char rest_of_cache_lines[112]

cdef struct Job:
    int64_t state
    Kernel kernel
    void** buffers
    int64_t* sizes
    int64_t smallest_chunk, largest_chunk, task_work
    int threads

cdef Job job
cdef Share shares[MAX_THREADS]
cdef int64_t busy, sleepers
cdef int workers
cdef unsigned long main_thread
cdef int64_t work_since_clock, signals_due
cdef pthread_mutex_t mutex
cdef pthread_cond_t wake


cdef int64_t nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1_000_000_000 + now.tv_nsec


cdef bint handler_raised() noexcept with gil:
    return PyErr_CheckSignals() != 0


cdef bint is_interrupted(int64_t work_done) noexcept nogil:
    """Whether a signal's handler has raised. Its exception is then left set."""
    global work_since_clock, signals_due
    if PyThread_get_thread_ident() != main_thread:
        return False
    work_since_clock += work_done
    if work_since_clock < CHUNK_WORK // 2:
        return False
    work_since_clock = 0
    if nanoseconds() < signals_due:
        return False
    signals_due = nanoseconds() + SIGNAL_NANOSECONDS
    return handler_raised()


cdef int run_shares(int own) noexcept nogil:
    """Returns -1 if it was interrupted."""
    cdef Share* share
    cdef int64_t begin, count
    cdef int turn
    for turn in range(job.threads):
        share = &shares[(own + turn) % job.threads]
        while True:
            begin = atomic_get(&share.next)
            if begin >= share.end:
                break
            # Chunks shrink towards the end, where an uneven finish would cost the most.
            count = min(max((share.end - begin) // 3, job.smallest_chunk), job.largest_chunk, share.end - begin)
            if atomic_replace(&share.next, begin, begin + count):
                job.kernel(job.buffers, job.sizes, begin, begin + count)
                if own == 0 and is_interrupted(count * job.task_work):
                    drop_shares()
                    return -1
    return 0


cdef void drop_shares() noexcept nogil:
    cdef int turn
    for turn in range(job.threads):
        atomic_set(&shares[turn].next, shares[turn].end)


cdef int64_t wait_for_job(int64_t last_job) noexcept nogil:
    cdef int64_t state, deadline = nanoseconds() + SPIN_NANOSECONDS
    cdef int _spin
    while nanoseconds() < deadline:
        for _spin in range(256):
            state = atomic_get(&job.state)
            if state // NEXT_JOB != last_job:
                return state
            relax()
        sched_yield()
    pthread_mutex_lock(&mutex)
    atomic_add(&sleepers, 1)
    while atomic_get(&job.state) // NEXT_JOB == last_job:
        pthread_cond_wait(&wake, &mutex)
    atomic_add(&sleepers, -1)
    pthread_mutex_unlock(&mutex)
    return atomic_get(&job.state)


cdef void* work(void* number) noexcept nogil:
    cdef int own = <int><intptr_t>number
    cdef int64_t state, last_job = 0
    while True:
        state = wait_for_job(last_job)
        if not state & OPEN:
            last_job = state // NEXT_JOB
        elif atomic_replace(&job.state, state, state + 1):
            last_job = state // NEXT_JOB
            if own < job.threads:
                run_shares(own)
            atomic_add(&job.state, -1)


cdef int launch(
    Kernel kernel, void** buffers, int64_t* sizes, int64_t tasks, int64_t work, int threads
) except -1 nogil:
    """Run all tasks. While another caller has the pool, this one works alone; the results are the same."""
    cdef int turn, outcome
    cdef int64_t begin = 0, spins = 0
    if tasks <= 0:
        return 0
    if work < PARALLEL_WORK:
        kernel(buffers, sizes, 0, tasks)
        return 0
    cdef int64_t task_work = work // tasks + 1
    cdef int64_t largest_chunk = CHUNK_WORK // task_work + 1
    threads = <int>min(threads, tasks)
    if task_work >= LONG_TASK_WORK and PyThread_get_thread_ident() == main_thread:
        return run_long_tasks(kernel, buffers, sizes, tasks, threads)
    if threads == 1 or not atomic_replace(&busy, 0, 1):
        while begin < tasks:
            kernel(buffers, sizes, begin, min(begin + largest_chunk, tasks))
            if is_interrupted(min(largest_chunk, tasks - begin) * task_work):
                return -1
            begin += largest_chunk
        return 0
    job.kernel, job.buffers, job.sizes, job.threads = kernel, buffers, sizes, threads
    job.smallest_chunk, job.largest_chunk, job.task_work = max(tasks // (threads * 16), 1), largest_chunk, task_work
    for turn in range(threads):
        shares[turn].next, shares[turn].end = tasks * turn // threads, tasks * (turn + 1) // threads
    atomic_add(&job.state, NEXT_JOB + OPEN)
    if atomic_get(&sleepers):
        pthread_mutex_lock(&mutex)
        pthread_cond_broadcast(&wake)
        pthread_mutex_unlock(&mutex)
    outcome = run_shares(0)
    atomic_add(&job.state, -OPEN)
    while atomic_get(&job.state) & JOINED:
        spins += 1
        relax()
        if spins % 1024 == 0:
            sched_yield()
    atomic_set(&busy, 0)
    return outcome


cdef int start_workers(int threads) except -1:
    global workers
    cdef pthread_t thread
    if not 1 <= threads <= MAX_THREADS:
        raise ArgumentError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads}")
    while workers < threads - 1:
        failure = pthread_create(&thread, NULL, work, <void*><intptr_t>(workers + 1))
        if failure:
            raise OSError(failure, "cannot start a worker thread")
        pthread_detach(thread)
        workers += 1
    return 0


def _reset():
    """Start with no workers, as a forked child does."""
    global workers, busy, sleepers, main_thread
    main_thread = threading.main_thread().ident
    workers = busy = sleepers = job.state = 0
    pthread_mutex_init(&mutex, NULL)
    pthread_cond_init(&wake, NULL)


_reset()
os.register_at_fork(after_in_child=_reset)


def thread_count(requested=None):
    """The number of threads to use: as requested, or NEWIR_NUM_THREADS, or one for each available core."""
    what = "threads"
    if requested is None:
        what, requested = "NEWIR_NUM_THREADS", os.environ.get("NEWIR_NUM_THREADS", "").strip()
        if not requested:
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            return min(cores, MAX_THREADS)
    if not (str(requested).isdecimal() and 1 <= int(requested) <= MAX_THREADS):
        raise ArgumentError(f"{what} must be a whole number from 1 to {MAX_THREADS}, not {requested!r}")
    return int(requested)

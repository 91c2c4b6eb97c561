"""The mode. There is an eager tracer, and ops compute; or there is none, and they append to the current program."""

cimport cython
from cpython.contextvars cimport get_value

from newir_core.ir.builder cimport Builder, Scope, current_scope, switch_scope
from newir_core.ir.graph cimport Program

import sys
import threading
from contextvars import ContextVar

from newir_core.runtime.pool import thread_count


@cython.final
cdef class Tracer:
    """Runs ops at once. The framework supplies what needs the compiler or the ops themselves."""

    cdef int threads(self) except -1:
        if not self.thread_setting:
            self.thread_setting = thread_count()
        return self.thread_setting


EAGER_TRACER = Tracer()
cdef Scope EAGER = Scope(tracer=EAGER_TRACER)
cdef Scope STATIC = Scope()
cdef Program main_program = Program()
cdef object thread_default = threading.local()
cdef bint any_thread_switched = False  # until then, an op call need not read the thread's default
cdef object grad_enabled = ContextVar("newir_grad_enabled", default=True)
GRAD_ENABLED = grad_enabled
# None, or a function of an op's name and operands that casts them, for mixed precision.
CASTING = ContextVar("newir_casting", default=None)


def forget_thread_count():
    """The next eager op reads the number of threads again."""
    (<Tracer>EAGER_TRACER).thread_setting = 0


cdef Scope active_scope():
    cdef Scope scope = current_scope()
    if scope is not None:
        return scope
    return thread_default.__dict__.get("scope", EAGER) if any_thread_switched else EAGER


cdef Builder builder_of(Scope scope):
    if scope.builder is not None:
        return scope.builder
    from newir_core.dispatch.trace import trace_of  # it builds on this module
    return trace_of(main_program).builder


cpdef current_trace():
    """The trace that follows users' code into a program. None in eager mode, and in bodies and rewrite rules."""
    cdef Scope scope = active_scope()
    return None if scope.tracer is not None else builder_of(scope).trace


cpdef bint is_grad_enabled() except -1:
    """Whether ops are being recorded for backward."""
    return get_value(grad_enabled)


@cython.final
cdef class GradMode:
    """Inside the block, ops are recorded for backward or they are not."""

    cdef bint enabled
    cdef object token

    def __cinit__(self, bint enabled):
        self.enabled = enabled

    def __enter__(self):
        self.token = grad_enabled.set(self.enabled)

    def __exit__(self, *_):
        grad_enabled.reset(self.token)


def eagerly():
    """Inside the block, ops compute at once, whatever the mode outside."""
    cdef Scope scope = current_scope()
    return Scope(None if scope is None else scope.builder, EAGER_TRACER)


cdef bint in_asyncio_task():
    asyncio = sys.modules.get("asyncio")  # importing it is slow, and without it there are no tasks
    try:
        return asyncio is not None and asyncio.current_task() is not None
    except RuntimeError:
        return False


cdef switch(Scope mode):
    global any_thread_switched
    cdef Scope scope = current_scope()
    if scope is None and not in_asyncio_task():
        thread_default.scope = mode
        any_thread_switched |= mode is STATIC
    else:
        switch_scope(Scope(None if scope is None else scope.builder, mode.tracer))


def enable_static():
    """From now on, ops in this thread or asyncio task append to the current program."""
    switch(STATIC)


def disable_static():
    """From now on, ops in this thread or asyncio task compute at once. That is the mode at the start."""
    switch(EAGER)


def current_tracer():
    """The eager tracer, or None in static mode."""
    return active_scope().tracer


def active_builder():
    """Where static ops go."""
    return builder_of(active_scope())

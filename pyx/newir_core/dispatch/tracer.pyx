"""The mode. There is an eager tracer, and ops compute; or there is none, and they append to the current program."""

cimport cython

from newir_core.ir.builder cimport Builder, Scope, current_scope, switch_scope
from newir_core.ir.graph cimport Program

import sys
import threading

from newir_core.runtime.pool import thread_count


@cython.final
cdef class Tracer:
    """Runs ops at once. The framework supplies `compile`, which turns one op into a plan."""

    cdef int threads(self) except -1:
        if not self.thread_setting:
            self.thread_setting = thread_count()
        return self.thread_setting


EAGER_TRACER = Tracer()
cdef Scope EAGER = Scope(tracer=EAGER_TRACER)
cdef Scope STATIC = Scope()
cdef Builder main_builder = Builder(Program().body)
cdef object thread_default = threading.local()


cdef Scope active_scope():
    cdef Scope scope = current_scope()
    return thread_default.__dict__.get("scope", EAGER) if scope is None else scope


cdef Builder builder_of(Scope scope):
    return main_builder if scope.builder is None else scope.builder


cdef bint in_asyncio_task():
    asyncio = sys.modules.get("asyncio")  # importing it is slow, and without it there are no tasks
    try:
        return asyncio is not None and asyncio.current_task() is not None
    except RuntimeError:
        return False


cdef switch(Scope mode):
    cdef Scope scope = current_scope()
    if scope is None and not in_asyncio_task():
        thread_default.scope = mode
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

"""Which device an op runs on when no operand says. A device is None for the CPU."""

cimport cython
from cpython.contextvars cimport get_value

import os
from contextvars import ContextVar

cdef object DEFAULT = object()
cdef object chosen = ContextVar("newir_device", default=DEFAULT)
cdef object default_device = None
cdef bint uses_gpu = False  # until then, an op call need not look at devices


cdef bint any_gpu_is_used() noexcept:
    return uses_gpu


def note_gpu_use():
    global uses_gpu
    uses_gpu = True


def set_default_device(device):
    global default_device
    default_device = device


cpdef current_device():
    """Where new tensors go."""
    device = get_value(chosen) if uses_gpu else None
    return default_device if device is DEFAULT else device


@cython.final
cdef class OnDevice:
    """Inside the block, new tensors go to this device."""

    cdef object device, token

    def __cinit__(self, device):
        self.device = device

    def __enter__(self):
        self.token = chosen.set(self.device)

    def __exit__(self, *_):
        chosen.reset(self.token)


def leave_the_parents_gpu():
    set_default_device(None)
    chosen.set(DEFAULT)


os.register_at_fork(after_in_child=leave_the_parents_gpu)

"""A stand-in for the CUDA driver, under the real PyCUDA: see docs/gpu.md. This module is what tests may ask of it."""

import contextlib
import ctypes
import functools
import os
import types

ORDERS = ("forward", "backward", "shuffled")


class Counts(ctypes.Structure):
    """Calls since the process began. `launches` counts a captured kernel once; `kernels_run`, each time it has run."""

    _fields_ = tuple(
        (name, ctypes.c_long)
        for name in "synchronizations launches graph_launches uploads downloads device_copies pageable_copies memsets "
        "allocations frees modules faults kernels_run".split()
    )


class Settings(ctypes.Structure):
    _fields_ = (("memory_limit", ctypes.c_long), ("order", ctypes.c_long))


@functools.cache
def _driver():
    return ctypes.CDLL("libcuda.so.1")


def is_active():
    """Whether this process's CUDA driver is the stand-in."""
    return "NEWIR_STANDIN_HOME" in os.environ and hasattr(_driver(), "standin_counts")


def counts():
    return Counts.from_buffer_copy(Counts.in_dll(_driver(), "standin_counts"))


@contextlib.contextmanager
def counting():
    """Yields a record that, after the block, holds the counts of the calls made in it."""
    before, made = counts(), types.SimpleNamespace()
    try:
        yield made
    finally:
        after = counts()
        vars(made).update({name: getattr(after, name) - getattr(before, name) for name, _ in Counts._fields_})


@contextlib.contextmanager
def _setting(name, value):
    settings = Settings.in_dll(_driver(), "standin_settings")
    before = getattr(settings, name)
    setattr(settings, name, value)
    try:
        yield
    finally:
        setattr(settings, name, before)


def memory_limit(size):
    """Within the block, each device has this many bytes in all."""
    return _setting("memory_limit", size)


def order(name):
    """Within the block, kernels that run take their blocks and threads in this order. Otherwise the orders rotate."""
    return _setting("order", 1 + ORDERS.index(name))

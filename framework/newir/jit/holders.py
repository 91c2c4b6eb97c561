"""What Python's various kinds of objects hold, and how to look at it."""

import ctypes
import gc
import threading
import weakref
from array import array
from collections.abc import Mapping, MappingView
from contextvars import ContextVar
from functools import partial
from queue import Queue
from types import (
    BuiltinMethodType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
)
from typing import Any

import numpy as np

from newir.jit.authors import extension_of, is_steady
from newir.jit.slots import MISSING
from newir.nn.layer.layers import Layer
from newir_core.dispatch.tensor import Tensor
from newir_core.ir.origin import OUR_PACKAGES

MAX_ITEMS = 1024  # of a longer container, only the length is watched
PLAIN = {bool, int, float, str, bytes, complex}
BUFFERS = np.ndarray, bytearray, array, memoryview, ctypes._SimpleCData, ctypes.Array, ctypes.Structure
_CYTHON_FUNCTIONS = {"cython_function_or_method", "fused_cython_function"}


def random_state(source: Any) -> object:
    """Of one of Python's or NumPy's generators, or of their modules."""
    if hasattr(source, "getstate"):
        return source.getstate()
    return repr(source.bit_generator.state if isinstance(source, np.random.Generator) else source.get_state())


def is_ours(item: object) -> bool:
    return (item if isinstance(item, type) else type(item)).__module__.partition(".")[0] in OUR_PACKAGES


def is_unseen_when_called(item: object) -> bool:
    """Whether it is a function of ctypes', or of Cython's in a library that may keep state."""
    kind = type(item)
    is_foreign = any(base.__module__ == "_ctypes" for base in kind.__mro__) and callable(item)
    return is_foreign or (kind.__name__ in _CYTHON_FUNCTIONS and extension_of(item) is not None)


def wrapped_by(item: Any) -> list[object] | None:
    """What one of Python's own wrappers stands for. None if the item is no such thing."""
    if isinstance(item, MethodType):
        return [item.__func__, item.__self__]
    if isinstance(item, partial):
        return [item.func, *item.args, *item.keywords.values()]
    if isinstance(item, staticmethod | classmethod | property):
        return [item.fget if isinstance(item, property) else item.__func__]
    if isinstance(item, BuiltinMethodType | MethodWrapperType):
        return [item.__self__]
    if isinstance(item, MappingProxyType | MappingView):
        return [x for x in gc.get_referents(item) if isinstance(x, Mapping)]  # they have no attribute for it
    if isinstance(item, Queue):
        return [item.queue]
    return [item()] if isinstance(item, weakref.ref) else None


def is_standard_mapping(item: object) -> bool:
    if isinstance(item, dict) or not isinstance(item, Mapping):
        return False
    getters = [vars(kind).get("__getitem__") for kind in type(item).__mro__ if kind is not Mapping]
    return any(isinstance(x, FunctionType) and is_steady(x.__globals__) for x in getters)


def hooks_of(item: object) -> list[object]:
    if isinstance(item, Layer):
        on_weights = [hook for weight in item._parameters.values() for hook in hooks_of(weight)]
        return [*item._forward_pre_hooks.values(), *item._forward_post_hooks.values(), *on_weights]
    leaf = item._leaf if isinstance(item, Tensor) else None
    return list(leaf.hooks[0].values()) if leaf and leaf.hooks else []


def contents(container: Any) -> Any:
    if isinstance(container, np.ndarray):
        return [container.tobytes(), *container.shape, container.dtype.str]
    if isinstance(container, BUFFERS):
        return [bytes(container)]
    if isinstance(container, ContextVar):
        return [container.get(MISSING)]
    if isinstance(container, threading.local):
        return [vars(container)]  # each thread has its own
    return [len(container)] if len(container) > MAX_ITEMS else list(container)


def is_constant(item: object) -> bool:
    return type(item) in PLAIN or item is None or (type(item) is tuple and all(map(is_constant, item)))


def key_mark(attributes: Any) -> tuple[int, object]:
    """It changes when a key is added, even if another has gone."""
    return len(attributes), next(reversed(attributes), None)


def slot_names(item: object) -> dict[str, MemberDescriptorType]:
    """What its classes declare in `__slots__`."""
    kinds = [vars(kind) for kind in type(item).__mro__ if "__slots__" in vars(kind)]
    return {name: member for kind in kinds for name, member in kind.items() if type(member) is MemberDescriptorType}

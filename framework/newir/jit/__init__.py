"""Compiles functions and layers, and saves them as programs."""

from newir._trace_warning import TraceWarning
from newir.jit.saving import load, save
from newir.jit.static_function import StaticFunction, enable_to_static, not_to_static, to_static
from newir.jit.translated_layer import TranslatedLayer

__all__ = [
    "StaticFunction",
    "TraceWarning",
    "TranslatedLayer",
    "enable_to_static",
    "load",
    "not_to_static",
    "save",
    "to_static",
]

"""Gradients. One set of rules serves the eager tape, traces and loaded programs."""

from newir.autograd.functional import grad, hessian, jacobian
from newir.autograd.modes import enable_grad, no_grad, saved_tensors_hooks, set_grad_enabled
from newir.autograd.py_layer import PyLayer, PyLayerContext
from newir.autograd.tensor_state import backward
from newir_core.dispatch.tracer import is_grad_enabled

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]

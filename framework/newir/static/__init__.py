"""Static programs: building them, and running them."""

from typing import TYPE_CHECKING

from newir import _lazy
from newir.formats.program_desc import deserialize_program
from newir.static.backward import append_backward, gradients
from newir.static.executor import Executor
from newir.static.input_spec import InputSpec
from newir.static.program import data, default_main_program, default_startup_program, program_guard
from newir.static.saving import load, load_inference_model, save, save_inference_model
from newir_core.ir import Program
from newir_core.ir.origin import name_scope

if TYPE_CHECKING:
    from newir.nn.parameter import create_parameter
    from newir.static import nn
else:
    _later = _lazy.Members(globals(), "nn", {"newir.nn.parameter": "create_parameter"})
    __getattr__, __dir__ = _later.get, _later.all

__all__ = [
    "Executor",
    "InputSpec",
    "Program",
    "append_backward",
    "create_parameter",
    "data",
    "default_main_program",
    "default_startup_program",
    "deserialize_program",
    "gradients",
    "load",
    "load_inference_model",
    "name_scope",
    "nn",
    "program_guard",
    "save",
    "save_inference_model",
]

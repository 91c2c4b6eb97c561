"""A small deep-learning framework with PaddlePaddle's API, which shows its own workings in a notebook."""

from newir import _C_ops, _eager, _ir_ops, _notebook, nn, pir, static, translator
from newir._functions import (
    abs,
    add,
    cast,
    concat,
    divide,
    erf,
    exp,
    flatten,
    full,
    log,
    matmul,
    max,
    maximum,
    mean,
    min,
    minimum,
    multiply,
    neg,
    ones,
    reshape,
    rsqrt,
    sqrt,
    squeeze,
    stack,
    subtract,
    sum,
    tanh,
    to_tensor,
    transpose,
    unsqueeze,
    zeros,
)
from newir._mode import in_dynamic_mode, in_dynamic_or_new_ir_mode, in_new_ir_mode
from newir._notebook import load_ipython_extension
from newir.inference.model import load_model
from newir.static.executor import CPUPlace
from newir.static.lod import LoDTensor
from newir_core import ir as _ir
from newir_core.dispatch import tracer as _tracer
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import disable_static, enable_static
from newir_core.ir.types import bool_ as bool
from newir_core.ir.types import float16, float32, float64, int8, int16, int32, int64, uint8
from newir_core.utils.errors import (
    ArgumentError,
    DTypeError,
    Error,
    FormatError,
    IRError,
    MissingFileError,
    ModeError,
    OutOfRangeError,
    ParseError,
    ShapeError,
    UnsupportedError,
)
from newir_core.utils.flags import get_flags, set_flags
from newir_core.utils.profiler import profile

in_pir_mode, in_dynamic_or_pir_mode = in_new_ir_mode, in_dynamic_or_new_ir_mode

_tracer.EAGER_TRACER.compile = _eager.compile_op
_ir.HOOKS["display"] = _notebook.display_bundle

__all__ = [
    "ArgumentError",
    "CPUPlace",
    "DTypeError",
    "Error",
    "FormatError",
    "IRError",
    "LoDTensor",
    "MissingFileError",
    "ModeError",
    "OutOfRangeError",
    "ParseError",
    "ShapeError",
    "Tensor",
    "UnsupportedError",
    "_C_ops",
    "_ir_ops",
    "abs",
    "add",
    "bool",
    "cast",
    "concat",
    "disable_static",
    "divide",
    "enable_static",
    "erf",
    "exp",
    "flatten",
    "float16",
    "float32",
    "float64",
    "full",
    "get_flags",
    "in_dynamic_mode",
    "in_dynamic_or_new_ir_mode",
    "in_dynamic_or_pir_mode",
    "in_new_ir_mode",
    "in_pir_mode",
    "int8",
    "int16",
    "int32",
    "int64",
    "load_ipython_extension",
    "load_model",
    "log",
    "matmul",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "multiply",
    "neg",
    "nn",
    "ones",
    "pir",
    "profile",
    "reshape",
    "rsqrt",
    "set_flags",
    "sqrt",
    "squeeze",
    "stack",
    "static",
    "subtract",
    "sum",
    "tanh",
    "to_tensor",
    "translator",
    "transpose",
    "uint8",
    "unsqueeze",
    "zeros",
]

"""Writes the stubs from which editors and type checkers learn the functions and methods that are made at import."""

import inspect
import pkgutil
import textwrap
import typing
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from types import ModuleType, NoneType, UnionType

import numpy as np

import newir
from newir._public import _ALIASES
from newir_core.dispatch.function import Function
from newir_core.dispatch.op import OPS
from newir_core.ir import DType
from newir_core.ir.operand import Operand

ROOT = Path(__file__).parents[1]
HEAD = """# `make docs` writes this file, with tests/stubs.py.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Sequence
from typing import Any, Final

from numpy.typing import NDArray
"""
TYPES = """
from newir_core.dispatch.arguments import Float, Int, TensorLike
from newir_core.dispatch.tensor import Tensor as Tensor
from newir_core.ir.types import DType
"""
# newir's own code gives the ops values, often with a star. Its mypy settings make this name true.
FOR_USERS_ONLY = """
_CHECKING_NEWIR: Final = False
if _CHECKING_NEWIR:
    from newir_core.dispatch.op import Op
    def __getattr__(name: str) -> Op: ...
else:
"""
# An argument is often let in with more types than its function's body sees.
ARGUMENTS = {int: "Int", float: "Float", bool: "builtins.bool", str: "str", NoneType: "None"}
RESULTS = {kind: f"builtins.{kind.__name__}" for kind in (int, float, bool)} | {str: "str", NoneType: "None"}
# The source says Any, since in static mode these give a value.
GIVE_A_TENSOR = """
add add_n all allclose alpha_dropout amax amin any argmax argmin argsort astype bernoulli bfloat16 bilinear binomial
bool bucketize byte cdouble cfloat char clamp clip clone complex128 complex64 contiguous count_nonzero cpu
cross_entropy ctc_loss cuda cumprod cumsum cumulative_trapezoid data deg2rad detach div divide double dropout
dropout1d dropout2d dropout3d embedding feature_alpha_dropout float float16 float32 float64 gelu gumbel_softmax half
hardsigmoid hardswish hardtanh hsigmoid_loss int int16 int32 int64 int8 is_empty isclose isin isneginf isposinf isreal
ldexp leaky_relu log_normal log_softmax logcumsumexp logit logsumexp long mean mish msort mT multinomial nan_to_num
nanmean nanquantile nansum nll_loss normal numel one_hot poisson pow prelu prod quantile rad2deg rand rand_like
randint randint_like randn randn_like randperm rnnt_loss rrelu scale scaled_dot_product_attention searchsorted
sequence_mask short silu softmax standard_gamma standard_normal std sub subtract sum swish T to to_tensor trapezoid
triplet_margin_loss triplet_margin_with_distance_loss type_as uint8 uniform var
""".split()


def is_tensor_type(hint):
    return isinstance(hint, type) and issubclass(hint, Operand)


def argument_type(hint):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (UnionType, typing.Union):
        texts = dict.fromkeys(map(argument_type, parts))
        return "Any" if "Any" in texts else " | ".join(texts)
    if origin in (list, Sequence) and is_tensor_type(parts[0]):
        return "Sequence[TensorLike] | Tensor"
    return "TensorLike" if is_tensor_type(hint) else ARGUMENTS.get(hint, "Any")


def result_type(hint):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (list, tuple):
        return f"{origin.__name__}[{', '.join('...' if x is ... else result_type(x) for x in parts)}]"
    if origin is np.ndarray or hint == np.typing.NDArray[typing.Any]:
        return "NDArray[Any]"
    return "Tensor" if is_tensor_type(hint) else RESULTS.get(NoneType if hint is None else hint, "Any")


def result_of(name, function):
    return "Tensor" if name.rstrip("_") in GIVE_A_TENSOR else result_type(inspect.signature(function).return_annotation)


def keyword(name, hint=typing.Any):
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=..., annotation=hint)


def parameters_of(function):
    """With the keywords that `public` adds, and those of a TypedDict."""
    parameters = []
    for x in inspect.signature(function).parameters.values():
        if typing.get_origin(x.annotation) is typing.Unpack:
            parameters += map(keyword, typing.get_args(x.annotation)[0].__annotations__)
        else:
            parameters.append(x)
    if isinstance(function, Function):
        optional = {x.name for x in parameters if x.default is not x.empty}
        aliases = [alias for alias, meant in _ALIASES.items() if optional.intersection(meant)]
        extras = dict.fromkeys([*aliases, *function.own_aliases, "out"])
        parameters += [
            keyword(name) for name in extras if not iskeyword(name) and all(x.name != name for x in parameters)
        ]
    return sorted(parameters, key=lambda x: x.kind)


class Text(str):
    __repr__ = str.__str__


def shown(parameter):
    default = parameter.default
    if default is not parameter.empty and not (type(default) in ARGUMENTS and default == default and default != np.inf):
        default = Text("...")
    hint = argument_type(parameter.annotation)
    return parameter.replace(annotation=Text(hint), default=default)


def definition(name, function, is_method=False):
    parameters = list(map(shown, parameters_of(function)))
    if is_method and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL:
        del parameters[0]
    if is_method:
        parameters.insert(0, inspect.Parameter("self", min([1, *(x.kind for x in parameters)])))
    signature = inspect.Signature(parameters, return_annotation=Text(result_of(name, function)))
    doc = (inspect.getdoc(function) or "").replace("\\", "\\\\").replace('"""', "'''")
    body = f'"""{doc} """' if doc.endswith('"') else f'"""{doc}"""' if doc else "..."
    indent = "    " * is_method
    return "".join(
        f"{indent}{line}".rstrip() + "\n"
        for line in [f"def {name}{signature}:", *(f"    {x}" for x in body.split("\n"))]
    )


def declaration(name, member):
    home = getattr(member, "__module__", None) or ""
    if isinstance(member, Function) or (inspect.isfunction(member) and home.startswith("newir.tensor.")):
        return definition(name, member)
    if name == "Tensor":
        return ""
    if callable(member):
        own = next(key for key, x in vars(import_module(home)).items() if x is member)
        return f"from {home} import {own} as {own}\n" + f"{name} = {own}\n" * (own != name)
    return f"{name}: {'DType' if isinstance(member, DType) else result_type(type(member))}\n"


def module_stub(module):
    names = sorted(module.__all__)
    text = HEAD + TYPES
    inner = (
        {x.name for x in pkgutil.iter_modules(getattr(module, "__path__", []))} if module in (newir, newir.nn) else ()
    )
    for name in sorted(inner):
        if name == "tensor":
            text += "tensor: Any  # a package and a function\n"
        elif name in ("_C_ops", "_ir_ops") or not (name.startswith("_") or name in names):
            text += f"from {module.__name__} import {name} as {name}\n"
    names += ["__version__"] * (module is newir and hasattr(newir, "__version__") and "__version__" not in names)
    members = {name: x for name in names if not isinstance(x := getattr(module, name), ModuleType)}
    return (
        text
        + "\n"
        + "".join(declaration(*item) for item in members.items())
        + f"\n__all__ = {sorted(module.__all__)}\n"
    )


def is_ours(function):
    return inspect.unwrap(function).__module__.startswith("newir.")


def op_stubs(has_eager):
    ops = [
        x for _, x in sorted(OPS.items()) if x.has_eager == has_eager and is_ours(x.body) and hasattr(x, "__wrapped__")
    ]
    return "".join(definition(op.name, op) for op in ops)


def methods_stub():
    text = HEAD + TYPES.replace(" as Tensor", "") + "\nclass Methods:\n"
    for name, member in sorted(vars(Operand).items()):
        if name.startswith("_") and not name.startswith("__dlpack"):
            continue
        if isinstance(member, property):
            text += f"    {name}: {result_of(name, member.fget)}\n"
        elif (isinstance(member, Function) or inspect.isfunction(member)) and is_ours(member):
            text += definition(name, member, is_method=True)
    return text


def stubs():
    """The text of each, by its path."""
    package, edges = ROOT / "framework" / "newir", newir._ir_ops.__all__
    static_only = op_stubs(False) + "".join(
        definition(name, getattr(newir._ir_ops, name)) for name in edges if name not in OPS
    )
    return {
        package / "__init__.pyi": module_stub(newir),
        package / "linalg.pyi": module_stub(newir.linalg),
        package / "nn" / "__init__.pyi": module_stub(newir.nn),
        package / "nn" / "functional" / "__init__.pyi": module_stub(newir.nn.functional),
        package / "_C_ops.pyi": HEAD + TYPES + FOR_USERS_ONLY + textwrap.indent(op_stubs(True), "    "),
        package / "_ir_ops.pyi": HEAD
        + TYPES
        + FOR_USERS_ONLY
        + textwrap.indent(f"from newir._C_ops import *\n{static_only}", "    "),
        ROOT / "pyx" / "newir_core" / "dispatch" / "methods.pyi": methods_stub(),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)

"""How an op or a function becomes one of Paddle's public functions, and a method of tensors."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import update_wrapper
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np

from newir_core.dispatch.function import Function
from newir_core.dispatch.state import handle, present, replace, update
from newir_core.dispatch.tensor import copy_of
from newir_core.dispatch.tracer import CASTING, is_grad_enabled
from newir_core.ir import DType, Value, as_dtype
from newir_core.ir.operand import METHODS, Operand
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import float32
from newir_core.utils.errors import DTypeError, ShapeError, enforce

__all__ = ["Axes", "Operand", "Sizes", "default_dtype", "dtype_or_default", "in_place", "listed", "public"]

F = TypeVar("F", bound=Callable[..., Any])
Sizes: TypeAlias = int | Sequence[int] | Operand
Axes: TypeAlias = Sizes | None

# Paddle 3.3 also takes PyTorch's keywords.
_ALIASES = {
    "input": ["x"],
    "tensor": ["x"],
    "tensors": ["x"],
    "other": ["y"],
    "dim": ["axis"],
    "dims": ["axis", "perm"],
    "keepdims": ["keepdim"],
    "size": ["shape"],
    "eps": ["epsilon"],
    "target": ["label"],
}
_default_dtype = float32


def method(function: F, name: str | None = None) -> F:
    """Give tensors and static values a method. Operators, and the core's own methods, look theirs up by name."""
    name = name or function.__name__
    METHODS[name] = function
    setattr(Operand, name, function)
    return function


_add_method = method


def attribute(name: str, getter: Callable[[Any], Any], setter: Callable[[Any, Any], None] | None = None) -> None:
    setattr(Operand, name, property(getter, setter))


class _Public(Function):
    @property
    def __signature__(self) -> inspect.Signature:
        signature = inspect.signature(self.__wrapped__)
        parameters = list(signature.parameters.values())
        if "name" not in signature.parameters:
            is_last = all(x.kind < x.VAR_POSITIONAL for x in parameters)
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if is_last else inspect.Parameter.KEYWORD_ONLY
            parameters = sorted([*parameters, inspect.Parameter("name", kind, default=None)], key=lambda x: x.kind)
        return signature.replace(parameters=parameters)


def _publish(function: Callable[..., Any], is_method: bool, aliases: Mapping[str, str], name: str | None = None) -> Any:
    code = inspect.unwrap(function).__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    known = {alias: meant for alias, choices in _ALIASES.items() for meant in choices if meant in names}
    positional = -1 if code.co_flags & inspect.CO_VARARGS else code.co_argcount
    result = _Public(function, names, positional, {**known, **aliases})
    update_wrapper(result, function, updated=())
    frame = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    result.__module__ = frame.f_globals["__name__"]  # where pickle will look for it
    result.__name__ = result.__qualname__ = name or function.__name__
    result.is_method, result.own_aliases = is_method, aliases
    return _add_method(result) if is_method else result


@overload
def public(
    function: Callable[..., Any],
    *,
    method: bool = ...,
    aliases: Mapping[str, str] = ...,
    name: str | None = ...,
) -> Function: ...
@overload
def public(
    *, method: bool = ..., aliases: Mapping[str, str] = ..., name: str | None = ...
) -> Callable[[Callable[..., Any]], Function]: ...
def public(function: Any = None, *, method: bool = False, aliases: Any = None, name: str | None = None) -> Any:
    """Let a function or an op take `name`, `out` and other spellings of its keywords. `name` here renames it."""
    if function is None:
        return lambda function: _publish(function, method, aliases or {}, name)
    return _publish(function, method, aliases or {}, name)


def in_place(function: Function, name: str | None = None) -> Function:
    """`f_` for `f`: it writes the result into its first argument, and returns that."""
    first = next(iter(inspect.unwrap(function).__code__.co_varnames))

    def call(*args: Any, **kwargs: Any) -> Any:
        if not args:
            args = (kwargs.pop(first),)
        x = args[0]
        enforce(isinstance(x, Operand), DTypeError, "only a tensor can be changed in place, not {}", type(x).__name__)
        operands = [arg for arg in (*args, *kwargs.values()) if isinstance(arg, Operand)]
        if is_grad_enabled() and any(handle(operand)._gradient_edge for operand in operands):
            before = present(copy_of(handle(x)))  # the gradient may need it
            args = tuple(before if arg is x else arg for arg in args)
        token = CASTING.set(None)  # auto_cast must not change x's dtype
        try:
            result = function(*args, **kwargs)
        finally:
            CASTING.reset(token)
        fits = result.type is x.type or assume_equal(product(result.dims), product(x.dims))
        enforce(fits, ShapeError, "{}_ cannot write a {} into a {}", function.__name__, result.type, x.type)
        replace(x, result)
        return x

    update_wrapper(call, function, updated=())
    call.__doc__ = f"`{function.__name__}`, in place."
    return _publish(call, function.is_method, function.own_aliases, name or f"{function.__name__}_")


def _deliver(result: Any, name: str | None, out: Any) -> Any:
    """A static value can be fetched by its name. An eager tensor has no use for one."""
    if isinstance(out, list | tuple):
        for target, source in zip(out, result, strict=True):
            replace(target, source)
        return type(result)(*out) if hasattr(result, "_fields") else tuple(out)
    if out is not None:
        replace(out, result)
        return out
    if isinstance(result, Value):
        result.name = name
    return result


METHODS.update(_deliver=_deliver, _update=update)


def listed(sizes: Any) -> Sequence[Any]:
    """Sizes or axes as a flat list, from nothing, a number, a tensor, or a list of those."""
    if sizes is None or type(sizes) is int:
        return () if sizes is None else (sizes,)
    if isinstance(sizes, list | tuple | range):
        return [x for size in sizes for x in ((size,) if isinstance(size, int | list | tuple) else listed(size))]
    if isinstance(sizes, np.ndarray | np.generic):
        return sizes.ravel().tolist()
    if hasattr(type(sizes), "_as_attribute"):
        return listed(sizes._as_attribute())
    return (sizes,)


def default_dtype() -> DType:
    return _default_dtype


def dtype_or_default(dtype: object) -> DType:
    return _default_dtype if dtype is None else as_dtype(dtype)


def set_default_dtype(d: object) -> None:
    """Choose the dtype of new floating-point tensors and parameters."""
    global _default_dtype
    enforce(as_dtype(d).kind == "f", DTypeError, "the default dtype must be a floating-point one, not {}", d)
    _default_dtype = as_dtype(d)


def get_default_dtype() -> str:
    """The name of the dtype of new floating-point tensors and parameters."""
    return _default_dtype.name


def names_of(package: str) -> list[str]:
    """The public names of those of a package's modules that it has imported."""
    modules = [module for name, module in list(sys.modules.items()) if name.rpartition(".")[0] == package]
    exported = {name for module in modules for name in getattr(module, "__all__", ())}
    return sorted(exported & vars(sys.modules[package]).keys())

"""Making parameters, with Paddle's names for them: the keys of an optimizer's state are built from those."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from newir._names import unique_name
from newir._public import dtype_or_default, method
from newir.autograd import no_grad
from newir.nn.initializer.base import GLOBAL_INITIALIZERS, Initializer
from newir.nn.initializer.random import XavierUniform
from newir_core.dispatch.placement import current_device
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Parameter, adopt
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

__all__ = ["Parameter"]

_is_lazy = ContextVar("newir_lazy_parameters", default=False)


@dataclass(eq=False)
class ParamAttr:
    """How to make and train one parameter. `learning_rate` multiplies the optimizer's."""

    name: str | None = None
    initializer: Callable[..., Any] | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True

    def __post_init__(self) -> None:
        is_name = self.name is None or (isinstance(self.name, str) and self.name)
        enforce(is_name, ArgumentError, "a parameter's name is None or a string with letters, not {!r}", self.name)
        is_initializer = self.initializer is None or (callable(self.initializer) and type(self.initializer) is not type)
        enforce(is_initializer, DTypeError, "the initializer must be one such as Normal(), not {!r}", self.initializer)


Attr: TypeAlias = ParamAttr | Initializer | str | bool | None


def as_attr(attr: Attr) -> ParamAttr:
    """A name or an initializer stands for a `ParamAttr` with just that."""
    if isinstance(attr, ParamAttr):
        return attr
    if attr is None or attr is True:
        return ParamAttr()
    if isinstance(attr, str):
        return ParamAttr(name=attr)
    enforce(callable(attr), DTypeError, "it takes a ParamAttr, a name, an initializer or a bool, not {!r}", attr)
    return ParamAttr(initializer=attr)  # type: ignore[arg-type]


def numbered(attr: Attr, number: int) -> Attr:
    """For one of several parameters that are made from one `attr`, and cannot share its name."""
    name = attr is not False and as_attr(attr).name
    return replace(as_attr(attr), name=f"{name}_{number}") if name else attr


class LazyGuard:
    """Parameters made inside this hold zeros until their `initialize()`, to save drawing what a file will replace."""

    def __enter__(self) -> None:
        self._token = _is_lazy.set(True)

    def __exit__(self, *exception: object) -> None:
        _is_lazy.reset(self._token)


@method
def initialize(parameter: Parameter) -> None:
    """Give its first values to a parameter that was made inside a `LazyGuard`."""
    if (initializer := vars(parameter).pop("_initializer", None)) is not None:
        with eagerly(), no_grad():
            initializer(parameter, None)


def new_parameter(
    scope: str, shape: Sequence[int], attr: Attr, dtype: object, is_bias: bool, default: Callable[..., Any] | None
) -> Parameter | None:
    """The first initializer counts of: that in `attr`, the global one, `default`, and zeros or Xavier's."""
    if attr is False:
        return None
    attr, sizes, element = as_attr(attr), [int(size) for size in shape], dtype_or_default(dtype)
    enforce(min(sizes, default=0) >= 0, ShapeError, "a parameter's sizes cannot be negative: {}", sizes)
    initializer = attr.initializer or GLOBAL_INITIALIZERS["bias" if is_bias else "weight"] or default
    enforce(initializer or element.kind == "f", DTypeError, "a parameter of {} needs an initializer", element.name)
    name = attr.name or unique_name(f"{scope}.{'b' if is_bias else 'w'}")
    with eagerly():
        parameter = Parameter(adopt(np.zeros(sizes, element.dtype)), name=name, trainable=attr.trainable)
        parameter._move(current_device())
    if initializer or not is_bias:
        vars(parameter)["_initializer"] = initializer or XavierUniform()
    if not _is_lazy.get():
        initialize(parameter)
    parameter.regularizer, parameter.need_clip = attr.regularizer, attr.need_clip
    parameter.optimize_attr = {"learning_rate": attr.learning_rate}
    vars(parameter)["do_model_average"] = attr.do_model_average
    return parameter


def create_parameter(
    shape: Sequence[int],
    dtype: object,
    name: str | None = None,
    attr: Attr = None,
    is_bias: bool = False,
    default_initializer: Callable[..., Any] | None = None,
) -> Any:
    """A parameter that belongs to no layer. A bias starts as zeros, and a weight as Xavier's uniform draw."""
    if attr is not False and name is not None:
        attr = replace(as_attr(attr), name=as_attr(attr).name or name)
    return new_parameter(unique_name("create_parameter"), shape, attr, dtype, is_bias, default_initializer)

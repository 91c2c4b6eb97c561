"""Makes programs of primitives, from a Python function or from text."""

import pkgutil
from collections.abc import Callable, Sequence
from importlib import import_module
from numbers import Integral
from typing import NamedTuple, TypeAlias

from newir_cinn import prim
from newir_cinn.api.tensor import Tensor, value_of
from newir_cinn.compiler import check_primitives
from newir_core import ir
from newir_core.ir import Builder, Dim, Expr, Program, Scope, TensorType, as_dtype, symbol, tensor_type
from newir_core.utils.errors import DTypeError, ShapeError, enforce

Shape: TypeAlias = Sequence[int | str | None]


class Input(NamedTuple):
    """An argument's type. A name in its shape is an unknown size, the same wherever it stands; None is any size."""

    shape: Shape
    dtype: object = "float32"


def trace(function: Callable[..., object], *inputs: Input | Shape) -> Program:
    """The program that `function` builds from tensors of these types. A bare shape stands for float32."""
    program, sizes = Program(), dict[str, Expr]()
    types = [_type_of(given if isinstance(given, Input) else Input(given), sizes) for given in inputs]
    builder = Builder(program.body)
    with Scope(builder):
        made = [builder.create(prim.INPUT, (), {"name": str(n)}, [type]) for n, type in enumerate(types)]
        results = function(*(Tensor(op.result()) for op in made))
        builder.create(prim.OUTPUT, [*map(value_of, results if isinstance(results, tuple | list) else [results])])
    return program


def _type_of(given: Input, sizes: dict[str, Expr]) -> TensorType:
    def dim(size: object) -> Dim:
        if size is None:
            return symbol()
        if isinstance(size, str) and size.isascii() and size.isidentifier():
            return sizes.setdefault(size, symbol(size))
        if not isinstance(size, Integral) or int(size) < 0:
            raise ShapeError(f"a size is a number from 0 up, a name such as 'N', or None; not {size!r}")
        return int(size)

    is_shape = isinstance(given.shape, list | tuple)
    enforce(is_shape, DTypeError, "an input is a list of sizes or an Input, not {}", type(given.shape).__name__)
    return tensor_type(map(dim, given.shape), as_dtype(given.dtype))


def parse(text: str) -> Program:
    """The program that prints as `text`. Give its parameters their values in `program.parameters`."""
    enforce(isinstance(text, str), DTypeError, "a program's text is a string, not {}", type(text).__name__)
    for module in pkgutil.iter_modules(prim.__path__, f"{prim.__name__}."):  # some define primitives only on import
        import_module(module.name)
    check_primitives(program := ir.parse(text))
    return program

"""Pickles that hold only arrays and plain containers.

Reading never calls what a file names. Not even NumPy's own unpickling, which can be made to forge object pointers.
"""

import pickle
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from newir.formats.pickle_bounds import Allowance, check_bounds
from newir_core.utils.errors import FormatError, enforce

PLAIN_KINDS = "biufcSU"
PLAIN_TYPES = (type(None), bool, int, float, complex, str, bytes, bytearray)


def map_leaves(function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] = lambda _: False) -> Any:
    """A copy of nested dicts, lists and tuples, with `function` applied to all else. What was shared stays shared."""
    done: dict[int, Any] = {}

    def visit(node: Any) -> Any:
        if id(node) not in done:
            done[id(node)] = rebuild(node)
        return done[id(node)]

    def rebuild(node: Any) -> Any:
        if isinstance(node, dict):
            items = {key: visit(value) for key, value in node.items()}
            return OrderedDict(items) if isinstance(node, OrderedDict) else items
        if type(node) in (list, tuple) and not is_leaf(node):
            return type(node)([visit(item) for item in node])
        return function(node)

    return visit(tree)


class _DType:
    __slots__ = ("dtype",)

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        enforce(self.dtype.kind in PLAIN_KINDS, FormatError, "it holds an array of {}, not of numbers", self.dtype)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    __slots__ = ("_allowance", "array")
    _allowance: Allowance
    array: NDArray[Any]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._allowance.spend_on(state)
        shape, dtype, is_fortran, data = state[-4:]
        self.fill(data, dtype, shape, "F" if is_fortran else "C")

    def fill(self, data: Any, dtype: _DType, shape: Any, order: Any, axis_order: Any = None) -> "_Array":
        flat = np.frombuffer(_as_bytes(data), dtype.dtype).astype(dtype.dtype.newbyteorder("="))
        self.array = (
            flat.reshape(shape, order=order) if axis_order is None else flat.reshape(shape).transpose(axis_order)
        )
        return self


def _as_bytes(data: Any = b"", encoding: str = "latin1") -> Any:
    """Python 2, and protocol 2, store bytes as text."""
    return data.encode("latin1") if isinstance(data, str) else data


def _held_array(expression: str, names: dict[str, Any]) -> Any:
    """Paddle writes a static program's tensor as eval("data", {"data": array})."""
    enforce(expression == "data", FormatError, "it asks to evaluate {!r}", expression)
    return names[expression]


def _same_tuple(items: Any) -> Any:
    """Paddle writes a named tensor as tuple((name, array)). One made of a list could nest past `check_bounds`."""
    enforce(type(items) is tuple, FormatError, "it makes a tuple of a {}", type(items).__name__)
    return items


_STAND_INS: dict[str, Callable[..., Any]] = {
    **{f"builtins.{plain.__name__}": plain for plain in (set, frozenset, complex)},
    "builtins.tuple": _same_tuple,
    "builtins.bytes": _as_bytes,
    "builtins.bytearray": lambda *data: bytearray(memoryview(_as_bytes(*data))),
    "builtins.eval": _held_array,
    "_codecs.encode": _as_bytes,
    "collections.OrderedDict": OrderedDict,
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "numpy._core.multiarray._reconstruct": lambda *_: _Array(),
    "numpy._core.multiarray.scalar": lambda dtype, data: _Array().fill(data, dtype, (), "C").array[()],
    "numpy._core.numeric._frombuffer": lambda *arguments: _Array().fill(*arguments),
    "paddle.framework.io_utils._reconstruct_dense_tensor_data": lambda array: array,
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, size: int) -> None:
        super().__init__(file, encoding="latin1")
        self._allowance = Allowance(size, per_byte=8)

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}".replace("numpy.core.", "numpy._core.").replace("__builtin__.", "builtins.")
        enforce(
            full_name in _STAND_INS,
            FormatError,
            "it holds a {}. Only arrays and plain containers are read, since other objects can run code; "
            "save a state_dict instead",
            full_name,
        )
        allowance = self._allowance

        # A new function each time, since a pickle can set attributes on what it is given.
        def build(*arguments: Any) -> Any:
            allowance.spend_on(arguments)
            built = _STAND_INS[full_name](*arguments)
            if isinstance(built, _Array):
                built._allowance = allowance
            return built

        return build


def _finished(leaf: Any) -> Any:
    if isinstance(leaf, _Array | _DType):
        return leaf.array if isinstance(leaf, _Array) else leaf.dtype
    enforce(not callable(leaf), FormatError, "it holds a class or a function")
    return leaf


def read_pickle(file: BinaryIO) -> Any:
    """The next object in the file. Its arrays are writable."""
    size = check_bounds(file)
    try:
        return map_leaves(_finished, _Unpickler(file, size).load())
    except (FormatError, OSError, MemoryError):
        raise
    except Exception as error:  # damage can surface as nearly any exception
        raise FormatError(f"it is cut off, damaged or not a checkpoint ({type(error).__name__}: {error})") from None

"""Arguments that Paddle takes in several spellings."""

from collections.abc import Sequence
from operator import index
from typing import Any

from newir._public import Operand, listed
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir import Dim, DType
from newir_core.utils.errors import ArgumentError, enforce


def single(number: Any) -> Any:
    """A size, an axis or a count, which may come as a tensor."""
    if type(number) is int:
        return number
    numbers = listed(number)
    enforce(len(numbers) == 1, ArgumentError, "it needs one number, not {}", list(numbers))
    return numbers[0]


def spread(first: Any, rest: Sequence[Any]) -> Sequence[Any]:
    """A list that may be spelled out as arguments: `x.reshape([2, 3])` or `x.reshape(2, 3)`. A name may follow it."""
    return listed([first, *rest] if rest and not isinstance(rest[-1], str | None) else first)


def operand(value: Any, dtype: DType) -> Operand:
    """A tensor as it is, and other data as a tensor of `dtype`."""
    return value if isinstance(value, Operand) else to_tensor(value, dtype)


def known_size(size: Dim) -> int:
    """A size that Python must count with. Under `to_static`, asking for it makes a trace for each shape."""
    return size if isinstance(size, int) else index(UnknownSize(size))

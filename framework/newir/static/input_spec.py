"""Describes an input of a function that is compiled or saved."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import NDArray

from newir._public import Operand
from newir_core.ir import as_dtype
from newir_core.utils.errors import DTypeError, ShapeError, enforce


class InputSpec:
    """An input's shape, dtype and name. A size of None or -1 may differ in each call."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: object = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        enforce(isinstance(shape, list | tuple), DTypeError, "a shape is a list or a tuple, not {!r}", shape)
        is_valid = all(size is None or (isinstance(size, int) and size >= -1) for size in shape)
        enforce(is_valid, ShapeError, "a size is a whole number, or None or -1 if it is unknown: {}", shape)
        self.shape: tuple[int, ...] = tuple(-1 if size is None else size for size in shape)
        self.dtype, self.name, self.stop_gradient = as_dtype(dtype or "float32"), name, stop_gradient

    def __repr__(self) -> str:
        return f"InputSpec(shape={self.shape}, dtype={self.dtype.name}, name={self.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype.name))

    @classmethod
    def from_tensor(cls, tensor: Operand, name: str | None = None) -> Self:
        return cls(tensor.type.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: NDArray[Any], name: str | None = None) -> Self:
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int] | None) -> Self:
        """Put a batch axis in front, in place."""
        sizes = batch_size if isinstance(batch_size, Sequence) else [batch_size]
        enforce(len(sizes) == 1, ShapeError, "a batch has one size, not {}", batch_size)
        self.shape = InputSpec([*sizes, *self.shape]).shape
        return self

    def unbatch(self) -> Self:
        """Drop the first axis, in place."""
        enforce(self.shape, ShapeError, "a 0-d input has no batch axis")
        self.shape = self.shape[1:]
        return self

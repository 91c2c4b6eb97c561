"""Sequences of different lengths, packed into one array."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from newir_core.dispatch.tensor import Tensor
from newir_core.utils.errors import ArgumentError, enforce


class LoDTensor:
    """An array whose rows form sequences. `lod=[[0, 5, 7]]` makes two: rows 0 to 4, and rows 5 and 6.

    With more levels, each one's offsets count the sequences of the next.
    """

    def __init__(self, array: ArrayLike, lod: Sequence[Sequence[int]] = ()) -> None:
        self._array = np.array(array) if isinstance(array, Tensor) else np.asarray(array)
        try:
            self.lod = [[index(offset) for offset in level] for level in lod]
        except TypeError:
            raise ArgumentError(f"a LoD is a list of lists of offsets, such as [[0, 5, 7]], not {lod!r}") from None
        count = len(self._array) if self._array.ndim else 0
        for level in reversed(self.lod):
            is_valid = level[:1] == [0] and level[-1] == count and all(a <= b for a, b in pairwise(level))
            enforce(is_valid, ArgumentError, "a LoD's offsets must rise from 0 to {}, but they are {}", count, level)
            count = len(level) - 1

    @classmethod
    def _unchecked(cls, array: NDArray[Any], lod: list[list[int]]) -> "LoDTensor":
        """For results. Paddle's stand-in for an empty one has a row that belongs to no sequence."""
        result = cls(array)
        result.lod = [list(level) for level in lod]
        return result

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"LoDTensor({self._array!r}, lod={self.lod})"


def encoded_if_texts(x: Any) -> Any:
    """A list or an array of strings as sequences of UTF-8 bytes, and anything else as it is."""
    enforce(not isinstance(x, str), ArgumentError, "texts go in as a list, such as [{!r:.40}]", x)
    is_list = isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.dtype.kind in "UOT" and x.ndim == 1)
    if not is_list or not all(isinstance(item, str) for item in x):
        return x
    parts = [text.encode(errors="ignore") for text in x]
    return LoDTensor(np.frombuffer(b"".join(parts), np.uint8), [[0, *accumulate(map(len, parts))]])

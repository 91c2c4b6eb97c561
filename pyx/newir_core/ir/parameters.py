"""The values of a program's parameters."""

from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Parameters(MutableMapping[str, NDArray[Any]]):
    """Read-only arrays by name. Assigning is the only way to change one, so `version` tells when to fold them again."""

    def __init__(self) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        self.version = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self.adopt(name, np.array(value))

    def adopt(self, name: str, array: NDArray[Any]) -> None:
        """Store, without a copy, an array that nobody else will write to."""
        array.flags.writeable = False
        self._arrays[name] = array
        self.version += 1

    def __delitem__(self, name: str) -> None:
        del self._arrays[name]
        self.version += 1

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

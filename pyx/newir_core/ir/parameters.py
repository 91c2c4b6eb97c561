"""The values of a program's parameters."""

from collections.abc import Hashable, Iterable, Iterator, MutableMapping
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Parameters(MutableMapping[str, NDArray[Any]]):
    """Read-only arrays by name. One that was captured follows its tensor, and assigning to it changes the tensor."""

    def __init__(self) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        self.tensors: dict[str, Any] = {}
        self._clock = 0

    def version_of(self, names: Iterable[str]) -> Hashable:
        """It changes when one of these values does, which tells when to fold them again."""
        tensors = self.tensors
        return self._clock, *([tensors[name]._stamp for name in names if name in tensors] if tensors else ())

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.tensors[name]._read() if name in self.tensors else self._arrays[name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self.adopt(name, np.array(value))

    def adopt(self, name: str, array: NDArray[Any]) -> None:
        """Store, without a copy, an array that nobody else will write to."""
        if name in self.tensors:
            self.tensors[name]._adopt(array)
        else:
            array.flags.writeable = False
            self._arrays[name] = array
            self._clock += 1

    def follow(self, name: str, tensor: Any) -> None:
        self._arrays.pop(name, None)
        self.tensors[name] = tensor
        self._clock += 1

    def unused_name(self, hint: str) -> str:
        return next(name for name in chain([hint], (f"{hint}_{n}" for n in count(len(self)))) if name not in self)

    def __contains__(self, name: object) -> bool:
        return name in self._arrays or name in self.tensors

    def __delitem__(self, name: str) -> None:
        self._clock += 1
        del (self.tensors if name in self.tensors else self._arrays)[name]

    def __iter__(self) -> Iterator[str]:
        return chain(self._arrays, self.tensors)

    def __len__(self) -> int:
        return len(self._arrays) + len(self.tensors)

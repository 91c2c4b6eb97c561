"""The handles through which a predictor's inputs are set and its outputs are read."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from newir.inference.model import TensorSpec
from newir.static.feeds import converted_array
from newir.static.lod import LoDTensor, encoded_if_texts
from newir_core.dispatch import tensor
from newir_core.dispatch.state import update
from newir_core.dispatch.tracer import GradMode
from newir_core.ir import as_dtype
from newir_core.ir.types import uint8
from newir_core.runtime.copying import copied
from newir_core.utils.errors import ArgumentError, DTypeError, UnsupportedError, enforce


class DataType(IntEnum):
    """The dtypes that a handle reports."""

    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    """The size of one element."""
    return as_dtype(DataType(dtype).name.lower()).dtype.itemsize


class Tensor:
    """One input or output of a predictor. It stays valid from run to run."""

    def __init__(self, spec: TensorSpec) -> None:
        self._spec, self._shape = spec, list(spec.shape)
        self._elements: Any = None
        self._lod: list[list[int]] = []

    def reshape(self, shape: Sequence[int]) -> None:
        """Announce the next data's shape. That is optional, since the data brings its own."""
        self._shape = [int(size) for size in shape]

    def copy_from_cpu(self, data: np.ndarray[Any, Any] | list[Any]) -> None:
        """An array or a list of numbers, or a list of texts for a model with a tokenizer."""
        if self._spec.dtype is uint8 and data is not (texts := encoded_if_texts(data)):
            return self._hold(texts, texts.lod)
        if isinstance(data, list):
            data = converted_array(self._spec.name, data, self._spec.dtype)
        enforce(isinstance(data, np.ndarray), DTypeError, "copy_from_cpu needs an array, not {}", type(data).__name__)
        return self._hold(copied(data))

    def share_external_data(self, data: Any) -> None:
        """Use a tensor or an array without a copy. Each run reads what it holds then."""
        is_data = isinstance(data, tensor.Tensor | np.ndarray | LoDTensor)
        enforce(is_data, DTypeError, "share_external_data needs a tensor or an array, not {}", type(data).__name__)
        self._hold(data, getattr(data, "lod", []))

    def copy_to_cpu(self) -> np.ndarray[Any, Any]:
        enforce(self._elements is not None, ArgumentError, "{!r} has no data yet; run the predictor", self._spec.name)
        return copied(self._elements) if isinstance(self._elements, np.ndarray) else np.array(self._elements)

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        """The offsets of its sequences, for each level. They stay until they are set again."""
        self._lod = [list(level) for level in lod]

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        name = self._spec.dtype.name.upper()
        enforce(name in DataType.__members__, UnsupportedError, "no DataType stands for {}", self._spec.dtype.name)
        return DataType[name]

    def _hold(self, data: Any, lod: Sequence[Sequence[int]] | None = None) -> None:
        self._elements = np.asarray(data) if isinstance(data, LoDTensor) else data
        self._shape = list(self._elements.shape)
        if lod is not None:
            self.set_lod(lod)

    def _write(self, result: np.ndarray[Any, Any]) -> None:
        """What a run has left in this input. A shared tensor sees it, and an array is never written to."""
        if isinstance(self._elements, tensor.Tensor) and result.shape == self._elements.dims:
            with GradMode(False):
                update(self._elements, tensor.adopt(result))
        else:
            self._hold(result)

    def _as_feed(self) -> Any:
        return LoDTensor(self._elements, self._lod) if self._lod else self._elements

    def __repr__(self) -> str:
        return f"<handle of {self._spec.name!r}: {self._spec.dtype.name}{self._shape}>"
